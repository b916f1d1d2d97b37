//! Notices where a journal's `run.id` changes.

use crate::finding::{Code, Collector};
use crate::halt::Result;
use crate::json::{Path, Position, text};
use crate::spill::{Pack, Spool, Store};
use sha2::{Digest, Sha256};

/// A `run` whose id is not that of the one before it. The ids are as a message shows them.
pub(super) struct RunChange {
    pub position: Position,
    pub from: String,
    pub to: String,
}

impl RunChange {
    pub fn report(&self, findings: &mut Collector<'_>) {
        let Self { position, from, to } = self;
        let message = format_args!("the run's id changes from {from} to {to}");
        findings.add((*position).into(), Code::X014.bucket().at(&Path::Root.key("run").key("id")), message);
    }
}

#[derive(Default)]
pub(super) struct RunIds {
    /// The latest id that is a string: its digest, since it may be of any length, and how a message shows it.
    latest: Option<([u8; 32], String)>,
    spool: Spool,
    /// The change that the latest id has made, if it has made one.
    pub last_change: Option<RunChange>,
}

impl RunIds {
    /// Takes in the id of the `run` at `position`.
    pub fn add(&mut self, id: &[u8], position: Position, store: &Store) -> Result<()> {
        let (digest, to) = (Sha256::digest(id).into(), text::quoted(id).to_string());
        let earlier = self.latest.replace((digest, to.clone())).filter(|(earlier, _)| *earlier != digest);
        self.last_change = earlier.map(|(_, from)| RunChange { position, from, to });
        let Some(change) = &self.last_change else { return Ok(()) };
        self.spool.append(store, |out| {
            out.pack_position(position, Position::START);
            out.pack_bytes(change.from.as_bytes());
            out.pack_bytes(change.to.as_bytes());
        })
    }

    pub fn each_change(&self, store: &Store, mut each: impl FnMut(RunChange) -> Result<()>) -> Result<()> {
        let mut cursor = self.spool.cursor(store);
        while let Some(change) = cursor.next(|packed| RunChange {
            position: packed.position(Position::START),
            from: String::from_utf8_lossy(packed.bytes()).into(),
            to: String::from_utf8_lossy(packed.bytes()).into(),
        })? {
            each(change)?;
        }
        Ok(())
    }
}
