//! The line of the text report that says what to run next.

use crate::support::*;

fn next(name: &str, input: impl AsRef<[u8]>, flags: &str) -> Vec<String> {
    let out = Folder::new().with(name, input).validate(&format!("{flags} -- {name}")).out;
    out.lines().filter_map(|line| line.strip_prefix("  next: ocpcheck ")).map(String::from).collect()
}

/// A document of 100 nodes, of which so many have E115.
fn faulty(count: usize) -> String {
    large(100, "").replacen(r#""impl""#, r#""impl","group":"nobody""#, count)
}

/// A document of 100 nodes with a cycle.
fn looped() -> String {
    let edges = format!(r#"}}],"edges":[{{"from":"{0:0100}","to":"{0:0100}","tier":"verified"}}]"#, 0);
    large(100, "").replace("}]", &edges)
}

#[test]
fn a_few_bad_records_lead_to_salvage_and_a_cycle_that_stays_to_show() {
    assert_eq!(
        next("d/a.ocp.json.gz", gzip(faulty(10)), ""),
        ["salvage d/a.ocp.json.gz --drop-invalid -o d/a.mended.ocp.json"]
    );
    assert_eq!(
        next("-a", faulty(1), "--journal --ignore E010:events[*].at"),
        ["salvage ./-a --drop-invalid -o ./-a.mended.ocp.json --ignore 'E010:events[*].at' --journal"]
    );
    assert_eq!(next("a", looped(), "--partial"), ["show a 'edges[0]'"]);
    assert_eq!(next("a.jsonl", format!("{}\n{}", good(), looped()), ""), ["show a.jsonl:2 'edges[0]'"]);
}

#[test]
fn there_is_none_where_it_would_not_help() {
    let one = faulty(1);
    let (cut, bad_run) = (&one[..one.len() - 1], one.replace(r#""r1""#, "1"));
    for input in [&*faulty(0), &bad(), &faulty(11), &bad_run, cut, "{}"] {
        assert_eq!(next("a", input, ""), [""; 0], "{input}");
    }
    assert_eq!(next("a.ocp.journal", format!("{one}\n{cut}"), ""), [""; 0]);
    assert_eq!(next("a", &one, "--partial"), [""; 0]);
    assert!(!piped("--stdin-name .", &one).out.contains("next:"));
    #[cfg(unix)]
    assert_eq!(next("a\u{1b}", &one, ""), [""; 0]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_shell_reads_the_command_as_it_is_meant() {
    let folder = Folder::new().with("it's $(a) `b` !*.jsonl", looped());
    let ran =
        folder.bash(r#"ocpcheck() { "$0" "$@"; }; eval "$(ocpcheck validate *.jsonl | sed -n 's/^  next: //p')""#);
    assert_eq!((ran.code, &*ran.err, &ran.json()["value"]["tier"]), (0, "", &"verified".into()));
}
