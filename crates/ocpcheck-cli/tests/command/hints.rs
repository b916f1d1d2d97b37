//! Inputs that are plainly something else: the message names the cause and the way out.

use crate::support::*;

fn pretty() -> String {
    serde_json::to_string_pretty(&serde_json::from_str::<serde_json::Value>(&good()).unwrap()).unwrap() + "\n"
}

#[test]
fn another_kind_of_file_is_named_however_it_is_read() {
    let tar = [&b"a.ocp.json"[..], &[0; 247], b"ustar\x0000", &[0; 20_000]].concat();
    let cases: [(Vec<u8>, &str); 9] = [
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
fn a_pattern_that_the_shell_left_is_explained() {
    let folder = Folder::new().with("r/a.json", good()).with("[b].json", good());
    folder.validate("nowhere/*.json").says(2, "the pattern matched no file");
    folder.validate("r/*.json").says(2, "the shell did not expand this pattern");
    folder.validate("~/a.json").says(2, "the shell did not expand the ~");
    folder.validate("[b].json").says(0, "PASS");
}
