//! What is known of the document so far. Batches enter it one by one, in document order.

use super::batch::Batch;
use crate::finding::{Bucket, Collector, Condition, Sink};
use crate::halt::Result;
use crate::index::{Fact, Ids, Index, Key, Origin};
use crate::json::{Parser, Path, Position};
use crate::rules::{Check, Declared, Element, List, Lists, Member, Order, Record, Reference};
use crate::{Options, Pending};
use std::fmt;
use std::iter::Peekable;
use strum::VariantArray;

pub(super) struct Ledger<'l> {
    pub options: &'l Options,
    pub findings: Collector<'l>,
    pub declared: Declared,
    pub lists: Lists,
    /// Of the root value.
    pub start: Position,
    pub is_object: bool,
    pub members: Vec<Member>,
    pub records: u64,
    /// In the list that is being read.
    next_index: u64,
    order: Order,
}

/// What a record turns out to mean once the records before it are known.
enum Late {
    OutOfOrder,
    Contains(Element),
    Duplicate(Fact),
    Dangling(Fact),
}

impl<'l> Ledger<'l> {
    pub fn new(options: &'l Options, findings: Collector<'l>) -> Self {
        let (declared, lists, is_object, members, records, next_index, order) = Default::default();
        Self {
            options,
            findings,
            declared,
            lists,
            start: Position::START,
            is_object,
            members,
            records,
            next_index,
            order,
        }
    }

    /// Runs rules whose findings stand at `position`.
    pub fn check<T>(&mut self, position: Position, rules: impl FnOnce(&mut Check<'_>, &mut Declared) -> T) -> T {
        let filter = self.findings.filter();
        rules(&mut Check::new(&mut self.findings.at(position), filter, self.options), &mut self.declared)
    }

    pub fn learn(&mut self, fact: Condition) {
        self.findings.learn(fact);
        self.declared.capabilities.report(&mut self.findings);
    }

    pub fn end_list(&mut self, list: List, index: &mut Index<'_>) {
        self.lists.end(list);
        self.next_index = 0;
        if let Some(namespace) = list.namespace() {
            index.close(namespace);
        }
    }

    /// The root object has ended: what it lacks will not come.
    pub fn close(&mut self, index: &mut Index<'_>) {
        for member in Member::all() {
            if self.is_object && !self.members.contains(&member) {
                let fact = self.check(self.start, |check, _| Declared::miss(member, check));
                self.learn(fact);
            }
            if let Member::List(list) = member {
                self.end_list(list, index);
            }
        }
    }

    /// What a document that is cut off leaves unchecked.
    pub fn pending(&self) -> Vec<Pending> {
        let mut pending = vec![Pending::Rest];
        if !self.members.contains(&Member::Ocp) && self.options.expect_ocp.is_none() {
            pending.push(Pending::Version);
        }
        let open = List::VARIANTS.iter().filter(|&&list| list.namespace().is_some() && !self.lists.is_complete(list));
        let open: Vec<_> = open.map(|list| list.name()).collect();
        if !open.is_empty() {
            pending.push(Pending::References(open));
        }
        let unread = [Member::Producer, Member::Privacy].into_iter().filter(|member| !self.members.contains(member));
        let unread: Vec<_> = unread.map(Member::name).collect();
        if !unread.is_empty() {
            pending.push(Pending::Members(unread));
        }
        pending
    }

    /// Takes in a batch that has parsed.
    pub fn commit(
        &mut self,
        batch: &mut Batch,
        index: &mut Index<'_>,
        parser: &mut Parser,
        ids: &Ids<'_>,
    ) -> Result<()> {
        let notes = &batch.notes;
        let mut late = Vec::from_iter(self.order.break_before(&notes.order).map(|record| (record, Late::OutOfOrder)));
        let new = notes.contents.firsts.iter().filter(|&&(_, element)| !self.declared.capabilities.has(element));
        late.extend(new.map(|&(record, element)| (record, Late::Contains(element))));
        let origin = Origin { list: batch.task.list as u8, first: self.next_index };
        index.commit(&notes.facts, origin, |fact| late.push((fact.record, Late::Duplicate(*fact))))?;
        late.extend(notes.facts.dangling.iter().map(|fact| (fact.record, Late::Dangling(*fact))));

        if !late.is_empty() || !batch.drafts.written.is_empty() {
            batch.locate();
            late.sort_by_key(|&(record, _)| record);
            let options = self.options;
            let mut merge = Merge { ledger: self, batch, late: late.into_iter().peekable() };
            if batch.drafts.overflowed() {
                batch.replay(&mut merge, parser, ids, options);
            } else {
                for draft in &batch.drafts.written {
                    merge.report(draft.record, draft.bucket, || (&draft.steps, draft.message.clone()));
                }
            }
            merge.catch_up(u32::MAX);
        }
        for &(bucket, count) in batch.drafts.counted.iter().filter(|_| !batch.drafts.overflowed()) {
            self.findings.count(bucket, count);
        }
        self.order.extend(&batch.notes.order);
        self.next_index += batch.records();
        self.records += batch.records();
        self.findings.proceed()
    }
}

/// Reports a batch's findings record by record, so that a live report does not show where batches were cut.
struct Merge<'m, 'l> {
    ledger: &'m mut Ledger<'l>,
    batch: &'m Batch,
    late: Peekable<std::vec::IntoIter<(u32, Late)>>,
}

impl Merge<'_, '_> {
    fn record(&self, record: u32) -> Record {
        let (index, position) =
            (self.ledger.next_index + u64::from(record), self.batch.notes.facts.positions[record as usize]);
        Record { list: self.batch.task.list, index, position }
    }

    fn report<S: fmt::Display>(&mut self, record: u32, bucket: Bucket, texts: impl FnOnce() -> (S, String)) {
        self.catch_up(record);
        self.record(record).report(bucket, &mut self.ledger.findings, texts);
    }

    /// Reports what is late about the records before `end`.
    fn catch_up(&mut self, end: u32) {
        while let Some((record, late)) = self.late.next_if(|&(record, _)| record < end) {
            let (record, notes) = (self.record(record), &self.batch.notes);
            let Ledger { findings, declared, order, .. } = &mut *self.ledger;
            let id = |fact: Fact| notes.facts.keys.text(Key(fact.first));
            match late {
                Late::OutOfOrder => order.report_break(&notes.order, record, findings),
                Late::Contains(element) => {
                    declared.capabilities.note(element);
                    declared.capabilities.report(findings);
                }
                Late::Duplicate(fact) => record.report_duplicate(id(fact), findings),
                Late::Dangling(fact) => {
                    Reference::tagged(fact.tag).report_dangling(record, fact.second, || id(fact), findings)
                }
            }
        }
    }
}

impl Sink for Merge<'_, '_> {
    fn add(&mut self, record: u32, bucket: Bucket, path: &Path<'_>, message: fmt::Arguments<'_>) {
        self.report(record, bucket, || (path.steps(), message.to_string()));
    }
}
