//! The subcommands, and the flags for rules and resources.

use crate::support::*;

fn ocpcheck(arguments: &str) -> Ran {
    Ran::of(Folder::new().command(&format!("ocpcheck {arguments}")).spawn().unwrap())
}

fn manual(page: &str) -> String {
    std::fs::read_to_string(format!("{}/../../docs/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap().replace("\r\n", "\n")
}

#[test]
fn explain_takes_any_letter_case_and_lists_all_codes() {
    for text in ["E115 (error, since OCP 0.1)", "To mend it:", "Failing example:", "Fixed example:"] {
        ocpcheck("explain e115").says(0, text);
    }
    ocpcheck("explain W001").says(0, "never reports");
    ocpcheck("explain E999").says(2, "no rule has this code");
    let list = ocpcheck("explain").out;
    assert!(ocpcheck::Code::ALL.iter().all(|code| list.contains(code.as_str())));
}

#[test]
fn the_manual_has_the_rules_texts_and_every_flag() {
    assert!(
        manual("rules.md") == ocpcheck("explain --markdown").out,
        "run `ocpcheck explain --markdown > docs/rules.md`"
    );
    let (help, page) = (ocpcheck("validate --help").out, manual("command-line.md"));
    for flag in help.split([' ', '\n', ',', ';']).filter(|word| word.starts_with("--") && *word != "--help") {
        assert!(page.contains(&format!("`{flag}")), "{flag}");
    }
}

#[test]
fn version_and_completions() {
    ocpcheck("--version").says(0, concat!("ocpcheck ", env!("CARGO_PKG_VERSION")));
    for shell in ["bash", "zsh", "fish", "powershell"] {
        ocpcheck(&format!("completions {shell}")).says(0, "max-memory");
    }
}

#[test]
fn wrong_arguments_are_exit_2_with_the_cause() {
    let folder = Folder::new().with("a.json", good()).with("list.json", "[]");
    for (arguments, cause) in [
        ("--ignore E999", "no rule has this code"),
        ("--ignore E001", "cannot be ignored"),
        ("--max-findings some", "a whole number, or all"),
        ("--max-memory lots", "such as 64MiB"),
        ("--threads 0", "--threads"),
        ("--expect-ocp 0.9", "0.1, 0.2, 0.3"),
        ("--output report.xml", "FORMAT=FILE"),
        ("--output xml=report.xml", "junit"),
        ("--output json=a.json", "would overwrite"),
        ("--output json=x --output text=./x", "would overwrite"),
        ("--output json=missing/x", "cannot write the report to missing/x"),
        ("--catalog list.json", "catalog list.json: expected an object"),
        ("--catalog missing.json", "catalog missing.json"),
    ] {
        let ran = folder.validate(&format!("a.json {arguments}"));
        ran.says(2, cause);
        assert_eq!(ran.out, "");
    }
    assert_eq!(folder.read("a.json"), good());
}

#[test]
fn flags_for_rules_change_the_verdict() {
    let json = document(r#"{"id":"a","kind":"plan","kind":"odd","group":"g"}"#);
    piped("", &json).says(1, "1 error, 1 warning");
    piped("--ignore e115", &json).says(0, "0 errors, 1 warning");
    piped("--ignore E115 --deny-warnings", &json).says(1, "--deny-warnings");
    piped("--ignore E115,W200 --deny-warnings", &json).says(0, "0 errors, 0 warnings");
    piped("--ignore E115 --ignore W200 --strict", &json).says(0, "warning X006");
    piped("--expect-ocp 0.2", good()).says(1, "error E003");
}

#[test]
fn a_catalog_resolves_more_references() {
    let json = good().replace(r#""r1""#, r#""r1","configuration":{"workflow":{"ref":"ours"}}"#);
    let folder = Folder::new().with("a.json", json).with("catalog.json", r#"{"ours":{"pieces":[{"id":"work"}]}}"#);
    folder.validate("a.json").says(0, "PASS");
    folder.validate("a.json --catalog catalog.json").says(1, "E191");
}

#[test]
fn the_report_is_the_same_for_any_threads_and_budget() {
    let mut folder = Folder::new().with("large.ocp.json", large(80_000, r#","group":"g""#));
    for at in 0..300 {
        folder = folder.with(format!("{at}.ocp.json"), if at % 7 == 0 { bad() } else { good() });
    }
    for format in ["json", "jsonl"] {
        let expected = folder.validate(&format!(". --format {format} --threads 1"));
        expected.says(1, r#""E115":80000"#);
        for resources in ["--threads 2", "--threads 16", "--threads 16 --max-memory 24MiB --temp-dir ."] {
            assert!(folder.validate(&format!(". --format {format} {resources}")) == expected, "{resources}");
        }
    }
}

#[test]
fn resources_that_do_not_suffice_are_exit_2_and_name_the_flag() {
    piped("--max-memory 1MiB", good()).says(2, "use --max-memory 24MiB");
    piped("--temp-dir missing", good()).says(0, "PASS");
    let ran = piped("--json --max-memory 24MiB --temp-dir missing", large(80_000, ""));
    for text in [r#""reason":"spill""#, "'missing'", "--temp-dir"] {
        ran.says(2, text);
    }
}

#[test]
fn stats_go_to_standard_error() {
    let ran = piped("--stats --json", good());
    assert_eq!(ran.rows(), ["- pass"]);
    let stats = ran.err.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(stats.starts_with(&format!("documents: 1 bytes: {} records: 1 ids: 1 time:", good().len())), "{stats}");
    assert!(stats.contains("fast path:") && stats.contains("% of the records"), "{stats}");
    assert!(stats.contains("peak memory:") && stats.ends_with("spilled bytes: 0"));
}
