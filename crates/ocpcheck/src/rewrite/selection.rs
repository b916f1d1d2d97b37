//! Chooses the records that a salvage leaves out, in documents and journals alike.
//!
//! The validator finds them, in a check that only notes which records it would blame. Leaving some out can make others
//! invalid, so what is left is checked again, round after round.

use super::Salvage;
use crate::budget::Lease;
use crate::finding::{Blame, BlameLimits, Blamed, Code, Ignored, Level, compress};
use crate::halt::{Halt, Reason, Result};
use crate::limits::{KIB, MIN_BUDGET};
use crate::machine::file::temporary_folders;
use crate::options::Options;
use crate::pipeline::Validator;
use crate::report::Report;
use crate::rules::List;
use roaring::RoaringTreemap;
use strum::{EnumCount, VariantArray};

/// Records are left out for their errors in this many rounds at most.
const ROUNDS: u8 = 10;
/// This many suspects of cycles are left out at most.
const SUSPECTS: usize = 1000;
/// The room of the sets in the smallest budget, which the buffers of a rewrite have to spare.
const LEAST_ROOM: u64 = 512 * KIB as u64;
/// The sets also get one part in so many of what the budget has over the smallest.
const SHARE: u64 = 8;

/// The codes of an edge or an event that names a missing record, each with the list that lacks the record.
const DANGLING: [(Code, List); 6] = [
    (Code::E110, List::Nodes),
    (Code::E111, List::Nodes),
    (Code::E113, List::Nodes),
    (Code::E114, List::Attempts),
    (Code::E117, List::Artifacts),
    (Code::E123, List::Attempts),
];

/// The part of the budget that a salvage must reserve for its selection.
fn reserve(options: &Options) -> u64 {
    options.max_memory.saturating_sub(MIN_BUDGET as u64) / SHARE
}

impl Salvage {
    /// The validator of a salvage with these `options`. It leaves room for the set of records to leave out.
    pub(crate) fn validator(&self, options: &Options) -> (Validator, Lease) {
        let mut options = options.clone();
        let lease = options.lease(if self.leaves_out_records() { reserve(&options) } else { 0 });
        (Validator::new(options), lease)
    }
}

/// The records of one list that have one error, by their indexes in the input.
struct Faulty {
    list: List,
    code: Code,
    /// Whether the error is in the records by themselves.
    is_own: bool,
    records: RoaringTreemap,
}

impl Faulty {
    fn is_duplicate(&self) -> bool {
        matches!(self.code, Code::E100 | Code::E101 | Code::E102 | Code::E103)
    }
}

/// Checks what was salvaged, without the records that have been selected so far, with the validator that it is given.
pub(crate) type Recheck<'r> = &'r mut dyn FnMut(&Validator, &Selection<'_>) -> Result<Report>;

pub(crate) struct Selection<'s> {
    how: &'s Salvage,
    /// The options of the checks that blame records.
    options: Options,
    /// The bytes that all sets may take. A check's sets get half, since they are copied.
    room: usize,
    suspects_left: usize,
    /// The indexes of the records that are left out of each list.
    left_out: [RoaringTreemap; List::COUNT],
    /// Why those records are left out, and in which round.
    reasons: Vec<(Faulty, u8)>,
    /// Set from when duplicates have gone until the first round ends: the records that the first check has blamed.
    blamed_at_first: Option<[RoaringTreemap; List::COUNT]>,
}

impl<'s> Selection<'s> {
    /// A selection of no records yet. The `options` must leave room for its [`reserve`].
    pub fn new(options: &Options, how: &'s Salvage) -> Self {
        let mut options = options.clone();
        let room = usize::try_from(LEAST_ROOM + reserve(&options)).unwrap_or(usize::MAX);
        (options.max_findings, options.fail_fast, options.expect_ocp) = (Some(0), false, None);
        (options.baseline, options.strict, options.pedantic) = Default::default();
        if !how.drop_invalid {
            options.ignore.clear();
        }
        let is_wanted = |code: Code| match how.drop_invalid {
            true => code.level() == Level::Error,
            false => DANGLING.iter().any(|&(dangling, _)| dangling == code),
        };
        options.ignore.extend(Code::ALL.iter().filter(|&&code| !is_wanted(code)).map(|&code| Ignored::from(code)));
        let (left_out, reasons, blamed_at_first) = Default::default();
        Self { how, options, room, suspects_left: SUSPECTS, left_out, reasons, blamed_at_first }
    }

    /// The validator of the next check.
    pub fn validator(&self) -> Validator {
        Validator::new(self.options.clone()).blaming(BlameLimits { room: self.room / 2, suspects: self.suspects_left })
    }

    /// The indexes of the records that are left out of a list.
    pub fn of(&self, list: List) -> &RoaringTreemap {
        &self.left_out[list as usize]
    }

    /// Puts into `codes` the errors for which a record is left out, in order, and returns the round.
    pub fn explain(&self, list: List, index: u64, codes: &mut Vec<Code>) -> u8 {
        codes.clear();
        let reasons = self.reasons.iter().filter(|(fault, _)| fault.list == list && fault.records.contains(index));
        let round = reasons.inspect(|(fault, _)| codes.push(fault.code)).map(|&(_, round)| round).max();
        codes.sort_unstable();
        codes.dedup();
        round.unwrap_or(1)
    }

    /// Selects the records, from the report of a `first` check by the [`validator`](Self::validator). Only an id that is
    /// missing from a list that `is_lost` counts as dangling. Returns the limit that ends the selection, if one does.
    ///
    /// A check without a verdict blames nothing, and the result's own check meets the same obstacle.
    pub fn choose(
        &mut self,
        first: Report,
        is_lost: impl Fn(List) -> bool,
        recheck: Recheck<'_>,
    ) -> Result<Option<String>> {
        if self.how.drop_invalid {
            return self.choose_invalid(first, recheck);
        }
        if !DANGLING.iter().any(|&(_, list)| is_lost(list)) {
            return Ok(None);
        }
        let (mut faults, _) = self.faults(first)?;
        // A member that is missing or no string has the same code, as a fault of the record's own. It names nothing.
        faults.retain(|fault| {
            let names_lost = DANGLING.iter().any(|&(code, list)| code == fault.code && is_lost(list));
            names_lost && !fault.is_own && matches!(fault.list, List::Edges | List::Events)
        });
        self.leave_out(faults, 1).map(|()| None)
    }

    fn choose_invalid(&mut self, first: Report, recheck: Recheck<'_>) -> Result<Option<String>> {
        let (mut faults, mut suspects) = self.faults(first)?;
        if faults.iter().any(Faulty::is_duplicate) {
            (faults, suspects) = self.remove_duplicates(faults, recheck)?;
        }
        let mut round = 1;
        loop {
            let groups = suspects.iter().position(|fault| fault.list == List::Groups);
            // No record names an event, so only the loss of another record calls for another check.
            let (mut is_settled, is_out_of_rounds) = (true, round > ROUNDS && !faults.is_empty());
            if round <= ROUNDS && !faults.is_empty() {
                is_settled = faults.iter().all(|fault| fault.list == List::Events);
                self.leave_out(faults, round)?;
                round += 1;
            }
            // Cycles come last, since leaving out other records may break them. Edges go with the nodes of a group.
            if is_settled {
                let Some(groups) = groups else {
                    let limit = self.limit(is_out_of_rounds, &suspects);
                    return self.leave_out(suspects, 1).map(|()| limit);
                };
                self.suspects_left -= suspects[groups].records.len() as usize;
                self.leave_out(vec![suspects.swap_remove(groups)], 1)?;
                round = round.max(2);
            }
            (faults, suspects) = self.faults(recheck(&self.validator(), self)?)?;
        }
    }

    /// Words the limit that ends the selection, if one does. The `suspects` are the last that go.
    fn limit(&self, is_out_of_rounds: bool, suspects: &[Faulty]) -> Option<String> {
        let is_out_of_suspects =
            suspects.iter().map(|fault| fault.records.len() as usize).sum::<usize>() >= self.suspects_left;
        let why = match is_out_of_rounds {
            true => format!("{ROUNDS} rounds, and what went in the last left other records with errors"),
            false if is_out_of_suspects => format!("{SUSPECTS} suspects of cycles, so a cycle may remain"),
            false => return None,
        };
        Some(format!("dropping stops after {why}; salvage the result to go on"))
    }

    /// Of the records that share an id, keeps the first that has no error of its own. Returns the faults and the
    /// suspects that remain for the first round.
    fn remove_duplicates(
        &mut self,
        mut faults: Vec<Faulty>,
        recheck: Recheck<'_>,
    ) -> Result<(Vec<Faulty>, Vec<Faulty>)> {
        let mut blamed_at_first: [RoaringTreemap; List::COUNT] = Default::default();
        for fault in faults.iter().filter(|fault| !fault.is_own && !fault.is_duplicate()) {
            blamed_at_first[fault.list as usize] |= &fault.records;
        }
        loop {
            // Which record of an id comes first is known only once those with errors of their own have gone.
            let has_duplicates = |list| faults.iter().any(|fault| fault.list == list && fault.is_duplicate());
            let is_known = !faults.iter().any(|fault| fault.is_own && has_duplicates(fault.list));
            faults.retain(|fault| fault.is_own || is_known && fault.is_duplicate());
            self.leave_out(faults, 1)?;
            let (remaining, suspects) = self.faults(recheck(&self.validator(), self)?)?;
            faults = remaining;
            if !faults.iter().any(Faulty::is_duplicate) {
                self.blamed_at_first = Some(blamed_at_first);
                return Ok((faults, suspects));
            }
        }
    }

    fn leave_out(&mut self, faults: Vec<Faulty>, round: u8) -> Result<()> {
        // After duplicates have gone, the first round also meets records that are invalid only because of that.
        let blamed_at_first = self.blamed_at_first.take();
        for mut fault in faults {
            self.left_out[fault.list as usize] |= &fault.records;
            if let Some(blamed) = blamed_at_first.as_ref().filter(|_| !matches!(fault.code, Code::E121 | Code::E122)) {
                let records = &fault.records - &blamed[fault.list as usize];
                fault.records -= &records;
                self.reasons.push((Faulty { records, ..fault }, 2));
            }
            self.reasons.push((fault, round));
        }
        let sets = self.left_out.iter_mut().chain(self.reasons.iter_mut().map(|(fault, _)| &mut fault.records));
        if sets.map(compress).sum::<usize>() > self.room { Err(self.too_many()) } else { Ok(()) }
    }

    /// The faults that a check has found and the suspects of its cycles, outside the lists that are kept.
    fn faults(&self, mut report: Report) -> Result<(Vec<Faulty>, Vec<Faulty>)> {
        match report.reason() {
            Some(Reason::Spill) => {
                let folder = temporary_folders(self.options.temp_dir.as_deref()).swap_remove(0);
                return Err(Halt::Spill { folder, error: std::io::Error::other("it is missing or full") }.into());
            }
            Some(Reason::Cancelled) => return Err(Halt::Cancelled.into()),
            _ => {}
        }
        let Some(Blame { sets, suspects, has_overflowed, .. }) = report.listing.blame.take().map(|blame| *blame) else {
            return Ok(Default::default());
        };
        if has_overflowed {
            return Err(self.too_many());
        }
        let fault = |Blamed { bucket, list, is_own, records }| {
            let is_kept = self.how.keep.iter().any(|kept| kept == list);
            let list =
                *List::VARIANTS.iter().find(|it| it.name() == list).filter(|_| !is_kept && !records.is_empty())?;
            Some(Faulty { list, code: bucket.code, is_own, records: in_input(records, self.of(list)) })
        };
        Ok((sets.into_iter().filter_map(fault).collect(), suspects.into_iter().filter_map(fault).collect()))
    }

    fn too_many(&self) -> Box<Halt> {
        let (what, room) = ("the set of records to leave out".into(), (2 * SHARE as usize).saturating_mul(self.room));
        Halt::Memory { position: None, what, room }.into()
    }
}

/// Turns the `indexes` of a list that lacks the records that are `left_out` into indexes of the whole list.
fn in_input(indexes: RoaringTreemap, left_out: &RoaringTreemap) -> RoaringTreemap {
    if left_out.is_empty() {
        return indexes;
    }
    let (mut left_out, mut before, mut shifted) = (left_out.iter().peekable(), 0, RoaringTreemap::new());
    for index in &indexes {
        while left_out.next_if(|&gone| gone <= index + before).is_some() {
            before += 1;
        }
        shifted.insert(index + before);
    }
    shifted
}
