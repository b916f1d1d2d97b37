//! Hooks for this repository's tests, fuzz targets and benchmarks. No part of the stable API.

pub use crate::budget::Tuning;
pub use crate::stage::{Stage, timing::time_stages};

use crate::budget::Meter;
use crate::finding::{Condition, Filter};
use crate::index::{Ids, Phase};
use crate::json::PADDING;
use crate::options::Options;
use crate::pipeline::{Checked, Shared, Task, Tools, Validator};
use crate::reader::{Items, Start};
use crate::rules::List;
use crate::schema::document::DOCUMENT;
use crate::schema::{Shape, Type, Version, Versions};
use strum::VariantArray;

pub fn tune(options: &mut Options, tuning: Tuning) {
    options.tuning = tuning;
}

/// The bytes of the budget that are left for all that grows with the document.
pub fn growing_part(options: &Options) -> u64 {
    Validator::new(options.clone()).budget().state as u64
}

/// Checks the items that follow the opening bracket of the list with this number. [`Options::expect_ocp`] stands for a
/// version that has been read. Returns the records' places, facts and causes in words, and how many were scanned,
/// so that a test can compare the scanner with the tape.
pub fn describe_records(list: usize, items: &[u8], options: &Options) -> (String, u64) {
    let (validator, meter, padded) =
        (Validator::new(options.clone()), Meter::default(), [items, &[b'}'; PADDING]].concat());
    let ids = Ids::new(&meter, 1, true);
    let shared = Shared { ids: &ids, rules: &validator.rules, budget: validator.budget(), tuning: options.tuning };
    let possible = options.expect_ocp.map_or(Condition::ALWAYS, |version| Condition::declared(Versions::only(version)));
    let filter = Filter { codes: validator.policy.codes, possible, foreseen: Condition::ALWAYS };
    let task = Task { list: List::VARIANTS[list % List::VARIANTS.len()], filter, phase: Phase::default() };
    let length = items.len();
    let items = Items {
        bytes: &padded,
        length,
        offset: 0,
        start: Start::AfterBracket,
        is_followed: true,
        until: length,
        longest_tape: length,
    };
    let mut checked = Checked::default();
    checked.check(items, task, &mut Tools::default(), &shared).expect("the parsers agree");
    let Checked { records, facts, marks, scanned, .. } = checked;
    let (ranges, ids, marks) = (records.ranges, facts.ids.describe(), marks.describe());
    (format!("{ranges:?}\n{ids}\n{:?} {:?}\n{marks:?}", facts.times, facts.elements), scanned)
}

/// Every free string of the sample, and the one key of each of its maps.
pub const SAMPLE_NAME: &str = "name0";

/// A document of the latest version with every field of the schema's tables. Each array has one item, and each map one
/// member.
pub fn sample_document() -> String {
    object(&DOCUMENT, &[])
}

/// A sample of one shape, within objects of the `outer` shapes. A field that leads back to one of those is left out.
fn object(shape: &'static Shape, outer: &[&'static Shape]) -> String {
    let outer = [outer, &[shape]].concat();
    let fields = shape.fields.iter().map(|field| (field.name, &field.of));
    let members = fields.chain(shape.others.iter().map(|of| (SAMPLE_NAME, of))).filter_map(|(name, of)| match name {
        "ocp" if outer.len() == 1 => Some(format!(r#""ocp":"{}""#, Version::ALL.last()?)),
        _ => Some(format!(r#""{name}":{}"#, value(of, &outer)?)),
    });
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

fn value(of: &Type, outer: &[&'static Shape]) -> Option<String> {
    Some(match *of {
        Type::Object(shape) if outer.iter().any(|&it| std::ptr::eq(it, shape)) => return None,
        Type::Object(shape) => object(shape, outer),
        Type::Opaque => format!(r#"{{"{SAMPLE_NAME}":"{SAMPLE_NAME}"}}"#),
        Type::Any => format!(r#"["{SAMPLE_NAME}"]"#),
        Type::Array { items, .. } => format!("[{}]", value(items, outer)?),
        Type::Pair(items) => format!("[{0},{0}]", value(items, outer)?),
        Type::Nullable(inner) => value(inner, outer)?,
        Type::AnyOf { alternatives, .. } => value(&alternatives[0], outer)?,
        Type::ByVersion(variants) => value(&variants[0].1, outer)?,
        Type::Enum(words) | Type::Vocabulary { recommended: words, .. } => format!(r#""{}""#, words[0]),
        Type::Timestamp => r#""2026-03-01T09:00:00Z""#.into(),
        Type::Hash { prefix, .. } => format!("\"{prefix}000000000000\""),
        Type::Integer { .. } | Type::Number { .. } => "1".into(),
        Type::Boolean => "false".into(),
        Type::Null => "null".into(),
        _ => format!(r#""{SAMPLE_NAME}""#),
    })
}
