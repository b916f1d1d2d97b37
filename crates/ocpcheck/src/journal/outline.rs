//! Divides lines into their records and members, on any thread. It checks their syntax, and no rule.

use super::keys::{Keys, Suspicion};
use super::settlement::Settlement;
use super::text::Span;
use crate::halt::{Halt, Result};
use crate::json::token::{self, StringEnd, skip_space};
use crate::json::{Cursor, Extent, Fault, Frame, Framer, Interest, Json, PADDING, Position, Raw, Skim, Syntax, text};
use crate::limits::{BATCH, KIB, MIB};
use crate::reader::{MEMORY_PER_BYTE, MEMORY_PER_TOKEN, unexpected};
use crate::rules::{List, Member};
use crate::schema::{Version, Visibility};
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    /// An item of a list. Its text is its id, if its list has ids and that is a string.
    Record(List, Settlement),
    /// The key of a list. Its span is empty.
    Opening(List),
    /// A member that is no list, from its key to the end of its value. Its text is its key.
    Member {
        known: Option<Member>,
        /// Whether the member is a `run` that has `ended_at`.
        ends_run: bool,
    },
    /// The version that an `ocp` names. It follows that member, and has its span.
    Version(Option<Version>),
    /// A line that has `kind` or `flow` twice, before its pieces. It is like [`Part::Lost`] in span and text.
    Repeat { distance: u64 },
    /// The id of a `run`, as its text, if that is a string. It follows that member, and has its span.
    RunId,
    /// A line that may be no entry, after its members. Its span is the line, without its line feed.
    Suspect {
        /// How many bytes of the line come before its opening brace.
        distance: u64,
        suspicion: Suspicion,
    },
    /// A line that is E001, without its line feed. Its text is the message.
    Lost {
        /// How many bytes of the line come before the fault.
        distance: u64,
        /// Whether more bytes could make the line whole.
        is_cut: bool,
    },
}

pub(super) struct Piece {
    pub part: Part,
    pub span: Span,
    text: Option<Range<u32>>,
}

/// Why a line is lost.
pub(super) struct Loss {
    pub distance: u64,
    pub message: String,
    is_cut: bool,
}

impl Loss {
    fn at(position: Position, message: impl Into<String>) -> Self {
        Self { distance: position.offset, message: message.into(), is_cut: false }
    }
}

/// The pieces of some lines, in order.
#[derive(Default)]
pub(super) struct Outline {
    pub pieces: Vec<Piece>,
    texts: Vec<u8>,
    /// The opening brace of the first line that is an object.
    pub root: Option<Position>,
    /// Whether a line that has `kind` or `flow` twice is lost.
    pub loses_repeats: bool,
    /// Why the line that was framed last would be lost, if repeats of `kind` and `flow` were.
    repeat: Option<Loss>,
    /// The framer's scratch space.
    window: Vec<u8>,
}

/// The memory in which both passes can hold a record, beside the journal's buffers and spools.
fn room_for(record: Extent) -> usize {
    let bytes = MEMORY_PER_BYTE * record.length;
    bytes + bytes.max(MEMORY_PER_TOKEN * record.tokens) + super::BUFFERS + 2 * MIB
}

/// The version that a value of `ocp` names.
pub(super) fn version(value: &[u8]) -> Option<Version> {
    Version::named(&Raw { bytes: value, has_escapes: true }.text()?)
}

fn has_ended(run: &[u8]) -> bool {
    Raw::object(run).get("ended_at").is_some_and(|time| !time.is_null())
}

impl Outline {
    pub fn clear(&mut self) {
        self.pieces.clear();
        self.texts.clear();
        self.root = None;
    }

    pub fn is_full(&self) -> bool {
        size_of_val(&self.pieces[..]) + self.texts.len() >= BATCH
    }

    #[inline]
    pub fn text(&self, piece: &Piece) -> Option<&[u8]> {
        piece.text.as_ref().map(|range| &self.texts[range.start as usize..range.end as usize])
    }

    #[inline]
    fn push(&mut self, part: Part, span: Span, text: Option<&[u8]>) {
        let start = self.texts.len() as u32;
        self.texts.extend_from_slice(text.unwrap_or_default());
        self.pieces.push(Piece { part, span, text: text.map(|_| start..self.texts.len() as u32) });
    }

    /// Adds the pieces of the member at `span`, whose value is `run`.
    fn push_run(&mut self, span: Span, run: &[u8]) {
        self.push(Part::Member { known: Some(Member::Run), ends_run: has_ended(run) }, span, Some(b"run"));
        if let Some(id) = Raw::object(run).get("id").and_then(Json::text) {
            self.push(Part::RunId, span, Some(&id));
        }
    }

    /// Ends a sound line, whose opening brace has `distance` bytes before it.
    #[inline]
    fn end_line(&mut self, line: Span, distance: u64, keys: &Keys) {
        if let Some(suspicion) = keys.suspicion() {
            self.push(Part::Suspect { distance, suspicion }, line, None);
        }
    }

    pub fn lose(&mut self, line: Span, Loss { distance, message, is_cut }: Loss) {
        self.push(Part::Lost { distance, is_cut }, line, Some(message.as_bytes()));
    }

    /// Adds a [`Part::Repeat`] before the piece `first`, if the line that was framed last needs one.
    pub fn mark_repeat(&mut self, line: Span, first: usize) {
        if let Some(Loss { distance, message, .. }) = self.repeat.take() {
            self.push(Part::Repeat { distance }, line, Some(message.as_bytes()));
            self.pieces[first..].rotate_right(1);
        }
    }

    /// Takes in lines that start at `position`. Only the last line of the journal may lack its line feed.
    pub fn add_lines(&mut self, bytes: &[u8], mut position: Position) -> Result<()> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]) {
            let (mut line, span) = (&bytes[start..end], Span { position, length: (end - start) as u64 });
            let before = (self.pieces.len(), self.texts.len(), self.root);
            let undo = |outline: &mut Self| {
                outline.pieces.truncate(before.0);
                outline.texts.truncate(before.1);
                outline.root = before.2;
            };
            if !line.is_empty() && self.divide(&bytes[start..], span).is_none() {
                undo(self);
                let read = |out: &mut [u8]| Ok(std::io::Read::read(&mut line, out).unwrap_or_default());
                if let Some(loss) = self.frame(span, usize::MAX, read, |_| Ok(()))? {
                    undo(self);
                    self.lose(span, loss);
                } else {
                    self.mark_repeat(span, before.0);
                }
            }
            (start, position) = (end + 1, Position { line: position.line + 1, column: 1, offset: span.end() + 1 });
        }
        Ok(())
    }

    /// Divides a sound line quickly. On any doubt it gives up, and leaves the line to the framer.
    /// The line starts `onward`, of which a skim may look a little further.
    fn divide(&mut self, onward: &[u8], whole: Span) -> Option<()> {
        let length = whole.length as usize;
        let (line, onward) = (&onward[..length], &onward[..onward.len().min(length + PADDING)]);
        let span = |start: usize, end: usize| Span { position: whole.at(start as u64), length: (end - start) as u64 };
        let (start, mut keys) = (skip_space(line, 0), Keys::default());
        self.root.get_or_insert(whole.at(start as u64));
        let end = Cursor::at_opening(line, start).members(|key, value| {
            let (key_start, key) = (key.start, (!key.has_escapes).then_some(key.spelling)?);
            let known = Member::named(key);
            if !keys.add(key, known) {
                return None;
            }
            let Some(Member::List(list)) = known else {
                let end = value_end(line, onward, value, 1)?;
                match known {
                    Some(Member::Run) => self.push_run(span(key_start, end), &line[value..end]),
                    _ => self.push(Part::Member { known, ends_run: false }, span(key_start, end), Some(key)),
                }
                match key {
                    b"kind" => keys.add_kind(&line[value..end]),
                    b"ocp" => self.push(Part::Version(version(&line[value..end])), span(key_start, end), None),
                    _ => {}
                }
                return Some(end);
            };
            self.push(Part::Opening(list), span(key_start, key_start), None);
            Cursor::at_opening(line, value).items(|record| {
                let (mut id, mut status) = (None, None);
                let end = Cursor::at_opening(line, record).members(|key, value| {
                    let key = (!key.has_escapes).then_some(key.spelling)?;
                    let end = value_end(line, onward, value, 3)?;
                    id = if key == b"id" { Some(&line[value..end]) } else { id };
                    status = if key == b"status" { Some(&line[value..end]) } else { status };
                    Some(end)
                })?;
                let status = status.map(|bytes| Raw { bytes, has_escapes: bytes.contains(&b'\\') });
                let part = Part::Record(list, Settlement::of(list, status));
                match id.filter(|_| list.namespace().is_some()) {
                    Some([b'"', id @ .., _]) if id.contains(&b'\\') => {
                        self.push(part, span(record, end), Some(&text::unescape(id)));
                    }
                    Some([b'"', id @ .., _]) => self.push(part, span(record, end), Some(id)),
                    _ => self.push(part, span(record, end), None),
                }
                Some(end)
            })
        })?;
        self.end_line(whole, start as u64, &keys);
        (skip_space(line, end) == line.len()).then_some(())
    }

    /// Reads a line of any length, and says why it is lost if it is. Its pieces so far are then void.
    /// `pass_on` is called between pieces, and may take them away. No record or key may outgrow the `allowance`.
    #[cold]
    pub fn frame(
        &mut self,
        line: Span,
        allowance: usize,
        mut read: impl FnMut(&mut [u8]) -> Result<usize>,
        mut pass_on: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<Option<Loss>> {
        let mut framer = Framer::new(std::mem::take(&mut self.window), allowance);
        let (mut keys, mut is_blank, mut loss, mut too_large) = (Keys::default(), true, None, None);
        let (mut member, mut key, mut brace) = (None, Position::START, 0);
        // The first token of a member's value, unless it is long. It is kept only for `kind` and `ocp`.
        let (mut is_token_due, mut token) = (false, Vec::new());
        self.repeat = None;
        let span = |start: Position, length: u64| Span { position: line.at(start.offset), length };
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
                Ok(Frame::More) => match read(framer.spare(BATCH.min(line.length as usize + 1)))? {
                    0 => framer.end_input(),
                    count => framer.filled(count),
                },
                Ok(Frame::Root { first, position }) => {
                    (is_blank, brace) = (false, position.offset);
                    self.root.get_or_insert(line.at(position.offset));
                    loss = (first != b'{').then(|| Loss::at(position, "expected each line to be a JSON object"));
                }
                Ok(Frame::Member { first, position }) => {
                    (member, key) = (Member::named(framer.key()), position);
                    is_token_due = matches!(framer.key(), b"kind" | b"ocp");
                    token.clear();
                    let is_new = keys.add(framer.key(), member);
                    let mut lose = |message| loss = loss.take().or(Some(Loss::at(position, message)));
                    match member {
                        _ if !is_new => {
                            let name = Visibility::HIDDEN.show_key(framer.key());
                            let message = format!("the member {name} appears twice in one line");
                            if self.loses_repeats || member.is_some() {
                                lose(message);
                            } else {
                                self.repeat.get_or_insert(Loss::at(position, message));
                            }
                        }
                        Some(Member::List(list)) if first == b'[' => {
                            self.push(Part::Opening(list), span(key, 0), None);
                            framer.split();
                        }
                        Some(Member::List(list)) => lose(format!("expected '{}' to be an array", list.name())),
                        Some(Member::Run) => framer.hold(),
                        _ => {}
                    }
                }
                Ok(Frame::Value(extent)) => match (member, framer.value().map(|bytes| &bytes[..extent.length])) {
                    (Some(Member::List(list)), bytes) => {
                        let id = list.namespace().and_then(|_| {
                            too_large = too_large.or(bytes.is_none().then_some(extent));
                            Raw::object(bytes?).get("id")?.text()
                        });
                        let attempt = bytes.filter(|_| list == List::Attempts);
                        let settlement = Settlement::of(list, attempt.and_then(|it| Raw::object(it).get("status")));
                        let span = span(extent.position, extent.length as u64);
                        self.push(Part::Record(list, settlement), span, id.as_deref());
                    }
                    (_, Some(run)) => self.push_run(span(key, framer.position().offset - key.offset), run),
                    (_, None) => too_large = too_large.or(Some(extent)),
                },
                Ok(Frame::MemberEnd) if !matches!(member, Some(Member::List(_) | Member::Run)) => {
                    let span = span(key, framer.position().offset - key.offset);
                    self.push(Part::Member { known: member, ends_run: false }, span, Some(framer.key()));
                    match framer.key() {
                        b"kind" => keys.add_kind(&token),
                        b"ocp" => self.push(Part::Version(version(&token)), span, None),
                        _ => {}
                    }
                }
                Ok(Frame::MemberEnd | Frame::Between { .. } | Frame::RootEnd) => {}
                Ok(frame @ Frame::Paused) => return Err(unexpected(frame)),
            }
            pass_on(self)?;
        };
        is_blank &= framer.unread().is_empty();
        self.window = framer.into_buffer();
        let halt = match (fault, too_large) {
            (Some(Fault::Malformed { position, cause }), _) => {
                return Ok(Some(Loss::at(position, format!("not JSON: {cause}"))));
            }
            _ if loss.is_some() || is_blank => return Ok(loss),
            (None, None) => {
                self.end_line(line, brace, &keys);
                return Ok(None);
            }
            (Some(Fault::Cut), _) => {
                let message = "the line ends before its object does".into();
                return Ok(Some(Loss { distance: line.length, message, is_cut: true }));
            }
            (Some(Fault::SecondDocument(position)), _) => {
                return Ok(Some(Loss::at(position, "a second object follows the first with no line feed between")));
            }
            (Some(Fault::Limit { position, cause }), _) => {
                Halt::Json(Fault::Limit { position: line.at(position.offset), cause })
            }
            (Some(Fault::LongKey { position, length }), _) => {
                Halt::Json(Fault::LongKey { position: line.at(position.offset), length })
            }
            (None, Some(extent)) => Halt::Memory {
                position: Some(line.at(extent.position.offset)),
                what: format!("a record of {} bytes", extent.length),
                room: room_for(extent),
            },
        };
        Err(halt.into())
    }
}

/// Where the value ends that starts at `at` of the `line`, inside `depth` arrays and objects. `onward` starts with the
/// line, and may go on past it. Unlike the cursor's function of this name, it checks the value's syntax.
#[inline(always)]
fn value_end(line: &[u8], onward: &[u8], at: usize, depth: usize) -> Option<usize> {
    match *line.get(at)? {
        b'"' if let StringEnd::Closed { end, .. } = token::string(line, at + 1) => Some(end),
        b'{' | b'[' => match Skim::over(&onward[at..], None) {
            Ok(skim) => Some(at + skim.length).filter(|&end| end <= line.len()),
            Err(_) => Some(at + Syntax::measure(&line[at..], depth, false).ok()?),
        },
        _ => token::bare_scalar(line, at),
    }
}
