//! gzip, zstd, xz and bzip2.

use crate::support::*;
use std::io::{BufRead, BufReader, Write};

fn run(folder: &Folder, arguments: &str) -> Ran {
    Ran::of(folder.command(&format!("ocpcheck {arguments}")).spawn().unwrap())
}

#[test]
fn archives_are_recognised_by_content_and_may_have_several_members() {
    for json in [bad(), large(20_000, r#","group":"g""#)] {
        let (head, tail) = json.split_at(json.len() / 2);
        let expected = piped("--json", &json);
        for archive in [gzip(&json), zstd(&json), [gzip(head), gzip(tail)].concat(), [zstd(head), zstd(tail)].concat()]
        {
            assert!(piped("--json", &archive) == expected);
            for name in ["plain.json", "packed.gz"] {
                let ran = Folder::new().with(name, &archive).validate(&format!("--json {name}"));
                assert!(ran.out.replace(name, "-") == expected.out);
            }
        }
    }
}

#[test]
fn a_cut_archive_passes_only_as_partial() {
    for archive in [gzip, zstd, xz, bzip2].map(|pack| pack(good() + "\n")) {
        let cut = (1..archive.len())
            .fold(Folder::new(), |folder, at| folder.with(format!("{at}.ocp.json.gz"), &archive[..at]));
        assert_eq!(cut.validate("--json .").json()["passed"], 0);
        assert!(cut.validate("--json . --partial").rows().iter().all(|row| row.ends_with(" partial")));
        let cut = &archive[..archive.len() - 1];
        piped("--lines", cut).says(1, "archive ends early");
        piped("--lines --partial", cut).says(0, "PARTIAL");
    }
}

#[test]
fn xz_and_bzip2_are_read_within_the_least_budget() {
    for json in [bad(), large(1000, r#","group":"g""#)] {
        let (head, tail) = json.split_at(json.len() / 2);
        let expected = piped("--json", &json).out;
        for archive in [xz(&json), bzip2(&json), [xz(head), xz(tail)].concat(), [bzip2(head), bzip2(tail)].concat()] {
            assert!(piped("--json --max-memory 24MiB", &archive).out == expected);
            assert!(Folder::new().with("a.xz", &archive).validate("--json a.xz").out.replace("a.xz", "-") == expected);
        }
    }
}

#[test]
fn a_corrupt_archive_never_passes() {
    for archive in [gzip, zstd, xz, bzip2].map(|pack| pack(good() + "\n")) {
        let mut checksum = archive.clone();
        checksum[archive.len() - 2] ^= 1;
        for corrupt in [checksum, [&archive[..], b"and some trailing text"].concat()] {
            for flags in ["", "--partial", "--lines --partial"] {
                piped(flags, &corrupt).says(1, "corrupt");
                Folder::new().with("a.gz", &corrupt).validate(&format!("a.gz {flags}")).says(1, "corrupt");
            }
        }
    }
}

#[test]
fn only_zeros_may_follow_a_gzip_or_bzip2_archive() {
    [gzip, bzip2].into_iter().for_each(|pack| only_zeros_may_follow(pack(good())));
}

fn only_zeros_may_follow(member: Vec<u8>) {
    let zeros = vec![0; 100_000];
    let tails: [(&[&[u8]], _); 6] = [
        (&[&[0]], 0),
        (&[&zeros], 0),
        (&[b"\n"], 1),
        (&[b"{}"], 1),
        (&[&zeros, b"x"], 1),
        (&[&zeros[..512], &member], 1),
    ];
    for (tail, code) in tails {
        let (bytes, text) = ([&member[..], &tail.concat()].concat(), ["PASS", "other data follows"][code as usize]);
        piped("--partial", &bytes).says(code, text);
        Folder::new().with("a.gz", &bytes).validate("a.gz").says(code, text);
    }
}

#[test]
fn a_window_is_charged_only_as_far_as_it_is_filled() {
    for (log, budget) in [(27, "1024MiB"), (31, "16384MiB")] {
        // Only the header says how large the window is, and a later frame's may be the largest.
        let [short, long] = [0, 9 << 20].map(|spaces| {
            let mut frame = zstd(good() + &" ".repeat(spaces));
            frame[5] = (log - 10) << 3;
            [zstd(" "), frame].concat()
        });
        piped("--max-memory 64MiB", &short).says(0, "PASS");
        piped("--max-memory 64MiB", &long).says(2, &format!("use --max-memory {budget}"));
        piped(&format!("--max-memory {budget}"), &long).says(0, "PASS");
    }
    let folder = Folder::new().with("a.xz", with_dictionary(xz(good() + "\n"), 28));
    for command in [
        "validate a.xz",
        "validate a.xz --lines",
        "filter a.xz --lines",
        "show a.xz ocp",
        "migrate a.xz",
        "salvage a.xz",
    ] {
        assert_eq!(run(&folder, &format!("{command} --max-memory 48MiB")).code, 0, "{command}");
    }
}

/// The header of the archive's block has the dictionary's size, and a checksum.
fn with_dictionary(mut archive: Vec<u8>, code: u8) -> Vec<u8> {
    let mut checksum = flate2::Crc::new();
    archive[16] = code;
    checksum.update(&archive[12..20]);
    archive[20..24].copy_from_slice(&checksum.sum().to_le_bytes());
    archive
}

#[test]
fn the_budget_that_is_advised_for_a_window_does_for_every_command() {
    // Blank lines fill more of a window than the smallest budgets allow.
    let text = good() + &(" ".repeat(1023) + "\n").repeat(4 << 10);
    let (xz, zstd) = (xz(&text), zstd(&text));
    let with_window = |descriptor: u8| [&zstd[..5], &[descriptor], &zstd[6..]].concat();
    // Dictionaries of 4, 8, 12 and 96 MiB, and windows of 4 and 12 MiB.
    let xz = [(20, 32), (22, 32), (23, 48), (29, 384)].map(|(code, mib)| (with_dictionary(xz.clone(), code), mib));
    let zstd = [(0x60, 32), (0x6C, 128)].map(|(descriptor, mib)| (with_window(descriptor), mib));
    for (archive, mib) in xz.into_iter().chain(zstd) {
        let folder = Folder::new().with("a", archive);
        for command in [
            "validate a",
            "validate a --lines",
            "validate a --journal",
            "migrate a",
            "assemble a -o b.zst",
            "salvage a --drop-dangling -o b",
            "salvage a --journal --drop-dangling -o b.ocp.json.zst",
        ] {
            let run =
                |mib| Ran::of(folder.command(&format!("ocpcheck {command} --max-memory {mib}MiB")).spawn().unwrap());
            let advised = if command.starts_with("validate") { mib } else { mib.max(48) };
            // Below this budget a writer has no room to start.
            run(if command.starts_with("validate") { 24 } else { 31 })
                .says(2, &format!("use --max-memory {advised}MiB"));
            run(advised).says(0, "PASS");
        }
    }
}

#[test]
fn a_member_that_a_torn_one_swallows_is_no_mere_cut() {
    for pack in [gzip, zstd, xz, bzip2] {
        let (first, second) = (pack(large(200, "")), pack("\n".into()));
        piped("--partial", [&first[..first.len() / 2], &second].concat()).says(1, "FAIL");
    }
}

#[test]
fn every_command_goes_on_after_a_torn_member() {
    for pack in [gzip, zstd, xz, bzip2] {
        let [first, torn, last] = [good() + "\n", large(200, "") + "\n", bad() + "\n" + &good() + "\n"].map(pack);
        let bytes = [&first, &torn[..torn.len() / 2], &last].concat();
        let folder = Folder::new().with("a.jsonl", &bytes);
        for ran in [folder.validate("--json a.jsonl"), piped("--json --lines", &bytes)] {
            let statuses: Vec<_> = ran.rows().iter().map(|row| row.ends_with("pass")).collect();
            assert_eq!(statuses, [true, false, false, true]);
            ran.says(1, "a member breaks off");
            ran.says(1, "E115");
        }
        let line = folder.validate("--json a.jsonl").rows()[2].replace(" fail", "");
        run(&folder, &format!("show {line} nodes[0].group")).says(0, "nobody");
        assert_eq!(run(&folder, "filter a.jsonl").out, (good() + "\n").repeat(2));
        let migrated = run(&folder, "migrate a.jsonl");
        assert!(migrated.code == 1 && migrated.out.is_empty() && migrated.err.contains("E115"), "{migrated:?}");
    }
}

#[test]
fn a_document_is_read_on_both_sides_of_a_torn_member() {
    let nodes = |ids: std::ops::Range<usize>| {
        String::from_iter(ids.map(|id| format!("{{\"id\":\"n{id}\",\"kind\":\"impl\"}},\n")))
    };
    let text = document(&format!("\n{}{{\"id\":\"last\",\"kind\":7}}\n", nodes(0..900)));
    let [second, third] = ["n300", "n600"].map(|id| text.find(&format!("{{\"id\":\"{id}\"")).unwrap());
    for pack in [gzip, zstd, xz, bzip2] {
        let [first, torn, last] =
            [&text[..second], &text[second..third], &text[third..]].map(|part| pack(part.to_owned()));
        let folder = Folder::new().with("a", [&first, &torn[..torn.len() / 2], &last].concat());
        assert_eq!(folder.validate("--json a").json()["files"][0]["counts"], serde_json::json!({"E001": 1, "E010": 1}));
        assert!(run(&folder, "show a --id last").out.contains("\"kind\":7"));
        let salvaged = run(&folder, "salvage a");
        assert!(salvaged.code == 1 && salvaged.out.contains(&nodes(0..299)) && salvaged.out.contains(&nodes(601..900)));
        assert!(run(&folder, "filter a --rejects rejects").out.is_empty());
        assert!(folder.read("rejects").ends_with(&text[third..]));
    }
}

#[test]
fn an_archive_whose_first_bytes_are_damaged_is_read_alike_from_a_small_file_and_a_pipe() {
    for pack in [gzip, zstd, xz, bzip2] {
        let bytes = [&pack(good())[5..], &pack(bad())].concat();
        for ran in [Folder::new().with("a", &bytes).validate("a"), piped("", &bytes)] {
            ran.says(1, "E115");
        }
    }
}

#[test]
fn a_journal_is_checked_on_both_sides_of_a_gap() {
    let node = |id: &str| format!("{{\"nodes\":[{{\"id\":\"{id}\",\"kind\":\"impl\",\"group\":\"nobody\"}}]}}\n");
    for pack in [gzip, zstd, xz, bzip2] {
        // The halves would make a line with a third error.
        for (open, rest, lost) in [("", "", 1), (&node("b")[..12], &node("b")[12..], 2)] {
            let [first, last] = [bad() + "\n" + open, rest.to_owned() + &node("c")].map(pack);
            let folder = Folder::new().with("a.ocp.journal", [&first[..], b"junk", &last].concat());
            let counts = |flags| folder.validate(flags).json()["files"][0]["counts"].take();
            assert_eq!(counts("--json a.ocp.journal"), serde_json::json!({"E001": lost, "E115": 2}));
            assert_eq!(counts("--json a.ocp.journal --partial"), serde_json::json!({"E001": lost}));
            for command in ["assemble", "filter"] {
                let ran = run(&folder, &format!("{command} a.ocp.journal"));
                assert!(ran.code == 1 && ran.out.is_empty(), "{ran:?}");
            }
        }
    }
}

/// A gzip member that stores its text, in which the first `r1` has become `s1`.
fn flipped(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(text.as_bytes()).unwrap();
    let mut member = encoder.finish().unwrap();
    let at = member.windows(2).position(|bytes| bytes == b"r1").unwrap();
    member[at] ^= 1;
    member
}

#[test]
fn no_line_of_a_corrupt_member_of_a_file_goes_on() {
    // The longer members are decoded twice.
    for line in [good() + "\n", large(1500, "") + "\n"] {
        let text = line.repeat(5);
        let folder = Folder::new().with("a.jsonl", [gzip(&text), flipped(&text), gzip(&text)].concat());
        let ran = run(&folder, "filter a.jsonl --rejects rejects");
        assert!(ran.code == 1 && ran.out == text.repeat(2), "{}", ran.err);
        assert!(folder.read("rejects") == text.replacen("r1", "s1", 1));
        assert_eq!(ran.err.matches("this line may be altered").count(), 5);
    }
    let folder = Folder::new().with("a", flipped(&(good() + "\n")));
    for flags in ["", "--journal"] {
        let ran = run(&folder, &format!("filter a {flags}"));
        assert!(ran.code == 1 && ran.out.is_empty(), "{ran:?}");
    }
}

#[test]
fn a_corrupt_member_of_a_pipe_says_how_many_of_its_lines_went_on() {
    let (whole, corrupt) = (gzip((good() + "\n").repeat(7)), flipped(&(good() + "\n" + &bad() + "\n").repeat(3)));
    for (after, lines) in [(&[][..], 10), (&whole, 17)] {
        let mut child = Folder::new().command("ocpcheck filter --lines").current_dir(".").spawn().unwrap();
        child.stdin.take().unwrap().write_all(&[&whole, &corrupt, after].concat()).unwrap();
        let ran = Ran::of(child);
        ran.says(2, "3 documents of this corrupt member went on");
        assert_eq!(ran.out.lines().count(), lines);
    }
}

#[cfg(unix)]
#[test]
fn a_live_pipe_is_not_waited_for() {
    in_time(|| {
        let mut wrong_checksum = gzip(good() + "\n");
        let at = wrong_checksum.len() - 8;
        wrong_checksum[at] ^= 1;
        // The line's last block ends with a zero, as a crash's zeros start.
        let zero_at_end = [&zstd(good())[..], b"\x28\xB5\x2F\xFD\x00\x00\x2D\x00\x00\x18  \n\x00"].concat();
        let members = [gzip, zstd, xz, bzip2].map(|pack| (pack(good() + "\n"), "PASS"));
        let others = [(zero_at_end, "PASS"), (wrong_checksum, "corrupt"), (b"starting\n".into(), "FAIL")];
        for (bytes, awaited) in members.into_iter().chain(others) {
            let folder = Folder::new();
            let mut child = folder.start("--lines");
            child.stdin.as_mut().unwrap().write_all(&bytes).unwrap();
            let mut report = BufReader::new(child.stdout.take().unwrap()).lines();
            assert!(report.any(|line| line.unwrap().contains(awaited)));
            child.wait().unwrap();
        }
    });
}

#[test]
fn a_zstd_frame_may_end_with_a_zero() {
    // A last block of 3 stored literals and no sequences.
    let frame = b"\x28\xB5\x2F\xFD\x00\x00\x2D\x00\x00\x18  }\x00";
    piped("", [&zstd(good().strip_suffix('}').unwrap())[..], frame].concat()).says(0, "PASS");
}

#[test]
fn a_zstd_frame_that_needs_a_dictionary_is_unchecked() {
    // The magic number, a header that names dictionary 7, and an empty last block.
    let frame = [0x28, 0xB5, 0x2F, 0xFD, 0x01, 0x00, 7, 1, 0, 0];
    let ran = Folder::new().with("a.zst", frame).validate("--json a.zst");
    assert_eq!(ran.rows(), ["a.zst unchecked"]);
    ran.says(2, "zstd -dc -D");
}

#[test]
fn a_syntax_error_does_not_hide_that_the_lines_after_it_were_lost() {
    for tail in ["{oops", r#"{"nodes":[{"id":oops"#] {
        let ran = piped("--json --lines", [gzip(good() + "\n" + tail), b"other data".into()].concat());
        assert_eq!(ran.rows(), ["-:1 pass", "-:2 fail", "-:2 fail"]);
        ran.says(1, "corrupt");
    }
}
