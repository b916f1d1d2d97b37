//! A report as bytes, so that it can wait on disk or go to another process of the same build.
//!
//! The bytes are a head, then an entry for each listed or undecided finding, then an entry that ends the report.

use super::amend;
use crate::budget::{Budget, FINDINGS};
use crate::finding::{Listing, Policy};
use crate::halt::{Advice, Flaw, Reason};
use crate::pipeline::Setup;
use crate::report::Ending;
use crate::rules::{Declared, Member};
use crate::spill::{Pack, Store, Unpacker};
use crate::{Cancel, Finding, Options, Pending, Report, Stats, Version};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Arc;
use strum::VariantArray;

/// The marks that start the entries after the head.
const FINDING: u64 = 0;
const END: u64 = 1;
/// The mark that ends a report whose findings could not be read back, and says why.
const FAILURE: u64 = 2;

/// A [`Report`] that can be cloned and sent. It holds every listed finding in memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[doc(hidden)]
pub struct PackedReport(Vec<u8>);

impl PackedReport {
    pub fn of(report: &Report) -> Self {
        let mut bytes = Vec::new();
        pack(report, |write| write(&mut bytes));
        bytes.shrink_to_fit();
        Self(bytes)
    }

    pub fn memory(&self) -> u64 {
        self.0.len() as u64
    }
}

/// Packs a report, by handing `append` a writer for each entry.
pub(super) fn pack(report: &Report, mut append: impl FnMut(&dyn Fn(&mut Vec<u8>))) {
    append(&|out| pack_head(report, out));
    let listed = report.listing.findings().map(|finding| Ok((finding?, Box::default())));
    for finding in listed.chain(report.listing.undecided_findings()) {
        match finding {
            Ok((finding, key)) => append(&|out| {
                out.pack(FINDING);
                finding.pack(out);
                out.pack_bytes(key.as_bytes());
            }),
            Err(halt) => {
                return append(&|out| {
                    out.pack(FAILURE);
                    out.pack_bytes(amend::describe(&halt).as_bytes());
                });
            }
        }
    }
    append(&|out| out.pack(END));
}

/// What reports need again when they are unpacked.
#[derive(Clone)]
pub(super) struct Unpacking {
    policy: Arc<Policy>,
    pub budget: Budget,
    pub temp_dir: Option<PathBuf>,
}

impl Unpacking {
    pub fn new(options: &Options) -> Self {
        let budget = Setup::new(options.clone()).budget();
        Self { policy: Arc::new(options.for_findings()), budget, temp_dir: options.temp_dir.clone() }
    }

    /// A report with no finding, to be filled or refused.
    pub fn blank(&self) -> Report {
        let store = Store::new(self.temp_dir.clone(), &self.budget, Cancel::default());
        Report::new(Ending::Complete, Listing::empty(self.policy.clone(), Arc::new(store)))
    }

    pub fn whole(&self, PackedReport(bytes): &PackedReport) -> Report {
        let mut packed = Unpacker(bytes);
        let mut report = self.head(&mut packed);
        while Self::entry(&mut report, &mut packed) {}
        report
    }

    pub fn head(&self, packed: &mut Unpacker<'_>) -> Report {
        let mut report = self.blank();
        report.ending = unpack_ending(packed);
        report.declared = Declared::default();
        report.declared.ocp = packed.optional_text();
        report.declared.version = unpack_choice(&Version::ALL, packed);
        (report.declared.comparable, report.declared.identity, report.declared.is_object) =
            postcard::from_bytes(packed.bytes()).expect("it was packed");
        let [bytes, records, scanned, ids, spilled] = [(); 5].map(|()| packed.number());
        report.stats = Stats { bytes, records, scanned, ids, spilled };
        report.whole_until = packed.number().checked_sub(1);
        report.uncompared_runs = packed.number();
        [report.deny_warnings, report.is_fragment] = [(); 2].map(|()| packed.number() == 1);
        report.listing.unpack_totals(packed);
        report
    }

    /// Takes one entry after the head into a report. Returns whether another follows.
    pub fn entry(report: &mut Report, packed: &mut Unpacker<'_>) -> bool {
        let mark = packed.number();
        let failure = match mark {
            FINDING => {
                let (finding, key) = (Finding::unpack(packed), packed.text().into());
                // A report that has been refused meanwhile keeps only its E001.
                let is_kept = report.reason().is_none() || report.findings().next().is_none();
                let restored = if is_kept { report.listing.restore(finding, key, FINDINGS) } else { Ok(()) };
                restored.err().map(|halt| amend::describe(&halt))
            }
            FAILURE => Some(packed.text()),
            _ => None,
        };
        failure.inspect(|message| drop(report.refuse(message)));
        mark == FINDING
    }
}

fn pack_head(report: &Report, out: &mut Vec<u8>) {
    let Report { ending, declared, listing, stats, whole_until, deny_warnings, uncompared_runs, is_fragment } = report;
    pack_ending(ending, out);
    out.pack_optional_text(declared.ocp.as_deref());
    pack_choice(&Version::ALL, declared.version, out);
    out.pack_bytes(
        &postcard::to_allocvec(&(&declared.comparable, &declared.identity, declared.is_object))
            .expect("plain data can be packed"),
    );
    let &Stats { bytes, records, scanned, ids, spilled } = stats;
    [bytes, records, scanned, ids, spilled].into_iter().for_each(|number| out.pack(number));
    out.pack(whole_until.map_or(0, |offset| offset + 1));
    out.pack(*uncompared_runs);
    out.pack(*deny_warnings);
    out.pack(*is_fragment);
    listing.pack_totals(out);
}

fn pack_choice<T: PartialEq>(all: &[T], choice: Option<T>, out: &mut Vec<u8>) {
    out.pack(all.iter().position(|one| Some(one) == choice.as_ref()).unwrap_or(all.len()) as u64);
}

fn unpack_choice<T: Copy>(all: &[T], packed: &mut Unpacker<'_>) -> Option<T> {
    all.get(packed.number() as usize).copied()
}

fn pack_ending(ending: &Ending, out: &mut Vec<u8>) {
    match ending {
        Ending::Complete => out.pack(0_u8),
        Ending::Stopped => out.pack(1_u8),
        Ending::Cut { pending, .. } => {
            out.pack(2_u8);
            out.pack(pending.len() as u64);
            for pending in pending {
                let (mark, members): (u8, &[&str]) = match pending {
                    Pending::Rest => (0, &[]),
                    Pending::Version => (1, &[]),
                    Pending::References(lists) => (2, lists),
                    Pending::Members(members) => (3, members),
                };
                out.pack(mark);
                out.pack(members.len() as u64);
                members.iter().for_each(|name| out.pack_bytes(name.as_bytes()));
            }
        }
        &Ending::Refused { reason, advice, flaw } => {
            out.pack(3_u8);
            pack_choice(Reason::VARIANTS, reason, out);
            pack_choice(Flaw::VARIANTS, flaw, out);
            let (mark, bytes): (u8, u64) = match advice {
                None => (0, 0),
                Some(Advice::TempDir) => (1, 0),
                Some(Advice::SplitDocuments) => (2, 0),
                Some(Advice::Partial) => (3, 0),
                Some(Advice::Salvage) => (4, 0),
                Some(Advice::MaxMemory(bytes)) => (5, bytes),
            };
            out.pack(mark);
            out.pack(bytes);
        }
    }
}

fn unpack_ending(packed: &mut Unpacker<'_>) -> Ending {
    match packed.number() {
        0 => Ending::Complete,
        1 => Ending::Stopped,
        2 => Ending::cut((0..packed.number()).map(|_| unpack_pending(packed)).collect()),
        _ => {
            let (reason, flaw) = (unpack_choice(Reason::VARIANTS, packed), unpack_choice(Flaw::VARIANTS, packed));
            let advice = match (packed.number(), packed.number()) {
                (0, _) => None,
                (1, _) => Some(Advice::TempDir),
                (2, _) => Some(Advice::SplitDocuments),
                (3, _) => Some(Advice::Partial),
                (4, _) => Some(Advice::Salvage),
                (_, bytes) => Some(Advice::MaxMemory(bytes)),
            };
            Ending::Refused { reason, advice, flaw }
        }
    }
}

fn unpack_pending(packed: &mut Unpacker<'_>) -> Pending {
    let mark = packed.number();
    let members = (0..packed.number()).filter_map(|_| Member::named(packed.bytes())).map(Member::name).collect();
    match mark {
        0 => Pending::Rest,
        1 => Pending::Version,
        2 => Pending::References(members),
        _ => Pending::Members(members),
    }
}
