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
    assert_eq!(of_late(r#""gate":{"rule":"r"},"gate":{"x":1,"rule":2}"#), [r#"… "rule":2}}"#]);
    // A field inside what is hidden leaves the member that has it.
    assert_eq!(of_late(r#""ext":{"a.b":0,"ocp.a":1}"#), [r#"… "ext":{…}}"#]);
}

#[test]
fn fields_are_found_in_top_level_members_arrays_and_lines() {
    let filler = "f".repeat(120);
    let run = good().replace(r#""r1""#, &format!(r#""{filler}","title":true"#));
    assert_eq!(excerpts("a", format!("\u{feff}{run}"), ""), [r#"… "title":true}"#]);
    assert_eq!(excerpts("a.jsonl", format!("{}\n  {run}\n{run}", good()), ""), [r#"… "title":true}"#; 2]);
    let items = format!(r#"{{{HEAD},"nodes":[],"artifacts":[{{"id":"{filler}","writers":["w",17]}}]}}"#);
    assert!(excerpts("a", items, "").contains(&"… 17]}".into()));
    assert_eq!(excerpts("a", document(r#""a",[1],23"#), ""), [r#""…""#, "[…]", "23"]);
}

#[test]
fn a_record_past_the_reach_is_shown_from_its_start() {
    let late = |length| of_late(&format!(r#""x":"{}","group":"g""#, "x".repeat(length)));
    assert_eq!(late(1 << 20), [r#"… "group":"g"}"#]);
    assert_eq!(late(8 << 20), [format!(r#"{{"id":"{}…"#, "i".repeat(103))]);
}

#[test]
fn an_excerpt_of_a_record_shows_only_what_the_schema_lets_it() {
    let node = |members: &str| document(&format!(r#"{{"id":"a","kind":"imlp",{members}}}"#));
    for (members, shown) in [
        (r#""title":"SECRET","state":"a SECRET""#, r#""title":"…","state":"…""#),
        (r#""ext":{"SECRET.a":1},"labels":{"SECRET":"a"}"#, r#""ext":{…},"labels":{…}"#),
        (r#""SECRET":1,"node":"SECRET","x":[true]"#, r#""…":…,"node":"…","…":[…]"#),
        (r#""title":"","ext":{},"vertex":"v""#, r#""title":"","ext":{},"vertex":"v""#),
    ] {
        assert_eq!(excerpts("a", node(members), ""), [format!(r#"{{"id":"a","kind":"imlp",{shown}}}"#)]);
    }
    let older = node(r#""vertex":"SECRET""#).replace("0.3", "0.2");
    assert_eq!(excerpts("a", older, ""), [r#"{"id":"a","kind":"imlp","vertex":"…"}"#]);
    let long_id = document(&format!(r#"{{"id":"{}","kind":"impl"}}"#, secret()));
    assert_eq!(excerpts("a", long_id, ""), [r#"{"id":"…","kind":"impl"}"#]);
    assert_eq!(excerpts("a.jsonl", "\"SECRET\"\n12345\n[\"SECRET\"]", ""), [r#""…""#, "…", "[…]"]);
    assert_eq!(excerpts("a", r#"{"ext":{"ocp.a":1,"b.c":"SECRET"#, "--partial"), [r#""ext":…"#]);
}

#[test]
fn an_excerpt_of_a_syntax_error_shows_no_value() {
    let cases = [
        (r#"{"id":"@",}"#, r#"{"id":"…",}"#, 9),
        (r#"{"n":?,"x":"@"}"#, r#"{"n":?,"…":"…"}"#, 5),
        (r#"{"n":12 "id":"@"}"#, r#"{"n":… "id":"…"}"#, 7),
        (r#"{"usd": NaN, "n": [-Infinity]}"#, r#"{"usd": NaN, "n": [-Infinity]}"#, 8),
        (r#"{"id":"@\q@"}"#, r#"{"id":"…\…"}"#, 8),
        (r#"{"id":"a, "@": b"}"#, r#"{"id":"…, "S…": …"}"#, 11),
        (r#"{"id":"@"#, r#"{"id":"…"#, 8),
        (r#"{"id":é@}"#, r#"{"id":é…}"#, 6),
        ("@", "S…", 0),
    ];
    for secret in ["SECRET", r#"SECRET, {NaN}: \"id\":\"SECRET"#] {
        for (input, line, caret) in cases {
            let input = input.replace('@', secret);
            let (all, caret) = (excerpts("a", &input, ""), format!("{}^", " ".repeat(caret)));
            let first = all.windows(2).find(|pair| pair[1].ends_with('^')).unwrap();
            assert_eq!(first, [line, &caret], "{input}");
            assert!(!all.concat().contains("SE"), "{all:?}");
            assert!(!excerpts("a.jsonl", format!("{}\n{input}\n", good()), "").is_empty());
        }
    }
    let far = excerpts("a", large(100, "").replace("}]}", r#","title":"C:\Users"}]}"#), "");
    assert!(far[0].ends_with(r#"{"id":"…","kind":"…","title":"…:\…"}]}"#), "{far:?}");
}

#[test]
fn every_finding_of_a_large_record_gets_its_excerpt() {
    const COUNT: usize = 10_000;
    let numbers = (0..COUNT).map(|at| at.to_string()).collect::<Vec<_>>().join(",");
    let start = format!(r#""x":"{}","id":"{}""#, secret().repeat(100), "i".repeat(120));
    let input = format!(r#"{{{HEAD},"nodes":[],"artifacts":[{{{start},"writers":[{numbers}]}}]}}"#);
    let shown = excerpts("a", input, "--max-findings all");
    let value = |line: &String| line.split([',', ']']).next()?.rsplit(' ').next()?.parse().ok();
    let values: std::collections::BTreeSet<usize> = shown.iter().filter_map(value).collect();
    assert!(values.into_iter().eq(0..COUNT));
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
