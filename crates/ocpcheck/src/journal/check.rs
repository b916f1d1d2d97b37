//! Takes a journal from its bytes to a report.
//!
//! The first pass checks the syntax of each line, and notes where its records and members stand. From that follows the
//! layout of the assembled document. The second pass gathers that document's bytes and hands them to the pipeline,
//! with a way to turn its offsets into the journal's positions. So there is one set of rules.

use super::assembly::Assembly;
use super::contents::Contents;
use super::first_pass::FirstPass;
use super::text::Text;
use super::watch::{self, Watched};
use crate::budget::Budget;
use crate::finding::Watcher;
use crate::halt::{Halt, Result};
use crate::json::Position;
use crate::pipeline::{Growth, Next, Reached, Setup, Wait, refused};
use crate::reader::{Following, Input, Ranges};
use crate::report::Report;
use crate::spill::Store;
use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::Arc;

/// Where a journal's bytes come from.
pub(super) enum JournalInput<'f> {
    Reader(Box<dyn Read + 'f>),
    File(&'f File),
    Followed(&'f File, Box<dyn FnMut(Reached) -> io::Result<Next> + 'f>),
}

impl JournalInput<'_> {
    /// Lends the input, the file that holds its bytes if one does, and the state of following it.
    pub fn open<T>(
        self,
        setup: &Setup,
        then: impl FnOnce(Input<'_>, Option<Ranges<'_>>, Option<&Following>) -> T,
    ) -> T {
        match self {
            JournalInput::Reader(mut reader) => then(Input::stream(&mut reader), None, None),
            JournalInput::File(mut file) => match Input::file(file).map(|input| (input.ranges(), input)) {
                Some((ranges, input)) => then(input, ranges, None),
                None => then(Input::stream(&mut file), None, None),
            },
            JournalInput::Followed(file, mut wait) => {
                let (following, ranges) = (Following::default(), Input::file(file).and_then(|input| input.ranges()));
                let growth = Growth::new(file, &mut wait as Wait<'_>, &following);
                let mut growth = growth.cancelled_by(&setup.options.cancel);
                then(Input::stream(&mut growth), ranges, Some(&following))
            }
        }
    }
}

/// The store for what is noted of a journal's lines. It leaves half of the spools' memory to the second pass.
pub(super) fn journal_store(setup: &Setup, budget: &Budget) -> Arc<Store> {
    let mut budget = *budget;
    budget.spools /= 2;
    setup.store(&budget)
}

/// Checks a journal, and writes its document to `copy` unless it has lost lines. An error is one of `copy`.
pub(super) fn run(
    setup: &Setup,
    journal: JournalInput<'_>,
    watcher: Option<Watcher<'_>>,
    copy: Option<&mut dyn Write>,
) -> io::Result<Report> {
    let budget = setup.budget();
    journal.open(setup, |input, file, following| {
        let mut contents = Contents::new(Text::new(file), journal_store(setup, &budget));
        let mut first_pass = FirstPass::new(input, &mut contents, following, budget, setup.options.partial);
        let checked = if watcher.is_some() || setup.options.fail_fast {
            let store = journal_store(setup, &budget);
            watch::read(setup, &mut first_pass, watcher, store).and_then(|watched| match watched {
                Watched::Stopped(report) => Ok(*report),
                Watched::ToTheEnd { is_partial, mut announced } => {
                    let report = conclude(setup, &contents, is_partial, copy)?;
                    if report.reason().is_none() {
                        announced.catch_up(&report.listing)?;
                    }
                    Ok(report)
                }
            })
        } else {
            first_pass.run(None).and_then(|is_partial| conclude(setup, &contents, is_partial, copy))
        };
        checked.or_else(|halt| refuse(*halt, setup, contents.length))
    })
}

/// The final check, once every line has been read.
pub(super) fn conclude(
    setup: &Setup,
    contents: &Contents<'_>,
    is_partial: bool,
    copy: Option<&mut dyn Write>,
) -> Result<Report> {
    if contents.root.is_none() && !contents.has_lost_lines() && !is_partial {
        return Err(Halt::Empty("the journal is empty").into());
    }
    Assembly { setup, contents, is_partial, held: 0, without: None }.check(copy)
}

/// The report with one E001, for a journal whose check has halted after `length` bytes.
pub(super) fn refuse(halt: Halt, setup: &Setup, length: u64) -> io::Result<Report> {
    match halt {
        Halt::Write(error) => Err(error),
        halt => Ok(refused(setup, halt, Position { offset: length, ..Position::START }, None)),
    }
}
