//! JUnit XML: a test case for each document.

use super::quota::Quota;
use super::{Row, Totals, Writer, plural};
use crate::safe;
use ocpcheck::private::WaitingBytes;
use ocpcheck::{Code, Options, Status};
use ocpcheck_files::waiting_bytes;
use std::io::{self, Write};

/// GitLab refuses a report of over 30 MB, so no more than this many bytes of findings are listed as they come.
const OPEN_BYTES: usize = 12_000_000;

pub struct Junit {
    /// The test cases, which wait because the totals stand before them.
    cases: WaitingBytes,
    quota: Quota<Code>,
    /// What is left of [`OPEN_BYTES`].
    open_bytes: usize,
}

impl Junit {
    pub fn new(options: &Options, keeps_to_limit: bool) -> Self {
        let open_bytes = if keeps_to_limit { OPEN_BYTES } else { usize::MAX };
        Self { cases: waiting_bytes("the test cases", options), quota: Quota::of_findings(keeps_to_limit), open_bytes }
    }
}

fn xml(text: &str) -> String {
    quick_xml::escape::escape(safe::line(text)).into_owned()
}

impl Writer for Junit {
    fn row(&mut self, _out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        let out = &mut self.cases;
        let (name, file) = (xml(&row.document.name()), xml(&row.document.file()));
        write!(out, r#"    <testcase classname="ocpcheck" name="{name}" file="{file}""#)?;
        let mut notes: Vec<_> = row.notes(cap).into_iter().map(|note| note.text).collect();
        let element = match row.report.status() {
            Status::Pass if row.report.warnings() == 0 => return writeln!(out, "/>"),
            Status::Pass | Status::Partial => "system-out",
            Status::Unchecked => "error",
            _ => "failure",
        };
        write!(out, ">\n      <{element}")?;
        if !row.report.is_ok() {
            let codes: Vec<_> = row.report.counts().map(|(code, _)| code.as_str()).collect();
            write!(out, r#" type="{}" message="{}""#, codes.join(" "), row.tally())?;
        }
        write!(out, ">")?;
        let mut past_limit = 0;
        for finding in row.findings(cap) {
            let ocpcheck::Finding { level, code, path, message, position, .. } = finding?;
            if !self.quota.admits_now(code) {
                past_limit += 1;
                continue;
            }
            let (path, message) = (xml(&path), xml(&message));
            let line = format!("{level} {code} {path}: {message} [line {}, column {}]", position.line, position.column);
            self.open_bytes = self.open_bytes.saturating_sub(line.len());
            if self.open_bytes == 0 {
                self.quota.open = 0;
            }
            writeln!(out, "{line}")?;
        }
        if past_limit > 0 {
            notes.push(format!(
                "{} not listed, as the report is full (see --max-findings)",
                plural(past_limit, "finding")
            ));
        }
        notes.iter().try_for_each(|note| writeln!(out, "note: {}", xml(note)))?;
        writeln!(out, "</{element}>\n    </testcase>")
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        let (tests, failures) = (totals.passed + totals.failed, totals.failed - totals.unchecked);
        let counts = format!(r#"name="ocpcheck" tests="{tests}" failures="{failures}" errors="{}""#, totals.unchecked);
        writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite {counts}>")?;
        self.cases.copy_to(out)?;
        writeln!(out, "  </testsuite>\n</testsuites>")
    }
}
