//! The schema of what 0.4 adds: the `flow` of a flow document, and the `flow` by which a run names one.
//!
//! The schema recommends words for an input's `type`, the `kind` of an objective and of a judge, and a run's `split`.
//! W200 covers none of them, so they are plain text here.

use super::observation::{ACCEPTANCE_RULE, CHECK, CONFIGURATION, NUMBER, SETTING};
use super::shape::{COUNT, EXT, ID, MODEL_REF, ORDINAL, REFERENCE, SHORT_TEXT, array, text};
use super::shape::{Keys, optional, required};
use super::{Shape, Type};

const DIGEST: Type = Type::Hash { prefix: "flw_", form: "'flw_' and 12 lower-case hex digits" };

pub(super) static RUN_FLOW: Shape = Shape::new(&[
    required("id", ID),
    required("version", ORDINAL),
    optional("digest", DIGEST),
    optional("arm", text(200)),
    optional("plan", text(200)),
    optional("split", text(100)),
    EXT,
]);

pub(super) static FLOW: Shape = Shape::new(&[
    required("id", ID),
    required("version", ORDINAL),
    optional("title", SHORT_TEXT),
    optional("digest", DIGEST),
    required("configuration", Type::Object(&CONFIGURATION)),
    required("inputs", Type::Object(&INPUTS)),
    required("acceptance_rule", Type::Object(&ACCEPTANCE_RULE)),
    required("objective", Type::Object(&OBJECTIVE)),
    optional("hypothesis", SHORT_TEXT),
    optional("judges", array(&Type::Object(&JUDGE))),
    optional("allow", Type::Object(&ALLOW)),
    EXT,
]);

static INPUTS: Shape = Shape::new(&[
    required("ref", SHORT_TEXT),
    optional("type", text(100)),
    optional("ids", array(&ID)),
    optional("holdout", array(&ID)),
    optional("n", COUNT),
    EXT,
]);

static OBJECTIVE: Shape = Shape::new(&[
    required("kind", text(100)),
    optional("score", text(200)),
    optional("margin", NUMBER),
    optional("reference", text(200)),
    optional("cost_cap_usd", NUMBER),
    EXT,
]);

static JUDGE: Shape = Shape::new(&[
    required("id", ID),
    required("kind", text(100)),
    optional("model", Type::Object(&MODEL_REF)),
    optional("rubric", text(200)),
    optional("score", text(200)),
    optional("scale", Type::Enum(&["fraction", "linear"])),
    optional("range", array(&NUMBER)),
    optional("rate", NUMBER),
    optional("blinded", Type::Boolean),
    EXT,
]);

static ALLOW: Shape = Shape::new(&[
    optional("pieces", Type::Object(&ALLOWED_PIECES)),
    optional("budgets", array(&ORDINAL)),
    optional("checks", Type::Object(&ALLOWED_CHECKS)),
    optional("merges", array(&Type::Object(&MERGE))),
    EXT,
]);

static ALLOWED_PIECES: Shape = Shape::new(&[]).others(Keys::Ids, Type::Object(&ALLOWED_PIECE));

static ALLOWED_PIECE: Shape = Shape::new(&[
    optional("models", array(&Type::Object(&MODEL_REF))),
    optional("efforts", array(&text(100))),
    optional("options", Type::Object(&ALLOWED_OPTIONS)),
    optional("widths", array(&ORDINAL)),
    optional("drop", Type::Boolean),
    optional("select", Type::Object(&SETTING)),
    EXT,
]);

static ALLOWED_OPTIONS: Shape = Shape::new(&[]).others(Keys::Private, array(&Type::Any));

static ALLOWED_CHECKS: Shape =
    Shape::new(&[optional("add", array(&Type::Object(&CHECK))), optional("remove", array(&REFERENCE)), EXT]);

static MERGE: Shape = Shape::new(&[
    required("id", ID),
    required("replace", array(&REFERENCE)),
    required("into", Type::Object(&MERGED_PIECE)),
    required("setting", Type::Object(&SETTING)),
    EXT,
]);

static MERGED_PIECE: Shape = Shape::new(&[required("id", ID), optional("role", text(100)), EXT]);
