//! The scanner against the tape, on the same bytes.

use super::records::{LISTS, STYLES, clean};
use super::{Choices, Outcome, tuned};
use ocpcheck::internals::{self, Tuning};
use ocpcheck::{Options, Validator, Version};

/// The bytes that most often change what a record means.
const SIGNIFICANT: &[u8] = b" \"\\,:{}[]0.e-\n\x7F\xC3\0";

fn change_a_byte(bytes: &mut Vec<u8>, choices: &mut Choices<'_>) {
    let at = bytes.len() - 1 - (choices.below(256) * 256 + choices.below(256)) % bytes.len();
    match choices.below(5) {
        0 => bytes[at] = choices.below(256) as u8,
        1 => bytes[at] ^= 1 << choices.below(8),
        2 => bytes[at] = choices.pick(SIGNIFICANT),
        3 => bytes.insert(at, choices.pick(SIGNIFICANT)),
        _ => drop(bytes.remove(at)),
    }
}

/// Clean records, from which the scanner learns, with changed ones among them. Some differ from the one before them
/// in one byte.
fn items(list: usize, choices: &mut Choices<'_>) -> Vec<u8> {
    let (mut records, usual) = (Vec::new(), choices.pick(&STYLES));
    for index in 0..2 + choices.below(4) {
        let (mut record, mut out) = (clean(list), String::new());
        (0..choices.pick(&[index.min(1), 1, 1, 2, 3, 0])).for_each(|_| record.mutate(choices));
        record.write(if choices.one_in(6) { choices.pick(&STYLES) } else { usual }, &mut out);
        let mut bytes = out.into_bytes();
        if choices.one_in(4) {
            records.push(bytes.clone());
            change_a_byte(&mut bytes, choices);
        }
        records.push(bytes);
    }
    let mut bytes = records.join(&b",\n"[..]);
    if choices.one_in(16) {
        bytes.truncate((choices.below(256) * 256 + choices.below(256)) % bytes.len());
    }
    bytes
}

/// With and without the scanner, records have the same ends, facts and causes, and documents the same report.
/// The bytes are the items of a list, or choose them. Returns how many records the scanner accepted.
pub fn scanner_agrees(bytes: &[u8]) -> u64 {
    let (settings, rest) = bytes.split_at(bytes.len().min(9));
    let choices = &mut Choices::new(settings);
    let (list, mut options) = (choices.below(LISTS.len()), Options::default());
    options.threads = 1;
    options.strict = choices.one_in(2);
    options.expect_ocp =
        choices.pick(&[None, None, Some(Version::V0_4), Some(Version::V0_3), Some(Version::V0_2), Some(Version::V0_1)]);
    options.max_findings = choices.pick(&[None, Some(0)]);
    let items = if choices.one_in(8) { rest.to_vec() } else { items(list, &mut Choices::new(rest)) };
    let shown = String::from_utf8_lossy(&items);

    let head = r#""producer":{"name":"loopmath"},"privacy":{"profile":"metadata_only"}"#;
    let (version, list_name) =
        (options.expect_ocp.map_or(choices.pick(&["0.3", "0.2", "0.1"]).into(), |it| it.to_string()), LISTS[list]);
    let ocp = format!(r#""ocp":"{version}""#);
    let (before, after) = if options.expect_ocp.is_some() { (&*ocp, head) } else { (head, &*ocp) };
    let json =
        [format!(r#"{{{before},"{list_name}":["#).as_bytes(), &items, format!("],{after}}}").as_bytes()].concat();

    let baseline_vectors = choices.one_in(3);
    if choices.one_in(2) {
        // The thread keeps its templates, so these same records are then known from other options and another version.
        let mut earlier = options.clone();
        (earlier.strict, earlier.expect_ocp) = (!options.strict, None);
        let start = format!(r#"{{"ocp":"0.4","privacy":{{"profile":"full"}},"{list_name}":["#);
        Validator::new(earlier).validate(&[start.as_bytes(), &items, b"]}"].concat()[..]);
    }
    let [(scanned, count, report), (taped, none, expected)] = [false, true].map(|without_scanner| {
        let validator = tuned(options.clone(), Tuning { without_scanner, baseline_vectors, ..Tuning::default() });
        let (records, count) = internals::describe_records(list, &items, validator.options());
        (records, count, Outcome::of(&validator.validate(&json[..])))
    });
    assert_eq!((scanned, none), (taped, 0), "{shown}");
    assert_eq!(report, expected, "{shown}");
    count
}
