//! Pulls the root object member by member.

use super::Ledger;
use super::pool::Pool;
use crate::budget::{self, Budget};
use crate::halt::{Halt, Result};
use crate::index::Index;
use crate::json::{BYTE_ORDER_MARK, Chunk, Layout, Parser, Path, Position, Source, Stream, cause, frame, text};
use crate::rules::{self, Declared, Member, StreamedKeys};

/// What a record takes while it is checked: copies of its bytes, and nodes, keys and facts for its tokens.
const MEMORY_PER_BYTE: usize = 5;
const MEMORY_PER_TOKEN: usize = 128;

pub(super) struct Document<'d, 'scope, 'env> {
    pub source: &'d mut Source<'env>,
    pub ledger: &'d mut Ledger<'env>,
    pub index: &'d mut Index<'env>,
    pub pool: Pool<'scope, 'env>,
    pub budget: Budget,
}

pub(super) fn malformed(source: &Source<'_>, cause: impl Into<String>) -> Box<Halt> {
    Halt::Malformed { position: source.position(), cause: cause.into() }.into()
}

/// struson accepted what simd-json refused.
pub(super) fn disagreement(position: Position) -> Box<Halt> {
    Halt::Internal(format!("its two parsers disagree on the value at offset {}", position.offset)).into()
}

/// Blames a syntax error on text before the document, if the input does not start as an object does.
fn blame_preamble(cause: String, is_object: bool) -> String {
    if is_object { cause } else { format!("{cause}; if a log line or other text comes before the document, remove it") }
}

/// Checks that only white space follows the root value.
pub(super) fn expect_end(source: &mut Source<'_>, is_object: bool) -> Result<()> {
    match source.peek() {
        None if source.error().is_some() => Err(Halt::Cut.into()),
        None => Ok(()),
        Some(b'{') if is_object => Err(Halt::SecondDocument(source.position()).into()),
        Some(byte) => {
            Err(malformed(source, blame_preamble(cause::unexpected(byte, "the end of the input"), is_object)))
        }
    }
}

impl Document<'_, '_, '_> {
    /// Reads up to the end of the root value.
    pub fn read(mut self) -> Result<()> {
        self.skip_byte_order_mark()?;
        let first = self.peek()?;
        (self.ledger.start, self.ledger.is_object) = (self.source.position(), first == b'{');
        if first != b'{' {
            return self.other_root(first);
        }
        self.source.advance(1);
        let mut unknown_keys = StreamedKeys::default();
        let mut more = self.peek()? != b'}';
        while more {
            self.member(&mut unknown_keys)?;
            self.ledger.findings.proceed()?;
            more = self.separator(b'}')?;
        }
        self.source.advance(1);
        Ok(())
    }

    fn skip_byte_order_mark(&mut self) -> Result<()> {
        while self.source.bytes().len() < BYTE_ORDER_MARK.len() && BYTE_ORDER_MARK.starts_with(self.source.bytes()) {
            if !self.source.read_more() {
                return Err(Halt::Cut.into());
            }
        }
        if self.source.bytes().starts_with(BYTE_ORDER_MARK) {
            self.source.advance(BYTE_ORDER_MARK.len());
        }
        Ok(())
    }

    fn other_root(&mut self, first: u8) -> Result<()> {
        let mut stream = Stream::new(self.source, 0, 0);
        let mut read = stream.skip().map(|()| stream.finish());
        match read.as_mut().map_err(|halt| &mut **halt) {
            Ok(()) | Err(Halt::Cut) => {
                self.ledger.check(self.ledger.start, |check, _| Declared::report_not_an_object(first, check))
            }
            Err(Halt::Malformed { cause, .. }) if first.is_ascii_alphanumeric() || first == b'[' => {
                *cause = blame_preamble(std::mem::take(cause), false);
            }
            Err(_) => {}
        }
        read
    }

    pub(super) fn peek(&mut self) -> Result<u8> {
        self.source.peek().ok_or_else(|| Halt::Cut.into())
    }

    /// After an item or a member: consumes a comma and returns true, or stops at the `closing` bracket.
    pub(super) fn separator(&mut self, closing: u8) -> Result<bool> {
        match self.peek()? {
            b',' => {
                let position = self.source.position();
                self.source.advance(1);
                if self.peek()? == closing {
                    return Err(Halt::Malformed { position, cause: cause::TRAILING_COMMA.into() }.into());
                }
                Ok(true)
            }
            byte if byte == closing => Ok(false),
            byte => Err(malformed(self.source, cause::unexpected(byte, &format!("',' or '{}'", char::from(closing))))),
        }
    }

    fn expect(&mut self, wanted: u8, expected: &str) -> Result<()> {
        match self.peek()? {
            byte if byte == wanted => Ok(()),
            byte => Err(malformed(self.source, cause::unexpected(byte, expected))),
        }
    }

    fn member(&mut self, unknown_keys: &mut StreamedKeys) -> Result<()> {
        self.expect(b'"', "a key in double quotes")?;
        let position = self.source.position();
        let key = self.key()?;
        self.expect(b':', "':' after the key")?;
        self.source.advance(1);
        let first = self.peek()?;

        let Some(member) = Member::all().find(|member| member.name().as_bytes() == key) else {
            self.ledger.check(position, |check, _| unknown_keys.insert(&key, &Path::Root.key(&key), check));
            let room = self.index.room() / 2;
            let allowance = room.checked_sub(unknown_keys.bytes).ok_or(Halt::Keys { position, shortfall: 0 })?;
            return self.streamed(&key, position, allowance);
        };
        if self.ledger.members.contains(&member) {
            return Err(Halt::RepeatedMember { position, name: member.name() }.into());
        }
        match member {
            Member::List(list) if first == b'[' => {
                self.ledger.lists.begin(list, position);
                self.list(list)?;
            }
            Member::List(_) | Member::Ext => {
                self.ledger.check(position, |check, _| member.check_type(first, check));
                self.ledger.findings.proceed()?;
                self.streamed(&key, position, self.index.room() / 2)?;
            }
            _ => self.whole(member, position)?,
        }
        if let Member::List(list) = member {
            self.ledger.end_list(list, self.index);
        }
        self.ledger.members.push(member);
        Ok(())
    }

    fn key(&mut self) -> Result<Vec<u8>> {
        let bytes = self.source.bytes();
        let plain = bytes[1..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let length = if bytes.get(1 + plain) == Some(&b'"') { plain + 2 } else { self.measure(1)? };
        let key = text::unescape(&self.source.bytes()[1..length - 1]);
        self.source.advance(length);
        Ok(key)
    }

    fn streamed(&mut self, key: &[u8], position: Position, allowance: usize) -> Result<()> {
        let mut stream = Stream::new(self.source, 1, allowance);
        self.ledger.check(position, |check, _| rules::check_streamed(&mut stream, key, check))?;
        stream.finish();
        Ok(())
    }

    /// Checks a member that is held on a tape.
    fn whole(&mut self, member: Member, position: Position) -> Result<()> {
        let window = self.source.bytes();
        let length = frame::value_length(&window[..window.len().min(self.budget.large_record)]);
        let read = |json: &[u8], parser: &mut Parser, ledger: &mut Ledger<'_>| {
            let fact = parser.parse(json, Layout::Value, |tape| {
                ledger.check(position, |check, declared| declared.read(member, tape.first(), position, check))
            });
            fact.map(|fact| ledger.learn(fact))
        };
        if let Some(length) =
            length.filter(|&length| read(&window[..length], &mut self.pool.parser, self.ledger).is_some())
        {
            self.source.advance(length);
            return Ok(());
        }
        let (length, mut chunk) = (self.measure(1)?, Chunk::default());
        self.source.take(length, &mut chunk);
        read(chunk.bytes(), &mut self.pool.parser, self.ledger).ok_or_else(|| disagreement(chunk.position))?;
        drop(chunk);
        self.release_if_large(length);
        Ok(())
    }

    /// Checks the syntax of the next value, which stands inside `depth` containers, and makes room to hold it.
    /// Returns its length. No batch may be in flight.
    pub(super) fn measure(&mut self, depth: usize) -> Result<usize> {
        let position = self.source.position();
        let allowance = self.budget.large_record.max(self.budget.state / MEMORY_PER_BYTE);
        let extent = Stream::new(self.source, depth, allowance).measure()?;
        if extent.length > self.budget.large_record {
            let room = (MEMORY_PER_BYTE * extent.length).saturating_add(MEMORY_PER_TOKEN.saturating_mul(extent.tokens));
            if extent.kept && room > self.index.room() && room <= self.budget.state {
                self.index.evict()?;
            }
            if !extent.kept || room > self.index.room() {
                let what = format!("a record of {} bytes", extent.length);
                return Err(Halt::Memory { position: Some(position), what, room }.into());
            }
        }
        Ok(extent.length)
    }

    /// Gives back the scratch space that a value of this length has grown, if it was large.
    pub(super) fn release_if_large(&mut self, length: usize) {
        if length > self.budget.large_record {
            self.pool.parser = Parser::default();
            budget::release_freed_memory();
        }
    }
}
