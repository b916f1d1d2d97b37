//! What a salvage finds wrong with an archive.

use serde::Serialize;
use std::fmt;
use std::sync::{Arc, Mutex};

/// How many damaged places are listed. The others are counted.
const LISTED: usize = 1000;

/// Compressed bytes that a salvage skipped, did not read, or cannot trust. An archive that is merely cut has none.
///
/// It displays as a sentence for people, whose wording may change in any release.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Damage {
    /// What became of the bytes.
    pub kind: DamageKind,
    /// Where the bytes start in the archive.
    pub offset: u64,
    /// How many compressed bytes are affected.
    pub length: u64,
    /// What is wrong with the bytes, for people: its wording may change in any release.
    pub cause: String,
}

/// What became of the bytes of a [`Damage`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DamageKind {
    /// A member breaks off where another starts. What could be decoded was used, and no checksum covers it.
    Torn,
    /// A member fails a check. What could be decoded was used, and may be altered.
    Corrupt,
    /// The bytes gave nothing, and reading went on after them.
    Skipped,
}

impl fmt::Display for Damage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, offset, length, cause } = self;
        let bytes = format!("{length} compressed byte{} from offset {offset}", if *length == 1 { "" } else { "s" });
        match kind {
            DamageKind::Torn => write!(out, "skipped what cannot be decoded of a torn member, {bytes}: {cause}"),
            DamageKind::Corrupt => {
                write!(out, "what was kept of a corrupt member may be altered, {bytes}: {cause}")
            }
            DamageKind::Skipped => write!(out, "skipped {bytes}: {cause}"),
        }
    }
}

/// Collects the damage that the reading thread meets.
#[derive(Clone, Default)]
pub(crate) struct DamageLog {
    log: Arc<Mutex<(Vec<Damage>, u64)>>,
}

impl DamageLog {
    pub(super) fn note(&self, kind: DamageKind, bytes: std::ops::Range<u64>, cause: &str) {
        let (listed, omitted) = &mut *self.log.lock().expect("nothing panics under the lock");
        if listed.len() == LISTED {
            *omitted += 1;
        } else {
            listed.push(Damage { kind, offset: bytes.start, length: bytes.end - bytes.start, cause: cause.into() });
        }
    }

    /// The listed damage, and how many more places there are.
    pub fn take(&self) -> (Vec<Damage>, u64) {
        std::mem::take(&mut self.log.lock().expect("nothing panics under the lock"))
    }
}
