//! Values that another member of their object bounds.

use crate::finding::{Code, Condition};
use crate::json::{Json, Number, Path, Value};
use crate::rules::Check;
use crate::rules::rule::Rule;
use crate::schema::Version::{V0_1, V0_2, V0_3};
use crate::schema::document::COST;
use crate::schema::timestamp::Timestamp;
use crate::schema::{Fields, Slot, Visibility, shown};

pub(in crate::rules) static X009: Rule = Rule {
    since: V0_1,
    summary: "In a `cost`, no part exceeds its total. `reasoning_tokens` is at most `output_tokens`. From 0.2, a lone \
              `cache_creation_5m_tokens` or `cache_creation_1h_tokens` is at most `cache_creation_tokens`.",
    mend: "Count the part in its total too: `output_tokens` includes the reasoning tokens.",
    example: &[r#""attempts": [{"id": "build.1", "node": "build", "status": "working", "cost":
    {"output_tokens": «200|1100», "reasoning_tokens": 900}}]"#],
};

pub(in crate::rules) static X010: Rule = Rule {
    since: V0_1,
    summary: "On `run` and on an attempt, `ended_at` is not before `started_at`.",
    mend: "Take both times from one clock, and check their offsets.",
    example: &[
        r#""run": {"id": "r1", "started_at": "2026-03-01T09:00:00Z", "ended_at": "2026-03-01T09:30:00«+01:00|Z»"}"#,
    ],
};

pub(in crate::rules) static X012: Rule = Rule {
    since: V0_3,
    summary: "A `score` signal whose `scale` is `log` has a `value` above 0.",
    mend: "Write `null` for a value that was not measured, or use the scale `linear`.",
    example: &[r#""run": {"id": "r1", "signals": [
    {"id": "s1", "kind": "score", "name": "runtime", "value": «0|12.5», "scale": "log",
     "observed_at": "2026-03-01T09:00:00Z", "tier": "verified"}
  ]}"#],
};

pub(super) fn cost<'t>(cost: &impl Fields<'t>, check: &mut Check<'_>) {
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
pub(super) fn period<'t, J: Json<'t>>(times: [Option<J>; 2], path: &Path<'_>, check: &mut Check<'_>) {
    let [Some(start), Some(end)] = times else { return };
    let instant = |time: J| Timestamp::parse(&time.text()?)?.instant();
    if instant(start).zip(instant(end)).is_some_and(|(start, end)| end < start) {
        let (start, end) = (shown("run.started_at", start), shown("run.ended_at", end));
        check.report(Code::X010, &path.key("ended_at"), format_args!("the end, {end}, is before the start, {start}"));
    }
}

pub(super) fn score(signal: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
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
