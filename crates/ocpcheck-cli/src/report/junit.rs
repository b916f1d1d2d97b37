//! JUnit XML: a test case for each document.

use super::{Row, Totals, Writer};
use crate::safe;
use ocpcheck::Status;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;
use tempfile::SpooledTempFile;

const IN_MEMORY: usize = 1 << 20;

pub struct Junit {
    /// The totals stand before the test cases, so these wait.
    cases: BufWriter<SpooledTempFile>,
}

impl Junit {
    pub fn new(temp_dir: Option<&Path>) -> Self {
        let folder = temp_dir.map_or_else(std::env::temp_dir, Path::to_owned);
        Self { cases: BufWriter::new(tempfile::spooled_tempfile_in(IN_MEMORY, folder)) }
    }

    fn case(&mut self, row: &Row<'_>, cap: u64) -> io::Result<()> {
        let out = &mut self.cases;
        let (name, file) = (xml(&row.document.name()), xml(&row.document.file()));
        write!(out, r#"    <testcase classname="ocpcheck" name="{name}" file="{file}""#)?;
        let notes = row.notes(cap);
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
        for finding in row.findings(cap) {
            let ocpcheck::Finding { level, code, path, message, position, .. } = finding?;
            writeln!(
                out,
                "{level} {code} {}: {} [line {}, column {}]",
                xml(&path),
                xml(&message),
                position.line,
                position.column
            )?;
        }
        notes.iter().try_for_each(|note| writeln!(out, "note: {}", xml(note)))?;
        writeln!(out, "</{element}>\n    </testcase>")
    }
}

fn xml(text: &str) -> String {
    quick_xml::escape::escape(safe::line(text)).into_owned()
}

fn spill_error(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot hold the test cases in a temporary file (see --temp-dir): {error}"))
}

impl Writer for Junit {
    fn row(&mut self, _out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        self.case(row, cap).map_err(spill_error)
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        self.cases.rewind().map_err(spill_error)?;
        let (tests, failures) = (totals.passed + totals.failed, totals.failed - totals.unchecked);
        let counts = format!(r#"name="ocpcheck" tests="{tests}" failures="{failures}" errors="{}""#, totals.unchecked);
        writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite {counts}>")?;
        io::copy(self.cases.get_mut(), out)?;
        writeln!(out, "  </testsuite>\n</testsuites>")
    }
}
