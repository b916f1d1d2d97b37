//! Test sets that are not ours and stay out of the repository. `.ci/run` runs these; docs/contributing.md says how.

use crate::support::*;
use ocpcheck::{Code, Status};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

fn shared(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("OCPCHECK_SHARED").expect("OCPCHECK_SHARED names the outside test sets")).join(path)
}

#[test]
#[ignore = "needs OCPCHECK_SHARED"]
fn the_official_rule_pairs_give_their_codes() {
    let read = |name: &str| std::fs::read(shared("ocp/examples/golden/v0.3").join(name)).unwrap();
    let expected: BTreeMap<String, BTreeSet<String>> = serde_json::from_slice(&read("expected.json")).unwrap();
    assert_eq!(expected.len(), 16);
    for (name, codes) in expected {
        assert_eq!(
            check(read(&name)).counts.iter().map(|(code, _)| code.to_string()).collect::<BTreeSet<_>>(),
            codes,
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs OCPCHECK_SHARED"]
fn json_test_suite_cases_are_accepted_or_refused_in_a_record_and_in_ext() {
    let mut met = [0, 0];
    for path in std::fs::read_dir(shared("json-parsing")).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_string_lossy();
        let Some(kind) = ["y_", "n_"].iter().position(|prefix| name.starts_with(prefix)) else { continue };
        met[kind] += 1;
        for members in [r#""nodes":[{"id":"a","kind":"impl","x":@}]"#, r#""nodes":[],"ext":{"x":@}"#] {
            let template = document(members);
            let (before, after) = template.split_once('@').unwrap();
            let outcome = check([before.as_bytes(), &std::fs::read(&path).unwrap(), after.as_bytes()].concat());
            match kind {
                0 => assert_eq!(outcome.status, Status::Pass, "{name}"),
                _ => assert_eq!(outcome.counts, [(Code::E001, 1)], "{name}"),
            }
        }
    }
    assert_eq!(met, [95, 186]);
}
