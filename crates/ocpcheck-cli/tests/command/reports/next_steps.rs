//! The line of the text report that says what to run next.

use crate::support::*;

fn next(name: &str, input: impl AsRef<[u8]>, flags: &str) -> Vec<String> {
    let out = Folder::new().with(name, input).validate(&format!("{flags} -- {name}")).out;
    out.lines().filter_map(|line| line.strip_prefix("  next: ocpcheck ")).map(String::from).collect()
}

#[test]
fn errors_in_records_lead_to_salvage_and_others_to_show() {
    assert_eq!(
        next("d/a.ocp.json.gz", gzip(bad()), ""),
        ["salvage d/a.ocp.json.gz --drop-invalid -o d/a.mended.ocp.json"]
    );
    assert_eq!(
        next("-a", bad(), "--journal --ignore E010:events[*].at"),
        ["salvage ./-a --drop-invalid -o ./-a.mended.ocp.json --ignore 'E010:events[*].at' --journal"]
    );
    assert_eq!(next("a", bad().replace(r#""r1""#, "1"), ""), ["show a run"]);
    assert_eq!(next("a", bad(), "--partial"), ["show a 'nodes[0]'"]);
    assert_eq!(next("a.jsonl", format!("{}\n{}", good(), bad()), ""), ["show a.jsonl:2 'nodes[0]'"]);
    let looped = good().replace("}]", r#"}],"edges":[{"from":"a","to":"a","tier":"verified"}]"#);
    assert_eq!(next("a", looped, "--partial"), ["show a 'edges[0]'"]);
}

#[test]
fn there_is_none_where_it_would_not_help() {
    let cut = &bad()[..bad().len() - 1];
    for (name, input) in [("a", &*good()), ("a", cut), ("a", "{}"), ("a.ocp.journal", &format!("{}\n{cut}", bad()))] {
        assert_eq!(next(name, input, ""), [""; 0], "{input}");
    }
    assert!(!piped("--stdin-name .", bad()).out.contains("next:"));
    #[cfg(unix)]
    assert_eq!(next("a\u{1b}", bad(), ""), [""; 0]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_shell_reads_the_command_as_it_is_meant() {
    let folder = Folder::new().with("it's $(a) `b` !*.jsonl", bad());
    let ran =
        folder.bash(r#"ocpcheck() { "$0" "$@"; }; eval "$(ocpcheck validate *.jsonl | sed -n 's/^  next: //p')""#);
    assert_eq!((ran.code, &*ran.err, &ran.json()["value"]["group"]), (0, "", &"nobody".into()));
}
