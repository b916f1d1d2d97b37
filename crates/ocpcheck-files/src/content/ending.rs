//! Tells whether a member can be appended to a compressed file, by decoding only its last.

use super::compressed::CompressedBytes;
use super::members::ArchiveReader;
use super::probe::{self, MemberStart};
use super::{Archive, Decompression};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

/// The file is searched from its end in steps of this size.
const STEP: u64 = 64 << 10;

/// How a compressed file ends.
#[derive(Clone, Copy)]
pub(crate) struct ArchiveEnd {
    pub archive: Archive,
    /// Whether the last member is cut or corrupt, or has bytes after it that would hide a member from the codec's tool.
    pub is_torn: bool,
    /// Whether the last member's content lacks a line feed at its end.
    pub is_within_line: bool,
}

impl ArchiveEnd {
    /// Reads a file, which moves its offset. It is `None` if the file is no archive.
    pub fn of(mut file: &File, max_memory: u64) -> io::Result<Option<Self>> {
        let (mut head, how) = (Vec::new(), Decompression::to_check(max_memory));
        file.rewind()?;
        file.take(Archive::MAGIC as u64).read_to_end(&mut head)?;
        let Some(archive) = Archive::of(&head) else { return Ok(None) };
        let start = last_member(archive, file, &how)?;
        file.seek(SeekFrom::Start(start))?;
        let mut members = ArchiveReader::new(archive, Vec::new(), file, None, how)?;
        let is_torn = match io::copy(&mut members, &mut io::sink()) {
            Err(error) if !members.is_torn && error.kind() != ErrorKind::UnexpectedEof => return Err(error),
            read => read.is_err() || members.is_torn,
        };
        Ok(Some(Self { archive, is_torn, is_within_line: members.is_within_line }))
    }
}

/// The offset of the last member that surely is one, or else 0.
fn last_member(archive: Archive, mut file: &File, how: &Decompression) -> io::Result<u64> {
    let (signature, mut bytes) = (archive.signature(), Vec::new());
    for step in (0..file.metadata()?.len().div_ceil(STEP)).rev() {
        bytes.clear();
        file.seek(SeekFrom::Start(step * STEP))?;
        file.take(STEP + signature.len() as u64 - 1).read_to_end(&mut bytes)?;
        for at in memchr::memmem::rfind_iter(&bytes, signature) {
            let offset = file.seek(SeekFrom::Start(step * STEP + at as u64))?;
            let mut compressed = CompressedBytes::new(Vec::new(), file, None, signature);
            if probe::start(archive, &mut compressed, how.budget) == MemberStart::Yes {
                return Ok(offset);
            }
        }
    }
    Ok(0)
}
