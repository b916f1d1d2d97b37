//! Chooses the edges and events that a salvage leaves out because they name a lost record, in documents and journals.
//!
//! The validator finds them, in a pass of its own over what was salvaged. So they are the records that its report would
//! blame, and any number of ids fits the budget.

use super::Salvaged;
use crate::finding::{Code, Finding, Step};
use crate::halt::{Halt, Reason, Result};
use crate::json::{Json, Raw};
use crate::options::Options;
use crate::pipeline::Setup;
use crate::report::Report;
use crate::rules::List;
use roaring::RoaringTreemap;
use std::borrow::Cow;

/// The lists whose records are left out if they dangle.
const LISTS: [List; 2] = [List::Edges, List::Events];

/// A member by which an edge or an event names a record of the list `target`.
struct Reference {
    /// The finding that it gets if it dangles.
    code: Code,
    key: &'static str,
    target: List,
}

const REFERENCES: [Reference; 7] = [
    Reference { code: Code::E110, key: "from", target: List::Nodes },
    Reference { code: Code::E111, key: "to", target: List::Nodes },
    Reference { code: Code::E113, key: "node", target: List::Nodes },
    Reference { code: Code::E114, key: "attempt", target: List::Attempts },
    Reference { code: Code::E117, key: "artifact", target: List::Artifacts },
    Reference { code: Code::E123, key: "from_attempt", target: List::Attempts },
    Reference { code: Code::E123, key: "to_attempt", target: List::Attempts },
];

/// The sets of records are compacted and measured after this many findings.
const MEASURED_EVERY: usize = 1 << 16;
/// The sets may take one part in so many of the budget, which is half of what a rewrite has for the value in hand.
const SHARE: usize = 2 * super::HELD_SHARE;

/// The records that the validator blames for a reference.
#[derive(Default)]
pub(crate) struct Dangling {
    /// For each of the [`LISTS`] and each of the [`REFERENCES`], the indexes of those records.
    blamed: [[RoaringTreemap; REFERENCES.len()]; LISTS.len()],
}

impl Dangling {
    /// Whether a reference can dangle, if records are missing only from each list that `is_lost`.
    pub fn is_possible(is_lost: impl Fn(List) -> bool) -> bool {
        REFERENCES.iter().any(|reference| is_lost(reference.target))
    }

    /// Finds the references into each list that `is_lost`. `check` validates what was salvaged, with the setup that it
    /// is given. If that check has no verdict, nothing dangles, and the result's own check meets the same obstacle.
    pub fn find(
        options: &Options,
        is_lost: impl Fn(List) -> bool,
        check: impl FnOnce(&Setup) -> Result<Report>,
    ) -> Result<Self> {
        let is_wanted = |code| REFERENCES.iter().any(|reference| reference.code == code && is_lost(reference.target));
        let mut options = options.clone();
        (options.max_findings, options.fail_fast, options.expect_ocp) = (None, false, None);
        (options.ignore_patterns, options.baseline) = Default::default();
        options.ignore = Code::ALL.iter().copied().filter(|&code| !is_wanted(code)).collect();
        let room = usize::try_from(options.max_memory / SHARE as u64).unwrap_or(usize::MAX);
        let setup = Setup::new(options);
        let report = check(&setup)?;
        if report.reason() == Some(Reason::Spill) {
            let folder = setup.options.temp_dir.unwrap_or_else(std::env::temp_dir);
            return Err(Halt::Spill { folder, error: std::io::Error::other("it is missing or full") }.into());
        }
        let mut dangling = Self::default();
        for (number, finding) in (1..).zip(report.listing.findings()) {
            dangling.blame(&finding?);
            if number % MEASURED_EVERY == 0 {
                dangling.compact(room)?;
            }
        }
        Ok(dangling)
    }

    fn blame(&mut self, finding: &Finding) {
        let mut steps = finding.steps();
        let [Some(Step::Key(list)), Some(Step::Index(index)), Some(Step::Key(key)), None] =
            [(); 4].map(|()| steps.next())
        else {
            return;
        };
        let list = LISTS.iter().position(|it| it.name().as_bytes() == list);
        let reference = REFERENCES.iter().position(|it| (it.code, it.key.as_bytes()) == (finding.code, key));
        if let Some((list, reference)) = list.zip(reference) {
            self.blamed[list][reference].insert(index);
        }
    }

    /// About how many bytes the sets take.
    pub fn memory(&self) -> usize {
        self.blamed.iter().flatten().map(RoaringTreemap::serialized_size).sum()
    }

    /// Compresses the sets, and fails if they take more than `room` bytes even then.
    fn compact(&mut self, room: usize) -> Result<()> {
        for set in self.blamed.as_flattened_mut() {
            set.optimize();
        }
        if self.memory() <= room {
            return Ok(());
        }
        Err(Halt::Memory { position: None, what: "the set of records to leave out".into(), room: 2 * SHARE * room }
            .into())
    }

    /// Whether the record at `index` of a list is left out, in which case it is counted in `salvaged`. `read` gives the
    /// record's bytes, and is called only if the record is blamed.
    pub fn leaves_out<'b>(
        &self,
        (list, index): (List, u64),
        read: impl FnOnce() -> Result<Cow<'b, [u8]>>,
        salvaged: &mut Salvaged,
    ) -> Result<bool> {
        let Some(number) = LISTS.iter().position(|&it| it == list) else { return Ok(false) };
        let mut blamed = REFERENCES.iter().zip(&self.blamed[number]).filter(|(_, set)| set.contains(index)).peekable();
        if blamed.peek().is_none() {
            return Ok(false);
        }
        // A member that is missing or no string is blamed too, but names nothing.
        let record = read()?;
        if !blamed.any(|(reference, _)| Raw::object(&record).get(reference.key).and_then(Json::text).is_some()) {
            return Ok(false);
        }
        *(if list == List::Edges { &mut salvaged.dropped_edges } else { &mut salvaged.dropped_events }) += 1;
        // A record from the header was never counted.
        salvaged.records = salvaged.records.saturating_sub(1);
        Ok(true)
    }
}
