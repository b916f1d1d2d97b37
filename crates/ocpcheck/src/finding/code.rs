//! The codes of the rules, and their levels.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// How much a finding weighs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Level {
    /// The document does not conform.
    Error,
    /// The document conforms, but a consumer may want to know.
    Warning,
}

/// A numbered rule: `E` and `W` codes are the specification's, `X` codes those of journals,
/// [`Options::strict`](crate::Options::strict) and [`Options::pedantic`](crate::Options::pedantic). It parses from its
/// name in any letter case, and sorts as its name does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "`Code::summary` describes each")]
#[rustfmt::skip]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(ascii_case_insensitive, parse_err_ty = ParseCodeError, parse_err_fn = unknown_code)]
pub enum Code {
    E001, E002, E003, E010, E011,
    E100, E101, E102, E103, E104,
    E110, E111, E112, E113, E114, E115, E116, E117, E118, E119,
    E120, E121, E122, E123, E124, E125,
    E130,
    E160, E161, E162, E163, E164, E165, E166, E167,
    E170, E171,
    E180, E181,
    E190, E191, E192, E193, E194, E195,
    E212, E213, E214, E215, E216, E217, E218,
    W001, W131, W132, W140, W141, W150, W180, W182, W196, W200, W219, W220,
    X001, X002, X003, X004, X005, X006,
    X007, X008, X009, X010, X011, X012,
    X013, X014, X015, X016,
}

const _: () = assert!(Code::ALL.len() <= u128::BITS as usize, "the masks of codes in policy.rs have a bit for each");

impl Code {
    /// Every code, in order.
    pub const ALL: &[Code] = Self::VARIANTS;

    /// The code's name, such as `"E115"`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// `E` codes and X013 to X015 are errors, the others warnings.
    pub fn level(self) -> Level {
        if self.as_str().starts_with('E') || self.is_of_journal_lines() { Level::Error } else { Level::Warning }
    }

    /// Whether it is one of X001 to X006, which [`Options::strict`](crate::Options::strict) adds.
    pub fn is_strict(self) -> bool {
        (Code::X001..=Code::X006).contains(&self)
    }

    /// Whether only [`Options::pedantic`](crate::Options::pedantic) reports it.
    pub fn is_pedantic(self) -> bool {
        self > Code::X006 && !self.is_of_journal_lines()
    }

    /// Whether it is one of X013 to X015, which a journal's lines show and its assembled document does not.
    #[doc(hidden)]
    pub fn is_of_journal_lines(self) -> bool {
        matches!(self, Code::X013 | Code::X014 | Code::X015)
    }
}

/// The text names no [`Code`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no rule has this code")]
#[non_exhaustive]
pub struct ParseCodeError;

fn unknown_code(_: &str) -> ParseCodeError {
    ParseCodeError
}
