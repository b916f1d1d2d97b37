//! An attempt's cost.

use super::rule::Rule;
use super::{Check, Element, Notes};
use crate::finding::{Code, Condition, Producer};
use crate::json::{Number, Path, Shown, Value};
use crate::schema::Members;
use crate::schema::Version::{V0_2, V0_3};
use crate::schema::document::COST;

pub(super) static E170: Rule = Rule {
    since: V0_2,
    summary: "`cache_creation_5m_tokens` and `cache_creation_1h_tokens` add up to `cache_creation_tokens`, when a cost has all three.",
    mend: "Correct the total, or leave out the two parts if the split is not known.",
    example: &[r#""attempts": [{"id": "build.1", "node": "build", "status": "working", "cost":
    {"cache_creation_tokens": «100|120», "cache_creation_5m_tokens": 100, "cache_creation_1h_tokens": 20}}]"#],
};

pub(super) static E171: Rule = Rule {
    since: V0_2,
    summary: "If `producer.name` starts with the word `loopmath` or `dagr`, every cost has `basis` `measured`. From 0.3 \
              loopmath may write `allocated` where the cost's `ext[\"dev.loopmath.logmatch\"]` has `tier` `heuristic` \
              or a `shared_session`.",
    mend: "Write `measured` only if the counts come from the attempt's own usage records. A tool that is not loopmath \
           writes its own `producer.name`.",
    example: &[
        r#""producer": {"name": "loopmath/graph", "capabilities": {}}"#,
        r#""attempts": [{"id": "build.1", "node": "build", "status": "working", "cost": {"basis": "«allocated|measured»"}}]"#,
    ],
};

#[inline]
pub(super) fn check(cost: Value<'_>, check: &mut Check<'_>, notes: &mut Notes) {
    let cost = Members::of(&COST, cost);
    let path = Path::Root.key("cost");

    let count =
        |slot| cost.get(slot)?.number().filter(|count: &Number<'_>| count.is_whole() && count.approximate() >= 0.0);
    if let Some(total) = count(const { COST.slot("cache_creation_tokens") })
        && let Some(short) = count(const { COST.slot("cache_creation_5m_tokens") })
        && let Some(long) = count(const { COST.slot("cache_creation_1h_tokens") })
        && !total.is_sum_of(short, long)
    {
        let [total, short, long] =
            ["", "_5m", "_1h"].map(|part| Shown(cost.object.get(&format!("cache_creation{part}_tokens"))));
        let message = format_args!("expected cache_creation_tokens to be {short} (5m) plus {long} (1h), found {total}");
        check.report(Code::E170, &path, message);
    }

    let basis = cost.get(const { COST.slot("basis") });
    if !basis.is_some_and(|basis| basis.is("measured")) {
        let mut loopmath = Condition::produced_by(Producer::Loopmath);
        if basis.is_some_and(|basis| basis.is("allocated")) && is_loosely_matched(cost.object) {
            loopmath = loopmath & !Condition::since(V0_3);
        }
        let message = format_args!("expected 'measured' from this producer, but the basis is {}", Shown(basis));
        check.report_in(
            Code::E171.when(loopmath | Condition::produced_by(Producer::Dagr)),
            &path.key("basis"),
            message,
        );
    }

    if cost.get(const { COST.slot("usd") }).is_some() {
        notes.contents.insert(Element::CostUsd, check.record);
    }
    let is_tokens = |(key, _): (&[u8], _)| key.ends_with(b"_tokens") && COST.find(key).is_some();
    if notes.contents.lacks(Element::CostTokens) && cost.object.written_members().any(is_tokens) {
        notes.contents.insert(Element::CostTokens, check.record);
    }
}

/// Whether loopmath says that it could not tie the usage records to this attempt alone.
fn is_loosely_matched(cost: Value<'_>) -> bool {
    let Some(logmatch) = cost.get("ext").and_then(|ext| ext.get("dev.loopmath.logmatch")) else { return false };
    let is_shared = |session: Value<'_>| session.boolean() == Some(true) || session.is_object() && session.is_truthy();
    logmatch.get_text("tier") == Some(b"heuristic") || logmatch.get("shared_session").is_some_and(is_shared)
}
