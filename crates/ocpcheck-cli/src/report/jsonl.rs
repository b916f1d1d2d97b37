//! Live: a line for each finding once it is certain, and one for each document at its end.

use super::json::{self, Summary};
use super::{Document, Row, Writer};
use ocpcheck::Finding;
use serde::Serialize;
use std::io::{self, Write};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Line<'a> {
    Finding {
        file: &'a str,
        #[serde(flatten)]
        finding: &'a Finding,
    },
    Document(Summary<'a>),
}

pub struct Jsonl;

impl Writer for Jsonl {
    fn announce(&mut self, out: &mut dyn Write, document: &Document, finding: &Finding) -> io::Result<()> {
        writeln!(out, "{}", json::line(&Line::Finding { file: &document.name(), finding })?)
    }

    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        if row.is_refused() {
            row.findings(cap).try_for_each(|finding| self.announce(out, row.document, &finding?))?;
        }
        writeln!(out, "{}", json::line(&Line::Document(Summary::of(row, cap)))?)
    }
}
