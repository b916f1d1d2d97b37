//! Counts findings by cause, exactly and in bounded memory.
//!
//! Users' keys make the number of causes unbounded. Those that are kept apart are the first in an order that does not
//! depend on when their findings arrive, so threads, spilling and the order of the members cannot change the report.

use super::types::{ANY, join_key, split_key};
use super::{Code, Finding};
use crate::limits::{CAUSE_BYTES, MAX_CAUSES};
use crate::schema::document::is_field_name;
use hashbrown::HashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The findings of a document that share a code, a pattern and a constraint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// The rule.
    pub code: Code,
    /// See [`Pattern`](crate::Pattern). It is `*` for the rest of a code's findings, past 1,000 causes.
    pub pattern: String,
    /// For E010, the schema's keyword, such as `maxLength`, or `required:NAME`.
    pub constraint: Option<String>,
    /// The exact number of findings.
    pub count: u64,
    /// The first finding of the cause.
    pub first: Finding,
}

impl Cause {
    pub(super) fn new(key: &str, count: u64, first: Finding) -> Self {
        let (pattern, constraint) = split_key(key);
        Self { code: first.code, pattern: pattern.into(), constraint: constraint.map(str::to_owned), count, first }
    }

    pub(super) fn key(&self) -> String {
        join_key(&self.pattern, self.constraint.as_deref())
    }

    /// What the report sorts causes by.
    fn order(&self) -> (Reverse<u64>, Code, &str, Option<&str>) {
        (Reverse(self.count), self.code, &self.pattern, self.constraint.as_deref())
    }
}

/// The number of findings of one cause, or of the rest, and the first of them.
#[derive(Default)]
pub(super) struct Group {
    pub count: u64,
    first: Option<Finding>,
}

impl Group {
    /// Whether a finding at this offset may be the first.
    pub fn may_start_at(&self, offset: u64) -> bool {
        self.first.as_ref().is_none_or(|first| offset <= first.position.offset)
    }

    /// Keeps the finding if it is the first so far.
    pub fn offer(&mut self, finding: &Finding) {
        if self.first.as_ref().is_none_or(|first| finding.order() < first.order()) {
            self.first = Some(finding.clone());
        }
    }

    pub fn merge(&mut self, other: Group) {
        self.count += other.count;
        self.first =
            self.first.take().into_iter().chain(other.first).min_by(|left, right| left.order().cmp(&right.order()));
    }
}

/// Among the causes of one code, those that rank lowest are kept apart: first those whose keys are all the schema's.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Rank<K> {
    has_users_key: bool,
    key: K,
}

fn rank<K: AsRef<str>>(key: K) -> Rank<K> {
    let steps = split_key(key.as_ref()).0.split('.').map(|step| step.trim_end_matches("[*]"));
    Rank { has_users_key: !steps.filter(|&step| step != "$").all(is_field_name), key }
}

/// The causes of one bucket, or of one code.
#[derive(Default)]
pub(super) struct Causes {
    apart: HashMap<Box<str>, Group>,
    /// The total length of the keys in `apart`.
    bytes: usize,
    /// Causes from this rank on count among the rest.
    cutoff: Option<Rank<Box<str>>>,
    rest: Group,
}

impl Causes {
    fn is_cut_off(&self, key: &str) -> bool {
        self.cutoff
            .as_ref()
            .is_some_and(|cutoff| rank(key) >= Rank { has_users_key: cutoff.has_users_key, key: &*cutoff.key })
    }

    /// The group in which a cause is counted, unless it would be a new one.
    pub fn get(&self, key: &str) -> Option<&Group> {
        self.apart.get(key).or_else(|| self.is_cut_off(key).then_some(&self.rest))
    }

    /// Changes the group in which a cause is counted.
    #[inline]
    pub fn update<T>(&mut self, key: &str, change: impl FnOnce(&mut Group) -> T) -> T {
        if let Some(group) = self.apart.get_mut(key) {
            return change(group);
        }
        if self.is_cut_off(key) {
            return change(&mut self.rest);
        }
        let changed = change(self.apart.entry(key.into()).or_default());
        self.bytes += key.len();
        // Trimming takes a sort, so it waits until there is a quarter more than is kept.
        if self.apart.len() > MAX_CAUSES / 4 * 5 || self.bytes > CAUSE_BYTES / 4 * 5 {
            let kept = self.trim();
            self.bytes = kept.iter().map(|(rank, _)| rank.key.len()).sum();
            self.apart.extend(kept.into_iter().map(|(rank, group)| (rank.key, group)));
        }
        changed
    }

    /// Takes back a cause that [`list`] has given.
    pub fn restore(&mut self, cause: Cause) {
        let (key, group) = (cause.key(), Group { count: cause.count, first: Some(cause.first) });
        if key == ANY { self.rest.merge(group) } else { self.update(&key, |earlier| earlier.merge(group)) }
    }

    /// Takes out the causes that are within the limits, by rank, and adds the others to the rest.
    fn trim(&mut self) -> Vec<(Rank<Box<str>>, Group)> {
        let mut ranked: Vec<_> = self.apart.drain().map(|(key, group)| (rank(key), group)).collect();
        ranked.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
        let mut bytes = 0;
        let fits = |(rank, _): &&(Rank<Box<str>>, Group)| {
            bytes += rank.key.len();
            bytes <= CAUSE_BYTES && self.cutoff.as_ref().is_none_or(|cutoff| rank < cutoff)
        };
        let count = ranked.iter().take(MAX_CAUSES).take_while(fits).count();
        for (rank, group) in ranked.drain(count..) {
            self.cutoff = self.cutoff.take().into_iter().chain([rank]).min();
            self.rest.merge(group);
        }
        ranked
    }

    fn merge(&mut self, other: Causes) {
        other.apart.into_iter().for_each(|(key, group)| self.apart.entry(key).or_default().merge(group));
        self.cutoff = self.cutoff.take().into_iter().chain(other.cutoff).min();
        self.rest.merge(other.rest);
    }
}

/// A document's causes, largest first, from those of the buckets that hold.
pub(super) fn list(buckets: impl Iterator<Item = (Code, Causes)>) -> Vec<Cause> {
    let mut by_code = BTreeMap::<Code, Causes>::new();
    buckets.for_each(|(code, causes)| by_code.entry(code).or_default().merge(causes));
    // The codes take turns, so that a flood of causes of one does not hide those of another.
    let mut candidates = Vec::new();
    for (&code, causes) in &mut by_code {
        let turns = causes.trim().into_iter().enumerate();
        candidates.extend(turns.map(|(turn, (rank, group))| ((rank.has_users_key, turn, code), rank.key, group)));
    }
    candidates.sort_unstable_by_key(|&(turn, ..)| turn);
    for ((.., code), _, group) in candidates.split_off(candidates.len().min(MAX_CAUSES)) {
        by_code.entry(code).or_default().rest.merge(group);
    }
    let rests = by_code.into_values().map(|causes| (ANY.into(), causes.rest));
    let groups = candidates.into_iter().map(|(_, key, group)| (key, group)).chain(rests);
    let mut causes: Vec<_> =
        groups.filter_map(|(key, group)| Some(Cause::new(&key, group.count, group.first?))).collect();
    causes.sort_unstable_by(|left, right| left.order().cmp(&right.order()));
    causes
}
