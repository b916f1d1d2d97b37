//! The second pass: hands the bytes of the assembled document to the pipeline or to a search, with a way to turn that
//! document's offsets into the journal's positions. So there is one set of rules.

use super::BUFFERS;
use super::contents::Contents;
use super::first_pass;
use super::layout::Layout;
use super::pieces::Odd;
use crate::budget::{self, Budget};
use crate::halt::{self, Halt, Result};
use crate::json::Position;
use crate::limits::MIB;
use crate::pipeline::{self, Document, InputKind, Setup, refused};
use crate::reader::{Input, Ranges};
use crate::report::{Ending, Report};
use crate::rewrite::Selection;
use crate::show::{Obstacle, Query, Shown};
use std::io::{self, Write};
use std::sync::OnceLock;

/// The document that a journal's lines so far make up.
pub(super) struct Assembly<'a> {
    pub setup: &'a Setup,
    pub contents: &'a Contents<'a>,
    pub is_partial: bool,
    /// The bytes that the live check holds meanwhile.
    pub held: usize,
    /// The records that are left out of the document.
    pub without: Option<&'a Selection<'a>>,
}

impl<'a> Assembly<'a> {
    /// The whole document, once every line has been read.
    pub fn of(setup: &'a Setup, contents: &'a Contents<'a>) -> Self {
        Self { setup, contents, is_partial: contents.is_partial, held: 0, without: None }
    }

    /// Lends the contents as their version reads them, their layout, and the budget that is left beside both.
    fn lay_out<T>(&self, then: impl FnOnce(&Contents<'_>, &Layout<'_>, Budget) -> Result<T>) -> Result<T> {
        let Self { setup, contents, is_partial, held, without } = *self;
        if contents.root.is_none() && contents.lost_lines == 0 && !is_partial {
            return Err(Halt::Empty("the journal is empty").into());
        }
        let reread = first_pass::reread(contents, contents.version.flatten(), setup.budget_beside(held))?;
        let contents = reread.as_ref().unwrap_or(contents);
        let budget = || setup.budget_beside(BUFFERS + held + contents.store.meter.used());
        let layout = Layout::new(contents, without, &budget())?;
        if contents.length > MIB as u64 {
            budget::release_freed_memory();
        }
        then(contents, &layout, budget())
    }

    /// Checks the document, and writes it to `copy` unless a line is lost.
    pub fn check(self, copy: Option<&mut dyn Write>) -> Result<Report> {
        let setup = self.setup;
        self.lay_out(|contents, layout, budget| {
            let (store, mut locate) = (setup.store(&budget), layout.locator());
            let mut findings = setup.collector(setup.known_causes(), budget.findings, store.clone(), None);
            findings.collect_all();
            for oddities in [&contents.oddities, &layout.undone] {
                oddities.each(&contents.store, |odd, _| {
                    // A salvage leaves out no record for what only the lines show.
                    if self.without.is_none() || odd.is_lost() {
                        odd.report(&mut findings);
                    }
                    findings.proceed()
                })?;
            }
            findings.place_with(&mut locate);
            let mut document = Document::new(&setup.rules, findings);
            if self.is_partial {
                document.leave_open(setup.options.ordered);
            }
            let mut report = lend_input(setup, layout, copy.filter(|_| contents.lost_lines == 0), |&setup, input| {
                pipeline::run_with(setup, budget, &store, input, document, InputKind::Fixed)
            })?;

            for position in report.declared.comparable.positions() {
                *position = locate(position.offset)?;
            }
            let is_refused = matches!(report.ending, Ending::Refused { .. });
            report.whole_until = contents.whole_until.filter(|_| !is_refused);
            report.stats.bytes = contents.length;
            report.stats.spilled += contents.store.spilled();
            Ok(report)
        })
    }

    /// Writes the matches of a query in the document.
    pub fn search(self, query: &Query, out: &mut dyn Write) -> Result<Shown> {
        self.lay_out(|contents, layout, budget| {
            let mut locate = layout.locator();
            let shown = lend_input(self.setup, layout, None, |&setup, input| {
                query.search(setup, budget, input, &mut |it| locate(it.offset), out)
            })?;
            let mut shown = shown.map_err(Halt::Write)?;
            // A lost line may have held a match, or a later version of one.
            contents.oddities.each(&contents.store, |odd, _| {
                if odd.is_lost() && shown.obstacle.is_none() {
                    shown.obstacle = Some(obstacle(odd, contents.lost_lines));
                }
                Ok(())
            })?;
            Ok(shown)
        })
    }
}

/// Lends the document of a layout as an input, and returns any halt of its reading in place of the result. Each thread
/// gathers the bytes that it checks, unless they must also go to a `copy`, in order. The `setup` is lent on to show that it
/// outlives the input.
fn lend_input<'s, T>(
    setup: &'s Setup,
    layout: &Layout<'_>,
    copy: Option<&mut dyn Write>,
    read: impl for<'r> FnOnce(&'r &'s Setup, Input<'r>) -> T,
) -> Result<T> {
    if let Some(copy) = copy {
        let mut offset = 0;
        let pass_on = |out: &mut [u8]| {
            let count = layout.read_at(out, offset)?;
            offset += count as u64;
            Ok(copy.write_all(&out[..count]).map(|()| count).map_err(Halt::Write)?)
        };
        return halt::lend_reader(pass_on, |bytes| read(&setup, Input::stream(bytes)));
    }
    let failure = OnceLock::new();
    let result = read(
        &setup,
        Input::of_ranges(Ranges::Gathered(&|out, offset| {
            layout.read_at(out, offset).map_err(|halt| {
                failure.get_or_init(|| halt);
                io::ErrorKind::Other.into()
            })
        })),
    );
    failure.into_inner().map_or(Ok(result), Err)
}

/// The first of so many lost lines, as the obstacle of a search.
fn obstacle(first: Odd<'_>, lost_lines: u64) -> Obstacle {
    let which = match lost_lines {
        1 => "this line is lost, and was not searched".into(),
        count => format!("{count} lines are lost, and were not searched; this is the first"),
    };
    let message = format!("{which}: {}", String::from_utf8_lossy(first.text));
    Obstacle { message, position: first.span.at(first.distance), flaw: None, reason: None, advice: None }
}

/// The report with one E001, for a journal whose check has halted after `length` bytes.
pub(super) fn refuse(halt: Halt, setup: &Setup, length: u64) -> io::Result<Report> {
    match halt {
        Halt::Write(error) => Err(error),
        halt => Ok(refused(setup, halt, Position { offset: length, ..Position::START }, None)),
    }
}
