//! Comparing the next bytes with known ones in one step.

use crate::json::token::lanes;

/// The bytes that are compared at once.
pub(super) type Ahead = [u8; 32];

/// Up to 32 bytes.
#[derive(Clone, Copy)]
pub(super) struct Literal {
    bytes: Ahead,
    /// A bit for each byte that counts.
    mask: u64,
}

impl Literal {
    /// Matches nothing, since no comparison sets this bit.
    pub const NEVER: Self = Self { bytes: [0; 32], mask: 1 << 32 };

    /// The first `length` of these bytes.
    #[inline(always)]
    pub fn new(bytes: &Ahead, length: usize) -> Option<Self> {
        (length <= bytes.len()).then(|| Self { bytes: *bytes, mask: (1 << length) - 1 })
    }

    #[inline(always)]
    pub fn starts(&self, ahead: &Ahead) -> bool {
        let same = |half: usize| {
            let [ours, theirs] = [&self.bytes, ahead].map(|bytes| lanes(&bytes.as_chunks().0[half]));
            u64::from(ours.simd_eq(theirs).to_bitmask())
        };
        !(same(0) | same(1) << 16) & self.mask == 0
    }
}

#[inline(always)]
pub(super) fn ahead(bytes: &[u8], at: usize) -> Option<&Ahead> {
    bytes.get(at..at + size_of::<Ahead>())?.first_chunk()
}
