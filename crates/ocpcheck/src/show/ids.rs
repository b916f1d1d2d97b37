//! Finds the records that define or name a wanted id. Any thread may do that for a batch.

use crate::halt::Result;
use crate::json::Raw;
use crate::reader::{Examiner, Items, Records};
use crate::rules::{Holder, List, Reference};
use hashbrown::HashMap;
use memchr::memmem::Finder;

/// Past this many ids, reading a record's references is quicker than searching its bytes for each id.
const MOST_FINDERS: usize = 8;

pub(super) struct WantedIds<'q> {
    /// A number below [`count`](Self::count) for each distinct id.
    numbers: HashMap<&'q [u8], usize>,
    /// Empty if there are too many ids.
    finders: Vec<Finder<'static>>,
}

impl<'q> WantedIds<'q> {
    pub fn new(ids: &'q [String]) -> Self {
        let mut numbers = HashMap::new();
        for id in ids {
            let next = numbers.len();
            numbers.entry(id.as_bytes()).or_insert(next);
        }
        let few = ids.iter().filter(|_| ids.len() <= MOST_FINDERS);
        Self { numbers, finders: few.map(|id| Finder::new(&format!("\"{id}\"")).into_owned()).collect() }
    }

    pub fn count(&self) -> usize {
        self.numbers.len()
    }

    pub fn number(&self, id: &[u8]) -> Option<usize> {
        self.numbers.get(id).copied()
    }

    /// False only if these bytes spell no wanted id. An escape may spell anything.
    fn may_be_in(&self, bytes: &[u8]) -> bool {
        self.finders.is_empty()
            || memchr::memchr(b'\\', bytes).is_some()
            || self.finders.iter().any(|finder| finder.find(bytes).is_some())
    }

    /// Calls `each` with the number of every wanted id that a well-formed record defines or names. Returns whether
    /// there is one.
    pub fn find(&self, holder: Holder, record: &[u8], mut each: impl FnMut(usize)) -> bool {
        let mut has_any = false;
        if self.may_be_in(record) {
            Reference::each_id(holder, Raw::object(record), |id| {
                has_any |= self.number(id).map(&mut each).is_some();
            });
        }
        has_any
    }
}

/// The whole records at the front of some bytes.
#[derive(Default)]
pub(super) struct Skimmed {
    pub records: Records,
    /// The indexes among the records of those that hold a wanted id.
    pub holders: Vec<usize>,
}

impl AsRef<Records> for Skimmed {
    fn as_ref(&self) -> &Records {
        &self.records
    }
}

impl Examiner for WantedIds<'_> {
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
