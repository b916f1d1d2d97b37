//! Copies a document as far as it is whole, and closes it.

use super::draft::Draft;
use super::kind::KindAndVersion;
use super::output::Output;
use super::sequel::Sequel;
use super::source::{READ, Source};
use super::waiting::Waiting;
use super::{Header, Keep, Loss, Produced, Rewriter, Salvage, Salvaged, Selection};
use crate::halt::{Halt, Result};
use crate::json::{Cursor, Fault, Frame, Position, cursor, text};
use crate::rules::{List, Member};
use std::io::{self, ErrorKind, Read};
use std::ops::Range;

fn cut_off(error: &io::Error) -> String {
    format!("the input is cut off: {}", text::plain(error))
}

/// What is open after the last byte that was kept.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    /// The root has not begun.
    NotYet,
    EmptyRoot,
    Root,
    List,
    Nothing,
}

/// Takes a salvaged document.
trait Out {
    fn write(&mut self, bytes: &[u8]) -> Result<()>;

    /// Is told where each record stands, in order, before or after its bytes come.
    fn record(&mut self, _list: List, _bytes: Range<u64>) -> Result<()> {
        Ok(())
    }
}

impl Out for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        Output::write(self, bytes)
    }
}

/// A draft, and the check that meanwhile finds which of its records to blame.
impl Out for (Draft<'_>, Output<'_>) {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.bytes.push(bytes)?;
        self.1.write(bytes)
    }

    fn record(&mut self, list: List, bytes: Range<u64>) -> Result<()> {
        self.0.note(list, bytes)
    }
}

struct Salvaging<'s> {
    source: Source<'s>,
    header: &'s Header,
    /// The offset up to which the input is known to be whole.
    whole: u64,
    open: Open,
    /// The start of a long record or member that may yet turn out to be cut.
    doubtful: Waiting<'s>,
    /// The member that is being read: which of OCP's it is, and its index in the header.
    member: (Option<Member>, Option<usize>),
    /// For each member of the header, whether the document has kept its own.
    has_own: Vec<bool>,
    has_nodes: bool,
    /// What the header says of the document's kind, and then its own members. A flow document is given no `nodes`.
    kind: KindAndVersion,
    whole_lists: Vec<List>,
    salvaged: Salvaged,
}

pub(super) fn run(
    rewriter: &Rewriter,
    reader: &mut dyn Read,
    how: &Salvage,
    rejects: Option<&mut dyn io::Write>,
    output: &mut Output<'_>,
) -> Produced<Salvaged> {
    let mut salvaging = Salvaging {
        source: Source::new(rewriter, reader),
        header: &how.header,
        whole: 0,
        open: Open::NotYet,
        doubtful: Waiting::new(rewriter),
        member: (None, None),
        has_own: vec![false; how.header.members.len()],
        has_nodes: false,
        kind: KindAndVersion::of_header(&how.header),
        whole_lists: Vec::new(),
        salvaged: Salvaged::default(),
    };
    salvaging.source.ends_at_nul = true;
    let begun = salvaging.begin();
    if matches!(begun, Ok(false)) || !how.leaves_out_records() {
        let copied = if matches!(begun, Ok(false)) { salvaging.show(output) } else { salvaging.keep(begun, output) };
        copied.map_err(|halt| salvaging.source.stop(*halt))?;
        return Ok(salvaging.salvaged);
    }

    let mut selection = Selection::new(rewriter.options(), how);
    let (blaming, mut nowhere) = (rewriter.checking_with(selection.setup()), io::sink());
    let mut out = (Draft::new(Waiting::new(rewriter)), Output::new(&blaming, &mut nowhere, Keep::Always));
    match salvaging.keep(begun, &mut out) {
        // The check knows why it took no more.
        Err(halt) if !matches!(*halt, Halt::Abandoned) => return Err(salvaging.source.stop(*halt)),
        _ => {}
    }
    let Salvaging { source, doubtful, open, whole, whole_lists, mut salvaged, .. } = salvaging;
    drop((source, doubtful));
    let (draft, first_check) = out;
    let first = first_check.finish().map_err(|error| Box::new(Halt::Write(error)))?;
    let is_lost = |list| open != Open::Nothing && !whole_lists.contains(&list);
    selection.choose(first, is_lost, &mut |setup, selection| draft.check(setup, selection))?;
    draft.write(&selection, whole, &mut salvaged, rejects, output)?;
    Ok(salvaged)
}

impl Salvaging<'_> {
    /// Reads up to the root. Returns whether it is an object.
    fn begin(&mut self) -> Result<bool> {
        loop {
            match self.source.next()? {
                Frame::Root { first, .. } => return Ok(first == b'{'),
                _ => self.read()?,
            }
        }
    }

    /// There is nothing to salvage, so the validator is shown the input, and says what it is.
    fn show(&mut self, output: &mut Output<'_>) -> Result<()> {
        output.withhold();
        self.source.ends_at_nul = false;
        self.doubtful.release(|bytes| output.write(bytes))?;
        loop {
            let frame = self.source.next()?;
            output.write(self.source.take(self.source.offset()))?;
            match frame {
                Frame::More => self.source.read()?,
                Frame::End => return Ok(()),
                _ => {}
            }
        }
    }

    /// Writes the result.
    fn keep(&mut self, begun: Result<bool>, out: &mut impl Out) -> Result<()> {
        let fault = match begun.and_then(|_| self.copy(out)).map_err(|halt| *halt) {
            Ok(()) => return Ok(()),
            Err(Halt::Json(fault)) => fault,
            Err(halt) => return Err(halt.into()),
        };
        let (damage, cause) = self.damage(fault)?;
        let mut sequel = (self.open == Open::Nothing).then(Sequel::new);
        let length =
            self.source.drain(self.whole, |bytes| sequel.iter_mut().for_each(|it| it.feed(bytes)))? - self.whole;
        // Keeping the first line of a journal or of JSON Lines would lose all the others.
        if sequel.is_some_and(|sequel| sequel.has_object()) {
            return Err(Halt::Json(Fault::SecondDocument(damage)).into());
        }
        let mut loss = Loss { offset: self.whole, length, damage, cause };
        match &self.source.error {
            // A checksum comes last, and explains whatever went wrong before it.
            Some(error) if error.kind() == ErrorKind::InvalidData => {
                loss.cause = format!("the input is corrupt: {}", text::plain(error));
            }
            Some(error) if error.kind() == ErrorKind::UnexpectedEof => loss.name_end(&cut_off(error)),
            _ => {}
        }
        self.salvaged.losses.push(loss);
        out.write(self.source.take(self.whole))?;
        self.close(out)
    }

    /// The place and the cause of the damage. Fails if the input may be sound, and only could not be read.
    fn damage(&self, fault: Fault) -> Result<(Position, String)> {
        let cause = match (fault, &self.source.error) {
            (Fault::Malformed { position, cause }, _) => return Ok((position, format!("not JSON: {cause}"))),
            (Fault::SecondDocument(position), _) => {
                return Ok((position, "a second document follows the first".into()));
            }
            (Fault::Cut, None) if !self.source.past_nul.is_empty() => {
                "a NUL byte, as after a crash or in UTF-16".into()
            }
            (Fault::Cut, None) => "the input ends before the document does".into(),
            (Fault::Cut, Some(error)) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::InvalidData) => {
                cut_off(error)
            }
            (fault, _) => return Err(Halt::Json(fault).into()),
        };
        Ok((self.source.framer.frontier(), cause))
    }

    /// Reads on from the root's opening brace, and writes what is whole.
    fn copy(&mut self, out: &mut impl Out) -> Result<()> {
        self.reach(self.source.offset(), Open::EmptyRoot, out)?;
        let (mut text_start, mut records) = (None, Vec::new());
        loop {
            let frame = self.source.next()?;
            let (offset, whole) = (self.source.offset(), self.source.framer.whole_until());
            match frame {
                Frame::More => out.write(self.source.take(self.whole)).and_then(|()| self.read())?,
                Frame::Member { first, .. } => {
                    text_start = (first == b'"').then_some(offset);
                    let key = self.source.framer.key();
                    self.member = (Member::named(key), self.header.keys.get(key).copied());
                    if let (Some(Member::List(list)), b'[') = (self.member.0, first) {
                        self.source.split(list);
                    }
                }
                Frame::Between { is_first } => {
                    self.source.skip_records(is_first, |it| records.push(it.offset..it.offset + it.bytes.len() as u64));
                    self.keep_records(&mut records, out)?;
                }
                Frame::Value(extent) if whole == offset => {
                    records.push(extent.position.offset..offset);
                    self.keep_records(&mut records, out)?;
                }
                Frame::MemberEnd if whole == offset => {
                    // A member that has waited among the doubtful bytes is too long to be a version or a kind.
                    let start = text_start.filter(|_| self.doubtful.is_empty());
                    let value = start.map_or(&[][..], |start| self.source.peek(start..offset));
                    self.kind.note(self.source.framer.key(), value);
                    self.reach(offset, Open::Root, out)?;
                    if let Some(Member::List(list)) = self.member.0
                        && !self.whole_lists.contains(&list)
                    {
                        self.whole_lists.push(list);
                    }
                }
                Frame::RootEnd => self.reach(offset, Open::Nothing, out)?,
                Frame::End if !self.source.past_nul.is_empty() => return Err(Halt::Json(Fault::Cut).into()),
                Frame::End => {
                    self.reach(offset, Open::Nothing, out)?;
                    return out.write(self.source.take(offset));
                }
                _ => {}
            }
        }
    }

    /// Keeps some whole records of the list that is being read, and empties `records`.
    fn keep_records(&mut self, records: &mut Vec<Range<u64>>, out: &mut impl Out) -> Result<()> {
        let (Some(Member::List(list)), Some(&Range { end, .. })) = (self.member.0, records.last()) else {
            return Ok(());
        };
        self.salvaged.records += records.len() as u64;
        records.drain(..).try_for_each(|record| out.record(list, record))?;
        self.reach(end, Open::List, out)
    }

    fn read(&mut self) -> Result<()> {
        if self.source.held() > READ {
            self.doubtful.push(self.source.take(self.source.offset()))?;
        }
        self.source.read()
    }

    /// Notes that the input is whole up to `offset`, and writes the bytes that have waited for that.
    fn reach(&mut self, offset: u64, open: Open, out: &mut impl Out) -> Result<()> {
        (self.whole, self.open) = (offset, open);
        self.has_nodes |= self.member.0 == Some(Member::List(List::Nodes));
        if let Some(index) = self.member.1 {
            self.has_own[index] = true;
        }
        if self.doubtful.is_empty() { Ok(()) } else { self.doubtful.release(|bytes| out.write(bytes)) }
    }

    fn close(&mut self, out: &mut impl Out) -> Result<()> {
        let start: &[u8] = match self.open {
            Open::Nothing => return out.write(b"\n"),
            Open::NotYet => b"{",
            Open::List => b"]",
            Open::EmptyRoot | Open::Root => b"",
        };
        out.write(start)?;
        let mut offset = self.whole + start.len() as u64;
        let lost = self.header.keys.iter().filter(|&(_, &index)| !self.has_own[index]);
        let mut lost: Vec<_> = lost.map(|(key, &index)| (index, &key[..], &self.header.members[index][..])).collect();
        lost.sort_unstable();
        if !self.has_nodes && !self.kind.is_flow() && !self.header.keys.contains_key(&b"nodes"[..]) {
            lost.push((0, b"nodes", br#""nodes":[]"#));
        }
        let mut is_first = matches!(self.open, Open::NotYet | Open::EmptyRoot);
        for (_, key, member) in lost {
            let comma: &[u8] = if std::mem::take(&mut is_first) { b"" } else { b",\n" };
            out.write(comma)?;
            out.write(member)?;
            offset += comma.len() as u64;
            if let Some(Member::List(list)) = Member::named(key) {
                for item in items(member) {
                    out.record(list, offset + item.start as u64..offset + item.end as u64)?;
                }
            }
            offset += member.len() as u64;
            self.salvaged.added.push(String::from_utf8_lossy(key).into_owned());
        }
        out.write(b"}\n")
    }
}

/// Where the items stand in a well-formed `member`, which reaches from its key to the end of its value.
fn items(member: &[u8]) -> Vec<Range<usize>> {
    let (object, mut items) = ([b"{", member].concat(), Vec::new());
    let mut value = Cursor::at_opening(&object, 0);
    value.next_member();
    Cursor::at_opening(&object, value.at).items(|start| {
        let end = cursor::value_end(&object, start)?;
        items.push(start - 1..end - 1);
        Some(end)
    });
    items
}
