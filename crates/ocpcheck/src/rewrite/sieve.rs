//! Copies a salvaged document without the records that dangle.
//!
//! A journal's records are chosen in the same way, but are cut out by code of its own: there a list is spread over
//! lines that can be read in any order, and here it passes by once, with a record's line break before it.

use super::output::Output;
use super::source::Source;
use super::waiting::Waiting;
use super::{Dangling, Produced, Rewriter, Salvaged};
use crate::halt::Result;
use crate::json::Frame;
use crate::pipeline::{self, Input};
use crate::rules::{List, Member};
use std::ops::Range;

/// Writes the `document` without those records, and counts them. A list `is_lost` if it did not end in the input.
pub(super) fn copy_without_dangling(
    rewriter: &Rewriter,
    mut document: Waiting<'_>,
    is_lost: impl Fn(List) -> bool,
    output: &mut Output<'_>,
    salvaged: &mut Salvaged,
) -> Produced<()> {
    if document.is_empty() || !Dangling::is_possible(&is_lost) {
        return Ok(document.release(|bytes| output.write(bytes))?);
    }
    let dangling = Dangling::find(rewriter.options(), is_lost, |setup| {
        document.lend_reader(|reader| pipeline::run(setup, Input::stream(reader), None))
    })?;
    let copied = document.lend_reader(|reader| {
        let source = Source::new(rewriter, reader).beside(dangling.memory());
        let mut sieve =
            Sieve { source, dangling, list: None, index: 0, previous_end: 0, has_kept: false, has_dropped: false };
        sieve.copy(output, salvaged)
    });
    Ok(copied??)
}

struct Sieve<'s> {
    source: Source<'s>,
    dangling: Dangling,
    /// The list that is being read, if it is `edges` or `events`.
    list: Option<List>,
    /// The index of the next record in the list that is being read.
    index: u64,
    /// The offset after the latest record of the list that is being read, or its opening bracket.
    previous_end: u64,
    has_kept: bool,
    has_dropped: bool,
}

impl Sieve<'_> {
    fn copy(&mut self, output: &mut Output<'_>, salvaged: &mut Salvaged) -> Result<()> {
        let mut records = Vec::new();
        loop {
            let frame = self.source.next()?;
            let offset = self.source.offset();
            match frame {
                Frame::More => {
                    output.write(self.source.take(if self.list.is_some() { self.previous_end } else { offset }))?;
                    self.source.read()?;
                }
                Frame::Member { first: b'[', .. } => {
                    if let Some(Member::List(list)) = Member::named(self.source.framer.key()) {
                        self.source.split(list);
                        self.list = matches!(list, List::Edges | List::Events).then_some(list);
                        (self.index, self.previous_end, self.has_kept, self.has_dropped) =
                            (0, offset + 1, false, false);
                    }
                }
                Frame::Between { is_first } => {
                    self.source.skip_records(is_first, |it| records.push(it.offset..it.offset + it.bytes.len() as u64));
                }
                Frame::Value(extent) => records.push(extent.position.offset..offset),
                Frame::MemberEnd => self.list = None,
                Frame::End => return output.write(self.source.take(offset)),
                _ => {}
            }
            for record in records.drain(..) {
                self.sift(record, output, salvaged)?;
            }
        }
    }

    /// Leaves a record out, with the comma before it, if it dangles.
    fn sift(&mut self, record: Range<u64>, output: &mut Output<'_>, salvaged: &mut Salvaged) -> Result<()> {
        let Some(list) = self.list else { return Ok(()) };
        let read = || Ok(self.source.peek(record.clone()).into());
        let dangles = self.dangling.leaves_out((list, self.index), read, salvaged)?;
        self.index += 1;
        let gap = std::mem::replace(&mut self.previous_end, record.end)..record.start;
        if dangles {
            output.write(self.source.take(gap.start))?;
            self.source.take(record.end);
        } else if self.has_dropped && !self.has_kept {
            let comma = memchr::memchr(b',', self.source.peek(gap.clone())).expect("a comma precedes a later record");
            self.source.take(gap.start + comma as u64 + 1);
        }
        (self.has_kept, self.has_dropped) = (self.has_kept || !dangles, self.has_dropped || dangles);
        Ok(())
    }
}
