//! The schema of what 0.3 adds to `run`: task, configuration, signals, slate and receipt.

use super::Version::V0_4;
use super::shape::{AMOUNT, COUNT, EXT, ID, MODEL_REF, ORDINAL, OUTCOME_TIERS, REFERENCE, SHORT_TEXT};
use super::shape::{Content, Keys, Words, optional, required};
use super::shape::{array, id, set, text};
use super::{Shape, Type};

pub(super) const NUMBER: Type = Type::Number { min: f64::NEG_INFINITY, max: f64::INFINITY };
const COMMIT: Type = Type::Text { min: 0, max: 200, content: Content::Commit };
const TIER: Type = Type::Enum(OUTCOME_TIERS);
const BETTER: Type = Type::Enum(&["higher", "lower"]);
const SCALE: Type = Type::Enum(&["linear", "log", "fraction"]);
const TASK_TYPES: Words = &["bug_fix", "feature", "refactor", "tests", "docs", "research", "infra", "data"];

pub(super) static TASK: Shape = Shape::new(&[
    required("id", ID),
    optional("title", SHORT_TEXT),
    optional("type", Type::Vocabulary { max: 100, recommended: TASK_TYPES }),
    optional("subtype", text(500)),
    optional("repo", text(500)),
    optional("org", text(200)),
    optional("groups", array(&Type::Object(&TASK_GROUP))),
    optional("features", Type::Object(&FEATURES)),
    optional("base_commit", COMMIT),
    optional("source", Type::Object(&SOURCE)),
    optional("labeled_by", Type::Object(&LABELED_BY)),
    EXT,
]);

static TASK_GROUP: Shape = Shape::new(&[required("level", text(100)), required("id", text(500))]);
static FEATURES: Shape = Shape::new(&[]).others(Keys::Private, Type::Feature);
static SOURCE: Shape = Shape::new(&[required("kind", text(100)), optional("ref", text(500)), EXT]);
static LABELED_BY: Shape =
    Shape::new(&[required("how", text(100)), optional("model", text(200)), optional("tier", TIER), EXT]);

pub(crate) static CONFIGURATION: Shape = Shape::new(&[
    optional("id", Type::Hash { prefix: "cfg_", form: "'cfg_' and 12 lower-case hex digits" }),
    optional("workflow", workflow_or_ref()),
    optional("settings", Type::Object(&SETTINGS)),
    optional("source", Type::Enum(&["usual", "alternative", "exploration", "user_edit", "habit", "designed"])),
    optional("rec", text(200)),
    EXT,
]);

static SETTINGS: Shape = Shape::new(&[]).others(Keys::Ids, Type::Object(&SETTING));

pub(super) static SETTING: Shape = Shape::new(&[
    optional("harness", text(100)),
    optional("model", Type::Object(&MODEL_REF)),
    optional("effort", text(100)),
    optional("context_policy", text(100)),
    optional("options", Type::Opaque),
    EXT,
]);

/// The type of a `workflow`. It is a function, because a constant cannot be part of a cycle of statics.
const fn workflow_or_ref() -> Type {
    static ALTERNATIVES: [Type; 2] = [Type::Object(&WORKFLOW), Type::Object(&WORKFLOW_REF)];
    Type::AnyOf { alternatives: &ALTERNATIVES, expected: "a workflow with 'pieces', or a reference with 'ref'" }
}

static WORKFLOW_REF: Shape = Shape::new(&[required("ref", ID), optional("version", ORDINAL), EXT]);

pub(crate) static WORKFLOW: Shape = Shape::new(&[
    optional("id", id(200)),
    optional("version", ORDINAL),
    optional("title", SHORT_TEXT),
    required("pieces", Type::Array { items: &Type::Object(&PIECE), min: 1, unique: false }),
    optional("artifacts", array(&Type::Object(&WORKFLOW_ARTIFACT))),
    optional("edges", array(&Type::Pair(&REFERENCE))),
    optional("control", Type::Object(&CONTROL)),
    EXT,
]);

static PIECE: Shape = Shape::new(&[
    required("id", ID),
    optional("role", text(100)),
    optional("width", ORDINAL),
    optional("workflow", workflow_or_ref()),
    EXT,
]);

static WORKFLOW_ARTIFACT: Shape = Shape::new(&[required("id", ID), optional("kind", text(100)), EXT]);

static CONTROL: Shape = Shape::new(&[
    optional("gates", set(&REFERENCE, 0)),
    optional("repair", Type::Object(&REPAIR)),
    optional("checks", array(&Type::Object(&CHECK))).since(V0_4),
    optional("budget", COUNT),
    optional("rescue", Type::Object(&RESCUE)),
    EXT,
]);

pub(super) static CHECK: Shape = Shape::new(&[
    required("id", id(200)),
    required("after", REFERENCE),
    required("rule", text(200)),
    optional("on_fail", Type::Nullable(&REFERENCE)),
    EXT,
]);

static REPAIR: Shape = Shape::new(&[]).others(Keys::Ids, REFERENCE);
static RESCUE: Shape =
    Shape::new(&[required("kind", text(100)), optional("ref", text(200)), optional("cost_usd", AMOUNT), EXT]);

pub(super) static PROVENANCE: Shape =
    Shape::new(&[required("kind", Type::Enum(&["logged", "designed"])), optional("chooser", text(100)), EXT]);

const SCORE_OR_NULL: Type = Type::AnyOf {
    alternatives: &[Type::Object(&SCORE_TARGET), Type::Null],
    expected: "a score target with 'name', 'target' and 'better', or null",
};

pub(crate) static ACCEPTANCE_RULE: Shape = Shape::new(&[
    required("name", text(200)),
    required("definition", SHORT_TEXT),
    optional("requires", array(&text(200))),
    optional("score", SCORE_OR_NULL),
    optional("excludes_events", array(&text(200))),
    optional("window_days", COUNT),
    EXT,
]);

static SCORE_TARGET: Shape = Shape::new(&[
    required("name", text(200)),
    required("target", NUMBER),
    required("better", BETTER),
    optional("scale", SCALE),
    EXT,
]);

pub(crate) static SIGNAL: Shape = Shape::new(&[
    required("id", ID),
    required("kind", Type::Enum(&["verdict", "score", "event"])),
    required("name", text(200)),
    required("value", Type::SignalValue { max: 500 }),
    optional("unit", text(100)),
    optional("better", BETTER),
    optional("target", NUMBER),
    optional("scale", SCALE),
    optional("at_attempt", REFERENCE),
    required("observed_at", Type::Timestamp),
    optional("source", Type::Object(&SOURCE)),
    required("tier", TIER),
    EXT,
]);

pub(super) static SLATE: Shape = Shape::new(&[
    required("id", ID),
    required("members", set(&REFERENCE, 1)),
    optional("base_commit", COMMIT),
    optional("isolated", Type::Boolean),
    optional("blinded", Type::Boolean),
    EXT,
]);

pub(super) static PREFERENCE: Shape = Shape::new(&[
    required("id", ID),
    required("slate", REFERENCE),
    required("winner", REFERENCE),
    optional("members", set(&REFERENCE, 0)),
    optional("judge", Type::Object(&JUDGE)),
    optional("observed_at", Type::Timestamp),
    optional("tier", TIER),
    EXT,
]);

static JUDGE: Shape =
    Shape::new(&[optional("kind", text(100)), optional("model", text(200)), optional("blinded", Type::Boolean), EXT]);

pub(super) static RUN_RESCUE: Shape = Shape::new(&[
    required("kind", text(100)),
    optional("ref", text(200)),
    optional("cost_usd", AMOUNT),
    optional("basis", Type::Enum(&["measured", "expected"])),
    EXT,
]);

pub(super) static RECEIPT: Shape =
    Shape::new(&[optional("before", Type::Object(&BEFORE)), optional("after", Type::Object(&AFTER)), EXT]);

static BEFORE: Shape = Shape::new(&[
    optional("rec", text(200)),
    optional("fit", text(200)),
    optional("predicted", Type::Object(&PREDICTED)),
    optional("gain_per_run", Type::Any),
    optional("price_usd", Type::Nullable(&NUMBER)),
    optional("payback_runs", Type::Nullable(&NUMBER)),
    EXT,
]);

static PREDICTED: Shape = Shape::new(&[
    optional("p_success", Type::Object(&INTERVAL)),
    optional("cost_usd", Type::Object(&INTERVAL)),
    optional("tokens", Type::Object(&INTERVAL)),
]);

static INTERVAL: Shape = Shape::new(&[
    required("mean", NUMBER),
    optional("lo", NUMBER),
    optional("hi", NUMBER),
    optional("level", Type::Number { min: 0.0, max: 1.0 }),
]);

static AFTER: Shape = Shape::new(&[
    optional("cost_usd", Type::Nullable(&NUMBER)),
    optional("tokens", Type::Nullable(&COUNT)),
    optional("signals", array(&Type::Any)),
    optional("moved", Type::Any),
    optional("fit_after", Type::Nullable(&text(200))),
    EXT,
]);
