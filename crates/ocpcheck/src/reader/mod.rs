//! The one reader of a document's members, records and losses. Checking, showing and rewriting all read through it.
//!
//! A [`Reader`] gives the frames of what is whole. Damage comes as an error: [`Reader::recover`] then finds the
//! [`Stretch`] that is lost, and the frames go on after it. [`Batches`] take most records around the framer.

mod ahead;
mod batches;
mod brackets;
mod feed;
mod frames;
mod input;
mod records;
mod recovery;
mod search;
mod signs;
mod stretch;

pub(crate) use batches::{Batches, Examiner, FARTHEST_AHEAD, Found};
pub(crate) use feed::{Feed, Measured};
pub(crate) use frames::{MEMORY_PER_BYTE, MEMORY_PER_TOKEN, Reader, Trust, unexpected};
pub(crate) use input::{Following, Input, Ranges, shrunk};
pub(crate) use records::{Items, RecordFinder, Records, Start};
pub(crate) use signs::{RECORD_DEPTH, Within};
pub(crate) use stretch::{Damage, Stretch};
