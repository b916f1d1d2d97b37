//! Counts every finding, keeps those that may be listed, and announces those that are certain.

use super::sorter::{Entry, Sorter};
use super::{Bucket, Code, Condition, Filter, Finding, Knowledge, Level, Listing, Sink};
use crate::Options;
use crate::halt::{Halt, Result};
use crate::json::{Path, Position};
use crate::spill::Store;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

pub(crate) type Watcher<'w> = &'w mut dyn FnMut(&Finding) -> ControlFlow<()>;

struct Tally {
    bucket: Bucket,
    count: u64,
    kept: u64,
    /// Once `kept` reaches the cap, no finding past this offset can be among the first.
    horizon: u64,
    certain: bool,
}

struct Announcer<'w> {
    watcher: Option<Watcher<'w>>,
    announced: [u64; Code::ALL.len()],
}

impl Announcer<'_> {
    fn wants(&self, code: Code, cap: u64) -> bool {
        self.watcher.is_some() && self.announced[code as usize] < cap
    }

    fn announce(&mut self, finding: &Finding) -> Result<()> {
        self.announced[finding.code as usize] += 1;
        match self.watcher.as_mut().map(|watcher| watcher(finding)) {
            Some(ControlFlow::Break(())) => Err(Halt::Abandoned.into()),
            _ => Ok(()),
        }
    }
}

pub(crate) struct Collector<'w> {
    tallies: Vec<Tally>,
    codes: u128,
    cap: u64,
    fail_fast: bool,
    knowledge: Knowledge,
    sorter: Sorter,
    /// For the sorter's buffer.
    allowance: usize,
    store: Arc<Store>,
    announcer: Announcer<'w>,
    /// Once set, nothing more is collected.
    halt: Option<Box<Halt>>,
}

impl<'w> Collector<'w> {
    pub fn new(options: &Options, allowance: usize, store: Arc<Store>, watcher: Option<Watcher<'w>>) -> Self {
        Self {
            tallies: Vec::new(),
            codes: Code::ALL.iter().filter(|&&code| options.reports(code)).map(|&code| 1 << code as u8).sum(),
            cap: options.max_findings.unwrap_or(u64::MAX),
            fail_fast: options.fail_fast,
            knowledge: Knowledge::new(options.expect_ocp),
            sorter: Sorter::default(),
            allowance,
            store,
            announcer: Announcer { watcher, announced: [0; Code::ALL.len()] },
            halt: None,
        }
    }

    pub fn filter(&self) -> Filter {
        Filter { codes: self.codes, possible: self.knowledge.possible }
    }

    /// Whether somebody waits for findings while the input is still arriving.
    pub fn is_live(&self) -> bool {
        self.fail_fast || self.announcer.watcher.is_some()
    }

    /// The buckets in which a finding further on in the document is only counted.
    pub fn full_buckets(&self) -> impl Iterator<Item = Bucket> {
        self.tallies.iter().filter(|tally| tally.kept >= self.cap && !self.fail_fast).map(|tally| tally.bucket)
    }

    /// Ends the reading if fail-fast has met an error, or if findings could not be kept.
    pub fn proceed(&mut self) -> Result<()> {
        self.halt.take().map_or(Ok(()), Err)
    }

    /// From here on the rest is checked anyway, so fail-fast has nothing to save.
    pub fn collect_all(&mut self) {
        self.fail_fast = false;
    }

    /// Counts findings in one of the [`full_buckets`](Self::full_buckets).
    pub fn count(&mut self, bucket: Bucket, count: u64) {
        self.tally(bucket).count += count;
    }

    /// `texts` gives the path and the message. It is called only if the finding may be listed.
    pub fn add(&mut self, bucket: Bucket, position: Position, texts: impl FnOnce() -> (String, String)) {
        if self.halt.is_none() && self.filter().admits(bucket) {
            self.halt = self.keep(bucket, position, texts).err();
        }
    }

    fn keep(&mut self, bucket: Bucket, position: Position, texts: impl FnOnce() -> (String, String)) -> Result<()> {
        let cap = self.cap;
        let tally = self.tally(bucket);
        let certain = tally.certain;
        tally.count += 1;
        if tally.kept < cap {
            tally.horizon = tally.horizon.max(position.offset);
        }
        if cap > 0 && position.offset <= tally.horizon {
            tally.kept += 1;
            let (path, message) = texts();
            let finding = Finding::new(bucket.code, position, path, message);
            if certain && self.announcer.wants(bucket.code, cap) {
                self.announcer.announce(&finding)?;
            }
            self.sorter.push(Entry { condition: bucket.condition, finding });
            if self.sorter.weight > self.allowance {
                self.prune();
                if self.sorter.weight > self.allowance / 2 {
                    self.sorter.spill(&self.store)?;
                }
            }
        }
        self.stop_if(certain && bucket.code.level() == Level::Error)
    }

    fn stop_if(&self, certain_error: bool) -> Result<()> {
        if self.fail_fast && certain_error { Err(Halt::Stopped.into()) } else { Ok(()) }
    }

    fn tally(&mut self, bucket: Bucket) -> &mut Tally {
        let index = self.tallies.iter().position(|tally| tally.bucket == bucket).unwrap_or_else(|| {
            let certain = self.knowledge.is_certain(bucket.condition);
            self.tallies.push(Tally { bucket, count: 0, kept: 0, horizon: 0, certain });
            self.tallies.len() - 1
        });
        &mut self.tallies[index]
    }

    /// Sorts the buffered findings, and drops those that can no longer be listed.
    fn prune(&mut self) {
        let mut seen = vec![0; self.tallies.len()];
        self.sorter.sort(|Entry { condition, finding }| {
            let bucket = Bucket { code: finding.code, condition: *condition };
            let Some(index) = self.tallies.iter().position(|tally| tally.bucket == bucket) else { return false };
            seen[index] += 1;
            if seen[index] == self.cap {
                self.tallies[index].horizon = finding.position.offset;
            }
            seen[index] <= self.cap && condition.overlaps(self.knowledge.possible)
        });
    }

    /// Takes in what `ocp`, `producer` or `privacy` says, or that it is absent.
    pub fn learn(&mut self, fact: Condition) {
        self.knowledge.learn(fact);
        if self.halt.is_none() {
            self.halt = self.confirm().err();
        }
    }

    fn confirm(&mut self) -> Result<()> {
        let mut confirmed = Vec::new();
        for tally in self.tallies.iter_mut().filter(|tally| !tally.certain) {
            tally.certain = self.knowledge.is_certain(tally.bucket.condition);
            confirmed.extend(tally.certain.then_some(tally.bucket));
        }
        if self.announcer.watcher.is_some() && !confirmed.is_empty() {
            self.prune();
            for entry in self.sorter.entries(&self.store) {
                let Entry { condition, finding } = entry?;
                let code = finding.code;
                if confirmed.contains(&Bucket { code, condition }) && self.announcer.wants(code, self.cap) {
                    self.announcer.announce(&finding)?;
                }
            }
        }
        self.stop_if(confirmed.iter().any(|bucket| bucket.code.level() == Level::Error))
    }

    pub fn has_certain_error(&self) -> bool {
        self.tallies.iter().any(|tally| tally.certain && tally.bucket.code.level() == Level::Error)
    }

    /// Forgets every finding, so that an E001 stands alone.
    pub fn clear(&mut self) {
        (self.tallies, self.sorter, self.halt) = Default::default();
        // With no spilling, E001 is kept even when the spill folder is what it is about.
        (self.fail_fast, self.allowance, self.cap) = (false, usize::MAX, self.cap.max(1));
    }

    pub fn finish(mut self) -> Listing {
        self.prune();
        let mut counts = BTreeMap::new();
        for tally in self.tallies.iter().filter(|tally| self.knowledge.is_certain(tally.bucket.condition)) {
            *counts.entry(tally.bucket.code).or_default() += tally.count;
        }
        Listing { counts, cap: self.cap, knowledge: self.knowledge, sorter: self.sorter, store: self.store }
    }

    /// A sink for findings that share one position, and whose paths start at the document.
    pub fn at(&mut self, position: Position) -> Placed<'_, 'w> {
        Placed { collector: self, position }
    }
}

pub(crate) struct Placed<'c, 'w> {
    collector: &'c mut Collector<'w>,
    position: Position,
}

impl Sink for Placed<'_, '_> {
    fn add(&mut self, _record: u32, bucket: Bucket, path: &Path<'_>, message: fmt::Arguments<'_>) {
        self.collector.add(bucket, self.position, || (format!("${}", path.steps()), message.to_string()));
    }

    fn proceed(&mut self) -> Result<()> {
        self.collector.proceed()
    }
}
