//! Adds up causes over any number of documents, in bounded memory.
//!
//! Users' keys make the number of causes unbounded. One that finds no room when it first comes never finds any, and is
//! counted under its code and the pattern `*`. So every count is exact.

use crate::report::Row;
use ocpcheck::{Cause, Code};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The memory for the causes of one code. Each code has its own, so that a flood of one does not crowd out another.
const BYTES_PER_CODE: usize = 1 << 20;
/// The memory for the causes in one object, whose keys must not crowd out the other causes of their code.
const BYTES_PER_OBJECT: usize = BYTES_PER_CODE / 2;
/// What a cause takes beside its text.
const OVERHEAD: usize = 320;
/// What the two times of a group's cause take.
const SPAN: usize = 160;
const REST: &str = "*";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// The number of the documents' group, if the summary is divided.
    pub group: Option<usize>,
    pub code: Code,
    pub pattern: String,
    pub constraint: Option<String>,
}

pub struct Tally {
    pub count: u64,
    pub documents: u64,
    /// The place of the first finding, with its message unless the summary is divided.
    pub example: String,
    /// The earliest and the latest `started_at` of the documents, if the summary is divided.
    pub span: Option<Box<[Start; 2]>>,
    /// The number of the last row that was counted in `documents`.
    last_row: u64,
}

/// A `started_at`: its instant, and its text.
pub type Start = ((i64, u32), String);

impl Tally {
    fn add_start(&mut self, start: &Start) {
        let [earliest, latest] = &mut **self.span.get_or_insert_with(|| Box::new([start.clone(), start.clone()]));
        if start < earliest {
            earliest.clone_from(start);
        } else if start > latest {
            latest.clone_from(start);
        }
    }
}

#[derive(Default)]
struct UsedMemory {
    bytes: usize,
    by_object: BTreeMap<(Option<usize>, String), usize>,
}

#[derive(Default)]
pub struct Table {
    tallies: BTreeMap<Key, Tally>,
    used: BTreeMap<Code, UsedMemory>,
    rows: u64,
    /// The memory of the groups' causes under the pattern `*`.
    rest_memory: usize,
}

/// Names the object that a cause is in: the pattern before its first quoted key, or else before its last key.
fn object(pattern: &str) -> &str {
    let quoted = pattern.find(['\'', '"']).map(|quote| quote.saturating_sub(1));
    &pattern[..quoted.or_else(|| pattern.rfind('.')).unwrap_or(0)]
}

fn example(row: &Row<'_>, cause: &Cause, is_divided: bool) -> String {
    let first = row.first(cause);
    let place = format!("{}:{}:{}", row.document.file(), first.position.line, first.position.column);
    if is_divided {
        return place;
    }
    let id = first.record_id.map(|id| format!(" (id {id:?})")).unwrap_or_default();
    format!("{place}{id}: {}", first.message)
}

fn start(row: &Row<'_>) -> Option<Start> {
    let identity = row.report.identity()?;
    identity.start_time().zip(identity.started_at().map(String::from))
}

impl Table {
    pub fn add(&mut self, row: &Row<'_>, group: Option<usize>) {
        self.rows += 1;
        let start = group.filter(|_| !row.report.causes().is_empty()).and_then(|_| start(row));
        for cause in row.report.causes() {
            let (code, example) = (cause.code, || example(row, cause, group.is_some()));
            let mut key = Key { group, code, pattern: cause.pattern.clone(), constraint: cause.constraint.clone() };
            if !self.tallies.contains_key(&key) && !self.make_room(&key, example) {
                key = Key { group, code, pattern: REST.into(), constraint: None };
                if !self.tallies.contains_key(&key) {
                    self.rest_memory += OVERHEAD + SPAN + example().len();
                }
            }
            let new = || Tally { count: 0, documents: 0, example: example(), span: None, last_row: 0 };
            let tally = self.tallies.entry(key).or_insert_with(new);
            tally.count += cause.count;
            tally.documents += u64::from(std::mem::replace(&mut tally.last_row, self.rows) != self.rows);
            start.iter().for_each(|start| tally.add_start(start));
        }
    }

    fn make_room(&mut self, key: &Key, example: impl Fn() -> String) -> bool {
        let (used, object) = (self.used.entry(key.code).or_default(), (key.group, object(&key.pattern).to_owned()));
        if used.bytes >= BYTES_PER_CODE || used.by_object.get(&object).is_some_and(|&bytes| bytes >= BYTES_PER_OBJECT) {
            return false;
        }
        let bytes = OVERHEAD + key.group.map_or(0, |_| SPAN) + key.pattern.len() + object.1.len() + example().len();
        used.bytes += bytes;
        *used.by_object.entry(object).or_default() += bytes;
        true
    }

    /// The causes of each group, largest first.
    pub fn by_group(&self) -> BTreeMap<Option<usize>, Vec<(&Key, &Tally)>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        self.tallies.iter().for_each(|cause| groups.entry(cause.0.group).or_default().push(cause));
        groups.values_mut().for_each(|causes| causes.sort_by_key(|(_, tally)| Reverse(tally.count)));
        groups
    }

    pub fn memory(&self) -> u64 {
        self.used.values().map(|used| used.bytes as u64).sum::<u64>() + self.rest_memory as u64
    }
}
