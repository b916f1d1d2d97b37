//! `flow.judges`, and the ranges in which their scores lie.

use crate::finding::Code;
use crate::json::{Json, Number, Path, Value};
use crate::rules::Check;
use crate::rules::digest::brief_text;
use crate::rules::rule::{FLOW_KIND, Rule, flow};
use crate::schema::Version::V0_4;
use crate::schema::{shown, shown_id};
use hashbrown::HashSet;
use serde::{Deserialize, Serialize};
use std::fmt;

pub(in crate::rules) static E214: Rule = Rule {
    since: V0_4,
    summary: "A flow's judges have different ids, and a `rate` from 0 to 1. A judge whose `scale` is `linear` has a \
              `range` of two ascending numbers, neither beyond 2^53.",
    mend: "Write the range as `[lowest, highest]`, and the rate as the fraction of the runs that the judge sees.",
    example: &[
        FLOW_KIND,
        flow!(r#""judges": [{"id": "j1", "kind": "model", "scale": "linear", "range": [«5, 1|1, 5»]}]"#),
    ],
};

/// The largest end of a range. Up to it, a float holds every integer.
const LARGEST_BOUND: i128 = 1 << 53;

/// The lowest and the highest score of a judge.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Range(pub [f64; 2]);

impl Range {
    /// Reads a judge's `range`. `None` unless the value is a good one.
    pub(in crate::rules) fn of<'t, J: Json<'t>>(value: J) -> Option<Self> {
        let bound = |end: J| Some(Self::comparable(end.number()?)).filter(|end| end.abs() <= LARGEST_BOUND as f64);
        let mut ends = value.items();
        let (Some(low), Some(high), None) = (ends.next(), ends.next(), ends.next()) else { return None };
        Some(Self([bound(low)?, bound(high)?])).filter(|Self([low, high])| low < high)
    }

    /// A float that compares with the ends of any range exactly as the number does.
    pub(in crate::rules) fn comparable(number: Number<'_>) -> f64 {
        match number {
            Number::Integer(integer) if integer.unsigned_abs() > LARGEST_BOUND as u128 => {
                f64::MAX.copysign(integer as f64)
            }
            number => number.approximate(),
        }
    }

    /// Whether a [comparable](Self::comparable) score lies in the range.
    pub fn holds(self, score: f64) -> bool {
        (self.0[0]..=self.0[1]).contains(&score)
    }
}

impl fmt::Display for Range {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] =
            self.0.map(|end| if end.fract() == 0.0 { Number::Integer(end as i128) } else { Number::Float(end) });
        write!(out, "from {low} to {high}")
    }
}

fn is_linear(judge: Value<'_>) -> bool {
    judge.get_text("scale") == Some(b"linear")
}

pub(super) fn check(flow: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    let mut ids = HashSet::new();
    for (index, judge) in flow.get_items("judges").enumerate() {
        let path = path.index(index);
        if let Some(id) = judge.get_text("id").filter(|&id| !ids.insert(id)) {
            let message = format_args!("an earlier judge already has the id {}", shown_id(id));
            check.report(Code::E214, &path.key("id"), message);
        }
        if let Some(rate) = judge.get("rate")
            && rate.number().is_some_and(|rate| !(0.0..=1.0).contains(&rate.approximate()))
        {
            let rate = shown("flow.judges.rate", rate);
            check.report(Code::E214, &path.key("rate"), format_args!("expected a rate from 0 to 1, found {rate}"));
        }
        match judge.get("range") {
            _ if !is_linear(judge) => {}
            None => check.report(Code::E214, &path, format_args!("expected a 'range', as the scale is linear")),
            Some(range) if Range::of(range).is_none() => {
                let message = format_args!("expected two numbers, the lower one first and neither beyond 2^53");
                check.report(Code::E214, &path.key("range"), message);
            }
            Some(_) => {}
        }
    }
}

/// Each judge's id with its range. Of judges with one id, only the first that has a range keeps it.
pub(super) fn ranges(flow: Value<'_>) -> Vec<(Box<[u8]>, Option<Range>)> {
    let mut with_range = HashSet::new();
    let judges = flow.get_items("judges").filter_map(|judge| {
        let id = judge.get_text("id")?;
        let range = judge.get("range").filter(|_| is_linear(judge)).and_then(Range::of);
        Some((brief_text(id).into(), range.filter(|_| with_range.insert(id))))
    });
    judges.collect()
}
