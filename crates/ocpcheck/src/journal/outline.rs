//! Divides lines into their pieces, on any thread. It checks their syntax, and no rule.
//!
//! The framer judges a line. One that is plainly nothing but lists of records, as nearly all are, goes around it: the
//! scanner finds each record and its id, several times as fast.

use super::pieces::{Oddity, Part, Piece, Settlement};
use crate::halt::{Halt, Result};
use crate::json::token::skip_space;
use crate::json::{Cursor, Extent, Fault, Frame, Framer, Interest, Json, PADDING, Position, Raw};
use crate::limits::{KIB, MIB};
use crate::reader::{MEMORY_PER_BYTE, MEMORY_PER_TOKEN, RecordFinder, unexpected};
use crate::rewrite::Span;
use crate::rules::{List, Member, MemberSet};
use crate::schema::{Fields, Version, Visibility};
use std::io::Read;
use std::ops::Range;

/// The framer gets this many bytes of a line at a time, which bounds the pieces that pile up meanwhile.
const STEP: u64 = 4 * KIB as u64;

/// Why a line is lost, or would be from OCP 0.4.
pub(super) struct LineLoss {
    pub oddity: Oddity,
    /// How many bytes of the line come before the fault.
    pub distance: u64,
    pub message: String,
}

impl LineLoss {
    fn at(position: Position, message: impl Into<String>) -> Self {
        Self { oddity: Oddity::Lost { is_cut: false }, distance: position.offset, message: message.into() }
    }
}

/// The pieces of some lines, in order.
#[derive(Default)]
pub(super) struct Outline {
    /// Each piece, with the range of its text in `texts`.
    pieces: Vec<(Part, Span, Option<Range<u32>>)>,
    texts: Vec<u8>,
    /// The opening brace of the first line that is an object.
    pub root: Option<Position>,
    /// A bit for each list of which a [`Part::Opening`] is among the pieces.
    opened: u8,
    /// Whether a line that has `kind` or `flow` twice is lost.
    pub loses_repeats: bool,
    /// The framer's scratch space.
    window: Vec<u8>,
}

impl Outline {
    pub fn clear(&mut self) {
        self.pieces.clear();
        self.texts.clear();
        (self.root, self.opened) = (None, 0);
    }

    #[inline]
    pub fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        let text = |range: &Range<u32>| &self.texts[range.start as usize..range.end as usize];
        self.pieces.iter().map(move |&(part, span, ref range)| Piece { part, span, text: range.as_ref().map(text) })
    }

    #[inline(always)]
    fn push(&mut self, part: Part, span: Span, text: Option<&[u8]>) {
        let start = self.texts.len() as u32;
        text.inspect(|text| self.texts.extend_from_slice(text));
        self.pieces.push((part, span, text.map(|_| start..self.texts.len() as u32)));
    }

    /// Adds a record, whose members `get` looks up.
    #[inline(always)]
    fn push_record<'b>(&mut self, list: List, span: Span, get: impl Fn(&str) -> Option<Raw<'b>>) {
        let id = list.namespace().and_then(|_| get("id")?.text());
        let status = if list == List::Attempts { get("status") } else { None };
        self.push(Part::Record(list, status.map_or(Settlement::Unknown, Settlement::of)), span, id.as_deref());
    }

    /// Puts a `loss` before the pieces of its line, which start at the index `first`. A lost line keeps none of them.
    pub fn push_loss(&mut self, line: Span, LineLoss { oddity, distance, message }: LineLoss, first: usize) {
        self.pieces.truncate(if oddity == Oddity::Repeat { usize::MAX } else { first });
        self.push(Part::Odd(oddity, distance), line, Some(message.as_bytes()));
        self.pieces[first..].rotate_right(1);
    }

    /// Takes in the lines among the first `length` of some `padded` bytes, which start at `position`. Only the last line
    /// of the journal may lack its line feed.
    pub fn add_lines(&mut self, padded: &[u8], length: usize, mut position: Position) -> Result<()> {
        let mut start = 0;
        RecordFinder::lend(|finder| {
            for end in memchr::memchr_iter(b'\n', &padded[..length]).chain([length]) {
                let (line, first) = (Span { position, length: (end - start) as u64 }, self.pieces.len());
                if start < end && self.skim(&padded[start..], line, finder).is_none() {
                    self.pieces.truncate(first);
                    let mut unread = &padded[start..end];
                    if let Some(loss) =
                        self.frame(line, usize::MAX, |_, out| Ok(unread.read(out).unwrap_or_default()))?
                    {
                        self.push_loss(line, loss, first);
                    }
                }
                (start, position) = (end + 1, Position { line: position.line + 1, column: 1, offset: line.end() + 1 });
            }
            Ok(())
        })
    }

    /// Takes the `line` that starts `padded`, if it is plainly nothing but lists of records.
    #[inline]
    fn skim(&mut self, padded: &[u8], line: Span, finder: &mut RecordFinder) -> Option<()> {
        let (bytes, padded, mut lists) =
            (&padded[..line.length as usize], &padded[..line.length as usize + PADDING], 0);
        let end = Cursor::at_opening(bytes, 0).members(|key, value| {
            let Member::List(list) = Member::named(key.spelling)? else { return None };
            let bit = 1 << list as u8;
            lists = (lists & bit == 0).then_some(lists | bit)?;
            // Only a list's first opening matters, but each line needs a piece to be counted.
            if self.opened & bit == 0 || bytes.get(value + 1) != Some(&b'{') {
                self.push(Part::Opening(list), line.part(key.start as u64, key.start as u64), None);
            }
            finder.prepare(list);
            let shape = list.schema().0;
            Cursor::at_opening(bytes, value).items(|start| {
                let (end, fields) = finder.find(padded, start).filter(|&(end, _)| end < bytes.len())?;
                self.push_record(list, line.part(start as u64, end as u64), |key| match &fields {
                    Some(fields) => fields.get(shape.find(key.as_bytes())?),
                    None => Raw::object(&bytes[start..end]).get(key),
                });
                Some(end)
            })
        })?;
        (lists != 0 && skip_space(bytes, end) == bytes.len()).then_some(())?;
        self.root.get_or_insert(line.position);
        self.opened |= lists;
        Some(())
    }

    /// Reads a line of any length, and says why it is lost if it is. `read` gives the line's next bytes, and may take
    /// away the pieces so far. No record or key may outgrow the `allowance`.
    #[inline(never)]
    pub fn frame(
        &mut self,
        line: Span,
        allowance: usize,
        mut read: impl FnMut(&mut Self, &mut [u8]) -> Result<usize>,
    ) -> Result<Option<LineLoss>> {
        let mut framer = Framer::new(std::mem::take(&mut self.window), allowance);
        let (mut keys, mut brace, mut loss, mut repeat, mut too_large) = (LineKeys::default(), None, None, None, None);
        let (mut member, mut key) = (None, 0);
        // The first token of a member's value, unless it is long. It is kept only for `kind` and `ocp`.
        let (mut is_token_due, mut token) = (false, Vec::new());
        let fault = loop {
            let frame = framer.next_with(|_, spelling| {
                if std::mem::take(&mut is_token_due) && spelling.length <= KIB {
                    token.extend(spelling.bytes.unwrap_or_default());
                }
                Interest::Nothing
            });
            match frame {
                Err(fault) => break Some(*fault),
                Ok(Frame::End) => break None,
                Ok(Frame::More) => match read(self, framer.spare(STEP.min(line.length + 1) as usize))? {
                    0 => framer.end_input(),
                    count => framer.filled(count),
                },
                Ok(Frame::Root { first, position }) => {
                    brace = Some(position.offset);
                    loss = (first != b'{').then(|| LineLoss::at(position, "expected each line to be a JSON object"));
                }
                Ok(Frame::Member { first, position }) => {
                    (member, key) = (Member::named(framer.key()), position.offset);
                    is_token_due = matches!(framer.key(), b"kind" | b"ocp");
                    token.clear();
                    match member {
                        _ if !keys.add(framer.key(), member) => {
                            let name = Visibility::HIDDEN.show_key(framer.key());
                            let slot = if self.loses_repeats || member.is_some() { &mut loss } else { &mut repeat };
                            slot.get_or_insert(LineLoss::at(
                                position,
                                format!("the member {name} appears twice in one line"),
                            ));
                        }
                        Some(Member::List(list)) if first == b'[' => {
                            self.push(Part::Opening(list), line.part(key, key), None);
                            framer.split();
                        }
                        Some(Member::List(list)) => {
                            loss.get_or_insert(LineLoss::at(
                                position,
                                format!("expected '{}' to be an array", list.name()),
                            ));
                        }
                        Some(Member::Run) => framer.hold(),
                        _ => {}
                    }
                }
                Ok(Frame::Value(extent)) => {
                    let (value, end) = (framer.value().map(|it| Raw::object(&it[..extent.length])), framer.offset());
                    match (member, value) {
                        (Some(Member::List(list)), _) if value.is_some() || list.namespace().is_none() => {
                            self.push_record(list, line.part(extent.position.offset, end), |key| value?.get(key));
                        }
                        (_, Some(run)) => {
                            let has_ended = run.get("ended_at").is_some_and(|time| !time.is_null());
                            let id = run.get("id").and_then(Json::text);
                            self.push(Part::Member(member), line.part(key, end), Some(b"run"));
                            self.push(Part::Run { has_ended }, line.part(key, end), id.as_deref());
                        }
                        (_, None) => too_large = too_large.or(Some(extent)),
                    }
                }
                Ok(Frame::MemberEnd) if !matches!(member, Some(Member::List(_) | Member::Run)) => {
                    let span = line.part(key, framer.offset());
                    self.push(Part::Member(member), span, Some(framer.key()));
                    match framer.key() {
                        b"kind" => keys.add_kind(&token),
                        b"ocp" => {
                            let version = Raw::object(&token).text().and_then(|text| Version::named(&text));
                            self.push(Part::Version(version), span, None);
                        }
                        _ => {}
                    }
                }
                Ok(Frame::MemberEnd | Frame::Between { .. } | Frame::RootEnd) => {}
                Ok(frame @ Frame::Paused) => return Err(unexpected(frame)),
            }
        };
        let is_blank = brace.is_none() && framer.unread().is_empty();
        self.window = framer.into_buffer();
        let halt = match (fault, too_large) {
            (Some(Fault::Malformed { position, cause }), _) => {
                return Ok(Some(LineLoss::at(position, format!("not JSON: {cause}"))));
            }
            _ if loss.is_some() || is_blank => return Ok(loss),
            (None, None) => {
                let brace = brace.unwrap_or_default();
                self.root.get_or_insert(line.at(brace));
                keys.oddity().inspect(|&oddity| self.push(Part::Odd(oddity, brace), line, None));
                return Ok(repeat.map(|loss| LineLoss { oddity: Oddity::Repeat, ..loss }));
            }
            (Some(Fault::Cut), _) => {
                let message = "the line ends before its object does".into();
                return Ok(Some(LineLoss { oddity: Oddity::Lost { is_cut: true }, distance: line.length, message }));
            }
            (Some(Fault::SecondDocument(position)), _) => {
                return Ok(Some(LineLoss::at(position, "a second object follows the first with no line feed between")));
            }
            (Some(Fault::Limit { position, cause }), _) => {
                Halt::Json(Fault::Limit { position: line.at(position.offset), cause })
            }
            (Some(Fault::LongKey { position, length }), _) => {
                Halt::Json(Fault::LongKey { position: line.at(position.offset), length })
            }
            (None, Some(Extent { position, length, tokens })) => {
                // Both passes must be able to hold the record, beside the journal's buffers and spools.
                let bytes = MEMORY_PER_BYTE * length;
                let room = bytes + bytes.max(MEMORY_PER_TOKEN * tokens) + super::BUFFERS + 2 * MIB;
                let what = format!("a record of {length} bytes");
                Halt::Memory { position: Some(line.at(position.offset)), what, room }
            }
        };
        Err(halt.into())
    }
}

/// The top-level keys that a line has had so far.
#[derive(Default)]
struct LineKeys {
    /// The members of OCP, in any version, that the line has had.
    members: MemberSet,
    /// Whether the line has a member that only a document has.
    has_document_member: bool,
    /// Whether the line has `ext`, `producer` or `flow`, which records or `run` may have too.
    has_shared_member: bool,
    has_record_key: bool,
    has_any_key: bool,
}

impl LineKeys {
    /// Takes in a key. Returns false for one of OCP's members, in any version, that the line has had before.
    fn add(&mut self, key: &[u8], known: Option<Member>) -> bool {
        self.has_any_key = true;
        match key {
            b"id" | b"from" | b"at" => self.has_record_key = true,
            b"ext" | b"producer" | b"flow" => self.has_shared_member = true,
            _ => self.has_document_member |= known.is_some(),
        }
        let Some(member) = known.or_else(|| Member::in_any_version(key)) else { return true };
        let is_new = !self.members.has(member);
        self.members.add(member);
        is_new
    }

    /// Takes in the value of `kind`, as it is spelled. Records have a `kind` too, so the key alone says nothing.
    fn add_kind(&mut self, value: &[u8]) {
        self.has_document_member |= Raw { bytes: value, has_escapes: true }.is_among(&["run", "flow"]);
    }

    /// Why the line may be no entry of the journal, once all its keys have been taken in.
    fn oddity(&self) -> Option<Oddity> {
        match self {
            Self { has_document_member: true, .. } => None,
            Self { has_shared_member: true, .. } => self.has_record_key.then_some(Oddity::LikeRecord),
            Self { has_any_key: false, .. } => Some(Oddity::LikeRecord),
            _ => Some(Oddity::Stray),
        }
    }
}
