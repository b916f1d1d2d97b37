//! The schema of the document and its six lists.

use super::Version::{V0_1, V0_2, V0_3, V0_4};
use super::flow::{FLOW, RUN_FLOW};
use super::observation;
pub(crate) use super::shape::TIERS;
use super::shape::{AMOUNT, COUNT, EXT, ID, MODEL_REF, ORDINAL, OUTCOME_TIERS, REFERENCE, SHORT_TEXT, TIER};
use super::shape::{Conditional, Content, Keys, UNCAPPED, Words, optional, required};
use super::shape::{array, id, set, text};
use super::{Field, Shape, Slot, Type, Versions};
use hashbrown::HashSet;
use once_cell::race::OnceBox;

const fn vocabulary(max: usize, recommended: Words) -> Type {
    Type::Vocabulary { max, recommended }
}

const IN_0_1: Versions = Versions::only(V0_1);
const IN_0_2: Versions = Versions::only(V0_2);
const FROM_0_2: Versions = Versions::since(V0_2);
const FROM_0_3: Versions = Versions::since(V0_3);

const SHORT_TEXT_OR_NULL: Type =
    Type::AnyOf { alternatives: &[SHORT_TEXT, Type::Null], expected: "a string of at most 500 characters, or null" };
const LABELS: Field = optional("labels", Type::Object(&LABEL_MAP));
static LABEL_MAP: Shape = Shape::new(&[]).others(Keys::Private, SHORT_TEXT);

/// The fields are in the order of `Member::ALL`.
pub(crate) static DOCUMENT: Shape = Shape::new(&[
    required("ocp", Type::Version),
    optional("kind", Type::Enum(&["run", "flow"])).since(V0_4),
    required("producer", Type::Object(&PRODUCER)),
    required("privacy", Type::Object(&PRIVACY)),
    // Which of `flow`, `run` and `nodes` are required depends on `kind`: see `rules/reading.rs`.
    required("run", Type::Object(&RUN)),
    required("flow", Type::Object(&FLOW)).since(V0_4),
    EXT,
    optional("groups", array(&Type::Object(&GROUP))),
    required("nodes", array(&Type::Object(&NODE))),
    optional("edges", array(&Type::Object(&EDGE))),
    optional("attempts", array(&Type::Object(&ATTEMPT))),
    optional("artifacts", array(&Type::Object(&ARTIFACT))).since(V0_2),
    optional("events", array(&Type::Object(&EVENT))),
]);

/// Whether some object of the schema has a field of this name.
pub(crate) fn is_field_name(name: &str) -> bool {
    static NAMES: OnceBox<HashSet<&str>> = OnceBox::new();
    let names = NAMES.get_or_init(|| {
        let (mut names, mut seen) = (HashSet::new(), HashSet::new());
        let mut due = vec![&const { Type::Object(&DOCUMENT) }];
        while let Some(of) = due.pop() {
            if let Type::Object(shape) = of {
                names.extend(shape.fields.iter().map(|field| field.name));
            }
            // Workflows nest, so the types form a cycle.
            due.extend(of.parts().into_iter().filter(|&part| seen.insert(std::ptr::from_ref(part))));
        }
        names.into()
    });
    names.contains(name)
}

pub(crate) static PRODUCER: Shape = Shape::new(&[
    required("name", id(200)),
    optional("version", id(100)),
    optional("framework", text(200)),
    optional("framework_version", text(100)),
    optional("source_contract", text(200)),
    optional("emitted_at", Type::Timestamp),
    optional("capabilities", Type::Object(&CAPABILITIES)).since(V0_2),
    EXT,
]);

#[rustfmt::skip]
const NAMED_CAPABILITIES: Words = &[
    "groups", "events", "artifacts", "edges_dep", "edges_spawn", "edges_launch", "edges_artifact", "cost_usd", "cost_tokens",
    "outcome_evidence", "task", "configuration", "signals", "slate", "receipt", "flow",
];

/// The named capabilities are booleans like any other.
static CAPABILITIES: Shape = Shape::new(&[]).others(Keys::Named(NAMED_CAPABILITIES), Type::Boolean);

pub(crate) static PRIVACY: Shape =
    Shape::new(&[required("profile", Type::Enum(&["metadata_only", "full"])), optional("note", SHORT_TEXT), EXT]);

pub(crate) static RUN: Shape = Shape::new(&[
    required("id", ID),
    optional("title", SHORT_TEXT),
    optional("started_at", Type::Timestamp),
    optional("ended_at", Type::Timestamp),
    optional("workspace", text(500)),
    LABELS,
    optional("task", Type::Object(&observation::TASK)).since(V0_3),
    optional("configuration", Type::Object(&observation::CONFIGURATION)).since(V0_3),
    optional("provenance", Type::Object(&observation::PROVENANCE)).since(V0_3),
    optional("acceptance_rule", Type::Object(&observation::ACCEPTANCE_RULE)).since(V0_3),
    optional("signals", array(&Type::Object(&observation::SIGNAL))).since(V0_3),
    optional("slate", Type::Object(&observation::SLATE)).since(V0_3),
    optional("preferences", array(&Type::Object(&observation::PREFERENCE))).since(V0_3),
    optional("rescue", Type::Object(&observation::RUN_RESCUE)).since(V0_3),
    optional("receipt", Type::Object(&observation::RECEIPT)).since(V0_3),
    optional("flow", Type::Object(&RUN_FLOW)).since(V0_4),
    EXT,
]);

pub(crate) static GROUP: Shape =
    Shape::new(&[required("id", ID), optional("title", SHORT_TEXT), optional("parent", REFERENCE), EXT]);

const NODE_KINDS: Words =
    &["impl", "review", "test", "gate", "question", "docs", "ship", "plan", "ops", "task", "unknown"];
const NODE_STATES: Words =
    &["done", "queued", "working", "review", "blocked", "failed", "rejected", "canceled", "settled_unverified"];

pub(crate) static NODE: Shape = Shape::new(&[
    required("id", ID),
    required("kind", vocabulary(100, NODE_KINDS)),
    optional("title", SHORT_TEXT),
    optional("group", REFERENCE),
    optional("state", vocabulary(100, NODE_STATES)),
    LABELS,
    optional("vertex", REFERENCE).since(V0_3),
    optional("gate", Type::Object(&GATE)).since(V0_3),
    EXT,
]);

static GATE: Shape = Shape::new(&[
    optional("rule", text(100)),
    optional("disposition", Type::Object(&DISPOSITION)),
    optional("command", text(1000)),
    EXT,
]);

static DISPOSITION: Shape = Shape::new(&[
    optional("rubric", text(500)),
    optional("severity_map", text(500)),
    optional("grammar", text(500)),
    EXT,
]);

const EDGE_KINDS: Words = &["dep", "fan_in", "spawn", "launch", "artifact"];
const EDGE_KIND: Type =
    Type::ByVersion(&[(IN_0_1, Type::Enum(EDGE_KINDS.split_at(3).0)), (FROM_0_2, vocabulary(UNCAPPED, EDGE_KINDS))]);

const EDGE_FIELDS: &[Field] = &[
    required("from", REFERENCE),
    required("to", REFERENCE),
    optional("kind", EDGE_KIND),
    required("tier", TIER).since(V0_2),
    optional("artifact", REFERENCE).since(V0_2),
    optional("from_attempt", REFERENCE).since(V0_2),
    optional("to_attempt", REFERENCE).since(V0_2),
    optional("evidence", SHORT_TEXT).since(V0_2),
    EXT,
];

pub(crate) static EDGE: Shape = Shape::new(EDGE_FIELDS).conditional(
    FROM_0_2,
    Conditional::Requires {
        when: Slot::among(EDGE_FIELDS, "kind"),
        is: "artifact",
        then: &[
            Slot::among(EDGE_FIELDS, "artifact"),
            Slot::among(EDGE_FIELDS, "from_attempt"),
            Slot::among(EDGE_FIELDS, "to_attempt"),
        ],
    },
);

const STATUSES: Words = &["done", "failed", "rejected", "canceled", "settled_unverified", "lost", "queued", "working"];
pub(crate) const TERMINAL_STATUSES: Words = STATUSES.split_at(6).0;

pub(crate) static ATTEMPT: Shape = Shape::new(&[
    required("id", ID),
    required("node", REFERENCE),
    optional("n", ORDINAL),
    optional("actor", text(200)),
    optional("harness", text(100)).since(V0_2),
    optional("model", Type::Object(&MODEL_REF)),
    optional("effort", text(100)),
    optional("cause", Type::Object(&CAUSE)),
    optional("origin", Type::Object(&ORIGIN)).since(V0_2),
    optional("role", Type::Object(&ROLE)).since(V0_2),
    optional("phase", Type::Object(&PHASE)).since(V0_2),
    required("status", Type::Enum(STATUSES)),
    optional("started_at", Type::Timestamp),
    optional("ended_at", Type::Timestamp),
    optional("outcome", Type::Object(&OUTCOME)),
    optional("cost", Type::Object(&COST)),
    optional("session", text(500)),
    LABELS,
    optional("vertex", REFERENCE).since(V0_3),
    optional("round", ORDINAL).since(V0_3),
    optional("setting", Type::Object(&observation::SETTING)).since(V0_3),
    optional("cwd", text(1000)).since(V0_3),
    EXT,
]);

/// A vocabulary that was a closed enum in 0.1.
const fn opened(words: Words) -> [(Versions, Type); 2] {
    [(IN_0_1, Type::Enum(words)), (FROM_0_2, vocabulary(UNCAPPED, words))]
}

const CAUSE_TYPES: Words = &["initial", "sent_back", "gate_failed", "followup", "superseded", "other"];

pub(crate) static CAUSE: Shape = Shape::new(&[
    required("type", Type::ByVersion(&opened(CAUSE_TYPES))),
    optional("ref", REFERENCE),
    optional("by", text(200)),
    optional("reason", SHORT_TEXT),
    EXT,
]);

const ORIGIN_FIELDS: &[Field] = &[
    required("launched_by", Type::Nullable(&REFERENCE)),
    required("workspace", Type::Nullable(&text(500))),
    required("external", Type::Nullable(&Type::Boolean)),
    required("how", SHORT_TEXT_OR_NULL),
    required("tier", TIER),
    optional("evidence", SHORT_TEXT),
    EXT,
];

pub(crate) static ORIGIN: Shape = Shape::new(ORIGIN_FIELDS).conditional(
    FROM_0_2,
    Conditional::Nulls {
        when: Slot::among(ORIGIN_FIELDS, "external"),
        then: Slot::among(ORIGIN_FIELDS, "launched_by"),
    },
);

/// A vocabulary whose first `count` words are those of 0.2, and that 0.3 extended.
const fn extended(words: Words, count: usize) -> [(Versions, Type); 3] {
    [(FROM_0_3, vocabulary(100, words)), (IN_0_2, vocabulary(100, words.split_at(count).0)), (IN_0_1, text(100))]
}

/// The recommended roles. The last four are those of workflow pieces.
const ROLES: Words =
    &["lead", "solo", "planner", "dev", "reviewer", "cli", "subagent", "implementer", "tester", "referee", "worker"];

static ROLE: Shape = Shape::new(&[
    required("value", Type::Nullable(&Type::ByVersion(&extended(ROLES, 7)))),
    required("tier", TIER),
    required("evidence", SHORT_TEXT_OR_NULL),
    EXT,
]);

static PHASE: Shape = Shape::new(&[
    required("value", Type::Nullable(&vocabulary(100, &["build", "post", "external"]))),
    required("tier", TIER),
    required("evidence", SHORT_TEXT_OR_NULL),
    EXT,
]);

pub(crate) static OUTCOME: Shape = Shape::new(&[
    required("result", Type::Enum(TERMINAL_STATUSES)),
    optional("evidence", Type::ByVersion(&opened(OUTCOME_TIERS))),
    optional("via", REFERENCE),
    optional("receipt", SHORT_TEXT),
    optional("reason", SHORT_TEXT),
    EXT,
]);

const BASES: Words = &["measured", "allocated", "simulated"];
const BASIS: Type = Type::ByVersion(&[
    (IN_0_1, Type::Enum(BASES.split_at(2).0)),
    (Versions::between(V0_2, V0_3), vocabulary(UNCAPPED, BASES.split_at(2).0)),
    (Versions::since(V0_4), vocabulary(UNCAPPED, BASES)),
]);

pub(crate) static COST: Shape = Shape::new(&[
    optional("input_tokens", COUNT),
    optional("cached_input_tokens", COUNT),
    optional("cache_creation_tokens", COUNT),
    optional("cache_creation_5m_tokens", COUNT).since(V0_2),
    optional("cache_creation_1h_tokens", COUNT).since(V0_2),
    optional("output_tokens", COUNT),
    optional("reasoning_tokens", COUNT),
    optional("requests", COUNT),
    optional("usd", AMOUNT),
    optional("basis", BASIS),
    optional("tariff", Type::Object(&TARIFF)).since(V0_3),
    EXT,
]);

static TARIFF: Shape =
    Shape::new(&[optional("id", text(200)), optional("date", text(40)), optional("source", text(500)), EXT]);

pub(crate) static ARTIFACT: Shape = Shape::new(&[
    required("id", ID),
    required("path", Type::Text { min: 1, max: 1000, content: Content::Private }),
    required("kind", Type::Object(&ARTIFACT_KIND)),
    required("producer", REFERENCE),
    required("writers", set(&REFERENCE, 1)),
    required("consumers", set(&REFERENCE, 0)),
    required(
        "first_write_at",
        Type::AnyOf { alternatives: &[Type::Timestamp, Type::Null], expected: "a timestamp with an offset, or null" },
    ),
    required("n_writes", Type::Nullable(&ORDINAL)),
    required("n_reads", Type::Nullable(&COUNT)),
    LABELS,
    optional("vertex", REFERENCE).since(V0_3),
    optional("version", ORDINAL).since(V0_3),
    optional("supersedes", REFERENCE).since(V0_3),
    optional("transfer_tokens", Type::Object(&TRANSFERS)).since(V0_3),
    EXT,
]);

#[rustfmt::skip]
const ARTIFACT_KINDS: Words = &[
    "plan", "review", "spec", "report", "code", "test", "config", "doc", "data", "log", "other",
    "commit", "merge", "issue", "repo", "diff", "verdict", "test_record",
];

static ARTIFACT_KIND: Shape = Shape::new(&[
    required("value", Type::Nullable(&Type::ByVersion(&extended(ARTIFACT_KINDS, 11)))),
    required("tier", TIER),
    optional("evidence", SHORT_TEXT),
    EXT,
]);

static TRANSFERS: Shape = Shape::new(&[]).others(Keys::Ids, Type::Object(&TRANSFER));
static TRANSFER: Shape = Shape::new(&[optional("input", COUNT), optional("cache_read", COUNT)]);

#[rustfmt::skip]
const EVENT_TYPES: Words = &[
    "attempt_started", "attempt_settled", "promoted", "directive", "note", "launched", "artifact_written", "artifact_read",
    "signal_observed", "receipt_written", "run_finished",
];

pub(crate) static EVENT: Shape = Shape::new(&[
    required("at", Type::Timestamp),
    required("type", Type::ByVersion(&extended(EVENT_TYPES, 8))),
    optional("node", REFERENCE),
    optional("attempt", REFERENCE),
    optional("actor", text(200)),
    optional("detail", SHORT_TEXT),
    EXT,
]);
