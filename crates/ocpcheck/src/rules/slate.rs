//! Slates: runs of one task that are compared with each other.

use super::Check;
use super::rule::Rule;
use crate::finding::{Code, Finding};
use crate::json::{Path, Position, Value, canonical};
use crate::limits::SHOWN_VALUE;
use crate::schema::Version::V0_3;
use hashbrown::{HashMap, HashSet};
use sha2::{Digest, Sha256};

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
fn members(object: Value<'_>) -> Option<HashSet<&[u8]>> {
    Some(object.get("members").filter(|members| members.is_array())?.items().filter_map(Value::text).collect())
}

/// A member that is a string.
fn string<'t>(object: Option<Value<'t>>, key: &str) -> Option<Value<'t>> {
    object?.get(key).filter(|value| value.text().is_some())
}

fn is_outside(members: Option<&HashSet<&[u8]>>, run: Value<'_>) -> bool {
    members.zip(run.text()).is_some_and(|(members, run)| !members.contains(run))
}

pub(super) fn check(run: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) {
    let slate = run.get("slate");
    let (slate_id, slate_members) = (string(slate, "id"), slate.and_then(members));
    if let Some(id) = run.get("id").filter(|&id| is_outside(slate_members.as_ref(), id)) {
        let message = format_args!("expected the run's own id, {id}, among the members");
        check.report(Code::E194, &path.key("slate").key("members"), message);
    }
    if let (Some(found), Some(expected)) = (string(run.get("task"), "base_commit"), string(slate, "base_commit"))
        && found.text() != expected.text()
    {
        let message = format_args!("expected the slate's base commit, {expected}; found {found}");
        check.report(Code::E194, &path.key("task").key("base_commit"), message);
    }
    let preferences = path.key("preferences");
    for (index, preference) in run.get_items("preferences").enumerate() {
        let path = preferences.index(index);
        if let (Some(found), Some(expected)) = (string(Some(preference), "slate"), slate_id)
            && found.text() != expected.text()
        {
            check.report(
                Code::E194,
                &path.key("slate"),
                format_args!("expected the run's slate, {expected}; found {found}"),
            );
        }
        if let Some(winner) = preference.get("winner").filter(|winner| !winner.is("tie"))
            && is_outside(members(preference).as_ref().or(slate_members.as_ref()), winner)
        {
            let message = format_args!("expected 'tie' or one of the members, found {winner}");
            check.report(Code::E194, &path.key("winner"), message);
        }
        for (index, member) in preference.get_items("members").enumerate() {
            if is_outside(slate_members.as_ref(), member) {
                let message = format_args!("expected a member of the slate, found {member}");
                check.report(Code::X001, &path.key("members").index(index), message);
            }
        }
    }
}

/// A value in little space: a long one keeps its start, for messages, and a SHA-256 of the whole.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Brief(Box<[u8]>);

impl Brief {
    fn of(value: Option<Value<'_>>) -> Self {
        let mut bytes = value.and_then(Value::text).map_or_else(|| canonical::identity(value), <[u8]>::to_vec);
        const SHOWN: usize = 4 * SHOWN_VALUE + 4;
        if bytes.len() > SHOWN {
            let digest = Sha256::digest(&bytes);
            bytes.splice(SHOWN.., digest);
        }
        Self(bytes.into())
    }

    fn show(&self) -> String {
        canonical::show(&self.0)
    }
}

/// What documents of one slate must agree on.
#[derive(Clone)]
struct Shared {
    task: Brief,
    base_commit: Brief,
    /// Of the whole slate, in strict mode.
    digest: Option<[u8; 32]>,
}

/// What one document says of its slate.
pub(crate) struct Membership {
    slate: Brief,
    shared: Shared,
    /// Of `run`.
    position: Position,
}

impl Membership {
    pub(super) fn of(run: Value<'_>, position: Position, strict: bool) -> Option<Self> {
        let (slate, task) = (run.get("slate"), run.get("task"));
        let id = string(slate, "id")?;
        let shared = Shared {
            task: Brief::of(task.and_then(|task| task.get("id"))),
            base_commit: Brief::of(string(task, "base_commit").or(slate?.get("base_commit"))),
            digest: strict.then(|| Sha256::digest(canonical::identity(slate)).into()),
        };
        Some(Self { slate: Brief::of(Some(id)), shared, position })
    }
}

/// The first document of each slate.
#[derive(Default)]
pub(crate) struct Firsts {
    by_slate: HashMap<Brief, Box<Shared>>,
    pub bytes: usize,
}

impl Firsts {
    /// Compares a document with the first of its slate. Returns `None` if it is the first and `room` cannot hold it.
    pub fn compare(&mut self, membership: Membership, room: usize) -> Option<Vec<Finding>> {
        let Membership { slate, shared, position } = membership;
        let Some(first) = self.by_slate.get(&slate) else {
            // With four allocations, and a slot in a table that is growing.
            let bytes = self.bytes + slate.0.len() + shared.task.0.len() + shared.base_commit.0.len() + 224;
            (bytes <= room).then(|| self.by_slate.insert(slate, Box::new(shared)))?;
            self.bytes = bytes;
            return Some(Vec::new());
        };
        let mut findings = Vec::new();
        let slate = slate.show();
        for (key, expected, found) in
            [("id", &first.task, &shared.task), ("base_commit", &first.base_commit, &shared.base_commit)]
        {
            if expected != found {
                let (expected, found) = (expected.show(), found.show());
                let message = format!("expected {expected}, as in the first document of slate {slate}; found {found}");
                findings.push(Finding::new(Code::E194, position, format!("$['run']['task']['{key}']"), message));
            }
        }
        if first.digest != shared.digest {
            let message = format!("expected slate {slate} to be the same as in its first document");
            findings.push(Finding::new(Code::X002, position, "$['run']['slate']".into(), message));
        }
        Some(findings)
    }
}
