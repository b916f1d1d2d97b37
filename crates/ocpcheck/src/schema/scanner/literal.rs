//! Comparing the next bytes with known ones in one of.

use crate::json::PADDING;
use fearless_simd::prelude::*;
use fearless_simd::u8x32;

/// The bytes of one vector.
pub(super) const LANES: usize = 32;

/// The next bytes of the input. After one check that they are there, two vectors can be loaded.
pub(super) type Ahead = [u8; PADDING];

/// The bytes from `at` on, if there are enough. The index is narrow, so that no check for overflow is needed.
#[inline(always)]
pub(super) fn ahead(bytes: &[u8], at: u32) -> Option<&Ahead> {
    bytes.get(at as usize..at as usize + PADDING)?.first_chunk()
}

/// Up to `N` vectors of bytes. `N` is at most 4.
#[derive(Clone, Copy)]
pub(super) struct Literal<const N: usize> {
    vectors: [[u8; LANES]; N],
    length: u8,
}

impl<const N: usize> Literal<N> {
    /// A literal that matches nothing, since it is longer than its vectors.
    pub const NEVER: Self = Self { vectors: [[0; LANES]; N], length: u8::MAX };

    #[inline(always)]
    pub fn length(&self) -> u32 {
        self.length.into()
    }

    #[inline(always)]
    pub fn forget(&mut self) {
        self.length = Self::NEVER.length;
    }

    /// Becomes the first `length` of these bytes, or else matches nothing.
    #[inline(always)]
    pub fn learn(&mut self, bytes: &[u8], length: usize) {
        match bytes.as_chunks().0.first_chunk() {
            Some(vectors) if length <= N * LANES => *self = Self { vectors: *vectors, length: length as u8 },
            _ => self.forget(),
        }
    }

    #[inline(always)]
    pub fn starts<S: Simd>(&self, simd: S, bytes: &[u8]) -> bool {
        self.starts_after(
            simd,
            bytes,
            #[inline(always)]
            |vector| vector,
        )
    }

    /// Whether the literal starts the bytes once `change` has been made to them.
    #[inline(always)]
    fn starts_after<S: Simd>(&self, simd: S, bytes: &[u8], change: impl Fn(u8x32<S>) -> u8x32<S>) -> bool {
        let Some(theirs) = bytes.as_chunks().0.first_chunk::<N>() else { return false };
        let mut same = 0u128;
        for (index, (ours, theirs)) in self.vectors.iter().zip(theirs).enumerate() {
            let equal = change(u8x32::load_array_ref(simd, theirs)).simd_eq(u8x32::load_array_ref(simd, ours));
            same |= u128::from(equal.to_bitmask() as u32) << (LANES * index);
        }
        let count = match N {
            1 => (same as u32).trailing_ones(),
            2 => (same as u64).trailing_ones(),
            _ => same.trailing_ones(),
        };
        count >= self.length()
    }
}

/// Like a [`Literal`], but any digit stands for any other.
pub(super) struct Template(Literal<2>);

impl Template {
    pub const NEVER: Self = Self(Literal::NEVER);

    #[inline(always)]
    pub fn length(&self) -> u32 {
        self.0.length()
    }

    /// Becomes the form of the first `length` bytes. All digits are kept as one byte, which stands for no other.
    pub fn learn(&mut self, bytes: &Ahead, length: usize) {
        self.0.learn(&bytes.map(|byte| byte.wrapping_sub(b'0').max(9)), length);
    }

    #[inline(always)]
    pub fn starts<S: Simd>(&self, simd: S, ahead: &Ahead) -> bool {
        self.0.starts_after(
            simd,
            ahead,
            #[inline(always)]
            |vector| (vector - b'0').max(9),
        )
    }
}
