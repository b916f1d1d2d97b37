//! Workflow commands, which GitHub Actions shows as annotations.

use super::{Row, Totals, Writer};
use crate::safe;
use std::io::{self, Write};

pub struct Github;

impl Github {
    pub fn new(_keeps_to_limit: bool) -> Self {
        Self
    }
}

fn data(text: &str) -> String {
    safe::line(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

impl Writer for Github {
    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        let file = property(&row.document.file());
        for finding in row.findings(cap) {
            let finding = finding?;
            let (at, message) = (finding.position, data(&format!("{}: {}", finding.path, finding.message)));
            writeln!(
                out,
                "::{} file={file},line={},col={},title={}::{message}",
                finding.level, at.line, at.column, finding.code
            )?;
        }
        let line = row.document.start.map_or(1, |start| start.line);
        row.notes(cap).iter().try_for_each(|note| writeln!(out, "::notice file={file},line={line}::{}", data(note)))
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        writeln!(out, "{totals}")
    }
}
