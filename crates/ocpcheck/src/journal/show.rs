//! Searches the assembled document of a journal, and places each match in the journal.

use super::BUFFERS;
use super::check::{JournalInput, journal_store};
use super::contents::Contents;
use super::first_pass::FirstPass;
use super::gather::Gather;
use super::layout::Layout;
use super::repeats;
use super::text::Text;
use crate::halt::{self, Halt, Result};
use crate::json::Position;
use crate::pipeline::Setup;
use crate::reader::Input;
use crate::show::{Obstacle, Query, Shown};
use std::io::{self, Write};

pub(super) fn run(setup: &Setup, journal: JournalInput<'_>, query: &Query, out: &mut dyn Write) -> io::Result<Shown> {
    let budget = setup.budget();
    journal.open(setup, |input, file, following| {
        let mut contents = Contents::new(Text::new(file), journal_store(setup, &budget));
        let read = FirstPass::new(input, &mut contents, following, budget, false).run(None);
        let end = Position { offset: contents.length, ..Position::START };
        read.and_then(|_| search(setup, &contents, query, out)).or_else(|halt| query.unsearched(*halt, setup, end))
    })
}

fn search(setup: &Setup, contents: &Contents<'_>, query: &Query, out: &mut dyn Write) -> Result<Shown> {
    if contents.root.is_none() && !contents.has_lost_lines() {
        return Err(Halt::Empty("the journal is empty").into());
    }
    let loses_more = contents.has_repeats && repeats::are_lost_in(contents.version.flatten());
    let reread = loses_more.then(|| repeats::reread(contents, setup.budget())).transpose()?;
    let contents = reread.as_ref().unwrap_or(contents);
    let budget = || setup.budget_beside(BUFFERS + contents.store.meter.used());
    let layout = Layout::new(contents, None, &budget(), budget().join / 2)?;
    let (mut gather, mut locate) = (Gather::new(contents, &layout, None), layout.locator());
    let shown = halt::lend_reader(
        |bytes| gather.fill(bytes),
        |document| query.search(setup, budget(), Input::stream(document), &mut |it| locate(it.offset), out),
    )?;
    let mut shown = shown.map_err(Halt::Write)?;
    if shown.obstacle.is_none() {
        shown.obstacle = first_loss(contents)?;
    }
    Ok(shown)
}

/// A lost line may have held a match, or a later version of one.
fn first_loss(contents: &Contents<'_>) -> Result<Option<Obstacle>> {
    let mut first = None;
    contents.irregular.each_lost(&contents.store, |lost| {
        first.get_or_insert_with(|| {
            let which = match contents.irregular.lost_lines {
                0 | 1 => "this line is lost, and was not searched".into(),
                count => format!("{count} lines are lost, and were not searched; this is the first"),
            };
            let message = format!("{which}: {}", String::from_utf8_lossy(lost.message));
            Obstacle { message, position: lost.line.at(lost.distance), flaw: None, reason: None, advice: None }
        });
        Ok(())
    })?;
    Ok(first)
}
