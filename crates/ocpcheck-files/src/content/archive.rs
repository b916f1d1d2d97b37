//! gzip, zstd, xz and bzip2, recognised by their first bytes.

use super::bzip2::Bzip2;
use super::codec::Codec;
use super::gzip::Gzip;
use super::members::Members;
use super::xz::{self, Xz};
use super::zstd::Zstd;
use std::io::{self, Read};

pub(super) const MIB: u64 = 1 << 20;
/// A decoder's tables and buffers, beside its window.
pub(super) const TABLES: u64 = 384 << 10;
/// Four bytes for each byte of the largest block.
const BZIP2_BLOCK: u64 = 3_600_000;

/// The budget that bounds a decoder's window, and the least one that a refusal may advise.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub max_memory: u64,
    pub least_advised: u64,
}

impl Allowance {
    pub fn to_check(max_memory: u64) -> Self {
        Self { max_memory, least_advised: 32 * MIB }
    }

    /// A writer's buffers and compressor must fit beside the window too.
    pub fn to_rewrite(max_memory: u64) -> Self {
        Self { max_memory, least_advised: 48 * MIB }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Archive {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Archive {
    pub(super) const ALL: [Self; 4] = [Archive::Gzip, Archive::Zstd, Archive::Xz, Archive::Bzip2];
    /// How many bytes tell the archives apart. No JSON starts as one does.
    pub const MAGIC: usize = 4;

    /// Fewer bytes than a whole signature are an archive that is cut off.
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1F, 0x8B, ..] | [0x1F] => Some(Archive::Gzip),
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x28] | [0x28, 0xB5] | [0x28, 0xB5, 0x2F] => Some(Archive::Zstd),
            // A skippable frame, with which pzstd starts.
            [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Archive::Zstd),
            [0xFD, b'7', b'z', b'X', ..] | [0xFD] | [0xFD, b'7'] | [0xFD, b'7', b'z'] => Some(Archive::Xz),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] | b"B" | b"BZ" | b"BZh" => Some(Archive::Bzip2),
            _ => None,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Archive::Gzip => "gzip",
            Archive::Zstd => "zstd",
            Archive::Xz => "xz",
            Archive::Bzip2 => "bzip2",
        }
    }

    /// The first bytes of every member that has content.
    pub(super) fn signature(self) -> &'static [u8] {
        match self {
            Archive::Gzip => b"\x1F\x8B\x08",
            Archive::Zstd => b"\x28\xB5\x2F\xFD",
            Archive::Xz => b"\xFD7zXZ\0",
            Archive::Bzip2 => b"BZh",
        }
    }

    /// The most earlier output that the decoder may keep under this budget.
    fn window(self, max_memory: u64) -> u64 {
        match self {
            Archive::Gzip => 0,
            Archive::Zstd => 1 << (max_memory / 8).clamp(2 * MIB, 2048 * MIB).ilog2(),
            Archive::Xz => xz::window(max_memory),
            Archive::Bzip2 => BZIP2_BLOCK,
        }
    }

    pub fn memory(self, max_memory: u64) -> u64 {
        self.window(max_memory) + if let Archive::Zstd | Archive::Xz = self { TABLES } else { TABLES / 3 }
    }

    pub(super) fn codec(self, allowance: Allowance) -> io::Result<Box<dyn Codec>> {
        let window = self.window(allowance.max_memory);
        Ok(match self {
            Archive::Gzip => Box::new(Gzip::new()),
            Archive::Zstd => Box::new(Zstd::new(window, allowance.least_advised)?),
            Archive::Xz => Box::new(Xz::new(window, allowance.least_advised)),
            Archive::Bzip2 => Box::new(Bzip2::new()),
        })
    }

    /// A reader of the content, which fails at the first damage.
    pub fn decode(self, reader: impl Read, max_memory: u64) -> io::Result<impl Read> {
        Members::new(self, reader, Allowance::to_check(max_memory), None)
    }
}
