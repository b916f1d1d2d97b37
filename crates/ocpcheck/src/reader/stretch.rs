//! Damage in words, and the stretch of bytes that it costs.

use super::feed::Feed;
use crate::halt::{Advice, Flaw, Gap, Result};
use crate::json::token::is_space;
use crate::json::{Fault, Position, text};
use crate::rules::List;
use std::io::{self, ErrorKind};
use std::ops::Range;

/// What is wrong with the input at one place. It is the matter of an E001.
#[derive(Clone)]
pub(crate) struct Damage {
    pub position: Position,
    pub flaw: Flaw,
    pub message: String,
    pub advice: Option<Advice>,
}

impl Damage {
    pub fn new(flaw: Flaw, position: Position, message: impl Into<String>) -> Self {
        let advice = match flaw {
            Flaw::Cut => Some(Advice::Partial),
            Flaw::SecondDocument => Some(Advice::SplitDocuments),
            _ => None,
        };
        Self { position, flaw, message: message.into(), advice }
    }

    /// The damage that a fault stands for, unless the input may be sound. The input was read up to `end`, where its
    /// reader gave `error`.
    pub fn of(fault: &Fault, end: impl FnOnce() -> Position, error: Option<&io::Error>) -> Option<Self> {
        Some(match (fault, error) {
            (&Fault::Malformed { position, ref cause }, _) => {
                Self::new(Flaw::Syntax, position, ["not JSON: ", cause].concat())
            }
            (&Fault::SecondDocument(position), _) => {
                Self::new(Flaw::SecondDocument, position, "a second document follows the first")
            }
            (Fault::Cut, None) => match end() {
                end @ Position { offset: 0, .. } => Self::new(Flaw::Empty, end, "the input is empty"),
                end => Self::new(Flaw::Cut, end, "the input ends before the document does"),
            },
            (Fault::Cut, Some(error)) => return Self::of_error(end(), error),
            (Fault::Limit { .. } | Fault::LongKey { .. }, _) => return None,
        })
    }

    /// The damage at `end`, if a reader's error blames the input, as that of a decompressor does.
    pub fn of_error(end: Position, error: &io::Error) -> Option<Self> {
        let (flaw, state) = match error.kind() {
            ErrorKind::UnexpectedEof => (Flaw::Cut, "cut off"),
            ErrorKind::InvalidData => (Flaw::Corrupt, "corrupt"),
            _ => return None,
        };
        Some(Self::new(flaw, end, format!("the input is {state}: {}", text::plain(error))))
    }

    /// Adds to the message, unless it `is_known` from that.
    pub fn note(&mut self, note: &str, is_known: bool) {
        if !is_known {
            self.message += &format!(" ({note})");
        }
    }

    pub fn repeated(position: Position, name: &str) -> Self {
        Self::new(Flaw::RepeatedMember, position, format!("the top-level member '{name}' appears twice"))
    }
}

/// The bytes that one place of damage has cost, without the separators around them.
pub(crate) struct Stretch {
    pub bytes: Range<u64>,
    pub damage: Damage,
    /// The offset at which the reading goes on. It is `None` if all the rest of the input is lost.
    pub resumes: Option<u64>,
    /// The list that was being read, unless it can have lost no record and goes on.
    pub spoils: Option<List>,
    /// Whether a top-level member may be among the bytes.
    pub hides_members: bool,
    /// Whether nothing whole can be among the bytes: they are a cut end, with or without NULs after it, or follow a
    /// whole document and hold no object.
    pub is_mere_end: bool,
}

/// What the bytes are like that a search has passed. They need not be kept.
pub(super) struct Trail {
    /// Where the bytes that have been passed end.
    pub position: Position,
    /// The offsets after the last two bytes that are no white space, and the last of those bytes.
    ends: [u64; 2],
    last: u8,
    /// Whether there is anything but commas and white space.
    pub is_solid: bool,
    pub has_object: bool,
    pub has_quote: bool,
    /// The offset of the first NUL, and whether anything but NULs and white space comes after it.
    pub nul: Option<(u64, bool)>,
    /// The first gap in an archive that was passed.
    pub gap: Option<Damage>,
    /// Set if the input is an archive that is cut off. A flipped bit can spoil its text and hide its checksum at once.
    pub cut: Option<Damage>,
}

impl Trail {
    pub fn new(position: Position) -> Self {
        let (last, is_solid, has_object, has_quote, nul, gap, cut) = Default::default();
        Self { position, ends: [position.offset; 2], last, is_solid, has_object, has_quote, nul, gap, cut }
    }

    /// Passes the bytes before `end`, and lets the feed drop them.
    pub fn pass_to(&mut self, end: u64, feed: &mut Feed<'_>) -> Result<()> {
        feed.copy(self.position.offset..end, |bytes| {
            self.pass(bytes);
            Ok(())
        })?;
        feed.searched_from = Some(end);
        Ok(())
    }

    fn pass(&mut self, bytes: &[u8]) {
        let start = self.position.offset;
        self.position = self.position.after(bytes);
        let mut solid = bytes.iter().enumerate().rev().filter(|&(_, &byte)| !is_space(byte));
        if let Some((last, &byte)) = solid.next() {
            let before = solid.next().map_or(self.ends[1], |(index, _)| start + index as u64 + 1);
            (self.ends, self.last) = ([before, start + last as u64 + 1], byte);
        }
        self.is_solid = self.is_solid || bytes.iter().any(|&byte| byte != b',' && !is_space(byte));
        self.has_object = self.has_object || bytes.contains(&b'{');
        self.has_quote = self.has_quote || bytes.contains(&b'"');
        self.nul = self.nul.or_else(|| memchr::memchr(0, bytes).map(|index| (start + index as u64, false)));
        if let Some((nul, is_followed @ false)) = &mut self.nul {
            *is_followed = bytes[nul.saturating_sub(start) as usize..].iter().any(|&byte| byte != 0 && !is_space(byte));
        }
    }

    /// Goes on after the gap at which the input has stopped, if it is one.
    pub fn pass_gap(&mut self, feed: &mut Feed<'_>) -> bool {
        let Some(error) = feed.input.error().filter(|error| Gap::of(error).is_some()) else { return false };
        (self.gap, self.is_solid) = (self.gap.take().or_else(|| Damage::of_error(self.position, error)), true);
        feed.pass_gap();
        true
    }

    /// Where the bytes end that were passed since `start`, without the separator after them.
    pub fn end(&self, start: u64) -> u64 {
        if self.last == b',' && self.ends[0] > start { self.ends[0] } else { self.ends[1] }
    }

    /// Whether the bytes since `start` are one whole line that ends as a document does. A cut leaves no such line.
    pub fn is_closed_line(&self, start: Position) -> bool {
        self.last == b'}' && self.position.line == start.line + 1 && self.position.column == 1
    }
}
