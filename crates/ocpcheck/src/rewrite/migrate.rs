//! Copies a document, with the few changes that bring it to a later version.

use super::output::ResultWriter;
use super::splice::Rereadable;
use super::{HELD_SHARE, Rewriter};
use crate::halt::{Halt, Result};
use crate::json::{Extent, Frame, Interest, Json, Position, Raw, Syntax, index_in};
use crate::limits::KIB;
use crate::reader::{Reader, Records, Trust};
use crate::rules::{List, Member, MemberSet};
use crate::schema::Version;
use crate::spill::WaitingBytes;
use memchr::memmem::Finder;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use strum::VariantArray;

/// The key in `run.ext` under which the old version is noted.
const NOTE: &str = "dev.loopmath.migration";
/// How much of the end of a file is searched for its version. A shorter file is not, since it can wait in memory.
const TAIL: u64 = 256 * KIB as u64;
/// Each try reads up to the end, so their number is bounded.
const TRIES: usize = 16;

/// A member that an object lacks, and gets if the document's version calls for it. Among the bytes that wait for the
/// version, its number marks its place. Well-formed JSON has no such byte.
#[derive(Clone, Copy, VariantArray)]
enum Addition {
    /// An edge's `tier`.
    Tier,
    /// The old version, in `run.ext`.
    Note,
    /// `run.ext`, with the note in it.
    Ext,
}

impl Addition {
    /// The addition with its offset: just after the last member of the `object`, which starts at `offset`.
    #[inline]
    fn last_in(self, object: &[u8], offset: u64) -> (u64, Self) {
        (offset + object[..object.len() - 1].trim_ascii_end().len() as u64, self)
    }

    /// The addition for a `run` that is an object. One whose `ext` is no object gets none, and its report will say why.
    fn for_run(run: &[u8], offset: u64) -> Option<(u64, Self)> {
        let Some(ext) = Raw::object(run).get("ext") else { return Some(Self::Ext.last_in(run, offset)) };
        let offset = offset + index_in(run, ext.bytes) as u64;
        (ext.is_object() && ext.get(NOTE).is_none()).then(|| Self::Note.last_in(ext.bytes, offset))
    }

    /// Writes the member if the migration calls for it. With `is_spaced`, a space follows each comma and colon.
    #[inline]
    fn write(self, raise: Raise, is_spaced: bool, output: &mut ResultWriter<'_>) -> Result<()> {
        let (space, from) = (if is_spaced { " " } else { "" }, raise.from);
        let note = || format!(r#""{NOTE}":{space}{{"from":{space}"{from}"}}"#);
        let member = match self {
            Self::Tier if !raise.adds_tiers => return Ok(()),
            Self::Tier if is_spaced => r#", "tier": "reported""#,
            Self::Tier => r#","tier":"reported""#,
            Self::Note | Self::Ext if !raise.changes_version => return Ok(()),
            Self::Note => &format!(",{space}{}", note()),
            Self::Ext => &format!(r#",{space}"ext":{space}{{{}}}"#, note()),
        };
        output.write(&member.as_bytes()[if output.ends_with(b'{') { 1 + space.len() } else { 0 }..])
    }
}

/// What bringing a document from one version to another takes. A document of the same or a later version gets nothing.
#[derive(Clone, Copy)]
struct Raise {
    from: Version,
    changes_version: bool,
    adds_tiers: bool,
}

impl Raise {
    fn new(from: Version, to: Version) -> Self {
        // No arm is a wildcard, so that a new version does not compile until it says what raising to it takes.
        let adds_tiers = Version::ALL.into_iter().any(|version| match version {
            Version::V0_2 => from < version && version <= to,
            Version::V0_1 | Version::V0_3 | Version::V0_4 => false,
        });
        Self { from, changes_version: from < to, adds_tiers }
    }
}

struct Migration<'m, 'o> {
    reader: Reader<'m>,
    /// The longest value that may be held.
    room: usize,
    output: &'m mut ResultWriter<'o>,
    target: Version,
    /// Says which additions are made. It is known once `ocp` is read, unless the version was foreseen.
    raise: Option<Raise>,
    /// What `ocp` was found to say, and where it stands.
    declared: Option<Version>,
    ocp: Position,
    /// The bytes from the first addition on, which wait while the version is not known.
    waiting: WaitingBytes,
    /// OCP's members that the document has had so far.
    members: MemberSet,
    /// Whether the first member has a space after its colon. Additions follow suit.
    is_spaced: Option<bool>,
    /// Scratch space for a run of records, and for the additions to it.
    records: Records,
    additions: Vec<(u64, Addition)>,
    tier: Finder<'static>,
}

/// Returns the version that the input declares, if that is a known one, and where it does.
pub(super) fn run(
    rewriter: &Rewriter,
    reader: &mut dyn Read,
    foreseen: Option<Version>,
    output: &mut ResultWriter<'_>,
) -> Result<Option<(Version, Position)>> {
    let mut migration = Migration {
        reader: rewriter.reader(reader, Trust::Blind),
        room: rewriter.room,
        output,
        target: rewriter.to_version,
        raise: foreseen.map(|from| Raise::new(from, rewriter.to_version)),
        declared: None,
        ocp: Position::START,
        waiting: rewriter.validator.options().waiting_bytes("the document", ""),
        members: MemberSet::NONE,
        is_spaced: None,
        records: Records::default(),
        additions: Vec::new(),
        tier: Finder::new(br#""tier""#),
    };
    migration.copy().map_err(|halt| rewriter.stop(halt, &migration.reader, migration.output))?;
    if foreseen.is_some() && migration.declared != foreseen {
        let error = io::Error::other("it changed while it was read");
        return Err(Halt::Read { position: migration.reader.feed.framer.position(), error }.into());
    }
    Ok(migration.declared.map(|version| (version, migration.ocp)))
}

impl Migration<'_, '_> {
    fn copy(&mut self) -> Result<()> {
        loop {
            match self.reader.poll(|_, _| Interest::Nothing)? {
                Frame::More => self.read()?,
                Frame::Member { first, position } => self.begin_member(first, position)?,
                Frame::Between { is_first } => self.records(is_first)?,
                Frame::Value(extent) => self.value(extent)?,
                Frame::MemberEnd => {
                    if self.reader.member == Some(Member::Ocp) {
                        self.settle()?;
                    }
                    self.reader.feed.framer.allowance = self.room / 2;
                }
                Frame::End => return self.settle().and_then(|()| self.pass(self.reader.feed.framer.offset())),
                Frame::Root { .. } | Frame::RootEnd | Frame::Paused => {}
            }
        }
    }

    /// Copies all but a value that may have to change, and reads on.
    fn read(&mut self) -> Result<()> {
        let framer = &self.reader.feed.framer;
        // The byte before a value shows the style, so it is not passed on before the first member is known.
        let mut end = framer.offset().saturating_sub(self.is_spaced.is_none().into());
        if framer.is_holding() && framer.allowance > 0 {
            self.refuse_past_room(framer.unfinished())?;
            end = framer.unfinished().offset;
        }
        self.pass(end)?;
        self.reader.feed.read()
    }

    /// Fails if the value that is being held, from `start` on, has outgrown its room.
    fn refuse_past_room(&self, start: Position) -> Result<()> {
        if self.reader.feed.framer.offset() - start.offset <= self.room as u64 {
            return Ok(());
        }
        let (what, room) = (format!("a record of more than {} bytes", self.room), 2 * HELD_SHARE * self.room);
        Err(Halt::Memory { position: Some(start), what, room }.into())
    }

    fn begin_member(&mut self, first: u8, position: Position) -> Result<()> {
        let framer = &mut self.reader.feed.framer;
        self.is_spaced.get_or_insert_with(|| framer.bytes_from(framer.offset() - 1)[0] != b':');
        let Some(member) = self.reader.member else { return Ok(()) };
        if self.members.has(member) {
            return Err(Halt::RepeatedMember { position, name: member.name() }.into());
        }
        self.members.add(member);
        if member == Member::Ocp {
            self.ocp = position;
        }
        match (member, first) {
            (Member::List(_), b'[') => framer.split(),
            (Member::Ocp, b'"') | (Member::Run, b'{') => framer.hold(),
            _ => return Ok(()),
        }
        let may_change = !matches!(member, Member::List(_)) || self.may_need_tiers();
        self.reader.feed.framer.allowance = if may_change { self.room } else { 0 };
        Ok(())
    }

    fn may_need_tiers(&self) -> bool {
        self.reader.member == Some(Member::List(List::Edges))
            && self.raise.map_or(!self.output.is_withheld(), |raise| raise.adds_tiers)
    }

    /// The addition for the edge at `offset`, if that is an object without a tier.
    fn tier(&self, edge: &[u8], offset: u64) -> Option<(u64, Addition)> {
        let may_have = self.tier.find(edge).is_some() || edge.contains(&b'\\');
        let lacks_tier = edge.starts_with(b"{") && !(may_have && Raw::object(edge).get("tier").is_some());
        lacks_tier.then(|| Addition::Tier.last_in(edge, offset))
    }

    fn records(&mut self, is_first: bool) -> Result<()> {
        let Some(Member::List(list)) = self.reader.member else { return Ok(()) };
        let start = self.reader.skim(list, is_first, &mut self.records);
        if !self.may_need_tiers() {
            return Ok(());
        }
        let (mut additions, bytes) = (std::mem::take(&mut self.additions), self.reader.feed.framer.bytes_from(start));
        additions
            .extend(self.records.ranges.iter().filter_map(|it| self.tier(&bytes[it.clone()], start + it.start as u64)));
        additions.drain(..).try_for_each(|addition| self.add(addition))?;
        self.additions = additions;
        Ok(())
    }

    /// Takes a value that was held whole: `ocp`, `run`, or a record that the framer had to wait for.
    fn value(&mut self, Extent { position, length, .. }: Extent) -> Result<()> {
        if self.reader.feed.framer.allowance == 0 {
            return Ok(());
        }
        self.refuse_past_room(position)?;
        let (offset, bytes) = (position.offset, &self.reader.feed.framer.bytes_from(position.offset)[..length]);
        let addition = match self.reader.member {
            Some(Member::Ocp) => {
                self.declared = Raw::object(bytes).text().and_then(|text| Version::named(&text));
                self.settle()?;
                if self.raise.is_some_and(|raise| raise.changes_version) {
                    self.pass(offset)?;
                    self.reader.feed.wanted_from = offset + length as u64;
                    self.output.write(format!(r#""{}""#, self.target).as_bytes())?;
                }
                None
            }
            Some(Member::Run) => Addition::for_run(bytes, offset),
            _ => self.tier(bytes, offset),
        };
        addition.map_or(Ok(()), |addition| self.add(addition))
    }

    /// Copies the input up to this offset.
    #[inline]
    fn pass(&mut self, end: u64) -> Result<()> {
        let (waiting, output) = (&mut self.waiting, &mut self.output);
        self.reader
            .feed
            .pass_on(end, |bytes| if waiting.is_empty() { output.write(bytes) } else { waiting.append(bytes) })
    }

    #[inline]
    fn add(&mut self, (offset, addition): (u64, Addition)) -> Result<()> {
        self.pass(offset)?;
        match self.raise {
            Some(raise) => addition.write(raise, self.is_spaced == Some(true), self.output),
            None if self.output.is_withheld() => Ok(()),
            None => self.waiting.append(&[addition as u8]),
        }
    }

    /// Writes what has waited for `ocp`, once that has been read or will not come.
    fn settle(&mut self) -> Result<()> {
        self.raise = self.declared.map(|from| Raise::new(from, self.target));
        if self.declared.is_none_or(|from| from > self.target) {
            self.output.withhold();
        }
        self.waiting.pieces(0..self.waiting.len(), &mut |mut block| {
            while let Some(mark) =
                memchr::memchr3(Addition::Tier as u8, Addition::Note as u8, Addition::Ext as u8, block)
            {
                self.output.write(&block[..mark])?;
                if let Some(raise) = self.raise {
                    Addition::VARIANTS[usize::from(block[mark])].write(
                        raise,
                        self.is_spaced == Some(true),
                        self.output,
                    )?;
                }
                block = &block[mark + 1..];
            }
            self.output.write(block)
        })?;
        self.waiting.clear();
        Ok(())
    }
}

/// Finds a document's version near the end of its file, where sorting the keys puts it. If the document is well-formed,
/// that is its own. The file's offset is left as it was.
pub(super) fn foresee_version(mut file: &File) -> io::Result<Option<Version>> {
    let length = file.metadata().ok().filter(|metadata| metadata.is_file()).map_or(0, |metadata| metadata.len());
    let Some(start) = file.stream_position().ok().filter(|start| start + TAIL < length) else { return Ok(None) };
    let mut tail = Vec::with_capacity(TAIL as usize);
    file.seek(SeekFrom::Start(length - TAIL))?;
    file.take(TAIL).read_to_end(&mut tail)?;
    file.seek(SeekFrom::Start(start))?;
    Ok(version_in_tail(tail.trim_ascii_end()))
}

/// A key is at the top level if the members from there on, and one closing brace, make up the rest.
fn version_in_tail(tail: &[u8]) -> Option<Version> {
    let keys = memchr::memmem::rfind_iter(tail, br#""ocp""#).filter(|&at| tail[..at].trim_ascii_end().ends_with(b","));
    let mut objects = keys.take(TRIES).map(|at| [b"{", &tail[at..]].concat());
    let object = objects.find(|object| Syntax::measure(object, 0, true) == Ok(object.len()))?;
    Version::named(&Raw::object(&object).get("ocp")?.text()?)
}
