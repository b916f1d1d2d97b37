//! The rules across documents, and the memory of each slate's first document that they need.

mod first;
mod parts;
mod scratch;
mod table;

pub use parts::{Firsts, Memberships};

use crate::halt::{self, Advice, Reason};
use crate::json::Position;
use crate::report::Ending;
use crate::rules::Membership;
use crate::{Code, Finding, Options, Report, machine};
use first::First;
use scratch::Room;
use std::io;
use table::{Lookup, Table};

/// The rules across documents: compares each document with the first of its slate (E194, X002).
///
/// ```
/// use ocpcheck::{Code, Slates, Validator};
///
/// let run = |id: &str, task: &str| format!(
///     r#"{{"ocp": "0.3", "producer": {{"name": "me", "capabilities": {{}}}}, "privacy": {{"profile": "full"}}, "nodes": [],
///         "run": {{"id": "{id}", "task": {{"id": "{task}"}}, "slate": {{"id": "s", "members": ["r1", "r2"]}}}}}}"#
/// );
/// let validator = Validator::default();
/// let mut slates = Slates::new(validator.options());
/// let reports = [run("r1", "t1"), run("r2", "t2")].map(|document| {
///     let mut report = validator.validate(document.as_bytes());
///     slates.compare(&mut report);
///     report
/// });
/// assert!(reports[0].is_ok());
/// assert_eq!(reports[1].counts().collect::<Vec<_>>(), [(Code::E194, 1)]);
/// ```
pub struct Slates {
    /// The packed [`First`] of each slate id.
    firsts: Table,
    /// Why a first document could not be kept. From then on, a slate that looks new may not be.
    failure: Option<String>,
    /// Set if another process does the comparing.
    deferred: Option<Memberships>,
    options: Options,
}

impl Slates {
    /// With no document seen yet.
    pub fn new(options: &Options) -> Self {
        let (max_memory, _) = machine::allows(options.max_memory, options.threads);
        let firsts = Table::new(Room::new(max_memory, options.temp_dir.clone()));
        Self { firsts, failure: None, deferred: None, options: options.clone() }
    }

    /// Adds to a report what comparing it finds, and returns the findings added, for a live report.
    ///
    /// Slates that outgrow their part of [`Options::max_memory`] spill to [`Options::temp_dir`]. If that folder is
    /// missing or full, this document and each later one of a new slate become unchecked.
    pub fn compare(&mut self, report: &mut Report) -> Vec<Finding> {
        self.compare_named(report, "")
    }

    /// Like [`compare`](Self::compare). A finding in a later document of the slate calls this one `name`.
    pub fn compare_named(&mut self, report: &mut Report, name: &str) -> Vec<Finding> {
        // A document that is cut off may yet declare another version, unless it has declared one or that is expected.
        let is_compared = report.listing.is_certain(Code::E194.bucket())
            && (self.options.reports(Code::E194) || self.options.reports(Code::X002));
        let membership = report.declared.membership.take().filter(|_| is_compared);
        if let Some(deferred) = &mut self.deferred {
            deferred.push(membership);
            return Vec::new();
        }
        let Some(membership) = membership else { return Vec::new() };
        let findings = self.differences(&membership, name).unwrap_or_else(|message| {
            report.ending = Ending::Refused { reason: Some(Reason::Spill), advice: Some(Advice::TempDir), flaw: None };
            report.listing.clear();
            vec![(Finding::new(Code::E001, Position::START, "$".into(), message), "$".into())]
        });
        let is_listed = |(finding, pattern): &(Finding, String)| {
            self.options.reports(finding.code) && report.listing.add(finding.clone(), pattern)
        };
        findings.into_iter().filter(is_listed).map(|(finding, _)| finding).collect()
    }

    /// The bytes in use, which belong in [`Options::reserved_memory`] if the budget is tight.
    pub fn memory(&self) -> u64 {
        self.firsts.memory() as u64
    }

    /// Compares a document with the first of its slate, or keeps it as the first. An error is the message of an E001.
    fn differences(&mut self, membership: &Membership, name: &str) -> Result<Vec<(Finding, String)>, String> {
        match self.firsts.find(&membership.slate).map_err(|error| self.cannot_spill(&error))? {
            Lookup::Found(packed) => return Ok(First::unpack(&packed).differences(membership)),
            Lookup::Missing(vacancy) if self.failure.is_none() => {
                let kept = self.firsts.insert(vacancy, &membership.slate, &First::pack(membership, name));
                self.failure = kept.err().map(|error| self.cannot_spill(&error));
            }
            Lookup::Missing(_) => {}
        }
        self.failure.clone().map_or(Ok(Vec::new()), Err)
    }

    fn cannot_spill(&self, error: &io::Error) -> String {
        halt::cannot_spill(&self.firsts.room.folder, error)
    }
}

impl std::fmt::Debug for Slates {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Slates").field("memory", &self.memory()).finish_non_exhaustive()
    }
}
