//! Puts a departure from the schema in words, and says how to mend text that should be a timestamp.

use super::{canonical_workflow, typos};
use crate::json::{Json, Kind, Value, text};
use crate::schema::{Departure, Type, Versions, Violation, Visibility};
use std::fmt;

const TIMESTAMP: &str = "a timestamp such as 2026-01-31T09:30:00Z";

impl fmt::Display for Departure<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = match (self.value, self.violation) {
            (_, Violation::Required(name)) => return write!(out, "the required member '{name}' is missing"),
            (value, _) => value.ok_or(fmt::Error)?,
        };
        let count = if let Kind::Array(count) = value.kind() { count } else { 0 };
        let faults = || timestamp_faults(value.text().unwrap_or_default());
        let place = Visibility::of(*self.root).along(self.path);
        let found = place.show(value);
        match self.violation {
            Violation::Type { expected, or_null } => {
                write!(out, "expected {expected}{}, found {found}", if or_null { " or null" } else { "" })
            }
            Violation::Required(_) => Ok(()),
            Violation::Enum(words) => write!(out, "expected one of {}; found {found}", words.join(", ")),
            Violation::Pattern(form) => write!(out, "expected {form}; found {found}"),
            Violation::TimestampPattern => write!(out, "expected {TIMESTAMP}; found {found} ({})", faults()),
            Violation::AnyOf { alternatives: [Type::Timestamp, Type::Null], .. } if value.text().is_some() => {
                write!(out, "expected {TIMESTAMP}, or null; found {found} ({})", faults())
            }
            Violation::MinLength => write!(out, "expected at least one character, found an empty string"),
            Violation::MaxLength(max) => {
                let length = value.text().map_or(0, text::length);
                write!(out, "expected at most {max} characters, found {length}")
            }
            Violation::Minimum(min) => write!(out, "expected at least {min}, found {found}"),
            Violation::Maximum(max) => write!(out, "expected at most {max}, found {found}"),
            Violation::MinItems(min) => write!(out, "expected {min} or more items, found {count}"),
            Violation::MaxItems(max) => write!(out, "expected at most {max} items, found {count}"),
            Violation::UniqueItems(item) => {
                write!(out, "expected distinct items, found {} twice", place.item().show(item))
            }
            Violation::AnyOf { expected, alternatives } => {
                write!(out, "expected {expected}; found {found}")?;
                let meant = alternatives.iter().filter(|alternative| matches!(alternative, Type::Object(_)));
                let meant = meant.take(1 + usize::from(canonical_workflow::is_reference(value))).last();
                let meant = meant.filter(|_| value.is_object());
                match meant.and_then(|of| first_violation(of, value, self.versions, "")) {
                    Some(violation) => write!(out, " ({violation})"),
                    None => Ok(()),
                }
            }
            Violation::NotRecommended(words) => match typos::nearest_word(value.text().unwrap_or_default(), words) {
                Some(word) => write!(out, "{found} is not a recommended word; did you mean '{word}'?"),
                None => write!(out, "{found} is not one of the recommended words: {}", words.join(", ")),
            },
            Violation::Unreal => write!(out, "{found} names a date, a time or an offset that does not exist"),
        }
    }
}

/// The first way in which a value departs from a type, after `prefix` and the steps to its place.
pub(super) fn first_violation(of: &Type, value: Value<'_>, versions: Versions, prefix: &str) -> Option<String> {
    let mut first = None;
    of.judge(value, versions, |departure| {
        // Without versions, the message does not look inside another failed `anyOf`.
        let message = Departure { versions: Versions::NONE, ..*departure };
        first.get_or_insert_with(|| (departure.path.steps(), message.to_string()));
    });
    let (steps, message) = first?;
    Some(if prefix.is_empty() && steps.is_empty() { message } else { format!("{prefix}{steps}: {message}") })
}

/// The faults of `text`, each with its way out. For text that lacks the shape `2026-01-31T09:30:00.5+09:00`.
fn timestamp_faults(text: &[u8]) -> String {
    let mut reader = LooseReader { rest: text, faults: Vec::new() };
    if let Err(last) = reader.timestamp() {
        reader.faults.push(last);
    }
    reader.faults.join("; ")
}

/// What is wrong with a timestamp, and how to mend it.
type Remark = &'static str;

/// Reads a timestamp loosely, and notes each liberty that it takes. An `Err` is a fault that it cannot read past.
struct LooseReader<'a> {
    rest: &'a [u8],
    faults: Vec<Remark>,
}

impl LooseReader<'_> {
    fn timestamp(&mut self) -> Result<(), Remark> {
        let whole = self.rest;
        self.rest = str::from_utf8(whole).map_or(whole.trim_ascii(), |text| text.trim().as_bytes());
        if self.rest.is_empty() {
            return Err("it is blank: write a time, or leave out a member that is optional");
        }
        self.note(self.rest.len() < whole.len(), "white space surrounds it: remove that");
        let mut foreign = text::code_points(self.rest).filter(|&point| point > 0x7F).map(char::from_u32);
        match foreign.next() {
            Some(Some(digit)) if digit.is_numeric() => return Err("it has digits that are not ASCII: write 0 to 9"),
            Some(Some('\u{2010}'..='\u{2015}' | '\u{2212}')) => return Err("it has a typographic dash: write '-'"),
            Some(_) => return Err("it has a character that is not ASCII: format it without a locale"),
            None => {}
        }
        if is_unix_time(self.rest) {
            return Err("it looks like Unix time: convert it to a date and a time in UTC");
        }
        self.date()?;
        self.separator()?;
        self.time()?;
        self.offset()?;
        if self.rest.is_empty() { Ok(()) } else { Err("text follows the offset: remove it") }
    }

    fn date(&mut self) -> Result<(), Remark> {
        const OTHER: Remark = "it does not start with a date as year-month-day: write YYYY-MM-DD";
        match self.digits() {
            8 => self.faults.push("the date has no hyphens: write YYYY-MM-DD"),
            12 | 14 => return Err("it has no separators: write YYYY-MM-DDThh:mm:ss and an offset"),
            4 => {
                let parts = [(); 2].map(|()| (self.take(b"-/._: "), self.digits()));
                if !parts.iter().all(|part| matches!(part, (Some(_), 1 | 2))) {
                    return Err(OTHER);
                }
                self.note(parts.iter().any(|part| part.0 != Some(b'-')), "the date's parts need '-' between them");
                self.note(parts.iter().any(|part| part.1 == 1), "the month and the day need two digits each");
            }
            _ => return Err(OTHER),
        }
        Ok(())
    }

    fn separator(&mut self) -> Result<(), Remark> {
        if matches!(self.rest, [] | [b'T' | b'Z']) {
            return Err("it is only a date: add a time and an offset");
        }
        match self.take(b"Tt ") {
            Some(b'T') => {}
            Some(b't') => self.faults.push("the 't' is in lower case: write 'T'"),
            Some(_) => self.faults.push("a space separates the date and the time: write 'T'"),
            None => return Err("no 'T' follows the date: write 'T', then the time"),
        }
        Ok(())
    }

    fn time(&mut self) -> Result<(), Remark> {
        const OTHER: Remark = "the time is not hours, minutes and seconds: write hh:mm:ss";
        match self.digits() {
            4 | 6 => self.faults.push("the time has no colons: write hh:mm:ss"),
            hours @ (1 | 2) => {
                let [minutes, seconds] = [(); 2].map(|()| self.take(b":").map(|_| self.digits()));
                if !matches!((minutes, seconds), (Some(1 | 2), None | Some(1 | 2))) {
                    return Err(OTHER);
                }
                let is_short = [Some(hours), minutes, seconds].contains(&Some(1));
                self.note(is_short, "the hours, minutes and seconds need two digits each");
                self.note(seconds.is_none(), "the time has no seconds: add ':00'");
            }
            _ => return Err(OTHER),
        }
        if let Some(mark) = self.take(b".,:") {
            self.note(mark == b',', "a comma starts the fraction: write '.'");
            self.note(mark == b':', "a colon starts the fraction: write '.'");
            let is_bare = self.digits() == 0;
            self.note(is_bare, "the fraction has no digits: leave it out");
        }
        Ok(())
    }

    fn offset(&mut self) -> Result<(), Remark> {
        const OTHER: Remark = "the offset is not hours and minutes: write 'Z', +hh:mm or -hh:mm";
        let is_apart = self.rest.starts_with(b" ");
        self.rest = &self.rest[self.rest.iter().take_while(|&&byte| byte == b' ').count()..];
        let word = &self.rest[..self.rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()];
        match word {
            _ if self.rest.is_empty() => return Err("it has no offset: add 'Z' for UTC, or one such as +09:00"),
            b"" | b"Z" | b"z" => {}
            b"AM" | b"PM" | b"am" | b"pm" => return Err("it uses a 12-hour clock: write hours from 00 to 23"),
            _ => return Err("a name stands for the offset: write 'Z' for UTC, or one such as +09:00"),
        }
        let Some(sign) = self.take(b"Zz+-") else {
            // Decoding a URL's query turns '+' into a space.
            let lost_sign = is_apart && self.digits() > 0;
            return Err(if lost_sign { "the offset has no sign: write '+' or '-' for the space" } else { OTHER });
        };
        self.note(is_apart, "a space precedes the offset: remove it");
        self.note(sign == b'z', "the 'z' is in lower case: write 'Z'");
        if sign.is_ascii_alphabetic() {
            return if self.take(b"+-").is_some() { Err("it has both 'Z' and an offset: keep one") } else { Ok(()) };
        }
        match (self.digits(), self.take(b":").map(|_| self.digits())) {
            (2, Some(2)) => {}
            (4, None) => self.faults.push("the offset has no colon: write it as in +09:00"),
            (2, None) => self.faults.push("the offset has no minutes: add ':00'"),
            _ => return Err(OTHER),
        }
        if self.rest == b"Z" { Err("it has both 'Z' and an offset: keep one") } else { Ok(()) }
    }

    fn note(&mut self, applies: bool, fault: Remark) {
        self.faults.extend(applies.then_some(fault));
    }

    /// Takes the next byte if it is one of these.
    fn take(&mut self, any_of: &[u8]) -> Option<u8> {
        let (&next, rest) = self.rest.split_first().filter(|(next, _)| any_of.contains(next))?;
        self.rest = rest;
        Some(next)
    }

    /// Takes a run of digits, and gives its length.
    fn digits(&mut self) -> usize {
        let count = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.rest = &self.rest[count..];
        count
    }
}

/// Whether the text is a number with as many digits as seconds, or milli-, micro- or nanoseconds, since 1970 have.
fn is_unix_time(text: &[u8]) -> bool {
    let parts = || text.splitn(2, |&byte| byte == b'.');
    parts().flatten().all(u8::is_ascii_digit) && matches!(parts().next().map(<[u8]>::len), Some(9 | 10 | 13 | 16 | 19))
}
