//! A salvaged document that waits until the records to leave out are known.
//!
//! The salvage notes where each record stands, so leaving some out takes no more parsing than the checks do.

use super::leave_out::{Cutter, Ledger, Rejected, Spacing};
use super::output::Output;
use super::remainder::{Cuts, Remainder, Stored};
use super::waiting::Waiting;
use super::{Salvaged, Selection};
use crate::halt::{self, Result};
use crate::pipeline::{self, Input, Setup};
use crate::report::Report;
use crate::rules::List;
use crate::spill::{Pack, Spool, Unpacker};
use std::io::Write;
use std::ops::Range;
use strum::{EnumCount, VariantArray};

pub(super) struct Draft<'d> {
    pub bytes: Waiting<'d>,
    /// For each record in order: its list, the distance from the record before it, and its length.
    places: Spool,
    /// Where the latest record ends.
    end: u64,
}

impl<'d> Draft<'d> {
    pub fn new(bytes: Waiting<'d>) -> Self {
        Self { bytes, places: Spool::default(), end: 0 }
    }

    /// Notes where the next record stands.
    #[inline]
    pub fn note(&mut self, list: List, record: Range<u64>) -> Result<()> {
        let gap = record.start - std::mem::replace(&mut self.end, record.end);
        self.places.append(self.bytes.store(), |out| {
            out.pack(gap << 3 | list as u64);
            out.pack(record.end - record.start);
        })
    }

    /// Checks the document without the records of a `selection`.
    pub fn check(&self, setup: &Setup, selection: &Selection<'_>) -> Result<Report> {
        let cuts = [self.cuts(selection, |_| Ok(()))?];
        let mut rest = Remainder::new(&self.bytes, &cuts)?;
        halt::lend_reader(|out| rest.fill(out), |reader| pipeline::run(setup, Input::stream(reader), None))
    }

    /// Writes the document without the records of a `selection`. Its first `from_input` bytes are the input's.
    pub fn write(
        &self,
        selection: &Selection<'_>,
        from_input: u64,
        salvaged: &mut Salvaged,
        rejects: Option<&mut dyn Write>,
        output: &mut Output<'_>,
    ) -> Result<()> {
        let mut ledger = Ledger::new(&self.bytes, selection, salvaged, rejects);
        let enter = |record: &Rejected| ledger.enter(record, Some(record.bytes.start).filter(|&at| at < from_input));
        let cuts = [self.cuts(selection, enter)?];
        ledger.finish()?;
        let mut rest = Remainder::new(&self.bytes, &cuts)?;
        output.copy(|out| rest.fill(out))
    }

    /// The cuts that leave out the records of a `selection`. Each of those records is shown to `each`.
    fn cuts(&self, selection: &Selection<'_>, mut each: impl FnMut(&Rejected) -> Result<()>) -> Result<Cuts> {
        let mut cutter = Cutter::new(&self.bytes, Spacing::Before);
        let mut selected = Vec::from_iter(List::VARIANTS.iter().map(|&list| selection.of(list).iter().peekable()));
        let (mut indexes, mut end) = ([0; List::COUNT], 0);
        self.places.read(self.bytes.store(), |block| {
            let mut packed = Unpacker(block);
            while !packed.is_empty() {
                let (first, length) = (packed.number(), packed.number());
                let (list, start) = (List::numbered(first as u8 & 7), end + (first >> 3));
                let index = indexes[list as usize];
                (indexes[list as usize], end) = (index + 1, start + length);
                if selected[list as usize].next_if_eq(&index).is_some() {
                    cutter.cut(start..end)?;
                    each(&Rejected { list, index, bytes: start..end })?;
                }
            }
            Ok(())
        })?;
        Ok(cutter.cuts)
    }
}
