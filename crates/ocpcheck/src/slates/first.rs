//! The first document of a slate, and how a later one may differ from it (E194, X002).

use crate::json::{Path, canonical, text};
use crate::rules::Membership;
use crate::spill::{Pack, Unpacker};
use crate::{Code, Finding};
use std::borrow::Cow;

/// A long name keeps this many characters of its start, and of its end, which has the file's name and the line.
const NAME_START: usize = 40;
const NAME_END: usize = 160;

/// The fields are those of its [`Membership`].
pub(super) struct First<'a> {
    task: &'a [u8],
    base_commit: &'a [u8],
    digest: &'a [u8],
    /// Empty if the caller gave none.
    name: &'a [u8],
}

impl<'a> First<'a> {
    pub fn pack(membership: &Membership, name: &str) -> Vec<u8> {
        let name = shortened(name);
        let fields = [&*membership.task, &membership.base_commit, digest(membership), name.as_bytes()];
        let mut packed = Vec::with_capacity(fields.iter().map(|field| field.len() + 2).sum());
        fields.iter().for_each(|field| packed.pack_bytes(field));
        packed
    }

    pub fn unpack(packed: &'a [u8]) -> Self {
        let mut fields = Unpacker(packed);
        Self { task: fields.bytes(), base_commit: fields.bytes(), digest: fields.bytes(), name: fields.bytes() }
    }

    /// Each finding, with the pattern of its path.
    pub fn differences(&self, later: &Membership) -> Vec<(Finding, String)> {
        let finding = |code, path: &Path<'_>, message| {
            let mut pattern = String::new();
            path.write_pattern(&mut pattern);
            (Finding::new(code, later.position, format!("${}", path.steps()), message), pattern)
        };
        let run = Path::Root.key("run");
        let slate = || canonical::show(&later.slate);
        let name = || match self.name {
            [] => String::new(),
            text => format!(", {}", text::Quoted { text, limit: text.len() }),
        };
        let mut findings = Vec::new();
        for (key, expected, found) in
            [("id", self.task, &*later.task), ("base_commit", self.base_commit, &*later.base_commit)]
        {
            if expected != found {
                let (expected, found) = (canonical::show(expected), canonical::show(found));
                let first = format!("the first document of slate {}{}", slate(), name());
                let message = format!("expected {expected}, as in {first}; found {found}");
                findings.push(finding(Code::E194, &run.key("task").key(key), message));
            }
        }
        if self.digest != digest(later) {
            let message = format!("expected slate {} to be the same as in its first document{}", slate(), name());
            findings.push(finding(Code::X002, &run.key("slate"), message));
        }
        findings
    }
}

fn digest(membership: &Membership) -> &[u8] {
    membership.digest.as_ref().map_or(&[], |digest| digest)
}

fn shortened(name: &str) -> Cow<'_, str> {
    let mut offsets = name.char_indices().map(|(offset, _)| offset);
    match (offsets.nth(NAME_START), offsets.nth_back(NAME_END - 1)) {
        (Some(start), Some(end)) => format!("{}…{}", &name[..start], &name[end..]).into(),
        _ => name.into(),
    }
}
