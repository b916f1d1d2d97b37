//! What every format is told about a document.

use crate::Document;
use crate::advice::{Note, Remedy};
use crate::hint::Hint;
use crate::wording::{self, plural};
use ocpcheck::{Cause, Code, Finding, Flaw, FlowIdentity, Identity, Lost, ProducerIdentity, Reason, Report, Status};
use serde::Serialize;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::num::NonZero;

/// A document with its report. Where a method takes `cap`, that many findings of each code are listed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Row<'a> {
    /// Where the document comes from.
    pub document: &'a Document,
    /// The document's report. Its positions count from the start of the document, not of the file.
    pub report: &'a Report,
}

/// How many findings of a code are listed. No cap hides why a document has E001.
fn cap_of(code: Code, cap: u64) -> u64 {
    cap.max((code == Code::E001).into())
}

impl<'a> Row<'a> {
    /// The findings, placed in the file, with advice in the words of the command's flags.
    pub fn findings(&self, cap: u64) -> impl Iterator<Item = io::Result<Finding>> {
        let mut seen = HashMap::new();
        let within_cap = move |finding: &io::Result<Finding>| {
            finding.as_ref().map_or(true, |finding| {
                *seen.entry(finding.code).and_modify(|seen| *seen += 1).or_insert(1) <= cap_of(finding.code, cap)
            })
        };
        self.report.findings().filter(within_cap).map(|finding| Ok(self.present(finding?)))
    }

    /// The causes, largest first, each with its [`first`](Self::first) finding.
    pub fn causes(&self) -> impl Iterator<Item = Cause> {
        self.report.causes().iter().cloned().map(|mut cause| {
            cause.first = self.present(cause.first);
            cause
        })
    }

    /// The first finding of one of the report's causes, placed and advised like the [`findings`](Self::findings).
    #[doc(hidden)]
    pub fn first(&self, cause: &Cause) -> Finding {
        self.present(cause.first.clone())
    }

    /// [`Report::whole_until`], counted from the start of the file.
    pub fn whole_until(&self) -> Option<u64> {
        Some(self.report.whole_until()? + self.document.start.map_or(0, |start| start.offset))
    }

    /// Places a finding in the file, and adds the words of its remedy.
    fn present(&self, mut finding: Finding) -> Finding {
        let is_first = |cause: &Cause| cause.code == Code::E001 && cause.first.position == finding.position;
        if self.report.lost().is_some() && !(finding.code == Code::E001 && self.report.causes().iter().any(is_first)) {
            // Hints and advice are about the first damage.
        } else if let (Some(Hint::Foreign(kind)), Some(Flaw::Syntax)) = (self.document.hint, self.report.flaw()) {
            // What the syntax error says would only mislead.
            finding.message = format!("not JSON: {}", wording::foreign(kind));
        } else if let Some(remedy) = Remedy::of(&finding, self.document, self.report) {
            finding.message += &format!(" ({})", wording::remedy(remedy));
        }
        self.document.place(finding)
    }

    /// Whether the document is damaged or unchecked, and so has E001. A journal's lost lines do not count.
    #[doc(hidden)]
    pub fn is_refused(&self) -> bool {
        self.report.flaw().is_some() || self.report.reason().is_some()
    }

    /// How many lines of a journal are E001.
    #[doc(hidden)]
    pub fn lost_lines(&self) -> u64 {
        if self.is_refused() { 0 } else { self.e001() }
    }

    pub(crate) fn e001(&self) -> u64 {
        self.report.counts().find(|&(code, _)| code == Code::E001).map_or(0, |(_, count)| count)
    }

    /// Whether the document was checked whole and conforms. These are the rows that `--quiet` leaves out.
    pub fn passes(&self) -> bool {
        self.report.status() == Status::Pass
    }

    /// How many findings are not listed.
    #[doc(hidden)]
    pub fn omitted(&self, cap: u64) -> u64 {
        self.report.counts().map(|(code, count)| count.saturating_sub(cap_of(code, cap))).sum()
    }

    /// The counts in words, such as "1 error, 0 warnings".
    #[doc(hidden)]
    pub fn tally(&self) -> String {
        format!("{}, {}", plural(self.report.errors(), "error"), plural(self.report.warnings(), "warning"))
    }

    /// What a reader of the listed findings would not know otherwise, a sentence each.
    #[doc(hidden)]
    pub fn notes(&self, cap: u64) -> Vec<Note<'a>> {
        let (report, omitted, mut notes) = (self.report, self.omitted(cap), Vec::new());
        if omitted > 0 {
            notes.push(Note::Omitted { omitted, counts: report.counts().collect() });
        }
        if self.lost_lines() > 0 {
            notes.push(match self.document.hint {
                Some(Hint::Foreign(kind)) => Note::Foreign(kind),
                Some(Hint::Pretty) => Note::PrettyPrinted,
                _ => Note::LostLines { count: self.lost_lines(), may_grow: self.document.may_grow },
            });
        }
        notes.extend(self.outgrown_note());
        match report.status() {
            Status::Stopped => notes.push(Note::Stopped),
            Status::Fail if report.errors() == 0 => notes.push(Note::WarningsDenied),
            _ => {}
        }
        match (report.lost(), report.pending()) {
            (Some(lost), pending) if report.identity().is_some() => notes.push(Note::Damaged { lost, pending }),
            (None, pending @ [_, ..]) => notes.push(Note::Partial { pending }),
            _ => {}
        }
        notes
    }

    fn outgrown_note(&self) -> Option<Note<'a>> {
        let mut causes = self.report.outgrown_causes();
        Some(Note::Outgrown { largest: causes.next()?, causes: 1 + causes.count() as u64 })
    }

    /// The row of the `json` format without its findings, for `serde_json`.
    #[doc(hidden)]
    pub fn summary(&self, cap: u64) -> impl Serialize + use<'a> {
        self.json_row(cap, None)
    }

    /// The whole row of the `json` format, for `serde_json`. It holds the listed findings in memory.
    #[doc(hidden)]
    pub fn json(&self, cap: u64) -> io::Result<impl Serialize + use<'a>> {
        Ok(self.json_row(cap, Some(self.findings(cap).collect::<io::Result<_>>()?)))
    }

    fn json_row(&self, cap: u64, findings: Option<Vec<Finding>>) -> JsonRow<'a> {
        let (report, identity) = (self.report, self.report.identity());
        JsonRow {
            path: self.document.name(),
            ocp: report.ocp_json().and_then(|json| serde_json::from_str(json).ok()),
            ok: report.is_ok(),
            errors: report.errors(),
            warnings: report.warnings(),
            status: report.status(),
            reason: report.reason(),
            counts: report.counts().collect(),
            omitted: self.omitted(cap),
            baselined: report.baselined(),
            baseline_unused: NonZero::new(report.baseline_unused()),
            kind: identity.map(|identity| if identity.is_flow() { "flow" } else { "run" }),
            run_id: identity.and_then(Identity::run_id),
            started_at: identity.and_then(Identity::started_at),
            producer: identity.and_then(Identity::producer),
            flow: identity.and_then(Identity::flow),
            uncompared_runs: NonZero::new(report.uncompared_runs()),
            whole_until: self.whole_until(),
            lost: report.lost(),
            pending: report.pending().iter().map(ToString::to_string).collect(),
            notes: self.outgrown_note().map(|note| [note.to_string()]),
            causes: self.causes().collect(),
            findings,
        }
    }
}

/// A row of the `json` format. docs/reports.md describes its fields.
#[derive(Serialize)]
struct JsonRow<'a> {
    path: Cow<'a, str>,
    ocp: Option<&'a RawValue>,
    ok: bool,
    errors: u64,
    warnings: u64,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
    counts: BTreeMap<Code, u64>,
    omitted: u64,
    baselined: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline_unused: Option<NonZero<u64>>,
    kind: Option<&'static str>,
    run_id: Option<&'a str>,
    started_at: Option<&'a str>,
    producer: Option<&'a ProducerIdentity>,
    flow: Option<&'a FlowIdentity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uncompared_runs: Option<NonZero<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    whole_until: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lost: Option<Lost>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pending: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notes: Option<[String; 1]>,
    causes: Vec<Cause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<Vec<Finding>>,
}
