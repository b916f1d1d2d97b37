//! The rules across documents, and the memory of earlier documents that they need.

mod amend;
mod excuse;
mod flows;
mod slates;
mod table;
mod waiting;

pub use excuse::{defer_baseline, deferred_memory, end_deferring, excuse};
pub use flows::Flows;
pub use slates::Slates;
pub use waiting::{PackedReport, WaitingReports};
