//! Checks a batch of records, on any thread. Each goes to the scanner, and to a tape if the scanner declines it.

use crate::budget::{self, Budget, Tuning};
use crate::finding::{Filter, Marks, Sink};
use crate::halt::{Halt, Result};
use crate::index::{Ids, Phase};
use crate::json::{PADDING, Parser, Position, Syntax};
use crate::reader::{Examiner, Items, RECORD_DEPTH, Records, Start};
use crate::rules::{Check, Facts, List, RuleOptions};
use crate::schema::Scanner;
use crate::stage::Stage;
use std::panic::{self, AssertUnwindSafe};

/// What all threads share for one document.
pub(crate) struct Shared<'s> {
    pub ids: &'s Ids<'s>,
    pub rules: &'s RuleOptions,
    pub budget: Budget,
    pub tuning: Tuning,
}

/// What a batch must know of its document: its list, the findings that are wanted, and the phase of the index.
#[derive(Clone, Copy)]
pub(crate) struct Task {
    pub list: List,
    pub filter: Filter,
    pub phase: Phase,
}

/// The scanner and the parser that one thread reuses for all its records.
#[derive(Default)]
pub(crate) struct Tools {
    pub scanner: Box<Scanner>,
    pub parser: Parser,
}

impl Examiner for Shared<'_> {
    type Task = Task;
    type Tools = Tools;
    type Examined = Checked;

    /// Checks records, and does for their ids all that can be done out of order.
    fn examine(&self, items: Items<'_>, task: Task, tools: &mut Tools, checked: &mut Checked) -> Result<()> {
        // In strict mode the scanner remembers keys, so a long record is charged for them first.
        let reach = if self.rules.strict { 2 * self.budget.batch + self.budget.large_record } else { usize::MAX };
        catch_panic(|| {
            Stage::Scanning
                .run(|| checked.check(Items { length: items.length.min(reach), ..items }, task, tools, self))?;
            checked.prepare(items.bytes, task, tools, self)
        })
    }
}

/// The result of checking the whole records at the front of some [`Items`].
#[derive(Default)]
pub(crate) struct Checked {
    pub records: Records,
    /// How many records the scanner accepted.
    pub scanned: u64,
    pub facts: Facts,
    pub marks: Marks,
}

/// The internal error for a value that the framer accepts and simd-json refuses.
#[cold]
pub(super) fn disagreement(offset: u64) -> Box<Halt> {
    Halt::Internal(format!("its two parsers disagree on the value at offset {offset}")).into()
}

/// Turns a panic into an error, so that the document is reported as unchecked.
pub(super) fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Halt::panicked()))
}

impl AsRef<Records> for Checked {
    fn as_ref(&self) -> &Records {
        &self.records
    }
}

impl Checked {
    /// Gets the records that have been checked ready for their commit.
    pub fn prepare(&mut self, bytes: &[u8], task: Task, tools: &mut Tools, shared: &Shared<'_>) -> Result<()> {
        assert!(!self.facts.ids.is_overdrawn(), "ids have been left out");
        if tools.parser.capacity() > 2 * shared.budget.large_record + 2 * PADDING {
            // A large tape makes way for the ids of its record.
            tools.parser = Parser::default();
            budget::release_freed_memory();
        }
        Stage::Scanning.run(|| {
            self.records.measure(bytes);
            if self.facts.ids.needs_positions(task.phase) {
                self.locate(bytes);
            }
        });
        Stage::Interning.run(|| shared.ids.prepare(&mut self.facts.ids, task.phase))
    }

    /// Checks records until the list ends, or one is cut off, malformed, too long, or mentions more ids than a batch
    /// may. The framer deals with such a record. Only [`Start::OneRecord`] can leave the facts overdrawn.
    #[inline(never)]
    pub fn check(&mut self, items: Items<'_>, task: Task, tools: &mut Tools, shared: &Shared<'_>) -> Result<()> {
        self.records.ranges.clear();
        self.facts.reset(shared.ids);
        self.marks.reset(task.list.name());
        let mut check = Check::new(&mut self.marks, task.filter, shared.rules);
        task.list.prepare(&mut tools.scanner, &check);
        tools.scanner.choose_vectors(shared.tuning.baseline_vectors);
        let (list, ranges, facts) = (task.list, &mut self.records.ranges, &mut self.facts);
        facts.ids.allowance = shared.budget.batch_ids();
        let is_full = move |facts: &Facts| facts.ids.is_overdrawn() && items.start != Start::OneRecord;
        let next_record = |at| if at < items.until { items.next_record(at) } else { None };
        let (mut at, mut taped) = (0, 0);
        while let Some(start) = next_record(at) {
            if !shared.tuning.without_scanner {
                let (check, facts, ranges, parser) = (&mut check, &mut *facts, &mut *ranges, &mut tools.parser);
                tools.scanner.scan_each(
                    &items.bytes[..items.length + PADDING],
                    start,
                    #[inline(always)]
                    move |record, range| {
                        let (end, next) = (range.end, items.next_record(range.end));
                        (next.is_some() || items.ends_record(end)).then_some(())?;
                        list.check_scanned(record, ranges.len() as u32, parser, check, facts);
                        (!is_full(facts)).then(|| ranges.push(range))?;
                        next.filter(|_| end < items.until)
                    },
                );
            }
            at = ranges.last().map_or(0, |record| record.end);
            let Some(start) = next_record(at).filter(|_| !is_full(facts)) else { break };
            let record = Record { items: &items, list, start, index: ranges.len() as u32 };
            let end = Stage::Tape.run(|| record.check_on_tape(&mut tools.parser, &mut check, facts))?;
            let Some(end) = end.filter(|_| !is_full(facts)) else { break };
            ranges.push(start..end);
            (at, taped) = (end, taped + 1);
        }
        if is_full(facts) {
            return self.check(Items { until: at, ..items }, task, tools, shared);
        }
        self.scanned = (ranges.len() - taped) as u64;
        let offsets = items.offset..items.offset + at as u64;
        assert!(shared.tuning.panic_at.is_none_or(|offset| !offsets.contains(&offset)), "a test asked for this");
        Ok(())
    }

    /// Works out the position of each record, unless that has been done.
    pub fn locate(&mut self, bytes: &[u8]) {
        let positions = &mut self.facts.ids.positions;
        if positions.is_empty() {
            Position::START.each_after(
                bytes,
                &self.records.ranges,
                self.records.end.map_or(0, |end| end.line - 1),
                positions,
            );
        }
    }
}

/// A record of which only the start is known.
#[derive(Clone, Copy)]
pub(super) struct Record<'r, 'b> {
    pub items: &'r Items<'b>,
    pub list: List,
    pub start: usize,
    /// The record's index, counted from the start of the batch.
    pub index: u32,
}

impl Record<'_, '_> {
    /// Checks a record that has been checked before, and words its findings. `facts` must have been reset.
    pub fn check_into(
        self,
        sink: &mut dyn Sink,
        filter: Filter,
        tools: &mut Tools,
        shared: &Shared<'_>,
        facts: &mut Facts,
    ) -> Result<()> {
        let mut check = Check::new(sink, filter, shared.rules);
        self.list.prepare(&mut tools.scanner, &check);
        facts.ids.allowance = shared.budget.batch_ids();
        let Items { bytes, length, .. } = *self.items;
        if !shared.tuning.without_scanner
            && let Some((record, _)) = tools.scanner.scan(&bytes[..length + PADDING], self.start)
        {
            self.list.check_scanned(&record, self.index, &mut tools.parser, &mut check, facts);
            return Ok(());
        }
        self.check_on_tape(&mut tools.parser, &mut check, facts).map(drop)
    }

    /// Returns where the record ends, or `None` if it is cut off, malformed or too long.
    #[inline(never)]
    fn check_on_tape(self, parser: &mut Parser, check: &mut Check<'_>, facts: &mut Facts) -> Result<Option<usize>> {
        let rest = &self.items.bytes[self.start..self.items.length];
        let length = match self.items.start {
            Start::OneRecord => Some(rest.len()).filter(|&length| length <= self.items.longest_tape),
            _ => Syntax::measure(&rest[..rest.len().min(self.items.longest_tape)], RECORD_DEPTH, false).ok(),
        };
        let Some(length) = length.filter(|length| self.items.ends_record(self.start + length)) else { return Ok(None) };
        let checked = parser.parse(&rest[..length], |record| self.list.check_taped(record, self.index, check, facts));
        checked.map(|()| Some(self.start + length)).ok_or_else(|| disagreement(self.items.offset + self.start as u64))
    }
}
