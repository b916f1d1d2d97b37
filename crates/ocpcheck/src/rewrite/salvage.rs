//! Copies a document as far as it is whole, and closes it.

use super::kind::KindAndVersion;
use super::output::Output;
use super::sequel::Sequel;
use super::source::{READ, Source};
use super::waiting::Waiting;
use super::{Header, Produced, Rewriter, sieve};
use crate::halt::{Halt, Result};
use crate::json::{Fault, Frame, Position, text};
use crate::rules::{List, Member};
use std::io::{ErrorKind, Read};

/// How to salvage. Start from [`Salvage::default`] and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Salvage {
    /// A document that is cut off gets those of these members that it lacks.
    pub header: Header,
    /// Leave out the edges and events that name a record which is missing from a list that was cut off or lost.
    /// The result then waits in [`Options::temp_dir`](crate::Options::temp_dir) until they are known.
    pub drop_dangling: bool,
}

/// What a salvage kept and lost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Salvaged {
    /// How many of the input's records are in the result.
    pub records: u64,
    /// The keys of the members that were added: those from the header, and `nodes` if an empty one was needed.
    pub added: Vec<String>,
    /// How many edges [`Salvage::drop_dangling`] left out.
    pub dropped_edges: u64,
    /// How many events [`Salvage::drop_dangling`] left out.
    pub dropped_events: u64,
    /// What is not in the result. A whole input has no loss, and a document one at most, which reaches its end.
    /// Of a journal, each is a stretch of lost lines, and the first 1,000 are listed.
    pub losses: Vec<Loss>,
    /// How many losses there are besides the listed ones.
    pub omitted_losses: u64,
    /// How many lost lines of a journal held whole objects, which were kept on lines of their own.
    pub mended_lines: u64,
}

/// Bytes of the input, after any decompression, that are not in the result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loss {
    /// The offset of the first byte that is lost.
    pub offset: u64,
    /// How many bytes are lost. It is 0 if the input was cut just after something whole.
    pub length: u64,
    /// The place of the cut or the syntax error.
    pub damage: Position,
    /// Why the bytes are lost, for people: the wording may change in any release.
    pub cause: String,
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

type Write<'w> = &'w mut dyn FnMut(&[u8]) -> Result<()>;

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
    let mut result = Waiting::new(rewriter);
    let copied = match salvaging.begin() {
        Ok(false) => salvaging.show(output),
        begun if how.drop_dangling => salvaging.keep(begun, &mut |bytes| result.push(bytes)),
        begun => salvaging.keep(begun, &mut |bytes| output.write(bytes)),
    };
    copied.map_err(|halt| salvaging.source.stop(*halt))?;
    let Salvaging { source, doubtful, open, whole_lists, mut salvaged, .. } = salvaging;
    drop((source, doubtful));
    let is_lost = |list| open != Open::Nothing && !whole_lists.contains(&list);
    sieve::copy_without_dangling(rewriter, result, is_lost, output, &mut salvaged)?;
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
    fn keep(&mut self, begun: Result<bool>, write: Write<'_>) -> Result<()> {
        let fault = match begun.and_then(|_| self.copy(write)).map_err(|halt| *halt) {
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
        // A checksum comes last, and explains whatever went wrong before it.
        let corruption = self.source.error.as_ref().filter(|error| error.kind() == ErrorKind::InvalidData);
        let cause = corruption.map_or(cause, |error| format!("the input is corrupt: {}", text::plain(error)));
        self.salvaged.losses.push(Loss { offset: self.whole, length, damage, cause });
        write(self.source.take(self.whole))?;
        self.close(write)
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
                format!("the input is cut off: {}", text::plain(error))
            }
            (fault, _) => return Err(Halt::Json(fault).into()),
        };
        Ok((self.source.framer.frontier(), cause))
    }

    /// Reads on from the root's opening brace, and writes what is whole.
    fn copy(&mut self, write: Write<'_>) -> Result<()> {
        self.reach(self.source.offset(), Open::EmptyRoot, write)?;
        let mut text_start = None;
        loop {
            let frame = self.source.next()?;
            let (offset, whole) = (self.source.offset(), self.source.framer.whole_until());
            match frame {
                Frame::More => write(self.source.take(self.whole)).and_then(|()| self.read())?,
                Frame::Member { first, .. } => {
                    text_start = (first == b'"').then_some(offset);
                    let key = self.source.framer.key();
                    self.member = (Member::named(key), self.header.keys.get(key).copied());
                    if let (Some(Member::List(list)), b'[') = (self.member.0, first) {
                        self.source.split(list);
                    }
                }
                Frame::Between { is_first } => {
                    let mut count = 0;
                    self.source.skip_records(is_first, |_| count += 1);
                    if count > 0 {
                        self.salvaged.records += count;
                        self.reach(self.source.offset(), Open::List, write)?;
                    }
                }
                Frame::Value(_) if whole == offset => {
                    self.salvaged.records += 1;
                    self.reach(offset, Open::List, write)?;
                }
                Frame::MemberEnd if whole == offset => {
                    // A member that has waited among the doubtful bytes is too long to be a version or a kind.
                    let start = text_start.filter(|_| self.doubtful.is_empty());
                    let value = start.map_or(&[][..], |start| self.source.peek(start..offset));
                    self.kind.note(self.source.framer.key(), value);
                    self.reach(offset, Open::Root, write)?;
                    if let Some(Member::List(list)) = self.member.0
                        && !self.whole_lists.contains(&list)
                    {
                        self.whole_lists.push(list);
                    }
                }
                Frame::RootEnd => self.reach(offset, Open::Nothing, write)?,
                Frame::End if !self.source.past_nul.is_empty() => return Err(Halt::Json(Fault::Cut).into()),
                Frame::End => {
                    self.reach(offset, Open::Nothing, write)?;
                    return write(self.source.take(offset));
                }
                _ => {}
            }
        }
    }

    fn read(&mut self) -> Result<()> {
        if self.source.held() > READ {
            self.doubtful.push(self.source.take(self.source.offset()))?;
        }
        self.source.read()
    }

    /// Notes that the input is whole up to `offset`, and writes the bytes that have waited for that.
    fn reach(&mut self, offset: u64, open: Open, write: Write<'_>) -> Result<()> {
        (self.whole, self.open) = (offset, open);
        self.has_nodes |= self.member.0 == Some(Member::List(List::Nodes));
        if let Some(index) = self.member.1 {
            self.has_own[index] = true;
        }
        if self.doubtful.is_empty() { Ok(()) } else { self.doubtful.release(write) }
    }

    fn close(&mut self, write: Write<'_>) -> Result<()> {
        match self.open {
            Open::Nothing => return write(b"\n"),
            Open::NotYet => write(b"{")?,
            Open::List => write(b"]")?,
            Open::EmptyRoot | Open::Root => {}
        }
        let lost = self.header.keys.iter().filter(|&(_, &index)| !self.has_own[index]);
        let mut lost: Vec<_> = lost.map(|(key, &index)| (index, &key[..], &self.header.members[index][..])).collect();
        lost.sort_unstable();
        if !self.has_nodes && !self.kind.is_flow() && !self.header.keys.contains_key(&b"nodes"[..]) {
            lost.push((0, b"nodes", br#""nodes":[]"#));
        }
        let mut is_first = matches!(self.open, Open::NotYet | Open::EmptyRoot);
        for (_, key, member) in lost {
            write(if std::mem::take(&mut is_first) { b"" } else { b",\n" })?;
            write(member)?;
            self.salvaged.added.push(String::from_utf8_lossy(key).into_owned());
        }
        write(b"}\n")
    }
}
