//! The fixed limits on documents, reports, threads and inputs. docs/limits.md states the ones that users can meet.
//!
//! Three kinds of number stand elsewhere. The shares of the memory budget are in `budget.rs`, or with the code that is
//! charged. The sizes of buffers and the reach of fast paths change no result, and stand where they are used. The
//! limits of archives, links and salvaging stand with that code in `ocpcheck-files` and in `rewrite/`.

pub(crate) const KIB: usize = 1 << 10;
pub(crate) const MIB: usize = 1 << 20;

/// Arrays and objects may nest this deep, counting the document itself.
pub(crate) const MAX_DEPTH: usize = 1024;
/// The stack that the plain recursions over a value or a path need at [`MAX_DEPTH`].
pub(crate) const STACK: usize = 512 * KIB;
/// The longest record, and the longest top-level member other than a list, `ext` or an unknown one.
pub(crate) const MAX_RECORD: usize = 256 * MIB;
/// The smallest memory budget in which the pipeline can work.
pub(crate) const MIN_BUDGET: usize = 24 * MIB;
/// More threads than this only wait for the reader.
pub const MAX_THREADS: usize = 64;
/// Ids of one kind, and dependency edges, are numbered in 31 bits.
pub(crate) const MAX_NUMBERED: usize = (1 << 31) - 1;

/// A place at which the reading might resume after damage must be borne out by so many bytes after it.
pub(crate) const LOOK_AHEAD: usize = 64 * KIB;

/// Records are checked in batches of about this size, so that a batch and its facts stay in the cache.
pub(crate) const BATCH: usize = 64 * KIB;
/// A record that is longer than this gets a tape only once it has been measured against the budget.
pub(crate) const LARGE_RECORD: usize = MIB;

/// The longest string that passes for metadata, in code points.
pub(crate) const METADATA: usize = 500;
/// A document keeps this many causes apart, as long as their patterns take no more than [`CAUSE_BYTES`].
pub(crate) const MAX_CAUSES: usize = 1000;
pub(crate) const CAUSE_BYTES: usize = 256 * KIB;

/// A salvage lists this many lost stretches.
pub(crate) const LISTED_LOSSES: usize = 1000;

/// A message shows this many code points of a value.
pub(crate) const SHOWN_VALUE: usize = 80;
/// A wrong word, timestamp, hash or version is shown only if it has at most this many bytes.
pub(crate) const SHOWN_WORD: usize = 40;
/// A finding shows this many code points of its record's id: all that the schema allows.
pub(crate) const SHOWN_ID: usize = 200;
/// A path shows this many code points of a key.
pub(crate) const SHOWN_KEY: usize = 2048;
/// A path is cut at the first step that ends past this many bytes.
pub(crate) const SHOWN_PATH: usize = 16 * KIB;
/// A message shows this many members of a cycle.
pub(crate) const SHOWN_CYCLE: usize = 8;
/// A finding lists this many links of a cycle.
pub(crate) const RELATED_LINKS: usize = 20;
/// A message keeps this many code points of the start of a document's name.
pub(crate) const SHOWN_NAME_START: usize = 40;
/// A message keeps this many code points of the end of a document's name, which has the file's name and the line.
pub(crate) const SHOWN_NAME_END: usize = 160;
/// The longest canonical form of a catalog's workflow, with its references resolved.
pub(crate) const MAX_CATALOG_WORKFLOW: usize = MIB;

/// The longest line in a list of paths. No system has a longer path.
pub const MAX_PATH: u64 = 128 << 10;
/// A folder's walk does not open a larger file to see whether it is empty.
pub const MAX_EMPTY_FILE: u64 = 4 << 10;
/// An archive that holds this many bytes is not empty, even if they are all blank.
pub const MAX_EMPTY_CONTENT: u64 = 64 << 10;
/// A file in a folder that has no OCP name must show a document within this many bytes.
pub const RECOGNISED_WITHIN: u64 = 64 << 10;
/// The note on skipped files names this many of them.
pub const SHOWN_SKIPPED: usize = 5;
