//! The versions of OCP, and sets of them.

use serde::{Deserialize, Serialize};
use std::ops::{BitAnd, BitOr};
use std::str::FromStr;
use strum::{Display, IntoStaticStr, VariantArray};

/// A version of OCP that ocpcheck knows. It parses from, and prints as, `"0.3"`.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    VariantArray,
)]
#[non_exhaustive]
pub enum Version {
    /// OCP 0.1.
    #[strum(to_string = "0.1")]
    V0_1,
    /// OCP 0.2.
    #[strum(to_string = "0.2")]
    V0_2,
    /// OCP 0.3.
    #[strum(to_string = "0.3")]
    V0_3,
    /// OCP 0.4.
    #[strum(to_string = "0.4")]
    V0_4,
}

impl Version {
    pub(crate) const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.as_array().unwrap();

    pub(crate) fn as_str(self) -> &'static str {
        self.into()
    }

    pub(crate) fn named(text: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|version| version.as_str().as_bytes() == text)
    }

    /// The version whose rules apply to an unknown one: the latest that its number reaches, else the first.
    pub(crate) fn ruling(text: &[u8]) -> Self {
        let integer = |digits: &[u8]| {
            let value = digits.iter().try_fold(0u64, |value, &digit| {
                Some(value.saturating_mul(10).saturating_add(char::from(digit).to_digit(10)?.into()))
            });
            value.filter(|_| !digits.is_empty())
        };
        let number = |text: &[u8]| {
            let dot = memchr::memchr(b'.', text)?;
            Some((integer(&text[..dot])?, integer(&text[dot + 1..])?))
        };
        let declared = number(text);
        Self::ALL.into_iter().rfind(|known| number(known.as_str().as_bytes()) <= declared).unwrap_or(Self::V0_1)
    }
}

/// The text names no known [`Version`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the known versions are {}", Version::ALL.map(Version::as_str).join(", "))]
#[non_exhaustive]
pub struct ParseVersionError;

impl FromStr for Version {
    type Err = ParseVersionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::named(text.as_bytes()).ok_or(ParseVersionError)
    }
}

/// A set of versions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Versions(u8);

impl Versions {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << Version::ALL.len()) - 1);

    pub const fn only(version: Version) -> Self {
        Self(1 << version as u8)
    }

    pub const fn since(version: Version) -> Self {
        Self(Self::ALL.0 & Self::ALL.0 << version as u8)
    }

    pub const fn before(version: Version) -> Self {
        Self(Self::ALL.0 & !Self::since(version).0)
    }

    /// The versions from `first` to `last`, both included.
    pub const fn between(first: Version, last: Version) -> Self {
        Self(Self::since(first).0 & (Self::before(last).0 | Self::only(last).0))
    }

    pub fn iter(self) -> impl Iterator<Item = Version> {
        Version::ALL.into_iter().filter(move |&version| self.contains(version))
    }

    pub const fn bits(self) -> u8 {
        self.0
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub const fn contains(self, version: Version) -> bool {
        self.0 >> version as u8 & 1 == 1
    }
}

impl BitAnd for Versions {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Versions {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl FromIterator<Version> for Versions {
    #[inline(always)]
    fn from_iter<I: IntoIterator<Item = Version>>(versions: I) -> Self {
        Self(versions.into_iter().fold(0, |bits, version| bits | Self::only(version).0))
    }
}
