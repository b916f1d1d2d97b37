//! Copies the whole records and members of a document, and makes up the commas and brackets that were lost with the rest.

use super::draft::Draft;
use super::header::KindAndVersion;
use super::leave_out::write_lost;
use super::output::Output;
use super::{Header, Keep, Loss, Produced, Rewriter, Salvage, Salvaged, Selection, Stop};
use crate::halt::{Halt, Result};
use crate::json::{Cursor, Frame, Position, cursor};
use crate::limits::{BATCH, LISTED_LOSSES};
use crate::pipeline;
use crate::reader::{Damage, Reader, Records, Stretch, Trust, Within};
use crate::rules::{List, Member};
use std::io::{self, BufWriter, Read, Write};
use std::mem::take;
use std::ops::Range;
use strum::VariantArray;

/// A longer string is no version and no kind.
const LONGEST_WORD: u64 = 256;

/// A part of the input that is kept as a whole.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Piece {
    RootStart,
    /// A list's key and its opening bracket.
    ListStart,
    Records,
    /// A list's closing bracket.
    ListEnd,
    Member,
    RootEnd,
}

/// Where a salvaged document goes. While records may still be left out, the `output` only checks it.
struct Out<'o, 'p, 'w> {
    output: &'o mut Output<'p>,
    draft: Option<Draft>,
    rejects: Option<BufWriter<&'o mut (dyn Write + 'w)>>,
    /// How many bytes have been written.
    length: u64,
}

impl Out<'_, '_, '_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.length += bytes.len() as u64;
        self.draft.as_mut().map_or(Ok(()), |draft| draft.bytes.append(bytes))?;
        self.output.write(bytes)
    }
}

struct Salvaging<'s, 'o, 'p, 'w> {
    reader: Reader<'s>,
    out: Out<'o, 'p, 'w>,
    header: &'s Header,
    /// The latest piece that was written, and whether bytes were lost after it.
    last: Option<Piece>,
    is_apart: bool,
    /// The brackets that have been read, and are kept unless a loss takes them in.
    waiting: Vec<(Piece, Range<u64>)>,
    /// Where the member starts that is being read, and its index in the header.
    member: (u64, Option<usize>),
    /// For each member of the header, whether the document has kept its own.
    has_own: Vec<bool>,
    has_nodes: bool,
    /// What the header says of the document's kind, and then its own members. A flow document is given no `nodes`.
    kind: KindAndVersion,
    /// The lists that have ended, those that may have lost records, and whether members may have been lost.
    ended: Vec<List>,
    spoiled: Vec<List>,
    may_lack_members: bool,
    /// The first byte of the root and its position, if that is no object.
    other_root: Option<(u8, Position)>,
    first_damage: Option<Damage>,
    salvaged: Salvaged,
}

pub(super) fn run(
    rewriter: &Rewriter,
    reader: &mut dyn Read,
    how: &Salvage,
    mut rejects: Option<&mut dyn Write>,
    output: &mut Output<'_>,
) -> Produced<Salvaged> {
    if !how.leaves_out_records() {
        let mut salvaging = Salvaging::new(rewriter, reader, how, output, rejects, None);
        return salvaging.copy(rewriter).map(|()| salvaging.salvaged);
    }
    let mut selection = Selection::new(rewriter.options(), how);
    let (blaming, mut nowhere) = (rewriter.checking_with(selection.setup()), io::sink());
    let (mut first_check, draft) = (Output::new(&blaming, &mut nowhere, Keep::Always), Draft::new(rewriter.options()));
    let mut salvaging = Salvaging::new(rewriter, reader, how, &mut first_check, rejects.as_deref_mut(), Some(draft));
    match salvaging.copy(rewriter) {
        // The check knows why it took no more.
        Err(stop) if !matches!(*stop, Stop::Halt(Halt::Abandoned)) => return Err(stop),
        _ => {}
    }
    let (draft, mut salvaged) = (salvaging.out.draft.take().expect("a draft was given"), take(&mut salvaging.salvaged));
    let is_lost =
        |list| salvaging.spoiled.contains(&list) || salvaging.may_lack_members && !salvaging.ended.contains(&list);
    let lost = Vec::from_iter(List::VARIANTS.iter().copied().filter(|&list| is_lost(list)));
    drop(salvaging);
    let is_withheld = first_check.is_withheld();
    let first = first_check.finish().map_err(|error| Box::new(Halt::Write(error)))?;
    if is_withheld {
        return Err(Stop::Refused(rewriter.validator.validate(draft.bytes).into()).into());
    }
    selection.choose(first, |list| lost.contains(&list), &mut |setup, selection| draft.check(setup, selection))?;
    draft.write(&selection, &mut salvaged, rejects, output)?;
    Ok(salvaged)
}

impl<'s, 'o, 'p, 'w> Salvaging<'s, 'o, 'p, 'w> {
    fn new(
        rewriter: &'s Rewriter,
        reader: &'s mut dyn Read,
        how: &'s Salvage,
        output: &'o mut Output<'p>,
        rejects: Option<&'o mut (dyn Write + 'w)>,
        draft: Option<Draft>,
    ) -> Self {
        let rejects = rejects.map(|rejects| BufWriter::with_capacity(BATCH, rejects));
        Self {
            reader: rewriter.reader(reader, Trust::Wary),
            out: Out { output, draft, rejects, length: 0 },
            header: &how.header,
            last: None,
            is_apart: false,
            waiting: Vec::new(),
            member: (0, None),
            has_own: vec![false; how.header.members.len()],
            has_nodes: false,
            kind: KindAndVersion::of_header(&how.header),
            ended: Vec::new(),
            spoiled: Vec::new(),
            may_lack_members: false,
            other_root: None,
            first_damage: None,
            salvaged: Salvaged::default(),
        }
    }

    /// Writes the result.
    fn copy(&mut self, rewriter: &Rewriter) -> Produced<()> {
        while let Err(halt) = self.until_damage() {
            self.lose(halt).map_err(|halt| rewriter.stop(*halt, &self.reader))?;
        }
        let is_empty = matches!(self.last, None | Some(Piece::RootStart));
        let is_other = self.other_root.is_some_and(|(first, _)| first != 0);
        match self.first_damage.take() {
            Some(damage) if is_empty && (self.salvaged.is_damaged || is_other) => {
                Err(Stop::Refused(pipeline::damaged(&rewriter.setup(), damage).into()).into())
            }
            _ => Ok(self.close()?),
        }
    }

    fn until_damage(&mut self) -> Result<()> {
        let (mut records, mut value) = (Records::default(), 0);
        loop {
            let within = self.reader.within();
            let (frame, offset) = (self.reader.next()?, self.reader.feed.framer.offset());
            match (frame, within) {
                (Frame::Root { first: b'{', position }, _) => {
                    self.other_root = None;
                    self.waiting.extend(self.last.is_none().then_some((Piece::RootStart, position.offset..offset)));
                }
                (Frame::Root { first, position }, _) => {
                    self.other_root = Some((first, position));
                    self.want_only_rejects();
                }
                (Frame::Member { first, position }, _) => {
                    value = offset;
                    self.member = (position.offset, self.header.keys.get(self.reader.feed.framer.key()).copied());
                    match (self.reader.member, first) {
                        (Some(Member::List(list)), b'[') => self.reader.split(list),
                        _ => self.reader.prove(false)?,
                    }
                }
                (Frame::Between { is_first }, Within::List(list)) => {
                    self.waiting.extend(is_first.then_some((Piece::ListStart, self.member.0..offset)));
                    let start = self.reader.skim(list, is_first, &mut records);
                    let ranges = records.ranges.iter().map(|it| start + it.start as u64..start + it.end as u64);
                    self.keep_records(list, ranges)?;
                }
                (Frame::Value(extent), Within::List(list)) => {
                    self.keep_records(list, std::iter::once(extent.position.offset..offset))?;
                }
                (Frame::MemberEnd, Within::List(list)) => {
                    self.ended.extend((!self.ended.contains(&list)).then_some(list));
                    self.keep(Piece::ListEnd, offset - 1..offset)?;
                }
                (Frame::MemberEnd, _) => {
                    let mut word = Vec::new();
                    if offset - value <= LONGEST_WORD {
                        self.reader.feed.copy(value..offset, |bytes| {
                            word.extend_from_slice(bytes);
                            Ok(())
                        })?;
                    }
                    self.kind.note(self.reader.feed.framer.key(), &word);
                    self.keep(Piece::Member, self.member.0..offset)?;
                }
                (Frame::RootEnd, Within::Members) => self.waiting.push((Piece::RootEnd, offset - 1..offset)),
                (Frame::End, _) => return Ok(()),
                _ => {}
            }
        }
    }

    /// Lets the feed drop what it reads from here on, unless that may go to the rejects.
    fn want_only_rejects(&mut self) {
        if self.out.rejects.is_none() {
            self.reader.feed.wanted_from = u64::MAX;
        }
    }

    fn keep_records(
        &mut self,
        list: List,
        records: impl ExactSizeIterator<Item = Range<u64>> + DoubleEndedIterator + Clone,
    ) -> Result<()> {
        let Some((first, last)) = records.clone().next().zip(records.clone().next_back()) else { return Ok(()) };
        self.salvaged.records += records.len() as u64;
        self.keep(Piece::Records, first.start..last.end)?;
        let shift = last.end.wrapping_sub(self.out.length);
        let Some(draft) = &mut self.out.draft else { return Ok(()) };
        records.into_iter().try_for_each(|record| draft.note(list, record, Some(shift)))
    }

    /// Writes a piece, after the brackets that have waited for it.
    fn keep(&mut self, piece: Piece, bytes: Range<u64>) -> Result<()> {
        self.keep_waiting(bytes.start)?;
        self.write(piece, bytes)
    }

    /// Writes the waiting brackets that stand before the offset `end`, and forgets the others.
    fn keep_waiting(&mut self, end: u64) -> Result<()> {
        let waiting = take(&mut self.waiting).into_iter().filter(|(_, bytes)| bytes.end <= end);
        waiting.into_iter().try_for_each(|(piece, bytes)| self.write(piece, bytes))
    }

    fn write(&mut self, piece: Piece, bytes: Range<u64>) -> Result<()> {
        if take(&mut self.is_apart) {
            self.join(piece)?;
            self.reader.feed.wanted_from = bytes.start;
        }
        if matches!(piece, Piece::ListStart | Piece::Member) {
            self.has_nodes |= self.reader.member == Some(Member::List(List::Nodes));
            self.member.1.inspect(|&index| self.has_own[index] = true);
        }
        self.last = Some(piece);
        self.reader.feed.pass_on(bytes.end, |bytes| self.out.write(bytes))
    }

    /// Writes what must stand between the latest piece and the `next`.
    fn join(&mut self, next: Piece) -> Result<()> {
        use Piece::*;
        let indent = self.reader.record_indent().filter(|&indent| indent < LONGEST_WORD);
        let line = indent.map_or(String::new(), |indent| format!("\n{:1$}", "", indent as usize));
        let between = match (self.last, next) {
            (None, RootStart) | (Some(RootStart), _) | (Some(ListEnd | Member), RootEnd) => "",
            (None, _) => "{",
            (Some(Records), Records) => &format!(",{line}"),
            (Some(ListStart), Records) => &line,
            (Some(ListStart | Records), ListEnd) => "",
            (Some(ListStart | Records), RootEnd) => "]",
            (Some(ListStart | Records), _) => "],\n",
            (Some(_), _) => ",\n",
        };
        self.out.write(between.as_bytes())
    }

    /// Goes past the damage that a `halt` stands for, and notes what that has cost.
    fn lose(&mut self, halt: Box<Halt>) -> Result<()> {
        if self.waiting.is_empty() {
            self.want_only_rejects();
        }
        let Stretch { bytes, damage, resumes, spoils, hides_members, is_mere_end } =
            self.reader.recover(halt, |_| Ok(()))?;
        let is_whole = resumes.is_none() && !self.may_lack_members;
        self.waiting.retain(|&(piece, _)| piece != Piece::RootEnd || is_whole);
        self.keep_waiting(bytes.start)?;
        self.may_lack_members |= hides_members && self.last != Some(Piece::RootEnd);
        self.spoiled.extend(spoils.filter(|list| !self.spoiled.contains(list)));

        let (offset, length, feed) = (bytes.start, bytes.end - bytes.start, &mut self.reader.feed);
        match (&mut self.out.rejects, &mut self.out.draft) {
            (Some(_), Some(draft)) => draft.note_lost(bytes, feed)?,
            (Some(rejects), None) => write_lost(rejects, bytes.clone(), |show| feed.copy(bytes, show))?,
            (None, _) => {}
        }
        (feed.wanted_from, self.is_apart) = (resumes.unwrap_or(u64::MAX), true);

        self.salvaged.is_damaged |= !is_mere_end;
        if self.salvaged.losses.len() < LISTED_LOSSES {
            self.salvaged.losses.push(Loss { offset, length, damage: damage.position, cause: damage.message.clone() });
        } else {
            self.salvaged.omitted_losses += 1;
        }
        self.first_damage.get_or_insert(damage);
        Ok(())
    }

    /// Ends the result.
    fn close(&mut self) -> Result<()> {
        if let Some(rejects) = &mut self.out.rejects {
            rejects.flush().map_err(Halt::Write)?;
        }
        if let (Some((first, position)), []) = (self.other_root, &self.salvaged.losses[..]) {
            // There is nothing to salvage, so the validator is shown such a value at such a place, and says what it is.
            self.out.output.withhold();
            let (breaks, indent) = (position.line - 1, position.column - 1);
            for (byte, count) in [(b' ', position.offset - breaks - indent), (b'\n', breaks), (b' ', indent)] {
                (0..count).try_for_each(|_| self.out.write(&[byte]))?;
            }
            return self.out.write(if first == b'[' { b"[]" } else { b"0" });
        }
        self.waiting.retain(|&(piece, _)| piece != Piece::RootEnd || !self.may_lack_members);
        self.keep_waiting(u64::MAX)?;
        match self.last {
            Some(Piece::RootEnd) if self.is_apart => self.out.write(b"\n"),
            Some(Piece::RootEnd) => self.write(Piece::RootEnd, 0..self.reader.feed.framer.offset()),
            _ => self.add_lost_members(),
        }
    }

    /// Adds the members of the header that the document lacks, and closes it.
    fn add_lost_members(&mut self) -> Result<()> {
        let lost = self.header.keys.iter().filter(|&(_, &index)| !self.has_own[index]);
        let mut lost: Vec<_> = lost.map(|(key, &index)| (index, &key[..], &self.header.members[index][..])).collect();
        lost.sort_unstable();
        if !self.has_nodes && !self.kind.is_flow() && !self.header.keys.contains_key(&b"nodes"[..]) {
            lost.push((0, b"nodes", br#""nodes":[]"#));
        }
        for (_, key, member) in lost {
            self.join(Piece::Member)?;
            let start = self.out.length;
            self.out.write(member)?;
            if let (Some(Member::List(list)), Some(draft)) = (Member::named(key), &mut self.out.draft) {
                items(member)
                    .into_iter()
                    .try_for_each(|it| draft.note(list, start + it.start..start + it.end, None))?;
            }
            self.last = Some(Piece::Member);
            self.salvaged.added.push(String::from_utf8_lossy(key).into_owned());
        }
        self.join(Piece::RootEnd)?;
        self.out.write(b"}\n")
    }
}

/// Where the items stand in a well-formed `member`, which reaches from its key to the end of its value.
fn items(member: &[u8]) -> Vec<Range<u64>> {
    let (object, mut items) = ([b"{", member].concat(), Vec::new());
    let mut value = Cursor::at_opening(&object, 0);
    value.next_member();
    Cursor::at_opening(&object, value.at).items(|start| {
        let end = cursor::value_end(&object, start)?;
        items.push(start as u64 - 1..end as u64 - 1);
        Some(end)
    });
    items
}
