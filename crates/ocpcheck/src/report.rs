//! The outcome of checking one document.

use crate::finding::{Cause, Code, Finding, Level, Listing};
use crate::halt::{Advice, Flaw, Halt, Reason};
use crate::rules::{Declared, Identity, Member};
use crate::schema::Version;
use serde::{Deserialize, Deserializer, Serialize};
use std::{fmt, io};

/// The verdict on a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// The document conforms.
    Pass,
    /// Under [`Options::partial`](crate::Options::partial): the document is cut off, with no error so far.
    Partial,
    /// The document has an error, or a warning under [`Options::deny_warnings`](crate::Options::deny_warnings).
    Fail,
    /// Fail-fast met an error, or the watcher ended the check. The counts are those so far.
    Stopped,
    /// There is no verdict. [`Report::reason`] and the one E001 say why.
    Unchecked,
}

/// How much a check took in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stats {
    /// Bytes read.
    pub bytes: u64,
    /// Items of the six top-level lists.
    pub records: u64,
    /// Records that the scanner accepted, so that they needed no tape.
    pub scanned: u64,
    /// Distinct ids that records define.
    pub ids: u64,
    /// Bytes written to the spill file.
    pub spilled: u64,
}

/// How much of a damaged document is lost. Each stretch has an E001.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lost {
    /// How many stretches of the input are lost. A missing comma is one of no bytes.
    pub stretches: u64,
    /// How many bytes they have.
    pub bytes: u64,
}

/// Something that a document which is cut off or damaged leaves unchecked. It prints as a phrase.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Pending {
    /// Whatever is still to be written.
    Rest,
    /// Whatever was lost.
    Lost,
    /// The rules that differ between versions. [`Options::expect_ocp`](crate::Options::expect_ocp) settles them.
    Version,
    /// References into these lists, which may still grow.
    References(#[serde(deserialize_with = "member_names")] Vec<&'static str>),
    /// References and joins into these lists, which have a loss or never ended.
    Incomplete(#[serde(deserialize_with = "member_names")] Vec<&'static str>),
    /// The rules that depend on these top-level members, which have not been read.
    Members(#[serde(deserialize_with = "member_names")] Vec<&'static str>),
}

fn member_names<'d, D: Deserializer<'d>>(names: D) -> Result<Vec<&'static str>, D::Error> {
    let names = Vec::<String>::deserialize(names)?;
    Ok(names.iter().filter_map(|name| Member::in_any_version(name.as_bytes())).map(Member::name).collect())
}

impl fmt::Display for Pending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Pending::Rest => out.write_str("whatever is still to be written"),
            Pending::Lost => out.write_str("whatever was lost"),
            Pending::Incomplete(lists) => {
                write!(out, "references into the lists that are not whole: {}", lists.join(", "))
            }
            Pending::Version => out.write_str("the rules that differ between versions, as 'ocp' has not been read"),
            Pending::References(lists) => {
                write!(out, "references into the lists that may still grow: {}", lists.join(", "))
            }
            Pending::Members(members) => write!(out, "the rules that depend on '{}'", members.join("' or '")),
        }
    }
}

/// How a check has ended.
#[derive(Serialize, Deserialize)]
pub(crate) enum Ending {
    Complete,
    Cut(Vec<Pending>),
    /// The check went past damage, the first of which has this flaw.
    Damaged {
        flaw: Flaw,
        advice: Option<Advice>,
        lost: Lost,
        pending: Vec<Pending>,
    },
    Stopped,
    /// The check ended with one E001. If there is no reason, the input is at fault.
    Refused {
        reason: Option<Reason>,
        advice: Option<Advice>,
        flaw: Option<Flaw>,
    },
}

impl Ending {
    /// Whether the input is cut off or has a syntax error.
    pub fn is_broken(&self) -> bool {
        match self {
            Ending::Refused { flaw, .. } => flaw.is_some_and(|flaw| flaw != Flaw::Empty),
            ending => matches!(ending, Ending::Cut(_) | Ending::Damaged { .. }),
        }
    }
}

/// The verdict on one document, and its findings. A long list of findings stays in the spill file until this is dropped.
pub struct Report {
    pub(crate) ending: Ending,
    /// The two large parts are boxed, because a report is moved many times on its way to the caller.
    pub(crate) declared: Box<Declared>,
    pub(crate) listing: Box<Listing>,
    pub(crate) stats: Stats,
    pub(crate) whole_until: Option<u64>,
    pub(crate) deny_warnings: bool,
    pub(crate) is_fragment: bool,
    pub(crate) uncompared_runs: u64,
}

impl Report {
    /// A report that says nothing else yet.
    pub(crate) fn new(ending: Ending, declared: Box<Declared>, listing: Box<Listing>) -> Self {
        let (stats, whole_until, deny_warnings, is_fragment, uncompared_runs) = Default::default();
        Self { ending, declared, listing, stats, whole_until, deny_warnings, is_fragment, uncompared_runs }
    }

    /// The verdict.
    pub fn status(&self) -> Status {
        match self.ending {
            Ending::Refused { reason: Some(_), .. } => Status::Unchecked,
            Ending::Refused { .. } | Ending::Damaged { .. } => Status::Fail,
            Ending::Stopped => Status::Stopped,
            _ if self.errors() > 0 || self.deny_warnings && self.warnings() > 0 => Status::Fail,
            Ending::Cut(_) => Status::Partial,
            Ending::Complete => Status::Pass,
        }
    }

    /// Whether the status is [`Status::Pass`] or [`Status::Partial`].
    pub fn is_ok(&self) -> bool {
        matches!(self.status(), Status::Pass | Status::Partial)
    }

    /// Why the status is [`Status::Unchecked`].
    pub fn reason(&self) -> Option<Reason> {
        if let Ending::Refused { reason, .. } = self.ending { reason } else { None }
    }

    /// What might get past the document's first E001.
    pub fn advice(&self) -> Option<Advice> {
        if let Ending::Refused { advice, .. } | Ending::Damaged { advice, .. } = self.ending { advice } else { None }
    }

    /// What went unchecked, because the document is damaged or is cut off under
    /// [`Options::partial`](crate::Options::partial).
    pub fn pending(&self) -> &[Pending] {
        if let Ending::Cut(pending) | Ending::Damaged { pending, .. } = &self.ending { pending } else { &[] }
    }

    /// How much is lost, if the document is damaged. The other findings are those of its whole records and members.
    pub fn lost(&self) -> Option<Lost> {
        if let Ending::Damaged { lost, .. } = self.ending { Some(lost) } else { None }
    }

    /// Whether the document has `run` or a list, but neither `producer` nor `privacy`, as most lines of a journal do.
    #[doc(hidden)]
    pub fn is_fragment(&self) -> bool {
        self.is_fragment
    }

    /// What is first wrong with a document that fails with E001. A journal's lost line is no flaw.
    pub fn flaw(&self) -> Option<Flaw> {
        match self.ending {
            Ending::Refused { flaw, .. } => flaw,
            Ending::Damaged { flaw, .. } => Some(flaw),
            _ => None,
        }
    }

    /// The version that the document declares, if that is a known one.
    pub fn version(&self) -> Option<Version> {
        self.declared.version
    }

    /// What the document says of itself and of who wrote it. `None` if there is no document: the input is no object,
    /// is refused, or has no whole member.
    pub fn identity(&self) -> Option<&Identity> {
        let is_document = self.declared.is_object && !matches!(self.ending, Ending::Refused { .. });
        is_document.then_some(&self.declared.identity)
    }

    /// The value of `ocp`, whatever it is, as JSON text. A long one is shortened.
    pub fn ocp_json(&self) -> Option<&str> {
        self.declared.ocp.as_deref()
    }

    /// The exact number of findings of each code that has any, in the order of the codes.
    pub fn counts(&self) -> impl Iterator<Item = (Code, u64)> {
        self.listing.counts.iter().map(|(&code, &count)| (code, count))
    }

    /// The exact number of errors.
    pub fn errors(&self) -> u64 {
        self.count(Level::Error)
    }

    /// The exact number of warnings.
    pub fn warnings(&self) -> u64 {
        self.count(Level::Warning)
    }

    fn count(&self, level: Level) -> u64 {
        self.counts().filter(|(code, _)| code.level() == level).map(|(_, count)| count).sum()
    }

    /// The first [`Options::max_findings`](crate::Options::max_findings) of each code, ordered by offset, code and path.
    /// An E001 is listed whatever the cap.
    /// An item is an error only if the spill file cannot be read back.
    pub fn findings(&self) -> impl Iterator<Item = io::Result<Finding>> {
        self.listing.findings().map(|finding| {
            finding.map_err(|halt| match *halt {
                Halt::Spill { error, .. } => error,
                other => io::Error::other(format!("{other:?}")),
            })
        })
    }

    /// The causes of the findings, largest first, then by code, pattern and constraint. No cap applies to them.
    pub fn causes(&self) -> &[Cause] {
        &self.listing.causes
    }

    /// How many findings a baseline has left out.
    pub fn baselined(&self) -> u64 {
        self.listing.excused.left_out
    }

    /// How many findings the baseline knows of that the document no longer has. It is 0 unless all of it was checked.
    pub fn baseline_unused(&self) -> u64 {
        let unused = self.listing.excused.known.saturating_sub(self.baselined());
        if matches!(self.ending, Ending::Complete) { unused } else { 0 }
    }

    /// The causes that have passed their known count. A baseline leaves out the first findings of a cause, so those
    /// that are listed may be old ones, and the new ones may stand before them.
    pub fn outgrown_causes(&self) -> impl Iterator<Item = &Cause> {
        self.listing.excused.outgrown.iter().filter_map(|&index| self.causes().get(index))
    }

    /// For an input that is cut off or has a syntax error, the offset just after the last whole record or top-level
    /// member before that. It is 0 if there is none. For a journal, the offset of the first line that is lost or cut off.
    pub fn whole_until(&self) -> Option<u64> {
        self.whole_until.filter(|_| self.reason().is_none())
    }

    /// Whether it is a flow document that a run can name, and that [`Flows`](crate::Flows) has not yet taken in.
    #[doc(hidden)]
    pub fn has_flow(&self) -> bool {
        self.declared.comparable.flow.is_some()
    }

    /// Whether the document is a flow, names one, or is in a slate. No other takes part in the rules across documents.
    #[doc(hidden)]
    pub fn concerns_others(&self) -> bool {
        let facts = &self.declared.comparable;
        facts.membership.is_some() || facts.run.is_some() || facts.flow.is_some() || facts.looks_like_flow
    }

    /// For a flow document, how many runs that name it came too early to be compared with it. Their reports may lack
    /// findings, or have some that this flow would have excused.
    pub fn uncompared_runs(&self) -> u64 {
        self.uncompared_runs
    }

    /// How much the check took in.
    pub fn stats(&self) -> Stats {
        self.stats
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Report")
            .field("status", &self.status())
            .field("counts", &self.listing.counts)
            .finish_non_exhaustive()
    }
}
