//! The pedantic warnings: what the schema's descriptions say and no rule of the specification checks.

use super::facts::{define_link, mention_name};
use super::rule::{ATTEMPTS, Rule};
use super::workflow_names::{Role, Vertices};
use super::{Check, Facts, Reference, lists};
use crate::finding::{Code, Collector, Condition};
use crate::halt::Result;
use crate::index::{IdFacts, Index, Mention, Namespace, Resolved};
use crate::json::{Json, Number, Path, Position, Value, canonical};
use crate::schema::Version::{V0_1, V0_2, V0_3};
use crate::schema::document::{ARTIFACT, ATTEMPT, COST, NODE};
use crate::schema::timestamp::Timestamp;
use crate::schema::{Fields, Slot, Visibility, shown, shown_id};
use hashbrown::HashSet;
use roaring::RoaringBitmap;
use std::fmt;

#[inline(never)]
pub(super) fn node<'t>(node: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    expect_vertex(Role::Piece, node.get(const { NODE.slot("vertex") }), check, facts);
}

#[inline(never)]
pub(super) fn attempt<'t>(attempt: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    expect_vertex(Role::Piece, attempt.get(const { ATTEMPT.slot("vertex") }), check, facts);
    let times = const { [ATTEMPT.slot("started_at"), ATTEMPT.slot("ended_at")] };
    period(times.map(|slot| attempt.get(slot)), &Path::Root, check);
    if let Some(cost) = attempt.object(const { ATTEMPT.slot("cost") }) {
        parts_of_cost(&cost, check);
    }
    note_ordinal(attempt, check, facts);
}

#[inline(never)]
pub(super) fn artifact<'t>(artifact: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    expect_vertex(Role::Artifact, artifact.get(const { ARTIFACT.slot("vertex") }), check, facts);
    artifact_references(artifact, check, facts);
}

/// What `run` says that must be compared with the lists, which may come before or after it.
pub(super) struct RunFacts {
    position: Position,
    /// Each `at_attempt`, with the index of its signal.
    attempts: Vec<(u32, Box<[u8]>)>,
    /// The vertices of the run's workflow. `None` if that is not wholly known.
    vertices: Option<Vertices>,
}

pub(super) fn run(run: Value<'_>, position: Position, path: &Path<'_>, check: &mut Check<'_>) -> RunFacts {
    period(["started_at", "ended_at"].map(|key| run.get(key)), path, check);
    for (index, signal) in run.get_items("signals").enumerate() {
        score(signal, &path.key("signals").index(index), check);
    }
    distinct_ids(run, path, check);
    let signals = (0..).zip(run.get_items("signals"));
    let attempts = signals.filter_map(|(index, signal)| Some((index, signal.get_text("at_attempt")?.into())));
    let workflow = run.get("configuration").and_then(|configuration| configuration.get("workflow"));
    let vertices = workflow.and_then(|workflow| check.options.catalog.vertices(workflow));
    RunFacts { position, attempts: attempts.collect(), vertices }
}

impl RunFacts {
    pub fn commit(self, index: &mut Index<'_>) -> Result<()> {
        index.commit_member(self.position, |facts| {
            self.attempts.into_iter().for_each(|(signal, id)| Reference::AtAttempt.note(&id, signal, facts));
            self.vertices.inspect(|vertices| state_vertices(vertices, facts));
        })
    }
}

/// Runs the pedantic rules that need every id. Their findings hold however a document that is cut off goes on.
pub(super) fn final_pass(index: &Resolved<'_>, findings: &mut Collector<'_>) -> Result<()> {
    if findings.filter().admits(Code::X008.bucket()) {
        check_vertices(index, findings)?;
    }
    ordinals(index, findings)
}

pub(super) static X007: Rule = Rule {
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

/// Notes the references of an artifact that 0.3 added.
fn artifact_references<'t>(artifact: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    if !check.admits(Code::X007.bucket()) {
        return;
    }
    Reference::Supersedes.follow(artifact, const { ARTIFACT.slot("supersedes") }, check, facts);
    if let Some(transfers) = artifact.get(const { ARTIFACT.slot("transfer_tokens") }) {
        Reference::Transfer.note_keys(transfers, &mut facts.ids);
    }
}

pub(super) static X008: Rule = Rule {
    since: V0_3,
    summary: "The `vertex` of a node or an attempt is a piece, and that of an artifact is an artifact, of the run's \
              workflow or of one nested in it. The rule is skipped if the run has no workflow, or if the catalog lacks \
              one of these.",
    mend: "Write the id that the workflow gives the piece or the artifact, or drop `vertex`.",
    example: &[
        r#""run": {"id": "r1", "configuration": {"workflow": {"ref": "solo"}, "settings": {"implement": {}}}}"#,
        r#""nodes": [{"id": "build", "kind": "impl", "vertex": "«build|implement»"}]"#,
    ],
};

define_link! {
    /// The workflow has a vertex of this name in this role.
    Vertex { name in Artifact, role }, All
}

impl Role {
    fn link(self, name: &[u8], facts: &mut IdFacts) -> Vertex<Mention> {
        let role: &[u8] = if self == Role::Piece { b"piece" } else { b"artifact" };
        Vertex { name: mention_name(name, facts), role: mention_name(role, facts) }
    }
}

fn state_vertices(vertices: &Vertices, facts: &mut IdFacts) {
    for (role, name) in &vertices.0 {
        let link = role.link(name, facts);
        facts.state(link);
    }
}

fn expect_vertex<'t>(role: Role, vertex: Option<impl Json<'t>>, check: &Check<'_>, facts: &mut Facts) {
    if let Some(name) = vertex.and_then(Json::text).filter(|_| check.admits(Code::X008.bucket())) {
        let link = role.link(&name, &mut facts.ids);
        facts.ids.expect(link, 0);
    }
}

fn check_vertices(index: &Resolved<'_>, findings: &mut Collector<'_>) -> Result<()> {
    let mut vertices = HashSet::new();
    index.each_stated(|Vertex { name, role }| {
        vertices.insert((name.0, role.0));
    })?;
    if vertices.is_empty() {
        return Ok(());
    }
    index.each_expected(|site, Vertex { name, role }| {
        if !vertices.contains(&(name.0, role.0)) {
            let message = fmt::from_fn(|out| {
                let [name, role] = [name, role].map(|id| index.name(Namespace::Artifact, id));
                write!(out, "no {} of the workflow has the id {}", role.escape_ascii(), shown_id(&name))
            });
            lists::report_at(site, Code::X008.bucket().at(&Path::Root.key("vertex")), message, index, findings);
        }
    })
}

pub(super) static X009: Rule = Rule {
    since: V0_1,
    summary: "In a `cost`, no part exceeds its total. `reasoning_tokens` is at most `output_tokens`. From 0.2, a lone \
              `cache_creation_5m_tokens` or `cache_creation_1h_tokens` is at most `cache_creation_tokens`.",
    mend: "Count the part in its total too: `output_tokens` includes the reasoning tokens.",
    example: &[r#""attempts": [{"id": "build.1", "node": "build", "status": "working", "cost":
    {"output_tokens": «200|1100», "reasoning_tokens": 900}}]"#],
};

pub(super) static X010: Rule = Rule {
    since: V0_1,
    summary: "On `run` and on an attempt, `ended_at` is not before `started_at`.",
    mend: "Take both times from one clock, and check their offsets.",
    example: &[
        r#""run": {"id": "r1", "started_at": "2026-03-01T09:00:00Z", "ended_at": "2026-03-01T09:30:00«+01:00|Z»"}"#,
    ],
};

pub(super) static X012: Rule = Rule {
    since: V0_3,
    summary: "A `score` signal whose `scale` is `log` has a `value` above 0.",
    mend: "Write `null` for a value that was not measured, or use the scale `linear`.",
    example: &[r#""run": {"id": "r1", "signals": [
    {"id": "s1", "kind": "score", "name": "runtime", "value": «0|12.5», "scale": "log",
     "observed_at": "2026-03-01T09:00:00Z", "tier": "verified"}
  ]}"#],
};

fn parts_of_cost<'t>(cost: &impl Fields<'t>, check: &mut Check<'_>) {
    let count = |slot: Slot| {
        let value = cost.get(slot)?;
        value.number().filter(|count| count.is_whole() && !count.is_negative()).map(|count| (value, count))
    };
    let mut bound = |part: Slot, total: Slot, since| {
        if let Some(((found, count), (most, limit))) = count(part).zip(count(total))
            && exceeds(count, limit)
        {
            let [found, most] =
                [(part, found), (total, most)].map(|(slot, it)| Visibility::of(COST.field(slot).of).show(it));
            let message = format_args!("expected at most {most}, the {}; found {found}", COST.field(total).name);
            let bucket = Code::X009.when(Condition::since(since));
            check.report_in(bucket, &Path::Root.key("cost").key(COST.field(part).name), message);
        }
    };
    bound(const { COST.slot("reasoning_tokens") }, const { COST.slot("output_tokens") }, V0_1);
    // With both parts, E170 compares their sum.
    let [short, long] = const { [COST.slot("cache_creation_5m_tokens"), COST.slot("cache_creation_1h_tokens")] };
    for (part, other) in [(short, long), (long, short)] {
        if count(other).is_none() {
            bound(part, const { COST.slot("cache_creation_tokens") }, V0_2);
        }
    }
}

/// Compares two counts exactly, at any size.
fn exceeds(count: Number<'_>, limit: Number<'_>) -> bool {
    if let (Number::Integer(count), Number::Integer(limit)) = (count, limit) {
        return count > limit;
    }
    let [count, limit] = [count, limit].map(Number::digits);
    (count.len(), count) > (limit.len(), limit)
}

/// Checks the order of `times`, which are `started_at` and `ended_at` of the object at `path`.
fn period<'t, J: Json<'t>>(times: [Option<J>; 2], path: &Path<'_>, check: &mut Check<'_>) {
    let [Some(start), Some(end)] = times else { return };
    let instant = |time: J| Timestamp::parse(&time.text()?)?.instant();
    if instant(start).zip(instant(end)).is_some_and(|(start, end)| end < start) {
        let (start, end) = (shown("run.started_at", start), shown("run.ended_at", end));
        check.report(Code::X010, &path.key("ended_at"), format_args!("the end, {end}, is before the start, {start}"));
    }
}

fn score(signal: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    if signal.get_text("kind") == Some(b"score")
        && signal.get_text("scale") == Some(b"log")
        && let Some(value) = signal.get("value")
        && value.number().is_some_and(|number| number.approximate() <= 0.0)
    {
        let message =
            format_args!("expected a value above 0 on a log scale, found {}", shown("run.signals.value", value));
        check.report(Code::X012, &path.key("value"), message);
    }
}

pub(super) static X011: Rule = Rule {
    since: V0_1,
    summary: "No two attempts of one node have the same `n`. From 0.3, no two of `run.signals` have the same `id`, nor \
              two of `run.preferences`.",
    mend: "Number the attempts of each node from 1, and give each signal and preference an id of its own.",
    example: &[r#""attempts": [
    {"id": "build.1", "node": "build", "n": 1, "status": "working"},
    {"id": "build.2", "node": "build", "n": «1|2», "status": "queued"}
  ]"#],
};

define_link! {
    /// An attempt takes a turn: its `n` and its node, spelled as one name so that the index numbers the pair.
    Takes { turn in Artifact, nothing }, All
}

fn distinct_ids(run: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    for (list, noun) in [("signals", "signal"), ("preferences", "preference")] {
        let mut seen = HashSet::new();
        for (index, item) in run.get_items(list).enumerate() {
            if let Some(id) = item.get_text("id").filter(|&id| !seen.insert(id)) {
                let message = format_args!("an earlier {noun} already has the id {}", shown_id(id));
                let bucket = Code::X011.when(Condition::since(V0_3));
                check.report_in(bucket, &path.key(list).index(index).key("id"), message);
            }
        }
    }
}

fn note_ordinal<'t>(attempt: &impl Fields<'t>, check: &Check<'_>, facts: &mut Facts) {
    if check.admits(Code::X011.bucket())
        && let Some(n) = attempt.get(const { ATTEMPT.slot("n") }).and_then(Json::number)
        && (n.is_whole() && n.approximate() >= 1.0)
        && let Some(node) = attempt.get(const { ATTEMPT.slot("node") }).and_then(Json::text)
    {
        let name = [&[canonical::IDENTITY_MARK], n.digits().as_bytes(), b" ", &node].concat();
        let turn = mention_name(&name, &mut facts.ids);
        facts.ids.expect(Takes { turn, nothing: Mention::NONE }, 0);
    }
}

/// Reports each attempt whose turn an earlier one has taken.
fn ordinals(index: &Resolved<'_>, findings: &mut Collector<'_>) -> Result<()> {
    let mut taken = RoaringBitmap::new();
    index.each_expected(|site, Takes { turn, .. }| {
        if !taken.insert(turn.0) {
            let message = fmt::from_fn(|out| {
                let name = index.name(Namespace::Artifact, turn);
                let mut parts = name.splitn(2, |&byte| byte == b' ').map(|part| Visibility::ID.show_identity(part));
                let [n, node] = [parts.next(), parts.next()].map(Option::unwrap_or_default);
                write!(out, "an earlier attempt at node {node} already has the number {n}")
            });
            lists::report_at(site, Code::X011.bucket().at(&Path::Root.key("n")), message, index, findings);
        }
    })
}
