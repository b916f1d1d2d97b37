//! A glimpse of the input at a finding. It never shows a string that is long enough for X004.

mod archive;
mod fields;
mod plain;
mod record;
mod source;
mod syntax;

pub use archive::Archive;
pub use plain::Plain;
pub use source::Bytes;

use super::Document;
use fields::{Field, Fields};
use ocpcheck::private::value_end;
use ocpcheck::{Code, Finding};
use record::Excerpt;
use source::Source;
use std::collections::HashMap;

/// An excerpt that took more than this many bytes to read, as one with a long string does, is kept for later findings.
const COSTLY: u64 = 1 << 10;
const MAX_KEPT: usize = 1000;

pub struct Excerpts<'d> {
    document: &'d Document,
    source: Option<Source<'d>>,
    fields: Fields,
    /// The costly excerpts, by the offset of the record or field that each stands for.
    kept: HashMap<u64, Excerpt>,
    /// The offset and the excerpt of the latest record or field, which the next finding often shares.
    latest: Option<(u64, Excerpt)>,
}

/// The excerpt of a finding.
#[derive(Default)]
pub struct Lines {
    pub lines: Vec<String>,
    /// The offset at which it starts, if it shows a record. The same excerpt is not printed twice in a row.
    pub start: Option<u64>,
}

impl<'d> Excerpts<'d> {
    /// The excerpts from the `bytes` of a document's file. Without those there are none.
    pub fn of(document: &'d Document, bytes: Option<&'d mut Bytes>) -> Self {
        let source = bytes.map(|bytes| Source { bytes, spent: 0 });
        Self { document, source, fields: Fields::default(), kept: HashMap::new(), latest: None }
    }

    /// A finding's excerpt, which may have no line. For an archive, ask in the order of the findings' offsets.
    pub fn lines(&mut self, finding: &Finding) -> Lines {
        if finding.code == Code::X004 {
            return Lines::default();
        }
        let Some(source) = &mut self.source else { return Lines::default() };
        if let Bytes::Archive(archive) = source.bytes {
            archive.advance_to(finding.position.offset.saturating_sub(syntax::READ));
        }
        if finding.code == Code::E001 {
            let is_line = self.document.start.is_some() || self.document.is_journal;
            return Lines {
                lines: syntax::excerpt(source, finding.position, is_line).unwrap_or_default(),
                start: None,
            };
        }
        self.record(finding)
            .map_or_else(Lines::default, |it| Lines { lines: vec![it.text], start: Some(it.span.start) })
    }

    /// The record from its start if that shows the field at the finding's path, else from that field on.
    fn record(&mut self, finding: &Finding) -> Option<Excerpt> {
        let start = finding.position.offset;
        let mut excerpt = self.keep(start, |source| source.read(start, |bytes| record::show(bytes, start, 0))?)?;
        if let Some(field) = self.fields.find(self.source.as_mut()?, start, &finding.steps().collect::<Vec<_>>()) {
            excerpt = self.keep(field.start, |source| match ends_by(source, &field, excerpt.span.end) {
                true => Some(excerpt),
                false => source.read(field.start, |bytes| record::show(bytes, field.start, field.depth))?,
            })?;
        }
        Some(excerpt)
    }

    /// The excerpt for the record or field at `offset`. `make` runs unless it has been kept.
    fn keep(&mut self, offset: u64, make: impl FnOnce(&mut Source<'_>) -> Option<Excerpt>) -> Option<Excerpt> {
        let latest = self.latest.as_ref().filter(|(start, _)| *start == offset).map(|(_, excerpt)| excerpt);
        if let Some(excerpt) = latest.or_else(|| self.kept.get(&offset)) {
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
        self.latest = Some((offset, excerpt.clone()));
        Some(excerpt)
    }
}

/// Whether a field ends at or before the offset `end`. It reads no further than that takes.
fn ends_by(source: &mut Source<'_>, field: &Field, end: u64) -> bool {
    let fits = |bytes: &[u8]| {
        let length = value_end(bytes, 0).unwrap_or(bytes.len());
        (field.value + length as u64 <= end, length)
    };
    field.value < end && source.read_at_most(field.value, end - field.value + 1, fits) == Some(true)
}
