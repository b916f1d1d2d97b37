//! `2026-09-23T17:05:00.5+09:00`: the shape that the schema asks for, and the instant that it names.

use std::time::Duration;

/// Text that has a timestamp's shape. It need not be a real date.
#[derive(Clone, Copy)]
pub(crate) struct Timestamp<'a> {
    head: &'a [u8; 19],
    fraction: &'a [u8],
    /// Such as `+09:00`. `None` for `Z`.
    offset: Option<&'a [u8; 6]>,
}

/// Seconds from an arbitrary origin, and nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Instant(i64, u32);

impl Instant {
    pub fn since(self, earlier: Self) -> Duration {
        Duration::new(self.0.abs_diff(earlier.0), self.1).saturating_sub(Duration::new(0, earlier.1))
    }
}

/// Whether the 8 bytes from `at` have a digit wherever `template` has `0`, and the same byte elsewhere.
#[inline(always)]
fn fits(text: &[u8], at: usize, template: &[u8; 8]) -> bool {
    let Some(&text) = text[at..].first_chunk() else { return false };
    let difference = u64::from_le_bytes(text) ^ u64::from_le_bytes(*template);
    // Adding this sets the high bit of a byte that differs by too much.
    let headroom = u64::from_le_bytes(template.map(|byte| if byte == b'0' { 0x7F - 9 } else { 0x7F }));
    (difference.wrapping_add(headroom) | difference) & u64::from_le_bytes([0x80; 8]) == 0
}

#[inline]
fn is_offset([sign, hours @ .., colon, tens, ones]: &[u8; 6]) -> bool {
    matches!((sign, colon), (b'+' | b'-', b':')) && hours.iter().chain([tens, ones]).all(u8::is_ascii_digit)
}

#[inline]
fn two_digits(text: &[u8], at: usize) -> u32 {
    u32::from(text[at] & 0xF) * 10 + u32::from(text[at + 1] & 0xF)
}

/// The numbers of `12:34:56`, with one multiplication for all.
#[inline(always)]
fn three_pairs(head: &[u8; 19], at: usize) -> [u32; 3] {
    let digits = head[at..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes)) & 0x0F0F_000F_0F00_0F0F;
    let pairs = digits.wrapping_mul(10 << 8 | 1).to_le_bytes();
    [pairs[1], pairs[4], pairs[7]].map(u32::from)
}

impl<'a> Timestamp<'a> {
    #[inline(always)]
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let (head, rest) = text.split_first_chunk::<19>()?;
        if !(fits(head, 0, b"0000-00-") & fits(head, 8, b"00T00:00") & fits(head, 11, b"00:00:00")) {
            return None;
        }
        let (rest, offset) = match rest {
            [rest @ .., b'Z'] => (rest, None),
            _ => rest
                .split_last_chunk()
                .filter(|(_, offset)| is_offset(offset))
                .map(|(rest, offset)| (rest, Some(offset)))?,
        };
        let fraction = match rest {
            [] => rest,
            [b'.', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] => &rest[1..],
            [b'.', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) => digits,
            _ => return None,
        };
        Some(Self { head, fraction, offset })
    }

    /// `None` for a date or time that does not exist, and for an offset of a day or more.
    #[inline(always)]
    pub fn instant(self) -> Option<Instant> {
        let ([year, month, day], [hour, minute, second]) = (three_pairs(self.head, 2), three_pairs(self.head, 11));
        let year = two_digits(self.head, 0) * 100 + year;
        let offset = self.offset.map_or(0, |offset| two_digits(offset, 1) * 60 + two_digits(offset, 4));
        let is_day =
            (1..=12).contains(&month) && ((1..=28).contains(&day) || (1..=days_in(year, month)).contains(&day));
        let exists = year > 0 && is_day && hour < 24 && minute < 60 && second < 60;
        if !exists || offset >= 24 * 60 {
            return None;
        }
        // Counting years from March puts the leap day last.
        const DAYS_FROM_MARCH: [u32; 16] = [0, 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275, 0, 0, 0];
        let year = year - u32::from(month <= 2);
        let days = year * 1461 / 4 - year / 100 + year / 400 + DAYS_FROM_MARCH[month as usize % 16] + day;
        let east = if matches!(self.offset, Some([b'-', ..])) { -i64::from(offset) } else { i64::from(offset) };
        let minutes = i64::from(days) * 24 * 60 + i64::from(hour * 60 + minute) - east;
        let nanoseconds = match *self.fraction {
            [] => 0,
            [a, b, c] => (two_digits(&[a, b], 0) * 10 + u32::from(c & 0xF)) * 1_000_000,
            _ => (0..9).fold(0, |sum, at| sum * 10 + self.fraction.get(at).map_or(0, |digit| u32::from(digit & 0xF))),
        };
        Some(Instant(minutes * 60 + i64::from(second), nanoseconds))
    }

    /// Stricter than [`instant`](Self::instant), which reads an offset of `+00:99` as the reference does.
    pub fn is_real(self) -> bool {
        self.instant().is_some() && self.offset.is_none_or(|offset| two_digits(offset, 4) < 60)
    }
}

#[inline]
fn days_in(year: u32, month: u32) -> u32 {
    match month {
        2 => 28 + u32::from(year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400))),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instant(text: &str) -> Option<Instant> {
        Timestamp::parse(text.as_bytes()).expect(text).instant()
    }

    #[test]
    fn every_day_follows_the_one_before() {
        let dates = (1896..=2404).flat_map(|y| (0..14).flat_map(move |m| (0..33).map(move |d| (y, m, d))));
        let days: Vec<_> = dates.filter_map(|(y, m, d)| instant(&format!("{y}-{m:02}-{d:02}T00:00:00Z"))).collect();
        assert_eq!(days.len(), 509 * 365 + 124);
        assert!(days.windows(2).all(|pair| pair[1].0 - pair[0].0 == 86_400));
    }

    #[test]
    fn offsets_and_fractions_count() {
        assert_eq!(instant("2026-01-01T09:30:00+09:30"), instant("2025-12-31T22:59:00.000-01:01"));
        assert_eq!(instant("2026-01-01T00:01:00Z").unwrap().0 - instant("2026-01-01T00:00:59Z").unwrap().0, 1);
        assert_eq!(instant("2026-01-01T00:00:00.1234567891Z").unwrap().1, 123_456_789);
        assert!(instant("2026-01-01T23:59:59+23:59").is_some());
    }

    #[test]
    fn impossible_times_have_no_instant() {
        for time in ["24:00:00Z", "00:60:00Z", "23:59:60Z", "00:00:00+24:00"] {
            assert_eq!(instant(&format!("2026-01-01T{time}")), None, "{time}");
        }
        assert_eq!(instant("0000-01-01T00:00:00Z"), None);
        assert!(!Timestamp::parse(b"2026-01-01T00:00:00+00:60").unwrap().is_real());
    }

    #[test]
    fn the_shape_is_exact() {
        for tail in ["", "z", "Z\n", ".Z", ".5", ".xZ", "+0900", "*09:00", "+09:0٠", "5Z"] {
            assert!(Timestamp::parse(format!("2026-01-01T00:00:00{tail}").as_bytes()).is_none(), "{tail}");
        }
        for text in ["2026-01-01 00:00:00Z", "2026-01-0:T00:00:00Z", "2026.01-01T00:00:00Z"] {
            assert!(Timestamp::parse(text.as_bytes()).is_none(), "{text}");
        }
    }
}
