//! Which findings the caller wants: the cap, the codes, and the patterns to ignore as a user writes them.

use super::types::{ANY, split_key};
use super::{Bucket, Code, Condition, KnownCauses};
use crate::json::{Path, text};
use crate::schema::Version;
use std::{fmt, str::FromStr};

/// The options that concern the collection of findings.
///
/// It is aligned, so that it shares no cache line with its count of references, which each document changes.
#[derive(Debug)]
#[repr(align(64))]
pub(crate) struct Policy {
    /// How many findings of each code are listed.
    pub cap: u64,
    pub fail_fast: bool,
    pub expected: Option<Version>,
    /// A bit for each code that is reported.
    pub codes: u128,
    /// The causes that are left out of codes that are reported.
    pub ignored: Vec<(Code, Pattern)>,
    pub known: KnownCauses,
}

impl Policy {
    /// How many findings of this code are listed. E001 is listed under any cap.
    pub(super) fn cap_of(&self, code: Code) -> u64 {
        self.cap.max((code == Code::E001).into())
    }

    /// Whether the cause with this `key` is ignored.
    pub(super) fn ignores(&self, code: Code, key: &str) -> bool {
        self.ignored.iter().any(|(ignored, Pattern(pattern))| *ignored == code && pattern == split_key(key).0)
    }
}

/// Which findings can still matter.
#[derive(Clone, Copy)]
pub(crate) struct Filter {
    /// A bit for each code that is reported.
    pub codes: u128,
    pub possible: Condition,
    /// The cases that the bytes yet to be read leave open. They only spare work: no finding is certain any sooner.
    pub foreseen: Condition,
}

impl Filter {
    #[inline]
    pub fn admits(self, bucket: Bucket) -> bool {
        self.codes >> bucket.code as u8 & 1 == 1 && bucket.condition.overlaps(self.possible & self.foreseen)
    }
}

/// A path with each index as `*`, such as `events[*].at` or `run.ext['dagr.x']`. The document itself is `$`, and `*`
/// alone stands for every pattern. It parses from what a [`Cause`](crate::Cause) has, and prints as that.
///
/// ```
/// let pattern: ocpcheck::Pattern = r#"$["run"].ext["dagr.x"]"#.parse()?;
/// assert_eq!(pattern.to_string(), "run.ext['dagr.x']");
/// # Ok::<(), ocpcheck::ParsePatternError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern(String);

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.0)
    }
}

/// The text is no [`Pattern`], or no [`Ignored`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParsePatternError(String);

impl FromStr for Pattern {
    type Err = ParsePatternError;

    fn from_str(whole: &str) -> Result<Self, Self::Err> {
        if matches!(whole, ANY | "$") {
            return Ok(Self(whole.into()));
        }
        let (mut rest, mut out) = (whole.strip_prefix('$').unwrap_or(whole), String::new());
        loop {
            let place = if rest.is_empty() { "the end".into() } else { text::quoted(rest).to_string() };
            let example = "a pattern looks like events[*].at or run.ext['dagr.x']";
            let expected = |what: &str| ParsePatternError(format!("expected {what} at {place}; {example}"));
            if let Some(after) = rest.strip_prefix("[*]") {
                Path::Root.index(0).write_pattern(&mut out);
                rest = after;
            } else if rest == "…" && !out.is_empty() {
                return Ok(Self(out + rest));
            } else {
                let is_bracketed = rest.starts_with('[');
                let (key, after) = read_key(rest, rest == whole)
                    .map_err(|what| expected(if is_bracketed { "[*], or a quoted key in brackets," } else { what }))?;
                // A key that was shortened has lost the quotes that decided which kind it is written in.
                let spelling = &rest[..rest.len() - after.len()];
                if text::length(&key) > crate::limits::SHOWN_KEY && key.ends_with("…".as_bytes()) {
                    // Reports for people escape what a CI runner would take for a command.
                    out += &spelling.replace(r"##\x5b", "##[");
                } else {
                    Path::Root.key(&key).write_pattern(&mut out);
                }
                rest = after;
            }
            if rest.is_empty() {
                return Ok(Self(out));
            }
        }
    }
}

/// Findings to leave out: all of a code, or those whose path has a pattern, whatever their constraint. It parses from, and
/// prints as, `CODE` or `CODE:PATTERN`.
///
/// ```
/// let mut options = ocpcheck::Options::default();
/// options.ignore = vec![ocpcheck::Code::W200.into(), "E010:events[*].at".parse()?];
/// # Ok::<(), ocpcheck::ParsePatternError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ignored {
    pub(crate) code: Code,
    /// `None` stands for every pattern.
    pub(crate) pattern: Option<Pattern>,
}

impl From<Code> for Ignored {
    fn from(code: Code) -> Self {
        Self { code, pattern: None }
    }
}

impl fmt::Display for Ignored {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.code)?;
        self.pattern.iter().try_for_each(|pattern| write!(out, ":{pattern}"))
    }
}

impl FromStr for Ignored {
    type Err = ParsePatternError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (code, pattern) = text.split_once(':').unwrap_or((text, ANY));
        let refusal = match (code.trim().parse(), pattern.trim()) {
            (Ok(Code::E001), _) => "E001 cannot be ignored: it means that the document was not checked".into(),
            (Ok(code), ANY) => return Ok(code.into()),
            (Ok(code), pattern) => return Ok(Self { code, pattern: Some(pattern.parse()?) }),
            (Err(error), _) => format!(
                "{error}; `ocpcheck explain` lists them all. Give CODE or CODE:PATTERN, such as 'E010:events[*].at'"
            ),
        };
        Err(ParsePatternError(refusal))
    }
}

/// Reads the step `.name` or `['key']` of a path, whose first step needs no dot. Returns the key and what follows, or
/// else what was expected.
pub(crate) fn read_key(text: &str, is_first: bool) -> Result<(Vec<u8>, &str), &'static str> {
    if let Some(inside) = text.strip_prefix('[') {
        return quoted(inside).ok_or("a quoted key in brackets");
    }
    let name = text.strip_prefix('.').or(is_first.then_some(text)).ok_or("'.' or '['")?;
    let length = name.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    if length == 0 || name.as_bytes()[0].is_ascii_digit() {
        return Err("a name, or ['key'] for any other key,");
    }
    Ok((name.as_bytes()[..length].into(), &name[length..]))
}

/// Reads a key as [`text::Quoted`] writes it, and the bracket after it. Returns the key and what follows.
fn quoted(text: &str) -> Option<(Vec<u8>, &str)> {
    let (mut chars, mut key) = (text.chars(), Vec::new());
    let quote = chars.next().filter(|quote| matches!(quote, '\'' | '"'))?;
    loop {
        let point = match chars.next()? {
            end if end == quote => return Some((key, chars.as_str().strip_prefix(']')?)),
            '\\' => match chars.next()? {
                't' => 0x09,
                'n' => 0x0A,
                'r' => 0x0D,
                itself @ ('\\' | '\'' | '"') => itself.into(),
                kind => {
                    let digits = [('x', 2), ('u', 4), ('U', 8)].into_iter().find(|&(letter, _)| letter == kind)?.1;
                    let point = (0..digits).try_fold(0, |point, _| Some(point << 4 | chars.next()?.to_digit(16)?))?;
                    Some(point).filter(|&point| point <= char::MAX.into())?
                }
            },
            plain => plain.into(),
        };
        text::push_code_point(point, &mut key);
    }
}
