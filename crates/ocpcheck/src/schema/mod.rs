//! The JSON Schemas of 0.1 to 0.4 as one set of tables. The walker judges a value by them. The scanner accepts
//! the raw bytes of a record in which the walker would find nothing, by templates that it learns from those tables.

pub(crate) mod document;
mod fields;
mod flow;
pub(crate) mod observation;
mod shape;
mod shown;
mod templates;
pub(crate) mod timestamp;
mod version;
mod walk;

pub(crate) use fields::{Fields, Taped};
pub(crate) use shape::{Field, Shape, Slot, Type};
pub use shown::Visibility;
pub(crate) use shown::{shown, shown_id, shown_if_any};
pub(crate) use templates::{ScanOptions, Scanned, Scanner};
pub(crate) use version::Versions;
pub use version::{ParseVersionError, Version};
pub(crate) use walk::{Departure, ExtScope, Observer, Violation, Walker};
