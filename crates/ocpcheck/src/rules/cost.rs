//! An attempt's cost.

use super::rule::Rule;
use super::{Check, Element, Facts};
use crate::finding::{Code, Condition, Producer};
use crate::json::{Json, Number, Path};
use crate::schema::Version::{V0_2, V0_3, V0_4};
use crate::schema::document::{COST, RUN};
use crate::schema::{Fields, shown, shown_if_any};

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
              or a `shared_session`. From 0.4 it may write `simulated` if `run.ext[\"dev.loopmath.simulate\"]` is an \
              object.",
    mend: "Write `measured` only if the counts come from the attempt's own usage records. A tool that is not loopmath \
           writes its own `producer.name`.",
    example: &[
        r#""producer": {"name": "loopmath/graph", "capabilities": {}}"#,
        r#""attempts": [{"id": "build.1", "node": "build", "status": "working", "cost": {"basis": "«allocated|measured»"}}]"#,
    ],
};

#[inline(always)]
pub(super) fn check<'t>(cost: &impl Fields<'t>, check: &mut Check<'_>, facts: &mut Facts) {
    let path = Path::Root.key("cost");

    let is_count = |count: &Number<'_>| count.is_whole() && !count.is_negative();
    if let Some(total) = cost.get(const { COST.slot("cache_creation_tokens") })
        && let Some(short) = cost.get(const { COST.slot("cache_creation_5m_tokens") })
        && let Some(long) = cost.get(const { COST.slot("cache_creation_1h_tokens") })
        && let [Some(sum), Some(left), Some(right)] = [total, short, long].map(|count| count.number().filter(is_count))
        && !sum.is_sum_of(left, right)
    {
        let [total, short, long] =
            [total, short, long].map(|count| shown("attempts.cost.cache_creation_tokens", count));
        let message = format_args!("expected cache_creation_tokens to be {short} (5m) plus {long} (1h), found {total}");
        check.report(Code::E170, &path, message);
    }

    if !cost.is_among(const { COST.slot("basis") }, &["measured"]) {
        let basis = cost.get(const { COST.slot("basis") });
        let (dagr, loopmath) = (Condition::produced_by(Producer::Dagr), Condition::produced_by(Producer::Loopmath));
        // The versions that allow loopmath this basis, and the producers that are still bound in those.
        let (lenient, bound) = match basis {
            Some(it) if it.is("allocated") && cost.get(const { COST.slot("ext") }).is_some_and(is_loosely_matched) => {
                (Condition::since(V0_3), dagr)
            }
            Some(it) if it.is("simulated") => (Condition::since(V0_4), dagr | loopmath & Condition::simulated(false)),
            _ => (Condition::ALWAYS, dagr | loopmath),
        };
        let basis = shown_if_any("attempts.cost.basis", basis);
        let message = format_args!("expected 'measured' from this producer, but the basis is {basis}");
        for cases in [lenient & bound, !lenient & (dagr | loopmath)] {
            check.report_in(Code::E171.when(cases), &path.key("basis"), message);
        }
    }

    if cost.get(const { COST.slot("usd") }).is_some() {
        facts.elements.insert(Element::CostUsd, check.record);
    }
    let has_tokens = |slot| cost.get(slot).is_some() && COST.field(slot).name.ends_with("_tokens");
    if facts.elements.lacks(Element::CostTokens) && COST.slots().any(has_tokens) {
        facts.elements.insert(Element::CostTokens, check.record);
    }
}

/// What `run` settles for E171.
pub(super) fn simulation<'t>(run: &impl Fields<'t>, check: &Check<'_>) -> Condition {
    let ext = run.get(const { RUN.slot("ext") }).filter(|_| !check.is_ruled_out(Condition::since(V0_4)));
    Condition::simulated(ext.and_then(|ext| ext.get("dev.loopmath.simulate")).is_some_and(Json::is_object))
}

/// Whether a cost's `ext` says that loopmath could not tie the usage records to this attempt alone.
fn is_loosely_matched<'t, J: Json<'t>>(ext: J) -> bool {
    let Some(logmatch) = ext.get("dev.loopmath.logmatch") else { return false };
    let is_shared = |session: J| session.boolean() == Some(true) || session.has_members();
    logmatch.get("tier").is_some_and(|tier| tier.is("heuristic"))
        || logmatch.get("shared_session").is_some_and(is_shared)
}
