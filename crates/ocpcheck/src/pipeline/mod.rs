//! Takes one document from its bytes to a report.
//!
//! The caller's thread drives the framer, and commits checked batches in document order. Any thread, the caller's
//! included, may read and check a batch.

mod batch;
mod commit;
#[cfg(feature = "internals")]
mod describe;
mod document;
mod ending;
mod foresight;
mod growth;
mod input;
mod list;
mod one_record;
mod piece;
mod pool;
mod reading;
mod scratch;
mod separator;
mod setup;
mod source;

#[cfg(feature = "internals")]
pub use describe::describe_records;
pub(crate) use ending::{is_cut, refused};
pub(crate) use growth::{Following, Growth, Wait, shrunk};
pub use growth::{Next, Reached};
pub(crate) use input::{Input, Ranges};
pub(crate) use piece::{Mentioned, PieceChecker};
pub(crate) use pool::Batch;
pub(crate) use separator::Separator;
pub(crate) use setup::Setup;
pub(crate) use source::{MEMORY_PER_BYTE, MEMORY_PER_TOKEN, unexpected};

use crate::budget::Budget;
use crate::finding::{Collector, Place, Watcher};
use crate::halt::{Halt, Result};
use crate::index::{Ids, Index};
use crate::json::{Fault, Frame};
use crate::report::{Ending, Report, Stats};
use crate::rules::{self, List};
use crate::spill::Store;
use crate::stage::Stage;
use batch::Shared;
use document::Document;
use pool::Pool;
use reading::Reading;
use scratch::Scratch;
use source::Source;
use std::fs::File;

/// How a document may still change while it is checked, or afterwards.
#[derive(Clone, Copy)]
pub(crate) enum InputKind<'k> {
    /// The document will not change.
    Fixed,
    /// The document is wholly in memory, so no read of it can keep a watcher waiting.
    AtHand,
    /// The document's file is still being written.
    Followed(&'k Following),
    /// The document is closed, but may still get records and members, so it is checked as partial.
    OpenLists {
        /// Whether the ids that its records name have all been defined by now, unless they dangle.
        has_all_ids: bool,
    },
}

pub(crate) fn run<'r>(setup: &'r Setup, input: Input<'r>, watcher: Option<Watcher<'_>>) -> Report {
    start(setup, input, watcher, InputKind::Fixed)
}

pub(crate) fn watch_bytes(setup: &Setup, mut json: &[u8], watcher: Watcher<'_>) -> Report {
    start(setup, Input::stream(&mut json), Some(watcher), InputKind::AtHand)
}

pub(crate) fn follow(setup: &Setup, file: &File, wait: Wait<'_>, watcher: Watcher<'_>) -> Report {
    let following = Following::default();
    start(
        setup,
        Input::stream(&mut Growth::new(file, wait, &following).cancelled_by(&setup.options.cancel)),
        Some(watcher),
        InputKind::Followed(&following),
    )
}

fn start<'r>(setup: &'r Setup, input: Input<'r>, watcher: Option<Watcher<'_>>, kind: InputKind<'_>) -> Report {
    let budget = setup.budget();
    let store = setup.store(&budget);
    let watcher = watcher.map(|watcher| watcher as Watcher<'_>);
    let findings = setup.collector(setup.known_causes(), budget.findings, store.clone(), watcher);
    run_with(setup, budget, &store, input, findings, kind)
}

/// Like [`run`], for a caller that has divided the budget, and may have findings of its own among `findings`.
pub(crate) fn run_with<'s: 'r + 'd, 'r, 'd>(
    setup: &'s Setup,
    budget: Budget,
    store: &Store,
    input: Input<'r>,
    findings: Collector<'d>,
    kind: InputKind<'_>,
) -> Report {
    let options = &setup.options;
    let mut scratch = Scratch::take();
    let is_watched = findings.is_live() && !matches!(kind, InputKind::AtHand);
    let mut source = Source::new(input, std::mem::take(&mut scratch.window), &budget, is_watched, &options.cancel);
    let mut document = Document::new(&setup.rules, findings);
    document.may_grow = matches!(kind, InputKind::OpenLists { .. });
    document.has_all_ids = matches!(kind, InputKind::OpenLists { has_all_ids: true });

    let is_small = budget.is_workable() && source.is_shorter_than(budget.batch);
    if is_small && options.expect_ocp.is_none() {
        document.findings.foresee(foresight::cases(source.framer.unread()));
    }
    let ids = Ids::new(&store.meter, budget.threads, is_small && options.tuning.spill_past.is_none());
    let ids = ids.reusing(&mut scratch.tables);
    let shared = Shared { ids: &ids, rules: &setup.rules, budget, tuning: options.tuning };
    let checked = check(
        &mut source,
        &mut document,
        &mut Index::new(&ids, store, budget),
        &mut scratch,
        &shared,
        kind,
        options.partial,
    );
    store.end_check();
    let ending = checked.unwrap_or_else(|halt| ending::of(*store.explain(halt), &source, &mut document, &budget));

    let (records, scanned) = (document.records, document.scanned);
    let stats = Stats { bytes: source.bytes_read(), records, scanned, ids: ids.count(), spilled: store.spilled() };
    let whole_until = ending.is_broken().then(|| source.framer.whole_until());
    scratch.window = source.finish();
    ids.recycle(&mut scratch.tables);
    scratch.give_back(stats.bytes);
    document.into_report(ending, stats, whole_until, options)
}

fn check<'env, 's: 'env>(
    source: &mut Source<'s>,
    document: &mut Document<'_>,
    index: &mut Index<'_>,
    scratch: &mut Scratch,
    shared: &'env Shared<'env>,
    kind: InputKind<'_>,
    is_partial: bool,
) -> Result<Ending> {
    let following = if let InputKind::Followed(following) = kind { Some(following) } else { None };
    let is_partial = || is_partial || following.is_some_and(|following| following.is_interrupted.get());
    let budget: Budget = shared.budget;
    if !budget.is_workable() {
        return Err(Halt::Memory { position: None, what: "the pipeline".into(), room: 0 }.into());
    }
    let file = source.input.ranges();
    let read = std::thread::scope(|scope| {
        Reading { source, document, index, scratch, pool: Pool::new(scope, shared, file), shared }.root()
    });
    let is_cut = excuse_cut(read, source, is_partial())? || document.may_grow;
    following.inspect(|following| following.is_finished.set(true));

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
        document.findings.settle()
    })?;

    // The verdict is as good as known, and a producer may hold the pipe open.
    if was_failing_fast && !is_cut && document.findings.has_certain_error() {
        return Ok(Ending::Stopped);
    }
    let is_cut = is_cut || excuse_cut(source.expect(Frame::End), source, is_partial())?;
    Ok(if is_cut { Ending::cut(document.pending()) } else { Ending::Complete })
}

/// If the log `is_partial`, turns an early end of the input into `Ok(true)`.
fn excuse_cut(read: Result<()>, source: &Source<'_>, is_partial: bool) -> Result<bool> {
    match read {
        Err(halt)
            if matches!(*halt, Halt::Json(Fault::Cut))
                && is_partial
                && source.input.error().is_none_or(ending::is_cut) =>
        {
            Ok(true)
        }
        other => other.map(|()| false),
    }
}
