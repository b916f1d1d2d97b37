//! What a report may show. A canary stands in each hidden place, beside each rule's fault and each kind of damage.

use crate::support::*;
use fastrand::Rng;
use ocpcheck::internals::{SAMPLE_NAME, sample_document};
use ocpcheck::private::Visibility;
use ocpcheck::{Code, Version};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// A syntax error may show one character, so any two of these count as a leak.
const WORD: &str = "QZXJ";
const SENTENCE: &str = "QZXJ, then: [QZXJ]";
const NUMBER: i64 = 777_077_700;
const FORMATS: [&str; 8] = ["text", "summary", "concise", "json", "jsonl", "sarif", "junit", "github"];

#[track_caller]
fn assert_clean(text: &str, what: &str) {
    let leak = text.lines().find(|line| ["QZ", "ZX", "XJ", "7770777"].iter().any(|canary| line.contains(canary)));
    assert_eq!(leak, None, "{what}");
}

/// Runs a command whose documents go to files, and returns what it has printed.
#[track_caller]
fn run_clean(folder: &Folder, arguments: &str) -> String {
    let Ran { out, err, .. } = Ran::of(folder.command(&format!("ocpcheck {arguments}")).spawn().unwrap());
    assert!(!err.contains("Usage:") && !err.contains("panicked"), "{arguments}: {err}");
    assert_clean(&(out.clone() + &err), arguments);
    out + &err
}

fn shows(place: Visibility, value: &Value) -> bool {
    place.shows_spelling(value.to_string().as_bytes())
}

fn sample() -> Value {
    serde_json::from_str(&sample_document()).unwrap()
}

/// What may be shown of a document of the sample's version, which is the latest.
fn latest() -> Visibility {
    Visibility::document(Some(sample()["ocp"].as_str().unwrap().parse::<Version>().unwrap()))
}

/// A run and a flow that have every field of the schema.
fn fullest() -> [Value; 2] {
    let [mut run, mut flow] = [sample(), sample()];
    run.as_object_mut().unwrap().retain(|key, _| key != "kind" && key != "flow");
    flow.as_object_mut().unwrap().retain(|key, _| ["ocp", "producer", "privacy", "flow", "ext"].contains(&&**key));
    flow["kind"] = "flow".into();
    [run, flow]
}

/// Puts a canary in each hidden place within `value`, and adds the private members that the `sample` has. One value in
/// `rarity` becomes a canary that breaks the schema.
fn plant(value: &mut Value, sample: &Value, place: Visibility, key: &str, rarity: u32, rng: &mut Rng) {
    // A verdict and a judge's id stand where the schema has free text.
    let may_be_word = shows(place, &WORD.into()) || key == "value" || key == "ref";
    let canary = Value::from(if may_be_word || rng.bool() { SENTENCE } else { WORD });
    match value {
        // A line of a journal that is no object would be lost, and no baseline would be written.
        _ if !key.is_empty() && !shows(place, &canary) && rng.u32(..rarity) == 0 => {
            *value = [canary.clone(), json!([canary]), json!({ "note": canary })][rng.usize(..3)].clone();
            // Among ids, such as the `gates` or the `repair` of a workflow, the canary would be a valid one.
            let holds_ids = |bracket, inner| place.shows_inside(bracket) && shows(inner, &canary);
            if holds_ids(b'[', place.item()) || holds_ids(b'{', place.member(b"note")) {
                *value = canary;
            }
        }
        Value::String(_) if !shows(place, value) && key != "kind" => *value = canary,
        Value::Number(number) if !shows(place, &1.into()) => *value = (NUMBER + number.as_i64().unwrap_or(0)).into(),
        Value::Array(items) => {
            items.iter_mut().for_each(|item| plant(item, &sample[0], place.item(), key, rarity, rng))
        }
        Value::Object(members) => {
            for (key, text) in sample.as_object().into_iter().flatten().filter(|(key, _)| *key != SAMPLE_NAME) {
                if text.is_string() && !shows(place.member(key.as_bytes()), text) {
                    members.entry(key).or_insert(text.clone());
                }
            }
            for (key, member) in &mut *members {
                let sample = sample.get(key).unwrap_or(&sample[SAMPLE_NAME]);
                plant(member, sample, place.member(key.as_bytes()), key, rarity, rng);
            }
            // A key may be shown in a finding's path, so the canary is a key only where no finding can stand.
            let payload = json!({ WORD: WORD, "id": WORD, "n": NUMBER, "kind": [WORD, { "at": WORD }] });
            if sample.get("ext").is_some() {
                members.insert(WORD.into(), payload.clone());
                members.entry("ext").or_insert(json!({ format!("org.{WORD}"): payload }));
            } else if key == "labels" || key == "features" {
                members.extend([(WORD.into(), WORD.into()), ("id".into(), NUMBER.into())]);
            } else if key == "capabilities" {
                members.extend([(WORD.into(), true.into()), ("own".into(), NUMBER.into())]);
            }
        }
        _ => {}
    }
}

fn planted(mut document: Value, rarity: u32, rng: &mut Rng) -> Value {
    let place = latest();
    plant(&mut document, &sample(), place, "", rarity, rng);
    document
}

/// Each rule's failing example, and a fullest run and flow, with canaries. A text has one document, or one on each line.
fn documents(rng: &mut Rng) -> Vec<(String, Vec<Value>)> {
    let mut all = Vec::new();
    for &code in Code::ALL {
        let example = code.failing_example().unwrap_or_default();
        let parsed: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(&example).into_iter().collect();
        let Some(values) = parsed.ok().filter(|values| !values.is_empty()) else { continue };
        let kind = match &values[..] {
            [_] => "json",
            [_, second, ..] if second.get("ocp").is_some() => "jsonl",
            _ => "journal",
        };
        for rarity in [u32::MAX, 6] {
            // A journal's line whose list is no array would be lost too, so such a line is planted anew.
            let has_its_lists =
                |line: &Value| ["nodes", "attempts"].iter().all(|list| line.get(list).is_none_or(Value::is_array));
            let values = values.iter().flat_map(|value| {
                std::iter::repeat_with(|| planted(value.clone(), rarity, rng))
                    .find(|it| kind != "journal" || has_its_lists(it))
            });
            all.push((format!("{code}-{rarity}.ocp.{kind}"), values.collect()));
        }
    }
    // Planting gives each line an `ext`, which no stray line has.
    all.push(("stray.ocp.journal".into(), vec![json!({ "ocp": "0.4" }), json!({ "event": [WORD], "n": NUMBER })]));
    for (number, rarity) in [u32::MAX, 100, 30, 30, 30, 10, 10, 10, 3].into_iter().enumerate() {
        for (kind, document) in fullest().into_iter().enumerate() {
            all.push((format!("fullest-{number}-{kind}.ocp.json"), vec![planted(document, rarity, rng)]));
        }
    }
    all
}

/// Damages a text at one place. No kind of damage joins two strings, which no reader could notice.
fn damage(text: &mut Vec<u8>, kind: usize, rng: &mut Rng) {
    let at = rng.usize(..=text.len());
    let next = |wanted: u8| text[at..].iter().position(|&byte| byte == wanted).map_or(at, |length| at + length);
    let (quote, colon, end) = (next(b'"'), next(b':'), text.len());
    let (range, bytes) = match kind {
        0 => (at..end, String::new()),
        1 => (at..end.min(at + rng.usize(..300)), "\n\u{1}".into()),
        2 => (at..end.min(at + rng.usize(..300)), "\0".repeat(40)),
        3 => (at..at, format!("\nBearer {SENTENCE} {NUMBER}\n")),
        4 => (at..at, format!("\n{}\n", json!({ "level": WORD, WORD: NUMBER, "id": WORD }))),
        5 => (0..0, format!("{WORD} {NUMBER}\n")),
        6 => (end..end, format!("\n{NUMBER}\n\"{WORD}\"\n{{\"{WORD}\":1,\"ocp\":\"0.4\"}}\n")),
        7 => (quote..end.min(quote + 1), "\t'".into()),
        8 => (quote..quote, format!("\\{WORD}")),
        9 => (colon..colon, ":NaN,".into()),
        _ => (quote..quote, format!("\t/* {SENTENCE} */")),
    };
    text.splice(range, bytes.bytes());
}

const KINDS_OF_DAMAGE: usize = 11;

fn spell(values: &[Value], is_indented: bool) -> Vec<u8> {
    let spell = |value| if is_indented && values.len() == 1 { format!("{value:#}\n") } else { format!("{value}\n") };
    values.iter().map(spell).collect::<String>().into()
}

#[test]
fn no_report_of_any_rule_shows_a_canary() {
    let (mut rng, mut folder) = (Rng::with_seed(1), Folder::new());
    for (name, values) in documents(&mut rng) {
        folder = folder.with(format!("in/{name}"), spell(&values, rng.bool()));
    }
    let outputs = FORMATS.map(|format| format!("--output {format}={format}.out")).join(" ");
    for flags in ["--pedantic --max-findings all", "--max-findings 1 --group-by producer,day,ocp,flow"] {
        run_clean(&folder, &format!("validate in --format summary {outputs} {flags}"));
        FORMATS.iter().for_each(|format| assert_clean(&folder.read(&format!("{format}.out")), format));
    }
    let report = run_clean(&folder, "validate in --pedantic");
    // The examples of these codes do not survive parsing, or have their fault in a hidden string.
    let unseen: Vec<_> = Code::ALL.iter().filter(|code| !report.contains(&format!(" {code} "))).collect();
    assert_eq!(unseen, [&Code::E001, &Code::E011, &Code::W001, &Code::X004, &Code::X006]);
    assert!(report.matches("\n    | ").count() > 500);

    run_clean(&folder, "validate in --pedantic --write-baseline known.json");
    assert_clean(&folder.read("known.json"), "the baseline");
    run_clean(&folder, "filter in --exclude *.journal -o good.ocp.jsonl --rejects bad.ocp.jsonl");
    assert!(folder.read("bad.ocp.jsonl").contains(WORD));
    for flags in ["--to 0.4", "--json"] {
        assert!(run_clean(&folder, &format!("migrate in --out migrated {flags}")).contains("E010"));
    }
}

#[test]
fn no_report_of_any_damage_shows_a_canary() {
    let (mut rng, mut folder) = (Rng::with_seed(2), Folder::new());
    let documents = documents(&mut rng);
    let mut names = Vec::new();
    for number in 0..20 * KINDS_OF_DAMAGE {
        // The fullest documents come last.
        let values =
            &documents[if rng.bool() { documents.len() - rng.usize(1..=18) } else { rng.usize(..documents.len()) }].1;
        let ending = ["json", "json", "json.gz", "jsonl", "journal"][number % 5];
        let mut text = spell(values, number % 5 == 0);
        (0..rng.usize(1..4)).for_each(|more| damage(&mut text, (number + 3 * more) % KINDS_OF_DAMAGE, &mut rng));
        names.push(format!("in/{number}.ocp.{ending}"));
        folder = folder.with(&names[number], if ending == "json.gz" { gzip(text) } else { text });
    }
    let outputs = FORMATS.map(|format| format!("--output {format}={format}.out")).join(" ");
    for flags in ["--pedantic --max-findings all", "--partial", "--max-findings 0"] {
        assert!(run_clean(&folder, &format!("validate in {outputs} {flags}")).matches("^\n").count() > 100);
        FORMATS.iter().for_each(|format| assert_clean(&folder.read(&format!("{format}.out")), format));
    }
    run_clean(&folder, "filter in --exclude *.journal -o good.ocp.jsonl");
    run_clean(&folder, "migrate in --out migrated");
    for name in &names[..5 * KINDS_OF_DAMAGE] {
        run_clean(&folder, &format!("salvage {name} --drop-invalid -o salvaged"));
        run_clean(&folder, &format!("show {name} nodes[99]"));
        if name.ends_with("journal") {
            run_clean(&folder, &format!("assemble {name} -o assembled"));
        }
    }
}

/// The properties above trust the tables, so this pins what they let through.
#[test]
fn only_ids_references_and_the_producer_are_shown_whatever_they_hold() {
    fn gather(value: &Value, place: Visibility, keys: [&str; 2], shown: &mut BTreeSet<String>) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| gather(item, place.item(), keys, shown)),
            Value::Object(members) => {
                members.iter().for_each(|(key, it)| gather(it, place.member(key.as_bytes()), [keys[1], key], shown));
            }
            _ if shows(place, &SENTENCE.into()) => {
                _ = shown.insert(if keys[1] == "id" { "id".into() } else { keys.join(".") })
            }
            _ => {}
        }
    }
    let mut shown = BTreeSet::new();
    gather(&sample(), latest(), ["", ""], &mut shown);
    let expected = "add.after add.on_fail artifacts.consumers artifacts.producer artifacts.supersedes artifacts.vertex \
        artifacts.writers attempts.node attempts.vertex cause.ref checks.after checks.on_fail checks.remove control.gates \
        edges.artifact edges.from edges.from_attempt edges.to edges.to_attempt events.attempt events.node groups.parent id \
        inputs.holdout inputs.ids merges.replace nodes.group nodes.vertex origin.launched_by outcome.via \
        preferences.members preferences.slate preferences.winner producer.name producer.version repair.name0 \
        signals.at_attempt slate.members workflow.edges";
    assert_eq!(Vec::from_iter(shown).join(" "), expected);
}

#[test]
fn a_wrong_word_or_timestamp_is_shown_only_if_it_is_short_and_has_no_white_space() {
    let (most, more) = ("x".repeat(40), "x".repeat(41));
    let cases = [
        ("soon", true, true),
        (&most, true, true),
        (&more, false, false),
        ("2026-03-01 09:00:00", false, true),
        ("2026-03-01 09:00 UTC", false, false),
        ("two words", false, false),
        ("two\u{a0}words", false, false),
    ];
    for (text, is_word, is_timestamp) in cases {
        let run = good().replace(r#""id":"r1""#, &format!(r#""id":"r1","started_at":"{text}""#));
        let [version, start] =
            [good().replace("0.3", text), run].map(|json| piped("--json -", json).json()["files"][0].clone());
        for (row, field, is_shown) in [(version, "ocp", is_word), (start, "started_at", is_timestamp)] {
            assert_eq!(row[field], json!(is_shown.then_some(text)));
            let found =
                if is_shown { format!("'{text}'") } else { format!("a string of {} characters", text.chars().count()) };
            assert!(row["findings"][0]["message"].as_str().unwrap().contains(&found), "{row}");
        }
    }
    assert_eq!(piped("--json -", r#"{"ocp":["QZXJ"]}"#).json()["files"][0]["ocp"], Value::Null);
}
