//! What this repository's other crates need of this one. No part of the stable API.

pub use crate::across::{PackedReport, WaitingReports, deferred_memory, excuse};
pub use crate::budget::Lease;
pub use crate::finding::Step;
pub use crate::json::cursor::{Cursor, Key, value_end};
pub use crate::limits::{MAX_EMPTY_CONTENT, MAX_EMPTY_FILE, MAX_PATH, MAX_THREADS, RECOGNISED_WITHIN, SHOWN_SKIPPED};
pub use crate::numbering::Numbering;
pub use crate::pool::{Job, OrderedPool};
pub use crate::rules::starts_as_document;
pub use crate::schema::Visibility;
pub use crate::spill::{NameSorter, WaitingBytes};
