//! JSON's grammar as a value that reads token after token, and can stop and go on at any byte.
//! It is the judge of syntax: every syntax error that a report shows is found and placed here.

use super::Position;
use super::fault::{self, Fault};
use super::skim::{self, Skim};
use super::token::{self, NumberPart, StringEnd};
use crate::limits::MAX_DEPTH;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    OpenObject,
    OpenArray,
    /// Either closing bracket.
    Close,
    Key,
    /// A string that is no key.
    Text,
    /// A number, `true`, `false` or `null`.
    Scalar,
}

impl Token {
    #[inline(always)]
    pub fn opens(self) -> bool {
        matches!(self, Token::OpenObject | Token::OpenArray)
    }
}

/// What must come next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Expects {
    Value,
    /// An item or `]`, after `[`.
    FirstItem,
    /// An item, after a comma.
    Item,
    /// A key or `}`, after `{`.
    FirstKey,
    /// A key, after a comma.
    Key,
    Colon,
    /// A comma or a closing bracket.
    Separator,
    RestOfKey,
    RestOfText,
    RestOfNumber,
}

/// The part of the input that is at hand.
pub(super) struct AtHand<'b> {
    pub bytes: &'b [u8],
    /// `bytes`, followed by any number of bytes that mean nothing.
    pub padded: &'b [u8],
    /// The next byte to read.
    pub at: usize,
    /// The offset of `bytes[0]` in the input.
    pub base: u64,
    /// Nothing follows `bytes`.
    pub is_last: bool,
}

impl AtHand<'_> {
    #[inline(always)]
    pub fn offset(&self) -> u64 {
        self.base + self.at as u64
    }
}

/// The outcome of reading a token. `None` asks for more bytes.
type TokenRead<T> = Result<Option<T>, Box<Fault>>;

#[derive(Clone)]
pub(crate) struct Syntax {
    pub(super) expects: Expects,
    /// How many arrays and objects are open.
    pub(super) depth: usize,
    /// For each open array or object, a bit that says whether it is an object.
    objects: [u64; MAX_DEPTH.div_ceil(64)],
    /// Whether the innermost of the open arrays and objects is an object.
    in_object: bool,
    /// The offset of the latest token.
    pub(super) start: u64,
    number: NumberPart,
    /// The latest comma, for blaming it if a bracket follows.
    comma: Position,
    line: u64,
    /// The offset at which the current line starts.
    line_start: u64,
    /// A skim has given up at this offset. None starts before it, so that no byte is skimmed twice.
    skimmed_until: u64,
}

impl Syntax {
    /// The state before a value that stands inside `depth` arrays and objects.
    pub fn new(depth: usize) -> Self {
        Self {
            expects: Expects::Value,
            depth,
            objects: Default::default(),
            in_object: false,
            start: 0,
            number: NumberPart::Nothing,
            comma: Position::START,
            line: 1,
            line_start: 0,
            skimmed_until: 0,
        }
    }

    /// The length of the value that starts `bytes` and stands inside `depth` arrays and objects.
    /// With `is_last`, nothing follows the bytes. Otherwise a number that reaches their end is [`Fault::Cut`].
    pub fn measure(bytes: &[u8], depth: usize, is_last: bool) -> Result<usize, Box<Fault>> {
        match Self::new(depth).read_value(bytes, 0, depth, is_last)? {
            (length, true) => Ok(length),
            _ => Err(Fault::Cut.into()),
        }
    }

    /// Reads on in a value that stands inside `depth` arrays and objects, and whose next `bytes` are at the offset
    /// `base`. Returns how many of them it has read, and whether the value has ended.
    #[inline]
    pub fn read_value(
        &mut self,
        bytes: &[u8],
        base: u64,
        depth: usize,
        is_last: bool,
    ) -> Result<(usize, bool), Box<Fault>> {
        let mut input = AtHand { bytes, padded: bytes, at: 0, base, is_last };
        while let Some(token) = self.next(&mut input)? {
            if token.opens() {
                self.skim(&mut input, None);
            }
            if self.depth == depth {
                return Ok((input.at, true));
            }
        }
        Ok((input.at, false))
    }

    /// The state at `position`, before the root, in the root object, or in an array that is one of its members.
    pub(super) fn restarted(position: Position, depth: usize, expects: Expects) -> Self {
        let mut syntax = Self { in_object: depth == 1, ..Self::new(depth) };
        syntax.resume(position);
        (syntax.objects[0], syntax.expects) = (1, expects);
        syntax
    }

    /// The position of an offset on the line that is being read.
    #[inline(always)]
    pub(super) fn position(&self, offset: u64) -> Position {
        Position { line: self.line, column: offset - self.line_start + 1, offset }
    }

    /// Goes on after a value that ends at `position`, and that somebody else has read.
    pub(super) fn resume(&mut self, position: Position) {
        (self.line, self.line_start) = (position.line, position.offset + 1 - position.column);
        self.expects = Expects::Separator;
    }

    /// Skips white space, and returns the byte after it.
    #[inline(always)]
    pub(super) fn skip_space(&mut self, input: &mut AtHand<'_>) -> Option<u8> {
        loop {
            let byte = *input.bytes.get(input.at)?;
            if !token::is_space(byte) {
                return Some(byte);
            }
            input.at += 1;
            if byte == b'\n' {
                (self.line, self.line_start) = (self.line + 1, input.offset());
            }
        }
    }

    /// Skips white space and the comma or colon that is due, and returns the first byte of the next token.
    #[inline(always)]
    pub(super) fn approach(&mut self, input: &mut AtHand<'_>) -> Option<u8> {
        self.expects = match (self.skip_space(input)?, self.expects) {
            (b':', Expects::Colon) => Expects::Value,
            (b',', Expects::Separator) => {
                self.comma = self.position(input.offset());
                if self.in_object { Expects::Key } else { Expects::Item }
            }
            (byte, _) => return Some(byte),
        };
        input.at += 1;
        self.skip_space(input)
    }

    /// Reads up to the end of the next token.
    #[inline(always)]
    pub(super) fn next(&mut self, input: &mut AtHand<'_>) -> TokenRead<Token> {
        use Expects::*;
        if matches!(self.expects, RestOfKey | RestOfText | RestOfNumber) {
            return self.rest(input);
        }
        let Some(byte) = self.approach(input) else { return Ok(None) };
        self.start = input.offset();
        match (byte, self.expects) {
            (b'"', FirstKey | Key) => self.string(input, input.at + 1, Token::Key),
            (b'"', Value | FirstItem | Item) => self.string(input, input.at + 1, Token::Text),
            (b'{' | b'[', Value | FirstItem | Item) => self.open(input, byte == b'{'),
            (b'}', FirstKey | Separator) if self.in_object => Ok(Some(self.close(input))),
            (b']', FirstItem | Separator) if !self.in_object => Ok(Some(self.close(input))),
            (b'-' | b'0'..=b'9', Value | FirstItem | Item) => self.number(input, NumberPart::Nothing),
            (_, Value | FirstItem | Item) if let Some(word) = token::literal(byte) => self.literal(input, word),
            _ => Err(self.unexpected(byte)),
        }
    }

    /// Just after an opening bracket: goes on at the closing one, if a [`Skim`] gets there. Returns the number of values
    /// and keys that were passed over.
    #[inline(always)]
    pub(super) fn skim(&mut self, input: &mut AtHand<'_>, avoided: Option<&[u8]>) -> usize {
        if self.start < self.skimmed_until || self.depth + skim::DEEPEST > MAX_DEPTH {
            return 0;
        }
        let bracket = input.at - 1;
        match Skim::over(&input.padded[bracket..], avoided) {
            Ok(Skim { length, tokens, has_line_break }) if bracket + length <= input.bytes.len() => {
                if has_line_break {
                    self.resume(self.position(self.start).after(&input.bytes[bracket..bracket + length]));
                }
                (input.at, self.expects) = (bracket + length - 1, Expects::Separator);
                tokens - 1
            }
            Ok(Skim { length, .. }) | Err(length) => {
                self.skimmed_until = input.base + (bracket + length).min(input.bytes.len()) as u64;
                0
            }
        }
    }

    /// Goes on with the token in which the bytes ran out.
    #[inline(always)]
    fn rest(&mut self, input: &mut AtHand<'_>) -> TokenRead<Token> {
        match self.expects {
            Expects::RestOfNumber => self.number(input, self.number),
            expects => {
                self.string(input, input.at, if expects == Expects::RestOfKey { Token::Key } else { Token::Text })
            }
        }
    }

    #[cold]
    fn unexpected(&self, byte: u8) -> Box<Fault> {
        let cause = match (self.expects, byte) {
            (Expects::Key, b'}') | (Expects::Item, b']') => return Fault::malformed(self.comma, fault::TRAILING_COMMA),
            (Expects::FirstKey | Expects::Key, _) => fault::unexpected(byte, "a key in double quotes"),
            (Expects::Colon, _) => fault::unexpected(byte, "':' after the key"),
            (Expects::Separator, _) => {
                fault::unexpected(byte, if self.in_object { "',' or '}'" } else { "',' or ']'" })
            }
            _ => fault::no_value(byte),
        };
        Fault::malformed(self.position(self.start), cause)
    }

    #[inline(always)]
    fn open(&mut self, input: &mut AtHand<'_>, is_object: bool) -> TokenRead<Token> {
        if self.depth == MAX_DEPTH {
            return Err(Fault::too_deep(self.position(self.start)));
        }
        let (word, bit) = (&mut self.objects[self.depth / 64], self.depth % 64);
        *word = *word & !(1 << bit) | u64::from(is_object) << bit;
        (self.depth, self.in_object) = (self.depth + 1, is_object);
        input.at += 1;
        self.expects = if is_object { Expects::FirstKey } else { Expects::FirstItem };
        Ok(Some(if is_object { Token::OpenObject } else { Token::OpenArray }))
    }

    #[inline(always)]
    fn close(&mut self, input: &mut AtHand<'_>) -> Token {
        self.depth -= 1;
        self.in_object =
            self.depth.checked_sub(1).is_some_and(|outer| self.objects[outer / 64] >> (outer % 64) & 1 == 1);
        input.at += 1;
        self.expects = Expects::Separator;
        Token::Close
    }

    #[inline(always)]
    fn string(&mut self, input: &mut AtHand<'_>, from: usize, token: Token) -> TokenRead<Token> {
        let is_key = token == Token::Key;
        match token::string(input.bytes, from) {
            StringEnd::Closed { end, .. } => {
                (input.at, self.expects) = (end, if is_key { Expects::Colon } else { Expects::Separator });
                Ok(Some(token))
            }
            StringEnd::Open(at) => {
                (input.at, self.expects) = (at, if is_key { Expects::RestOfKey } else { Expects::RestOfText });
                Ok(None)
            }
            StringEnd::Invalid(at) => {
                Err(Fault::malformed(self.position(input.base + at as u64), fault::in_string(input.bytes[at])))
            }
        }
    }

    #[inline(always)]
    fn number(&mut self, input: &mut AtHand<'_>, part: NumberPart) -> TokenRead<Token> {
        (input.at, self.number) = token::number(input.bytes, input.at, part);
        let blamed = match (input.bytes.get(input.at).copied(), self.number.is_last()) {
            (next, true) if next.map_or(input.is_last, may_follow_scalar) => {
                self.expects = Expects::Separator;
                return Ok(Some(Token::Scalar));
            }
            (None, _) => {
                self.expects = Expects::RestOfNumber;
                return Ok(None);
            }
            (Some(b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'), _) | (_, false) => self.start,
            (Some(_), true) => input.offset(),
        };
        Err(Fault::malformed(self.position(blamed), fault::BAD_NUMBER))
    }

    #[inline(always)]
    fn literal(&mut self, input: &mut AtHand<'_>, word: &[u8]) -> TokenRead<Token> {
        let rest = &input.bytes[input.at..];
        let is_ended = |length| rest.get(length).copied().map_or(input.is_last, may_follow_scalar);
        if token::literal_length(rest).is_some_and(is_ended) {
            (input.at, self.expects) = (input.at + word.len(), Expects::Separator);
            return Ok(Some(Token::Scalar));
        }
        if word.starts_with(rest) {
            Ok(None)
        } else {
            Err(Fault::malformed(self.position(self.start), fault::BAD_WORD))
        }
    }
}

/// Whether a byte ends a number or a word. A colon and a comment do, and are then blamed themselves.
#[inline(always)]
fn may_follow_scalar(byte: u8) -> bool {
    matches!(byte, b',' | b']' | b'}' | b':' | b'/') || token::is_space(byte)
}
