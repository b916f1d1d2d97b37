//! What a reporter is told about a document: where it stands among the inputs, and its report.

mod advice;

pub use advice::Note;

use crate::content::hint::Hint;
use crate::wording::plural;
use crate::{Input, Kind, Start};
use ocpcheck::{Cause, Code, Finding, FlowIdentity, Identity, Lost, ProducerIdentity, Reason, Report, Status};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io;
use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

/// Where a document comes from: a whole input, or one line of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Document {
    /// The input's path or name.
    #[serde(serialize_with = "pack_path", deserialize_with = "unpack_path")]
    pub path: Arc<Path>,
    /// Where the document starts, if it is a line of a JSON Lines file.
    pub start: Option<Start>,
    /// Whether offsets can be looked up in the file at `path`.
    pub is_plain_file: bool,
    /// Whether more of the document could still be written. It is false for a line that has ended.
    pub may_grow: bool,
    /// Whether it is the document of a journal, in whose lines its findings stand.
    pub is_journal: bool,
    /// What the input's first bytes suggest, if that could explain the report.
    pub(crate) hint: Option<Hint>,
    /// False if `path` is only a name that was given to a stream.
    #[doc(hidden)]
    pub has_path: bool,
    /// Whether the report is that of a salvage, so that advice names only the flags which that has.
    pub(crate) is_salvaged: bool,
}

impl Document {
    pub(crate) fn whole(path: Arc<Path>, is_plain_file: bool) -> Self {
        Self {
            path,
            start: None,
            is_plain_file,
            may_grow: true,
            is_journal: false,
            hint: None,
            has_path: true,
            is_salvaged: false,
        }
    }

    /// The document of a whole input, which has not been opened.
    pub(crate) fn of(input: &Input) -> Self {
        let is_journal = input.kind() == Kind::Journal;
        Self { has_path: input.has_path, is_journal, ..Self::whole(input.path.clone(), false) }
    }

    /// The path as text.
    pub fn file(&self) -> Cow<'_, str> {
        self.path.to_string_lossy()
    }

    /// What reports call the document: the path, with `:LINE` in JSON Lines.
    pub fn name(&self) -> Cow<'_, str> {
        self.start.map_or_else(|| self.file(), |start| format!("{}:{}", self.file(), start.line).into())
    }

    /// Makes a finding's position count from the start of the file.
    pub fn place(&self, mut finding: Finding) -> Finding {
        if let Some(start) = self.start {
            finding.position.line = start.line;
            finding.position.column += start.indent;
            finding.position.offset += start.offset;
        }
        finding
    }
}

/// A `Path` would refuse to be packed unless it is UTF-8.
fn pack_path<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    path.as_os_str().serialize(out)
}

fn unpack_path<'d, D: Deserializer<'d>>(packed: D) -> Result<Arc<Path>, D::Error> {
    Ok(Path::new(&OsString::deserialize(packed)?).into())
}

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

    /// Whether the document is damaged or unchecked, and so has E001. A journal's lost lines do not count.
    #[doc(hidden)]
    pub fn is_refused(&self) -> bool {
        self.report.flaw().is_some() || self.report.reason().is_some()
    }

    /// How many lines of a journal are E001.
    pub(crate) fn lost_lines(&self) -> u64 {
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
            notes: self.note_on_baseline().map(|note| [note]),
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

/// Receives the results of a [`Run`](crate::Run), on the caller's thread. An error ends the run.
///
/// A closure that takes a [`Row`] is one.
pub trait Reporter {
    /// What reporting can fail with.
    type Error;

    /// Receives a document that has been checked, and compared with the others.
    fn row(&mut self, row: &Row<'_>) -> Result<(), Self::Error>;

    /// Whether to call [`finding`](Self::finding).
    fn is_live(&self) -> bool {
        false
    }

    /// Whether rows may be kept back until the inputs end, which they are from the first run whose findings a later
    /// flow could change. If not, a run is compared only with the flows before it, and a flow that comes too late has
    /// [`uncompared_runs`](ocpcheck::Report::uncompared_runs).
    fn can_wait(&self) -> bool {
        true
    }

    /// Receives a finding once it is certain, placed in its file. An E001 comes only with the row, unless it is a
    /// syntax error or a journal's lost line.
    fn finding(&mut self, _document: &Document, _finding: &Finding) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Writes buffered output. It is called when what comes next may take long.
    fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }

    /// The bytes that the reporter keeps from row to row. They are taken out of the budget for a large document.
    fn memory(&self) -> u64 {
        0
    }
}

impl<E, F: FnMut(&Row<'_>) -> Result<(), E>> Reporter for F {
    type Error = E;

    fn row(&mut self, row: &Row<'_>) -> Result<(), E> {
        self(row)
    }
}
