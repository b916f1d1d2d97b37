//! testdata/rules, and the examples that `explain` shows.

use crate::oracle::{Choices, spell};
use crate::support::*;
use ocpcheck::journal::Journal;
use ocpcheck::{Code, Flows, Slates, Validator};
use serde_json::Value;
use std::fmt::Write;

const NEVER: [Code; 2] = [Code::E011, Code::W001];
const ACROSS_DOCUMENTS: [Code; 3] = [Code::W219, Code::X002, Code::X016];
const OF_JOURNALS: [Code; 3] = [Code::X013, Code::X014, Code::X015];

/// The findings of a document or a journal, or of a document on each line if the rule is across documents.
fn findings(code: Code, text: &str) -> Vec<ocpcheck::Finding> {
    let validator = Validator::new(options(|options| (options.strict, options.pedantic) = (true, code.is_pedantic())));
    if OF_JOURNALS.contains(&code) {
        return Outcome::of(&Journal::reader(text.as_bytes()).validate(&validator)).findings;
    }
    let (mut slates, mut flows) = (Slates::new(validator.options()), Flows::new(validator.options()));
    let documents = if ACROSS_DOCUMENTS.contains(&code) { text.lines().collect() } else { vec![text] };
    let check = |document: &str| {
        let mut report = validator.validate(document.as_bytes());
        flows.add(&mut report);
        slates.compare(&mut report);
        flows.compare(&mut report);
        Outcome::of(&report).findings
    };
    documents.into_iter().flat_map(check).collect()
}

fn fixture(code: Code, verdict: &str) -> String {
    let ending = match code {
        _ if ACROSS_DOCUMENTS.contains(&code) => "jsonl",
        _ if OF_JOURNALS.contains(&code) => "journal",
        _ => "json",
    };
    let name = format!("rules/{code}.{verdict}.ocp.{ending}");
    std::fs::read_to_string(testdata(&name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

#[test]
fn every_code_has_a_failing_and_a_passing_fixture() {
    let mut listing = String::new();
    for &code in Code::ALL.iter().filter(|code| !NEVER.contains(code)) {
        assert_eq!(findings(code, &fixture(code, "pass")), [], "{code}");
        let findings = findings(code, &fixture(code, "fail"));
        assert!(findings.iter().any(|finding| finding.code == code), "{code}");
        for finding in findings {
            let (at, path, message) = (finding.position, finding.path, finding.message);
            writeln!(listing, "{code}.fail:{}:{}: {} {path}: {message}", at.line, at.column, finding.code).unwrap();
        }
    }
    if std::env::var_os("OCPCHECK_BLESS").is_some() {
        std::fs::write(testdata("rules/expected.txt"), &listing).unwrap();
    }
    let expected = std::fs::read_to_string(testdata("rules/expected.txt")).unwrap();
    assert_eq!(listing.lines().collect::<Vec<_>>(), expected.lines().collect::<Vec<_>>());
}

#[test]
fn every_example_breaks_its_rule_and_is_mended() {
    for &code in Code::ALL {
        assert_eq!([code.failing_example(), code.fixed_example()].map(|it| it.is_none()), [NEVER.contains(&code); 2]);
        assert!(code.summary().ends_with('.') && code.mend().ends_with('.') && code.summary() != code.mend());
        if let Some((failing, fixed)) = code.failing_example().zip(code.fixed_example()) {
            assert!(findings(code, &failing).iter().any(|finding| finding.code == code), "{code}");
            assert_eq!(findings(code, &fixed), [], "{code}");
        }
    }
}

#[test]
fn a_rule_applies_from_its_version_on() {
    for &code in Code::ALL.iter().filter(|&&code| code > Code::E011 && !NEVER.contains(&code)) {
        for version in ["0.1", "0.2", "0.3", "0.4"] {
            let own = code.since().max(ocpcheck::Version::V0_3);
            let findings =
                findings(code, &fixture(code, "fail").replace(&format!("\"{own}\""), &format!("{version:?}")));
            let applies = code.since() <= version.parse().unwrap();
            assert_eq!(findings.iter().any(|finding| finding.code == code), applies, "{code} in {version}");
        }
    }
}

#[test]
fn fixtures_give_the_same_report_byte_by_byte_and_spilled() {
    let pedantic = options(|options| options.pedantic = true);
    let spilling = tuned(pedantic.clone(), Tuning { batch: Some(32), spill_past: Some(0), ..Tuning::default() });
    let plain = Validator::new(pedantic);
    for (name, json) in fixtures() {
        let expected = Outcome::of(&plain.validate(&json[..]));
        assert_eq!(Outcome::of(&plain.validate(Trickle::new(&json, 1))), expected, "{name}");
        assert_eq!(Outcome::of(&spilling.validate(&json[..])), expected, "{name}");
    }
}

#[test]
fn key_order_white_space_and_escaping_change_no_finding() {
    for (name, json) in fixtures() {
        let Ok(mut value) = serde_json::from_slice::<Value>(&json) else { continue };
        let messages = |json: &[u8]| {
            let mut findings: Vec<_> = check_with(json, |options| options.pedantic = true)
                .findings
                .into_iter()
                .filter(|it| !it.code.is_strict())
                .map(|it| (it.code, it.path, it.message))
                .collect();
            findings.sort();
            findings
        };
        let expected = messages(&json);
        value.sort_all_objects();
        assert_eq!(messages(value.to_string().as_bytes()), expected, "{name}, sorted");
        for seed in 0..4 {
            assert_eq!(messages(&spell(&value, &mut Choices::new(&noise(seed)))), expected, "{name}, seed {seed}");
        }
    }
}
