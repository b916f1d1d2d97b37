//! Takes a checked batch into the document. Batches come here one by one, in document order.

use super::batch::{Checked, Record, Shared, Task, Tools};
use super::document::{Document, Late};
use crate::finding::Place;
use crate::halt::Result;
use crate::index::{self, Index, Origin};
use crate::json::{Json, Position, Raw};
use crate::limits::METADATA;
use crate::reader::Items;
use crate::rules::{Facts, List, Reference};
use std::cell::LazyCell;

/// As much of a record's id as a finding needs: all of it, or enough to tell that it is too long to show.
pub(super) fn shown_id(list: List, record: Raw<'_>) -> Option<Vec<u8>> {
    let id = list.namespace().and_then(|_| record.get("id")?.text())?;
    Some(id[..id.len().min(4 * (METADATA + 1))].to_vec())
}

/// A checked batch, and what it takes to check one of its records again.
pub(super) struct Commit<'c> {
    pub checked: &'c mut Checked,
    /// The bytes of the checked records, and what follows them in the input.
    pub bytes: &'c [u8],
    /// Where the first of the bytes stands in the input.
    pub position: Position,
    pub task: Task,
    pub tools: &'c mut Tools,
    pub unused: &'c mut Facts,
    pub shared: &'c Shared<'c>,
}

impl Commit<'_> {
    pub fn run(mut self, document: &mut Document<'_>, index: &mut Index<'_>) -> Result<()> {
        let Checked { facts, marks, .. } = &*self.checked;
        let origin = Origin { list: self.task.list as u8, first: document.next_index, position: self.position };
        let mut late = document.late_facts(facts);
        index.commit(&facts.ids, origin, |definition| late.push((definition.record, Late::Duplicate)))?;

        let is_counted = marks.marks.is_empty() || document.findings.count_batch(marks, self.position.offset);
        if !is_counted || !late.is_empty() || !facts.ids.dangling.is_empty() {
            self.checked.locate(self.bytes);
            late.sort_by_key(|&(record, _)| record);
            self.report(is_counted, &late, origin, document, index)?;
        }
        document.next_index += self.checked.records.ranges.len() as u64;
        document.records += self.checked.records.ranges.len() as u64;
        document.scanned += self.checked.scanned;
        document.findings.proceed()
    }

    /// Goes record by record, so that a live report does not show where batches were cut.
    fn report(
        &mut self,
        is_counted: bool,
        late: &[(u32, Late)],
        origin: Origin,
        document: &mut Document<'_>,
        ids: &Index<'_>,
    ) -> Result<()> {
        let (Checked { records, facts, marks, .. }, list) = (&*self.checked, self.task.list);
        let marked = if is_counted { &[] } else { &marks.marks[..] };
        let mut marked = marked.chunk_by(|left, right| left.record == right.record).peekable();
        let mut late = late.iter().peekable();
        let mut dangling = facts.ids.dangling.iter().peekable();
        while let Some(index) = [
            marked.peek().map(|marks| marks[0].record),
            late.peek().map(|late| late.0),
            dangling.peek().map(|reference| reference.record),
        ]
        .into_iter()
        .flatten()
        .min()
        {
            let range = records.ranges[index as usize].clone();
            let (site, raw) = (
                origin.site(index, facts.ids.positions[index as usize], None),
                Raw::object(&self.bytes[range.clone()]),
            );
            let id = LazyCell::new(|| shown_id(list, raw));
            let place =
                Place { position: site.position, record: Some((list.name(), site.index)), id: &|| (*id).clone() };

            let findings = &mut document.findings;
            if marked
                .next_if(|marks| marks[0].record == index)
                .is_some_and(|its| !findings.count_record(marks, its, site.position.offset))
            {
                let items = Items::one_record(self.bytes, range.end, self.position.offset);
                let record = Record { items: &items, list, start: range.start, index };
                self.unused.reset(self.shared.ids);
                record.check_into(&mut findings.at(place), self.task.filter, self.tools, self.shared, self.unused)?;
            }
            while let Some((_, late)) = late.next_if(|late| late.0 == index) {
                document.report_late(late, list, raw, place);
            }
            while let Some(&index::NotedReference { id, member, item, .. }) = dangling.next_if(|it| it.record == index)
            {
                let id = facts.ids.mentions.text(id);
                let ids = Some((ids, &document.lists));
                Reference::numbered(member).report_dangling(place, item, id, ids, &mut document.findings);
            }
        }
        Ok(())
    }
}
