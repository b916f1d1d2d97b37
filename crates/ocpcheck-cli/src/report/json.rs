//! One JSON object. The totals come last, so that rows need not be held.

use super::{Row, Totals, Writer};
use crate::safe;
use serde::Serialize;
use std::io::{self, Write};

/// A value as JSON on one line.
pub(super) fn line(value: &impl Serialize) -> io::Result<String> {
    Ok(safe::json(serde_json::to_string(value)?))
}

/// Puts commas between the items of an array that is written piece by piece.
#[derive(Default)]
pub(super) struct Items {
    has_any: bool,
}

impl Items {
    pub fn separator(&mut self) -> &'static str {
        if std::mem::replace(&mut self.has_any, true) { ",\n" } else { "\n" }
    }
}

#[derive(Default)]
pub struct Json {
    files: Items,
}

impl Writer for Json {
    fn begin(&mut self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, r#"{{"schema":"loopmath.ocp.validate/1","files":["#)
    }

    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        let mut summary = line(&row.summary(cap))?;
        summary.pop();
        write!(out, r#"{} {summary},"findings":["#, self.files.separator())?;
        let mut findings = Items::default();
        for finding in row.findings(cap) {
            write!(out, "{}  {}", findings.separator(), line(&finding?)?)?;
        }
        write!(out, "]}}")
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        writeln!(out, "\n],\"ok\":{},\"passed\":{},\"failed\":{}}}", totals.failed == 0, totals.passed, totals.failed)
    }
}
