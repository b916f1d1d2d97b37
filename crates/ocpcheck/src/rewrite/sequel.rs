//! Finds a whole object after a document, which shows the input to be a journal or JSON Lines.

use crate::json::{Frame, Framer};
use crate::limits::KIB;

/// An object with a longer top-level key is not recognised.
const LONGEST_KEY: usize = 64 * KIB;

/// Looks for a whole object in the bytes that follow a document.
pub(super) struct Sequel {
    /// The value that comes next, which may take several lines.
    next: Candidate,
    /// The current line, so that a torn one hides none after it. A NUL byte ends a line too.
    line: Candidate,
    has_object: bool,
}

enum Candidate {
    NotBegun,
    Open(Box<Framer>),
    /// It is a whole object, unless a comma or a bracket follows, as one does in a list.
    Closed,
    Whole,
    Failed,
}

impl Candidate {
    fn feed(&mut self, mut bytes: &[u8]) {
        if let Self::NotBegun = self {
            bytes = bytes.trim_ascii_start();
            *self = match bytes.first() {
                None => return,
                Some(b'{') => Self::Open(Framer::new(Vec::new(), LONGEST_KEY).into()),
                Some(_) => Self::Failed,
            };
        }
        match self {
            Self::Open(framer) => {
                framer.feed(bytes);
                while let Ok(frame) = framer.next() {
                    match frame {
                        Frame::More => return,
                        Frame::RootEnd => {
                            let rest = framer.unread().to_vec();
                            *self = Self::Closed;
                            return self.feed(&rest);
                        }
                        _ => {}
                    }
                }
                *self = Self::Failed;
            }
            Self::Closed => match bytes.trim_ascii_start().first() {
                Some(b',' | b']') => *self = Self::Failed,
                Some(_) => *self = Self::Whole,
                None => {}
            },
            _ => {}
        }
    }

    fn is_object(&self) -> bool {
        matches!(self, Self::Closed | Self::Whole)
    }
}

impl Sequel {
    pub fn new() -> Self {
        Self { next: Candidate::NotBegun, line: Candidate::NotBegun, has_object: false }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\n' | 0)) {
            if self.has_object {
                return;
            }
            let text = piece.strip_suffix(&[0]).unwrap_or(piece);
            self.next.feed(text);
            self.line.feed(text);
            if matches!(piece.last(), Some(b'\n' | 0)) {
                self.has_object = self.has_object();
                self.line = Candidate::NotBegun;
            }
        }
    }

    pub fn has_object(&self) -> bool {
        self.has_object || self.next.is_object() || self.line.is_object()
    }
}
