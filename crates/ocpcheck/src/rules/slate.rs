//! Slates: runs of one task that are compared with each other.
//!
//! These are the checks within one document. `across/slates.rs` has E194 and X002 across documents.

use super::Check;
use super::digest::brief;
use super::rule::Rule;
use crate::finding::Code;
use crate::json::{Json, Path, Position, canonical};
use crate::schema::Version::V0_3;
use crate::schema::document::RUN;
use crate::schema::{Fields, shown};
use hashbrown::HashSet;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::borrow::Cow;

pub(super) static E194: Rule = Rule {
    since: V0_3,
    summary: "A run is one of its slate's `members`, and its task has the slate's `base_commit`. A preference names this \
              slate, and its `winner` is `tie` or a member. Documents that are checked together and share a `slate.id` \
              share `task.id` and the base commit.",
    mend: "Write the same slate into each of its runs, with every run's id among the members. A run of another task or \
           commit needs another slate.",
    example: &[r#""run": {"id": "r1", "slate": {"id": "s1", "members": [«|"r1", »"r2"]}}"#],
};

pub(super) static X001: Rule = Rule {
    since: V0_3,
    summary: "The `members` of a preference are members of the slate.",
    mend: "Correct the id, or add the run to the slate.",
    example: &[r#""run": {"id": "r1", "slate": {"id": "s1", "members": ["r1", "r2"]},
    "preferences": [{"id": "p1", "slate": "s1", "winner": "r1", "members": ["r1", "«r3|r2»"]}]}"#],
};

pub(super) static X002: Rule = Rule {
    since: V0_3,
    summary: "Documents that are checked together and share a `slate.id` have equal slates.",
    mend: "Write the slate once, and copy it into each of its runs.",
    example: &[
        r#"{"ocp": "0.3", "run": {"id": "r1", "slate": {"id": "s1", "members": ["r1", "r2"]}}, "nodes": [], "producer": {"name": "example", "capabilities": {}}, "privacy": {"profile": "full"}}"#,
        r#"{"ocp": "0.3", "run": {"id": "r2", "slate": {"id": "s1", "members": [«|"r1", »"r2"]}}, "nodes": [], "producer": {"name": "example", "capabilities": {}}, "privacy": {"profile": "full"}}"#,
    ],
};

/// The strings in an object's `members`, if that is an array.
fn members<'t>(object: impl Json<'t>) -> Option<HashSet<Cow<'t, [u8]>>> {
    Some(object.get("members").filter(|members| members.is_array())?.items().filter_map(Json::text).collect())
}

/// The member `key` of an object, if it is a string.
fn string<'t, J: Json<'t>>(object: Option<J>, key: &str) -> Option<J> {
    object?.get(key).filter(|value| value.text().is_some())
}

fn is_outside<'t>(members: Option<&HashSet<Cow<'t, [u8]>>>, run: impl Json<'t>) -> bool {
    members.zip(run.text()).is_some_and(|(members, run)| !members.contains(&run))
}

pub(super) fn check<'t>(run: &impl Fields<'t>, path: &Path<'_>, check: &mut Check<'_>) {
    let slate = run.get(const { RUN.slot("slate") });
    let (slate_id, slate_members) = (string(slate, "id"), slate.and_then(members));
    if let Some(id) = run.get(const { RUN.slot("id") }).filter(|&id| is_outside(slate_members.as_ref(), id)) {
        let message = format_args!("expected the run's own id, {}, among the members", shown("run.id", id));
        check.report(Code::E194, &path.key("slate").key("members"), message);
    }
    if let Some(expected) = string(slate, "base_commit")
        && let Some(found) = string(run.get(const { RUN.slot("task") }), "base_commit")
        && found.text() != expected.text()
    {
        let (expected, found) = (shown("run.slate.base_commit", expected), shown("run.task.base_commit", found));
        let message = format_args!("expected the slate's base commit, {expected}; found {found}");
        check.report(Code::E194, &path.key("task").key("base_commit"), message);
    }
    let preferences = path.key("preferences");
    for (index, preference) in run.get(const { RUN.slot("preferences") }).into_iter().flat_map(Json::items).enumerate()
    {
        let path = preferences.index(index);
        if let (Some(found), Some(expected)) = (string(Some(preference), "slate"), slate_id)
            && found.text() != expected.text()
        {
            let (expected, found) = (shown("run.slate.id", expected), shown("run.preferences.slate", found));
            let message = format_args!("expected the run's slate, {expected}; found {found}");
            check.report(Code::E194, &path.key("slate"), message);
        }
        if let Some(winner) = preference.get("winner").filter(|winner| !winner.is("tie"))
            && is_outside(members(preference).as_ref().or(slate_members.as_ref()), winner)
        {
            let winner = shown("run.preferences.winner", winner);
            let message = format_args!("expected 'tie' or one of the members, found {winner}");
            check.report(Code::E194, &path.key("winner"), message);
        }
        for (index, member) in preference.get("members").into_iter().flat_map(Json::items).enumerate() {
            if is_outside(slate_members.as_ref(), member) {
                let member = shown("run.preferences.members", member);
                let message = format_args!("expected a member of the slate, found {member}");
                check.report(Code::X001, &path.key("members").index(index), message);
            }
        }
    }
}

/// What one document says of its slate, for `Slates` to compare with the slate's first document.
/// The three values are [`brief`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Membership {
    pub slate: Box<[u8]>,
    pub task: Box<[u8]>,
    pub base_commit: Box<[u8]>,
    /// The hash of the whole slate, in strict mode.
    pub digest: Option<[u8; 32]>,
    /// The position of `run`.
    pub position: Position,
    /// What findings in later documents of the slate call this one. It is empty if the caller gave no name.
    pub name: String,
}

impl Membership {
    pub(super) fn of<'t>(run: &impl Fields<'t>, position: Position, strict: bool) -> Option<Self> {
        let slate = run.get(const { RUN.slot("slate") })?;
        let (id, task) = (string(Some(slate), "id")?, run.get(const { RUN.slot("task") }));
        Some(Self {
            slate: brief(Some(id)),
            task: brief(task.and_then(|task| task.get("id"))),
            base_commit: brief(string(task, "base_commit").or_else(|| slate.get("base_commit"))),
            digest: strict.then(|| Sha256::digest(canonical::identity(Some(slate))).into()),
            position,
            name: String::new(),
        })
    }
}
