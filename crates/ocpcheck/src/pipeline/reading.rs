//! Reads the root value: member by member, record by record, and on past each loss.

use super::batch::{Checked, Shared, Task, Tools};
use super::commit::Commit;
use super::document::{Document, Root};
use super::scratch::Scratch;
use crate::budget;
use crate::finding::Condition;
use crate::halt::{Halt, Result};
use crate::index::Index;
use crate::json::{Extent, Fault, Frame, PADDING, Position, no_value};
use crate::limits::MAX_RECORD;
use crate::reader::{Batches, Found, MEMORY_PER_BYTE, MEMORY_PER_TOKEN, Reader, Within, unexpected};
use crate::rules::{List, Member, Streamed};
use crate::stage::Stage;
use std::fmt;

/// All that the caller's thread works with while it reads.
pub(super) struct Reading<'r, 's, 'd, 'i, 'scope, 'env> {
    pub reader: &'r mut Reader<'s>,
    pub document: &'r mut Document<'d>,
    pub index: &'r mut Index<'i>,
    pub scratch: &'r mut Scratch,
    pub batches: Batches<'scope, 'env, Shared<'env>>,
    pub shared: &'env Shared<'env>,
}

impl<'s: 'env, 'env> Reading<'_, 's, '_, '_, '_, 'env> {
    /// Reads to the end of the input. Only if somebody waits for the findings may it stop at the end of the root.
    pub fn root(mut self) -> Result<()> {
        let mut streamed = None;
        while let Err(halt) = self.until_damage(&mut streamed) {
            self.document.recover(self.reader, halt, false)?;
        }
        Ok(())
    }

    fn until_damage(&mut self, streamed: &mut Option<Streamed>) -> Result<()> {
        if let Within::List(list) = self.reader.within() {
            self.list(list)?;
        }
        loop {
            match self.reader.next()? {
                Frame::Root { first, position } => self.document.root = Some(Root { first, position }),
                Frame::Member { first, position } => self.member(first, position, streamed)?,
                Frame::RootEnd => {
                    let is_awaited = self.reader.feed.is_live && self.document.has_required_members();
                    self.reader.is_concluded = is_awaited || self.reader.feed.options.fail_fast;
                    if self.reader.is_concluded {
                        return Ok(());
                    }
                    self.reader.feed.input.following.inspect(|following| following.is_finished.set(true));
                }
                Frame::End => return Ok(()),
                frame => return Err(unexpected(frame)),
            }
            self.document.proceed()?;
        }
    }

    fn member(&mut self, first: u8, position: Position, streamed: &mut Option<Streamed>) -> Result<()> {
        let has_it = |member: Member| Condition::ruled_by(member.versions());
        let member = match (self.reader.member, Member::in_any_version(self.reader.feed.framer.key())) {
            (Some(member), _) => member,
            (_, Some(member)) if !self.may_be(!has_it(member)) => member,
            (_, Some(member)) if self.may_be(has_it(member)) => return self.in_both_ways(member, position, streamed),
            _ => return self.reader.prove(false).and_then(|()| self.streamed(Condition::ALWAYS, position, streamed)),
        };
        if self.document.members.has(member) {
            return Err(Halt::RepeatedMember { position, name: member.name() }.into());
        }
        self.document.begin_member(member, position);
        match member {
            Member::List(list) if first == b'[' => {
                self.document.begin_list(list, position);
                self.reader.split(list);
                return self.list(list);
            }
            Member::List(_) | Member::Ext => {
                self.reader.prove(false)?;
                self.document.check(position, |check, _| member.check_type(first, check));
                self.streamed(Condition::ALWAYS, position, streamed)?;
            }
            _ if first == b'{' && self.scanned(member, position)? => {}
            _ => self.held(member, position)?,
        }
        if let Member::List(list) = member {
            self.document.end_list(list, self.index);
        }
        self.document.members.add(member);
        Ok(())
    }

    /// Reads the records of a list up to its end.
    fn list(&mut self, list: List) -> Result<()> {
        loop {
            let frame = self.reader.next()?;
            if self.index.should_spill() {
                self.index.spill()?;
            }
            match frame {
                Frame::Between { is_first } => self.records(list, is_first)?,
                Frame::Value(extent) => {
                    self.batches.note_length(extent.length);
                    self.one_record(list, extent)?;
                }
                Frame::MemberEnd => {
                    self.document.end_list(list, self.index);
                    return Ok(());
                }
                frame => return Err(unexpected(frame)),
            }
        }
    }

    pub(super) fn task(&self, list: List) -> Task {
        Task { list, filter: self.document.findings.filter(), phase: self.index.phase() }
    }

    /// Checks and commits the records that need not go through the framer.
    fn records(&mut self, list: List, is_first: bool) -> Result<()> {
        let (task, shared, Scratch { tools, checked, unused, .. }) = (self.task(list), self.shared, &mut *self.scratch);
        let commit = |found: Found<'_, Checked>, tools: &mut Tools| {
            let Found { lost, lost_from, examined: checked, bytes, position } = found;
            for (length, fault, byte) in lost.each(lost_from) {
                self.document.note_damage(fault, fmt::from_fn(|out| write!(out, "not JSON: {}", no_value(byte))));
                self.document.note_loss(length, Some(list));
            }
            let commit = Commit { checked, bytes, position, task, tools, unused, shared };
            Stage::Commit.run(|| commit.run(self.document, self.index)).map(|()| !self.index.should_spill())
        };
        self.batches.take(self.reader, is_first, task, (tools, checked), commit)
    }

    fn may_be(&self, cases: Condition) -> bool {
        self.document.findings.filter().possible.overlaps(cases)
    }

    /// Reads a member that not all versions have, before the version is known: as an unknown member, and then again as OCP's.
    fn in_both_ways(&mut self, member: Member, position: Position, streamed: &mut Option<Streamed>) -> Result<()> {
        // This comes first, so that a document which is cut off within its `flow` is still known for a flow.
        self.document.declared.begin(member, position);
        self.reader.prove(false)?;
        let (start, has_it) = (self.reader.feed.framer.mark(), Condition::ruled_by(member.versions()));
        self.streamed(!has_it, position, streamed)?;
        let (length, is_repeated) =
            (self.reader.feed.framer.position().offset - start.offset, self.document.members.has(member));
        let is_rewound = self.reader.feed.framer.rewind_if(!is_repeated);
        let halt = match () {
            () if is_repeated => Halt::RepeatedMember { position, name: member.name() }.into(),
            () if length > MAX_RECORD as u64 => Fault::too_long(start).into(),
            () => {
                self.document.members.add(member);
                let extent = Extent { position: start, length: length as usize, tokens: 0 };
                let read = if is_rewound {
                    self.held(member, position)
                } else {
                    Err(Self::too_long(extent, MEMORY_PER_BYTE * extent.length))
                };
                match read {
                    Err(halt) if matches!(*halt, Halt::Memory { .. }) => {
                        if is_rewound {
                            self.reader.expect(Frame::MemberEnd)?;
                        }
                        self.release(extent);
                        halt
                    }
                    read => return read,
                }
            }
        };
        self.document.halt_if(has_it, halt);
        Ok(())
    }

    /// Checks a member of any size, token by token. Its findings hold in the cases of `scope`.
    fn streamed(&mut self, scope: Condition, position: Position, streamed: &mut Option<Streamed>) -> Result<()> {
        self.document.findings.proceed()?;
        let allowance = self.index.room() / 2;
        let (read, excess) = self.document.check_streamed(self.reader, scope, position, streamed, allowance);
        self.document.findings.proceed()?;
        if let Some(bytes) = excess {
            // Top-level keys are measured only up to here, so the advice is at least twice as much.
            let state = self.shared.budget.state;
            let room = (2 * bytes + (state - self.index.room())).max(2 * state);
            return Err(Halt::Memory { position: Some(position), what: "the keys of this member".into(), room }.into());
        }
        match read.transpose()? {
            Some(Frame::MemberEnd) => Ok(()),
            frame => Err(unexpected(frame.unwrap_or(Frame::Paused))),
        }
    }

    /// Checks a member of the header where it stands, if it is short, wholly at hand, and the scanner accepts it.
    fn scanned(&mut self, member: Member, position: Position) -> Result<bool> {
        let framer = &mut self.reader.feed.framer;
        let padded = &framer.unread_padded()[..framer.unread().len().min(self.shared.budget.batch) + PADDING];
        let Some(length) = self.scratch.scan_header(member, padded, position, self.document, self.shared) else {
            return Ok(false);
        };
        framer.skip_value(length);
        self.document.declared.commit_run(self.index)?;
        self.reader.expect(Frame::MemberEnd).map(|()| true)
    }

    /// Checks a member on a tape.
    fn held(&mut self, member: Member, position: Position) -> Result<()> {
        self.reader.feed.framer.hold();
        let extent = match self.reader.next()? {
            Frame::Value(extent) => extent,
            frame => return Err(unexpected(frame)),
        };
        self.make_room(extent)?;
        let (value, parser) = (self.reader.feed.framer.value().unwrap_or_default(), &mut self.scratch.tools.parser);
        let fact =
            self.document.check_held(member, position, &value[..extent.length], extent.position.offset, parser)?;
        self.document.learn(fact);
        self.release(extent);
        // Now, so that the ids of a long `run` are not held outside the index, where nothing meters them.
        self.document.declared.commit_run(self.index)?;
        self.reader.expect(Frame::MemberEnd)
    }

    /// Makes sure that the value in hand has been kept, and that the budget holds its tape. No batch may be in flight.
    pub(super) fn make_room(&mut self, extent: Extent) -> Result<()> {
        if extent.length <= self.shared.budget.large_record {
            return Ok(());
        }
        let is_kept = self.reader.feed.framer.value().is_some();
        let room = (MEMORY_PER_BYTE * extent.length).saturating_add(MEMORY_PER_TOKEN.saturating_mul(extent.tokens));
        if is_kept && self.index.make_room(room)? { Ok(()) } else { Err(Self::too_long(extent, room)) }
    }

    /// The refusal of a value that takes `room` bytes.
    pub(super) fn too_long(extent: Extent, room: usize) -> Box<Halt> {
        let what = format!("a record of {} bytes", extent.length);
        Halt::Memory { position: Some(extent.position), what, room }.into()
    }

    /// Gives back the scratch space that a value has grown on a tape, if it was large.
    pub(super) fn release(&mut self, extent: Extent) {
        if extent.length > self.shared.budget.large_record {
            *self.scratch = Scratch::default();
            self.reader.feed.framer.shrink();
            budget::release_freed_memory();
        }
    }
}
