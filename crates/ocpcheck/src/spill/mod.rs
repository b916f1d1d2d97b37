//! Storage that starts in memory and moves to a temporary file.
//!
//! A [`Store`] keeps blocks, and decides which of them stay in memory. The rest is built on it: a [`ByteLog`] for bytes
//! that are read at any offset, a [`Spool`] for entries that are read in order, and a [`Sorter`] for entries that are
//! read sorted. [`WaitingBytes`] is a log with a store of its own: the one buffer for bytes that cannot go on yet.

mod byte_log;
mod names;
mod packed;
mod sort;
mod spool;
mod store;

pub use byte_log::WaitingBytes;
pub(crate) use byte_log::{ByteLog, read_in_pieces};
pub use names::NameSorter;
pub(crate) use packed::{Pack, Unpacker};
pub(crate) use sort::{Sortable, Sorter, merge};
pub(crate) use spool::{Spool, SpoolBookmark, SpoolReader};
pub(crate) use store::{Block, Store};
