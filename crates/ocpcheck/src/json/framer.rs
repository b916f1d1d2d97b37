//! Divides a document into top-level members, and lists into items. It is a value that is fed bytes: whoever has them,
//! from a file, a pipe or a line, calls [`Framer::next`] until it says [`Frame::More`], and then supplies more.

use super::fault::{self, Fault};
use super::syntax::{Expects, Syntax, Token};
use super::window::{PADDING, Window};
use super::{BYTE_ORDER_MARK, Position, text};
use crate::limits::{KIB, MAX_RECORD};
use std::ops::Range;

/// A streamed string keeps its spelling up to this length.
const KEPT_TEXT: usize = 8 * KIB;

// With a tag of one byte, a frame is copied in odd pieces, which stalls the processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub(crate) enum Frame {
    /// The framer needs more bytes: fill [`Framer::spare`], or call [`Framer::end_input`].
    More,
    /// The root value starts with the byte `first`. Unless it is an object, only its syntax is checked.
    Root {
        first: u8,
        position: Position,
    },
    /// The member [`Framer::key`], whose key stands at `position`, has a value that starts with the byte `first`.
    /// The value is streamed, unless [`Framer::hold`] or [`Framer::split`] is called now.
    Member {
        first: u8,
        position: Position,
    },
    /// The framer stands in a list that is split, after the opening bracket or an item.
    /// Whoever can prove that the next bytes are whole items may [`Framer::skip_to`] their end.
    Between {
        is_first: bool,
    },
    /// An item, or a member's value that was held. It is [`Framer::value`].
    Value(Extent),
    /// The visitor of a streamed value asked for a pause.
    Paused,
    MemberEnd,
    RootEnd,
    /// Only white space followed the root value.
    End,
}

/// The place and the size of a whole value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    pub position: Position,
    pub length: usize,
    /// The number of values and keys in the value.
    pub tokens: usize,
}

/// How a token of a streamed value was written, quotes included.
#[derive(Clone, Copy)]
pub(crate) struct Spelling<'b> {
    pub length: usize,
    /// The token's bytes. They are sure to be there for a key within [`Framer::allowance`], and for a string of up to 8 KiB.
    pub bytes: Option<&'b [u8]>,
}

/// What the visitor of a streamed value wants after a token. It may be shown more.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Interest {
    Tokens,
    /// Of an array or object that the token opens, the visitor wants only the end.
    Nothing,
    /// The visitor wants the contents of an array or object only if they have this key at some depth.
    Key(&'static [u8]),
    Pause,
}

/// What comes next where a framer [restarts](Framer::restart).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Restart {
    Root,
    Key,
    /// A comma, or the end of the root object.
    AfterMember,
    Item,
    /// A comma, or the end of the list.
    AfterItem,
}

/// Where in the document's top level the framer is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stance {
    ByteOrderMark,
    Root,
    Key,
    AfterKey,
    /// The framer is in a streamed value that stands inside this many containers.
    Streamed(usize),
    Held(usize),
    List,
    AfterItem,
    Item,
    AfterMember,
    AfterRoot,
}

pub(crate) struct Framer {
    window: Window,
    syntax: Syntax,
    state: Stance,
    /// The first byte of the root value.
    root: u8,
    key: Vec<u8>,
    /// The extent of the top-level key, and then of the value that is being held.
    extent: Extent,
    /// A held value or a key that outgrows this is still checked, but its bytes are dropped.
    pub allowance: usize,
    /// The bytes from this offset on are kept, although the framer has no more use for them.
    pub kept_from: u64,
    whole_until: u64,
    mark: Option<Box<Bookmark>>,
}

/// The start of a member's value, from which it may be read again.
struct Bookmark {
    syntax: Syntax,
    offset: u64,
    /// The length of the longest marked value whose bytes are kept.
    longest: usize,
}

type Result<T> = std::result::Result<T, Box<Fault>>;

impl Framer {
    /// A framer at the start of a document. `buffer` is scratch space, such as that of an earlier framer.
    pub fn new(mut buffer: Vec<u8>, allowance: usize) -> Self {
        buffer.resize(buffer.len().max(PADDING), 0);
        Self {
            window: Window { buffer, ..Window::default() },
            syntax: Syntax::new(0),
            state: Stance::ByteOrderMark,
            root: b'{',
            key: Vec::new(),
            extent: Extent { position: Position::START, length: 0, tokens: 0 },
            allowance,
            kept_from: u64::MAX,
            whole_until: 0,
            mark: None,
        }
    }

    pub fn into_buffer(self) -> Vec<u8> {
        self.window.buffer
    }

    /// Room for up to `count` more bytes of input. Say with [`filled`](Self::filled) how many were written.
    pub fn spare(&mut self, count: usize) -> &mut [u8] {
        let (start, limit) = match (self.state, self.syntax.expects) {
            (Stance::Held(_), _) => (self.extent.position.offset, self.allowance),
            (_, Expects::RestOfKey) => (self.syntax.start, self.allowance),
            (_, Expects::RestOfText) => (self.syntax.start, KEPT_TEXT),
            _ => (0, 0),
        };
        let offset = self.window.offset();
        let kept = |start: u64, limit: usize| if offset - start <= limit as u64 { start } else { offset };
        let marked = self.mark.as_ref().map_or(offset, |mark| kept(mark.offset, mark.longest));
        self.window.spare(count, kept(start, limit).min(marked).min(self.kept_from))
    }

    pub fn filled(&mut self, count: usize) {
        self.window.end += count;
    }

    /// Takes all of these bytes, for which one call of [`spare`](Self::spare) may give too little room.
    pub fn feed(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let room = self.spare(bytes.len());
            let (fitting, rest) = bytes.split_at(room.len());
            room.copy_from_slice(fitting);
            self.filled(fitting.len());
            bytes = rest;
        }
    }

    pub fn end_input(&mut self) {
        self.window.has_ended = true;
    }

    pub fn has_ended(&self) -> bool {
        self.window.has_ended
    }

    /// The position of the next byte to be read.
    pub fn position(&self) -> Position {
        self.syntax.position(self.window.offset())
    }

    /// The offset of the next byte to be read.
    pub fn offset(&self) -> u64 {
        self.window.offset()
    }

    /// Where the item or the top-level key starts that is being read, or else the next byte.
    pub fn unfinished(&self) -> Position {
        match (self.state, self.syntax.expects) {
            (Stance::Held(_) | Stance::AfterKey, _) => self.extent.position,
            (Stance::Key, Expects::RestOfKey) => self.syntax.position(self.syntax.start),
            _ => self.position(),
        }
    }

    /// Whether an item or a member's value is being held, and has not ended.
    pub fn is_holding(&self) -> bool {
        matches!(self.state, Stance::Held(_))
    }

    /// Whether the framer stands in a list that is split, and has not begun the next item.
    pub fn is_before_item(&self) -> bool {
        self.state == Stance::Item
    }

    /// The offsets of the bytes that the framer has, read or not.
    pub fn at_hand(&self) -> Range<u64> {
        self.window.base..self.window.base + self.window.end as u64
    }

    /// The bytes that are [at hand](Self::at_hand) from `offset` on.
    #[inline]
    pub fn bytes_from(&self, offset: u64) -> &[u8] {
        &self.window.buffer[(offset - self.window.base) as usize..self.window.end]
    }

    /// Makes `offset` the next byte, and changes nothing else, for a caller that looks around and then comes back or
    /// [restarts](Self::restart). If it is not at hand, the next bytes that the framer is given must start there.
    #[inline]
    pub fn move_to(&mut self, offset: u64) {
        match offset.checked_sub(self.window.base).and_then(|at| usize::try_from(at).ok()) {
            Some(at) if at <= self.window.end => self.window.at = at,
            _ => self.empty_at(offset),
        }
    }

    /// Drops all bytes. The next ones that the framer is given must start at `offset`.
    pub fn empty_at(&mut self, offset: u64) {
        let window = &mut self.window;
        (window.base, window.at, window.end, window.has_ended) = (offset, 0, 0, false);
    }

    /// Forgets all that is open, and goes on at `position`, to which the framer has been [moved](Self::move_to).
    pub fn restart(&mut self, position: Position, next: Restart) {
        let (state, depth, expects) = match next {
            Restart::Root => (Stance::Root, 0, Expects::Value),
            Restart::Key => (Stance::Key, 1, Expects::Key),
            Restart::AfterMember => (Stance::Key, 1, Expects::Separator),
            Restart::Item => (Stance::Item, 2, Expects::Item),
            Restart::AfterItem => (Stance::AfterItem, 2, Expects::Separator),
        };
        (self.syntax, self.state) = (Syntax::restarted(position, depth, expects), state);
        (self.root, self.mark) = (b'{', None);
    }

    /// The position after the last byte that the framer was given.
    pub fn frontier(&self) -> Position {
        self.position().after(self.window.unread())
    }

    /// The offset just after the last whole item or member.
    pub fn whole_until(&self) -> u64 {
        self.whole_until
    }

    pub fn unread(&self) -> &[u8] {
        self.window.unread()
    }

    /// The unread bytes, and at least [`PADDING`] more that mean nothing.
    pub fn unread_padded(&self) -> &[u8] {
        &self.window.buffer[self.window.at..]
    }

    /// The key of the latest [`Frame::Member`], unescaped.
    pub fn key(&self) -> &[u8] {
        &self.key
    }

    /// The bytes of the latest [`Frame::Value`] and at least [`PADDING`] more, unless it outgrew the allowance.
    pub fn value(&self) -> Option<&[u8]> {
        let start = self.extent.position.offset.checked_sub(self.window.base)?;
        (self.extent.length <= self.allowance).then(|| &self.window.buffer[start as usize..])
    }

    /// After [`Frame::Member`]: asks for the value as one [`Frame::Value`].
    pub fn hold(&mut self) {
        self.extent = Extent { position: self.position(), length: 0, tokens: 0 };
        self.state = Stance::Held(self.syntax.depth);
    }

    /// After [`Frame::Member`]: keeps the bytes of the value while it is streamed, as far as those of a held one would
    /// be. Returns where it starts.
    pub fn mark(&mut self) -> Position {
        let (syntax, offset, longest) = (self.syntax.clone(), self.window.offset(), self.allowance.min(MAX_RECORD));
        self.mark = Some(Box::new(Bookmark { syntax, offset, longest }));
        self.position()
    }

    /// After the [`Frame::MemberEnd`] of a marked value: forgets the mark, and goes back to it if that `is_wanted` and
    /// the bytes were kept. Returns whether it did.
    pub fn rewind_if(&mut self, is_wanted: bool) -> bool {
        let is_kept = |mark: &Bookmark| self.window.offset() - mark.offset <= mark.longest as u64;
        let Some(mark) = self.mark.take().filter(|mark| is_wanted && is_kept(mark)) else { return false };
        self.window.at = (mark.offset - self.window.base) as usize;
        (self.syntax, self.state) = (mark.syntax, Stance::Streamed(1));
        true
    }

    /// After the [`Frame::Member`] of an array: asks for each item as a [`Frame::Value`].
    pub fn split(&mut self) {
        self.state = Stance::List;
    }

    /// After [`Frame::Between`]: goes on at `end`, where a later item ends. If that is past the unread bytes, the next
    /// bytes that it is given must be those from there on.
    pub fn skip_to(&mut self, end: Position) {
        self.move_to(end.offset);
        self.syntax.resume(end);
        (self.state, self.whole_until) = (Stance::AfterItem, end.offset);
    }

    /// After [`Frame::Member`]: passes over the value, which the caller has proved to be the next `length` unread bytes.
    pub fn skip_value(&mut self, length: usize) {
        self.skip_to(self.position().after(&self.unread()[..length]));
        self.state = Stance::AfterMember;
    }

    /// Forgets the unread bytes, which the framer must then be given again.
    pub fn drop_unread(&mut self) {
        (self.window.end, self.window.has_ended) = (self.window.at, false);
    }

    /// Gives back the memory that a long value took.
    pub fn shrink(&mut self) {
        self.window.shrink();
    }

    /// Reads the next frame. Of a streamed value it checks only the syntax.
    pub fn next(&mut self) -> Result<Frame> {
        self.next_with(|_, _| Interest::Nothing)
    }

    /// Reads the next frame, and shows the tokens of a streamed value to `visit`.
    pub fn next_with(&mut self, mut visit: impl FnMut(Token, Spelling<'_>) -> Interest) -> Result<Frame> {
        loop {
            let state = self.state;
            let frame = match state {
                Stance::ByteOrderMark => self.byte_order_mark(),
                Stance::Root => self.root(),
                Stance::Key => self.top_level_key(),
                Stance::AfterKey => self.member(),
                Stance::Streamed(depth) => self.streamed(depth, &mut visit),
                Stance::Held(depth) => self.held(depth),
                Stance::List => self.token().map(|_| self.enter(Stance::Item, Frame::Between { is_first: true })),
                Stance::AfterItem => Ok(self.enter(Stance::Item, Frame::Between { is_first: false })),
                Stance::Item => self.item(),
                Stance::AfterMember => Ok(self.enter(Stance::Key, Frame::MemberEnd)),
                Stance::AfterRoot => self.after_root(),
            };
            match frame? {
                Some(frame) => return Ok(frame),
                None if self.state == state => return self.starved(),
                None => {}
            }
        }
    }

    fn enter(&mut self, state: Stance, frame: Frame) -> Option<Frame> {
        self.state = state;
        Some(frame)
    }

    fn starved(&self) -> Result<Frame> {
        let start = match (self.state, self.syntax.expects) {
            (Stance::Held(_), _) => self.extent.position,
            (_, Expects::RestOfKey) => self.syntax.position(self.syntax.start),
            _ => self.position(),
        };
        if self.window.offset() - start.offset > MAX_RECORD as u64 {
            return Err(Fault::too_long(start));
        }
        if self.window.has_ended { Err(Fault::Cut.into()) } else { Ok(Frame::More) }
    }

    #[inline(never)]
    fn token(&mut self) -> Result<Option<Token>> {
        self.window.read(|cursor| self.syntax.next(cursor))
    }

    fn approach(&mut self) -> Option<u8> {
        self.window.read(|cursor| self.syntax.approach(cursor))
    }

    // Each of the states below returns no frame when it needs more bytes, or has only moved on to another state.

    fn byte_order_mark(&mut self) -> Result<Option<Frame>> {
        if self.unread().starts_with(BYTE_ORDER_MARK) {
            self.window.at += BYTE_ORDER_MARK.len();
        } else if BYTE_ORDER_MARK.starts_with(self.unread()) {
            return Ok(None);
        }
        self.state = Stance::Root;
        Ok(None)
    }

    fn root(&mut self) -> Result<Option<Frame>> {
        let Some(first) = self.approach() else { return Ok(None) };
        let frame = Frame::Root { first, position: self.position() };
        self.root = first;
        if first != b'{' {
            return Ok(self.enter(Stance::Streamed(0), frame));
        }
        self.token().map(|_| self.enter(Stance::Key, frame))
    }

    fn top_level_key(&mut self) -> Result<Option<Frame>> {
        match self.token()? {
            None => return Ok(None),
            Some(Token::Close) => return Ok(self.enter(Stance::AfterRoot, Frame::RootEnd)),
            Some(_) => {}
        }
        let position = self.syntax.position(self.syntax.start);
        let length = (self.window.offset() - position.offset) as usize;
        let Some([_, key @ .., _]) = self.window.since(position.offset).filter(|_| length <= self.allowance) else {
            return Err(Fault::LongKey { position, length }.into());
        };
        text::unescape_into(key, &mut self.key);
        (self.extent.position, self.state) = (position, Stance::AfterKey);
        Ok(None)
    }

    fn member(&mut self) -> Result<Option<Frame>> {
        let Some(first) = self.approach() else { return Ok(None) };
        if self.syntax.expects == Expects::Colon {
            self.token()?;
        }
        Ok(self.enter(Stance::Streamed(1), Frame::Member { first, position: self.extent.position }))
    }

    fn item(&mut self) -> Result<Option<Frame>> {
        let Some(first) = self.approach() else { return Ok(None) };
        if first == b']' || self.syntax.expects == Expects::Separator {
            self.token()?;
            self.end_value(Stance::AfterMember);
        } else {
            self.hold();
        }
        Ok(None)
    }

    fn end_value(&mut self, next: Stance) {
        // A number at the end of the input may have been cut.
        let is_cut =
            self.unread().is_empty() && self.window.buffer[..self.window.at].last().is_none_or(u8::is_ascii_digit);
        if !is_cut {
            self.whole_until = self.window.offset();
        }
        self.state = next;
    }

    #[inline(always)]
    fn streamed(
        &mut self,
        depth: usize,
        visit: &mut impl FnMut(Token, Spelling<'_>) -> Interest,
    ) -> Result<Option<Frame>> {
        let syntax = &mut self.syntax;
        let has_paused = self.window.read(|cursor| -> Result<_> {
            while let Some(token) = syntax.next(cursor)? {
                let bytes =
                    syntax.start.checked_sub(cursor.base).and_then(|at| cursor.bytes.get(at as usize..cursor.at));
                match visit(token, Spelling { length: (cursor.offset() - syntax.start) as usize, bytes }) {
                    interest if interest == Interest::Pause || syntax.depth == depth => return Ok(true),
                    Interest::Nothing if token.opens() => drop(syntax.skim(cursor, None)),
                    Interest::Key(wanted) if token.opens() => drop(syntax.skim(cursor, Some(wanted))),
                    _ => {}
                }
            }
            Ok(false)
        })?;
        match (has_paused, self.syntax.depth == depth, depth) {
            (false, ..) => Ok(None),
            (true, false, _) => Ok(Some(Frame::Paused)),
            (true, true, 0) => Ok(self.enter(Stance::AfterRoot, Frame::RootEnd)),
            (true, true, _) => {
                self.end_value(Stance::AfterMember);
                Ok(None)
            }
        }
    }

    #[inline(never)]
    fn held(&mut self, depth: usize) -> Result<Option<Frame>> {
        let (syntax, mut tokens) = (&mut self.syntax, 0);
        let is_whole = self.window.read(|cursor| -> Result<_> {
            while let Some(token) = syntax.next(cursor)? {
                tokens += usize::from(token != Token::Close);
                if token.opens() {
                    tokens += syntax.skim(cursor, None);
                }
                if syntax.depth == depth {
                    return Ok(true);
                }
            }
            Ok(false)
        })?;
        self.extent.tokens += tokens;
        self.extent.length = (self.window.offset() - self.extent.position.offset) as usize;
        if self.extent.length > MAX_RECORD {
            return Err(Fault::too_long(self.extent.position));
        }
        if is_whole {
            self.end_value(if depth == 1 { Stance::AfterMember } else { Stance::AfterItem });
        }
        Ok(is_whole.then_some(Frame::Value(self.extent)))
    }

    fn after_root(&mut self) -> Result<Option<Frame>> {
        match self.window.read(|cursor| self.syntax.skip_space(cursor)) {
            None => Ok(self.window.has_ended.then_some(Frame::End)),
            Some(b'{') if self.root == b'{' => Err(Fault::SecondDocument(self.position()).into()),
            Some(byte) => Err(Fault::malformed(self.position(), fault::unexpected(byte, "the end of the input"))),
        }
    }
}

#[cfg(test)]
mod tests;
