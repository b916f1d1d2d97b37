//! E212 to E216.

use super::*;
use sha2::{Digest, Sha256};

/// The prefix, and the first 12 hex digits of the SHA-256 of canonical JSON that is written out by hand.
pub fn hashed(prefix: &str, canonical: &str) -> String {
    Sha256::digest(canonical)[..6].iter().fold(prefix.into(), |text, byte| format!("{text}{byte:02x}"))
}

#[test]
fn pasting_the_advised_id_and_digest_passes() {
    let with = |id: &str, digest: &str| {
        let configuration =
            format!(r#"{{"id": "{id}", "workflow": {{"ref": "solo"}}, "settings": {{"implement": {{}}}}}}"#);
        check(changed(flow(), &format!(r#"flow/configuration = {configuration}; flow/digest = "{digest}""#))).findings
    };
    let wrong = with("cfg_000000000000", "flw_000000000000");
    let [id, digest] = [0, 1].map(|index| wrong[index].message.split('\'').nth(1).unwrap());
    assert_eq!(with(id, digest), []);
}

#[test]
fn the_digest_covers_seven_members_as_they_are_written() {
    let digest = |configuration: &str, inputs: &str| {
        let rule = r#"{"definition":"it works","name":"done","requires":["tests"]}"#;
        let canonical = format!(
            r#"{{"acceptance_rule":{rule},"allow":null,"configuration":{configuration},"hypothesis":null,"inputs":{inputs},"judges":null,"objective":{{"kind":"cost_per_accepted"}}}}"#
        );
        format!(r#"flow/digest = "{}""#, hashed("flw_", &canonical))
    };
    let plain = digest("null", r#"{"ref":"tasks.jsonl"}"#);
    let with_x = |x: &str| digest("null", &format!(r#"{{"ref":"tasks.jsonl","x":{x}}}"#));
    let wrong = "E212 flow/digest";
    expect_cases(
        &flow(),
        &[
            (&plain, ""),
            (
                &format!(
                    r#"{plain}; flow/title = "t"; flow/version = 2; flow/ext/x = 1; flow/configuration/rec = "r""#
                ),
                "",
            ),
            (&format!("{plain}; flow/judges = []"), wrong),
            (&format!("{plain}; flow/inputs/ext = {{}}"), wrong),
            (
                &format!(
                    r#"{}; flow/configuration/id = "cfg_000000000000""#,
                    digest(r#""cfg_000000000000""#, r#"{"ref":"tasks.jsonl"}"#)
                ),
                "",
            ),
            (&format!("{}; flow/inputs/x = [0.10, 2, 1]", with_x("[0.1,2,1]")), ""),
            (&format!("{}; flow/inputs/x = 1.0", with_x("1")), wrong),
            (r#"flow/digest = "none""#, "E010 flow/digest, E212 flow/digest"),
            ("flow/digest = 7", "E010 flow/digest"),
            (&format!(r#"{plain}; flow/hypothesis = "\ud83d""#), ""),
        ],
    );
}

#[test]
fn allow_fits_the_base_workflow() {
    let mut base = flow();
    base["flow"]["configuration"] = json!({"settings": {"a": {}, "b": {}, "c": {}}, "workflow": {
        "pieces": [{"id": "a"}, {"id": "b"}, {"id": "c", "role": "worker", "workflow": {"pieces": [{"id": "inner"}]}}],
        "artifacts": [{"id": "x"}, {"id": "y"}], "edges": [["a", "x"], ["x", "b"], ["b", "y"], ["y", "c"]],
        "control": {"gates": ["b"]},
    }});
    let merge = |id: &str, replace: &str, into: &str| {
        format!(r#"{{"id":"{id}","replace":{replace},"into":{{"id":"{into}"}},"setting":{{}}}}"#)
    };
    let merges = |merges: &[String]| format!("flow/allow/merges = [{}]", merges.join(","));
    let one = |replace: &str, into: &str| merges(&[merge("m", replace, into)]);
    let (remove, control) = (r#"flow/allow/checks/remove = ["b", "c1"]"#, "flow/configuration/workflow/control");
    let catalog = r#"flow/configuration = {"workflow": {"ref": "implement_review"}, "settings": {"implement": {}, "review": {}}}"#;
    let wide = r#"flow/allow/pieces/z/widths = [1, 2]"#;
    let all_wrong = format!("{wide}; {remove}; {}", merges(&[merge("m", "[]", "a"), merge("m", r#"["z"]"#, "n")]));
    let without_base = "E213 flow/allow/merges/1/id, E213 flow/allow/pieces/z/widths";
    expect_cases(
        &base,
        &[
            (
                r#"flow/allow/pieces = {"a": {}, "x": {}, "inner": 7}"#,
                "E010 flow/allow/pieces/inner, E213 flow/allow/pieces/inner, E213 flow/allow/pieces/x",
            ),
            ("flow/allow/pieces/a/widths = [1, 2, 3]", "E213 flow/allow/pieces/a/widths"),
            ("flow/allow/pieces/a/widths = [1]", ""),
            ("flow/allow/pieces/a/widths = [2]; flow/allow/pieces/a/select = {}", ""),
            (
                "flow/allow/pieces/a/widths = [2]; flow/allow/pieces/a/select = 7",
                "E010 flow/allow/pieces/a/select, E213 flow/allow/pieces/a/widths",
            ),
            (&one(r#"["a", "b", "c"]"#, "n"), ""),
            (
                &merges(&[0, 1, 2].map(|_| merge("m", r#"["a", "b"]"#, "n"))),
                "E213 flow/allow/merges/1/id, E213 flow/allow/merges/2/id",
            ),
            (&one("[]", "n"), "E213 flow/allow/merges/0/replace"),
            (&one(r#"["z"]"#, "n"), "E213 flow/allow/merges/0/replace, E213 flow/allow/merges/0/replace/0"),
            (&one("7", "n"), "E010 flow/allow/merges/0/replace"),
            (&one(r#"["a", 7, "c"]"#, "n"), "E010 flow/allow/merges/0/replace/1, E213 flow/allow/merges/0/replace/1"),
            (&one(r#"["a", "x"]"#, "n"), "E213 flow/allow/merges/0/replace/1"),
            (&one(r#"["b", "a", "c"]"#, "n"), "E213 flow/allow/merges/0/replace/1, E213 flow/allow/merges/0/replace/2"),
            (&one(r#"["a", "b"]"#, "a"), "E213 flow/allow/merges/0/into/id"),
            (&one(r#"["a", "b"]"#, "y"), "E213 flow/allow/merges/0/into/id"),
            (remove, "E213 flow/allow/checks/remove/1"),
            (
                &format!(r#"{remove}; {control} = {{"checks": [{{"id": "c1", "after": "b", "rule": "r"}}]}}"#),
                "E213 flow/allow/checks/remove/0",
            ),
            (&format!("{remove}; -{control}"), "E213 flow/allow/checks/remove/0, E213 flow/allow/checks/remove/1"),
            (
                &format!("{remove}; {control}/checks = []"),
                &format!("E213 flow/allow/checks/remove/0, E213 flow/allow/checks/remove/1, E217 {control}"),
            ),
            (
                r#"flow/allow/checks/add = [{"id": "c", "after": "z"}, 7]"#,
                "E010 flow/allow/checks/add/0, E010 flow/allow/checks/add/1",
            ),
            (
                &format!(
                    r#"{catalog}; {}; flow/allow/checks/remove = ["review"]"#,
                    one(r#"["implement", "review"]"#, "n")
                ),
                "",
            ),
            (&format!("{catalog}; {}", one(r#"["review", "implement"]"#, "n")), "E213 flow/allow/merges/0/replace/1"),
            (&format!("{all_wrong}; flow/configuration = {{}}"), without_base),
            (&format!(r#"{all_wrong}; flow/configuration = {{"workflow": {{"ref": "private"}}}}"#), without_base),
        ],
    );
}

#[test]
fn judges_have_ids_rates_and_good_ranges() {
    let judge = |members: &str| format!(r#"flow/judges = [{{"id":"j","kind":"model",{members}}}]"#);
    let range = |range: &str| judge(&format!(r#""scale":"linear","range":{range}"#));
    let (bad, same) = ("E214 flow/judges/0/range", r#"{"id":"j","kind":"model"}"#);
    expect_cases(
        &flow(),
        &[
            (
                &format!("flow/judges = [{same}, 7, {same}, {same}]"),
                "E010 flow/judges/1, E214 flow/judges/2/id, E214 flow/judges/3/id",
            ),
            (&judge(r#""rate":1"#), ""),
            (&judge(r#""rate":1.01"#), "E214 flow/judges/0/rate"),
            (&judge(r#""rate":-0.1"#), "E214 flow/judges/0/rate"),
            (&judge(r#""scale":"linear""#), "E214 flow/judges/0"),
            (&judge(r#""scale":"fraction","range":[5,1]"#), ""),
            (&judge(r#""range":[]"#), ""),
            (&range("[-9007199254740992,9007199254740992]"), ""),
            (&range("[0,9007199254740993.0]"), ""),
            (&range("[0,9007199254740993]"), bad),
            (&range("[-9007199254740993,0]"), bad),
            (&range("[0,1e400]"), bad),
            (&range("[1,1.0]"), bad),
            (&range("[1]"), bad),
            (&range("[1,2,3]"), bad),
            (&range("[false,1]"), &format!("E010 flow/judges/0/range/0, {bad}")),
            (&range("null"), &format!("E010 flow/judges/0/range, {bad}")),
        ],
    );
}

#[test]
fn an_objective_has_what_its_kind_needs() {
    let objective = |kind: &str, members: &str| format!(r#"flow/objective = {{"kind":"{kind}",{members}}}"#);
    let margin = |members: &str| objective("cheapest_within_margin", members);
    let cap = |members: &str| objective("best_under_cost", members);
    let (whole, of_margin, of_cap) =
        ("E215 flow/objective", "E215 flow/objective/margin", "E215 flow/objective/cost_cap_usd");
    let target =
        |members: &str| format!(r#"flow/acceptance_rule/score = {{"name":"tests","better":"higher",{members}}}"#);
    expect_cases(
        &flow(),
        &[
            (&margin(r#""score":"q","margin":1e300"#), ""),
            (&margin(r#""reference":"any""#), &format!("{whole}, {whole}")),
            (&margin(r#""score":7,"margin":0.1"#), &format!("E010 flow/objective/score, {whole}")),
            (&margin(r#""score":"q","margin":null"#), &format!("E010 flow/objective/margin, {of_margin}")),
            (&margin(r#""score":"q","margin":0.1,"cost_cap_usd":-1"#), ""),
            (&cap(r#""score":"q","cost_cap_usd":0.01"#), ""),
            (&cap(r#""margin":0.1"#), &format!("{whole}, {whole}")),
            (&cap(r#""score":"q","cost_cap_usd":0"#), of_cap),
            (&cap(r#""score":"q","cost_cap_usd":-1e400"#), of_cap),
            (&cap(r#""score":"q","cost_cap_usd":"1""#), &format!("E010 flow/objective/cost_cap_usd, {of_cap}")),
            (
                &objective("odd", r#""margin":"1","cost_cap_usd":"1""#),
                "E010 flow/objective/cost_cap_usd, E010 flow/objective/margin",
            ),
            (&objective("odd", r#""margin":0,"cost_cap_usd":1e400"#), &format!("{of_cap}, {of_margin}")),
            (&objective("odd", r#""margin":-1"#), of_margin),
            (&objective("odd", r#""margin":1e400"#), of_margin),
            (&objective("odd", r#""margin":1e-320"#), of_margin),
            (
                r#"flow/objective/score = "tests"; flow/judges = [{"id":"i","kind":"k"}, {"id":"j","kind":"k","score":"tests"}]"#,
                "E215 flow/judges/1/score, E215 flow/objective/score",
            ),
            (&target(r#""target":70"#), ""),
            (&target(r#""target":70,"scale":"fraction""#), "E215 flow/acceptance_rule/score/target"),
            (&target(r#""target":1e400,"scale":"fraction""#), "E215 flow/acceptance_rule/score/target"),
            ("flow/acceptance_rule/window_days = 1e9", "E215 flow/acceptance_rule/window_days"),
        ],
    );
}

#[test]
fn the_smallest_margin_depends_on_the_judges_who_are_no_persons() {
    let limits = [
        (0, 0.0005492802498930435),
        (1, 0.0005492802498930435),
        (2, 0.0004897787465809094),
        (3, 0.000468267761537813),
        (4, 0.00045713284113293345),
        (10, 0.00043637456702494534_f64),
    ];
    for (count, smallest) in limits {
        let judges = list(count + 2, |at| {
            format!(r#"{{"id":"j{at}","kind":"{}","rate":0}}"#, if at < count { "model" } else { "person" })
        });
        let with = |margin: f64| format!("flow/judges = {judges}; flow/objective/margin = {margin}");
        expect_cases(&flow(), &[(&with(smallest), ""), (&with(smallest.next_down()), "E215 flow/objective/margin")]);
    }
    // A judge without a kind counts, and so does one whose id is a repeat. An entry that is no object does not.
    let margin = "flow/objective/margin = 0.00052";
    expect_cases(
        &flow(),
        &[
            (
                &format!(r#"{margin}; flow/judges = [{{"id":"j"}}, {{"id":"j","kind":"k"}}]"#),
                "E010 flow/judges/0, E214 flow/judges/1/id",
            ),
            (
                &format!(r#"{margin}; flow/judges = [7, {{"id":"j","kind":"k"}}]"#),
                "E010 flow/judges/0, E215 flow/objective/margin",
            ),
        ],
    );
}

#[test]
fn inputs_are_listed_once_and_held_out_among_the_ids() {
    expect_cases(
        &flow(),
        &[
            (
                r#"flow/inputs/ids = ["a", "b", "a", "a"]; flow/inputs/n = 99"#,
                "E216 flow/inputs/ids/2, E216 flow/inputs/ids/3",
            ),
            (r#"flow/inputs/holdout = ["a", "b", "a"]"#, "E216 flow/inputs/holdout/2"),
            (
                r#"flow/inputs/ids = ["a"]; flow/inputs/holdout = ["a", "z", "z"]"#,
                "E216 flow/inputs/holdout/1, E216 flow/inputs/holdout/2",
            ),
            (r#"flow/inputs/ids = []; flow/inputs/holdout = ["a"]"#, "E216 flow/inputs/holdout/0"),
            (r#"flow/inputs/ids = null; flow/inputs/holdout = ["a"]"#, "E010 flow/inputs/ids"),
            ("flow/inputs/ids = [7, 7]", "E010 flow/inputs/ids/0, E010 flow/inputs/ids/1"),
        ],
    );
}
