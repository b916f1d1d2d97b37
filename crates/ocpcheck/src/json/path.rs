use super::text;
use crate::limits::{SHOWN_KEY, SHOWN_PATH};
use std::fmt::Write;

/// The way from a record to a value inside it. It lives on the stack and becomes text only for a finding.
#[derive(Clone, Copy)]
pub(crate) enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a [u8]),
    Index(&'a Path<'a>, usize),
}

impl<'a> Path<'a> {
    pub fn key(&'a self, key: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Path::Key(self, key.as_ref())
    }

    pub fn index(&'a self, index: usize) -> Self {
        Path::Index(self, index)
    }

    /// The steps as `['nodes'][3]`, with no leading `$`.
    pub fn steps(&self) -> String {
        let mut steps = String::new();
        self.write(&mut steps);
        steps
    }

    /// Returns false once the text has been cut.
    fn write(&self, out: &mut String) -> bool {
        let (Path::Key(parent, _) | Path::Index(parent, _)) = self else { return true };
        if !parent.write(out) {
            return false;
        }
        if out.len() > SHOWN_PATH {
            out.push('…');
            return false;
        }
        match self {
            Path::Key(_, key) => write!(out, "[{}]", text::Quoted { text: key, limit: SHOWN_KEY }).is_ok(),
            Path::Index(_, index) => write!(out, "[{index}]").is_ok(),
            Path::Root => true,
        }
    }
}
