//! What every format is told about a document.

use crate::input::lines::Start;
use ocpcheck::{Advice, Code, Finding, Pending, Report, Status};
use std::borrow::Cow;
use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone)]
pub struct Document {
    pub path: Arc<Path>,
    /// Set for a line of a JSON Lines file.
    pub start: Option<Start>,
    /// Whether offsets can be looked up in the file at `path`.
    pub is_plain_file: bool,
    /// False for a line that has ended.
    pub may_grow: bool,
}

impl Document {
    pub fn file(&self) -> Cow<'_, str> {
        self.path.to_string_lossy()
    }

    pub fn name(&self) -> Cow<'_, str> {
        self.start.map_or(self.file(), |start| format!("{}:{}", self.file(), start.line).into())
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

pub struct Row<'a> {
    pub document: &'a Document,
    pub report: &'a Report,
}

pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Row<'_> {
    /// The first `cap` findings of each code.
    pub fn findings(&self, cap: u64) -> impl Iterator<Item = io::Result<Finding>> {
        let (mut seen, cap) = (HashMap::new(), self.cap(cap));
        let within_cap = move |finding: &io::Result<Finding>| {
            finding
                .as_ref()
                .map_or(true, |finding| *seen.entry(finding.code).and_modify(|seen| *seen += 1).or_insert(1) <= cap)
        };
        self.report.findings().filter(within_cap).map(|finding| {
            let mut finding = self.document.place(finding?);
            finding.message.extend(self.advice().map(|advice| format!(" ({advice})")));
            Ok(finding)
        })
    }

    /// The flag that might get past an E001, which is then the only finding.
    fn advice(&self) -> Option<String> {
        Some(match self.report.advice()? {
            Advice::MaxMemory(bytes) => format!("use --max-memory {}MiB", bytes >> 20),
            Advice::TempDir => "choose another folder with --temp-dir".into(),
            Advice::SplitDocuments if self.document.start.is_none() => "for one document a line, use --lines".into(),
            Advice::Partial if self.document.may_grow => "if it is still being written, use --partial".into(),
            _ => return None,
        })
    }

    pub fn is_refused(&self) -> bool {
        self.report.counts().any(|(code, _)| code == Code::E001)
    }

    pub fn omitted(&self, cap: u64) -> u64 {
        self.report.counts().map(|(_, count)| count.saturating_sub(self.cap(cap))).sum()
    }

    /// No cap hides why a document has E001.
    fn cap(&self, cap: u64) -> u64 {
        cap.max(self.is_refused().into())
    }

    pub fn tally(&self) -> String {
        format!("{}, {}", plural(self.report.errors(), "error"), plural(self.report.warnings(), "warning"))
    }

    /// What a reader of the listed findings would not know otherwise, a sentence each.
    pub fn notes(&self, cap: u64) -> Vec<String> {
        let mut notes = Vec::new();
        if self.omitted(cap) > 0 {
            let counts: Vec<_> = self.report.counts().map(|(code, count)| format!("{count} {code}")).collect();
            let omitted = plural(self.omitted(cap), "finding");
            notes.push(format!("{omitted} not listed (see --max-findings); in all: {}", counts.join(", ")));
        }
        if self.report.status() == Status::Stopped {
            notes.push("stopped at the first error (--fail-fast); the counts are those so far".into());
        }
        if self.report.status() == Status::Fail && self.report.errors() == 0 {
            notes.push("the warnings fail the document (--deny-warnings)".into());
        }
        if !self.report.pending().is_empty() {
            let hint =
                if self.report.pending_checks().contains(&Pending::Version) { " (see --expect-ocp)" } else { "" };
            notes.push(format!("the check was partial; not checked yet: {}{hint}", self.report.pending().join("; ")));
        }
        notes
    }
}
