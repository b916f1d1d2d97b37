//! The commonest values, each of which is read in a few vector instructions and with no call.

use super::literal::{Ahead, LANES};
use crate::json::token::{digit_bits, stops};
use fearless_simd::prelude::*;
use fearless_simd::{i8x32, u8x32};

/// The most digits that every reader takes for the same integer.
const LONGEST_INTEGER: u32 = 15;

#[inline(always)]
fn vector<S: Simd>(simd: S, ahead: &Ahead, index: usize) -> i8x32<S> {
    u8x32::load_array_ref(simd, &ahead.as_chunks().0[index]).bitcast()
}

/// The length, with its quotes, of a string of printable ASCII without escapes that ends within these bytes.
#[inline(always)]
pub(super) fn short_string<S: Simd>(simd: S, ahead: &Ahead) -> Option<u32> {
    // The first stop is the opening quote.
    let last = match stops(vector(simd, ahead, 0)) & !1 {
        0 => LANES as u32 + std::num::NonZero::new(stops(vector(simd, ahead, 1)))?.trailing_zeros(),
        stops => stops.trailing_zeros(),
    };
    (ahead[0] == b'"' && ahead[last as usize] == b'"').then_some(last + 1)
}

/// The length of a number without a sign or an exponent. It may have a fraction unless it `is_whole`.
#[inline(always)]
pub(super) fn short_number<S: Simd>(simd: S, ahead: &Ahead, is_whole: bool) -> Option<u32> {
    let digits = digit_bits(vector(simd, ahead, 0));
    let whole = digits.trailing_ones();
    if !(1..=LONGEST_INTEGER).contains(&whole) || ahead[0] == b'0' && whole > 1 {
        return None;
    }
    let length = match ahead[whole as usize] {
        b'.' if !is_whole => whole + 1 + std::num::NonZero::new((digits >> (whole + 1)).trailing_ones())?.get(),
        _ => whole,
    };
    matches!(ahead.get(length as usize)?, 0..=b',' | b']' | b'}').then_some(length)
}
