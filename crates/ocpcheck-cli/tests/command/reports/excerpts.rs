//! What the text report shows of the input.

use crate::support::*;

fn excerpts(name: &str, input: impl AsRef<[u8]>, flags: &str) -> Vec<String> {
    let ran = Folder::new().with(name, input).validate(&format!("{name} {flags}"));
    assert!(ran.code < 2 && !ran.out.contains("SECRET"), "{ran:?}");
    ran.out.lines().filter_map(|line| line.strip_prefix("    | ")).map(String::from).collect()
}

/// Of the one node, whose members follow enough others to fill an excerpt.
fn of_late(members: &str) -> Vec<String> {
    excerpts("a", document(&format!(r#"{{"id":"{}","kind":"impl",{members}}}"#, "i".repeat(120))), "")
}

fn secret() -> String {
    "SECRET ".repeat(80)
}

#[test]
fn a_field_past_the_records_start_is_shown() {
    assert_eq!(of_late(r#""group":"g""#), [r#"… "group":"g"}"#]);
    assert_eq!(
        of_late("\"x\" : [ 1.5e3 , {\"group\":\"]\\\\\"} ] ,\r\n \"group\" : -12\r\n"),
        [r#"… "group" : -12 }"#]
    );
    assert_eq!(of_late(r#""group":"first","gro\u0075p":"last""#), [r#"… "gro\u0075p":"last"}"#]);
    let (first, last) = (r#""ext":{"ocp.a":1}"#, r#""ext":{"ocp.a":2}"#);
    assert_eq!(of_late(&format!("{first},{last}")), [r#"… "ocp.a":2}}"#]);
    for key in [r#"it's"#, r#"'\"]["#, r"\\\t\n\r", r"\u0001\u00a0\u2028\udb40\udc01", "é😀"] {
        assert_eq!(of_late(&format!(r#""ext":{{"a.b":0,"ocp.{key}":1}}"#)), [format!(r#"… "ocp.{key}":1}}}}"#)]);
    }
    // A key that cannot be compared leaves the object that has it.
    assert_eq!(of_late(r#""ext":{"ocp.\ud800":1}"#), [r#"… "ext":{"ocp.\ud800":1}}"#]);
}

#[test]
fn fields_are_found_in_top_level_members_arrays_and_lines() {
    let filler = "f".repeat(120);
    let ext = good().replace(r#""nodes""#, &format!(r#""ext":{{"a.b":"{filler}","ocp.a":true}},"nodes""#));
    assert_eq!(excerpts("a", format!("\u{feff}{ext}"), ""), [r#"… "ocp.a":true}"#]);
    assert_eq!(excerpts("a.jsonl", format!("{}\n  {ext}\n{ext}", good()), ""), [r#"… "ocp.a":true}"#; 2]);
    let items = format!(r#"{{{HEAD},"nodes":[],"artifacts":[{{"path":"{filler}","writers":["w",17]}}]}}"#);
    assert!(excerpts("a", items, "").contains(&"… 17]}".into()));
    assert_eq!(excerpts("a", document(r#""a",[1],23"#), ""), [r#""a""#, "[1]", "23"]);
}

#[test]
fn a_record_past_the_reach_is_shown_from_its_start() {
    let node = |length| {
        document(&format!(
            r#"{{"id":"a","kind":"impl","x":"{}","y":"{}","group":"g"}}"#,
            "x".repeat(length),
            "y".repeat(99)
        ))
    };
    assert_eq!(excerpts("a", node(1 << 20), ""), [r#"… "group":"g"}"#]);
    assert_eq!(excerpts("a", node(8 << 20), ""), [r#"{"id":"a","kind":"impl","x":"…"…"#]);
}

#[test]
fn a_string_is_left_out_exactly_if_x004_would_find_it() {
    for spelling in ["x", "é", r"\u00e9", r"\ud83d\ude00", r#"\""#, r"\\"] {
        for length in [500, 501] {
            let node = format!(r#"{{"x":"{}","id":"a"}}"#, spelling.repeat(length));
            let folder = Folder::new().with("a", document(&node).replace("full", "metadata_only"));
            let out = folder.validate("a --strict").out;
            let is_left_out = out.contains(r#"| {"x":"…","id":"a"}"#);
            assert_eq!([out.contains("X004"), is_left_out], [length > 500; 2], "{out}");
        }
    }
}

#[test]
fn no_excerpt_of_a_record_shows_private_text() {
    let secret = secret();
    let node = document(&format!(r#"{{"x":"{secret}","x":["{secret}"],"id":"a","group":"g"}}"#));
    for flags in ["", "--strict", "--strict --ignore X004"] {
        let shown = excerpts("a", node.replace("full", "metadata_only"), flags);
        assert_eq!(shown, [r#"{"x":"…","x":["…"],"id":"a","group":"g"}"#]);
    }
    assert_eq!(excerpts("a", format!(r#"{{"x":"{secret}"}}"#), ""), [r#"{"x":"…"}"#]);
    assert_eq!(excerpts("a", format!(r#""{secret}""#), ""), [r#""…""#]);
    assert_eq!(excerpts("a", r#"{"ext":{"ocp.a":1,"b.c":"SECRET"#, "--partial"), [r#""ext":{"ocp.a":1,"b.c":"…"…"#]);
}

#[test]
fn no_excerpt_of_a_syntax_error_shows_private_text() {
    let cases = [
        (r#"{"x":"@",}"#, r#"…",}"#, 2),
        (r#"{"y":?,"x":"@"}"#, r#"{"y":?,"x":"…"#, 5),
        (r#"{"x":"@" "y":1}"#, "…\":1}", 0),
        (r#"{"x" "@"}"#, r#"{"…"#, 2),
        (r#"{"x":"@\q@"}"#, "…", 0),
        (r#"{"x":"SECRET "quoted" @"}"#, r#"{"x":"…"#, 6),
        ("{\"x\":\"SECRET\n@\"}", r#"{"x":"…"#, 6),
        (r#"{"x":"SECRET"#, r#"{"x":"…"#, 7),
        (r#"{"x":"@"}{"x":"@"}"#, r#"…"}{"x":"…"#, 3),
        (r#"{"ocp":1,"ocp":"@"}"#, r#"{"ocp":1,"ocp":"…"#, 9),
    ];
    let escapes = format!(r#"{}\",\"SECRET"#, r"\\".repeat(4000));
    for secret in [secret(), secret().repeat(40), r#"\"SECRET\":\"\",s"#.repeat(50), format!("{escapes}s"), escapes] {
        for (input, line, caret) in cases {
            let input = input.replace('@', &secret);
            assert_eq!(excerpts("a", &input, ""), [line, &format!("{}^", " ".repeat(caret))], "{input}");
            assert!(!excerpts("a.jsonl", format!("{}\n{input}\n", good()), "").is_empty());
        }
    }
}

#[test]
fn a_syntax_error_far_into_a_line_keeps_its_short_strings() {
    let shown = excerpts("a", large(100, "").replace("}]}", r#","x":"C:\Users"}]}"#), "");
    assert!(shown[0].ends_with(r#"99","kind":"impl","x":"C:\Users"}]}"#), "{shown:?}");
    assert_eq!(excerpts("a", r#"{"a":"b" 1}"#, "")[0], r#"{"a":"b" 1}"#);
}

/// If each finding read its record anew, the excerpts' allowance would run out, and the later ones would be missing.
#[test]
fn every_finding_of_a_large_record_gets_its_excerpt() {
    const COUNT: usize = 10_000;
    let joined = |each: fn(usize) -> String| (0..COUNT).map(each).collect::<Vec<_>>().join(",");
    let start = format!(r#""x":"{}","id":"{}""#, secret().repeat(100), "i".repeat(120));
    let labels =
        document(&format!(r#"{{{start},"kind":"impl","labels":{{{}}}}}"#, joined(|at| format!(r#""k{at}":{at}"#))));
    let writers =
        format!(r#"{{{HEAD},"nodes":[],"artifacts":[{{{start},"writers":[{}]}}]}}"#, joined(|at| at.to_string()));
    for (input, separator) in [(labels, ':'), (writers, ' ')] {
        let shown = excerpts("a", input, "--max-findings all");
        let value = |line: &String| line.split([',', '}', ']']).next()?.rsplit(separator).next()?.parse().ok();
        let values: std::collections::BTreeSet<usize> = shown.iter().filter_map(value).collect();
        assert!(values.into_iter().eq(0..COUNT));
    }
}

#[test]
fn an_archive_has_the_excerpts_of_its_plain_file() {
    // The first finding of the second cause is past the cap, and before a finding that is listed.
    let late =
        r#",{"id":"x","kind":1},{"id":"y","kind":2},{"id":"z","kind":"impl","title":3},{"id":"z","kind":"impl"}]}"#;
    let log = large(20_000, r#","group":"g""#).replace("]}", late);
    let lines = format!("{}\n{}\n{log}\n{{oops\n{}\n", bad(), good(), bad());
    let journal = format!("{}\n{{oops\n{}\n", bad(), r#"{"nodes":[{"id":"b","kind":1}]}"#);
    let cut = log[..log.len() - 30].to_owned();
    for (input, flags) in [(log, "--max-findings 2"), (lines, "--lines"), (journal, "--journal"), (cut, "")] {
        let plain = excerpts("a", &input, flags);
        assert!(plain.len() >= 2);
        assert_eq!(excerpts("a", gzip(&input), flags), plain, "{flags}");
        assert_eq!(excerpts("a", zstd(&input), &format!("{flags} --max-memory 64MiB")), plain, "{flags}");
    }
    let twice =
        Folder::new().with("a", gzip(format!("{}\n{}", bad(), bad()))).with("b", xz(bad())).validate("--lines a b a");
    assert_eq!(twice.out.matches("    | {").count(), twice.out.matches("FAIL").count());
}
