//! Copies a document, with the few changes that bring it to a later version.

use super::addition::{Addition, Raise};
use super::output::Output;
use super::source::{self, Record, Source};
use super::waiting::Waiting;
use super::{Produced, Rewriter};
use crate::halt::{Halt, Result};
use crate::json::token::is_space;
use crate::json::{Extent, Frame, Json, Position, Raw};
use crate::rules::{List, Member};
use crate::schema::document::EDGE;
use crate::schema::{Fields, Version};
use std::io::{self, Read};

/// Among the bytes that wait, this and one more stand for an [`Addition`]. Well-formed JSON has no such byte.
const MARK: u8 = 0;

struct Migration<'m, 'o> {
    source: Source<'m>,
    output: &'m mut Output<'o>,
    target: Version,
    /// Says which additions are made. It is known once `ocp` is read, unless the version was foreseen.
    raise: Option<Raise>,
    /// What `ocp` was found to say, and where it stands.
    declared: Option<Version>,
    ocp: Position,
    /// The bytes from the first addition on, which wait while the version is not known.
    waiting: Waiting<'m>,
    /// OCP's members that the document has had so far.
    members: Vec<Member>,
    /// The member that is being read, if it is one of OCP's.
    member: Option<Member>,
    /// Bytes from this offset on are kept, as they belong to a value that may have to change.
    kept: Option<u64>,
    /// Whether the first member has a space after its colon. Additions follow suit.
    is_spaced: Option<bool>,
    /// Scratch space for the additions to a run of edges.
    additions: Vec<(u64, Addition)>,
}

/// Returns the version that the input declares, if that is a known one, and where it does.
pub(super) fn run(
    rewriter: &Rewriter,
    reader: &mut dyn Read,
    foreseen: Option<Version>,
    output: &mut Output<'_>,
) -> Produced<Option<(Version, Position)>> {
    let mut migration = Migration {
        source: Source::new(rewriter, reader),
        output,
        target: rewriter.target,
        raise: foreseen.map(|from| Raise::new(from, rewriter.target)),
        declared: None,
        ocp: Position::START,
        waiting: Waiting::new(rewriter),
        members: Vec::new(),
        member: None,
        kept: None,
        is_spaced: None,
        additions: Vec::new(),
    };
    migration.copy().map_err(|halt| migration.source.stop(*halt))?;
    if foreseen.is_some() && migration.declared != foreseen {
        let error = io::Error::other("it changed while it was read");
        return Err(source::unreadable(migration.source.framer.position(), error));
    }
    Ok(migration.declared.map(|version| (version, migration.ocp)))
}

fn tier(edge: Record<'_>) -> Option<(u64, Addition)> {
    let lacks_tier = match edge.scanned {
        Some(fields) => fields.get(const { EDGE.slot("tier") }).is_none(),
        None => edge.bytes.starts_with(b"{") && Raw::object(edge.bytes).get("tier").is_none(),
    };
    lacks_tier.then(|| Addition::for_edge(edge.bytes, edge.offset))
}

impl Migration<'_, '_> {
    fn copy(&mut self) -> Result<()> {
        loop {
            match self.source.next()? {
                Frame::More => self.read()?,
                Frame::Member { first, position } => self.begin_member(first, position)?,
                Frame::Between { is_first } => self.records(is_first)?,
                Frame::Value(extent) => self.value(extent)?,
                Frame::MemberEnd => {
                    if self.member == Some(Member::Ocp) {
                        self.settle()?;
                    }
                    self.kept = None;
                }
                Frame::End => return self.settle().and_then(|()| self.pass(self.source.offset())),
                Frame::Root { .. } | Frame::RootEnd | Frame::Paused => {}
            }
        }
    }

    fn read(&mut self) -> Result<()> {
        let end = self.source.offset();
        if let Some(kept) = &mut self.kept {
            let before = self.source.peek(*kept..end).iter().take_while(|&&byte| byte == b',' || is_space(byte));
            *kept += before.count() as u64;
        }
        // The byte before a value shows the style, so it is not passed on before the first member is known.
        self.pass(self.kept.unwrap_or(end.saturating_sub(self.is_spaced.is_none().into())))?;
        self.source.read()
    }

    fn begin_member(&mut self, first: u8, position: Position) -> Result<()> {
        let start = self.source.offset();
        self.is_spaced.get_or_insert_with(|| self.source.peek(start - 1..start) != b":");
        self.member = Member::named(self.source.framer.key());
        let Some(member) = self.member else { return Ok(()) };
        if self.members.contains(&member) {
            return Err(Halt::RepeatedMember { position, name: member.name() }.into());
        }
        self.members.push(member);
        if member == Member::Ocp {
            self.ocp = position;
        }
        match (member, first) {
            (Member::List(list), b'[') => self.source.split(list),
            (Member::Ocp, b'"') | (Member::Run, b'{') => {
                self.source.framer.hold();
                self.kept = Some(start);
            }
            _ => {}
        }
        Ok(())
    }

    fn may_need_tiers(&self) -> bool {
        self.member == Some(Member::List(List::Edges))
            && self.raise.map_or(!self.output.is_withheld(), |raise| raise.adds_tiers)
    }

    fn records(&mut self, is_first: bool) -> Result<()> {
        if !self.may_need_tiers() {
            self.source.skip_records(is_first, |_| {});
            return Ok(());
        }
        let mut additions = std::mem::take(&mut self.additions);
        self.source.skip_records(is_first, |edge| additions.extend(tier(edge)));
        additions.drain(..).try_for_each(|addition| self.add(addition))?;
        (self.additions, self.kept) = (additions, Some(self.source.offset()));
        Ok(())
    }

    /// Takes a value that was held whole: `ocp`, `run`, or a record that the framer had to wait for.
    fn value(&mut self, Extent { position: Position { offset, .. }, length, .. }: Extent) -> Result<()> {
        if self.kept.take().is_none() {
            return Ok(());
        }
        let end = offset + length as u64;
        let bytes = self.source.peek(offset..end);
        let addition = match self.member {
            Some(Member::Ocp) => {
                self.declared = Raw::object(bytes).text().and_then(|text| Version::named(&text));
                self.settle()?;
                if self.raise.is_some_and(|raise| raise.changes_version) {
                    self.pass(offset)?;
                    self.source.take(end);
                    self.output.write(format!(r#""{}""#, self.target).as_bytes())?;
                }
                None
            }
            Some(Member::Run) => Addition::for_run(bytes, offset),
            _ => tier(Record { offset, bytes, scanned: None }),
        };
        addition.map_or(Ok(()), |addition| self.add(addition))
    }

    /// Copies the input up to this offset.
    #[inline]
    fn pass(&mut self, end: u64) -> Result<()> {
        let bytes = self.source.take(end);
        if self.waiting.is_empty() { self.output.write(bytes) } else { self.waiting.push(bytes) }
    }

    #[inline]
    fn add(&mut self, (offset, addition): (u64, Addition)) -> Result<()> {
        self.pass(offset)?;
        match self.raise {
            Some(raise) => addition.write(raise, self.is_spaced == Some(true), self.output),
            None if self.output.is_withheld() => Ok(()),
            None => self.waiting.push(&[MARK, addition.to_byte()]),
        }
    }

    /// Writes what has waited for `ocp`, once that has been read or will not come.
    fn settle(&mut self) -> Result<()> {
        self.raise = self.declared.map(|from| Raise::new(from, self.target));
        if self.declared.is_none_or(|from| from > self.target) {
            self.output.withhold();
        }
        // A block may end between a mark and the byte after it.
        let mut is_after_mark = false;
        self.waiting.release(|mut block| {
            while let [first, rest @ ..] = block {
                if std::mem::take(&mut is_after_mark) {
                    if let Some(raise) = self.raise {
                        Addition::from_byte(*first).write(raise, self.is_spaced == Some(true), self.output)?;
                    }
                    block = rest;
                }
                let Some(at) = memchr::memchr(MARK, block) else { return self.output.write(block) };
                self.output.write(&block[..at])?;
                (block, is_after_mark) = (&block[at + 1..], true);
            }
            Ok(())
        })
    }
}
