//! Migrates JSON Lines, a line at a time, without holding one.

use super::{Opened, Rewritten};
use crate::content::Failing;
use crate::hint::BYTE_ORDER_MARK;
use crate::{Content, Document, Start};
use ocpcheck::rewrite::Rewriter;
use ocpcheck::{Reason, Version};
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};

const BUFFER: usize = 64 << 10;

/// Reads as the rest of the current line, without its line feed.
struct Lines {
    reader: BufReader<Content>,
    /// Of the next byte.
    at: Start,
    /// Why the input ended, unless it was read whole.
    failure: Option<Failing>,
    /// A line's reader has been given that failure.
    has_met_failure: bool,
}

impl Lines {
    /// Empty at the end of the input, and after a failure.
    fn unread(&mut self) -> &[u8] {
        while self.failure.is_none()
            && let Err(error) = self.reader.fill_buf()
        {
            self.failure = (error.kind() != ErrorKind::Interrupted).then_some(Failing(error));
        }
        self.reader.buffer()
    }

    fn consume(&mut self, count: usize) {
        self.reader.consume(count);
        self.at.indent += count as u64;
        self.at.offset += count as u64;
    }

    /// Copies blank lines and indentation. Returns whether a document follows.
    fn copy_space(&mut self, out: &mut dyn Write) -> io::Result<bool> {
        loop {
            let is_first = self.at.offset == 0;
            let space = match self.unread() {
                [] => return Ok(false),
                unread if is_first && unread.starts_with(BYTE_ORDER_MARK) => BYTE_ORDER_MARK,
                unread @ [b' ' | b'\t' | b'\r' | b'\n', ..] => &unread[..1],
                _ => return Ok(true),
            };
            let (count, is_break) = (space.len(), space == b"\n");
            out.write_all(space)?;
            self.consume(count);
            if is_break {
                (self.at.line, self.at.indent) = (self.at.line + 1, 0);
            }
        }
    }
}

impl Read for Lines {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let unread = self.unread();
        if unread.is_empty() {
            self.has_met_failure = self.failure.is_some();
            return self.failure.as_mut().map_or(Ok(0), |failure| failure.read(out));
        }
        let bytes = &unread[..unread.len().min(out.len())];
        let count = memchr::memchr(b'\n', bytes).unwrap_or(bytes.len());
        out[..count].copy_from_slice(&bytes[..count]);
        self.consume(count);
        Ok(count)
    }
}

/// Returns whether the result was written.
pub(super) fn migrate(
    opened: Opened<'_>,
    target: Version,
    each: &mut dyn FnMut(&Rewritten) -> io::Result<()>,
) -> io::Result<bool> {
    let Opened { document: file, content, sink, options, .. } = opened;
    let rewriter = Rewriter::new(options).migrating_to(target);
    let (reader, at) = (BufReader::with_capacity(BUFFER, content), Start { line: 1, indent: 0, offset: 0 });
    let mut lines = Lines { reader, at, failure: None, has_met_failure: false };
    // It goes with the first line that fails. The later ones are still reported.
    let mut sink = Some(BufWriter::with_capacity(BUFFER, sink));
    let mut is_first = true;
    loop {
        let out: &mut dyn Write = if let Some(sink) = &mut sink { sink } else { &mut io::sink() };
        let has_document = lines.copy_space(out)?;
        // An input that is empty, or fails between two lines, gets a report too.
        if !has_document && !is_first && (lines.failure.is_none() || lines.has_met_failure) {
            break;
        }
        let start = (has_document || !is_first).then_some(lines.at);
        let outcome = rewriter.migrate(&mut lines, Unflushed(out))?;
        let document = Document { start, hint: lines.reader.get_ref().hint(), ..file.clone() };
        let line = Rewritten::new(document, outcome, false);
        each(&line)?;
        if line.outcome.report.reason() == Some(Reason::Cancelled) {
            return Ok(false);
        }
        if !line.outcome.is_usable {
            sink = None;
            let has_met_failure = lines.has_met_failure;
            drop(io::copy(&mut lines, &mut io::sink()));
            lines.has_met_failure = has_met_failure;
        }
        is_first = false;
    }
    sink.map_or(Ok(false), |sink| sink.into_inner()?.commit().map(|()| true))
}

/// Keeps the end of each line from emptying the buffer.
struct Unflushed<W>(W);

impl<W: Write> Write for Unflushed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
