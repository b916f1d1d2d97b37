//! A finding's path as keys and indexes, for code that acts on it. The path's text is only for people.

use crate::json::{Path, text};
use crate::limits::{SHOWN_KEY, SHOWN_PATH};
use crate::spill::{Pack, Unpacker};
use serde::{Deserialize, Serialize};

/// One step of the way from a document to a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step<'s> {
    /// An unescaped key. It is UTF-8, except that it may hold lone surrogates.
    Key(&'s [u8]),
    /// An index into an array.
    Index(u64),
    /// Stands last, for a key that is too long to show or the rest of a path that is.
    Omitted,
}

/// The steps of one path, packed into one allocation.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Steps(pub Box<[u8]>);

impl Steps {
    /// The steps to a `record`, given as its list and its index, and from there along a `path`.
    pub fn new(record: Option<(&str, u64)>, path: &Path<'_>) -> Self {
        let mut packed = Vec::with_capacity(64);
        if let Some((list, index)) = record {
            packed.put(&(Step::Key(list.as_bytes()), Step::Index(index)));
        }
        push_path(path, &mut packed);
        Self(packed.as_slice().into())
    }

    pub fn iter(&self) -> impl Iterator<Item = Step<'_>> + Clone {
        let mut rest = Unpacker(&self.0);
        std::iter::from_fn(move || (!rest.is_empty()).then(|| rest.take()))
    }
}

impl std::fmt::Debug for Steps {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_list().entries(self.iter()).finish()
    }
}

/// Returns false once a step has been omitted.
fn push_path(path: &Path<'_>, packed: &mut Vec<u8>) -> bool {
    let (parent, step) = match *path {
        Path::Root => return true,
        Path::Key(parent, key) if key.len() > SHOWN_KEY && text::length(key) > SHOWN_KEY => (parent, Step::Omitted),
        Path::Key(parent, key) => (parent, Step::Key(key)),
        Path::Index(parent, index) => (parent, Step::Index(index as u64)),
    };
    if !push_path(parent, packed) {
        return false;
    }
    let step = if packed.len() > SHOWN_PATH { Step::Omitted } else { step };
    packed.put(&step);
    step != Step::Omitted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_come_back_as_they_were_until_a_key_is_too_long() {
        let (key, long) = (Path::Root.key("it's"), "é".repeat(SHOWN_KEY + 1));
        let steps = Steps::new(Some(("nodes", 300)), &key.index(7));
        assert!(steps.iter().eq([Step::Key(b"nodes"), Step::Index(300), Step::Key(b"it's"), Step::Index(7)]));
        assert!(Steps::new(None, &key.key(&long).key("x")).iter().eq([Step::Key(b"it's"), Step::Omitted]));
    }
}
