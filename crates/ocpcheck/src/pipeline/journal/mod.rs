//! Takes a journal from its bytes to a report.
//!
//! The first pass checks the syntax of each line, and notes where its records and members stand. From that follows a
//! plan of the assembled document. The second pass gathers that document's bytes and feeds them to the ordinary
//! pipeline, whose collector turns its offsets into the journal's positions. So there is one set of rules.

mod contents;
mod crew;
mod gather;
mod intake;
mod irregular;
mod keys;
mod live;
mod numbering;
mod oddities;
mod outline;
mod plan;
mod ranks;
mod recovery;
mod remainder;
mod repeats;
mod run_ids;
mod salvage;
mod series;
mod settlement;
mod splitter;
mod text;
mod watch;

pub(crate) use salvage::{Mending, salvage};

use super::batch::Shared;
use super::growth::{Growth, Wait};
use super::input::Ranges;
use super::{Following, Input, Manner, Setup, refused};
use crate::budget::{self, Budget, Meter};
use crate::finding::{Announced, Collector, Finding, KnownCause, Watcher};
use crate::halt::{Halt, Result};
use crate::index::Ids;
use crate::json::Position;
use crate::limits::MIB;
use crate::report::{Ending, Report};
use crate::spill::Store;
use contents::Contents;
use gather::Gather;
use intake::Intake;
use live::Live;
use plan::Plan;
use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::Arc;
use text::Text;
use watch::Watch;

/// What the second pass holds of a journal besides the blocks of its store: a section, and the tails of its spools.
const BUFFERS: usize = 5 * MIB / 2;

/// Where a journal's bytes come from.
pub(crate) enum Feed<'f> {
    Reader(Box<dyn Read + 'f>),
    File(&'f File),
    Followed(&'f File, Box<dyn FnMut(super::Reached) -> io::Result<super::Next> + 'f>),
}

impl Feed<'_> {
    /// Lends the input, the file that holds its bytes if one does, and the state of following it.
    fn open<T>(self, setup: &Setup, then: impl FnOnce(Input<'_>, Option<Ranges<'_>>, Option<&Following>) -> T) -> T {
        match self {
            Feed::Reader(mut reader) => then(Input::stream(&mut reader), None, None),
            Feed::File(mut file) => match Input::file(file).map(|input| (input.ranges(), input)) {
                Some((ranges, input)) => then(input, ranges, None),
                None => then(Input::stream(&mut file), None, None),
            },
            Feed::Followed(file, mut wait) => {
                let (following, ranges) = (Following::default(), Input::file(file).and_then(|input| input.ranges()));
                let growth = Growth::new(file, &mut wait as Wait<'_>, &following);
                let mut growth = growth.cancelled_by(&setup.options.cancel);
                then(Input::stream(&mut growth), ranges, Some(&following))
            }
        }
    }
}

fn new_store(setup: &Setup, budget: &Budget) -> Arc<Store> {
    Arc::new(Store::new(setup.options.temp_dir.clone(), budget, setup.options.cancel.clone()))
}

/// The store for what is noted of a journal's lines. It leaves half of the spools' memory to the second pass.
fn journal_store(setup: &Setup, budget: &Budget) -> Arc<Store> {
    let mut budget = *budget;
    budget.spools /= 2;
    new_store(setup, &budget)
}

/// Checks a journal, and writes its document to `copy` unless it has lost lines. An error is one of `copy`.
pub(crate) fn run(
    setup: &Setup,
    feed: Feed<'_>,
    watcher: Option<Watcher<'_>>,
    copy: Option<&mut dyn Write>,
) -> io::Result<Report> {
    let budget = setup.budget();
    feed.open(setup, |input, file, following| {
        let mut contents = Contents::new(Text::new(file), journal_store(setup, &budget));
        let mut intake = Intake::new(input, &mut contents, following, budget, setup.options.partial);
        let checked = if watcher.is_some() || setup.options.fail_fast {
            watch(setup, intake, watcher, copy)
        } else {
            intake.run(None).and_then(|is_partial| conclude(setup, &contents, is_partial, copy))
        };
        checked.or_else(|halt| refuse(*halt, setup, contents.length))
    })
}

fn watch(
    setup: &Setup,
    mut intake: Intake<'_, '_, '_>,
    watcher: Option<Watcher<'_>>,
    copy: Option<&mut dyn Write>,
) -> Result<Report> {
    let (options, budget, meter) = (&setup.options, intake.budget, Meter::default());
    let store = journal_store(setup, &budget);
    let announced = RefCell::new(Announced::new(watcher, budget.findings / 2, store.clone()));
    let is_partial = {
        let mut announce = |finding: &Finding| announced.borrow_mut().announce(finding);
        let known: Vec<_> = options.baseline.iter().map(KnownCause::provisional).collect();
        let findings = Collector::new(setup.policy.clone(), &known, budget.findings / 2, store, Some(&mut announce));
        let ids = Ids::new(&meter, 1, true);
        let shared = Shared { ids: &ids, rules: &setup.rules, budget, tuning: options.tuning };
        let (live, stops_at_error) = (Live::new(findings.provisional(), &shared), options.fail_fast);
        let mut watch =
            Watch { setup, live, announced: &announced, stops_at_error, reviewed: 0, offset: 0, last_word: None };
        let read = intake.run(Some(&mut watch));
        if let Some(report) = watch.last_word {
            return Ok(report);
        }
        read?
    };
    let report = conclude(setup, intake.contents, is_partial, copy)?;
    if report.reason().is_none() {
        announced.borrow_mut().catch_up(&report.listing)?;
    }
    Ok(report)
}

/// The final check, once every line has been read.
fn conclude(setup: &Setup, contents: &Contents<'_>, is_partial: bool, copy: Option<&mut dyn Write>) -> Result<Report> {
    if contents.root.is_none() && !contents.has_lost_lines() && !is_partial {
        return Err(Halt::NoLines.into());
    }
    Assembly { setup, contents, is_partial, held: 0 }.check(copy)
}

/// The report with one E001, for a journal whose check has halted after `length` bytes.
fn refuse(halt: Halt, setup: &Setup, length: u64) -> io::Result<Report> {
    match halt {
        Halt::Write(error) => Err(error),
        halt => Ok(refused(setup, halt, Position { offset: length, ..Position::START }, None)),
    }
}

/// The second pass.
struct Assembly<'a> {
    setup: &'a Setup,
    contents: &'a Contents<'a>,
    is_partial: bool,
    /// The bytes that the provisional check holds meanwhile.
    held: usize,
}

impl Assembly<'_> {
    /// Writes the document to `copy`, unless a line is lost.
    fn check(self, copy: Option<&mut dyn Write>) -> Result<Report> {
        let Self { setup, contents, is_partial, held } = self;
        let loses_more = contents.has_repeats && repeats::are_lost_in(contents.version.flatten());
        let reread = loses_more.then(|| repeats::reread(contents, setup.budget_beside(held))).transpose()?;
        let contents = reread.as_ref().unwrap_or(contents);
        let copy = copy.filter(|_| !contents.has_lost_lines());
        let budget = || setup.budget_beside(BUFFERS + held + contents.store.meter.used());
        let plan = Plan::new(contents, &budget(), budget().join / 2)?;
        if contents.length > MIB as u64 {
            budget::release_freed_memory();
        }

        let budget = budget();
        let (store, mut locate) = (new_store(setup, &budget), plan.locator());
        let mut findings =
            Collector::new(setup.policy.clone(), &setup.options.baseline, budget.findings, store.clone(), None);
        findings.collect_all();
        contents.irregular.each_lost(&contents.store, |lost| {
            lost.report(&mut findings);
            findings.proceed()
        })?;
        oddities::report(contents, budget.join / 2, &mut findings)?;
        findings.place_with(&mut locate);
        let mut gather = Gather::new(contents, &plan, copy);
        let manner = Manner::Assembled { is_partial };
        let mut report = super::run_with(setup, budget, &store, Input::stream(&mut gather), findings, manner);
        gather.halt.map_or(Ok(()), Err)?;

        for position in report.declared.comparable.positions() {
            *position = locate(position.offset)?;
        }
        let is_refused = matches!(report.ending, Ending::Refused { .. });
        report.whole_until = contents.whole_until.filter(|_| !is_refused);
        if !is_refused {
            report.notes = oddities::notes(contents, &setup.options);
        }
        report.stats.bytes = contents.length;
        report.stats.spilled += contents.store.spilled();
        Ok(report)
    }
}
