//! Append-only byte storage that starts in memory and moves to a temporary file.

mod packed;
mod spool;
mod store;

pub(crate) use packed::{Pack, Unpacker};
pub(crate) use spool::{Cursor, Queue, Spool};
pub(crate) use store::{Block, Store};
