//! The rules across documents, and the memory of earlier documents that they need.

mod amend;
mod flows;
mod slates;
mod table;
mod waiting;

pub use amend::{deferred_memory, excuse};
pub use flows::Flows;
pub use slates::Slates;
pub use waiting::{PackedReport, WaitingReports};
