//! The commonest values, each of which is read in a few vector instructions and with no call.

use super::Scanner;
use super::literal::{Ahead, LANES};
use super::plan::{Accepts, Step};
use crate::json::token;
use fearless_simd::prelude::*;
use fearless_simd::{i8x32, u8x32};

/// The most digits that every reader takes for the same integer.
const LONGEST_INTEGER: u32 = 15;

#[inline(always)]
fn vector<S: Simd>(simd: S, ahead: &Ahead, index: usize) -> i8x32<S> {
    u8x32::load_array_ref(simd, &ahead.as_chunks().0[index]).bitcast()
}

/// Like [`token::stops`].
#[inline(always)]
fn stops<S: Simd>(vector: i8x32<S>) -> u32 {
    ((vector ^ 2).simd_lt((b'"' ^ 2) as i8 + 1) | vector.simd_eq(b'\\' as i8)).to_bitmask() as u32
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
fn short_number<S: Simd>(simd: S, ahead: &Ahead, is_whole: bool) -> Option<u32> {
    // Adding this moves the digits to the bottom of the signed range.
    let digits = (vector(simd, ahead, 0) + (0x80 - b'0') as i8).simd_lt(i8::MIN + 10).to_bitmask() as u32;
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

impl Scanner {
    /// The length of a scalar that is surely valid, and has no escapes.
    #[inline(always)]
    pub(super) fn usual_value<S: Simd>(&self, simd: S, ahead: &Ahead, step: &Step) -> Option<u32> {
        let length = match step.accepts {
            Accepts::Text { min, max } => {
                short_string(simd, ahead).filter(|length| (u32::from(min)..=u32::from(max)).contains(&(length - 2)))
            }
            Accepts::Word(words) => words.accept(simd, ahead, self.vigilance.versions),
            Accepts::Timestamp => self.timestamp.starts(simd, ahead).then_some(self.timestamp.length()),
            Accepts::Integer { allows_zero } if allows_zero || ahead[0] != b'0' => short_number(simd, ahead, true),
            Accepts::Amount => short_number(simd, ahead, false),
            Accepts::Boolean if ahead[0] != b'n' => token::literal_length(ahead).map(|length| length as u32),
            _ => None,
        };
        length.or_else(|| (step.or_null && ahead.starts_with(b"null")).then_some(4))
    }
}
