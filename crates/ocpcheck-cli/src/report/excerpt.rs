//! A glimpse of the input at a finding, with `…` for all that a report may not show.

mod bytes;
mod record;
mod syntax;

pub use bytes::Bytes;

use super::Row;
use ocpcheck::private::Visibility;
use ocpcheck::{Code, Finding};
use record::Masked;

/// The bytes that are read of a record at first. Nearly all records are shorter.
const FIRST_WINDOW: u64 = 1 << 10;

pub struct Excerpts<'d> {
    bytes: Option<&'d mut Bytes>,
    document: Visibility,
    /// The record of the latest finding, with its offset. A record is read once, however many findings it has.
    latest: Option<(u64, Masked)>,
}

/// The excerpt of a finding.
#[derive(Default)]
pub struct Lines {
    pub lines: Vec<String>,
    /// The offset of the record that it shows, and where in that it starts. No excerpt is printed twice in a row.
    pub start: Option<(u64, usize)>,
}

impl<'d> Excerpts<'d> {
    /// The excerpts from the `bytes` of a row's file. Without those there are none.
    pub fn of(row: &Row<'_>, bytes: Option<&'d mut Bytes>) -> Self {
        Self { bytes, document: Visibility::document(row.report.version()), latest: None }
    }

    /// A finding's excerpt, if it has one. Ask in the order of the findings' offsets.
    pub fn lines(&mut self, finding: &Finding) -> Option<Lines> {
        let (bytes, offset) = (self.bytes.as_mut()?, finding.position.offset);
        bytes.forget_before(offset.saturating_sub(syntax::READ));
        if finding.code == Code::E001 {
            return Some(Lines { lines: syntax::excerpt(bytes, finding.position)?, start: None });
        }
        let steps: Vec<_> = finding.steps().collect();
        self.latest.take_if(|(latest, masked)| *latest != offset || !masked.serves(&steps));
        let mut size = FIRST_WINDOW;
        while self.latest.is_none() {
            let window = bytes.read(offset, size)?;
            let masked = Masked::of(&window, self.document, &steps);
            if !masked.wants_more || window.len() < size as usize || size == bytes.reach() {
                self.latest = Some((offset, masked));
            }
            size = bytes.reach().min(4 * size);
        }
        let (start, line) = self.latest.as_ref()?.1.excerpt(&steps)?;
        Some(Lines { lines: vec![line], start: Some((offset, start)) })
    }
}
