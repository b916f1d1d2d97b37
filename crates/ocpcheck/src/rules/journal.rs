//! The errors in the lines of a journal, by which its assembled document loses data without showing it. They are found
//! where the lines are read.

use super::rule::Rule;
use crate::schema::Version::V0_1;

const HEADER: &str =
    r#"{"ocp": "0.3", "producer": {"name": "example", "capabilities": {}}, "privacy": {"profile": "metadata_only"}}"#;
const RUN: &str = r#"{"run": {"id": "r1"}, "nodes": [{"id": "build", "kind": "impl"}]}"#;

pub(super) static X013: Rule = Rule {
    since: V0_1,
    summary: "Each line of a journal has one of OCP's top-level members, or is `{}`. A `kind` counts only if it is \
              `run` or `flow`. What a stray line holds is not checked, and the next such line may replace it.",
    mend: "Put the record in its list, and check how the list's name is spelled. Put data of your own in `ext`.",
    example: &[HEADER, RUN, r#"{"«node|nodes»": [{"id": "check", "kind": "test"}]}"#],
};

pub(super) static X014: Rule = Rule {
    since: V0_1,
    summary: "`run.id` does not change within a journal. If it does, the records of two runs are merged under the last id.",
    mend: "Give each run a journal of its own. To resume a run, write its old id.",
    example: &[HEADER, RUN, r#"{"run": {"id": "«r2|r1»"}, "nodes": [{"id": "check", "kind": "test"}]}"#],
};

pub(super) static X015: Rule = Rule {
    since: V0_1,
    summary: "In a journal, a terminal attempt does not become `queued` or `working`, and a `failed` one stays `failed`. \
              Otherwise a retry has reused its id, and its outcome and cost vanish from the document.",
    mend: "Give each retry a new id.",
    example: &[
        HEADER,
        RUN,
        r#"{"attempts": [{"id": "build.1", "node": "build", "status": "failed", "outcome": {"result": "failed"}}]}"#,
        r#"{"attempts": [{"id": "build.«1|2»", "node": "build", "status": "done", "outcome": {"result": "done"}}]}"#,
    ],
};
