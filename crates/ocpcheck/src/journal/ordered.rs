//! For a producer that defines each id before it names it, or in the same line: the references that wait for the end of
//! their line, where they dangle for certain.

use crate::finding::{Collector, Place};
use crate::index::Namespace;
use crate::json::Position;
use crate::pipeline::Mentioned;
use crate::rules::{List, Reference};

/// A reference to an id that was not defined when its record arrived.
struct Undefined {
    list: List,
    index: u64,
    position: Position,
    record_id: Option<Vec<u8>>,
    member: Reference,
    item: u32,
    namespace: Namespace,
    id: Vec<u8>,
}

/// The references of the current line whose ids have not been defined.
pub(super) struct OpenReferences {
    open: Vec<Undefined>,
    /// The bytes that the references take, and that they may take. Past that they are left to the final check.
    weight: usize,
    room: usize,
}

impl OpenReferences {
    pub fn new(room: usize) -> Self {
        Self { open: Vec::new(), weight: 0, room }
    }

    /// Adds a reference of the record at `index` of a list.
    pub fn add(
        &mut self,
        (list, index): (List, u64),
        position: Position,
        record_id: Option<&[u8]>,
        mentioned: Mentioned<'_>,
    ) {
        let Mentioned { member, item, namespace, id } = mentioned;
        // The vector of references grows by doubling.
        self.weight += 2 * size_of::<Undefined>() + id.len() + record_id.map_or(0, <[u8]>::len);
        if self.weight <= self.room {
            let (record_id, id) = (record_id.map(Vec::from), id.into());
            self.open.push(Undefined { list, index, position, record_id, member, item, namespace, id });
        }
    }

    /// Reports the references that are still undefined at the end of their line, and forgets all.
    pub fn report(&mut self, is_undefined: impl Fn(Namespace, &[u8]) -> bool, findings: &mut Collector<'_>) {
        self.weight = 0;
        for open in self.open.drain(..).filter(|open| is_undefined(open.namespace, &open.id)) {
            let record = Some((open.list.name(), open.index));
            let place = Place { position: open.position, record, id: &|| open.record_id.clone() };
            open.member.report_dangling(place, open.item, &open.id, None, findings);
        }
    }
}
