//! The references that 0.3 added.

use crate::finding::Code;
use crate::rules::rule::{ATTEMPTS, Rule};
use crate::rules::{Check, Facts, Reference};
use crate::schema::Fields;
use crate::schema::Version::V0_3;
use crate::schema::document::ARTIFACT;

pub(in crate::rules) static X007: Rule = Rule {
    since: V0_3,
    summary: "A signal's `at_attempt` and each key of an artifact's `transfer_tokens` are ids of attempts, and an \
              artifact's `supersedes` is the id of an artifact.",
    mend: "Correct the id, add the record that it names, or drop the member.",
    example: &[
        r#""run": {"id": "r1", "signals": [
    {"id": "s1", "kind": "verdict", "name": "tests", "value": "pass", "at_attempt": "«check|check.1»",
     "observed_at": "2026-03-01T09:00:00Z", "tier": "verified"}
  ]}"#,
        ATTEMPTS,
    ],
};

pub(super) fn artifact<'t>(artifact: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    if !check.admits(Code::X007.bucket()) {
        return;
    }
    Reference::Supersedes.follow(artifact.get(const { ARTIFACT.slot("supersedes") }), check, facts);
    if let Some(transfers) = artifact.get(const { ARTIFACT.slot("transfer_tokens") }) {
        Reference::Transfer.note_keys(transfers, &mut facts.ids);
    }
}
