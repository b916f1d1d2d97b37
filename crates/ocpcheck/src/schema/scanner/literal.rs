//! Comparing the next bytes with known ones in one step.

use crate::json::PADDING;
use crate::json::token::lanes;
use wide::{i8x16, u8x16};

/// The next bytes of the input. After one check that they are there, vectors can be loaded from any of the first few.
pub(super) type Ahead = [u8; PADDING];

#[inline(always)]
pub(super) fn ahead(bytes: &[u8], at: usize) -> Option<&Ahead> {
    bytes.get(at..)?.first_chunk()
}

/// Up to `N` vectors of bytes.
#[derive(Clone, Copy)]
pub(super) struct Literal<const N: usize> {
    vectors: [i8x16; N],
    /// A bit for each byte that counts.
    mask: u64,
}

impl<const N: usize> Literal<N> {
    /// Matches nothing, since no comparison sets this bit.
    pub const NEVER: Self = Self { vectors: [i8x16::splat(0); N], mask: 1 << (16 * N) };

    /// The first `length` of these bytes.
    #[inline(always)]
    pub fn new(bytes: &Ahead, length: usize) -> Option<Self> {
        Self::of_vectors(vectors(bytes), length)
    }

    #[inline(always)]
    fn of_vectors(vectors: [i8x16; N], length: usize) -> Option<Self> {
        (length <= 16 * N).then(|| Self { vectors, mask: (1 << length) - 1 })
    }

    #[inline(always)]
    pub fn starts(&self, ahead: &Ahead) -> bool {
        self.starts_vectors(vectors(ahead))
    }

    #[inline(always)]
    fn starts_vectors(&self, vectors: [i8x16; N]) -> bool {
        let mut same = 0;
        for (index, (ours, theirs)) in self.vectors.iter().zip(vectors).enumerate() {
            same |= u64::from(ours.simd_eq(theirs).to_bitmask()) << (16 * index);
        }
        !same & self.mask == 0
    }
}

#[inline(always)]
fn vectors<const N: usize>(ahead: &Ahead) -> [i8x16; N] {
    std::array::from_fn(|index| lanes(&ahead.as_chunks().0[index]))
}

/// Like a [`Literal`], but any digit stands for any other.
pub(super) struct Template {
    literal: Literal<3>,
    pub length: usize,
}

/// Turns every digit into one byte, and the other bytes into different ones.
#[inline(always)]
fn without_digits(ahead: &Ahead) -> [i8x16; 3] {
    std::array::from_fn(|index| {
        let above_zero = u8x16::from_array(ahead.as_chunks().0[index]) - u8x16::splat(b'0');
        lanes(&above_zero.max(u8x16::splat(9)).to_array())
    })
}

impl Template {
    pub const NEVER: Self = Self { literal: Literal::NEVER, length: 0 };

    pub fn new(bytes: &Ahead, length: usize) -> Option<Self> {
        Some(Self { literal: Literal::of_vectors(without_digits(bytes), length)?, length })
    }

    #[inline(always)]
    pub fn starts(&self, ahead: &Ahead) -> bool {
        self.literal.starts_vectors(without_digits(ahead))
    }
}
