//! The `jsonl` format, which is live: a line for each finding once it is certain, and one for each document at its end.

use super::json;
use super::{Document, Row, Writer};
use ocpcheck::{Finding, Level};
use serde::Serialize;
use std::io::{self, Write};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Line<'a, S> {
    Finding {
        file: &'a str,
        #[serde(flatten)]
        finding: &'a Finding,
    },
    Document(S),
}

pub struct Jsonl {
    /// Whether warnings wait for their row, since that is left out if the document is ok.
    pub holds_warnings: bool,
}

fn write_finding(out: &mut dyn Write, document: &Document, finding: &Finding) -> io::Result<()> {
    let file = document.name();
    let line: Line<'_, ()> = Line::Finding { file: &file, finding };
    writeln!(out, "{}", json::line(&line)?)
}

impl Jsonl {
    fn holds(&self, finding: &Finding) -> bool {
        self.holds_warnings && finding.level == Level::Warning
    }
}

impl Writer for Jsonl {
    fn announce(&mut self, out: &mut dyn Write, document: &Document, finding: &Finding) -> io::Result<()> {
        if self.holds(finding) { Ok(()) } else { write_finding(out, document, finding) }
    }

    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        if row.is_refused() || self.holds_warnings {
            for finding in row.findings(cap) {
                let finding = finding?;
                if row.is_refused() || self.holds(&finding) {
                    write_finding(out, row.document, &finding)?;
                }
            }
        }
        writeln!(out, "{}", json::line(&Line::Document(row.summary(cap)))?)
    }
}
