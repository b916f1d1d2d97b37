//! A salvaged document that waits until the records to leave out are known.
//!
//! The salvage notes where each record stands, so leaving some out takes no more parsing than the checks do.

use super::cuts::{Cutter, Spacing, remainder};
use super::output::ResultWriter;
use super::rejects::{Rejected, Rejects};
use super::splice::{Rereadable, Splice};
use super::{Salvaged, Selection};
use crate::halt::Result;
use crate::options::Options;
use crate::pipeline::Validator;
use crate::reader::Feed;
use crate::report::Report;
use crate::rules::List;
use crate::spill::{Pack, Spool, WaitingBytes};
use std::ops::Range;
use strum::{EnumCount, VariantArray};

/// Among the places, these numbers stand where that of a list would: for a new shift, and for a lost stretch.
const SHIFT: u64 = 6;
const LOST: u64 = 7;

pub(super) struct Draft {
    pub bytes: WaitingBytes,
    /// For each record in order: its list, the distance from the record before it, and its length.
    places: Spool,
    /// Where the latest record ends, and how much further on it stands in the input, unless it is from the header.
    end: u64,
    shift: Option<u64>,
    /// The bytes of the lost stretches, if there are rejects.
    lost: WaitingBytes,
}

impl Draft {
    pub fn new(options: &Options) -> Self {
        let [bytes, lost] = [(); 2].map(|()| options.waiting_bytes("the salvaged document", ""));
        Self { bytes, places: Spool::default(), end: 0, shift: Some(0), lost }
    }

    fn pack(&mut self, tag: u64, numbers: [u64; 2]) -> Result<()> {
        self.places.append(self.bytes.store(), |out| {
            out.pack(numbers[0] << 3 | tag);
            out.pack(numbers[1]);
        })
    }

    /// Notes the next record, by its place in the input and that `shift`, or else by its place here.
    #[inline]
    pub fn note(&mut self, list: List, record: Range<u64>, shift: Option<u64>) -> Result<()> {
        if std::mem::replace(&mut self.shift, shift) != shift {
            self.pack(SHIFT, [shift.is_some().into(), shift.unwrap_or(0)])?;
        }
        let (start, length) = (record.start.wrapping_sub(shift.unwrap_or(0)), record.end - record.start);
        let gap = start - std::mem::replace(&mut self.end, start + length);
        self.pack(list as u64, [gap, length])
    }

    /// Keeps a stretch of the input that is lost, so that its line stands in order among the rejects.
    pub fn note_lost(&mut self, bytes: Range<u64>, feed: &mut Feed<'_>) -> Result<()> {
        self.pack(LOST, [bytes.start, bytes.end - bytes.start])?;
        feed.copy(bytes, |bytes| self.lost.append(bytes))
    }

    /// Checks the document without the records of a `selection`.
    pub fn check(&self, validator: &Validator, selection: &Selection<'_>) -> Result<Report> {
        self.without(selection, None)?
            .lend_input(&self.bytes, validator, None, |validator, input| validator.check(input, None))
    }

    /// Writes the document without the records of a `selection`.
    pub fn write(
        &self,
        selection: &Selection<'_>,
        salvaged: &mut Salvaged,
        rejects: &mut Rejects<'_>,
        output: &mut ResultWriter<'_>,
    ) -> Result<()> {
        let rest = self.without(selection, Some((salvaged, rejects)))?;
        rejects.flush()?;
        output.copy(&rest, &self.bytes)
    }

    /// The document without the records of a `selection`. Those and the lost stretches go into any `accounts`.
    fn without(
        &self,
        selection: &Selection<'_>,
        mut accounts: Option<(&mut Salvaged, &mut Rejects<'_>)>,
    ) -> Result<Splice> {
        let mut cutter = Cutter::new(&self.bytes, Spacing::Before);
        let mut selected = Vec::from_iter(List::VARIANTS.iter().map(|&list| selection.of(list).iter().peekable()));
        let (mut indexes, mut end, mut shift, mut lost) = ([0; List::COUNT], 0, Some(0), 0);
        self.places.each(self.bytes.store(), |packed| {
            let (first, length) = (packed.number(), packed.number());
            match (first & 7, first >> 3, &mut accounts) {
                (SHIFT, has_shift, _) => shift = (has_shift == 1).then_some(length),
                (LOST, _, None) => {}
                (LOST, offset, Some((_, rejects))) => {
                    rejects.write_lost(offset..offset + length, |show| self.lost.pieces(lost..lost + length, show))?;
                    lost += length;
                }
                (list, gap, accounts) => {
                    let (list, index, start) = (List::numbered(list as u8), indexes[list as usize], end + gap);
                    (indexes[list as usize], end) = (index + 1, start + length);
                    if selected[list as usize].next_if_eq(&index).is_some() {
                        cutter.cut(start..end)?;
                        let Some((salvaged, rejects)) = accounts else { return Ok(()) };
                        let record =
                            Rejected { list, index, bytes: start..end, offset: shift.map(|it| start.wrapping_add(it)) };
                        rejects.leave_out(record, &self.bytes, selection, salvaged)?;
                    }
                }
            }
            Ok(())
        })?;
        remainder(&self.bytes, &[cutter.cuts], None)
    }
}
