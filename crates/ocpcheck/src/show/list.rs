//! Searches a list. Its records are skimmed, which checks their syntax and counts them, and only the wanted ones are read.

use super::ids::Ids;
use super::matcher::{Active, Matcher};
use crate::halt::Result;
use crate::json::{Path, Position};
use crate::reader::{Examiner, Items, Records};
use crate::rules::{Holder, List};

/// The whole records at the front of some bytes.
#[derive(Default)]
pub(super) struct Skimmed {
    records: Records,
    /// The indexes among the records of those that hold a wanted id.
    holders: Vec<usize>,
}

impl AsRef<Records> for Skimmed {
    fn as_ref(&self) -> &Records {
        &self.records
    }
}

impl Examiner for Ids<'_> {
    /// The list, and what its records are if ids are sought in them.
    type Task = (List, Option<Holder>);
    type Tools = ();
    type Examined = Skimmed;

    fn examine(&self, items: Items<'_>, (list, holder): Self::Task, (): &mut (), skimmed: &mut Skimmed) -> Result<()> {
        let Skimmed { records, holders } = skimmed;
        records.skim(items, list);
        holders.clear();
        if let Some(holder) = holder.filter(|_| self.may_be_in(&items.bytes[..records.consumed()])) {
            let holds = |&index: &usize| self.find(holder, &items.bytes[records.ranges[index].clone()], drop);
            holders.extend((0..records.ranges.len()).filter(holds));
        }
        Ok(())
    }
}

/// How far the search has come in a list.
pub(super) struct Progress<'p> {
    pub path: &'p Path<'p>,
    pub active: &'p Active,
    pub holder: Option<Holder>,
    /// The index of the next record.
    pub index: &'p mut u64,
    /// The first index from there on that a path asks for.
    pub next_wanted: Option<u64>,
}

impl Progress<'_> {
    pub fn wants_next(&self) -> bool {
        self.next_wanted == Some(*self.index) || self.holder.is_some()
    }

    /// Whether nothing from here on can match, in this list or after it.
    pub fn has_all(&self, matcher: &mut Matcher<'_>) -> bool {
        if self.next_wanted.is_some() || self.holder.is_some() || matcher.output.is_copying() {
            return false;
        }
        matcher.pass(self.active);
        matcher.has_passed_all()
    }

    /// Searches the wanted records among `bytes`, which start at `start`.
    pub fn take(&mut self, skimmed: &Skimmed, bytes: &[u8], start: Position, matcher: &mut Matcher<'_>) -> Result<()> {
        let (first, mut holders) = (*self.index, skimmed.holders.iter().copied().peekable());
        let (mut position, mut at) = (start, 0);
        *self.index += skimmed.records.ranges.len() as u64;
        loop {
            let by_path = self.next_wanted.filter(|index| index < self.index).map(|index| (index - first) as usize);
            let Some(next) = by_path.into_iter().chain(holders.peek().copied()).min() else { break };
            holders.next_if_eq(&next);
            let (record, index) = (skimmed.records.ranges[next].clone(), first + next as u64);
            (position, at) = (position.after(&bytes[at..record.start]), record.start);
            let active = matcher.item(self.active, index);
            matcher.search(&bytes[record], position, &self.path.index(index as usize), &active)?;
            self.next_wanted = matcher.next_index(self.active, index + 1);
        }
        matcher.output.flush()
    }
}
