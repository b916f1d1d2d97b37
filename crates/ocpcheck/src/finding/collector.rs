//! Counts every finding, keeps those that may be listed, and announces those that are certain.

use super::baseline::{Treatment, covering};
use super::listing::Tally;
use super::marks::Mark;
use super::{Blame, BlameLimits, Breach, Bucket, Code, Condition, Filter, Finding, KeptFinding, Knowledge};
use super::{KnownCause, KnownCauses, Level, Listing, Marks, Place, Policy, Related, Sink};
use crate::halt::{Halt, Result};
use crate::json::Position;
use crate::spill::Store;
use std::fmt;
use std::mem::take;
use std::ops::ControlFlow;
use std::sync::Arc;

/// Is told each finding as soon as that is certain, and may end the check.
pub(crate) type Watcher<'w> = &'w mut dyn FnMut(&Finding) -> ControlFlow<()>;
/// Turns an offset in a document into a position in the input from which the document's bytes were gathered.
pub(crate) type Locator<'l> = &'l mut dyn FnMut(u64) -> Result<Position>;

/// Tells a watcher, if there is one, of the first findings of each code.
struct Announcer<'w> {
    watcher: Option<Watcher<'w>>,
    /// How many findings of each code the watcher has been told. It is empty if there is no watcher.
    announced: Vec<u64>,
    /// Findings of this code are arriving out of order, and are announced once all have.
    postponed: Option<Code>,
}

impl Announcer<'_> {
    fn announce(&mut self, finding: &Finding, cap: u64) -> Result<()> {
        let Some(announced) = self.announced.get_mut(finding.code as usize) else { return Ok(()) };
        let is_wanted = *announced < cap && self.postponed != Some(finding.code);
        let Some(watcher) = self.watcher.as_mut().filter(|_| is_wanted) else { return Ok(()) };
        *announced += 1;
        if watcher(finding).is_break() { Err(Halt::Abandoned.into()) } else { Ok(()) }
    }
}

/// Fills a [`Listing`].
pub(crate) struct Collector<'w> {
    listing: Box<Listing>,
    fail_fast: bool,
    foreseen: Condition,
    /// The bytes that the sorters may hold before they spill.
    allowance: usize,
    announcer: Announcer<'w>,
    locator: Option<Locator<'w>>,
    /// If this is set, a finding in a record is only noted here, and is neither counted nor put in words.
    pub blame: Option<Box<Blame>>,
    /// Scratch space for the key of a cause.
    key: String,
    /// Why the check must end. Once this is set, nothing more is collected.
    halt: Option<Box<Halt>>,
}

impl<'w> Collector<'w> {
    /// A collector that keeps back the findings which the `known` causes may cover.
    pub fn new(
        policy: Arc<Policy>,
        known: KnownCauses,
        allowance: usize,
        store: Arc<Store>,
        watcher: Option<Watcher<'w>>,
    ) -> Self {
        let (fail_fast, mut listing) = (policy.fail_fast, Listing::empty(policy, store));
        listing.baseline.known = known;
        Self { fail_fast, ..Self::filling(listing, allowance, watcher) }
    }

    /// Opens the findings of a checked document again, for those that come from comparing it with others.
    pub fn reopen(mut listing: Box<Listing>, allowance: usize, watcher: Option<Watcher<'w>>) -> Self {
        for cause in take(&mut listing.causes) {
            let tally = listing.tallies.iter_mut().find(|tally| tally.bucket.code == cause.code);
            tally.expect("a cause has findings").causes.restore(cause);
        }
        listing.baseline.is_unordered = true;
        Self::filling(listing, allowance, watcher)
    }

    /// The findings that the `listing` has count as announced.
    #[inline]
    fn filling(mut listing: Box<Listing>, allowance: usize, watcher: Option<Watcher<'w>>) -> Self {
        let mut announced = vec![0; if watcher.is_some() { Code::ALL.len() } else { 0 }];
        if !listing.counts.is_empty() {
            let counts = take(&mut listing.counts).into_iter().filter(|_| watcher.is_some());
            counts.for_each(|(code, count)| announced[code as usize] = count);
        }
        Self {
            listing,
            fail_fast: false,
            foreseen: Condition::ALWAYS,
            allowance,
            announcer: Announcer { watcher, announced, postponed: None },
            locator: None,
            blame: None,
            key: String::new(),
            halt: None,
        }
    }

    /// Makes the collector note only which records have findings, within these limits.
    pub fn blaming(self, limits: Option<BlameLimits>) -> Self {
        Self { blame: limits.map(|limits| Blame::new(limits).into()), ..self }
    }

    /// Forgets the findings so far, and knows only these `facts` from here on. What the watcher has been told still
    /// counts towards the cap, and the findings so far towards the baseline's counts.
    pub fn restart(&mut self, facts: Condition) {
        self.listing.knowledge = Knowledge::new(self.listing.policy.expected);
        self.listing.knowledge.learn(facts);
        self.listing.tallies.clear();
        self.discard_kept();
    }

    /// Frees the findings that have been kept for the listing, for a caller that only wants them announced.
    pub fn discard_kept(&mut self) {
        (self.listing.sorter, self.listing.undecided) = Default::default();
    }

    /// From here on, findings come from a document that was gathered from the input in another order. The positions
    /// must be changed as findings arrive, since the cap and the baseline keep the first by their offsets in the input.
    pub fn place_with(&mut self, locator: Locator<'w>) {
        (self.locator, self.listing.baseline.is_unordered) = (Some(locator), true);
    }

    /// Where a position of the document is in the input. `None` if that cannot be looked up, which halts the check.
    pub fn locate(&mut self, position: Position) -> Option<Position> {
        let Some(locator) = &mut self.locator else { return Some(position) };
        locator(position.offset).map_err(|halt| self.halt = Some(halt)).ok()
    }

    /// Drops the findings that hold in none of these cases.
    pub fn foresee(&mut self, cases: Condition) {
        self.foreseen = cases;
    }

    pub fn filter(&self) -> Filter {
        Filter { codes: self.listing.policy.codes, possible: self.listing.knowledge.possible, foreseen: self.foreseen }
    }

    /// Whether what has been read settles a condition.
    pub fn is_certain(&self, condition: Condition) -> bool {
        self.listing.knowledge.is_certain(condition)
    }

    /// Whether somebody waits for findings while the input is still arriving.
    pub fn is_live(&self) -> bool {
        self.fail_fast || self.announcer.watcher.is_some()
    }

    /// Ends the reading if fail-fast has met an error, or if findings could not be kept.
    pub fn proceed(&mut self) -> Result<()> {
        self.halt.take().map_or(Ok(()), Err)
    }

    /// Turns fail-fast off, as when the rest is checked anyway. Returns whether it was on.
    pub fn collect_all(&mut self) -> bool {
        take(&mut self.fail_fast)
    }

    /// Takes in a finding. Its message is formatted only if it may be listed, or be the first of its cause.
    pub fn add(&mut self, place: Place<'_>, breach: Breach<'_>, message: impl fmt::Display) {
        self.add_related(place, breach, message, &[]);
    }

    /// Like [`add`](Self::add), for a finding that has [`related`](Finding::related) links.
    pub fn add_related(&mut self, place: Place<'_>, breach: Breach<'_>, message: impl fmt::Display, links: &[Related]) {
        if self.halt.is_some() || !self.filter().admits(breach.bucket) {
            return;
        }
        if self.only_blames(place, breach, false) {
            return;
        }
        let Some(position) = self.locate(place.position) else { return };
        let place = Place { position, ..place };
        let (bucket, mut key) = (breach.bucket, take(&mut self.key));
        breach.write_key(place.record.map(|(list, _)| list), &mut key);
        let word = || Finding::new(bucket.code, place, breach.path, message.to_string(), links);
        let Listing { policy, baseline, knowledge, .. } = &mut *self.listing;
        if !policy.ignores(bucket.code, &key) {
            let treatment = baseline.treatment(bucket, &key, 1, policy.cap, knowledge.possible);
            baseline.note(treatment, bucket.condition, 1);
            self.halt = match treatment {
                Treatment::Counted(_) => None,
                Treatment::New => self.keep(bucket, &key, place.position.offset, word).err(),
                Treatment::Worded(_) => self.postpone(bucket.condition, word(), &key).err(),
            };
        }
        self.key = key;
    }

    /// Notes a finding and returns true, if it stands in a record and records are only blamed. It `is_own` if the
    /// record by itself has it.
    fn only_blames(&mut self, place: Place<'_>, breach: Breach<'_>, is_own: bool) -> bool {
        let Some((blame, record)) = self.blame.as_mut().zip(place.record) else { return false };
        let is_ignored = !self.listing.policy.ignored.is_empty() && {
            breach.write_key(Some(record.0), &mut self.key);
            self.listing.policy.ignores(breach.bucket.code, &self.key)
        };
        if !is_ignored {
            blame.note(breach.bucket, record, is_own);
        }
        true
    }

    /// Whether the findings of a code at this top-level member are ignored.
    pub fn ignores(&self, code: Code, member: &str) -> bool {
        !self.filter().admits(Bucket { code, condition: Condition::ALWAYS })
            || self.listing.policy.ignores(code, member)
    }

    /// Counts all the findings that a worker has marked in a batch from `offset` on, if none of them needs words.
    pub fn count_batch(&mut self, marks: &Marks, offset: u64) -> bool {
        // Fail-fast may stop in the middle of the batch, and gathered records may stand anywhere in the input.
        let totals = marks.totals().filter(|_| !self.fail_fast && self.locator.is_none());
        totals.is_some_and(|totals| self.count(totals, marks.marks.len() as u64, offset))
    }

    /// Counts the marked findings of the record at `offset`, if none of them needs words.
    pub fn count_record(&mut self, marks: &Marks, record: &[Mark], offset: u64) -> bool {
        let causes = record.iter().filter_map(|&mark| marks.cause(mark)).map(|(bucket, key)| (bucket, key, 1));
        let Some(Position { offset, .. }) = self.locate(Position { offset, ..Position::START }) else { return false };
        causes.clone().count() == record.len() && self.count(causes, record.len() as u64, offset)
    }

    /// Does what [`add`](Self::add) would with `total` findings from `offset` on, if that is only to count them.
    fn count<'k>(
        &mut self,
        causes: impl Iterator<Item = (Bucket, &'k str, u64)> + Clone,
        total: u64,
        offset: u64,
    ) -> bool {
        if self.blame.is_some() {
            return false;
        }
        let (policy, possible) = (self.listing.policy.clone(), self.listing.knowledge.possible);
        let causes = causes.filter(|&(bucket, key, _)| !policy.ignores(bucket.code, key));
        let (Listing { baseline, tallies, .. }, cap) = (&*self.listing, policy.cap);
        let is_only_counted = |(bucket, key, _)| match baseline.treatment(bucket, key, total, cap, possible) {
            Treatment::Counted(_) => true,
            Treatment::Worded(_) => false,
            Treatment::New => tallies.iter().find(|tally| tally.bucket == bucket).is_some_and(|tally| {
                let stops = self.fail_fast && tally.is_certain_error();
                let is_later = tally.causes.get(key).is_some_and(|group| !group.may_start_at(offset));
                !stops && !tally.may_list(offset, cap) && is_later
            }),
        };
        let is_counted = causes.clone().all(is_only_counted);
        let goes_on = is_counted && self.halt.is_none();
        for (bucket, key, count) in causes.filter(|_| goes_on) {
            let treatment = self.listing.baseline.treatment(bucket, key, count, cap, possible);
            self.listing.baseline.note(treatment, bucket.condition, count);
            if treatment == Treatment::New {
                self.listing.tally(bucket).add_unworded(key, count);
            }
        }
        is_counted
    }

    /// Counts a finding that is neither ignored nor known, and keeps it if it may be listed.
    fn keep(&mut self, bucket: Bucket, key: &str, offset: u64, word: impl FnOnce() -> Finding) -> Result<()> {
        let (cap, tally) = (self.listing.policy.cap_of(bucket.code), self.listing.tally(bucket));
        let (may_list, is_certain, is_certain_error) =
            (tally.may_list(offset, cap), tally.is_certain, tally.is_certain_error());
        tally.count += 1;
        let finding = tally.causes.update(key, |group| {
            group.count += 1;
            (may_list || group.may_start_at(offset)).then(word).inspect(|finding| group.offer(finding))
        });
        if let Some(finding) = finding.filter(|_| may_list) {
            (tally.kept, tally.horizon) = (tally.kept + 1, tally.horizon.max(offset));
            if is_certain {
                self.announcer.announce(&finding, cap)?;
            }
            self.listing.sorter.push(KeptFinding { condition: bucket.condition, ..finding.into() });
            if self.listing.sorter.weight > self.allowance {
                self.listing.prune();
                if self.listing.sorter.weight > self.allowance / 2 {
                    self.listing.sorter.spill(&self.listing.store)?;
                }
            }
        }
        self.stop_if(is_certain_error)
    }

    /// Keeps a finding until the baseline's entry is known.
    fn postpone(&mut self, condition: Condition, finding: Finding, key: &str) -> Result<()> {
        let kept = KeptFinding { condition, finding, key: key.into() };
        self.listing.undecided.push_within(kept, self.allowance / 4, &self.listing.store)
    }

    /// Leaves out the findings that a baseline's `entry` knows of, whose causes are sorted, and takes in the others that
    /// have waited for it.
    pub fn excuse(&mut self, entry: &[KnownCause]) -> Result<()> {
        let (mut room, unworded) = take(&mut self.listing.baseline).apply(entry, self.listing.knowledge);
        let (undecided, store) = (take(&mut self.listing.undecided), self.listing.store.clone());
        for waiting in undecided.entries(&store) {
            let KeptFinding { condition, finding, key } = waiting?;
            match covering(entry, (finding.code, &key)).filter(|&index| room[index] > 0) {
                _ if !self.listing.knowledge.is_certain(condition) => {}
                Some(index) => room[index] -= 1,
                None => {
                    self.keep(Bucket { code: finding.code, condition }, &key, finding.position.offset, || finding)?
                }
            }
        }
        self.listing.excused.left_out = entry.iter().zip(room).map(|(known, room)| known.count - room).sum();
        for new in unworded {
            let (code, key) = new.key();
            self.listing.tally(Bucket { code, condition: Condition::ALWAYS }).add_unworded(key, new.count);
        }
        Ok(())
    }

    fn stop_if(&self, is_certain_error: bool) -> Result<()> {
        if self.fail_fast && is_certain_error { Err(Halt::Stopped.into()) } else { Ok(()) }
    }

    /// Takes in what a top-level member, or its absence, settles about the conditions of findings.
    pub fn learn(&mut self, fact: Condition) {
        self.listing.knowledge.learn(fact);
        self.listing.tallies.retain(|tally| tally.bucket.condition.overlaps(self.listing.knowledge.possible));
        if self.halt.is_none() {
            self.halt = self.confirm().err();
        }
    }

    /// Announces the findings of the buckets that have just become certain.
    fn confirm(&mut self) -> Result<()> {
        let mut confirmed = Vec::new();
        for tally in self.listing.tallies.iter_mut().filter(|tally| !tally.is_certain) {
            tally.is_certain = self.listing.knowledge.is_certain(tally.bucket.condition);
            confirmed.extend(tally.is_certain.then_some(tally.bucket));
        }
        self.announce_kept(&confirmed)?;
        self.stop_if(confirmed.iter().any(|bucket| bucket.code.level() == Level::Error))
    }

    /// Announces, in order, the findings of these buckets that have been kept.
    fn announce_kept(&mut self, buckets: &[Bucket]) -> Result<()> {
        if self.announcer.watcher.is_none() || buckets.is_empty() {
            return Ok(());
        }
        self.listing.prune();
        for kept in self.listing.sorter.entries(&self.listing.store) {
            let kept = kept?;
            if buckets.contains(&kept.bucket()) {
                self.announcer.announce(&kept.finding, self.listing.policy.cap)?;
            }
        }
        Ok(())
    }

    /// Runs the one check that finds `code`, in any order, and then announces the first of its findings.
    pub fn in_order(&mut self, code: Code, check: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.announcer.postponed = Some(code);
        let checked = check(self);
        self.announcer.postponed = None;
        let certain = self.listing.tallies.iter().filter(|tally| tally.is_certain && tally.bucket.code == code);
        let certain: Vec<_> = certain.map(|tally| tally.bucket).collect();
        checked.and_then(|()| self.proceed()).and_then(|()| self.announce_kept(&certain))
    }

    pub fn has_certain_error(&self) -> bool {
        self.listing.tallies.iter().any(Tally::is_certain_error)
    }

    /// Forgets every finding, so that an E001 stands alone.
    pub fn clear(&mut self) {
        self.listing.knowledge = self.listing.take().knowledge;
        (self.halt, self.locator, self.blame, self.fail_fast) = (None, None, None, false);
        // E001 never spills, since the spill folder may be what it is about.
        self.allowance = usize::MAX;
    }

    pub fn finish(mut self) -> Box<Listing> {
        self.listing.blame = self.blame;
        self.listing.close();
        self.listing
    }

    /// A sink for the findings of one record or top-level member.
    pub fn at<'c>(&'c mut self, place: Place<'c>) -> impl Sink + use<'c, 'w> {
        CollectorAt { collector: self, place }
    }
}

/// A collector, with the place of the findings that it gets.
struct CollectorAt<'c, 'w> {
    collector: &'c mut Collector<'w>,
    place: Place<'c>,
}

impl Sink for CollectorAt<'_, '_> {
    fn add(&mut self, _record: u32, breach: Breach<'_>, message: fmt::Arguments<'_>) {
        if !self.collector.only_blames(self.place, breach, true) {
            self.collector.add(self.place, breach, message);
        }
    }

    fn has_halted(&self) -> bool {
        self.collector.halt.is_some()
    }
}
