//! One JSON object. The totals come last, so that rows need not be held.

use super::{Row, Totals, Writer};
use crate::safe;
use ocpcheck::{Code, Reason, Status};
use serde::Serialize;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// A row without its findings.
#[derive(Serialize)]
pub(super) struct Summary<'a> {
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
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pending: &'a [String],
}

impl<'a> Summary<'a> {
    pub fn of(row: &Row<'a>, cap: u64) -> Self {
        let report = row.report;
        Self {
            path: row.document.name(),
            ocp: report.ocp_json().and_then(|json| serde_json::from_str(json).ok()),
            ok: report.is_ok(),
            errors: report.errors(),
            warnings: report.warnings(),
            status: report.status(),
            reason: report.reason(),
            counts: report.counts().collect(),
            omitted: row.omitted(cap),
            pending: report.pending(),
        }
    }
}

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
        let mut summary = line(&Summary::of(row, cap))?;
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
