//! The hash of canonical JSON, from which a configuration gets its id and a flow its digest.

use crate::json::Json;
use crate::json::canonical::{self, Output};
use crate::limits::{KIB, SHOWN_VALUE};
use crate::schema::Visibility;
use sha2::{Digest, Sha256};
use std::borrow::Cow;

/// How many bytes are gathered before they are hashed. Most pieces are too short to be worth a call each, and glibc is
/// slow to allocate more than this.
const PENDING: usize = KIB;

/// A longer text is not kept whole.
const BRIEF: usize = 4 * SHOWN_VALUE + 4;

pub(super) struct Hasher {
    /// The hash so far. `None` after a lone surrogate, which has no UTF-8 form.
    sha: Option<Sha256>,
    pending: Vec<u8>,
}

impl Default for Hasher {
    fn default() -> Self {
        Self { sha: Some(Sha256::new()), pending: Vec::with_capacity(PENDING) }
    }
}

impl Hasher {
    fn with_pending(&self) -> Option<Sha256> {
        Some(self.sha.clone()?.chain_update(str::from_utf8(&self.pending).ok()?))
    }

    #[inline(never)]
    fn flush(&mut self) {
        self.sha = self.with_pending();
        self.pending.clear();
    }

    /// The first eight bytes of the SHA-256.
    pub fn finish(self) -> Option<u64> {
        Some(u64::from_be_bytes(*self.with_pending()?.finalize().first_chunk()?))
    }
}

impl Output for Hasher {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        if bytes.len() > self.pending.spare_capacity_mut().len() {
            self.flush();
        }
        self.pending.put(bytes);
    }
}

/// A value in little space, for [`Visibility::show_brief`] and for comparing with the values of other documents.
pub(super) fn brief<'t>(value: Option<impl Json<'t>>) -> Box<[u8]> {
    value
        .and_then(Json::text)
        .map_or_else(|| brief_text(&canonical::identity(value)).into(), |text| brief_text(&text).into())
}

/// A text in little space: of a long one its start, and a SHA-256 of the whole.
pub(super) fn brief_text(text: &[u8]) -> Cow<'_, [u8]> {
    if text.len() <= BRIEF { text.into() } else { [&text[..BRIEF], &Sha256::digest(text)].concat().into() }
}

impl Visibility {
    /// Like [`show`](Self::show), for a [`brief`] value.
    pub(crate) fn show_brief(self, brief: &[u8]) -> String {
        let is_cut_text = brief.len() > BRIEF && brief[0] != canonical::IDENTITY_MARK;
        if is_cut_text { format!("a string of more than {BRIEF} bytes") } else { self.show_identity(brief) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_is_that_of_the_whole_text() {
        for length in (0..3 * PENDING).step_by(16) {
            let (text, mut hasher) = (vec![b'x'; length], Hasher::default());
            text.chunks(4).for_each(|piece| hasher.put(piece));
            assert_eq!(hasher.finish().unwrap().to_be_bytes(), Sha256::digest(&text)[..8], "{length}");
        }
    }
}
