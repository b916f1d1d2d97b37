//! Tells whether what is left of a document is a flow document.

use super::Header;
use crate::json::{Json, Raw};
use crate::schema::Version;

/// What `kind` and `ocp` say, as far as they have been met.
#[derive(Default)]
pub(super) struct KindAndVersion {
    says_flow: bool,
    /// The version whose rules apply.
    ruling: Option<Version>,
}

impl KindAndVersion {
    pub fn of_header(header: &Header) -> Self {
        let mut noted = Self::default();
        for (key, member) in header.members() {
            let object = [b"{", member, b"}"].concat();
            let value = str::from_utf8(key).ok().and_then(|key| Raw::object(&object).get(key));
            noted.note(key, value.map_or(&[], |value| value.bytes));
        }
        noted
    }

    /// Takes in a top-level member, in place of any earlier one with its key. A value that is no string may be empty.
    pub fn note(&mut self, key: &[u8], value: &[u8]) {
        let text = || value.starts_with(b"\"").then(|| Raw::object(value).text()).flatten().unwrap_or_default();
        match key {
            b"kind" => self.says_flow = *text() == *b"flow",
            b"ocp" => self.ruling = Some(Version::ruling(&text())),
            _ => {}
        }
    }

    /// Sorted keys put `kind` before `ocp`, so a document whose version is lost is taken at its word.
    pub fn is_flow(&self) -> bool {
        self.says_flow && self.ruling.is_none_or(|version| version >= Version::V0_4)
    }
}
