//! Finds every version of the records that a salvage leaves out, so that no earlier one comes back.

use super::contents::Contents;
use super::ranks::Ranks;
use super::text::Span;
use crate::budget::Budget;
use crate::halt::Result;
use crate::rewrite::{Rejected, Selection};
use crate::rules::List;
use crate::spill::{Sortable, Sorter};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// One version of a record. They sort in the order of the journal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Version {
    offset: u64,
    length: u64,
    list: u8,
    index: u64,
}

impl Sortable for Version {}

/// Calls `each` with all versions of the records of a `selection`, in the order of the journal.
pub(super) fn each_selected(
    contents: &Contents<'_>,
    selection: &Selection<'_>,
    budget: &Budget,
    mut each: impl FnMut(Rejected) -> Result<()>,
) -> Result<()> {
    let (store, room, mut versions) = (&*contents.store, budget.join / 4, Sorter::default());
    for &list in List::VARIANTS.iter().filter(|&&list| !selection.of(list).is_empty()) {
        let mut offer = |index, Span { position, length }| {
            if selection.of(list).contains(index) {
                versions.push(Version { offset: position.offset, length, list: list as u8, index });
            }
            if versions.weight <= budget.findings / 2 {
                return Ok(());
            }
            versions.sort(|_| true);
            versions.spill(store)
        };
        let (series, mut indexes, mut ranks) = (&contents.lists[list as usize], 0.., None);
        series.each_latest(store, room, &mut |latest| offer(indexes.next().unwrap_or_default(), latest.span))?;
        series.each_replacement(store, room, &mut |replacement| {
            let ranks = match &mut ranks {
                Some(ranks) => ranks,
                None => ranks.insert(Ranks::new(series, store, room)?),
            };
            offer(ranks.index(replacement.first, store)?, replacement.earlier)
        })?;
    }
    versions.sort(|_| true);
    versions.entries(store).try_for_each(|version| {
        let Version { offset, length, list, index } = version?;
        each(Rejected { list: List::numbered(list), index, bytes: offset..offset + length })
    })
}
