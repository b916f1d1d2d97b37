//! `2026-09-23T17:05:00.5+09:00`: the shape that the schema asks for, and the instant that it names.

use std::time::Duration;

/// A timestamp up to its minute, such as `2026-09-23T17:05`.
type Minute = [u8; 16];

/// Text that has a timestamp's shape. It need not be a real date.
#[derive(Clone, Copy)]
pub(crate) struct Timestamp<'a> {
    minute: &'a Minute,
    rest: Rest<'a>,
}

/// What follows the minute in a timestamp.
#[derive(Clone, Copy)]
struct Rest<'a> {
    second: u32,
    fraction: &'a [u8],
    /// The offset from UTC, such as `+09:00`. `None` for `Z`.
    offset: Option<&'a [u8; 6]>,
}

/// Seconds from an arbitrary origin, and nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Instant(i64, u32);

impl Instant {
    /// Seconds and nanoseconds since the start of 1970 in UTC.
    pub fn since_1970(self) -> (i64, u32) {
        (self.0 - 60 * minutes(b"1970-01-01T00:00").expect("that minute exists"), self.1)
    }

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

#[inline(always)]
fn two_digits(text: &[u8], at: usize) -> u32 {
    u32::from(text[at] & 0xF) * 10 + u32::from(text[at + 1] & 0xF)
}

#[inline(always)]
fn is_minute(minute: &Minute) -> bool {
    fits(minute, 0, b"0000-00-") & fits(minute, 8, b"00T00:00")
}

/// Minutes from an arbitrary origin. `None` for a date or time that does not exist.
#[inline]
fn minutes(minute: &Minute) -> Option<i64> {
    let [century, year, month, day, hour, minute] = [0, 2, 5, 8, 11, 14].map(|at| two_digits(minute, at));
    let year = century * 100 + year;
    let is_day = (1..=12).contains(&month) && (1..=days_in(year, month)).contains(&day);
    (year > 0 && is_day && hour < 24 && minute < 60).then(|| {
        // Counting years from March puts the leap day last.
        const DAYS_FROM_MARCH: [u32; 12] = [306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275];
        let year = year - u32::from(month <= 2);
        let days = year * 1461 / 4 - year / 100 + year / 400 + DAYS_FROM_MARCH[month as usize - 1] + day;
        i64::from(days) * 24 * 60 + i64::from(hour * 60 + minute)
    })
}

impl<'a> Rest<'a> {
    #[inline(always)]
    fn parse(text: &'a [u8]) -> Option<Self> {
        // Milliseconds in UTC are the commonest form, and one comparison finds them.
        if text.len() == 8 && fits(text, 0, b":00.000Z") {
            return Some(Self { second: two_digits(text, 1), fraction: &text[4..7], offset: None });
        }
        let [b':', b'0'..=b'9', b'0'..=b'9', rest @ ..] = text else { return None };
        let (rest, offset) = match rest {
            [rest @ .., b'Z'] => (rest, None),
            _ => rest
                .split_last_chunk()
                .filter(|(_, offset)| is_offset(offset))
                .map(|(rest, offset)| (rest, Some(offset)))?,
        };
        let fraction = match rest {
            [] => rest,
            [b'.', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) => digits,
            _ => return None,
        };
        Some(Self { second: two_digits(text, 1), fraction, offset })
    }

    #[inline(always)]
    fn instant(self, mut minutes: i64) -> Option<Instant> {
        if let Some(offset) = self.offset {
            let east = Some(two_digits(offset, 1) * 60 + two_digits(offset, 4)).filter(|&east| east < 24 * 60)?;
            minutes += if offset[0] == b'-' { i64::from(east) } else { -i64::from(east) };
        }
        let nanoseconds = match *self.fraction {
            [] => 0,
            [a, b, c] => (two_digits(&[a, b], 0) * 10 + u32::from(c & 0xF)) * 1_000_000,
            _ => (0..9).fold(0, |sum, at| sum * 10 + self.fraction.get(at).map_or(0, |digit| u32::from(digit & 0xF))),
        };
        (self.second < 60).then_some(Instant(minutes * 60 + i64::from(self.second), nanoseconds))
    }
}

impl<'a> Timestamp<'a> {
    #[inline(always)]
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let (minute, rest) = text.split_first_chunk().filter(|(minute, _)| is_minute(minute))?;
        Some(Self { minute, rest: Rest::parse(rest)? })
    }

    /// The instant that the timestamp names. `None` for a date or time that does not exist, and for an offset of a day or more.
    #[inline(always)]
    pub fn instant(self) -> Option<Instant> {
        self.rest.instant(minutes(self.minute)?)
    }

    /// Whether the time exists. [`instant`](Self::instant) is laxer: it reads an offset of `+00:99` as the reference does.
    pub fn is_real(self) -> bool {
        self.instant().is_some() && self.rest.offset.is_none_or(|offset| two_digits(offset, 4) < 60)
    }
}

/// Reads timestamps one after another. In a long log, most fall in the minute of the one before.
#[derive(Default)]
pub(crate) struct Instants {
    minute: Minute,
    minutes: Option<i64>,
}

impl Instants {
    /// The instant that a text names, as by [`Timestamp::parse`] and then [`Timestamp::instant`].
    #[inline(always)]
    pub fn of(&mut self, text: &[u8]) -> Option<Instant> {
        let (minute, rest) = text.split_first_chunk()?;
        if *minute != self.minute {
            *self = Self { minute: *minute, minutes: is_minute(minute).then(|| minutes(minute)).flatten() };
        }
        Rest::parse(rest)?.instant(self.minutes?)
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
        let instant = Timestamp::parse(text.as_bytes()).expect(text).instant();
        let mut instants = Instants::default();
        instants.of(b"2026-01-01T00:00:30+01:00");
        assert_eq!([(); 2].map(|()| instants.of(text.as_bytes())), [instant; 2], "{text}");
        instant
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
