//! Each format.

mod caps;
mod excerpts;
mod fingerprints;
mod next_steps;

use crate::support::*;
use serde_json::json;

fn sample() -> Folder {
    let nodes = "\n  {\"id\": \"a\",\n   \"kind\": \"imlp\", \"group\": \"nobody\"}\n";
    Folder::new().with("a.json", document(nodes)).with("b.json", good())
}

#[test]
fn text_has_positions_excerpts_and_the_nearest_word() {
    let expected = r#"FAIL  a.json  (ocp 0.3; 1 error, 1 warning)
  error E115 $['nodes'][0]['group']: no group has the id 'nobody' [line 2, column 3]
    | {"id": "a", "kind": "imlp", "group": "nobody"}
  warning W200 $['nodes'][0]['kind']: 'imlp' is not a recommended word; did you mean 'impl'? [line 2, column 3]
  producer: test
PASS  b.json  (ocp 0.3; 0 errors, 0 warnings)
1 passed, 1 failed
"#;
    assert_eq!(sample().validate("a.json b.json"), Ran { code: 1, out: expected.into(), err: String::new() });
    Folder::new()
        .with("a", "{\n\"nodes\": [1,]}")
        .validate("a")
        .says(1, "    | \"nodes\": […,]}\n    |            ^\n");
}

#[test]
fn colour_can_be_forced_and_no_color_is_respected() {
    let has_colour = |variables: &[(&str, &str)]| {
        let folder = sample();
        Ran::of(folder.command("ocpcheck validate a.json").envs(variables.iter().copied()).spawn().unwrap())
            .out
            .contains('\x1b')
    };
    assert!(has_colour(&[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_cut_list_says_what_it_left_out() {
    let json = large(1200, r#","group":"g""#);
    piped("", &json).says(1, "1190 findings not listed (see --max-findings); in all: 1200 E115");
    for (flag, listed) in [("", 1000), ("--max-findings 0", 0), ("--max-findings all", 1200)] {
        let row = &piped(&format!("--json {flag}"), &json).json()["files"][0];
        assert_eq!((row["findings"].as_array().unwrap().len(), &row["omitted"]), (listed, &json!(1200 - listed)));
        assert_eq!(piped(&format!("--format jsonl {flag}"), &json).out.lines().count(), listed + 1);
    }
}

#[test]
fn json_has_the_references_fields_and_ours() {
    let finding = json!({"level": "error", "code": "E115", "path": "$['nodes'][0]['group']",
        "message": "no group has the id 'nobody'", "line": 2, "column": 3, "offset": HEAD.len() + 14, "record_id": "a"});
    let row = json!({"path": "a.json", "ocp": "0.3", "ok": false, "errors": 1, "warnings": 0, "status": "fail",
        "counts": {"E115": 1}, "omitted": 0, "baselined": 0, "findings": [finding],
        "kind": "run", "run_id": "r1", "started_at": null, "producer": {"name": "test", "version": null}, "flow": null,
        "causes": [{"code": "E115", "pattern": "nodes[*].group", "constraint": null, "count": 1, "first": finding}]});
    let expected = json!({"schema": "loopmath.ocp.validate/1", "ok": false, "passed": 0, "failed": 1, "files": [row]});
    assert_eq!(sample().validate("--json a.json --ignore W200").json(), expected);
}

#[test]
fn concise_and_github_have_a_line_for_each_finding() {
    let report = |format: &str| sample().validate(&format!("a.json b.json --ignore W200 --format {format}")).out;
    assert_eq!(report("concise"), "a.json:2:3: E115 no group has the id 'nobody' [$['nodes'][0]['group']]\n");
    let annotation =
        "::error file=a.json,line=2,col=3,title=E115::$['nodes'][0]['group']: no group has the id 'nobody'";
    assert_eq!(report("github"), format!("{annotation}\n1 passed, 1 failed\n"));
}

#[test]
fn sarif_describes_the_rules_and_places_the_results() {
    let sarif = sample().validate("a.json --format sarif").json();
    let (rules, result) = (&sarif["runs"][0]["tool"]["driver"]["rules"], &sarif["runs"][0]["results"][1]);
    assert_eq!([&sarif["version"], &result["ruleId"], &result["level"]], ["2.1.0", "W200", "warning"]);
    let rule = &rules[result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!([&rule["id"], &rule["fullDescription"]["text"]], ["W200", ocpcheck::Code::W200.summary()]);
    let place = json!({"artifactLocation": {"uri": "a.json"}, "region": {"startLine": 2}});
    assert_eq!(result["properties"], json!({"byteOffset": HEAD.len() + 14}));
    assert_eq!(result["locations"][0]["physicalLocation"], place);
}

#[test]
fn junit_has_a_test_case_for_each_document() {
    let xml = sample().validate("a.json b.json missing --format junit").out;
    let xml = roxmltree::Document::parse(&xml).unwrap();
    assert_eq!(
        ["tests", "failures", "errors"].map(|name| xml.root_element().attribute(name).unwrap()),
        ["3", "1", "1"]
    );
    let cases = xml.descendants().filter(|node| node.has_tag_name("testcase"));
    let cases: Vec<_> = cases
        .map(|case| (case.attribute("name").unwrap(), case.first_element_child().map(|child| child.tag_name().name())))
        .collect();
    assert_eq!(cases, [("a.json", Some("failure")), ("b.json", None), ("missing", Some("error"))]);
}

const FORMATS: [&str; 8] = ["text", "summary", "concise", "json", "jsonl", "sarif", "junit", "github"];

fn all_outputs() -> String {
    FORMATS.map(|format| format!("--output {format}={format}.out")).join(" ")
}

#[test]
fn one_pass_writes_every_report() {
    let folder = sample().with("many.json", large(30, r#","group":"g""#));
    assert_eq!(folder.validate(&format!("a.json many.json {}", all_outputs())).code, 1);
    for format in FORMATS {
        assert_eq!(
            folder.read(&format!("{format}.out")),
            folder.validate(&format!("a.json many.json --format {format}")).out
        );
    }
}

#[test]
fn no_cap_hides_why_a_document_has_e001() {
    let folder = Folder::new().with("a.json", "{,}").with("b.jsonl", "{,}\n");
    for (name, code, cause) in [
        ("a.json", 1, "not JSON: expected a key"),
        ("b.jsonl", 1, "not JSON: expected a key"),
        ("missing", 2, "cannot read"),
    ] {
        assert_eq!(folder.validate(&format!("{name} --max-findings 0 {}", all_outputs())).code, code);
        for format in FORMATS {
            let report = folder.read(&format!("{format}.out"));
            // Rows of JSON have it once more, as the first finding of its cause.
            assert_eq!(report.matches(cause).count(), if format.starts_with("json") { 2 } else { 1 }, "{report}");
            assert!(!report.contains("not listed") && !report.contains(r#""omitted":1"#), "{report}");
        }
    }
}

#[test]
fn only_what_is_not_json_is_labelled_so() {
    for repeated in [r#"{"nodes":[],"nodes":[]}"#, r#"{"ocp":"0.3","\u006fcp":"0.3"}"#] {
        piped("", repeated).says(1, "FAIL  -  (repeated key; 1 error, 0 warnings)");
    }
    for malformed in ["", "{", "{,}", "{}{}"] {
        piped("", malformed).says(1, "FAIL  -  (not JSON; 1 error, 0 warnings)");
    }
}

#[test]
fn a_clean_sorted_log_that_is_cut_off_speaks_of_rules_and_not_of_findings() {
    let nodes: Vec<_> = (0..300).map(|at| format!(r#"{{"id":"n{at}","kind":"impl"}},"#)).collect();
    let log = format!(r#"{{"edges":[{{"from":"n0","tier":"reported","to":"n1"}}],"nodes":[{}"#, nodes.concat());
    let folder = Folder::new().with("a.json", log);
    folder.validate(&format!("a.json --partial {}", all_outputs())).says(0, "PARTIAL");
    for format in FORMATS {
        let report = folder.read(&format!("{format}.out"));
        let said = if format == "sarif" { "checked only in part" } else { "the rules that differ between versions" };
        assert!(report.contains(said) && !report.contains("that wait"), "{report}");
    }
}

#[test]
#[cfg(unix)]
fn users_text_stays_text() {
    use serde_json::Value;
    let text = "\x1b[2J\r\n::error ::forged\n##[error]]]><a>&\u{9b}\u{202e}\u{ffff}%0A,";
    let (name, quoted) = (format!("::warning ::{text}"), Value::from(text).to_string());
    let node =
        format!(r#"{{"id":"a","kind":{quoted},"group":"{}","ext":{{"ocp.{}:1}}}}"#, "g".repeat(1 << 20), &quoted[1..]);
    let folder = Folder::new().with(&name, document(&node).replace(r#""0.3""#, &quoted));
    Ran::of(folder.command(&format!("ocpcheck validate {}", all_outputs())).arg(&name).spawn().unwrap())
        .says(1, "E181");
    for format in FORMATS {
        let report = folder.read(&format!("{format}.out"));
        assert!(
            report.len() < 50_000 && !report.contains(['\x1b', '\r', '\u{9b}', '\u{202e}', '\u{ffff}']),
            "{format}"
        );
        assert!(!report.contains("##["), "{format}");
        let commands = report.lines().filter(|line| line.trim_start().starts_with("::"));
        assert_eq!(commands.count(), if format == "github" { 3 } else { 0 }, "{format}");
    }
    assert!(folder.read("github.out").starts_with("::error file=%3A%3Awarning %3A%3A\\u{1b}[2J%0D%0A%3A%3Aerror"));
    assert_eq!(serde_json::from_str::<Value>(&folder.read("json.out")).unwrap()["files"][0]["path"], name);
    assert_eq!(
        roxmltree::Document::parse(&folder.read("junit.out"))
            .unwrap()
            .descendants()
            .filter(|node| node.is_element())
            .count(),
        4
    );
}

#[test]
fn json_and_jsonl_spell_a_row_alike() {
    for ocp in ["1.0", "1e16", r#""é\u001f""#, r#"["\ud800",{"b":123456789012345678901234567890}]"#] {
        let json = document(r#"{"id":"\u001f\\u001F\u007f##[","kind":"impl","group":"g"}"#).replace(r#""0.3""#, ocp);
        let (whole, lines) = (piped("--json", &json).out, piped("--format jsonl", &json).out);
        let row = lines.lines().last().unwrap().strip_prefix(r#"{"type":"document","#).unwrap();
        assert!(row.contains(r#""\u001f\\u001F\u007f##\u005b""#), "{row}");
        assert!(whole.contains(&format!("\n {{{},\"findings\":[\n", row.strip_suffix('}').unwrap())), "{whole}");
    }
}
