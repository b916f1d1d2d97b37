//! The properties, each a function of arbitrary bytes. The fuzz targets and the seeded tests both call them.

mod choices;
mod damage;
mod damaged_log;
mod generator;
mod headers;
mod model;
mod outcome;
pub mod records;
mod scanner;
mod spelling;
mod syntax;

pub use choices::Choices;
pub use damage::damage_is_passed;
pub use generator::document;
pub use headers::headers_agree;
pub use outcome::{Outcome, Trickle, tuned};
pub use scanner::scanner_agrees;
pub use spelling::spell;

use ocpcheck::internals::Tuning;
use ocpcheck::{Code, Options, Status, Validator, Version};
use std::io::{Seek, SeekFrom, Write};
use std::ops::ControlFlow;

fn all_findings() -> Options {
    let mut options = Options::default();
    (options.max_findings, options.threads) = (None, 1);
    options
}

/// Any bytes get the syntax verdict of an independent parser, wherever in a document they stand.
pub fn syntax_agrees(bytes: &[u8]) {
    let places = [
        ("", ""),
        (r#"{"nodes":["#, "]}"),
        (r#"{"events":[{"a":1},{"b":"#, r#"},{"c":2}]}"#),
        (r#"{"run":"#, "}"),
        (r#"{"ext":"#, "}"),
    ];
    let mut options = all_findings();
    options.strict = bytes.len() % 2 == 1;
    let validator = Validator::new(options);
    for (before, after) in places {
        let json = [before.as_bytes(), bytes, after.as_bytes()].concat();
        syntax::compare(&json, &Outcome::of(&validator.validate(&json[..])));
    }
}

/// Read size, batch size, threads and memory do not show in a report. The bytes are the document, or choose one.
pub fn report_is_invariant(bytes: &[u8]) {
    let (settings, rest) = bytes.split_at(bytes.len().min(13));
    let choices = &mut Choices::new(settings);
    let mut options = all_findings();
    options.max_findings = choices.pick(&[None, Some(1), Some(3), Some(0)]);
    (options.strict, options.partial) = (choices.one_in(2), choices.one_in(3));
    options.expect_ocp = choices.one_in(4).then_some(Version::V0_3);
    let mut json = rest.to_vec();
    if choices.one_in(2) {
        let content = &mut Choices::new(rest);
        json = spell(&document(content), content);
        if choices.one_in(3) {
            damage(&mut json, rest);
        }
    }
    let expected = Outcome::of(&Validator::new(options.clone()).validate(&json[..]));

    options.threads = 1 + choices.below(3);
    options.max_memory = choices.pick(&[1 << 30, 24 << 20]);
    let batch = choices.pick(&[None, Some(1), Some(24), Some(100), Some(160), Some(300), Some(1000)]);
    let spill_past = choices.pick(&[None, None, Some(0), Some(300), Some(3000)]);
    let validator = tuned(options, Tuning { batch, spill_past, ..Tuning::default() });
    let reader = Trickle::new(&json, choices.pick(&[usize::MAX, 1, 7, 200]));
    let report = match choices.below(5) {
        0 | 1 => validator.validate(reader),
        2 | 3 => validator.watch(reader, |_| ControlFlow::Continue(())),
        _ => {
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(&[b"skipped", &json[..]].concat()).and_then(|()| file.seek(SeekFrom::Start(7))).unwrap();
            validator.validate_file(&file)
        }
    };
    assert_eq!(Outcome::of(&report), expected, "{}", String::from_utf8_lossy(&json));
}

/// Cuts the text, or changes one byte of it.
fn damage(json: &mut Vec<u8>, seed: &[u8]) {
    let [.., high, low, byte] = *seed else { return };
    let at = usize::from(u16::from_be_bytes([high, low])) % json.len();
    if byte % 2 == 0 { json.truncate(at) } else { json[at] = b"\",]}[{\\\n\xFF0"[usize::from(byte) / 2 % 10] }
}

/// A generated document, however it is spelled, gets the model's findings on references, joins, order and cycles.
pub fn model_agrees(bytes: &[u8]) {
    let choices = &mut Choices::new(bytes);
    let batch = choices.pick(&[None, Some(1), Some(300)]);
    let spill_past = choices.pick(&[None, None, None, Some(200)]);
    let document = document(choices);
    let json = spell(&document, choices);
    let outcome =
        Outcome::of(&tuned(all_findings(), Tuning { batch, spill_past, ..Tuning::default() }).validate(&json[..]));
    let plain = Outcome::of(&Validator::new(all_findings()).validate(document.to_string().as_bytes()));
    let json = String::from_utf8_lossy(&json);

    assert_ne!(outcome.status, Status::Unchecked, "{json}");
    assert_eq!(outcome.places(), plain.places(), "the spelling shows in the findings of {json}");
    let is_modelled = |(code, _): &(Code, String)| model::CODES.contains(code);
    let found: Vec<_> = outcome.places().into_iter().filter(is_modelled).collect();
    assert_eq!(found, model::findings(&document), "{json}");
}
