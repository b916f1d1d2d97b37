//! Findings: their codes and causes, the conditions under which they hold, and their capped, sorted collection.
//!
//! Every finding takes one way, [`Collector::add`], and is put in words there only if it may be listed. Workers word
//! nothing. They leave [`Marks`] of the causes that each record has, so that the collector can count a finding that is
//! sure not to be listed, and has the record checked again for the others.

mod baseline;
mod blame;
mod causes;
mod code;
mod collector;
mod condition;
mod listing;
mod marks;
mod policy;
mod types;

pub use baseline::{KnownCause, KnownCauses};
pub(crate) use blame::{Blame, BlameLimits, Blamed, compress};
pub use causes::Cause;
pub use code::{Code, Level, ParseCodeError};
pub(crate) use collector::{Collector, Watcher};
pub(crate) use condition::{Condition, DocumentKind, Knowledge, Producer};
pub(crate) use listing::{KeptFinding, Listing};
pub(crate) use marks::Marks;
pub(crate) use policy::{Filter, Policy, read_key};
pub use policy::{Ignored, ParsePatternError, Pattern};
pub(crate) use types::{Breach, Bucket, Constraint, Place, Sink};
pub use types::{Finding, PathStep, Related};
