//! The JSON Schemas of 0.1, 0.2 and 0.3 as one set of tables, and their walker.

mod caps;
pub(crate) mod document;
pub(crate) mod observation;
mod shape;
mod sure;
pub(crate) mod timestamp;
mod version;
mod walk;

pub(crate) use shape::{Field, Members, Shape, Slot, Type};
pub(crate) use version::Versions;
pub use version::{ParseVersionError, Version};
pub(crate) use walk::{Observer, Violation, Walker};
