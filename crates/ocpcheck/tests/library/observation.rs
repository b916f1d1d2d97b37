//! What 0.3 adds to `run`: configurations, catalogs, signals and slates.

use crate::support::*;
use ocpcheck::{Catalog, Code};
use sha2::{Digest, Sha256};

fn run(members: &str) -> String {
    document(r#""nodes":[]"#).replace(r#"{"id":"r1"}"#, &format!(r#"{{"id":"r1",{members}}}"#))
}

/// The findings under `run`, less the schema's.
fn findings(members: &str) -> Vec<String> {
    let findings = check_with(run(members), |options| options.strict = true).brief();
    findings.iter().filter(|finding| !finding.starts_with("E010")).map(|finding| finding.replace("run/", "")).collect()
}

/// The id that E190 asks for.
fn id_in(catalog: &Catalog, workflow: &str, settings: &str) -> Option<String> {
    let json =
        run(&format!(r#""configuration":{{"id":"cfg_000000000000","workflow":{workflow},"settings":{settings}}}"#));
    let findings = check_with(json, |options| options.catalog = catalog.clone()).findings;
    Some(findings.iter().find(|finding| finding.code == Code::E190)?.message.split('\'').nth(1)?.to_owned())
}

fn id(workflow: &str, settings: &str) -> Option<String> {
    id_in(&Catalog::default(), workflow, settings)
}

fn id_of(canonical: &str) -> Option<String> {
    let digest = Sha256::digest(canonical.lines().map(str::trim).collect::<String>());
    Some(format!("cfg_{}", digest[..6].iter().map(|byte| format!("{byte:02x}")).collect::<String>()))
}

#[test]
fn the_id_is_the_hash_of_the_canonical_form() {
    let workflow = r#"{"title":"left out","edges":[["z","f"],["f","z"],["f","b"]],"artifacts":[{"id":"f","kind":"diff"},{"id":"e"}],
        "pieces":[{"id":"z","role":"dev","width":2},{"id":"b","workflow":{"pieces":[{"id":"p"}],"control":{"budget":2.0}}}],
        "control":{"gates":["z","b"],"repair":{"z":"b"},"budget":3,"rescue":{"ref":"r","kind":"k","cost_usd":1},
                   "ext":{"dev.loopmath.gate_rules":{"z":"any"}}}}"#;
    let settings = r#"{"z":{"model":{"id":"","raw":"m"},"options":{"é":"\u001f\t\"/","a":[1e2,-0,1e16,null]}},
        "b":{"model":{"id":"i","raw":"m"},"harness":"h","effort":"high","context_policy":"kept"}}"#;
    let canonical = r#"{"settings":{"b":{"context_policy":"kept","effort":"high","harness":"h","model":"i","options":{}},
        "z":{"context_policy":"fresh","effort":"default","harness":null,"model":"m","options":{"a":[100.0,0,1e+16,null],"é":"\u001f\t\"/"}}},
        "workflow":{"artifacts":[{"id":"e"},{"id":"f","kind":"diff"}],
        "control":{"budget":3,"gate_rules":{"z":"any"},"gates":["b","z"],"repair":{"z":"b"},"rescue":{"kind":"k","ref":"r"}},
        "edges":[["f","b"],["f","z"],["z","f"]],"pieces":[{"id":"b","width":1,"workflow":
        {"artifacts":[],"control":{"budget":1,"gates":[],"repair":{}},"edges":[],"pieces":[{"id":"p","width":1}]}},
        {"id":"z","role":"dev","width":2}]}}"#;
    assert_eq!(id(workflow, settings), id_of(canonical));
    let plain = |control: &str| id(&format!(r#"{{"pieces":[{{"id":"p"}}],"control":{{{control}}}}}"#), "{}");
    assert_eq!(plain(r#""budget":0,"ext":{"dev.loopmath.gate_rules":{}}"#), plain(""));
}

#[test]
fn no_id_is_advised_while_a_value_that_it_covers_breaks_the_schema() {
    let with = |workflow: &str, setting: &str| {
        id(&format!(r#"{{"pieces":[{{"id":"p"}}]{workflow}}}"#), &format!(r#"{{"p":{{{setting}}}}}"#))
    };
    for setting in [r#""model":"m""#, r#""options":null"#, r#""effort":3"#, r#""model":{"id":7}"#] {
        assert_eq!(with("", setting), None, "{setting}");
    }
    for control in [r#""repair":null"#, r#""rescue":null"#, r#""budget":"2""#, r#""repair":{"title":1}"#] {
        assert_eq!(with(&format!(r#","control":{{{control}}}"#), ""), None, "{control}");
    }
    assert_eq!([id(r#"{"ref":"solo"}"#, "null"), id(r#"{"ref":"solo"}"#, r#"{"ext":1}"#)], [None, None]);
    let sound = with("", "");
    assert!(sound.is_some());
    assert_eq!(with(r#","title":7,"version":0"#, r#""model":{"family":7},"ext":null"#), sound);
    // To 0.3, `checks` is an unknown member.
    assert!(with(r#","control":{"checks":7}"#, "").is_some());
}

#[test]
fn the_id_is_skipped_when_it_cannot_be_computed() {
    assert_eq!(id(r#"{"ref":"solo"}"#, r#"{"implement":{"effort":"\ud83d"}}"#), None);
    assert_eq!(id(r#"{"pieces":[{"id":"p","workflow":{"ref":"private"}}]}"#, "{}"), None);
    assert_eq!(findings(r#""configuration":{"id":"cfg_000000000000","workflow":{"ref":"solo","version":2}}"#), [""; 0]);
}

#[test]
fn the_built_in_workflows_keep_their_ids() {
    let ids = ["solo", "best_of_n", "plan_implement", "implement_review", "plan_implement_review", "swarm"]
        .map(|name| id(&format!(r#"{{"ref":"{name}","version":1}}"#), "{}").unwrap());
    assert_eq!(
        ids.join(" "),
        "cfg_09a7b08e6a01 cfg_ff6aa63161a0 cfg_fe0d95846906 cfg_5d855fb7fd9e cfg_f707697a2ae1 cfg_f5e0c2804274"
    );
}

#[test]
fn a_catalog_adds_and_replaces_workflows() {
    let (inline, mut catalog) = (r#"{"pieces":[{"id":"p"}],"version":2}"#, Catalog::default());
    let outer = |nested: &str| format!(r#"{{"pieces":[{{"id":"q","workflow":{nested}}}]}}"#);
    catalog.add_json(format!("\u{FEFF}{{\"a\":{},\"solo\":{inline}}}", outer(r#"{"ref":"solo"}"#)).as_bytes()).unwrap();
    assert_eq!(id_in(&catalog, r#"{"ref":"a","version":1}"#, "{}"), id(&outer(inline), "{}"));
    assert_eq!(id_in(&catalog, r#"{"ref":"solo"}"#, "{}"), id(inline, "{}"));
    assert_eq!(id_in(&catalog, r#"{"ref":"solo","version":1}"#, "{}"), id(r#"{"ref":"solo"}"#, "{}"));

    let long = format!(r#"{{"a":{{"pieces":{}}}}}"#, list(50_000, |at| format!(r#"{{"id":"p{at}"}}"#)));
    for (json, cause) in [
        ("[]", "expected an object"),
        ("{\n\"a\":1,}", "line 2, column 6: a trailing comma"),
        ("{", "ends early"),
        ("{} {}", "something follows"),
        (r#"{"a":{"pieces":[{}]}}"#, "$['a']['pieces'][0]: the required member 'id'"),
        (&format!(r#"{{"a":{}}}"#, outer(r#"{"ref":"a"}"#)), "cycle"),
        (&format!(r#"{{"a":{}}}"#, outer(r#"{"ref":"b"}"#)), "unknown"),
        (&long, "longer than 1 MiB"),
    ] {
        assert!(catalog.add_json(json.as_bytes()).unwrap_err().to_string().contains(cause), "{cause}");
    }
}

#[test]
fn pieces_need_settings_unless_they_only_hold_a_workflow() {
    let pieces = r#"[{"id":"a"},{"id":"b"},{"id":"c","workflow":{"ref":"solo"}},{"id":"d","role":"dev","workflow":{"ref":"solo"}}]"#;
    let found =
        findings(&format!(r#""configuration":{{"workflow":{{"pieces":{pieces}}},"settings":{{"a":{{}},"b":7}}}}"#));
    assert_eq!(found, ["E191 configuration/settings"; 2]);
}

#[test]
fn workflows_are_checked_at_any_depth() {
    let nested = |members: &str| {
        let workflow =
            format!(r#"{{"ref":"solo","pieces":[{{"id":"p"}},{{"id":"q"}}],"artifacts":[{{"id":"f"}}],{members}}}"#);
        let found =
            findings(&format!(r#""configuration":{{"workflow":{{"pieces":[{{"id":"o","workflow":{workflow}}}]}}}}"#));
        found.iter().map(|finding| finding.replace("configuration/workflow/pieces/0/workflow/", "")).collect::<Vec<_>>()
    };
    assert_eq!(
        nested(r#""edges":[["p","f"],["f","q"],["p"]],"control":{"gates":["q",7],"repair":{"q":"p"}}"#),
        [""; 0]
    );
    assert_eq!(
        nested(r#""edges":[["p","f"],["f","p"],["f","f"],["p","x"]]"#),
        ["E192 edges", "E192 edges/2", "E192 edges/3"]
    );
    assert_eq!(
        nested(r#""control":{"gates":["f","q"],"repair":{"q":"f"}}"#),
        ["E193 control/gates/0", "E193 control/repair/q"]
    );
    let twice = r#""configuration":{"workflow":{"pieces":[{"id":"p"}],"artifacts":[{"id":"p"}]},"settings":{"p":{}}}"#;
    assert_eq!(findings(twice), ["E192 configuration/workflow/artifacts/0/id"]);
    assert_eq!(findings(r#""configuration":{"workflow":{"ref":"private","edges":[["a","b"]]}}"#), [""; 0]);
}

#[test]
fn a_signals_value_fits_its_kind() {
    let fits = |members: &str| findings(&format!(r#""signals":[{{{members}}}]"#)).is_empty();
    let kinds: [(_, &[_], &[_]); 4] = [
        (r#""kind":"verdict""#, &[r#""error""#], &["1", "null"]),
        (r#""kind":"score""#, &["7", "null"], &[r#""7""#, "true"]),
        (r#""kind":"score","scale":"fraction","target":1"#, &["0", "1.0", "null"], &["1.01", "-0.1"]),
        (r#""kind":"event""#, &[r#""""#], &["null", "1"]),
    ];
    for (kind, good, bad) in kinds {
        assert!(good.iter().all(|value| fits(&format!(r#"{kind},"value":{value}"#))), "{kind}");
        assert!(!bad.iter().any(|value| fits(&format!(r#"{kind},"value":{value}"#))), "{kind}");
    }
}

#[test]
fn the_acceptance_rule_names_signals_of_the_right_kind() {
    let signals = r#""signals":[{"name":"v","kind":"verdict","value":"pass"},{"name":"s","kind":"score"},{"name":"e","kind":"event","value":""}]"#;
    let rule = |rule: &str| {
        findings(&format!(r#"{signals},"acceptance_rule":{{{rule}}}"#)).join(" ").replace("E195 acceptance_rule/", "")
    };
    assert_eq!(rule(r#""requires":["v","s","e","later"],"score":{"name":"s","target":80}"#), "requires/1 requires/2");
    assert_eq!(rule(r#""score":{"name":"v","target":80,"scale":"fraction"}"#), "score/name score/target");
    assert_eq!(rule(r#""score":{"name":"e"}"#), "score/name");
}

#[test]
fn a_run_agrees_with_its_slate() {
    let slate =
        |members: &str| findings(&format!(r#""slate":{{"id":"s","members":["r1","r2"],"base_commit":"c"}},{members}"#));
    assert_eq!(slate(r#""task":{"base_commit":"d"}"#), ["E194 task/base_commit"]);
    let preferences = r#""preferences":[{"slate":"t","winner":"tie"},{"slate":"s","winner":"r2"},{"winner":"r3"},
        {"winner":"r2","members":["r1"]},{"winner":"r3","members":["r3"]}]"#;
    let expected = [
        "E194 preferences/0/slate",
        "E194 preferences/2/winner",
        "E194 preferences/3/winner",
        "X001 preferences/4/members/0",
    ];
    assert_eq!(slate(preferences), expected);
    assert_eq!(findings(r#""preferences":[{"slate":"s","winner":"r9"}]"#), [""; 0]);
}
