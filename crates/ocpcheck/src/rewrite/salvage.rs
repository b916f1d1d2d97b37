//! Copies the whole records and members of a document, and makes up the commas and brackets that were lost with the rest.

use super::draft::Draft;
use super::output::{Keep, ResultWriter};
use super::rejects::Rejects;
use super::{Header, Loss, Outcome, Rewriter, SalvageRequest, Salvaged, Selection};
use crate::halt::{Halt, Result};
use crate::json::{Frame, Json, Position, Raw, index_in};
use crate::pipeline;
use crate::reader::{Damage, Reader, Records, Stretch, Trust, Within};
use crate::rules::{List, Member};
use crate::schema::Version;
use std::io::{self, Read, Write};
use std::mem::take;
use std::ops::Range;
use std::sync::Arc;
use strum::EnumCount;

/// A longer string is no version and no kind.
const LONGEST_WORD: u64 = 256;

/// A part of the input that is kept as a whole.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kept {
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
struct Out<'s, 'o> {
    output: &'s mut ResultWriter<'o>,
    draft: Option<&'s mut Draft>,
    /// How many bytes have been written.
    length: u64,
}

impl Out<'_, '_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.length += bytes.len() as u64;
        self.draft.as_mut().map_or(Ok(()), |draft| draft.bytes.append(bytes))?;
        self.output.write(bytes)
    }
}

struct Salvaging<'s, 'o, 'r> {
    rewriter: &'s Rewriter,
    reader: Reader<'s>,
    out: Out<'s, 'o>,
    rejects: &'s mut Rejects<'r>,
    header: &'s Header,
    /// The latest piece that was written, and whether bytes were lost after it.
    last: Option<Kept>,
    is_apart: bool,
    /// The brackets that have been read, and are kept unless a loss takes them in.
    waiting: Vec<(Kept, Range<u64>)>,
    /// Where the member starts that is being read, and its index in the header.
    member: (u64, Option<usize>),
    /// For each member of the header, whether the document has kept its own.
    has_own: Vec<bool>,
    has_nodes: bool,
    /// The values of the latest `kind` and `ocp`. A long one is empty.
    kind: Option<Vec<u8>>,
    ocp: Option<Vec<u8>>,
    /// Which lists have ended, which may have lost records, and whether members may have been lost.
    has_ended: [bool; List::COUNT],
    is_spoiled: [bool; List::COUNT],
    may_lack_members: bool,
    /// The first byte of the root and its position, if that is no object.
    other_root: Option<(u8, Position)>,
    first_damage: Option<Damage>,
    salvaged: Salvaged,
}

pub(super) fn run(
    rewriter: &Rewriter,
    reader: &mut dyn Read,
    writer: &mut dyn Write,
    SalvageRequest { how, rejects }: SalvageRequest<'_>,
) -> io::Result<Outcome> {
    let (validator, _lease) = how.validator(rewriter.validator.options());
    let rewriter = Rewriter { validator: Arc::new(validator), ..rewriter.clone() };
    let (validator, mut rejects) = (&rewriter.validator, Rejects::new(rejects));
    let mut copy = |output: &mut ResultWriter<'_>, draft: Option<&mut Draft>| {
        Salvaging::new(&rewriter, reader, &how.header, Out { output, draft, length: 0 }, &mut rejects).copy()
    };
    let (outcome, salvaged) = if how.leaves_out_records() {
        let (mut selection, mut draft) = (Selection::new(validator.options(), how), Draft::new(validator.options()));
        let blaming = Arc::new(selection.validator());
        let (first, copied) =
            rewriter.write(&blaming, &mut io::sink(), Keep::Always, |it| copy(it, Some(&mut draft)))?;
        let Some((mut salvaged, is_lost)) = copied else { return Ok(first) };
        rewriter.write(validator, writer, Keep::Always, |output| {
            let recheck = &mut |validator: &_, selection: &Selection<'_>| draft.check(validator, selection);
            salvaged.stopped = selection.choose(first.report, |list| is_lost[list as usize], recheck)?;
            draft.write(&selection, &mut salvaged, &mut rejects, output).map(|()| salvaged)
        })?
    } else {
        rewriter.write(validator, writer, Keep::Always, |output| Ok(copy(output, None)?.0))?
    };
    Ok(Outcome { salvaged: salvaged.filter(|_| outcome.is_usable), ..outcome })
}

impl<'s, 'o, 'r> Salvaging<'s, 'o, 'r> {
    fn new(
        rewriter: &'s Rewriter,
        reader: &'s mut dyn Read,
        header: &'s Header,
        out: Out<'s, 'o>,
        rejects: &'s mut Rejects<'r>,
    ) -> Self {
        Self {
            rewriter,
            reader: rewriter.reader(reader, Trust::Wary),
            out,
            rejects,
            header,
            last: None,
            is_apart: false,
            waiting: Vec::new(),
            member: (0, None),
            has_own: vec![false; header.members.len()],
            has_nodes: false,
            kind: None,
            ocp: None,
            has_ended: Default::default(),
            is_spoiled: Default::default(),
            may_lack_members: false,
            other_root: None,
            first_damage: None,
            salvaged: Salvaged::default(),
        }
    }

    /// Writes the result. Also returns for each list whether it may have lost records.
    fn copy(mut self) -> Result<(Salvaged, [bool; List::COUNT])> {
        while let Err(halt) = self.until_damage() {
            self.lose(halt).map_err(|halt| self.rewriter.stop(halt, &self.reader, self.out.output))?;
        }
        let (validator, is_empty) = (&self.rewriter.validator, matches!(self.last, None | Some(Kept::RootStart)));
        let is_other = self.other_root.is_some_and(|(first, _)| first != 0);
        match (self.first_damage.take(), self.other_root) {
            (Some(damage), _) if is_empty && (self.salvaged.is_damaged || is_other) => {
                return Err(self.out.output.refuse(pipeline::damaged(validator, damage)));
            }
            (None, Some((first, position))) => {
                return Err(self.out.output.refuse(validator.validate(stand_in(first, position))));
            }
            _ => self.close()?,
        }
        let is_lost = |list: usize| self.is_spoiled[list] || self.may_lack_members && !self.has_ended[list];
        Ok((self.salvaged, std::array::from_fn(is_lost)))
    }

    fn until_damage(&mut self) -> Result<()> {
        let (mut records, mut value) = (Records::default(), 0);
        loop {
            let within = self.reader.within();
            let (frame, offset) = (self.reader.next()?, self.reader.feed.framer.offset());
            match (frame, within) {
                (Frame::Root { first: b'{', position }, _) => {
                    self.other_root = None;
                    self.waiting.extend(self.last.is_none().then_some((Kept::RootStart, position.offset..offset)));
                }
                (Frame::Root { first, position }, _) => {
                    self.other_root = Some((first, position));
                    self.want_only_rejects();
                }
                (Frame::Member { first, position }, _) => {
                    value = offset;
                    self.member = (position.offset, self.header.indexes.get(self.reader.feed.framer.key()).copied());
                    match (self.reader.member, first) {
                        (Some(Member::List(list)), b'[') => self.reader.split(list),
                        _ => self.reader.prove(false)?,
                    }
                }
                (Frame::Between { is_first }, Within::List(list)) => {
                    self.waiting.extend(is_first.then_some((Kept::ListStart, self.member.0..offset)));
                    let start = self.reader.skim(list, is_first, &mut records);
                    let ranges = records.ranges.iter().map(|it| start + it.start as u64..start + it.end as u64);
                    self.keep_records(list, ranges)?;
                }
                (Frame::Value(extent), Within::List(list)) => {
                    self.keep_records(list, std::iter::once(extent.position.offset..offset))?;
                }
                (Frame::MemberEnd, Within::List(list)) => {
                    self.has_ended[list as usize] = true;
                    self.keep(Kept::ListEnd, offset - 1..offset)?;
                }
                (Frame::MemberEnd, _) => {
                    let feed = &mut self.reader.feed;
                    if let key @ (b"kind" | b"ocp") = feed.framer.key() {
                        let word = if key == b"kind" { &mut self.kind } else { &mut self.ocp };
                        *word =
                            Some(if offset - value <= LONGEST_WORD { feed.bytes(value..offset)? } else { Vec::new() });
                    }
                    self.keep(Kept::Member, self.member.0..offset)?;
                }
                (Frame::RootEnd, Within::Members) => self.waiting.push((Kept::RootEnd, offset - 1..offset)),
                (Frame::End, _) => return Ok(()),
                _ => {}
            }
        }
    }

    /// Lets the feed drop what it reads from here on, unless that may go to the rejects.
    fn want_only_rejects(&mut self) {
        if !self.rejects.are_wanted() {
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
        self.keep(Kept::Records, first.start..last.end)?;
        let shift = last.end.wrapping_sub(self.out.length);
        let Some(draft) = &mut self.out.draft else { return Ok(()) };
        records.into_iter().try_for_each(|record| draft.note(list, record, Some(shift)))
    }

    /// Writes a piece, after the brackets that have waited for it.
    fn keep(&mut self, piece: Kept, bytes: Range<u64>) -> Result<()> {
        self.keep_waiting(bytes.start)?;
        self.write(piece, bytes)
    }

    /// Writes the waiting brackets that stand before the offset `end`, and forgets the others.
    fn keep_waiting(&mut self, end: u64) -> Result<()> {
        let waiting = take(&mut self.waiting).into_iter().filter(|(_, bytes)| bytes.end <= end);
        waiting.into_iter().try_for_each(|(piece, bytes)| self.write(piece, bytes))
    }

    fn write(&mut self, piece: Kept, bytes: Range<u64>) -> Result<()> {
        if take(&mut self.is_apart) {
            self.join(piece)?;
            self.reader.feed.wanted_from = bytes.start;
        }
        if matches!(piece, Kept::ListStart | Kept::Member) {
            self.has_nodes |= self.reader.member == Some(Member::List(List::Nodes));
            self.member.1.inspect(|&index| self.has_own[index] = true);
        }
        self.last = Some(piece);
        self.reader.feed.pass_on(bytes.end, |bytes| self.out.write(bytes))
    }

    /// Writes what must stand between the latest piece and the `next`.
    fn join(&mut self, next: Kept) -> Result<()> {
        use Kept::*;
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
        self.waiting.retain(|&(piece, _)| piece != Kept::RootEnd || is_whole);
        self.keep_waiting(bytes.start)?;
        self.may_lack_members |= hides_members && self.last != Some(Kept::RootEnd);
        spoils.inspect(|&list| self.is_spoiled[list as usize] = true);

        let (offset, length, feed) = (bytes.start, bytes.end - bytes.start, &mut self.reader.feed);
        match self.out.draft.as_mut().filter(|_| self.rejects.are_wanted()) {
            Some(draft) => draft.note_lost(bytes, feed)?,
            None => self.rejects.write_lost(bytes.clone(), |show| feed.copy(bytes, show))?,
        }
        (feed.wanted_from, self.is_apart) = (resumes.unwrap_or(u64::MAX), true);

        self.salvaged.is_damaged |= !is_mere_end;
        self.salvaged.note_loss(Loss { offset, length, damage: damage.position, cause: damage.message.clone() });
        self.first_damage.get_or_insert(damage);
        Ok(())
    }

    /// Ends the result.
    fn close(&mut self) -> Result<()> {
        self.rejects.flush()?;
        self.waiting.retain(|&(piece, _)| piece != Kept::RootEnd || !self.may_lack_members);
        self.keep_waiting(u64::MAX)?;
        match self.last {
            Some(Kept::RootEnd) if self.is_apart => self.out.write(b"\n"),
            Some(Kept::RootEnd) => self.write(Kept::RootEnd, 0..self.reader.feed.framer.offset()),
            _ => self.add_lost_members(),
        }
    }

    /// Adds the members of the header that the document lacks, and closes it.
    fn add_lost_members(&mut self) -> Result<()> {
        for (member, _) in self.header.members.iter().zip(take(&mut self.has_own)).filter(|&(_, has_own)| !has_own) {
            let start = self.add_member(&member.key, &member.bytes)?;
            if let (Some(Member::List(list)), Some(draft)) = (Member::named(&member.key), &mut self.out.draft) {
                for record in member.value().items() {
                    let start = start + index_in(&member.bytes, record.bytes) as u64;
                    draft.note(list, start..start + record.bytes.len() as u64, None)?;
                }
            }
        }
        if !self.has_nodes && !self.is_flow() && self.header.get("nodes").is_none() {
            self.add_member(b"nodes", br#""nodes":[]"#)?;
        }
        self.join(Kept::RootEnd)?;
        self.out.write(b"}\n")
    }

    /// Writes a member that the input lacks, and returns its offset in the result.
    fn add_member(&mut self, key: &[u8], member: &[u8]) -> Result<u64> {
        self.join(Kept::Member)?;
        self.last = Some(Kept::Member);
        self.salvaged.added.push(String::from_utf8_lossy(key).into_owned());
        self.out.write(member).map(|()| self.out.length - member.len() as u64)
    }

    /// Whether the result is a flow, which needs no `nodes`. Sorted keys put `kind` before `ocp`, so a document whose
    /// version is lost is taken at its word.
    fn is_flow(&self) -> bool {
        let [kind, ocp] = [(&self.kind, "kind"), (&self.ocp, "ocp")].map(|(own, key)| {
            own.as_deref().map(Raw::object).or(self.header.get(key)).map(|value| value.text().unwrap_or_default())
        });
        kind.as_deref() == Some(b"flow") && ocp.is_none_or(|ocp| Version::ruling(&ocp) >= Version::V0_4)
    }
}

/// An input like one whose root is no object, and starts with the byte `first` at this place. The validator words why
/// there is nothing to salvage.
fn stand_in(first: u8, Position { line, column, offset }: Position) -> impl Read {
    let (breaks, indent, many) = (line - 1, column - 1, |byte, count| io::repeat(byte).take(count));
    let space = many(b' ', offset - breaks - indent).chain(many(b'\n', breaks)).chain(many(b' ', indent));
    space.chain(if first == b'[' { &b"[]"[..] } else { b"0" })
}
