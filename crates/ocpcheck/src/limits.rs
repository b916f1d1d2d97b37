//! Every fixed limit. docs/limits.md states the ones that users can meet.

pub(crate) const KIB: usize = 1 << 10;
pub(crate) const MIB: usize = 1 << 20;

/// Arrays and objects may nest this deep, counting the document itself.
pub(crate) const MAX_DEPTH: usize = 1024;
/// The stack that the plain recursions over a value or a path need at that depth.
pub(crate) const STACK: usize = 512 * KIB;
/// The longest record, and the longest top-level member other than a list, `ext` or an unknown one.
pub(crate) const MAX_RECORD: usize = 256 * MIB;
/// The smallest memory budget in which the pipeline can work.
pub(crate) const MIN_BUDGET: usize = 24 * MIB;
/// More threads than this only wait for the reader.
pub(crate) const MAX_THREADS: usize = 64;
/// Ids of one kind, and dependency edges, are numbered in 31 bits.
pub(crate) const MAX_NUMBERED: usize = (1 << 31) - 1;

/// Records are checked in batches of about this size, so that a batch and its facts stay in the cache.
pub(crate) const BATCH: usize = 64 * KIB;
/// A longer record gets a tape only once it has been measured against the budget.
pub(crate) const LARGE_RECORD: usize = MIB;

/// The longest string that passes for metadata, in code points.
pub(crate) const METADATA: usize = 500;
/// A document keeps this many causes apart, as long as their patterns take no more than [`CAUSE_BYTES`].
pub(crate) const MAX_CAUSES: usize = 1000;
pub(crate) const CAUSE_BYTES: usize = 256 * KIB;

/// Salvaging a journal lists this many stretches of lost lines.
pub(crate) const LISTED_LOSSES: usize = 1000;

/// A message shows this many code points of a value.
pub(crate) const SHOWN_VALUE: usize = 80;
/// A finding shows this many code points of its record's id: all that the schema allows.
pub(crate) const SHOWN_ID: usize = 200;
/// A path shows this many code points of a key.
pub(crate) const SHOWN_KEY: usize = 2048;
/// A path is cut at the first step that ends past this many bytes.
pub(crate) const SHOWN_PATH: usize = 16 * KIB;
/// A message shows this many members of a cycle.
pub(crate) const SHOWN_CYCLE: usize = 8;
/// The longest canonical form of a catalog's workflow, with its references resolved.
pub(crate) const MAX_CATALOG_WORKFLOW: usize = MIB;
