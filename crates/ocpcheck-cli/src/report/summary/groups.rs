//! `--group-by`: divides the documents by who wrote them, or when.

use crate::report::Row;
use crate::report::wording::unquoted;
use crate::safe;
use std::collections::btree_map::{BTreeMap, Entry};
use time::OffsetDateTime;

/// The documents of any further group count in one, `*`.
const MAX_GROUPS: usize = 1000;
/// What a group takes beside its text.
const OVERHEAD: usize = 256;

/// What `--group-by` takes. A doc comment on a variant would spread all of `--help` over twice the lines.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum GroupKey {
    Producer,
    Day,
    Ocp,
    Flow,
}

/// What a document has for one key: a name or a day, and a version. Either may be missing.
type Value = [Option<String>; 2];

impl GroupKey {
    fn value(self, row: &Row<'_>) -> Value {
        let Some(identity) = row.report.identity() else { return Value::default() };
        let value = match self {
            GroupKey::Producer => {
                identity.producer().map(|it| [it.name(), it.version()].map(|it| it.map(String::from)))
            }
            GroupKey::Flow => {
                identity.flow().map(|it| [it.id().map(String::from), it.version().map(|version| version.to_string())])
            }
            GroupKey::Ocp => Some([row.report.ocp_json().map(unquoted), None]),
            GroupKey::Day => {
                let time =
                    identity.start_time().and_then(|(seconds, _)| OffsetDateTime::from_unix_timestamp(seconds).ok());
                Some([time.map(|time| time.date().to_string()), None])
            }
        };
        value.unwrap_or_default()
    }

    /// Such as `producer loopmath 0.3.2`.
    fn label(self, [name, version]: &Value) -> String {
        let key = match self {
            GroupKey::Producer => "producer",
            GroupKey::Day => "day",
            GroupKey::Ocp => "ocp",
            GroupKey::Flow => "flow",
        };
        let words: Vec<_> = [key, name.as_deref().unwrap_or("-")].into_iter().chain(version.as_deref()).collect();
        safe::line(&words.join(" ")).into()
    }
}

pub struct Group {
    /// Tells the group's causes from those of other groups.
    pub number: usize,
    pub documents: u64,
    pub failed: u64,
}

pub struct Groups {
    keys: Vec<GroupKey>,
    named: BTreeMap<Vec<Value>, Group>,
    /// The documents that found no room for a group of their own.
    rest: Group,
    pub memory: usize,
}

impl Groups {
    pub fn new(given: &[GroupKey]) -> Self {
        let keys =
            given.iter().enumerate().filter(|&(at, key)| !given[..at].contains(key)).map(|(_, &key)| key).collect();
        Self { keys, named: BTreeMap::new(), rest: Group { number: MAX_GROUPS, documents: 0, failed: 0 }, memory: 0 }
    }

    /// Counts a document, and returns the number of its group.
    pub fn add(&mut self, row: &Row<'_>) -> usize {
        let (values, number): (Vec<_>, _) = (self.keys.iter().map(|key| key.value(row)).collect(), self.named.len());
        let group = match self.named.entry(values) {
            Entry::Occupied(group) => group.into_mut(),
            Entry::Vacant(_) if number == MAX_GROUPS => &mut self.rest,
            Entry::Vacant(place) => {
                self.memory += OVERHEAD + place.key().iter().flatten().flatten().map(String::len).sum::<usize>();
                place.insert(Group { number, documents: 0, failed: 0 })
            }
        };
        group.documents += 1;
        group.failed += u64::from(!row.report.is_ok());
        group.number
    }

    /// Each group with its label, in the order of their values, and `*` last.
    pub fn labelled(&self) -> impl Iterator<Item = (String, &Group)> {
        let label = |values: &[Value]| {
            self.keys.iter().zip(values).map(|(key, value)| key.label(value)).collect::<Vec<_>>().join(", ")
        };
        let rest = (self.rest.documents > 0).then(|| ("*".into(), &self.rest));
        self.named.iter().map(move |(values, group)| (label(values), group)).chain(rest)
    }
}
