//! Makes one line of a document of any size.

use crate::hint::BYTE_ORDER_MARK;
use ocpcheck::rewrite::AnyText;
use std::io::{self, BufRead, Read, Write};

/// Hands on all of `bytes`, without copying them.
pub(super) fn each_piece(bytes: &mut dyn BufRead, mut each: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    while let piece @ [_, ..] = bytes.fill_buf()? {
        let length = piece.len();
        each(piece)?;
        bytes.consume(length);
    }
    Ok(())
}

/// Writes a document without a line break. One that `has_e001` becomes a string, so that it cannot turn valid.
pub(super) fn write(bytes: &mut dyn BufRead, has_e001: bool, out: &mut impl Write) -> io::Result<()> {
    if has_e001 { as_string(bytes, out) } else { with_spaces(bytes, out) }
}

/// Writes a well-formed document with a space for each line break. A byte order mark and the file's last line break are
/// no part of the document.
fn with_spaces(bytes: &mut dyn BufRead, out: &mut impl Write) -> io::Result<()> {
    let mut head = Vec::new();
    bytes.take(BYTE_ORDER_MARK.len() as u64).read_to_end(&mut head)?;
    // Line breaks wait until it is known whether they are the last.
    let (mut breaks, mut last_two) = (0, [0; 2]);
    let write_spaces = |count: u64, out: &mut dyn Write| (0..count).try_for_each(|_| out.write_all(b" "));
    each_piece(&mut head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&head).chain(bytes), |mut piece| {
        while let &[first, ..] = piece {
            let length = memchr::memchr2(b'\n', b'\r', piece).unwrap_or(piece.len());
            if length == 0 {
                (breaks, last_two) = (breaks + 1, [last_two[1], first]);
            } else {
                write_spaces(breaks, out)?;
                out.write_all(&piece[..length])?;
                (breaks, last_two) = (0, [0; 2]);
            }
            piece = &piece[length.max(1)..];
        }
        Ok(())
    })?;
    write_spaces(breaks - u64::from(last_two[1] == b'\n') - u64::from(last_two == *b"\r\n"), out)
}

/// Writes any bytes as one JSON string.
fn as_string(bytes: &mut dyn BufRead, out: &mut impl Write) -> io::Result<()> {
    let mut text = AnyText::default();
    out.write_all(b"\"")?;
    each_piece(bytes, |piece| text.write(piece, out))?;
    text.finish(out)?;
    out.write_all(b"\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_the_same_wherever_the_pieces_end() {
        let bytes = ["\"é\n😀\\".as_bytes(), b"\xF0\x9F \xFF\xC3"].concat();
        for size in 1..=bytes.len() {
            let mut out = Vec::new();
            as_string(&mut io::BufReader::with_capacity(size, &bytes[..]), &mut out).unwrap();
            assert_eq!(str::from_utf8(&out), Ok(r#""\"é\n😀\\\udcf0\udc9f \udcff\udcc3""#), "{size}");
        }
    }
}
