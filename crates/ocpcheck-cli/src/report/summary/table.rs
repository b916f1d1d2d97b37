//! Adds up causes over any number of documents, in bounded memory.
//!
//! Users' keys make the number of causes unbounded. One that finds no room when it first comes never finds any, and is
//! counted under its code and the pattern `*`. So every count is exact.

use crate::report::Row;
use ocpcheck::{Cause, Code, Level};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The memory for the causes of one code. Each code has its own, so that a flood of one does not crowd out another.
const BYTES_PER_CODE: usize = 1 << 20;
/// The memory for the causes in one object, whose keys must not crowd out the other causes of their code.
const BYTES_PER_OBJECT: usize = BYTES_PER_CODE / 2;
/// What a cause takes beside its text.
const OVERHEAD: usize = 320;
const REST: &str = "*";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub code: Code,
    pub pattern: String,
    pub constraint: Option<String>,
}

pub struct Tally {
    pub count: u64,
    pub documents: u64,
    /// The place and the message of the first finding.
    pub example: String,
    /// The number of the last row that was counted in `documents`.
    last_row: u64,
}

#[derive(Default)]
struct UsedMemory {
    bytes: usize,
    by_object: BTreeMap<String, usize>,
}

#[derive(Default)]
pub struct Table {
    tallies: BTreeMap<Key, Tally>,
    used: BTreeMap<Code, UsedMemory>,
    rows: u64,
}

/// Names the object that a cause is in: the pattern before its first quoted key, or else before its last key.
fn object(pattern: &str) -> &str {
    let quoted = pattern.find(['\'', '"']).map(|quote| quote.saturating_sub(1));
    &pattern[..quoted.or_else(|| pattern.rfind('.')).unwrap_or(0)]
}

fn example(row: &Row<'_>, cause: &Cause) -> String {
    let first = row.first(cause);
    let id = first.record_id.map(|id| format!(" (id {id:?})")).unwrap_or_default();
    format!("{}:{}:{}{id}: {}", row.document.file(), first.position.line, first.position.column, first.message)
}

impl Table {
    pub fn add(&mut self, row: &Row<'_>) {
        self.rows += 1;
        for cause in row.report.causes() {
            let mut key =
                Key { code: cause.code, pattern: cause.pattern.clone(), constraint: cause.constraint.clone() };
            if !self.tallies.contains_key(&key) && !self.make_room(row, cause) {
                key = Key { code: cause.code, pattern: REST.into(), constraint: None };
            }
            let new = || Tally { count: 0, documents: 0, example: example(row, cause), last_row: 0 };
            let tally = self.tallies.entry(key).or_insert_with(new);
            tally.count += cause.count;
            tally.documents += u64::from(std::mem::replace(&mut tally.last_row, self.rows) != self.rows);
        }
    }

    fn make_room(&mut self, row: &Row<'_>, cause: &Cause) -> bool {
        let (used, object) = (self.used.entry(cause.code).or_default(), object(&cause.pattern));
        if used.bytes >= BYTES_PER_CODE || used.by_object.get(object).is_some_and(|&bytes| bytes >= BYTES_PER_OBJECT) {
            return false;
        }
        let bytes = OVERHEAD + cause.pattern.len() + object.len() + example(row, cause).len();
        used.bytes += bytes;
        *used.by_object.entry(object.into()).or_default() += bytes;
        true
    }

    pub fn largest_first(&self) -> Vec<(&Key, &Tally)> {
        let mut causes: Vec<_> = self.tallies.iter().collect();
        causes.sort_by_key(|(_, tally)| Reverse(tally.count));
        causes
    }

    pub fn count(&self, level: Level) -> u64 {
        self.tallies.iter().filter(|(key, _)| key.code.level() == level).map(|(_, tally)| tally.count).sum()
    }

    pub fn memory(&self) -> u64 {
        self.used.values().map(|used| used.bytes as u64).sum()
    }
}
