//! What every format is told about a document.

use crate::Document;
use crate::advice::{Note, Remedy};
use crate::hint::Hint;
use crate::wording::{self, plural};
use ocpcheck::{Cause, Code, Finding, Flaw, Identity, Pending, Report, Status};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;
use std::collections::{BTreeMap, HashMap};
use std::io;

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
    pub fn first(&self, cause: &Cause) -> Finding {
        self.present(cause.first.clone())
    }

    /// [`Report::whole_until`], counted from the start of the file.
    pub fn whole_until(&self) -> Option<u64> {
        Some(self.report.whole_until()? + self.document.start.map_or(0, |start| start.offset))
    }

    /// Places a finding in the file, and adds the words of its remedy.
    fn present(&self, mut finding: Finding) -> Finding {
        if let (Some(Hint::Foreign(kind)), Some(Flaw::Syntax)) = (self.document.hint, self.report.flaw()) {
            // What the syntax error says would only mislead.
            finding.message = format!("not JSON: {}", wording::foreign(kind));
        } else if let Some(remedy) = Remedy::of(&finding, self.document, self.report) {
            finding.message += &format!(" ({})", wording::remedy(remedy));
        }
        self.document.place(finding)
    }

    /// Whether the document has E001 as a whole, which is then its only finding. A journal's lost lines are no refusal.
    pub fn is_refused(&self) -> bool {
        self.report.flaw().is_some() || self.report.reason().is_some()
    }

    /// How many lines of a journal are E001.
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
    pub fn omitted(&self, cap: u64) -> u64 {
        self.report.counts().map(|(code, count)| count.saturating_sub(cap_of(code, cap))).sum()
    }

    /// The counts in words, such as "1 error, 0 warnings".
    pub fn tally(&self) -> String {
        format!("{}, {}", plural(self.report.errors(), "error"), plural(self.report.warnings(), "warning"))
    }

    /// What a reader of the listed findings would not know otherwise, a sentence each.
    pub fn notes(&self, cap: u64) -> Vec<String> {
        self.typed_notes(cap).iter().map(wording::note).collect()
    }

    /// The [`notes`](Self::notes) as data.
    #[doc(hidden)]
    pub fn typed_notes(&self, cap: u64) -> Vec<Note<'a>> {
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
        if !report.pending().is_empty() {
            let lacks_version = report.pending_checks().contains(&Pending::Version);
            notes.push(Note::Partial { pending: report.pending(), lacks_version });
        }
        notes
    }

    fn outgrown_note(&self) -> Option<Note<'a>> {
        let mut causes = self.report.outgrown_causes();
        Some(Note::Outgrown { largest: causes.next()?, causes: 1 + causes.count() as u64 })
    }

    /// The row of the `json` format without its findings, for `serde_json`.
    pub fn summary(&self, cap: u64) -> impl Serialize + use<'a> {
        JsonRow { row: *self, cap, findings: None }
    }

    /// The whole row of the `json` format, for `serde_json`. It holds the listed findings in memory.
    pub fn json(&self, cap: u64) -> io::Result<impl Serialize + use<'a>> {
        Ok(JsonRow { row: *self, cap, findings: Some(self.findings(cap).collect::<io::Result<_>>()?) })
    }

    /// Adds the members of the [`summary`](Self::summary) to an object that is being written.
    #[doc(hidden)]
    pub fn write_members<M: Members>(&self, cap: u64, object: &mut M) -> Result<(), M::Error> {
        let report = self.report;
        object.member("path", &self.document.name())?;
        object.raw_member("ocp", report.ocp_json().and_then(|json| serde_json::from_str(json).ok()))?;
        object.member("ok", &report.is_ok())?;
        object.member("errors", &report.errors())?;
        object.member("warnings", &report.warnings())?;
        object.member("status", &report.status())?;
        object.member_if_any("reason", report.reason())?;
        object.member("counts", &report.counts().collect::<BTreeMap<_, _>>())?;
        object.member("omitted", &self.omitted(cap))?;
        object.member("baselined", &report.baselined())?;
        object.member_if_any("baseline_unused", Some(report.baseline_unused()).filter(|&count| count > 0))?;
        let identity = report.identity();
        object.member("kind", &identity.map(|identity| if identity.is_flow() { "flow" } else { "run" }))?;
        object.member("run_id", &identity.and_then(Identity::run_id))?;
        object.member("started_at", &identity.and_then(Identity::started_at))?;
        object.member("producer", &identity.and_then(Identity::producer))?;
        object.member("flow", &identity.and_then(Identity::flow))?;
        object.member_if_any("uncompared_runs", Some(report.uncompared_runs()).filter(|&runs| runs > 0))?;
        object.member_if_any("whole_until", self.whole_until())?;
        object.member_if_any("pending", Some(report.pending()).filter(|pending| !pending.is_empty()))?;
        object.member_if_any("notes", self.outgrown_note().map(|note| [wording::note(&note)]))?;
        object.member("causes", &self.causes().collect::<Vec<_>>())
    }
}

/// A JSON object that is being written. Unlike a `Serialize`, a row leaves it open, so that findings can be streamed.
#[doc(hidden)]
pub trait Members {
    type Error;

    fn member(&mut self, name: &str, value: &impl Serialize) -> Result<(), Self::Error>;

    /// Writes a member whose value is JSON text already, or else null.
    fn raw_member(&mut self, name: &str, value: Option<&RawValue>) -> Result<(), Self::Error>;

    /// Writes a member that is left out if it has no value.
    fn member_if_any(&mut self, name: &str, value: Option<impl Serialize>) -> Result<(), Self::Error> {
        value.map_or(Ok(()), |value| self.member(name, &value))
    }
}

struct SerdeObject<M>(M);

impl<M: SerializeMap> Members for SerdeObject<M> {
    type Error = M::Error;

    fn member(&mut self, name: &str, value: &impl Serialize) -> Result<(), M::Error> {
        self.0.serialize_entry(name, value)
    }

    fn raw_member(&mut self, name: &str, value: Option<&RawValue>) -> Result<(), M::Error> {
        self.0.serialize_entry(name, &value)
    }
}

struct JsonRow<'a> {
    row: Row<'a>,
    cap: u64,
    findings: Option<Vec<Finding>>,
}

impl Serialize for JsonRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = SerdeObject(serializer.serialize_map(None)?);
        self.row.write_members(self.cap, &mut object)?;
        object.member_if_any("findings", self.findings.as_ref())?;
        object.0.end()
    }
}
