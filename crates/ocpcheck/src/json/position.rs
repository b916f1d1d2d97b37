use serde::Serialize;

/// A place in the input, after any decompression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Position {
    /// Counted from 1. Lines end at LF.
    pub line: u64,
    /// In bytes, counted from 1.
    pub column: u64,
    /// In bytes, counted from 0.
    pub offset: u64,
}

impl Position {
    pub(crate) const START: Self = Self { line: 1, column: 1, offset: 0 };

    /// Where `bytes` end, if they start here.
    #[inline]
    pub(crate) fn after(self, bytes: &[u8]) -> Self {
        let offset = self.offset + bytes.len() as u64;
        match memchr::memrchr(b'\n', bytes) {
            None => Self { line: self.line, column: self.column + bytes.len() as u64, offset },
            Some(last) => {
                let breaks = 1 + memchr::memchr_iter(b'\n', &bytes[..last]).count();
                Self { line: self.line + breaks as u64, column: (bytes.len() - last) as u64, offset }
            }
        }
    }

    /// Appends the position of each of the ascending `starts` in `bytes`, which start here.
    pub(crate) fn each_after(self, bytes: &[u8], starts: impl Iterator<Item = usize>, positions: &mut Vec<Self>) {
        let mut breaks = memchr::memchr_iter(b'\n', bytes).peekable();
        let (mut line, mut line_start) = (self.line, self.offset + 1 - self.column);
        positions.extend(starts.map(|start| {
            while let Some(at) = breaks.next_if(|&at| at < start) {
                (line, line_start) = (line + 1, self.offset + at as u64 + 1);
            }
            let offset = self.offset + start as u64;
            Self { line, column: offset - line_start + 1, offset }
        }));
    }
}
