//! The `jsonl` format, which is live: a line for each finding once it is certain, and one for each document at its end.

use super::json;
use super::{Document, Row, Writer};
use ocpcheck::Finding;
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

pub struct Jsonl;

impl Writer for Jsonl {
    fn announce(&mut self, out: &mut dyn Write, document: &Document, finding: &Finding) -> io::Result<()> {
        let file = document.name();
        let line: Line<'_, ()> = Line::Finding { file: &file, finding };
        writeln!(out, "{}", json::line(&line)?)
    }

    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        if row.is_refused() {
            row.findings(cap).try_for_each(|finding| self.announce(out, row.document, &finding?))?;
        }
        writeln!(out, "{}", json::line(&Line::Document(row.summary(cap)))?)
    }
}
