//! What a row has to say beside its findings, as data. `wording.rs` has the words.

use crate::Document;
use crate::hint::{Foreign, Hint};
use ocpcheck::{Advice, Cause, Code, Finding, Flaw, Lost, Pending, Report};

/// What might get past a finding about the input as a whole.
#[derive(Clone, Copy)]
pub(crate) enum Remedy {
    /// A budget of this many bytes would do.
    MoreMemory(u64),
    OtherTempDir,
    /// A line of JSON Lines looks like a line of a journal.
    CheckAsJournal,
    /// A salvage met an array of documents.
    SalvageEachItem,
    SplitArray,
    UndoPrettyPrinting,
    /// Several documents share one line.
    SplitLine,
    /// A rewrite met a second document.
    AssembleOrLines,
    /// A check met a second document.
    JournalOrLines,
    SalvageOrPartial,
    Salvage,
    Partial,
}

impl Remedy {
    pub fn of(finding: &Finding, document: &Document, report: &Report) -> Option<Self> {
        let (is_line, flaw) = (document.start.is_some(), report.flaw());
        let is_first_line = document.start.is_some_and(|start| start.line == 1);
        let is_second = flaw == Some(Flaw::SecondDocument);
        let hint = document.hint.filter(|_| is_at_root(finding) && Hint::could_explain(report));
        Some(match (hint.filter(|_| flaw != Some(Flaw::Corrupt)), report.advice()) {
            (_, Some(Advice::MaxMemory(bytes))) => Self::MoreMemory(bytes),
            (_, Some(Advice::TempDir)) => Self::OtherTempDir,
            (_, None) if document.is_journal => return None,
            (_, None) if is_line && report.is_fragment() && misses_member(finding, report) => Self::CheckAsJournal,
            (Some(Hint::Array), _) if document.is_salvaged && flaw.is_none() => Self::SalvageEachItem,
            _ if document.is_salvaged => return None,
            (Some(Hint::Array), _) if is_first_line || !is_line && flaw.is_none() => Self::SplitArray,
            (Some(Hint::Pretty), _) if is_line && flaw.is_some() || is_second => Self::UndoPrettyPrinting,
            _ if is_second && finding.position.line == 1 => Self::SplitLine,
            (_, Some(Advice::SplitDocuments)) if !is_line && !document.may_grow => Self::AssembleOrLines,
            (_, Some(Advice::SplitDocuments)) if !is_line => Self::JournalOrLines,
            (_, Some(Advice::Partial)) if !is_line && document.may_grow => Self::SalvageOrPartial,
            (_, Some(Advice::Partial | Advice::Salvage)) if !is_line => Self::Salvage,
            (_, Some(Advice::Partial)) if document.may_grow => Self::Partial,
            _ => return None,
        })
    }
}

fn is_at_root(finding: &Finding) -> bool {
    finding.steps().next().is_none()
}

/// Whether a finding says that the document lacks a top-level member.
fn misses_member(finding: &Finding, report: &Report) -> bool {
    finding.code == Code::E003 && report.ocp_json().is_none() || finding.code == Code::E010 && is_at_root(finding)
}

/// Something that a reader of a row's listed findings would not know otherwise.
#[doc(hidden)]
pub enum Note<'a> {
    /// The cap leaves out `omitted` of the findings that `counts` has by code.
    Omitted { omitted: u64, counts: Vec<(Code, u64)> },
    /// A journal has lost lines, of which the last may still be being written if the journal `may_grow`.
    LostLines { count: u64, may_grow: bool },
    /// A journal has lost lines, because it is another kind of file.
    Foreign(Foreign),
    /// A journal has lost lines, because its objects are spread over several.
    PrettyPrinted,
    /// So many causes, of which this is the largest, have passed the count that the baseline knows of.
    Outgrown { largest: &'a Cause, causes: u64 },
    /// The check stopped at the first error.
    Stopped,
    /// The document fails for its warnings alone.
    WarningsDenied,
    /// The document is cut off, and the checks in `pending` could not be made.
    Partial { pending: &'a [Pending] },
    /// The document is damaged, and the checks in `pending` could not be made.
    Damaged { lost: Lost, pending: &'a [Pending] },
}

impl Note<'_> {
    /// A word that like notes of other documents share.
    pub fn subject(&self) -> &'static str {
        match self {
            Note::Omitted { .. } => "omitted",
            Note::Damaged { .. } | Note::LostLines { .. } | Note::Foreign(_) | Note::PrettyPrinted => "lost",
            Note::Outgrown { .. } => "outgrown",
            Note::Stopped => "stopped",
            Note::WarningsDenied => "denied",
            Note::Partial { .. } => "partial",
        }
    }
}
