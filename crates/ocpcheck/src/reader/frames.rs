//! Hands on the framer's frames, but holds back a value that only seems whole, such as a stray line of JSON.

use super::brackets::{Brackets, Landmark};
use super::feed::{Feed, Measured};
use super::input::Input;
use super::signs::{Layout, SHORT, Within, telling};
use crate::budget::Budget;
use crate::halt::{Halt, Result};
use crate::json::token::{ends_member, is_space, skip_space};
use crate::json::{Extent, Fault, Frame, Framer, Interest, Position, Spelling, Token};
use crate::limits::{LOOK_AHEAD, MAX_RECORD, MIB};
use crate::options::Options;
use crate::rules::{List, Member};
use crate::schema::Versions;

/// What a record takes while it is checked on a tape: copies of its bytes; and for its tokens, their nodes and
/// whatever the walker and the rules collect of them. tests/library/memory/growth.rs holds every rule to this.
pub(crate) const MEMORY_PER_BYTE: usize = 5;
pub(crate) const MEMORY_PER_TOKEN: usize = 128;

/// A member that may have any size is proved whole before it is streamed, if it is no longer than this.
const PROVED: usize = MIB;

pub(super) const BREAKS_OFF: &str = "what starts here breaks off before it is closed";

/// How far a reader trusts a value that the framer finds whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trust {
    /// It needs a separator after it, or else the looks of a record or member.
    Wary,
    /// The same, but the end of the input is as good as a separator, since the log is still being written.
    Partial,
    /// The same, but the reader does not wait for what follows, since the first error ends the reading.
    Hasty,
    /// Any whole value is taken, by a caller that never recovers.
    Blind,
}

/// What has been lost so far.
#[derive(Default)]
pub(super) struct Losses {
    pub count: u64,
    /// How far the input was whole before the first.
    pub whole_until: Option<u64>,
    /// The offset at which the reading has last resumed.
    pub resumed: Option<u64>,
    /// Whether a loss has reached the end of the input.
    pub have_ended: bool,
}

pub(crate) struct Reader<'r> {
    pub feed: Feed<'r>,
    pub trust: Trust,
    /// Which of OCP's members the latest [`Frame::Member`] has begun, as far as that holds in every version.
    pub member: Option<Member>,
    /// Set by a caller that has drawn its conclusions from the end of the root, which must then stay closed.
    pub is_concluded: bool,
    pub(super) layout: Layout,
    /// Where the root starts, until its first member has shown that it is no banner.
    pub(super) root: Option<Position>,
    /// Where the member starts that is being read, or the value that is held back.
    pub(super) begun: Option<Position>,
    /// Where the latest thing ends that was whole, or else the root's opening brace.
    pub(super) kept: u64,
    /// The line on which the token before the next record or member ends.
    pub(super) line: u64,
    pub(super) losses: Losses,
    /// Whether the input starts as a log line may.
    pub(super) starts_as_text: bool,
}

impl<'r> Reader<'r> {
    /// A reader that has read nothing yet. `buffer` is scratch space for its framer.
    pub fn new(input: Input<'r>, buffer: Vec<u8>, budget: &Budget, options: &'r Options, trust: Trust) -> Self {
        let framer = Framer::new(buffer, budget.large_record.max(budget.state / MEMORY_PER_BYTE));
        let (member, is_concluded, layout, root, begun, losses) = Default::default();
        let mut feed = Feed::new(input, framer, options);
        feed.searched_from = (trust == Trust::Blind).then_some(u64::MAX);
        Self { feed, trust, member, is_concluded, layout, root, begun, kept: 0, line: 1, losses, starts_as_text: false }
    }

    /// The offset just after the last well-formed record or member before the first damage.
    pub fn whole_until(&self) -> u64 {
        self.losses.whole_until.unwrap_or(self.feed.framer.whole_until())
    }

    pub fn within(&self) -> Within {
        self.layout.within
    }

    /// How far the latest record was indented, if it started a line.
    pub fn record_indent(&self) -> Option<u64> {
        self.layout.record_indent
    }

    /// The next frame other than [`Frame::More`].
    pub fn next(&mut self) -> Result<Frame> {
        self.next_with(|_, _| Interest::Nothing)
    }

    /// Like [`next`](Self::next), and shows the tokens of a streamed value to `visit`.
    pub fn next_with(&mut self, mut visit: impl FnMut(Token, Spelling<'_>) -> Interest) -> Result<Frame> {
        loop {
            match self.poll(&mut visit)? {
                Frame::More => self.feed.read()?,
                frame => return Ok(frame),
            }
        }
    }

    /// Reads on to a frame that is the only one that can come.
    pub fn expect(&mut self, expected: Frame) -> Result<()> {
        match self.next()? {
            frame if frame == expected => Ok(()),
            frame => Err(unexpected(frame)),
        }
    }

    /// The next frame. After [`Frame::More`] the caller does what cannot wait, and then has the feed read.
    #[inline]
    pub fn poll(&mut self, visit: impl FnMut(Token, Spelling<'_>) -> Interest) -> Result<Frame> {
        self.feed.options.cancel.proceed()?;
        if !self.layout.torn.is_empty() || self.losses.have_ended {
            if self.losses.have_ended {
                return Ok(Frame::End);
            }
            self.refuse_torn()?;
        }
        let frame = self.feed.framer.next_with(visit)?;
        if frame == Frame::End && self.feed.input.error().is_some() {
            return Err(Halt::Json(Fault::Cut).into());
        }
        if let Frame::Member { .. } = frame {
            self.member = Member::named(self.feed.framer.key());
        }
        if self.trust != Trust::Blind {
            self.follow(frame)?;
        }
        Ok(frame)
    }

    /// Notes what a frame shows of the document. Fails if it only seems whole.
    fn follow(&mut self, frame: Frame) -> Result<()> {
        match (frame, self.layout.within) {
            (Frame::Root { first: b'{', position }, _) => {
                (self.root, self.layout.within) = (Some(position), Within::Members);
                (self.kept, self.line) = (position.offset + 1, position.line);
                self.feed.searched_from = Some(position.offset);
            }
            (Frame::Root { first, position }, _) => {
                self.starts_as_text = first.is_ascii_alphanumeric() || b"[\"-".contains(&first);
                self.begin(Some(position));
                let is_long = self.peeking(|it| it.feed.measure(position.offset, 0, PROVED))? == Measured::Long;
                self.feed.searched_from.take_if(|_| is_long);
            }
            (Frame::Member { first, position }, _) => self.begin_member(first, position)?,
            (Frame::Between { is_first: true }, _) => self.line = self.feed.framer.position().line,
            (Frame::Between { is_first: false }, _) => self.keep(),
            (Frame::Value(extent), Within::List(list)) => self.confirm_record(list, extent)?,
            (Frame::Value(Extent { position, length, .. }), _) => {
                self.confirm_member(position.offset, position.offset + length as u64)?;
                self.restore_value(position.offset, length)?;
            }
            (Frame::MemberEnd, within) => {
                if let Within::List(list) = within {
                    self.confirm_end(list)?;
                }
                self.member.inspect(|&member| self.layout.members.add(member));
                self.layout.within = Within::Members;
                self.begin(None);
                self.keep();
            }
            (Frame::RootEnd, Within::Members) => {
                (self.layout.within, self.kept) = (Within::End, self.feed.framer.offset());
                self.begin(None);
            }
            _ => {}
        }
        Ok(())
    }

    /// Says from where the bytes must be searched if what is read from now on turns out to be damaged.
    pub(super) fn begin(&mut self, start: Option<Position>) {
        (self.begun, self.feed.searched_from) = (start, start.map(|start| start.offset));
    }

    /// Notes that a whole record or member has just ended. The framer knows if it is a number that may have been cut.
    pub(super) fn keep(&mut self) {
        let whole_until = self.feed.framer.whole_until();
        (self.kept, self.line) = (self.kept.max(whole_until), self.feed.framer.position().line);
    }

    /// Lets `look` move through the input, and comes back.
    fn peeking<T>(&mut self, look: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (offset, searched_from) = (self.feed.framer.offset(), self.feed.searched_from);
        self.feed.searched_from = searched_from.or(Some(offset));
        let seen = look(self);
        self.feed.go_to(offset)?;
        self.feed.searched_from = searched_from;
        seen
    }

    /// Brings the bytes of a held value back into the framer's window, if looking past it has pushed them out.
    fn restore_value(&mut self, start: u64, length: usize) -> Result<()> {
        if length <= self.feed.framer.allowance && self.feed.framer.at_hand().start > start {
            self.peeking(|it| it.feed.peek(start, length).map(drop))?;
        }
        Ok(())
    }

    /// Reads on to the syntax error that must follow a value which is held back.
    #[cold]
    fn hold_back<T>(&mut self) -> Result<T> {
        loop {
            match self.feed.framer.next()? {
                Frame::More => self.feed.read()?,
                Frame::End => return Err(unexpected(Frame::End)),
                _ => {}
            }
        }
    }

    /// Fails before a record that an earlier search has found to be torn, so that it is not read to its end again.
    fn refuse_torn(&mut self) -> Result<()> {
        let mut position = self.feed.framer.position();
        while self.layout.torn.first().is_some_and(|&offset| offset < position.offset) {
            self.layout.torn.pop_first();
        }
        if !self.feed.framer.is_before_item() {
            return Ok(());
        }
        let is_torn = self.peeking(|it| {
            let start = it.feed.after(position.offset, true)?.map_or(position.offset, |(start, _)| start);
            let (start, _) = it.feed.token_at(start)?;
            it.feed.copy(position.offset..start, |bytes| {
                position = position.after(bytes);
                Ok(())
            })?;
            Ok(it.layout.torn.contains(&start))
        })?;
        if is_torn {
            self.begin(Some(position));
            return Err(Halt::Json(Fault::Malformed { position, cause: BREAKS_OFF.into() }).into());
        }
        Ok(())
    }

    fn begin_member(&mut self, first: u8, position: Position) -> Result<()> {
        let telling = telling(self.member, first);
        if let Some(root) = self.root.take().filter(|_| telling.is_none() && self.layout.first_member.is_none())
            && self.trust != Trust::Hasty
            && self.peeking(|it| it.is_banner(root.offset))?
        {
            (self.layout.within, self.kept) = (Within::Preamble, 0);
            self.begin(Some(root));
            return self.hold_back();
        }
        self.begin(Some(position));
        self.layout.first_member = self.layout.first_member.or(self.member.filter(|&member| member != Member::Ext));
        if position.line > self.line {
            self.layout.member_indent = Some(position.column - 1);
        }
        match self.member.filter(|&member| self.losses.count > 0 && self.layout.members.has(member)) {
            Some(member) => Err(Halt::RepeatedMember { position, name: member.name() }.into()),
            None => Ok(()),
        }
    }

    /// Whether the object at `root` is some line of JSON before the document.
    fn is_banner(&mut self, root: u64) -> Result<bool> {
        let mut brackets = Brackets::new(root, LOOK_AHEAD);
        Ok(!self.feed.traits(root, LOOK_AHEAD)?.has_member
            && matches!(brackets.pair(&mut self.feed)?, Landmark::Closed)
            && self.feed.token_after_root(brackets.at)?.1.is_some())
    }

    /// After the [`Frame::Member`] of an array: asks for each of its records.
    pub fn split(&mut self, list: List) {
        self.feed.framer.split();
        self.layout.members.add(Member::List(list));
        self.layout.within = Within::List(list);
        self.begin(None);
    }

    /// After [`Frame::Member`]: makes sure that the value is worth streaming, since nothing that is said of a lost one
    /// can be taken back. One that is merely cut off passes if the caller `takes_cut` ones.
    pub fn prove(&mut self, takes_cut: bool) -> Result<()> {
        if self.trust == Trust::Hasty {
            self.feed.searched_from = None;
            return Ok(());
        }
        let start = self.feed.framer.offset();
        let is_short = self.member.is_some_and(|member| member == Member::Ocp || member.header_shape().is_some());
        let measured = self.peeking(|it| match it.feed.measure(start, 1, PROVED)? {
            Measured::Long if is_short || it.may_have_swallowed(start)? => it.feed.measure(start, 1, MAX_RECORD),
            measured => Ok(measured),
        })?;
        match measured {
            Measured::Whole(end) => self.confirm_member(start, end),
            Measured::Cut(_) if takes_cut || self.is_partial() => Ok(()),
            Measured::Long if is_short => Err(Fault::too_long(self.feed.framer.position()).into()),
            Measured::Long => {
                self.feed.searched_from = None;
                Ok(())
            }
            _ => self.hold_back(),
        }
    }

    /// Whether the first part of a long value has the key of one of the document's members.
    fn may_have_swallowed(&mut self, start: u64) -> Result<bool> {
        let mut brackets = Brackets::new(start, PROVED).with_keys();
        loop {
            match brackets.next(&mut self.feed)? {
                Landmark::Key(quote) if self.feed.key_at(quote)?.is_some_and(|key| key.member().is_some()) => {
                    return Ok(true);
                }
                Landmark::Key(_) | Landmark::Object(_) => {}
                _ => return Ok(false),
            }
        }
    }

    pub fn is_partial(&self) -> bool {
        let is_partial = self.trust == Trust::Partial || self.trust == Trust::Hasty && self.feed.options.partial;
        is_partial || self.feed.input.following.is_some_and(|following| following.is_interrupted.get())
    }

    /// Whether what follows a value that ends at `end` is still to be written, and is not to be waited for.
    fn is_open_after(&mut self, end: u64) -> Result<bool> {
        self.feed.go_to(end)?;
        if self.trust == Trust::Hasty && self.feed.framer.unread().iter().all(|&byte| is_space(byte)) {
            return Ok(!self.feed.framer.has_ended() || self.is_partial());
        }
        Ok(self.feed.token_at(end)?.1.is_none() && self.is_partial())
    }

    /// Holds back an item that no separator follows, unless it looks like a record.
    fn confirm_record(&mut self, list: List, Extent { position, length, .. }: Extent) -> Result<()> {
        let (start, end, unread) = (position.offset, position.offset + length as u64, self.feed.framer.unread());
        if !matches!(unread.get(skip_space(unread, 0)), Some(b',' | b']')) {
            self.begin(Some(position));
            let is_record = self.peeking(|it| {
                let traits =
                    if it.feed.peek(start, 1)?[0] == b'{' { Some(it.feed.traits(start, length)?) } else { None };
                let has_swallowed =
                    traits.as_ref().map_or(Ok(false), |traits| it.feed.has_swallowed(traits, Some(list)))?;
                if !has_swallowed && traits.is_some_and(|traits| traits.fits(list.schema())) || it.is_open_after(end)? {
                    return Ok(true);
                }
                Ok(match it.feed.token_at(end)? {
                    (_, Some(b',' | b']')) => true,
                    // A cut may come right after a record, but a stray line would have its line break.
                    (next, None | Some(0)) if !has_swallowed && next - end < SHORT as u64 => {
                        let last = it.feed.peek(end - 1, (next - end) as usize + 1)?;
                        !last[..=(next - end) as usize].contains(&b'\n') && (next > end || !last[0].is_ascii_digit())
                    }
                    _ => false,
                })
            })?;
            if !is_record {
                return self.hold_back();
            }
            self.restore_value(start, length)?;
            self.begin(None);
        }
        if self.losses.resumed != Some(start) {
            self.layout.record_indent = (position.line > self.line).then_some(position.column - 1);
        }
        Ok(())
    }

    /// Holds back the value of a member that no separator follows, unless it looks like that member.
    fn confirm_member(&mut self, start: u64, end: u64) -> Result<()> {
        if self.feed.framer.at_hand().contains(&end) && ends_member(self.feed.framer.bytes_from(end)) {
            return Ok(());
        }
        let is_member = self.peeking(|it| {
            let is_like = match (it.member, it.feed.peek(start, 1)?[0]) {
                (Some(Member::List(_)), _) => false,
                (member, b'{') => {
                    let (traits, shape) = (it.feed.traits(start, MAX_RECORD)?, member.and_then(Member::header_shape));
                    !traits.has_member && shape.is_none_or(|shape| traits.fits((shape, Versions::ALL)))
                }
                (_, b'[') => true,
                _ if it.trust == Trust::Hasty && it.is_open_after(end)? => true,
                // A string that broke off ends at the first quote of what was written next.
                (_, first) => match it.feed.peek(end, 1)?.first() {
                    None | Some(0) => !matches!(first, b'-' | b'0'..=b'9'),
                    Some(&next) => next <= b' ' || matches!(next, b',' | b'"'),
                },
            };
            Ok(is_like || it.is_open_after(end)? || it.feed.after(end, false)?.is_some())
        })?;
        if is_member { Ok(()) } else { self.hold_back() }
    }

    /// Holds back the bracket that has closed a list, if a record follows it.
    fn confirm_end(&mut self, list: List) -> Result<()> {
        let end = self.feed.framer.position();
        if ends_member(self.feed.framer.unread()) || self.trust == Trust::Hasty && self.feed.framer.unread().is_empty()
        {
            return Ok(());
        }
        self.begin(Some(Position { column: end.column - 1, offset: end.offset - 1, ..end }));
        let goes_on = self.peeking(|it| match it.feed.after(end.offset, true)? {
            Some((next, _)) if it.feed.peek(next, 1)?.starts_with(b"{") => {
                Ok(it.feed.traits(next, LOOK_AHEAD)?.fits(list.schema()))
            }
            _ => Ok(false),
        })?;
        if goes_on { self.hold_back() } else { Ok(()) }
    }
}

#[cold]
pub(crate) fn unexpected(frame: Frame) -> Box<Halt> {
    Halt::Internal(format!("the framer gave {frame:?} out of turn")).into()
}
