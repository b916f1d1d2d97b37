//! Takes one document from its bytes to a report.
//!
//! The caller's thread drives the reader, and commits checked batches in document order. Any thread, the caller's
//! included, may read and check a batch.

mod batch;
mod commit;
mod document;
mod ending;
mod growth;
mod one_record;
mod reading;
mod scratch;
mod small;
mod validator;

#[cfg(feature = "internals")]
pub(crate) use batch::{Checked, Task};
pub(crate) use batch::{Shared, Tools};
pub(crate) use document::Document;
pub(crate) use ending::{damaged, refused};
pub(crate) use growth::{Growth, Wait};
pub use growth::{Next, Reached};
pub use validator::Validator;

use crate::budget::Budget;
use crate::finding::Place;
use crate::halt::{Halt, Result};
use crate::index::{Ids, Index};
use crate::json::Fault;
use crate::reader::{Batches, Input, Reader, Trust};
use crate::report::{Ending, Report, Stats};
use crate::rules::{self, List};
use crate::spill::Store;
use crate::stage::Stage;
use ending::is_cut;
use reading::Reading;
use scratch::Scratch;
use small::Small;

/// Checks an input within a `budget`. The caller may have given the `document` findings or open lists.
pub(crate) fn run<'s: 'r + 'd, 'r, 'd>(
    validator: &'s Validator,
    budget: Budget,
    store: &Store,
    input: Input<'r>,
    mut document: Document<'d>,
) -> Report {
    let options = &validator.options;
    let mut scratch = Scratch::take();
    let is_live = document.findings.is_live() && input.may_wait;
    let trust = match () {
        () if is_live && options.fail_fast => Trust::Hasty,
        () if options.partial => Trust::Partial,
        () => Trust::Wary,
    };
    let mut reader = Reader::new(input, std::mem::take(&mut scratch.window), &budget, options, trust);
    reader.feed.is_live = is_live;

    let is_small = budget.is_workable() && reader.feed.fill_to(budget.batch).is_ok() && reader.feed.framer.has_ended();
    if is_small && options.expect_ocp.is_none() {
        document.findings.foresee(small::foresee(reader.feed.framer.unread()));
    }
    let ids = Ids::new(&store.meter, budget.threads, is_small && options.tuning.spill_past.is_none());
    let ids = ids.reusing(&mut scratch.tables);
    let shared = Shared { ids: &ids, rules: &validator.rules, budget, tuning: options.tuning };
    let checked = check(&mut reader, &mut document, &mut Index::new(&ids, store, budget), &mut scratch, &shared);
    store.end_check();
    let ending = checked.unwrap_or_else(|halt| ending::of(*store.explain(halt), &reader, &mut document, &budget));

    let (records, scanned) = (document.records, document.scanned);
    let stats =
        Stats { bytes: reader.feed.input.bytes_read(), records, scanned, ids: ids.count(), spilled: store.spilled() };
    let whole_until = ending.is_broken().then(|| reader.whole_until());
    scratch.window = reader.feed.finish();
    ids.recycle(&mut scratch.tables);
    scratch.give_back(stats.bytes);
    document.into_report(ending, stats, whole_until, options)
}

fn check<'env, 'r: 'env>(
    reader: &mut Reader<'r>,
    document: &mut Document<'_>,
    index: &mut Index<'_>,
    scratch: &mut Scratch,
    shared: &'env Shared<'env>,
) -> Result<Ending> {
    if !shared.budget.is_workable() {
        return Err(Halt::Memory { position: None, what: "the pipeline".into(), room: 0 }.into());
    }
    let is_small = reader.feed.framer.has_ended() && reader.feed.input.error().is_none();
    let read =
        if is_small && !shared.tuning.without_scanner && (Small { document, index, scratch, shared }).check(reader)? {
            Ok(())
        } else {
            std::thread::scope(|scope| {
                let batches = Batches::new(scope, shared, shared.budget);
                Reading { reader, document, index, scratch, batches, shared }.root()
            })
        };
    let is_cut = excuse_cut(read, reader)? || document.may_grow;
    reader.feed.input.following.inspect(|following| following.is_finished.set(true));

    let was_failing_fast = document.findings.collect_all();
    document.end(is_cut, index);
    document.declared.commit_run(index)?;
    if document.may_grow {
        document.trust_records(index);
    }
    Stage::FinalPass.run(|| {
        let resolved = index.resolve(|site, id| {
            let list = List::numbered(site.list);
            let place = Place { position: site.position, record: Some((list.name(), site.index)), id: &|| Some(id()) };
            list.report_duplicate(place, &mut document.findings);
        })?;
        rules::final_pass(&resolved, &document.lists, &mut document.findings)?;
        document.blame_suspects(&resolved)?;
        document.findings.proceed()
    })?;

    // The verdict is as good as known, and a producer may hold the pipe open.
    if was_failing_fast && !is_cut && document.findings.has_certain_error() {
        return Ok(Ending::Stopped);
    }
    let is_unread = reader.is_concluded && !is_cut;
    let is_cut = is_cut || is_unread && excuse_cut(read_rest(reader, document, was_failing_fast), reader)?;
    Ok(document.ending(is_cut))
}

/// Reads what follows a root whose findings are all known.
fn read_rest(reader: &mut Reader<'_>, document: &mut Document<'_>, fails_fast: bool) -> Result<()> {
    let Err(halt) = reader.next() else { return Ok(()) };
    document.recover(reader, halt, fails_fast)
}

/// If the log is still being written, turns an early end of the input into `Ok(true)`.
fn excuse_cut(read: Result<()>, reader: &Reader<'_>) -> Result<bool> {
    let is_excused = |halt: &Halt| {
        matches!(halt, Halt::Json(Fault::Cut)) && reader.is_partial() && reader.feed.input.error().is_none_or(is_cut)
    };
    read.map(|()| false).or_else(|halt| if is_excused(&halt) { Ok(true) } else { Err(halt) })
}
