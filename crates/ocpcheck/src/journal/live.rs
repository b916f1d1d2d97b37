//! The live check: finds what is wrong with each record or member by itself, as soon as its line arrives.
//!
//! Each piece takes the same way to its rules as inside a document, but the rules that join records do not run.
//! Whatever it cannot be sure of, or has no room for, it leaves to that.

use super::contents::Contents;
use super::first_pass::loses_repeats;
use super::pieces::{Odd, Oddity, Part, Piece, Settlement};
use crate::budget::Budget;
use crate::finding::{Code, Collector, Condition, KnownCause, KnownCauses, Place};
use crate::halt::Result;
use crate::index::{Ids, Namespace};
use crate::json::{Frame, PADDING, Position};
use crate::numbering::Numbering;
use crate::options::Options;
use crate::pipeline::{Document, Shared, Tools, Validator};
use crate::reader::{Input, Items, MEMORY_PER_BYTE, MEMORY_PER_TOKEN, Reader, Trust, unexpected};
use crate::rewrite::{Rereadable, Span};
use crate::rules::{Facts, List, Member, Reference};
use std::io::Read;
use strum::{EnumCount, VariantArray};

/// The members that decide which rules apply.
const HEADER: [Member; 4] = [Member::Ocp, Member::Kind, Member::Producer, Member::Privacy];

/// The baseline for lines as they arrive. Counting findings tells which are new only in the lists whose records cannot
/// be replaced, so elsewhere all the findings of a known cause wait for the final check.
pub(super) fn baseline(options: &Options) -> KnownCauses {
    let is_counted = |cause: &KnownCause| [List::Edges, List::Events].iter().any(|list| cause.is_in_list(list.name()));
    options.baseline.iter().map(|cause| if is_counted(cause) { cause.clone() } else { cause.unlimited() }).collect()
}

/// A reference to an id that was not defined when its record arrived.
struct Undefined {
    /// The record's list and index.
    record: (&'static str, u64),
    position: Position,
    record_id: Option<Vec<u8>>,
    member: Reference,
    /// The place of the id in the member, if that is a list.
    item: u32,
    namespace: Namespace,
    id: Vec<u8>,
}

pub(super) struct Live<'l> {
    document: Document<'l>,
    options: &'l Options,
    shared: Shared<'l>,
    /// Scratch space: for a record, for its facts, and for the reader of a member.
    tools: Tools,
    facts: Facts,
    window: Vec<u8>,
    /// The length of the longest piece that is read again to be checked live.
    longest: usize,
    /// Whether an error was certain before the header last changed.
    had_error: bool,
    /// Under [`Options::ordered`], the references that wait for the end of their line, and the bytes that they take.
    undefined: (Vec<Undefined>, usize),
    /// The length of each list so far.
    lengths: [u64; List::COUNT],
    /// For each list, the index of each id. `None` once they have outgrown their room.
    indexes: Option<[Numbering<u64>; List::COUNT]>,
    /// The line and the settlement of each attempt's latest version. It is kept for X015, as long as `indexes` is.
    settlements: Numbering<(u64, Settlement)>,
    /// The bytes that the ids may take, and that the tape of one piece may take besides.
    room: usize,
    /// The latest version of each of [`HEADER`], and what it settles.
    header: [(Vec<u8>, Condition); HEADER.len()],
    /// What the latest `run` settles. It is replaced often, so a new one calls for no review.
    run: Condition,
    /// The number of the latest line that repeats a member, and is lost by the version so far.
    lost_line: u64,
    /// Whether the header has changed, so that earlier lines may have findings that are now certain.
    pub has_new_header: bool,
}

impl<'l> Live<'l> {
    /// The rules need `ids` to note what a record mentions, but nothing is ever added to them.
    pub fn new(validator: &'l Validator, budget: Budget, ids: &'l Ids<'l>, findings: Collector<'l>) -> Self {
        let (room, options) = (budget.state / 3, &validator.options);
        Self {
            document: Document::new(&validator.rules, findings),
            options,
            shared: Shared { ids, rules: &validator.rules, budget, tuning: options.tuning },
            tools: Tools::default(),
            facts: Facts::default(),
            window: Vec::new(),
            longest: budget.large_record.max(room / (MEMORY_PER_BYTE + MEMORY_PER_TOKEN / 2)),
            had_error: false,
            undefined: Default::default(),
            lengths: Default::default(),
            indexes: Some(Default::default()),
            settlements: Numbering::default(),
            room,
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
        self.had_error || self.document.findings.has_certain_error()
    }

    /// Checks one piece of a line. Its `bytes`, if they are at hand, start with the piece and are padded.
    pub fn check(&mut self, contents: &Contents<'_>, piece: Piece<'_>, bytes: Option<&[u8]>) -> Result<()> {
        let Piece { part, span, text } = piece;
        if span.position.line == self.lost_line {
            return Ok(());
        }
        let mut copy = Vec::new();
        if bytes.is_none() && span.length <= self.longest as u64 {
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
            Part::Odd(Oddity::Repeat, _) if !loses_repeats(contents.version.flatten()) => {}
            Part::Odd(oddity, distance) => {
                self.lost_line = if oddity == Oddity::Repeat { span.position.line } else { 0 };
                let odd = Odd { oddity, span, distance, text: text.unwrap_or_default() };
                odd.report(&mut self.document.findings);
            }
            Part::Opening(_) | Part::Version(_) | Part::Run { .. } => {}
            Part::Member(known) => {
                let may_have =
                    |member: &Member| contents.version.flatten().is_none_or(|it| member.versions().contains(it));
                let known = known.or_else(|| Member::in_any_version(text?).filter(may_have));
                self.member(known, span, bytes.map(|it| &it[..span.length as usize]))?;
            }
        }
        if span.length > self.shared.budget.large_record as u64 {
            (self.tools, self.window) = Default::default();
        }
        // A later line may void any finding, so none is kept for a report.
        self.document.findings.discard_kept();
        self.document.findings.proceed()
    }

    /// Ends a line. If the producer defines its ids in order, the line's references that name nothing now dangle.
    pub fn end_line(&mut self) -> Result<()> {
        let findings = &mut self.document.findings;
        for open in std::mem::take(&mut self.undefined).0 {
            if is_undefined(&self.indexes, open.namespace, &open.id) {
                let place =
                    Place { position: open.position, record: Some(open.record), id: &|| open.record_id.clone() };
                open.member.report_dangling(place, open.item, &open.id, None, findings);
            }
        }
        findings.discard_kept();
        findings.proceed()
    }

    fn record(&mut self, list: List, index: u64, id: Option<&[u8]>, span: Span, bytes: &[u8]) -> Result<()> {
        let place = Place { position: span.position, record: Some((list.name(), index)), id: &|| id.map(Vec::from) };
        let record = Items::one_record(bytes, span.length as usize, span.position.offset);
        self.document.check_record(&record, list, place, &mut self.tools, &self.shared, &mut self.facts)?;
        let ids = &self.facts.ids;
        for reference in if self.options.ordered { &ids.references[..] } else { &[] } {
            let (namespace, named, (undefined, weight)) =
                (reference.namespace, ids.mentions.text(reference.id), &mut self.undefined);
            // Past their room, references are left to the final check. Their vector grows by doubling.
            if *weight <= self.room / 4 && is_undefined(&self.indexes, namespace, named) {
                *weight += 2 * size_of::<Undefined>() + named.len() + id.map_or(0, <[u8]>::len);
                let (record, position, record_id) = ((list.name(), index), span.position, id.map(Vec::from));
                let (member, item) = (Reference::numbered(reference.member), reference.item);
                undefined.push(Undefined { record, position, record_id, member, item, namespace, id: named.into() });
            }
        }
        Ok(())
    }

    /// The index of a record in its assembled list, if that can be known.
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
            Odd { oddity: Oddity::Undone { index, line, earlier }, span, distance: 0, text: id }.report(findings);
        }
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
        let Some(fact) = self.check_member(known, span.position, bytes)? else { return Ok(()) };
        match slot {
            Some(slot) => self.settle(slot, fact),
            None if known == Some(Member::Run) && fact != self.run => {
                self.run = fact;
                self.relearn();
            }
            None => {}
        }
        self.document.declared.capabilities.report(&mut self.document.findings);
        Ok(())
    }

    /// Checks a member, whose `bytes` reach from its key to the end of its value. Returns what it settles about the
    /// document, unless it is `ext` or unknown.
    fn check_member(&mut self, known: Option<Member>, position: Position, bytes: &[u8]) -> Result<Option<Condition>> {
        let (mut object, window) = (b"{".chain(bytes).chain(&b"}"[..]), std::mem::take(&mut self.window));
        let mut reader =
            Reader::new(Input::stream(&mut object), window, &self.shared.budget, self.options, Trust::Blind);
        let first = match reader.next().and_then(|_| reader.next())? {
            Frame::Member { first, .. } => first,
            frame => return Err(unexpected(frame)),
        };
        let fact = if let Some(member) = known.filter(|&member| member != Member::Ext) {
            let value = &bytes[reader.feed.framer.offset() as usize - 1..];
            Some(self.document.check_held(member, position, value, position.offset, &mut self.tools.parser)?)
        } else {
            known.inspect(|ext| self.document.check(position, |check, _| ext.check_type(first, check)));
            self.document
                .check_streamed(&mut reader, Condition::ALWAYS, position, &mut None, self.room)
                .0
                .transpose()?;
            None
        };
        self.window = reader.feed.finish();
        Ok(fact)
    }

    fn settle(&mut self, slot: usize, fact: Condition) {
        self.header[slot].1 = fact;
        self.relearn();
    }

    fn relearn(&mut self) {
        self.had_error = self.has_met_error();
        self.document.findings.restart(self.header.iter().fold(self.run, |all, (_, fact)| all & *fact));
    }
}

/// Whether no record so far has this id. That cannot be known once the `indexes` have outgrown their room.
fn is_undefined(indexes: &Option<[Numbering<u64>; List::COUNT]>, namespace: Namespace, id: &[u8]) -> bool {
    let list = List::VARIANTS.iter().position(|list| list.namespace() == Some(namespace));
    indexes.as_ref().zip(list).is_some_and(|(indexes, list)| indexes[list].find(id).is_none())
}
