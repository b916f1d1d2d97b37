//! What a program that embeds the crate relies on. The command's tests cover the rest.

use ocpcheck::{Options, Reason, Status};
use ocpcheck_files::{Input, Inputs, Kind, Progress, Row, Run, Target};
use std::io::{self, Cursor, Read, Write};

const GOOD: &str = r#"{"ocp":"0.1","producer":{"name":"p"},"privacy":{"profile":"full"},"run":{"id":"r"},"nodes":[]}"#;

fn verdicts(run: &Run, inputs: impl IntoIterator<Item = Input>) -> Vec<(Status, Option<Reason>)> {
    let mut verdicts = Vec::new();
    let mut keep = |row: &Row<'_>| {
        verdicts.push((row.report.status(), row.report.reason()));
        io::Result::Ok(())
    };
    run.check(inputs, &mut keep).unwrap();
    verdicts
}

fn zstd(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 1).unwrap()
}

struct Broken;

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(io::ErrorKind::ConnectionReset, "the server went away"))
    }
}

#[test]
fn a_reader_that_breaks_off_is_unchecked_even_under_an_archive() {
    for bytes in [GOOD.into(), zstd(GOOD), zstd(GOOD)[..20].to_vec()] {
        for kind in [Kind::Document, Kind::Lines] {
            let input = Input::reader("a", Cursor::new(bytes.clone()).chain(Broken)).with_kind(kind);
            assert_eq!(
                verdicts(&Run::new(Options::default()), [input]),
                [(Status::Unchecked, Some(Reason::Unreadable))]
            );
        }
    }
}

#[test]
fn cancelling_ends_a_run_with_an_unchecked_row() {
    let options = Options::default();
    let cancel = options.cancel.clone();
    let endless = (0..).map(|at| {
        if at == 2 {
            cancel.cancel();
        }
        Input::reader("a", GOOD.as_bytes())
    });
    let expected = [(Status::Pass, None), (Status::Pass, None), (Status::Unchecked, Some(Reason::Cancelled))];
    assert_eq!(verdicts(&Run::new(options), endless), expected);
}

#[test]
fn progress_counts_every_byte_and_inputs_can_be_added_later() {
    let folder = tempfile::tempdir().unwrap();
    let (large, mut inputs) = (GOOD.to_owned() + &" ".repeat(2 << 20), Inputs::new(&Options::default()));
    for (name, bytes) in
        [("a", GOOD.into()), ("b", large.clone().into()), ("c", zstd(&large)), ("d.jsonl", GOOD.into())]
    {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        inputs.add(folder.path().join(name)).unwrap();
        assert!(inputs.iter().unwrap().next().is_some());
    }
    let total: Option<u64> = inputs.iter().unwrap().map(|input| input.size()).sum();
    let progress = Progress::default();
    let counted = inputs.iter().unwrap().map(|input| input.counted_in(Some(progress.clone())));
    assert_eq!(verdicts(&Run::new(Options::default()), counted), [(Status::Pass, None); 4]);
    assert_eq!(Some(progress.bytes()), total);
}

#[test]
fn a_row_as_json_has_its_findings_placed_in_the_file() {
    let mut rows = Vec::new();
    let mut keep = |row: &Row<'_>| {
        rows.push(serde_json::to_value(row.json(10)?)?);
        io::Result::Ok(())
    };
    let input = Input::reader("a.jsonl", Cursor::new(format!("{GOOD}\n {{oops\n")));
    Run::new(Options::default()).check([input], &mut keep).unwrap();
    assert_eq!([&rows[0]["ocp"], &rows[1]["path"]], ["0.1", "a.jsonl:2"]);
    assert_eq!([&rows[1]["findings"][0]["line"], &rows[1]["findings"][0]["column"]], [2, 3]);
}

#[test]
fn an_opened_input_can_be_copied_to_a_target() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    let mut content = Input::reader("a", Cursor::new(zstd(GOOD))).open(&Options::default());
    let mut target = Target::create(&path, &Options::default()).unwrap();
    io::copy(&mut content, &mut target).unwrap();
    assert!(!path.exists());
    target.commit().unwrap();

    Target::create(&path, &Options::default()).unwrap().write_all(b"never committed").unwrap();
    assert_eq!(std::fs::read_to_string(path).unwrap(), GOOD);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
