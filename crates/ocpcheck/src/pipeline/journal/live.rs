//! The provisional check: finds what is wrong with each record or member by itself, as soon as its line arrives.
//!
//! It runs the same rules as the final check. Whatever it cannot be sure of, or has no room for, it leaves to that.

use super::contents::Contents;
use super::irregular::{Lost, report_stray};
use super::keys::Suspicion;
use super::numbering::Numbering;
use super::outline::Part;
use super::repeats;
use super::settlement::Settlement;
use super::text::Span;
use crate::finding::{Code, Collector, Condition, Place};
use crate::halt::Result;
use crate::json::{Frame, Framer, PADDING, Raw};
use crate::pipeline::batch::{Items, Record, Shared, Start, Tools, disagreement};
use crate::pipeline::document::Document;
use crate::pipeline::source::{MEMORY_PER_BYTE, MEMORY_PER_TOKEN};
use crate::rules::{Check, Facts, List, Member, Streamed};
use crate::schema::Version;
use strum::EnumCount;

/// The members that decide which rules apply.
const HEADER: [Member; 4] = [Member::Ocp, Member::Kind, Member::Producer, Member::Privacy];

pub(super) struct Live<'l> {
    document: Document<'l>,
    shared: &'l Shared<'l>,
    tools: Tools,
    facts: Facts,
    /// The length of each list so far.
    lengths: [u64; List::COUNT],
    /// For each list, the index of each id. `None` once they have outgrown their room.
    indexes: Option<[Numbering<u64>; List::COUNT]>,
    /// The line and the settlement of each attempt's latest version. It is kept for X015, as long as `indexes` is.
    settlements: Numbering<(u64, Settlement)>,
    /// For the ids, and again for one piece's tape.
    room: usize,
    /// The latest version of each of [`HEADER`], and what it settles.
    header: [(Vec<u8>, Condition); HEADER.len()],
    /// What the latest `run` settles. It is replaced often, so a new one calls for no review.
    run: Condition,
    /// The number of the latest line that repeats a member, and is lost by the version so far.
    lost_line: u64,
    /// The header has changed, so earlier lines may have findings that are now certain.
    pub has_new_header: bool,
}

impl<'l> Live<'l> {
    pub fn new(findings: Collector<'l>, shared: &'l Shared<'l>) -> Self {
        Self {
            document: Document::new(shared.rules, findings),
            shared,
            tools: Tools::default(),
            facts: Facts::default(),
            lengths: Default::default(),
            indexes: Some(Default::default()),
            settlements: Numbering::default(),
            room: shared.budget.state / 3,
            header: std::array::from_fn(|_| (Vec::new(), Condition::ALWAYS)),
            run: Condition::ALWAYS,
            lost_line: 0,
            has_new_header: false,
        }
    }

    pub fn memory(&self) -> usize {
        self.indexes.iter().flatten().map(Numbering::bytes).sum::<usize>() + self.settlements.bytes()
    }

    pub fn has_met_error(&self) -> bool {
        self.document.findings.has_certain_error()
    }

    /// `bytes` start with the piece and are padded, if they are at hand.
    pub fn check(
        &mut self,
        contents: &Contents<'_>,
        part: Part,
        span: Span,
        text: Option<&[u8]>,
        bytes: Option<&[u8]>,
    ) -> Result<()> {
        if span.position.line == self.lost_line {
            return Ok(());
        }
        let longest = self.shared.budget.large_record.max(self.room / (MEMORY_PER_BYTE + MEMORY_PER_TOKEN / 2));
        let mut copy = Vec::new();
        if bytes.is_none() && span.length <= longest as u64 {
            copy.resize(span.length as usize + PADDING, 0);
            contents.read(span.position.offset, &mut copy[..span.length as usize])?;
        }
        let bytes = bytes.or((!copy.is_empty()).then_some(&copy));
        match part {
            Part::Record(list, settlement) => {
                let index = self.index(list, text);
                if let (List::Attempts, Some(index), Some(id)) = (list, index, text) {
                    self.note_settlement(index, id, span, settlement);
                }
                match index.zip(bytes) {
                    Some((index, bytes)) => self.record(list, index, text, span, bytes)?,
                    // The next event is compared with one that has not been seen.
                    None if list == List::Events => self.document.clock = Default::default(),
                    None => {}
                }
            }
            Part::RunId => contents.run_ids.last_change.iter().for_each(|it| it.report(&mut self.document.findings)),
            Part::Suspect { distance, suspicion: Suspicion::Stray } => {
                report_stray(span.at(distance), &mut self.document.findings);
            }
            Part::Repeat { distance } if repeats::are_lost_in(contents.version.flatten()) => {
                self.lost_line = span.position.line;
                Lost { line: span, distance, message: text.unwrap_or_default() }.report(&mut self.document.findings);
            }
            Part::Opening(_) | Part::Suspect { .. } | Part::Repeat { .. } | Part::Version(_) => {}
            Part::Member { known, .. } => {
                let may_be_0_4 = contents.version.flatten().is_none_or(|version| version >= Version::V0_4);
                let known = known.or_else(|| Member::named_from_0_4(text?).filter(|_| may_be_0_4));
                self.member(known, span, bytes.map(|it| &it[..span.length as usize]))?;
            }
            Part::Lost { distance, .. } => {
                Lost { line: span, distance, message: text.unwrap_or_default() }.report(&mut self.document.findings);
            }
        }
        if span.length > self.shared.budget.large_record as u64 {
            self.tools = Tools::default();
        }
        self.document.findings.proceed()
    }

    /// Of a record in the assembled list, if that can be known.
    fn index(&mut self, list: List, id: Option<&[u8]>) -> Option<u64> {
        if list.namespace().is_some() {
            let is_full = self.memory() > self.room / 2;
            if self.indexes.take_if(|indexes| is_full || indexes[list as usize].is_past(usize::MAX)).is_some() {
                self.settlements = Numbering::default();
            }
            self.indexes.as_ref()?;
        }
        let (length, indexes) = (&mut self.lengths[list as usize], self.indexes.as_mut());
        let index = id.zip(indexes).map_or(*length, |(id, indexes)| *indexes[list as usize].entry(id, *length));
        *length += u64::from(index == *length);
        Some(index)
    }

    /// Takes in a version of the attempt at `index`, and reports it if it replaces a settled one.
    fn note_settlement(&mut self, index: u64, id: &[u8], span: Span, settlement: Settlement) {
        let findings = &mut self.document.findings;
        if !findings.filter().admits(Code::X015.bucket()) {
            return;
        }
        let version = (span.position.line, settlement);
        let (line, earlier) = std::mem::replace(self.settlements.entry(id, version), version);
        if earlier.is_undone_by(settlement) {
            let record = Some((List::Attempts.name(), index));
            earlier.report_undone(line, Place { position: span.position, record, id: &|| Some(id.to_vec()) }, findings);
        }
    }

    fn record(&mut self, list: List, index: u64, id: Option<&[u8]>, span: Span, bytes: &[u8]) -> Result<()> {
        let (Document { findings, clock, declared, .. }, length) = (&mut self.document, span.length as usize);
        let (position, offset) = (span.position, span.position.offset);
        let place = Place { position, record: Some((list.name(), index)), id: &|| id.map(<[u8]>::to_vec) };
        let items = Items { bytes, length, offset, start: Start::OneRecord, until: length, longest_tape: usize::MAX };
        {
            let filter = findings.filter();
            let mut sink = findings.at(place);
            let mut check = Check::new(&mut sink, filter, self.shared.rules);
            list.prepare(&mut self.tools.scanner, &check);
            self.facts.reset(self.shared.ids);
            let record = Record { items: &items, list, start: 0, index: 0 };
            record.check(&mut self.tools, self.shared, &mut check, &mut self.facts)?;
        }
        clock.advance(&self.facts).for_each(|early| early.report(Raw::object(&bytes[..length]), place, findings));
        self.facts.elements.firsts.iter().for_each(|&(_, element)| declared.capabilities.note(element));
        declared.capabilities.report(findings);
        Ok(())
    }

    fn member(&mut self, known: Option<Member>, span: Span, bytes: Option<&[u8]>) -> Result<()> {
        let slot = HEADER.iter().position(|&member| Some(member) == known);
        if let Some(slot) = slot.filter(|&slot| Some(&self.header[slot].0[..]) != bytes) {
            self.header[slot].0 = bytes.unwrap_or_default().into();
            // Until the version is known, `kind` may be an unknown member, and the arrival of `ocp` brings a review.
            self.has_new_header |= known != Some(Member::Kind) || self.document.declared.version.is_some();
            self.settle(slot, Condition::ALWAYS);
            if known == Some(Member::Producer) {
                // The records that had an element may have been replaced.
                self.document.declared.capabilities = Default::default();
            }
        }
        let Some(bytes) = bytes else { return Ok(()) };
        let mut framer = Framer::new([b"{", bytes, b"}", &[0; PADDING]].concat(), usize::MAX);
        framer.filled(bytes.len() + 2);
        framer.end_input();
        framer.next()?;
        let Frame::Member { first, .. } = framer.next()? else {
            return Err(disagreement(span.position.offset));
        };
        let Some(member) = known.filter(|&member| member != Member::Ext) else {
            return self.document.check(span.position, |check, _| {
                known.inspect(|ext| ext.check_type(first, check));
                let mut streamed = Streamed::new(check);
                streamed.begin(framer.key(), self.room, check);
                framer.next_with(|token, spelling| streamed.visit(token, spelling, check))?;
                Ok(())
            });
        };
        let value = &bytes[framer.position().offset as usize - 1..];
        let fact = self.tools.parser.parse(value, |value| {
            self.document.check(span.position, |check, declared| declared.read(member, value, span.position, check))
        });
        let fact = fact.ok_or_else(|| disagreement(span.position.offset))?;
        match slot {
            Some(slot) => self.settle(slot, fact),
            None if member == Member::Run => {
                self.run = fact;
                self.relearn();
            }
            None => {}
        }
        self.document.declared.capabilities.report(&mut self.document.findings);
        Ok(())
    }

    fn settle(&mut self, slot: usize, fact: Condition) {
        self.header[slot].1 = fact;
        self.relearn();
    }

    fn relearn(&mut self) {
        self.document.findings.relearn(self.header.iter().fold(self.run, |all, (_, fact)| all & *fact));
    }
}
