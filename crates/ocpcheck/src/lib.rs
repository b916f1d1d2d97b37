//! A streaming validator for OCP (Orchestration Context Protocol) documents, versions 0.1 to 0.4.
//!
//! It checks the schema and every numbered rule in one pass over any [`Read`](std::io::Read), on several threads, and
//! within a memory budget. It prints nothing.
//!
//! ```
//! use ocpcheck::{Code, Status, Validator};
//!
//! let document = r#"{"ocp": "0.1", "producer": {"name": "me"}, "privacy": {"profile": "full"}, "run": {"id": "r1"},
//!                    "nodes": [{"id": "build", "kind": "impl", "group": "nobody"}]}"#;
//! let report = Validator::default().validate(document.as_bytes());
//! assert_eq!(report.status(), Status::Fail);
//! let finding = report.findings().next().unwrap()?;
//! assert_eq!((finding.code, finding.path.as_str()), (Code::E115, "$['nodes'][0]['group']"));
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! # Checking a log while an orchestrator writes it
//!
//! Copy what you write into a pipe, and [`watch`](Validator::watch) the other end.
//!
//! ```
//! use ocpcheck::{Options, Validator, Version};
//! use std::{io::Write, ops::ControlFlow, sync::mpsc, thread};
//!
//! let mut options = Options::default();
//! options.max_memory = 64 << 20;
//! options.expect_ocp = Some(Version::V0_3);
//!
//! let (reader, mut log) = std::io::pipe()?;
//! let (alarm, alarms) = mpsc::channel();
//! let checker = thread::spawn(move || {
//!     Validator::new(options).watch(reader, |finding| match alarm.send(finding.clone()) {
//!         Ok(()) => ControlFlow::Continue(()),
//!         Err(_) => ControlFlow::Break(()),
//!     })
//! });
//!
//! log.write_all(br#"{"nodes": [{"id": "build", "kind": "impl"}, {"id": "build", "kind": "test"}"#)?;
//! // The finding arrives although the array is still open.
//! assert_eq!(alarms.recv().unwrap().path, "$['nodes'][1]");
//!
//! log.write_all(br#"], "ocp": "0.3", "producer": {"name": "me", "capabilities": {}},
//!                   "privacy": {"profile": "full"}, "run": {"id": "r1"}}"#)?;
//! drop(log);
//! assert_eq!(checker.join().unwrap().errors(), 1);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! [`Slates`] and [`Flows`] add the rules that compare documents with each other.

#![warn(missing_docs)]

mod across;
mod budget;
mod finding;
mod halt;
mod index;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
pub mod journal;
mod json;
mod limits;
mod machine;
mod numbering;
mod options;
mod pipeline;
mod pool;
mod reader;
mod report;
pub mod rewrite;
mod rules;
mod schema;
pub mod show;
mod spill;
mod stage;

pub use across::{Flows, Slates};
pub use finding::{
    Cause, Code, Finding, Ignored, KnownCause, Level, ParseCodeError, ParsePatternError, Pattern, Related,
};
#[doc(hidden)]
pub use halt::Gap;
pub use halt::{Advice, Cancel, Flaw, Reason};
pub use json::Position;
pub use options::Options;
pub use pipeline::{Next, Reached, Validator};
pub use report::{Lost, Pending, Report, Stats, Status};
pub use rules::{Catalog, CatalogError, FlowIdentity, Identity, ProducerIdentity};
pub use schema::{ParseVersionError, Version};

/// What this repository's other crates need of this one. No part of the stable API.
#[doc(hidden)]
pub mod private {
    pub use crate::across::{PackedReport, WaitingReports, deferred_memory, excuse};
    pub use crate::budget::Lease;
    pub use crate::finding::PathStep;
    pub use crate::json::cursor::{Cursor, Key, value_end};
    pub use crate::limits::{
        MAX_EMPTY_CONTENT, MAX_EMPTY_FILE, MAX_PATH, MAX_THREADS, RECOGNISED_WITHIN, SHOWN_SKIPPED,
    };
    pub use crate::numbering::Numbering;
    pub use crate::pool::{Job, OrderedPool};
    pub use crate::rules::starts_as_document;
    pub use crate::schema::Visibility;
    pub use crate::spill::{NameSorter, WaitingBytes};
}
