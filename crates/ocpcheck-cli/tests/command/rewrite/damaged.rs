//! `salvage` of damaged archives, and of inputs and targets whose names mislead.

use crate::support::*;
use liblzma::stream::{Action, Check, Stream};
use std::io::Write;

const CODECS: [fn(String) -> Vec<u8>; 4] = [gzip, zstd, xz, bzip2];

fn header() -> String {
    document("") + "\n"
}

fn nodes(ids: std::ops::Range<usize>) -> String {
    ids.map(|id| format!("{{\"nodes\":[{{\"id\":\"n{id}\",\"kind\":\"impl\"}}]}}\n")).collect()
}

/// Salvages a file and a pipe, which must come to the same.
fn salvage(flags: &str, bytes: impl AsRef<[u8]>) -> Ran {
    let (folder, bytes) = (Folder::new().with("input", &bytes), bytes.as_ref());
    let mut child = folder.command(&format!("ocpcheck salvage - {flags}")).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let piped = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(bytes));
        Ran::of(child)
    });
    let ran = folder.ocpcheck(&format!("salvage input {flags}"));
    assert!(ran.code == piped.code && ran.out == piped.out, "{} and {}", ran.err, piped.err);
    ran
}

/// What writers of gzip, zstd and xz leave if they are killed after a flush.
fn flushed(text: &str) -> [Vec<u8>; 3] {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut zstd = ::zstd::Encoder::new(Vec::new(), 1).unwrap();
    // The library's writer would end the block, which `xz --flush-timeout` does not.
    let (mut encoder, mut xz) = (Stream::new_easy_encoder(0, Check::Crc64).unwrap(), Vec::with_capacity(1 << 20));
    encoder.process_vec(text.as_bytes(), &mut xz, Action::SyncFlush).unwrap();
    for writer in [&mut gzip as &mut dyn Write, &mut zstd] {
        writer.write_all(text.as_bytes()).and_then(|()| writer.flush()).and_then(|()| writer.flush()).unwrap();
    }
    [gzip.get_ref(), zstd.get_ref(), &xz].map(Vec::clone)
}

#[test]
fn a_journal_that_was_flushed_killed_and_appended_to_loses_nothing() {
    let (first, second) = (header() + &nodes(0..5000), nodes(5000..5001));
    for ((torn, torn_again), pack) in flushed(&first).into_iter().zip(flushed(&second)).zip(CODECS) {
        let ran = salvage("--journal", &torn);
        assert!(ran.code == 0 && ran.out == first, "{}", ran.err);
        for rest in [pack(second.clone()), torn_again, [vec![0; 4096], pack(second.clone())].concat()] {
            let ran = salvage("--journal", [&torn[..], &rest].concat());
            ran.says(1, "torn member");
            assert!(ran.out == first.clone() + &second, "{}", ran.err);
        }
    }
}

#[test]
fn a_flushed_xz_chunk_that_ends_with_zeros_is_kept_whole() {
    let texts = (1..20).map(|count| header() + &nodes(0..count));
    let cases: Vec<_> = texts.map(|text| (flushed(&text), text)).filter(|([.., xz], _)| xz.ends_with(&[0])).collect();
    assert!(!cases.is_empty());
    for ([.., xz], text) in cases.iter().take(5) {
        for nuls in [0, 4096] {
            assert_eq!(&salvage("--journal", [&xz[..], &vec![0; nuls]].concat()).out, text);
        }
    }
}

#[test]
fn a_journal_goes_on_after_whatever_stands_between_its_members() {
    for pack in CODECS {
        let [first, middle, last] = [header(), nodes(0..1), nodes(1..5)].map(pack);
        for (between, length) in [(&middle[..9], 9), (b"killed\n", 7), (&[0; 63], 63)] {
            let ran = salvage("--journal", [&first, between, &last].concat());
            ran.says(1, &format!("skipped {length} compressed bytes from offset {}", first.len()));
            assert!(ran.out == header() + &nodes(1..5) && !ran.err.contains("is whole"), "{ran:?}");
        }
        let ran = salvage("--journal", [&first[..], &last, b"killed\n"].concat());
        ran.says(1, "skipped 7 compressed bytes");
        assert!(ran.out == header() + &nodes(1..5) && !ran.err.contains("lost 0 bytes"), "{ran:?}");

        let ran = salvage("--journal", [&[0; 20], &middle[20..], &first, &last].concat());
        ran.says(1, &format!("skipped {} compressed bytes from offset 0", middle.len()));
        assert_eq!(ran.out, header() + &nodes(1..5));
    }
}

#[test]
fn the_halves_of_two_lines_are_never_joined() {
    for pack in CODECS {
        let [first, last] = [header() + r#"{"nodes":[{"id":"a"#, "z\",\"kind\":\"impl\"}]}\n".into()].map(pack);
        let ran = salvage("--journal", [&first[..], b"junk", &last].concat());
        assert_eq!((ran.code, ran.out), (1, header()));
    }
}

#[test]
fn a_wrong_checksum_is_said_after_a_lost_line_too() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all((header() + &nodes(0..9) + r#"{"nodes":[{"id":"to"# + "\n").as_bytes()).unwrap();
    let mut archive = encoder.finish().unwrap();
    let at = archive.windows(4).position(|bytes| bytes == b"\"n5\"").unwrap();
    archive[at + 1] = b'X';
    salvage("--journal", archive).says(1, "corrupt member may be altered");
}

#[test]
fn a_cut_is_said_once_whatever_is_lost_before_it() {
    let (journal, document) = (header() + &nodes(0..3), large(50, ""));
    let cases = [
        ("--journal", journal.clone() + r#"{"nodes":["#),
        ("--journal", journal.clone() + "junk\n" + r#"{"nodes":["#),
        ("--journal", journal.clone() + &("junk\n".to_owned() + &nodes(0..1)).repeat(1500)),
        ("", document[..document.len() / 2].into()),
        ("", document[..document.len() / 2].to_owned() + "\n\x01 junk"),
    ];
    for (flags, text) in cases {
        for archive in flushed(&text) {
            let ran = salvage(flags, archive);
            let code = text.contains("junk").into();
            assert_eq!((ran.code, ran.err.matches("the input is cut off").count()), (code, 1), "{}", ran.err);
        }
    }
}

#[test]
fn nuls_after_a_whole_document_are_no_damage() {
    for pack in CODECS {
        salvage("", [&pack(good())[..], &[0; 1001]].concat()).says(0, "kept 1 record");
    }
}

#[test]
fn padding_and_skippable_frames_are_no_damage() {
    let (journal, stored) = (header() + &nodes(0..3), zstd(nodes(8..9)));
    let skippable = [&b"\x50\x2A\x4D\x18"[..], &(stored.len() as u32).to_le_bytes(), &stored].concat();
    for (flags, text) in [("--journal", journal), ("", good() + "\n")] {
        let (head, tail) = text.split_at(50);
        let skipping = [&skippable[..], &zstd(head), &skippable, &zstd(tail), &skippable].concat();
        for archive in [[xz(head), vec![0; 64], xz(tail)].concat(), skipping] {
            let ran = salvage(flags, archive);
            assert!(ran.code == 0 && ran.out == text, "{ran:?}");
        }
    }
}

#[test]
fn a_file_that_is_compressed_twice_is_not_taken_for_a_torn_one() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(&gzip(good())).unwrap();
    salvage("", encoder.finish().unwrap()).says(1, "compressed twice");
}

#[test]
fn what_follows_a_document_is_lost_and_fails_the_salvage_if_it_has_an_object() {
    let pretty = "{\n  \"a\": 1\n}\n";
    let uneven = format!(
        "{{\n{}\"z\": 1\n}}\n",
        String::from_iter((0..90).map(|at| format!("\"{}\": 1,\n", "k".repeat(at * 7 % 40))))
    );
    let rests =
        [nodes(0..2), pretty.into(), uneven, format!("{{\"nodes\":[\n{}", nodes(0..1)), format!("\0\0{}", good())];
    for input in rests.map(|rest| header() + &rest).into_iter().chain([large(3000, "") + "\n" + &good()]) {
        let ran = salvage("", &input);
        ran.says(1, "use --journal");
        assert!(input.starts_with(ran.out.trim_end()) && ran.json()["nodes"].is_array(), "{}", ran.err);
    }
    for (rest, code) in [("{\"nodes\":[\n{},\n{", 1), ("killed\n", 0)] {
        let ran = salvage("", header() + rest);
        assert_eq!((ran.code, ran.out), (code, header()));
    }
}

#[test]
fn the_name_of_a_target_chooses_between_a_journal_and_its_document() {
    let lines = header() + &nodes(0..2);
    let dangling = lines.clone() + "{oops\n" + r#"{"nodes":[{"id":"x","kind":"impl","group":"nobody"}]}"#;
    let folder = Folder::new().with("a.ocp.journal", lines.clone() + "{\"no").with("b.ocp.journal", dangling);
    for target in ["x.ocp.json", "x.ocp.json.gz"] {
        folder.ocpcheck(&format!("salvage a.ocp.journal -o {target}")).says(0, "assembled document");
        folder.validate(target).says(0, "PASS");
    }
    // A document with errors is written too, and the findings are placed in it.
    let (salvaged, checked) = (folder.ocpcheck("salvage b.ocp.journal -o y.ocp.json"), folder.validate("y.ocp.json"));
    salvaged.says(1, checked.out.lines().find(|line| line.contains("E115")).unwrap());
    for (target, has_note) in [("x.json", true), ("x.ocp.jsonl", true), ("x.ocp.journal", false), ("x", false)] {
        let ran = folder.ocpcheck(&format!("salvage a.ocp.journal -o {target}"));
        assert_eq!(
            (ran.code, ran.out.contains("name says otherwise"), folder.read(target)),
            (0, has_note, lines.clone())
        );
    }
}

#[test]
fn an_unchecked_result_replaces_no_target() {
    // The record can be copied within this budget, but not checked.
    let json = document(&format!(r#"{{"id":"a","kind":"impl","x":[{}0]}}"#, "{},".repeat(2_000_000)));
    let folder = Folder::new().with("a.json", &json).with("new/a.ocp.json", "earlier");
    for command in
        ["salvage a.json -o new/a.ocp.json", "salvage a.json --journal -o new/a.ocp.json", "migrate a.json --out new"]
    {
        folder.ocpcheck(&format!("{command} --max-memory 24MiB")).says(2, "nothing was");
        assert_eq!((folder.read("new/a.ocp.json"), folder.names("new").len()), ("earlier".into(), 1));
    }
}
