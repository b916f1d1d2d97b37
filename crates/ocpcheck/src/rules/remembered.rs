//! What the rules have found of the values that the runs of an archive share, which would be a fourth of checking a run.

use super::{Catalog, Check, configuration};
use crate::json::{Parser, Path};
use crate::limits::KIB;
use hashbrown::HashSet;

/// The most memory that one thread's remembered configurations take. It is part of that thread's share of the budget.
const REMEMBERED: usize = 256 * KIB;
/// A longer configuration is checked each time.
const LONGEST_REMEMBERED: usize = REMEMBERED / 16;
/// What remembering a configuration takes beside its bytes: the allocation, and a slot in a table that is growing.
const BYTES_PER_ENTRY: usize = 80;

#[derive(Default)]
pub(super) struct Remembered {
    /// The spellings of configurations in which the rules found no fault under this `catalog`, and their size.
    ///
    /// Only the catalog and the bytes decide whether those rules find fault, since a fault counts here even if this
    /// document's version or the options leave its finding out. The schema and strict mode are never remembered.
    spellings: HashSet<Box<[u8]>>,
    catalog: Catalog,
    bytes: usize,
    /// The spelling of the latest `capabilities`, and what they deny.
    capabilities: (Vec<u8>, u32),
    pub parser: Parser,
}

impl Remembered {
    /// What the `capabilities` of this spelling deny, which `read` works out.
    pub fn denied(&mut self, spelling: &[u8], read: impl FnOnce() -> u32) -> u32 {
        if self.capabilities.0 != spelling {
            self.capabilities = (spelling.into(), read());
        }
        self.capabilities.1
    }

    pub fn check_configuration(&mut self, spelling: &[u8], path: &Path<'_>, check: &mut Check<'_>) {
        if !self.catalog.is_same(&check.options.catalog) {
            *self = Self { catalog: check.options.catalog.clone(), ..Self::default() };
        }
        if self.spellings.contains(spelling) {
            return;
        }
        let doubts = check.doubts;
        self.parser.parse(spelling, |value| configuration::check(value, path, check)).expect("the scanner has read it");
        if check.doubts == doubts && spelling.len() <= LONGEST_REMEMBERED {
            let size = spelling.len() + BYTES_PER_ENTRY;
            if self.bytes + size > REMEMBERED {
                self.spellings.clear();
                self.bytes = 0;
            }
            self.spellings.insert(spelling.into());
            self.bytes += size;
        }
    }
}
