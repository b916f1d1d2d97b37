//! Compares each document with the first of its slate (E194, X002).

use super::amend::describe;
use super::table::SpillingTable;
use crate::finding::Collector;
use crate::json::{Path, text};
use crate::limits::{SHOWN_NAME_END, SHOWN_NAME_START};
use crate::rules::Membership;
use crate::schema::Visibility;
use crate::spill::{Pack, Unpacker};
use crate::{Code, Finding, Options, Report};
use std::borrow::Cow;
use std::fmt;

/// Compares each document with the first of its slate (E194, X002).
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
    /// For each slate id, the packed [`Membership`] of its first document, without that id.
    firsts: SpillingTable,
    /// Why a first document could not be kept. From then on, a slate that looks new may not be.
    failure: Option<String>,
    /// Whether the options report E194 or X002.
    is_wanted: bool,
}

impl Slates {
    /// Starts with no document seen.
    pub fn new(options: &Options) -> Self {
        let firsts = SpillingTable::new(options.allowed().0, options.temp_dir.clone());
        Self { firsts, failure: None, is_wanted: options.reports(Code::E194) || options.reports(Code::X002) }
    }

    /// Adds to a report what comparing it finds, and returns the findings added, for a live report.
    ///
    /// Slates that outgrow their part of [`Options::max_memory`] spill to [`Options::temp_dir`]. If that folder is
    /// missing or full, this document and each later one of a new slate become unchecked.
    pub fn compare(&mut self, report: &mut Report) -> Vec<Finding> {
        let Some(mut membership) = report.declared.comparable.membership.take().filter(|_| self.is_wanted) else {
            return Vec::new();
        };
        let slate = std::mem::take(&mut membership.slate);
        let first = match self.failure {
            None => self.firsts.get_or_insert(&slate, |out| out.put(&membership)),
            Some(_) => self.firsts.get(&slate),
        };
        match first {
            Ok(Some(first)) => report.amend(|findings| {
                compare(&slate, &Unpacker(&first).take(), &membership, findings);
                Ok(())
            }),
            Ok(None) => self.failure.as_ref().map_or_else(Vec::new, |failure| report.refuse(failure)),
            Err(halt) => report.refuse(self.failure.insert(describe(&halt))),
        }
    }

    /// The bytes that the slates take, which the caller leases from the budget.
    #[doc(hidden)]
    pub fn memory(&self) -> u64 {
        self.firsts.memory() as u64
    }
}

impl fmt::Debug for Slates {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Slates").field("memory", &self.memory()).finish_non_exhaustive()
    }
}

impl Report {
    /// Gives a document that is in a slate the name by which findings in later ones call it.
    #[doc(hidden)]
    pub fn name_in_slate<'n>(&mut self, name: impl FnOnce() -> Cow<'n, str>) {
        if let Some(membership) = &mut self.declared.comparable.membership {
            membership.name = shortened(&name()).into();
        }
    }
}

/// Reports how a `later` document of a `slate` differs from its `first`.
fn compare(slate: &[u8], first: &Membership, later: &Membership, findings: &mut Collector<'_>) {
    let mut add =
        |code: Code, path: &Path<'_>, message| findings.add(later.position.into(), code.bucket().at(path), message);
    let run = Path::Root.key("run");
    let slate = || Visibility::ID.show_brief(slate);
    let name = || match first.name.as_bytes() {
        [] => String::new(),
        text => format!(", {}", text::Quoted { text, limit: text.len() }),
    };
    for (key, expected, found) in
        [("id", &first.task, &later.task), ("base_commit", &first.base_commit, &later.base_commit)]
    {
        if expected != found {
            let place = Visibility::at("run.task").member(key.as_bytes());
            let (expected, found) = (place.show_brief(expected), place.show_brief(found));
            let first = format!("the first document of slate {}{}", slate(), name());
            let message = format!("expected {expected}, as in {first}; found {found}");
            add(Code::E194, &run.key("task").key(key), message);
        }
    }
    if first.digest != later.digest {
        let message = format!("expected slate {} to be the same as in its first document{}", slate(), name());
        add(Code::X002, &run.key("slate"), message);
    }
}

/// A document's name without the middle of a long one.
fn shortened(name: &str) -> Cow<'_, str> {
    let mut offsets = name.char_indices().map(|(offset, _)| offset);
    match (offsets.nth(SHOWN_NAME_START), offsets.nth_back(SHOWN_NAME_END - 1)) {
        (Some(start), Some(end)) => format!("{}…{}", &name[..start], &name[end..]).into(),
        _ => name.into(),
    }
}
