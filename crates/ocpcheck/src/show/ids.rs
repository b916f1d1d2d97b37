//! Tells which of the wanted ids a record defines or names.

use crate::json::Raw;
use crate::rules::{Holder, Reference};
use hashbrown::HashMap;
use memchr::memmem::Finder;

/// Past this many ids, reading a record's references is quicker than searching its bytes for each id.
const MOST_FINDERS: usize = 8;

pub(super) struct Ids<'q> {
    /// A number below [`count`](Self::count) for each distinct id.
    numbers: HashMap<&'q [u8], usize>,
    /// Empty if there are too many ids.
    finders: Vec<Finder<'static>>,
}

impl<'q> Ids<'q> {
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
    pub fn may_be_in(&self, bytes: &[u8]) -> bool {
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
