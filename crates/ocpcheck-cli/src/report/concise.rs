//! `file:line:column: CODE message`, for editors and grep.

use super::{Row, Writer};
use crate::safe;
use std::io::{self, Write};

pub struct Concise;

impl Writer for Concise {
    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        let file = row.document.file();
        // A line that starts with two colons is a command to a CI runner.
        let file = format!("{}{}", if file.trim_start().starts_with("::") { "./" } else { "" }, safe::line(&file));
        for finding in row.findings(cap) {
            let finding = finding?;
            let (at, message, path) = (finding.position, safe::line(&finding.message), safe::line(&finding.path));
            writeln!(out, "{file}:{}:{}: {} {message} [{path}]", at.line, at.column, finding.code)?;
        }
        let line = row.document.start.map_or(1, |start| start.line);
        row.notes(cap).iter().try_for_each(|note| writeln!(out, "{file}:{line}:1: note: {note}"))
    }
}
