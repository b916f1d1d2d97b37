//! Recognises gzip, zstd, xz and bzip2 by their first bytes.

/// A compression that is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Archive {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Archive {
    pub const ALL: [Self; 4] = [Archive::Gzip, Archive::Zstd, Archive::Xz, Archive::Bzip2];
    /// How many bytes tell the archives apart. No JSON starts as one does.
    pub const MAGIC: usize = 4;

    /// The archive that starts with `head`. Fewer bytes than a whole signature are an archive that is cut off.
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

    pub fn name(self) -> &'static str {
        match self {
            Archive::Gzip => "gzip",
            Archive::Zstd => "zstd",
            Archive::Xz => "xz",
            Archive::Bzip2 => "bzip2",
        }
    }

    /// The first bytes of every member that has content.
    pub fn signature(self) -> &'static [u8] {
        match self {
            Archive::Gzip => b"\x1F\x8B\x08",
            Archive::Zstd => b"\x28\xB5\x2F\xFD",
            Archive::Xz => b"\xFD7zXZ\0",
            Archive::Bzip2 => b"BZh",
        }
    }
}
