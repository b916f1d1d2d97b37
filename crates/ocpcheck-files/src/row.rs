//! What every format is told about a document.

use crate::Document;
use crate::hint::Hint;
use ocpcheck::{Advice, Cause, Code, Finding, Flaw, Pending, Reason, Report, Status};
use serde::Serialize;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::io;

/// A document with its report. Where a method takes `cap`, that many findings of each code are listed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Row<'a> {
    /// Where it comes from.
    pub document: &'a Document,
    /// Its positions count from the start of the document, not of the file.
    pub report: &'a Report,
}

#[derive(Serialize)]
struct Json<'a> {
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
    uncompared_runs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    whole_until: Option<u64>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pending: &'a [String],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<&'a str>,
    causes: Vec<Cause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<Vec<Finding>>,
}

fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// No cap hides why a document has E001.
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

    fn present(&self, mut finding: Finding) -> Finding {
        match (self.document.hint, self.report.flaw()) {
            // What the syntax error says would only mislead.
            (Some(Hint::Foreign(what)), Some(Flaw::Syntax)) => finding.message = format!("not JSON: {what}"),
            _ => finding.message.extend(self.advice(&finding).map(|advice| format!(" ({advice})"))),
        }
        self.document.place(finding)
    }

    /// What might get past a finding about the input as a whole.
    fn advice(&self, finding: &Finding) -> Option<Cow<'static, str>> {
        let (is_line, flaw) = (self.document.start.is_some(), self.report.flaw());
        let is_second = flaw == Some(Flaw::SecondDocument);
        let hint = self.document.hint.filter(|_| finding.path == "$" && Hint::could_explain(self.report));
        let advice = match (hint.filter(|_| flaw != Some(Flaw::Corrupt)), self.report.advice()) {
            (_, Some(Advice::MaxMemory(bytes))) => return Some(format!("use --max-memory {}MiB", bytes >> 20).into()),
            (_, Some(Advice::TempDir)) => "choose another folder with --temp-dir",
            (_, None) if self.document.is_journal => return None,
            (_, None) if is_line && self.report.is_fragment() && self.misses_member(finding) => {
                "if this file is a journal, check it with `validate --journal`, or name it *.ocp.journal"
            }
            _ if self.document.is_salvaged && is_second => {
                "if this is a journal, use --journal; JSON Lines cannot be salvaged as one document"
            }
            (Some(Hint::Array), _) if self.document.is_salvaged && flaw.is_none() => {
                "if this is an array of documents, make lines of it with `jq -c '.[]'`, and salvage each by itself"
            }
            _ if self.document.is_salvaged => return None,
            (Some(Hint::Array), _) if self.is_first_line() || !is_line && flaw.is_none() => {
                "if this is an array of documents, make lines of it with `jq -c '.[]'`, and use --lines"
            }
            (Some(Hint::Pretty), _) if is_line && flaw.is_some() || is_second => {
                "the input is pretty-printed; make one line of each document with `jq -c .`, and use --lines"
            }
            _ if is_second && finding.position.line == 1 => {
                "the documents share a line; give each its own with `jq -c .`, and use --lines"
            }
            (_, Some(Advice::SplitDocuments)) if !is_line && !self.document.may_grow => {
                "for a journal, use `ocpcheck assemble`; for one document a line, use --lines"
            }
            (_, Some(Advice::SplitDocuments)) if !is_line => {
                "for a journal, use --journal; for one document a line, use --lines"
            }
            (_, Some(Advice::Partial)) if !is_line && self.document.may_grow => {
                "`ocpcheck salvage` keeps what is whole; if it is still being written, use --partial"
            }
            (_, Some(Advice::Partial | Advice::Salvage)) if !is_line => "`ocpcheck salvage` keeps what is whole",
            (_, Some(Advice::Partial)) if self.document.may_grow => "if it is still being written, use --partial",
            _ => return None,
        };
        Some(advice.into())
    }

    /// Whether a finding says that the document lacks a top-level member.
    fn misses_member(&self, finding: &Finding) -> bool {
        finding.code == Code::E003 && self.report.ocp_json().is_none()
            || finding.code == Code::E010 && finding.path == "$"
    }

    fn is_first_line(&self) -> bool {
        self.document.start.is_some_and(|start| start.line == 1)
    }

    /// Whether it has E001 as a whole, which is then its only finding. A journal's lost lines are no refusal.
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

    /// Whether it was checked whole and conforms. These are the rows that `--quiet` leaves out.
    pub fn passes(&self) -> bool {
        self.report.status() == Status::Pass
    }

    /// How many findings are not listed.
    pub fn omitted(&self, cap: u64) -> u64 {
        self.report.counts().map(|(code, count)| count.saturating_sub(cap_of(code, cap))).sum()
    }

    /// Such as "1 error, 0 warnings".
    pub fn tally(&self) -> String {
        format!("{}, {}", plural(self.report.errors(), "error"), plural(self.report.warnings(), "warning"))
    }

    /// What a reader of the listed findings would not know otherwise, a sentence each.
    pub fn notes(&self, cap: u64) -> Vec<String> {
        self.notes_by_subject(cap).into_iter().map(|(_, note)| note).collect()
    }

    /// The [`notes`](Self::notes), each after a word that like notes of other documents share.
    #[doc(hidden)]
    pub fn notes_by_subject(&self, cap: u64) -> Vec<(&'static str, String)> {
        let mut notes = Vec::new();
        if self.omitted(cap) > 0 {
            let counts: Vec<_> = self.report.counts().map(|(code, count)| format!("{count} {code}")).collect();
            let omitted = plural(self.omitted(cap), "finding");
            notes
                .push(("omitted", format!("{omitted} not listed (see --max-findings); in all: {}", counts.join(", "))));
        }
        notes.extend((self.lost_lines() > 0).then(|| ("lost", self.note_on_lost_lines())));
        notes.extend(self.report.coded_notes().map(|(code, note)| (code.as_str(), note.into())));
        if self.report.status() == Status::Stopped {
            notes.push(("stopped", "stopped at the first error (--fail-fast); the counts are those so far".into()));
        }
        if self.report.status() == Status::Fail && self.report.errors() == 0 {
            notes.push(("denied", "the warnings fail the document (--deny-warnings)".into()));
        }
        if !self.report.pending().is_empty() {
            let hint =
                if self.report.pending_checks().contains(&Pending::Version) { " (see --expect-ocp)" } else { "" };
            let pending = self.report.pending().join("; ");
            notes.push(("partial", format!("the check was partial; not checked yet: {pending}{hint}")));
        }
        notes
    }

    fn note_on_lost_lines(&self) -> String {
        match self.document.hint {
            Some(Hint::Foreign(what)) => what.into(),
            Some(Hint::Pretty) => "the input is pretty-printed; make one line of each object with `jq -c .`".into(),
            _ => {
                let (lost, is_open) = (plural(self.lost_lines(), "line"), self.document.may_grow);
                let partial =
                    if is_open { ", and --partial forgives a last line that is still being written" } else { "" };
                format!("{lost} lost; `ocpcheck salvage` writes the other lines as a journal{partial}")
            }
        }
    }

    /// The row of the `json` format without its findings, for `serde_json`.
    pub fn summary(&self, cap: u64) -> impl Serialize + use<'a> {
        self.json_with(cap, None)
    }

    /// The whole row of the `json` format, for `serde_json`. It holds the listed findings in memory.
    pub fn json(&self, cap: u64) -> io::Result<impl Serialize + use<'a>> {
        Ok(self.json_with(cap, Some(self.findings(cap).collect::<io::Result<_>>()?)))
    }

    fn json_with(&self, cap: u64, findings: Option<Vec<Finding>>) -> Json<'a> {
        let report = self.report;
        Json {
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
            uncompared_runs: Some(report.uncompared_runs()).filter(|&runs| runs > 0),
            whole_until: self.whole_until(),
            pending: report.pending(),
            notes: report.notes().collect(),
            causes: self.causes().collect(),
            findings,
        }
    }
}
