//! The formats `json` and `jsonl`. They are written piece by piece, so that no row is held.

use super::{Document, Row, Totals, Writer};
use crate::safe::{json, json_members};
use ocpcheck::{Code, Finding, Level};
use std::collections::HashSet;
use std::io::{self, Write};

/// What stands before an item of a streamed array: a comma unless it `is_first`, and a line break.
pub fn separator(is_first: bool) -> &'static str {
    if is_first { "\n" } else { ",\n" }
}

/// One JSON object. The totals come last, so that rows need not be held.
#[derive(Default)]
pub struct Json {
    has_rows: bool,
}

impl Writer for Json {
    fn begin(&mut self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(br#"{"schema":"loopmath.ocp.validate/1","files":["#)
    }

    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        write!(out, r#"{} {{{},"findings":["#, separator(!self.has_rows), json_members(&row.summary(cap)))?;
        self.has_rows = true;
        for (index, finding) in row.findings(cap).enumerate() {
            write!(out, "{}  {}", separator(index == 0), json(&finding?))?;
        }
        out.write_all(b"]}")
    }

    fn end(&mut self, out: &mut dyn Write, &Totals { passed, failed, .. }: &Totals) -> io::Result<()> {
        writeln!(out, "\n],\"ok\":{},\"passed\":{passed},\"failed\":{failed}}}", failed == 0)
    }
}

/// The live format: a line for each finding once it is certain, and one for each document at its end.
pub struct Jsonl {
    /// Whether warnings wait for their row, since that is left out if the document is ok.
    pub holds_warnings: bool,
    /// The offsets of the E001s that have been announced for the next row. The others come with it.
    pub announced: HashSet<u64>,
}

fn write_finding(out: &mut dyn Write, document: &Document, finding: &Finding) -> io::Result<()> {
    writeln!(out, r#"{{"type":"finding","file":{},{}}}"#, json(&document.name()), json_members(finding))
}

impl Jsonl {
    fn holds(&self, finding: &Finding) -> bool {
        self.holds_warnings && finding.level == Level::Warning
    }
}

impl Writer for Jsonl {
    fn announce(&mut self, out: &mut dyn Write, document: &Document, finding: &Finding) -> io::Result<()> {
        self.announced.extend((finding.code == Code::E001).then_some(finding.position.offset));
        if self.holds(finding) { Ok(()) } else { write_finding(out, document, finding) }
    }

    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        let announced = std::mem::take(&mut self.announced);
        if row.is_refused() || self.holds_warnings {
            for finding in row.findings(cap) {
                let finding = finding?;
                let is_due = finding.code == Code::E001 && !announced.contains(&finding.position.offset);
                if is_due && row.is_refused() || self.holds(&finding) {
                    write_finding(out, row.document, &finding)?;
                }
            }
        }
        writeln!(out, r#"{{"type":"document",{}}}"#, json_members(&row.summary(cap)))
    }
}
