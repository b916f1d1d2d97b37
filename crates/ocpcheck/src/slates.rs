use crate::halt::{Advice, Reason};
use crate::json::Position;
use crate::report::Ending;
use crate::rules::Firsts;
use crate::{Code, Finding, Options, Report};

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
    firsts: Firsts,
    options: Options,
}

/// The slates may take one part in this many of `max_memory`.
const SHARE: u64 = 8;

impl Slates {
    /// With no document seen yet.
    pub fn new(options: &Options) -> Self {
        Self { firsts: Firsts::default(), options: options.clone() }
    }

    /// Adds to a report what comparing it finds, and returns the findings added, for a live report.
    ///
    /// If the slates have filled an eighth of [`Options::max_memory`], a document of a new one becomes unchecked.
    pub fn compare(&mut self, report: &mut Report) -> Vec<Finding> {
        // A document that is cut off may yet declare another version, unless it has declared one or that is expected.
        let Some(membership) =
            report.declared.membership.take().filter(|_| report.listing.is_certain(Code::E194.bucket()))
        else {
            return Vec::new();
        };
        let room = usize::try_from(self.options.max_memory / SHARE).unwrap_or(usize::MAX);
        let mut findings = self.firsts.compare(membership, room).unwrap_or_else(|| {
            let advice = Advice::MaxMemory((2 * self.options.max_memory).next_multiple_of(1 << 20));
            report.ending = Ending::Refused { reason: Some(Reason::Memory), advice: Some(advice), flaw: None };
            report.listing.clear();
            let message =
                "the memory budget is too small to remember one more slate; twice the budget holds twice as many";
            vec![Finding::new(Code::E001, Position::START, "$".into(), message.into())]
        });
        findings.retain(|finding| self.options.reports(finding.code) && report.listing.add(finding.clone()));
        findings
    }

    /// Like [`compare`](Self::compare). A finding in a later document of the slate calls this one `name`.
    pub fn compare_named(&mut self, report: &mut Report, _name: &str) -> Vec<Finding> {
        self.compare(report)
    }

    /// The bytes in use, which belong in [`Options::reserved_memory`] if the budget is tight.
    pub fn memory(&self) -> u64 {
        self.firsts.bytes as u64
    }
}

impl std::fmt::Debug for Slates {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Slates").field("memory", &self.memory()).finish_non_exhaustive()
    }
}
