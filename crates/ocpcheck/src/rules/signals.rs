//! Signals, and the acceptance rule that names them.

use super::Check;
use super::rule::Rule;
use crate::finding::Code;
use crate::json::{Path, Shown, Value};
use crate::schema::Version::V0_3;
use hashbrown::HashSet;

pub(super) static E195: Rule = Rule {
    since: V0_3,
    summary: "A signal's `value` fits its `kind`: a verdict is `accept`, `reject`, `pass`, `fail` or `error`; a score is a \
              number or null, from 0 to 1 if its `scale` is `fraction`; an event is a string. The acceptance rule \
              `requires` only verdicts, and its `score` names only a score, with a `target` that fits the scale. \
              A score and that target fit a 64-bit float, and `window_days` is at most 999,999,999.",
    mend: "Change the value, or the kind if the value is what was observed. Write a percentage as a fraction.",
    example: &[r#""run": {"id": "r1", "signals": [
    {"id": "s1", "kind": "verdict", "name": "tests", "value": "«green|pass»",
     "observed_at": "2026-03-01T09:00:00Z", "tier": "verified"}
  ]}"#],
};

pub(super) static X005: Rule = Rule {
    since: V0_3,
    summary: "The `target` of a signal whose `scale` is `fraction` is from 0 to 1.",
    mend: "Write the target on the scale of the value: 0.8, not 80.",
    example: &[r#""run": {"id": "r1", "signals": [
    {"id": "s1", "kind": "score", "name": "coverage", "value": 0.9, "scale": "fraction", "target": «80|0.8»,
     "observed_at": "2026-03-01T09:00:00Z", "tier": "verified"}
  ]}"#],
};

const LONGEST_WINDOW: f64 = 999_999_999.0;
const VERDICTS: &[&str] = &["accept", "reject", "pass", "fail", "error"];

pub(super) fn check(run: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    for (index, signal) in run.get_items("signals").enumerate() {
        self::signal(signal, &path.key("signals").index(index), check);
    }
    let Some(rule) = run.get("acceptance_rule") else { return };
    let path = path.key("acceptance_rule");
    let names = |kinds: &[&str]| -> HashSet<_> {
        let signals =
            run.get_items("signals").filter(|signal| signal.get("kind").is_some_and(|kind| kind.is_among(kinds)));
        signals.filter_map(|signal| signal.get_text("name")).collect()
    };
    let no_verdicts = names(&["score", "event"]);
    for (index, name) in rule.get_items("requires").enumerate() {
        if name.text().is_some_and(|name| no_verdicts.contains(name)) {
            let message = format_args!("expected the name of a verdict, but {name} is a score or an event");
            check.report(Code::E195, &path.key("requires").index(index), message);
        }
    }
    if let Some(score) = rule.get("score") {
        let path = path.key("score");
        if let Some(name) = score.get("name")
            && name.text().is_some_and(|name| names(&["verdict", "event"]).contains(name))
        {
            let message = format_args!("expected the name of a score, but {name} is a verdict or an event");
            check.report(Code::E195, &path.key("name"), message);
        }
    }
    bound_acceptance_rule(Code::E195, rule, &path, check);
}

/// Checks the numbers of an acceptance rule, which runs and flows have under different codes.
pub(super) fn bound_acceptance_rule(code: Code, rule: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    if let Some(score) = rule.get("score") {
        measurement(code, score, "target", &path.key("score"), check);
    }
    if let Some(days) = rule.get("window_days")
        && days.number().is_some_and(|days| days.is_whole() && days.approximate() > LONGEST_WINDOW)
    {
        check.report(
            code,
            &path.key("window_days"),
            format_args!("expected at most {LONGEST_WINDOW} days, found {days}"),
        );
    }
}

fn signal(signal: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    let value = signal.get("value");
    let expected = match signal.get_text("kind") {
        Some(b"verdict") if !value.is_some_and(|value| value.is_among(VERDICTS)) => {
            Some("a verdict: accept, reject, pass, fail or error")
        }
        Some(b"score") if value.is_some_and(|value| !value.is_null() && value.number().is_none()) => {
            Some("a score: a number, or null")
        }
        Some(b"score") => {
            measurement(Code::E195, signal, "value", path, check);
            None
        }
        Some(b"event") if value.and_then(Value::text).is_none() => Some("an event's reference: a string"),
        _ => None,
    };
    if let Some(expected) = expected {
        check.report(
            Code::E195,
            &path.key("value"),
            format_args!("expected {expected}; but the value is {}", Shown(value)),
        );
    }
    fraction(Code::X005, signal, "target", path, check);
}

/// Reports the member `key` if it is a number that is too large for a float, or else outside the object's scale.
fn measurement(code: Code, object: Value<'_>, key: &str, path: &Path<'_>, check: &mut Check<'_>) {
    match object.get(key).filter(|value| value.number().is_some_and(|number| !number.fits_a_float())) {
        Some(value) => check.report(code, &path.key(key), format_args!("{value} is too large for a 64-bit float")),
        None => fraction(code, object, key, path, check),
    }
}

/// Reports the member `key` if it is a number outside the object's scale.
fn fraction(code: Code, object: Value<'_>, key: &str, path: &Path<'_>, check: &mut Check<'_>) {
    if object.get_text("scale") == Some(b"fraction")
        && let Some(value) = object.get(key)
        && value.number().is_some_and(|number| !(0.0..=1.0).contains(&number.approximate()))
    {
        check.report(code, &path.key(key), format_args!("expected a fraction from 0 to 1, found {value}"));
    }
}
