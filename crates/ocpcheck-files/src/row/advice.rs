//! What a row has to say beside its findings: advice on a finding, and notes.
//!
//! The words name the flags of the `ocpcheck` command. They are here, and not in each front end, because Python's
//! reports are the command's, byte for byte.

use super::Row;
use crate::content::hint::Hint;
use crate::wording::{OTHER_TEMP_DIR, more_memory, plural};
use ocpcheck::{Advice, Cause, Code, Finding, Flaw, Pending, Status};

/// Something that a reader of a row's listed findings would not know otherwise.
pub struct Note {
    /// A word that like notes of other documents share.
    pub subject: &'static str,
    /// The note as a sentence.
    pub text: String,
}

impl Row<'_> {
    /// Places a finding in the file, and adds what might get past it.
    pub(super) fn present(&self, mut finding: Finding) -> Finding {
        let is_first = |cause: &Cause| cause.code == Code::E001 && cause.first.position == finding.position;
        if self.report.lost().is_some() && !(finding.code == Code::E001 && self.report.causes().iter().any(is_first)) {
            // Hints and advice are about the first damage.
        } else if let (Some(Hint::Foreign(sentence)), Some(Flaw::Syntax)) = (&self.document.hint, self.report.flaw()) {
            // What the syntax error says would only mislead.
            finding.message = format!("not JSON: {sentence}");
        } else if let Some(Advice::MaxMemory(bytes)) = self.report.advice() {
            finding.message += &format!(" ({})", more_memory(bytes));
        } else if let Some(remedy) = self.remedy(&finding) {
            finding.message += &format!(" ({remedy})");
        }
        self.document.place(finding)
    }

    /// What might get past a finding about the input as a whole.
    fn remedy(&self, finding: &Finding) -> Option<&'static str> {
        let (document, report, is_at_root) = (self.document, self.report, finding.steps().next().is_none());
        let (is_line, flaw) = (document.start.is_some(), report.flaw());
        let is_first_line = document.start.is_some_and(|start| start.line == 1);
        let is_second = flaw == Some(Flaw::SecondDocument);
        let misses_member =
            finding.code == Code::E003 && report.ocp_json().is_none() || finding.code == Code::E010 && is_at_root;
        let hint = document.hint.as_ref().filter(|_| is_at_root && Hint::could_explain(report));
        Some(match (hint.filter(|_| flaw != Some(Flaw::Corrupt)), report.advice()) {
            (_, Some(Advice::TempDir)) => OTHER_TEMP_DIR,
            (_, None) if document.is_journal => return None,
            (_, None) if is_line && report.is_fragment() && misses_member => {
                "if this file is a journal, check it with `validate --journal`, or name it *.ocp.journal"
            }
            (Some(Hint::Array), _) if document.is_salvaged && flaw.is_none() => {
                "if this is an array of documents, make lines of it with `jq -c '.[]'`, and salvage each by itself"
            }
            _ if document.is_salvaged => return None,
            (Some(Hint::Array), _) if is_first_line || !is_line && flaw.is_none() => {
                "if this is an array of documents, make lines of it with `jq -c '.[]'`, and use --lines"
            }
            (Some(Hint::Pretty), _) if is_line && flaw.is_some() || is_second => {
                "the input is pretty-printed; make one line of each document with `jq -c .`, and use --lines"
            }
            _ if is_second && finding.position.line == 1 => {
                "the documents share a line; give each its own with `jq -c .`, and use --lines"
            }
            // Only a rewrite has a whole input that may not grow.
            (_, Some(Advice::SplitDocuments)) if !is_line && !document.may_grow => {
                "for a journal, use `ocpcheck assemble`; for one document a line, use --lines"
            }
            (_, Some(Advice::SplitDocuments)) if !is_line => {
                "for a journal, use --journal; for one document a line, use --lines"
            }
            (_, Some(Advice::Partial)) if !is_line && document.may_grow => {
                "`ocpcheck salvage` keeps what is whole; if it is still being written, use --partial"
            }
            (_, Some(Advice::Partial | Advice::Salvage)) if !is_line => "`ocpcheck salvage` keeps what is whole",
            (_, Some(Advice::Partial)) if document.may_grow => "if it is still being written, use --partial",
            _ => return None,
        })
    }

    /// What a reader of the listed findings would not know otherwise.
    #[doc(hidden)]
    pub fn notes(&self, cap: u64) -> Vec<Note> {
        let (report, mut notes) = (self.report, Vec::new());
        let mut add = |subject, text| notes.push(Note { subject, text });
        if let omitted @ 1.. = self.omitted(cap) {
            let counts = Vec::from_iter(report.counts().map(|(code, count)| format!("{count} {code}"))).join(", ");
            add("omitted", format!("{} not listed (see --max-findings); in all: {counts}", plural(omitted, "finding")));
        }
        if self.lost_lines() > 0 {
            add("lost", self.note_on_lost_lines());
        }
        if let Some(text) = self.note_on_baseline() {
            add("outgrown", text);
        }
        if report.status() == Status::Stopped {
            add("stopped", "stopped at the first error (--fail-fast); the counts are those so far".into());
        } else if report.status() == Status::Fail && report.errors() == 0 {
            add("denied", "the warnings fail the document (--deny-warnings)".into());
        }
        if let Some(lost) = report.lost().filter(|_| report.identity().is_some()) {
            let lost = format!("lost {} in {}", plural(lost.bytes, "byte"), plural(lost.stretches, "place"));
            let pending = self.pending_checks();
            add(
                "lost",
                format!("{lost}, and checked the rest, which `ocpcheck salvage` keeps; not checked: {pending}"),
            );
        } else if report.lost().is_none() && !report.pending().is_empty() {
            add("partial", format!("the check was partial; not checked yet: {}", self.pending_checks()));
        }
        notes
    }

    /// The checks that a cut or damaged document could not have.
    fn pending_checks(&self) -> String {
        let flag = if self.report.pending().contains(&Pending::Version) { " (see --expect-ocp)" } else { "" };
        Vec::from_iter(self.report.pending().iter().map(Pending::to_string)).join("; ") + flag
    }

    /// Says why a journal has lost lines, or how to get past them.
    fn note_on_lost_lines(&self) -> String {
        let lines = plural(self.lost_lines(), "line");
        let advice = format!("{lines} lost; `ocpcheck salvage` writes the other lines as a journal");
        match &self.document.hint {
            Some(Hint::Foreign(sentence)) => sentence.to_string(),
            Some(Hint::Pretty) => "the input is pretty-printed; make one line of each object with `jq -c .`".into(),
            _ if self.document.may_grow => advice + ", and --partial forgives a last line that is still being written",
            _ => advice,
        }
    }

    /// Names the largest of the causes that have passed the count that the baseline knows of.
    pub(super) fn note_on_baseline(&self) -> Option<String> {
        let mut causes = self.report.outgrown_causes();
        let (Cause { code, pattern, .. }, others) = (causes.next()?, causes.count() as u64);
        let others = if others > 0 { format!(" and {}", plural(others, "other cause")) } else { String::new() };
        Some(format!(
            "the baseline knows of fewer findings of {code}:{pattern}{others}; the last ones are listed, and may be old ones"
        ))
    }
}
