use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A place in the input, after any decompression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Position {
    /// The line, counted from 1. Lines end at LF.
    pub line: u64,
    /// The column in bytes, counted from 1.
    pub column: u64,
    /// The offset in bytes, counted from 0.
    pub offset: u64,
}

impl Position {
    pub(crate) const START: Self = Self { line: 1, column: 1, offset: 0 };

    /// Where `bytes` end, if they start here.
    #[inline]
    pub(crate) fn after(self, bytes: &[u8]) -> Self {
        let offset = self.offset + bytes.len() as u64;
        match memchr::memrchr(b'\n', bytes) {
            None => self.along(bytes.len()),
            Some(last) => {
                let breaks = 1 + bytecount::count(&bytes[..last], b'\n');
                Self { line: self.line + breaks as u64, column: (bytes.len() - last) as u64, offset }
            }
        }
    }

    /// The place that would be `relative` if the input started here.
    #[inline]
    pub(crate) fn join(self, relative: Self) -> Self {
        let column = if relative.line == 1 { self.column + relative.column - 1 } else { relative.column };
        Self { line: self.line + relative.line - 1, column, offset: self.offset + relative.offset }
    }

    /// Appends the position of each of the `values` in `bytes`, which start here. Up to the end of the last value there
    /// are so many line `breaks`.
    pub(crate) fn each_after(self, bytes: &[u8], values: &[Range<usize>], breaks: u64, positions: &mut Vec<Self>) {
        let count = positions.len();
        // Most logs have line breaks only between their records, where a short loop finds them.
        let (mut position, mut end) = (self, 0);
        positions.extend(values.iter().map(|value| {
            position = match bytes[end..value.start] {
                [b',', b'\n'] => Self { line: position.line + 1, column: 1, offset: position.offset + 2 },
                ref between => between.iter().fold(position, Self::past),
            };
            end = value.end;
            let start = position;
            position = start.along(value.len());
            start
        }));
        if position.line != self.line + breaks {
            let mut start = (self, 0);
            for (position, value) in positions[count..].iter_mut().zip(values) {
                start = (start.0.after(&bytes[start.1..value.start]), value.start);
                *position = start.0;
            }
        }
    }

    #[inline(always)]
    fn past(self, &byte: &u8) -> Self {
        if byte == b'\n' { Self { line: self.line + 1, column: 1, offset: self.offset + 1 } } else { self.along(1) }
    }

    /// The position `count` bytes further on the same line.
    #[inline(always)]
    fn along(self, count: usize) -> Self {
        Self { line: self.line, column: self.column + count as u64, offset: self.offset + count as u64 }
    }
}
