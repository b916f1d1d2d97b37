//! gzip, zstd, xz and bzip2.

use crate::support::*;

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
fn a_window_past_the_budget_is_refused_with_a_budget_that_does() {
    for (log, budget) in [(27, "1024MiB"), (31, "16384MiB")] {
        // Only the header says how large the window is, and a later frame's may be the largest.
        let mut frame = zstd(good());
        frame[5] = (log - 10) << 3;
        let archive = [zstd(" "), frame].concat();
        piped("--max-memory 64MiB", &archive).says(2, &format!("use --max-memory {budget}"));
        piped(&format!("--max-memory {budget}"), &archive).says(0, "PASS");
    }
    let archive = liblzma::encode_all(good().as_bytes(), 6).unwrap();
    piped("--max-memory 24MiB", &archive).says(2, "use --max-memory 32MiB");
    piped("--max-memory 32MiB", &archive).says(0, "PASS");
}

#[test]
fn the_budget_that_is_advised_for_a_window_does_for_every_command() {
    let with_dictionary = |code: u8| {
        // The block's header has the dictionary's size, and a checksum.
        let (mut archive, mut checksum) = (xz(good() + "\n"), flate2::Crc::new());
        archive[16] = code;
        checksum.update(&archive[12..20]);
        archive[20..24].copy_from_slice(&checksum.sum().to_le_bytes());
        archive
    };
    let with_window = |descriptor: u8| {
        let mut archive = zstd(good() + "\n");
        archive[5] = descriptor;
        archive
    };
    // Dictionaries of 4, 6, 8, 12 and 96 MiB, and windows of 2.25, 4 and 12 MiB.
    let xz = [(20, 32), (21, 32), (22, 32), (23, 48), (29, 384)].map(|(code, mib)| (with_dictionary(code), mib));
    let zstd = [(0x59, 32), (0x60, 32), (0x6C, 128)].map(|(descriptor, mib)| (with_window(descriptor), mib));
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
            // Below this budget a compressed target leaves no room to start.
            run(if command.ends_with("zst") { 31 } else { 24 }).says(2, &format!("use --max-memory {advised}MiB"));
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
