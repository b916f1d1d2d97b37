//! The peak memory of the commands that write, by a counting allocator. It counts one thread, so they get one.

use ocpcheck::Options;
use ocpcheck::rewrite::Salvage;
use ocpcheck::show::Query;
use ocpcheck_files::filter::Filter;
use ocpcheck_files::rewrite::{Destination, Rewrite};
use ocpcheck_files::{Input, Row, Run};
use std::io::{self, Write};
use std::path::Path;

const BUDGET: u64 = 32 << 20;
/// The budget less the process's own code and stack.
const HEAP: u64 = BUDGET - (5 << 20);
/// Enough events of 4 kB for an input that is larger than the budget.
const MANY: usize = 9000;
const HEAD: &str =
    r#""producer":{"name":"me","capabilities":{"events":true}},"privacy":{"profile":"full"},"run":{"id":"r"}"#;

fn event(more: &str) -> String {
    format!(r#"{{"at":"2026-03-01T12:00:00Z","type":"note"{more},"ext":{{"com.example.pad":"{}"}}}}"#, "x".repeat(4000))
}

/// A document of 0.2. Its version comes last, so a migration must keep all of it back. The last event has `more`.
fn document(events: usize, more: &str) -> String {
    format!(r#"{{{HEAD},"nodes":[],"events":[{}{}],"ocp":"0.2"}}"#, (event("") + ",").repeat(events), event(more))
}

/// Counts the bytes that it is given.
struct Counter(u64);

impl Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Lets a command turn a file into a stream of about its length. Its peak must keep to the budget, and must not follow
/// the input's size.
#[track_caller]
fn assert_bounded(name: &str, text: impl Fn(usize) -> String, command: impl Fn(&Path, Options, &mut Counter)) {
    let [short, long] = [MANY / 4, MANY].map(|events| {
        let (folder, mut options, mut out) = (tempfile::tempdir().unwrap(), Options::default(), Counter(0));
        let path = folder.path().join(name);
        std::fs::write(&path, text(events)).unwrap();
        (options.max_memory, options.threads, options.temp_dir) = (BUDGET, 1, Some(folder.path().into()));
        let peak = allocation_counter::measure(|| command(&path, options, &mut out)).bytes_max;
        assert!(out.0 > 4000 * events as u64, "{name}: {} bytes were written", out.0);
        peak
    });
    assert!(long < HEAP && long < short + (1 << 20), "{name}: {short} bytes, and {long} for four times the input");
}

#[test]
fn filter_keeps_to_the_budget() {
    let filter = |path: &Path, options, out: &mut Counter| {
        let (input, mut filter) = (Input::file(path), Filter::new(Destination::Stream(out), None));
        filter.prepare_input(&input).unwrap();
        filter.run(&Run::new(options), [input], &mut |_: &Row<'_>| io::Result::Ok(())).unwrap();
    };
    let line = document(1, "") + "\n";
    assert_bounded("one.ocp.json", |events| document(events, ""), filter);
    assert_bounded("many.ocp.jsonl", |events| line.repeat(events / 2), filter);
    // These runs name a flow that never comes, so all of them wait for the end.
    let run = r#""id":"r","flow":{"id":"f","version":1},"configuration":{},"task":{"id":"t"}"#;
    let of_flow = line.replace(r#""id":"r""#, run).replace("0.2", "0.4");
    assert_bounded("waiting.ocp.jsonl", |events| of_flow.repeat(events / 2), filter);
}

#[test]
fn show_keeps_to_the_budget() {
    for wanted in ["events", "events[*]"] {
        let query = Query::new([wanted.parse().unwrap()], [""; 0]);
        let show = |path: &Path, options, out: &mut Counter| {
            assert!(Input::file(path).show(&query, None, options, out).unwrap().is_ok());
        };
        assert_bounded("one.ocp.json", |events| document(events, ""), show);
    }
}

#[test]
fn migrate_keeps_to_the_budget() {
    let migrate = |path: &Path, options, out: &mut Counter| {
        // A reader cannot be searched for its version.
        let input = Input::reader("one.ocp.json", std::fs::File::open(path).unwrap());
        assert!(Rewrite::new(options).migrate(input, Destination::Stream(out)).unwrap().is_ok());
    };
    assert_bounded("one.ocp.json", |events| document(events, ""), migrate);
    let migrate_lines = |path: &Path, options, out: &mut Counter| {
        assert!(Rewrite::new(options).migrate_lines(Input::file(path), Destination::Stream(out), |_| Ok(())).unwrap());
    };
    assert_bounded("many.ocp.jsonl", |events| (document(19, "") + "\n").repeat(events / 20 + 1), migrate_lines);
}

#[test]
fn salvage_keeps_to_the_budget() {
    let mut how = Salvage::default();
    how.drop_invalid = true;
    let salvage = |path: &Path, options, out: &mut Counter| {
        assert!(Rewrite::new(options).salvage(Input::file(path), Destination::Stream(out), &how).unwrap().is_ok());
    };
    assert_bounded("one.ocp.json", |events| document(events, r#","node":"nobody""#), salvage);

    let journal = |events| document(0, "") + &format!("\n{{\"events\":[{}]}}", event("")).repeat(events) + "\n";
    assert_bounded("a.ocp.journal", journal, |path, options, out| {
        let target = path.with_file_name("result.ocp.json");
        let rewritten =
            Rewrite::new(options).salvage(Input::file(path), Destination::File(&target), &Salvage::default());
        assert!(rewritten.unwrap().is_assembled);
        out.0 = target.metadata().unwrap().len();
    });
}
