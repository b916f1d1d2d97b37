//! Inputs that are plainly something else: the message names the cause and the way out.

use crate::support::*;

fn pretty() -> String {
    serde_json::to_string_pretty(&serde_json::from_str::<serde_json::Value>(&good()).unwrap()).unwrap() + "\n"
}

#[test]
fn another_kind_of_file_is_named_however_it_is_read() {
    let tar = [&b"a.ocp.json"[..], &[0; 247], b"ustar\x0000", &[0; 20_000]].concat();
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
    std::io::Write::write_all(&mut zlib, good().as_bytes()).unwrap();
    // Hadoop's lengths of a block and a piece, and the codec's bytes that announce 70 literal ones.
    let hadoop = |start: &[u8]| [b"\0\0\0\x90\0\0\0\x80", start, good().as_bytes()].concat();
    let cases: [(Vec<u8>, &str); 17] = [
        (zlib.finish().unwrap(), "compressed with zlib"),
        (hadoop(b"\x90\x01\xF0\x45"), "Hadoop's Snappy"),
        (hadoop(b"\xF0\x37"), "Hadoop's LZ4"),
        ([b"\x90\x01\xF0\x45", good().as_bytes()].concat(), "with Snappy"),
        (b"\xFF\x06\0\0sNaPpY\x01".into(), "with Snappy"),
        (b"\x82SNAPPY\0\0\0\0\x01".into(), "Snappy"),
        (b"\x02\x21\x4C\x18\x80".into(), "with lz4"),
        (b"LZ4Block\x25".into(), "LZ4 blocks"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n".into(), "git lfs pull"),
        (b"PK\x03\x04\x14\0".into(), "zip archive"),
        (gzip(&tar), "tar archive"),
        (tar, "tar archive"),
        (gzip(gzip(good())), "compressed twice"),
        (b"\0\x05\x16\x07\0\x02\0\0Mac OS X".into(), "AppleDouble"),
        (format!("\x1E{}\n", good()).into(), "JSON text sequence"),
        (format!("data: {}\n\n", good()).into(), "server-sent events"),
        (format!("[{},{}]", good(), good()).into(), "jq -c '.[]'"),
    ];
    for (bytes, hint) in cases {
        let folder = Folder::new().with("a", &bytes);
        for flags in ["", "--lines", "--max-memory 24MiB"] {
            folder.validate(&format!("a {flags}")).says(1, hint);
            piped(flags, &bytes).says(1, hint);
        }
    }
}

#[test]
fn documents_that_are_not_one_a_line_are_told_how_to_become_so() {
    for flags in ["", "--lines"] {
        piped(flags, pretty().repeat(2)).says(1, "pretty-printed; make one line of each document with `jq -c .`");
        piped(flags, good().repeat(2)).says(1, "share a line");
    }
}

#[test]
fn a_torn_line_and_a_mistake_in_a_pretty_document_get_no_hint() {
    for (flags, json) in [("--lines", format!("{{\n{}\n", good())), ("", pretty().replace("\"a\"", "a"))] {
        let ran = piped(flags, json);
        assert!(ran.code == 1 && !ran.out.contains("jq"), "{ran:?}");
    }
}

#[test]
fn text_and_nul_bytes_are_not_taken_for_a_codec() {
    let utf16: Vec<_> = good().encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [b"x^2 is logged\n".into(), utf16, [b"\0\0", good().as_bytes()].concat()] {
        let ran = piped("", bytes);
        assert!(ran.code == 1 && !ran.out.contains("compressed"), "{ran:?}");
    }
}

#[test]
fn unknown_binary_data_is_called_that_and_no_more() {
    let noise: Vec<_> = (1..2000u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    for start in [&b"\x7FELF\x02\x01\x01\0\0"[..], b"\xFF\xD8\xFF\xE0", b"\0\0\0\x18ftyp", b"\x89PNG\r\n\x1A\n"] {
        for flags in ["", "--lines"] {
            let ran = piped(flags, [start, &noise].concat());
            ran.says(1, "binary");
            assert!(!ran.out.contains("UTF-16") && !ran.out.contains("torn"), "{ran:?}");
        }
    }
    let utf16: Vec<_> = ("\u{FEFF}".to_owned() + &good()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in [utf16, [&[0; 600], good().as_bytes()].concat(), b"caf\xE9\n".into()] {
        assert!(!piped("", text).out.contains("binary"));
    }
}

#[test]
fn a_pattern_that_the_shell_left_is_explained() {
    let folder = Folder::new().with("r/a.json", good()).with("[b].json", good());
    folder.validate("nowhere/*.json").says(2, "the pattern matched no file");
    folder.validate("r/*.json").says(2, "the shell did not expand this pattern");
    folder.validate("~/a.json").says(2, "the shell did not expand the ~");
    folder.validate("[b].json").says(0, "PASS");
}
