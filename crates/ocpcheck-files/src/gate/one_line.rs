//! Makes one line of a document of any size.

use super::Kept;
use crate::hint::BYTE_ORDER_MARK;
use std::io::{self, BufRead, Read, SeekFrom, Write};

/// Hands on all of `bytes`, without copying them.
pub(super) fn each_piece(bytes: &mut impl BufRead, mut each: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    while let piece @ [_, ..] = bytes.fill_buf()? {
        let length = piece.len();
        each(piece)?;
        bytes.consume(length);
    }
    Ok(())
}

/// Writes a well-formed document with a space for each line break. A byte order mark and the file's last line break are
/// no part of the document.
pub(super) fn with_spaces(bytes: &mut impl Kept, out: &mut impl Write) -> io::Result<()> {
    let start = if bytes.fill_buf()?.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() as u64 } else { 0 };
    let (length, mut tail) = (bytes.seek(SeekFrom::End(0))?, Vec::new());
    bytes.seek(SeekFrom::Start(length.saturating_sub(2)))?;
    bytes.read_to_end(&mut tail)?;
    let last_break = ["\r\n", "\n"].into_iter().find(|end| tail.ends_with(end.as_bytes())).unwrap_or("");
    bytes.seek(SeekFrom::Start(start))?;
    each_piece(&mut bytes.take(length - start - last_break.len() as u64), |mut piece| {
        while let Some(line_break) = memchr::memchr2(b'\n', b'\r', piece) {
            out.write_all(&piece[..line_break])?;
            out.write_all(b" ")?;
            piece = &piece[line_break + 1..];
        }
        out.write_all(piece)
    })
}

/// Writes any bytes as one JSON string. A byte that is no UTF-8 becomes `\udcXX`, as in Python's `surrogateescape`, so
/// that nothing is lost.
pub(super) fn as_string(bytes: &mut impl BufRead, out: &mut impl Write) -> io::Result<()> {
    out.write_all(b"\"")?;
    let mut waiting = Vec::new();
    each_piece(bytes, |piece| {
        waiting.extend_from_slice(piece);
        // The next piece may complete the last character.
        let last_start = waiting.iter().rev().take(3).position(|&byte| byte >= 0xC0);
        let whole = waiting.len() - last_start.map_or(0, |back| back + 1);
        write_escaped(waiting.drain(..whole).as_slice(), out)
    })?;
    write_escaped(&waiting, out)?;
    out.write_all(b"\"")
}

fn write_escaped(bytes: &[u8], out: &mut impl Write) -> io::Result<()> {
    for chunk in bytes.utf8_chunks() {
        let quoted = serde_json::to_vec(chunk.valid())?;
        out.write_all(&quoted[1..quoted.len() - 1])?;
        chunk.invalid().iter().try_for_each(|byte| write!(out, "\\udc{byte:02x}"))?;
    }
    Ok(())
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
