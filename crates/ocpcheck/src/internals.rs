//! Hooks for this repository's tests, fuzz targets and benchmarks. No part of the stable API.

pub use crate::budget::Tuning;
pub use crate::pipeline::describe_records;
pub use crate::stage::{Stage, timing::time_stages};

use crate::schema::document::DOCUMENT;
use crate::schema::{Shape, Type, Version};

pub fn tune(options: &mut crate::Options, tuning: Tuning) {
    options.tuning = tuning;
}

/// The bytes of the budget that are left for all that grows with the document.
pub fn growing_part(options: &crate::Options) -> u64 {
    crate::pipeline::Validator::new(options.clone()).budget().state as u64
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
