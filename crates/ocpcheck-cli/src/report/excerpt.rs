//! A glimpse of the input at a finding. It never shows a string that is long enough for X004.

mod fields;
mod record;
mod source;
mod syntax;

use super::Document;
use fields::{Field, Fields};
use ocpcheck::private::value_end;
use ocpcheck::{Code, Finding};
use record::Excerpt;
use source::Source;
use std::collections::HashMap;
use std::fs::File;

/// An excerpt that took more than this many bytes to read, as one with a long string does, is kept for later findings.
const COSTLY: u64 = 1 << 10;
const MAX_KEPT: usize = 1000;

pub struct Excerpts<'d> {
    document: &'d Document,
    source: Option<Source>,
    fields: Fields,
    /// The costly excerpts, by the offset of the record or field that each stands for.
    kept: HashMap<u64, Excerpt>,
    /// The offset at which the last excerpt of a record starts.
    shown: Option<u64>,
}

impl<'d> Excerpts<'d> {
    pub fn of(document: &'d Document) -> Self {
        Self { document, source: None, fields: Fields::default(), kept: HashMap::new(), shown: None }
    }

    /// The lines of a finding's excerpt. There are none if the input is no plain file, or if this place has just been shown.
    pub fn lines(&mut self, finding: &Finding) -> Vec<String> {
        if !self.document.is_plain_file || finding.code == Code::X004 {
            return Vec::new();
        }
        if self.source.is_none() {
            self.source = File::open(&self.document.path).ok().map(|file| Source { file, spent: 0 });
        }
        let lines = if finding.code == Code::E001 {
            let is_line = self.document.start.is_some() || self.document.is_journal;
            self.source.as_ref().and_then(|source| syntax::excerpt(&source.file, finding.position, is_line))
        } else {
            self.record(finding).map(|line| vec![line])
        };
        lines.unwrap_or_default()
    }

    /// The record from its start if that shows the field at the finding's path, else from that field on.
    fn record(&mut self, finding: &Finding) -> Option<String> {
        let start = finding.position.offset;
        let mut excerpt = self.keep(start, |source| source.read(start, |bytes| record::show(bytes, start, 0))?)?;
        if let Some(field) = self.fields.find(self.source.as_mut()?, start, &finding.steps().collect::<Vec<_>>()) {
            excerpt = self.keep(field.start, |source| match ends_by(source, &field, excerpt.span.end) {
                true => Some(excerpt),
                false => source.read(field.start, |bytes| record::show(bytes, field.start, field.depth))?,
            })?;
        }
        (self.shown.replace(excerpt.span.start) != Some(excerpt.span.start)).then_some(excerpt.text)
    }

    /// The excerpt for the record or field at `offset`. `make` runs unless it has been kept.
    fn keep(&mut self, offset: u64, make: impl FnOnce(&mut Source) -> Option<Excerpt>) -> Option<Excerpt> {
        if let Some(excerpt) = self.kept.get(&offset) {
            return Some(excerpt.clone());
        }
        let source = self.source.as_mut()?;
        let spent = source.spent;
        let excerpt = make(source)?;
        if source.spent - spent > COSTLY {
            if self.kept.len() == MAX_KEPT {
                self.kept.clear();
            }
            self.kept.insert(offset, excerpt.clone());
        }
        Some(excerpt)
    }
}

/// Whether a field ends at or before the offset `end`. It reads no further than that takes.
fn ends_by(source: &mut Source, field: &Field, end: u64) -> bool {
    let fits = |bytes: &[u8]| {
        let length = value_end(bytes, 0).unwrap_or(bytes.len());
        (field.value + length as u64 <= end, length)
    };
    field.value < end && source.read_at_most(field.value, end - field.value + 1, fits) == Some(true)
}
