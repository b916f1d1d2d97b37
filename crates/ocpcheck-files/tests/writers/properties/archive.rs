//! Compresses a text in members, and damages it.

use super::Choices;
use liblzma::stream::{Check, Stream};
use std::io::{Read, Write};
use std::ops::Range;

/// A shorter run of NULs inside an archive is no easier to notice than a flipped bit.
const HOLE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codec {
    Plain,
    Gzip { level: u32 },
    Zstd { has_checksum: bool },
    Xz { has_checksum: bool },
    Bzip2,
}

impl Codec {
    fn choose(choices: &mut Choices<'_>) -> Self {
        let (level, has_checksum) = (choices.pick(&[6, 1, 0]), !choices.one_in(4));
        let (gzip, zstd, xz) = (Self::Gzip { level }, Self::Zstd { has_checksum }, Self::Xz { has_checksum });
        choices.pick(&[gzip, gzip, gzip, zstd, zstd, xz, xz, Self::Bzip2, Self::Plain])
    }

    fn has_checksum(self) -> bool {
        !matches!(self, Self::Plain | Self::Zstd { has_checksum: false } | Self::Xz { has_checksum: false })
    }

    /// One member, whose writer flushes after each `piece` bytes.
    pub fn pack(self, text: &[u8], piece: usize) -> Vec<u8> {
        let mut packed = Vec::new();
        let mut writer: Box<dyn Write> = match self {
            Self::Plain => Box::new(&mut packed),
            Self::Gzip { level } => {
                Box::new(flate2::write::GzEncoder::new(&mut packed, flate2::Compression::new(level)))
            }
            Self::Zstd { has_checksum } => {
                let mut encoder = zstd::Encoder::new(&mut packed, 1).unwrap();
                encoder.include_checksum(has_checksum).unwrap();
                Box::new(encoder.auto_finish())
            }
            Self::Xz { has_checksum } => {
                let stream = Stream::new_easy_encoder(0, if has_checksum { Check::Crc64 } else { Check::None });
                Box::new(liblzma::write::XzEncoder::new_stream(&mut packed, stream.unwrap()))
            }
            Self::Bzip2 => Box::new(bzip2::write::BzEncoder::new(&mut packed, bzip2::Compression::fast())),
        };
        for (index, piece) in text.chunks(piece).enumerate() {
            if index > 0 {
                writer.flush().unwrap();
            }
            writer.write_all(piece).unwrap();
        }
        drop(writer);
        packed
    }

    /// What the codec's own library gives of an archive that may be cut.
    fn unpack(self, packed: &[u8]) -> Vec<u8> {
        let mut reader: Box<dyn Read> = match self {
            Self::Plain => Box::new(packed),
            Self::Gzip { .. } => Box::new(flate2::read::MultiGzDecoder::new(packed)),
            Self::Zstd { .. } => Box::new(zstd::Decoder::new(packed).unwrap()),
            Self::Xz { .. } => Box::new(liblzma::read::XzDecoder::new_multi_decoder(packed)),
            Self::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(packed)),
        };
        let mut text = Vec::new();
        drop(reader.read_to_end(&mut text));
        text
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Harm {
    None,
    /// The archive ends, and so many NULs follow.
    Cut {
        nuls: usize,
    },
    /// A member ends early, so many NULs follow, and then the later members are appended.
    Torn {
        nuls: usize,
    },
    Flip {
        bit: u8,
    },
    /// NULs stand in the place of so many bytes.
    Hole {
        length: usize,
    },
    /// Bytes that are no member follow the last.
    Stray,
}

pub struct Damaged {
    pub codec: Codec,
    pub harm: Harm,
    /// Where the harm starts in `bytes`.
    at: usize,
    pub bytes: Vec<u8>,
    /// How much of the text can be decoded before the harm.
    pub decodable: usize,
    /// The part of the text that is in whole members after the harm.
    pub after: Range<usize>,
}

impl Damaged {
    pub fn new(text: &[u8], choices: &mut Choices<'_>) -> Self {
        let (codec, piece) = (Codec::choose(choices), choices.pick(&[usize::MAX, usize::MAX, 700, 90]));
        let nuls = choices.pick(&[0, 0, 0, 1, 2, 3, 4, 9, 64, 5000]);
        let (bit, length) = (choices.below(8) as u8, choices.pick(&[2, 5, HOLE, 40, 512]));
        let harms = [Harm::Cut { nuls }, Harm::Torn { nuls }, Harm::Flip { bit }, Harm::Hole { length }];
        let harm = if choices.one_in(10) { choices.pick(&[Harm::None, Harm::Stray]) } else { choices.pick(&harms) };

        // Where each member starts, in the text and in the archive.
        let (mut starts, mut bytes) = (Vec::new(), Vec::new());
        for member in members(text, choices) {
            starts.push((member.start, bytes.len()));
            bytes.extend(codec.pack(&text[member], piece));
        }
        starts.push((text.len(), bytes.len()));
        // Headers and trailers are few bytes, and have most of the special cases.
        let near_edge = (choices.pick(&starts).1 + choices.below(32)).saturating_sub(16).min(bytes.len() - 1);
        let at = match harm {
            Harm::None | Harm::Stray => bytes.len(),
            _ if choices.one_in(3) => near_edge,
            _ => place(choices, bytes.len()),
        };
        // Zeros before the harm cannot be told from those of a crash.
        let sure = bytes[..at].iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let decodable = if at == bytes.len() { text.len() } else { codec.unpack(&bytes[..sure]).len() };
        let end = if let Harm::Hole { length } = harm { bytes.len().min(at + length) } else { at + 1 };
        let (mut resumed, next) = *starts.iter().find(|start| start.1 >= end).unwrap_or(&(text.len(), bytes.len()));
        match harm {
            Harm::None => {}
            Harm::Cut { nuls } => {
                bytes.splice(at.., vec![0; nuls]);
                resumed = text.len();
            }
            // Without a codec nothing shows where a piece is missing, unless NULs do.
            Harm::Torn { nuls } => drop(bytes.splice(at..next, vec![0; nuls.max((codec == Codec::Plain).into())])),
            Harm::Flip { bit } => bytes[at] ^= 1 << bit,
            Harm::Hole { .. } => bytes[at..end].fill(0),
            Harm::Stray => bytes.extend(b"\nthe job was killed\n"),
        }
        // As many NULs as the member lacks give the very bytes that a hole at its end gives.
        let harm = if harm == (Harm::Torn { nuls }) && nuls == next - at { Harm::Hole { length: nuls } } else { harm };
        // A member that is missing altogether leaves no trace, and one that is missing in plain text only NULs.
        // xz takes NULs in fours for padding.
        let is_slight = |nuls: usize| nuls < 32 || matches!(codec, Codec::Xz { .. }) && nuls.is_multiple_of(4);
        let is_traceless = matches!(harm, Harm::Torn { nuls } if is_slight(nuls) && starts.iter().any(|it| it.1 == at));
        if is_traceless {
            bytes.truncate(at);
            return Self { codec, harm: Harm::Cut { nuls: 0 }, at, bytes, decodable, after: 0..0 };
        }
        Self {
            codec,
            harm,
            at,
            bytes,
            decodable,
            after: if codec == Codec::Plain { 0..0 } else { resumed..text.len() },
        }
    }

    /// Whether the harm changes bytes, as opposed to removing or adding some.
    pub fn alters(&self) -> bool {
        matches!(self.harm, Harm::Flip { .. } | Harm::Hole { .. })
    }

    /// Whether nobody could notice that the text has changed. `looks_cut` says that the archive seems to end early.
    pub fn may_go_unnoticed(&self, looks_cut: bool) -> bool {
        match self.harm {
            Harm::Hole { length } if length >= HOLE => !self.codec.has_checksum(),
            _ => self.alters() && (looks_cut || !self.codec.has_checksum()),
        }
    }
}

impl std::fmt::Debug for Damaged {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:?}, {:?} at {} of {} bytes", self.codec, self.harm, self.at, self.bytes.len())
    }
}

fn place(choices: &mut Choices<'_>, length: usize) -> usize {
    (choices.below(256) * 256 + choices.below(256)) % length
}

/// Divides a text at the ends of lines, as appending does, or anywhere, as a parallel compressor does.
fn members(text: &[u8], choices: &mut Choices<'_>) -> Vec<Range<usize>> {
    let (is_anywhere, mut bounds) = (choices.one_in(3), vec![0, text.len()]);
    for _ in 0..choices.below(6) {
        let at = place(choices, text.len());
        let line = text[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        bounds.push(if is_anywhere { at } else { line });
    }
    bounds.sort_unstable();
    bounds.dedup();
    bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
}
