//! Splits JSON Lines into documents, without holding a long line in memory.

use std::io::{self, BufRead, BufReader, Read};

/// Where a document starts in its file.
#[derive(Clone, Copy)]
pub struct Start {
    pub line: u64,
    /// How many bytes of the line come before it.
    pub indent: u64,
    pub offset: u64,
}

impl Start {
    pub fn one_back(self) -> Self {
        Self { indent: self.indent - 1, offset: self.offset - 1, ..self }
    }
}

pub enum Next {
    /// A whole line that had already been read.
    Line(Vec<u8>),
    /// A document starts here, and [`Lines`] reads as that line until it ends.
    Stream,
    /// Going on takes a read, which may block.
    Starved,
    End,
}

pub struct Lines<R> {
    reader: BufReader<R>,
    /// Of the next byte.
    pub at: Start,
    /// What `Next::Starved` has announced.
    may_read: bool,
    /// A read has failed, and whoever made it has reported that.
    has_failed: bool,
}

impl<R: Read> Lines<R> {
    /// A line of `capacity` bytes or more is always streamed.
    pub fn new(reader: R, capacity: usize) -> Self {
        let at = Start { line: 1, indent: 0, offset: 0 };
        Self { reader: BufReader::with_capacity(capacity, reader), at, may_read: false, has_failed: false }
    }

    fn consume(&mut self, count: usize) {
        self.reader.consume(count);
        self.at.indent += count as u64;
        self.at.offset += count as u64;
    }

    /// Skips blank lines, and returns what follows them with its start.
    pub fn next(&mut self) -> io::Result<(Start, Next)> {
        while !self.has_failed {
            if self.reader.buffer().is_empty() && !std::mem::take(&mut self.may_read) {
                self.may_read = true;
                return Ok((self.at, Next::Starved));
            }
            let start = self.at;
            match self.reader.fill_buf()? {
                [] => break,
                [0xEF, 0xBB, 0xBF, ..] if start.offset == 0 => self.consume(3),
                [b' ' | b'\t' | b'\r', ..] => self.consume(1),
                [b'\n', ..] => {
                    self.consume(1);
                    (self.at.line, self.at.indent) = (start.line + 1, 0);
                }
                buffer => {
                    let Some(end) = memchr::memchr(b'\n', buffer) else { return Ok((start, Next::Stream)) };
                    let line = buffer[..end].to_vec();
                    self.consume(end);
                    return Ok((start, Next::Line(line)));
                }
            }
        }
        Ok((self.at, Next::End))
    }

    /// Whether a streamed line has been read up to its line break.
    pub fn is_at_line_break(&self) -> bool {
        self.reader.buffer().first() == Some(&b'\n')
    }

    /// Discards what a check left of a streamed line.
    pub fn skip_line(&mut self) -> io::Result<()> {
        if self.has_failed { Ok(()) } else { io::copy(self, &mut io::sink()).map(drop) }
    }
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let buffer =
            self.reader.fill_buf().inspect_err(|error| self.has_failed = error.kind() != io::ErrorKind::Interrupted)?;
        let buffer = &buffer[..buffer.len().min(out.len())];
        let count = memchr::memchr(b'\n', buffer).unwrap_or(buffer.len());
        out[..count].copy_from_slice(&buffer[..count]);
        self.consume(count);
        Ok(count)
    }
}
