//! Grows each array and object of the schema in turn, and holds what the check allocates to the least budget that it
//! accepts. The sample comes from the schema's tables, so a new field is covered as soon as it is added.
//!
//! The allocator counts capacity, and both blocks of a list that moves, so it is stricter than resident memory. It
//! counts only the caller's thread, which is where a long record is checked.

use crate::support::*;
use fastrand::Rng;
use ocpcheck::internals::{SAMPLE_NAME, growing_part, sample_document};
use ocpcheck::journal::Journal;
use ocpcheck::{Advice, Options, Reason, Report};
use serde_json::{Value, json};
use std::io::Write;

const MIB: u64 = 1 << 20;
/// A grown value has a little over this many tokens, which are charged about as much as the least budget leaves.
const TOKENS: usize = 30_000;
/// What a check takes here beside the budget's growing part: the read window, small batches, findings, causes and the
/// tails of spools. The budget sets over 10 MiB aside for those, which would hide what a value of this size takes.
const FIXED: u64 = 3 * MIB / 2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// Whole and distinct. Where they may name attempts, those exist.
    Valid,
    /// Distinct, and naming nothing.
    Dangling,
    Repeated,
    WronglyTyped,
}

const KINDS: [Kind; 4] = [Kind::Valid, Kind::Dangling, Kind::Repeated, Kind::WronglyTyped];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Pipe,
    File,
    Journal,
    LiveJournal,
}

/// The JSON pointer of each array and object in a value, itself included.
fn containers(value: &Value, pointer: String, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => containers(&items[0], format!("{pointer}/0"), found),
        Value::Object(members) => {
            members.iter().for_each(|(key, it)| containers(it, format!("{pointer}/{key}"), found))
        }
        _ => return,
    }
    found.push(pointer);
}

fn tokens(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(tokens).sum(),
        Value::Object(members) => members.values().map(|member| 1 + tokens(member)).sum(),
        _ => 0,
    }
}

/// The sample with the container at `pointer` grown. An object that is no map gets unknown members.
fn grown(sample: &Value, pointer: &str, kind: Kind, rng: &mut Rng) -> String {
    let container = sample.pointer(pointer).unwrap();
    let mut item = container.get(0).or(container.get(SAMPLE_NAME)).cloned().unwrap_or(json!(SAMPLE_NAME));
    if let Some(members) = item.as_object_mut().filter(|_| kind != Kind::Valid) {
        // The fewer tokens an item has, the more items there are for a rule to collect.
        let keeps_names = rng.bool();
        members.retain(|key, value| key == "id" || keeps_names && value == SAMPLE_NAME);
    }
    let size = if kind == Kind::WronglyTyped { 1 } else { tokens(&item) };
    let count = rng.usize(TOKENS..TOKENS * 5 / 4) / (size + usize::from(container.is_object()));
    let (item, wrong) = (item.to_string(), *rng.choice(&["#", "#", "[]", "null", "1e400"]).unwrap());
    let name = |at: usize| format!("{:x}", if kind == Kind::Repeated { at % 2 } else { at });
    let items = (0..count).map(|at| {
        let value = match kind {
            Kind::WronglyTyped => wrong.replace('#', &at.to_string()),
            _ => item.replace(SAMPLE_NAME, &name(at)),
        };
        if container.is_object() { format!(r#""{}":{value}"#, name(at)) } else { value }
    });
    let items = items.collect::<Vec<_>>().join(",");

    let mut document = sample.clone();
    if pointer.starts_with("/flow") {
        // Only a flow document has the rules of flows.
        document["kind"] = "flow".into();
    }
    let (mark, items) = match document.pointer_mut(pointer).unwrap() {
        Value::Object(members) => {
            members.insert("@".into(), json!(0));
            (r#""@":0"#, items)
        }
        array => {
            *array = json!(["@"]);
            (r#""@""#, items)
        }
    };
    let mut attempts = String::new();
    if kind == Kind::Valid && (pointer.starts_with("/artifacts/") || pointer == "/run/signals") {
        let attempt = |at| format!(r#"{{"id":"{}","node":"{SAMPLE_NAME}","status":"working"}}"#, name(at));
        (attempts, document["attempts"]) = ((0..count).map(attempt).collect::<Vec<_>>().join(","), json!(["$"]));
    }
    if rng.bool() {
        // Then `artifacts` come before `attempts`, and `ocp` after both.
        document.as_object_mut().unwrap().sort_keys();
    }
    document.to_string().replacen(r#""$""#, &attempts, 1).replacen(mark, &items, 1)
}

/// Checks the document at ever larger budgets, up to the first that is not refused.
fn hold_to_budget(json: &str, form: Form, mut options: Options, case: &str, follows_advice: bool) {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(if form == Form::File { json.as_bytes() } else { b"" }).unwrap();
    let check = |options: &Options| -> Report {
        let validator =
            tuned(options.clone(), Tuning { batch: Some(4096), findings: Some(64 << 10), ..Tuning::default() });
        std::io::Seek::rewind(&mut &file).unwrap();
        match form {
            Form::Pipe => validator.validate(json.as_bytes()),
            Form::File => validator.validate_file(&file),
            Form::Journal => Journal::reader(json.as_bytes()).validate(&validator),
            Form::LiveJournal => {
                Journal::reader(json.as_bytes()).watch(&validator, |_| std::ops::ControlFlow::Continue(()))
            }
        }
    };
    (options.max_memory, options.max_findings) = (64 * MIB, Some(2));
    let mut reserved = growing_part(&options) - 4 * MIB;
    let mut advice = None;
    loop {
        let mut options = options.clone();
        let lease = options.lease(reserved);
        let (mut report, room) = (None, growing_part(&options));
        let peak = allocation_counter::measure(|| report = Some(check(&options))).bytes_max;
        let report = report.unwrap();
        assert!(peak <= room + FIXED, "{case}: {peak} bytes, where {room} may grow");
        if report.reason() != Some(Reason::Memory) {
            assert_eq!(report.reason(), None, "{case}");
            break;
        }
        let Some(Advice::MaxMemory(max_memory)) = report.advice() else { panic!("{case}: no advice") };
        let mut advised = options.clone();
        advised.max_memory = max_memory;
        advice =
            advice.or(Some((advised, lease)).filter(|_| !Outcome::of(&report).only().message.contains("the pipeline")));
        // A journal sets more aside, so it has further to go.
        let step = if matches!(form, Form::Pipe | Form::File) { room / 8 } else { room / 3 };
        reserved = reserved.checked_sub(step).expect(case);
    }
    if let Some((advised, _lease)) = advice.filter(|_| follows_advice) {
        assert_eq!(check(&advised).reason(), None, "{case}: the advised budget does not do");
    }
}

fn grow_each(pedantic: bool) {
    let sample: Value = serde_json::from_str(&sample_document()).unwrap();
    let (mut pointers, mut rng) = (Vec::new(), Rng::with_seed(pedantic.into()));
    containers(&sample, String::new(), &mut pointers);
    for expected in ["/artifacts/0/transfer_tokens", "/run/configuration/workflow/edges", "/producer/capabilities"] {
        assert!(pointers.iter().any(|pointer| pointer == expected));
    }
    let mut kinds = KINDS;
    for pointer in pointers {
        let container = sample.pointer(&pointer).unwrap();
        let is_typed = !pointer.ends_with("/ext") && (container.is_array() || container.get(SAMPLE_NAME).is_some());
        rng.shuffle(&mut kinds);
        let count = match is_typed {
            // The pedantic check runs every other rule too, so it gets all the kinds.
            true if pedantic => KINDS.len(),
            true => 1,
            // All `ext`s are read alike, as are all unknown members, so some of them do.
            false => usize::from(rng.u8(..4) == 0),
        };
        for &kind in &kinds[..count] {
            let json = grown(&sample, &pointer, kind, &mut rng);
            let form = *rng
                .choice(&[Form::Pipe, Form::Pipe, Form::File, Form::File, Form::Journal, Form::LiveJournal])
                .unwrap();
            let (strict, threads) = (rng.u8(..4) == 0, rng.usize(1..=2));
            let options = options(|it| (it.pedantic, it.strict, it.threads) = (pedantic, strict, threads));
            let case = format!("{pointer}, {kind:?}, {form:?}, strict {strict}, {threads} threads");
            hold_to_budget(&json, form, options, &case, rng.u8(..4) == 0);
        }
    }
}

#[test]
fn no_array_or_map_grows_past_the_budget() {
    grow_each(false);
}

#[test]
fn no_array_or_map_grows_past_the_budget_when_pedantic() {
    grow_each(true);
}
