//! Finds a document's version at the end of its file, where sorting the keys puts it.

use crate::json::{Json, Raw, Syntax};
use crate::limits::KIB;
use crate::schema::Version;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

/// How much of the end is searched. A shorter file is not, since it can wait in memory.
const TAIL: u64 = 256 * KIB as u64;
/// Each try reads up to the end, so their number is bounded.
const TRIES: usize = 16;

/// The version near the end of a file, whose offset is left as it was. If the document is well-formed, it is its own.
pub(super) fn version(mut file: &File) -> io::Result<Option<Version>> {
    let length = file.metadata().ok().filter(|metadata| metadata.is_file()).map_or(0, |metadata| metadata.len());
    let Some(start) = file.stream_position().ok().filter(|start| start + TAIL < length) else { return Ok(None) };
    let mut tail = Vec::with_capacity(TAIL as usize);
    file.seek(SeekFrom::Start(length - TAIL))?;
    file.take(TAIL).read_to_end(&mut tail)?;
    file.seek(SeekFrom::Start(start))?;
    Ok(in_tail(tail.trim_ascii_end()))
}

/// A key is at the top level if the members from there on, and one closing brace, make up the rest.
fn in_tail(tail: &[u8]) -> Option<Version> {
    let keys = memchr::memmem::rfind_iter(tail, br#""ocp""#).filter(|&at| tail[..at].trim_ascii_end().ends_with(b","));
    let mut objects = keys.take(TRIES).map(|at| [b"{", &tail[at..]].concat());
    let object = objects.find(|object| Syntax::measure(object, 0, true) == Ok(object.len()))?;
    Version::named(&Raw::object(&object).get("ocp")?.text()?)
}
