//! JUnit XML: a test case for each document.

use super::wording::plural;
use super::{Row, Totals, Writer};
use crate::safe;
use ocpcheck::private::WaitingBytes;
use ocpcheck::{Code, Options, Status};
use ocpcheck_files::waiting_bytes;
use std::collections::HashMap;
use std::io::{self, Write};

/// GitLab refuses a report of over 30 MB. Findings are listed as they come up to this number, or this many bytes.
const OPEN_PLACES: u64 = 24_000;
const OPEN_BYTES: usize = 12_000_000;
/// Once the open places are taken, each code has an equal share of this many places, so that a code that comes late still gets in.
const RESERVED_PLACES: usize = 1000;

pub struct Junit {
    /// The test cases, which wait because the totals stand before them.
    cases: WaitingBytes,
    /// The limit on all documents' findings, unless `--max-findings` has lifted it.
    limit: Option<Limit>,
}

/// What is used of the limit on all documents' findings.
#[derive(Default)]
struct Limit {
    listed: u64,
    bytes: usize,
    reserved: HashMap<Code, usize>,
}

impl Limit {
    /// Takes a place for a finding, if its code has one left.
    fn admits(&mut self, code: Code) -> bool {
        if self.listed < OPEN_PLACES && self.bytes < OPEN_BYTES {
            self.listed += 1;
            return true;
        }
        let taken = self.reserved.entry(code).or_default();
        *taken += 1;
        *taken <= RESERVED_PLACES / Code::ALL.len()
    }
}

impl Junit {
    pub fn new(options: &Options, keeps_to_limit: bool) -> Self {
        Self { cases: waiting_bytes("the test cases", options), limit: keeps_to_limit.then(Limit::default) }
    }

    fn case(&mut self, row: &Row<'_>, cap: u64) -> io::Result<()> {
        let out = &mut self.cases;
        let (name, file) = (xml(&row.document.name()), xml(&row.document.file()));
        write!(out, r#"    <testcase classname="ocpcheck" name="{name}" file="{file}""#)?;
        let mut notes = row.notes(cap);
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
            if self.limit.as_mut().is_some_and(|limit| !limit.admits(code)) {
                past_limit += 1;
                continue;
            }
            let (path, message) = (xml(&path), xml(&message));
            let line = format!("{level} {code} {path}: {message} [line {}, column {}]", position.line, position.column);
            self.limit.iter_mut().for_each(|limit| limit.bytes += line.len());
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
}

fn xml(text: &str) -> String {
    quick_xml::escape::escape(safe::line(text)).into_owned()
}

impl Writer for Junit {
    fn row(&mut self, _out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        self.case(row, cap)
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        let (tests, failures) = (totals.passed + totals.failed, totals.failed - totals.unchecked);
        let counts = format!(r#"name="ocpcheck" tests="{tests}" failures="{failures}" errors="{}""#, totals.unchecked);
        writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite {counts}>")?;
        self.cases.copy_to(out)?;
        writeln!(out, "  </testsuite>\n</testsuites>")
    }
}
