//! A path that a user asks for.

use crate::finding::read_key;
use crate::json::text;
use std::ops::Range;
use std::{fmt, str::FromStr};

/// A path as a report or a pattern spells it, in which an index may be a range.
///
/// `$['edges'][7]` and `edges[7]` are the same. `events[100:105]` excludes its end, and either end may be left out.
/// `events[*].at` has every index. The document itself is `$`. It prints as it was spelt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    spelling: String,
    pub(super) steps: Vec<Choice>,
}

/// What one step of a [`Selector`] takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Choice {
    /// The members with this unescaped key.
    Key(Vec<u8>),
    Indexes(Range<u64>),
}

impl fmt::Display for Selector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.spelling)
    }
}

/// The text is no [`Selector`]. The message says what was expected, and at which character.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}; a path looks like $['edges'][7], events[100:105].at or run.ext['dagr.x']")]
pub struct ParseSelectorError(String);

/// What was expected, and the rest of the text from that place on.
type Mismatch<'t> = (&'static str, &'t str);

impl FromStr for Selector {
    type Err = ParseSelectorError;

    fn from_str(whole: &str) -> Result<Self, Self::Err> {
        let (mut rest, mut steps) = (whole.strip_prefix('$').unwrap_or(whole), Vec::new());
        while !rest.is_empty() || whole.is_empty() {
            let (step, after) = step(rest, rest == whole).map_err(|(what, rest)| {
                let column = whole[..whole.len() - rest.len()].chars().count() + 1;
                let found = if rest.is_empty() { "the end".into() } else { text::quoted(rest).to_string() };
                ParseSelectorError(format!("expected {what} at column {column}, found {found}"))
            })?;
            steps.push(step);
            rest = after;
        }
        Ok(Self { spelling: whole.into(), steps })
    }
}

fn step(text: &str, is_first: bool) -> Result<(Choice, &str), Mismatch<'_>> {
    match text.strip_prefix('[') {
        Some(inside) if !inside.starts_with(['\'', '"']) => {
            let (indexes, rest) = indexes(inside)?;
            Ok((indexes, rest.strip_prefix(']').ok_or(("']'", rest))?))
        }
        _ => read_key(text, is_first).map(|(key, rest)| (Choice::Key(key), rest)).map_err(|what| (what, text)),
    }
}

fn indexes(text: &str) -> Result<(Choice, &str), Mismatch<'_>> {
    if let Some(rest) = text.strip_prefix('*') {
        return Ok((Choice::Indexes(0..u64::MAX), rest));
    }
    let (start, rest) = number(text)?;
    let Some(after_colon) = rest.strip_prefix(':') else {
        let index = start.ok_or(("an index from 0, a range, * or a quoted key", text))?;
        return Ok((Choice::Indexes(index..index.saturating_add(1)), rest));
    };
    let (end, rest) = number(after_colon)?;
    let range = start.unwrap_or(0)..end.unwrap_or(u64::MAX);
    if range.end < range.start {
        return Err(("an end that is not before the start", after_colon));
    }
    Ok((Choice::Indexes(range), rest))
}

/// Reads the digits that start the text, if there are any.
fn number(text: &str) -> Result<(Option<u64>, &str), Mismatch<'_>> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let number = (!digits.is_empty()).then(|| digits.parse().map_err(|_| ("a smaller index", text))).transpose()?;
    Ok((number, rest))
}
