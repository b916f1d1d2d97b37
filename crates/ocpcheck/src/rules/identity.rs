//! What a document says of itself and of who wrote it. No rule depends on it.
//!
//! Short strings are held inline, because freeing them on the thread that reports is slow.

use crate::json::{Json, Value, text};
use crate::limits::SHOWN_ID;
use crate::schema::document::{PRODUCER, RUN};
use crate::schema::timestamp::Timestamp;
use crate::schema::{Fields, Type, Visibility};
use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// What a document says of itself and of who wrote it.
///
/// A member is `None` if it is missing or of another type. Strings are cut to 200 characters, and a lone surrogate in
/// one becomes U+FFFD.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    is_flow: bool,
    run_id: Option<CompactString>,
    started_at: Option<CompactString>,
    producer: Option<ProducerIdentity>,
    flow: Option<FlowIdentity>,
    /// The top-level `flow`, until the document's kind is known.
    top_level_flow: Option<FlowIdentity>,
    /// Stands in for a `run_id` that was cut or changed, and is equal only for equal ids.
    run_hash: Option<String>,
}

/// The producer of a document.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProducerIdentity {
    name: Option<CompactString>,
    version: Option<CompactString>,
}

/// The flow that a document is, or that it names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlowIdentity {
    id: Option<CompactString>,
    version: Option<i64>,
}

fn cut(whole: &[u8]) -> CompactString {
    match str::from_utf8(whole) {
        Ok(text) if text.len() <= SHOWN_ID => text.into(),
        _ => text::code_points(whole).take(SHOWN_ID).map(|point| char::from_u32(point).unwrap_or('\u{FFFD}')).collect(),
    }
}

impl ProducerIdentity {
    /// `producer.name`.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// `producer.version`.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }
}

impl FlowIdentity {
    /// The flow's `id`.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The flow's `version`, if that is a whole number of at most 64 bits.
    pub fn version(&self) -> Option<i64> {
        self.version
    }

    fn of<'t>(flow: impl Json<'t>) -> Option<Self> {
        let version = flow.get("version").and_then(Json::number).filter(|version| version.is_whole());
        let version = version.and_then(|version| version.digits().parse().ok());
        flow.is_object().then(|| Self { id: flow.get("id").and_then(Json::text).as_deref().map(cut), version })
    }
}

impl Identity {
    /// Whether it is a flow document. Any other counts as a run.
    pub fn is_flow(&self) -> bool {
        self.is_flow
    }

    /// `run.id`.
    pub fn run_id(&self) -> Option<&str> {
        self.run_id.as_deref()
    }

    /// `run.started_at`, which need not be a timestamp. `None` if it looks like free text, which may be private.
    pub fn started_at(&self) -> Option<&str> {
        self.started_at.as_deref()
    }

    /// `producer`.
    pub fn producer(&self) -> Option<&ProducerIdentity> {
        self.producer.as_ref()
    }

    /// `flow` in a flow document, else `run.flow`. Both are unknown members below 0.4.
    pub fn flow(&self) -> Option<&FlowIdentity> {
        self.flow.as_ref()
    }

    pub(super) fn forget_producer(&mut self) {
        self.producer = None;
    }

    pub(super) fn note_producer<'t>(&mut self, producer: &impl Fields<'t>) {
        let slots = const { [PRODUCER.slot("name"), PRODUCER.slot("version")] };
        let [name, version] = slots.map(|slot| producer.get(slot)?.text().as_deref().map(cut));
        self.producer = Some(ProducerIdentity { name, version });
    }

    pub(super) fn note_run<'t>(&mut self, run: &impl Fields<'t>) {
        let id = run.get(const { RUN.slot("id") }).and_then(Json::text);
        let id = id.as_deref();
        self.run_id = id.map(cut);
        let changed = id.filter(|&id| self.run_id.as_ref().is_some_and(|cut| cut.as_bytes() != id));
        self.run_hash = changed
            .map(|id| Sha256::digest(id).iter().fold("sha256:".into(), |hash, byte| format!("{hash}{byte:02x}")));
        let started_at = run.get(const { RUN.slot("started_at") }).and_then(Json::text);
        self.started_at = started_at.as_deref().filter(|at| Visibility::of(Type::Timestamp).shows_text(at)).map(cut);
        self.flow = run.get(const { RUN.slot("flow") }).and_then(FlowIdentity::of);
    }

    pub(super) fn note_flow(&mut self, flow: Value<'_>) {
        self.top_level_flow = FlowIdentity::of(flow);
    }

    /// Takes in what the version and the kind turned out to be.
    pub(super) fn confirm(&mut self, may_have_flow: bool, is_flow: bool) {
        let top_level = self.top_level_flow.take();
        self.flow = if is_flow { top_level } else { self.flow.take().filter(|_| may_have_flow) };
        self.is_flow = is_flow;
    }

    /// `run.id` as a baseline stores it: whole, or as a hash if it is too long or has a lone surrogate.
    #[doc(hidden)]
    pub fn run_key(&self) -> Option<&str> {
        self.run_hash.as_deref().or(self.run_id.as_deref())
    }

    /// `started_at` in seconds and nanoseconds since 1970 in UTC, if it is a time that exists.
    #[doc(hidden)]
    pub fn start_time(&self) -> Option<(i64, u32)> {
        Some(Timestamp::parse(self.started_at.as_ref()?.as_bytes())?.instant()?.since_1970())
    }
}
