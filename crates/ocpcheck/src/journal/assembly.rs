//! The second pass: splices the assembled document out of the journal, and hands it to the pipeline or to a search,
//! with a way to turn that document's offsets into the journal's positions. So there is one set of rules.

use super::BUFFERS;
use super::contents::Contents;
use super::first_pass;
use super::pieces::{Odd, Oddities, Oddity};
use super::series::{RecordVersion, Replaced};
use crate::budget::{self, Budget};
use crate::halt::{Halt, Result};
use crate::json::Position;
use crate::limits::MIB;
use crate::pipeline::{self, Document, Validator, refused};
use crate::report::{Ending, Report};
use crate::rewrite::{Selection, Span, Splice};
use crate::rules::List;
use crate::show::{Obstacle, Query, Shown};
use std::io::{self, Write};
use strum::VariantArray;

/// The document that a journal's lines so far make up.
pub(super) struct Assembly<'a> {
    pub validator: &'a Validator,
    pub contents: &'a Contents<'a>,
    pub is_partial: bool,
    /// The bytes that the live check holds meanwhile.
    pub held: usize,
    /// The records that are left out of the document.
    pub without: Option<&'a Selection<'a>>,
}

impl<'a> Assembly<'a> {
    /// The whole document, once every line has been read.
    pub fn of(validator: &'a Validator, contents: &'a Contents<'a>) -> Self {
        Self { validator, contents, is_partial: contents.is_partial, held: 0, without: None }
    }

    /// Lends the contents as their version reads them, what [`splice`] gives, and the budget that is left.
    fn lay_out<T>(&self, then: impl FnOnce(&Contents<'_>, &Splice, Oddities, Budget) -> Result<T>) -> Result<T> {
        let Self { validator, contents, is_partial, held, without } = *self;
        if contents.root.is_none() && contents.lost_lines == 0 && !is_partial {
            return Err(Halt::Empty("the journal is empty").into());
        }
        let reread = first_pass::reread(contents, contents.version.flatten(), validator.budget_beside(held))?;
        let contents = reread.as_ref().unwrap_or(contents);
        let budget = || validator.budget_beside(BUFFERS + held + contents.store.meter.used());
        let (splice, undone) = splice(contents, without, &budget())?;
        if contents.length > MIB as u64 {
            budget::release_freed_memory();
        }
        then(contents, &splice, undone, budget())
    }

    /// Checks the document, and writes it to `copy` unless a line is lost.
    pub fn check(self, copy: Option<&mut dyn Write>) -> Result<Report> {
        let validator = self.validator;
        self.lay_out(|contents, splice, undone, budget| {
            let (store, mut locate) = (validator.store(&budget), splice.locator(&contents.store));
            let mut findings = validator.collector(validator.known_causes(), budget.findings, store.clone(), None);
            findings.collect_all();
            for oddities in [&contents.oddities, &undone] {
                oddities.each(&contents.store, |odd, _| {
                    // A salvage leaves out no record for what only the lines show.
                    if self.without.is_none() || odd.is_lost() {
                        odd.report(&mut findings);
                    }
                    findings.proceed()
                })?;
            }
            findings.place_with(&mut locate);
            let mut document = Document::new(&validator.rules, findings);
            if self.is_partial {
                document.leave_open(validator.options.ordered);
            }
            let copy = copy.filter(|_| contents.lost_lines == 0);
            let mut report = splice.lend_input(contents, validator, copy, |&validator, input| {
                pipeline::run(validator, budget, &store, input, document)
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
        self.lay_out(|contents, splice, _, budget| {
            let mut locate = splice.locator(&contents.store);
            let shown = splice.lend_input(contents, self.validator, None, |&validator, input| {
                query.search(validator, budget, input, &mut |it| locate(it.offset), out)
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

/// The document of a journal's contents, `without` the records of a selection. Also returns the attempts that have X015,
/// which shows only once their versions are brought together.
fn splice(contents: &Contents<'_>, without: Option<&Selection<'_>>, budget: &Budget) -> Result<(Splice, Oddities)> {
    let (store, room, root) = (&*contents.store, budget.join / 2, contents.root.unwrap_or(Position::START));
    let (mut splice, mut undone) = (Splice::new(root, budget.batch), Oddities::default());
    // The punctuation that is due before the next member.
    let mut due = b"{".to_vec();
    contents.members.each(store, room, false, |index, member| {
        let RecordVersion::Latest(member) = member else { return Ok(()) };
        due.extend(if index > 0 { &b",\n"[..] } else { b"" });
        splice.add(&std::mem::take(&mut due), member, store)?;
        let opens = |list: &&List| contents.openings[**list as usize] == Some(member.position);
        let Some(&list) = List::VARIANTS.iter().find(opens) else { return Ok(()) };
        due = [b"\"", list.name().as_bytes(), b"\":["].concat();
        contents.lists[list as usize].each(store, room, false, |index, record| match record {
            _ if without.is_some_and(|selection| selection.of(list).contains(index)) => Ok(()),
            RecordVersion::Latest(record) if due.is_empty() => splice.add(b",\n", record, store),
            RecordVersion::Latest(record) => {
                splice.add(&[&std::mem::take(&mut due)[..], b"\n"].concat(), record, store)
            }
            RecordVersion::Replaced(Replaced { span, settlement, undone_by, .. }) => {
                let oddity = Oddity::Undone { index, line: span.position.line, earlier: settlement };
                let Some((span, id)) = undone_by else { return Ok(()) };
                undone.add(Odd { oddity, span, distance: 0, text: &id }, 0, store)
            }
        })?;
        due.push(b']');
        Ok(())
    })?;
    due.extend(b"}\n");
    // What is found at the document's end is placed at its root.
    splice.add(&due, Span { position: root, length: 0 }, store)?;
    Ok((splice.finish(b"", store)?, undone))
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
pub(super) fn refuse(halt: Halt, validator: &Validator, length: u64) -> io::Result<Report> {
    match halt {
        Halt::Write(error) => Err(error),
        halt => Ok(refused(validator, halt, Position { offset: length, ..Position::START }, None)),
    }
}
