//! Signals, and the acceptance rule that names them.

use super::Check;
use super::rule::Rule;
use crate::finding::Code;
use crate::json::{Json, Path};
use crate::schema::Version::V0_3;
use crate::schema::document::RUN;
use crate::schema::observation::{ACCEPTANCE_RULE as RULE, SIGNAL};
use crate::schema::{Fields, Visibility, shown};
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

pub(super) fn check<'t>(run: &impl Fields<'t>, path: &Path<'_>, check: &mut Check<'_>) {
    let rule = run.object(const { RUN.slot("acceptance_rule") });
    let slots = const { [RULE.slot("requires"), RULE.slot("score"), RULE.slot("window_days")] };
    let [requires, score, days] = slots.map(|slot| rule.as_ref()?.get(slot));
    let score_name = score.and_then(|score| score.get("name"));
    let (has_requires, score_text) =
        (requires.is_some_and(|it| it.items().next().is_some()), score_name.and_then(Json::text));

    let (mut no_verdicts, mut names_no_score) = (HashSet::new(), false);
    let slot = const { RUN.slot("signals") };
    let fields = const {
        [SIGNAL.slot("kind"), SIGNAL.slot("name"), SIGNAL.slot("value"), SIGNAL.slot("scale"), SIGNAL.slot("target")]
    };
    let kept = run.kept_items(slot, fields);
    let others = run.get(slot).filter(|_| kept.is_none()).into_iter().flat_map(Json::items);
    let signals =
        kept.into_iter().flatten().chain(others.map(|signal| signal.pick(fields.map(|slot| SIGNAL.field(slot).name))));
    for (index, [kind, name, value, scale, target]) in signals.enumerate() {
        let path = path.key("signals");
        self::signal(kind, value, scale, &path.index(index), check);
        fraction(Code::X005, target, scale, &path.index(index).key("target"), check);
        if let (Some(kind), Some(name)) = (kind, name.and_then(Json::text)) {
            names_no_score |= score_text.as_ref() == Some(&name) && kind.is_among(&["verdict", "event"]);
            if has_requires && kind.is_among(&["score", "event"]) {
                no_verdicts.insert(name);
            }
        }
    }

    let path = path.key("acceptance_rule");
    for (index, name) in requires.into_iter().flat_map(Json::items).enumerate() {
        if name.text().is_some_and(|name| no_verdicts.contains(&name)) {
            let message =
                format_args!("expected the name of a verdict, but the signal of this name is a score or an event");
            check.report(Code::E195, &path.key("requires").index(index), message);
        }
    }
    if names_no_score {
        let message =
            format_args!("expected the name of a score, but the signal of this name is a verdict or an event");
        check.report(Code::E195, &path.key("score").key("name"), message);
    }
    bound_acceptance_rule(Code::E195, [score, days], &path, check);
}

/// Checks `score` and `window_days` of an acceptance rule, which runs and flows have under different codes.
pub(super) fn bound_acceptance_rule<'t, J: Json<'t>>(
    code: Code,
    [score, days]: [Option<J>; 2],
    path: &Path<'_>,
    check: &mut Check<'_>,
) {
    if let Some([target, scale]) = score.map(|score| score.pick(["target", "scale"])) {
        measurement(code, target, scale, &path.key("score").key("target"), check);
    }
    if let Some(days) = days
        && days.number().is_some_and(|days| days.is_whole() && days.approximate() > LONGEST_WINDOW)
    {
        let days = shown("run.acceptance_rule.window_days", days);
        let message = format_args!("expected at most {LONGEST_WINDOW} days, found {days}");
        check.report(code, &path.key("window_days"), message);
    }
}

/// Checks the value of the signal at `path`.
fn signal<'t, J: Json<'t>>(
    kind: Option<J>,
    value: Option<J>,
    scale: Option<J>,
    path: &Path<'_>,
    check: &mut Check<'_>,
) {
    let expected = match kind.and_then(Json::text).as_deref() {
        Some(b"verdict") if !value.is_some_and(|value| value.is_among(VERDICTS)) => {
            Some("a verdict: accept, reject, pass, fail or error")
        }
        Some(b"score") if value.is_some_and(|value| !value.is_null() && value.number().is_none()) => {
            Some("a score: a number, or null")
        }
        Some(b"score") => {
            measurement(Code::E195, value, scale, &path.key("value"), check);
            None
        }
        Some(b"event") if value.and_then(Json::text).is_none() => Some("an event's reference: a string"),
        _ => None,
    };
    if let Some(expected) = expected {
        let is_verdict = kind.is_some_and(|kind| kind.is("verdict"));
        let place = if is_verdict { Visibility::WORD } else { Visibility::at("run.signals.value") };
        let value = value.map_or("missing".into(), |value| place.show(value).to_string());
        check.report(Code::E195, &path.key("value"), format_args!("expected {expected}; but the value is {value}"));
    }
}

/// A signal's value or a target, for a message.
fn number<'t>(value: impl Json<'t>) -> impl std::fmt::Display {
    shown("run.signals.target", value)
}

/// Reports the value at `path` if it is a number that is too large for a float, or else outside its scale.
fn measurement<'t, J: Json<'t>>(
    code: Code,
    value: Option<J>,
    scale: Option<J>,
    path: &Path<'_>,
    check: &mut Check<'_>,
) {
    match value.filter(|value| value.number().is_some_and(|number| !number.fits_a_float())) {
        Some(value) => check.report(code, path, format_args!("{} is too large for a 64-bit float", number(value))),
        None => fraction(code, value, scale, path, check),
    }
}

/// Reports the value at `path` if it is a number outside its scale.
fn fraction<'t, J: Json<'t>>(code: Code, value: Option<J>, scale: Option<J>, path: &Path<'_>, check: &mut Check<'_>) {
    if scale.is_some_and(|scale| scale.is("fraction"))
        && let Some(value) = value
        && value.number().is_some_and(|number| !(0.0..=1.0).contains(&number.approximate()))
    {
        check.report(code, path, format_args!("expected a fraction from 0 to 1, found {}", number(value)));
    }
}
