//! Takes one document from a reader to a report.
//!
//! The caller's thread reads, cuts lists into batches, and commits checked batches in document order. Any thread,
//! the caller's included, may check a batch.

mod batch;
mod document;
mod ending;
mod ledger;
mod list;
mod pool;

use crate::Options;
use crate::budget::Budget;
use crate::finding::{Collector, Watcher};
use crate::halt::{Halt, Result};
use crate::index::{Ids, Index};
use crate::json::Source;
use crate::report::{Ending, Report, Stats};
use crate::rules::{self, Record};
use crate::spill::Store;
use crate::stage::Stage;
use document::Document;
use ledger::Ledger;
use std::io::Read;
use std::sync::Arc;

pub(crate) fn run(options: &Options, budget: Budget, reader: &mut dyn Read, watcher: Option<Watcher<'_>>) -> Report {
    let store = Arc::new(Store::new(options.temp_dir.clone(), &budget));
    let ids = Ids::new(&store.meter, budget.threads);
    let watcher = watcher.map(|watcher| watcher as Watcher<'_>);
    let mut ledger = Ledger::new(options, Collector::new(options, budget.findings, store.clone(), watcher));
    let mut source = Source::new(reader, ledger.findings.is_live());

    let checked = check(&mut source, &mut ledger, Index::new(&ids, &store, budget), &ids, budget);
    let ending = checked.unwrap_or_else(|halt| ending::of(*halt, &mut source, &mut ledger, &budget));
    let stats = Stats {
        bytes: source.offset_read(),
        records: ledger.records,
        scanned: 0,
        ids: ids.count(),
        spilled: store.spilled(),
    };
    Report::new(ending, ledger.declared, ledger.findings.finish(), stats, options.deny_warnings)
}

fn check<'env>(
    source: &mut Source<'env>,
    ledger: &mut Ledger<'env>,
    mut index: Index<'env>,
    ids: &'env Ids<'env>,
    budget: Budget,
) -> Result<Ending> {
    if !budget.is_workable() {
        return Err(Halt::Memory { position: None, what: "the pipeline".into(), room: 0 }.into());
    }
    let options = ledger.options;
    options.cancel.proceed()?;
    let read = std::thread::scope(|scope| {
        let pool = pool::Pool::new(scope, ids, options, budget.threads);
        Document { source, ledger, index: &mut index, pool, budget }.read()
    });
    let is_cut = excuse_cut(read, source, options)?;

    ledger.findings.collect_all();
    if !is_cut {
        ledger.close(&mut index);
    }
    Stage::FinalPass.run(|| {
        let resolved = index.resolve(|site, id| Record::from(site).report_duplicate(id, &mut ledger.findings))?;
        rules::final_pass(&resolved, &ledger.lists, &mut ledger.findings)
    })?;
    ledger.findings.proceed()?;

    // The verdict is as good as known, and a producer may hold the pipe open.
    if options.fail_fast && !is_cut && ledger.findings.has_certain_error() {
        return Ok(Ending::Stopped);
    }
    let is_cut = is_cut || excuse_cut(document::expect_end(source, ledger.is_object), source, options)?;
    Ok(if is_cut { Ending::cut(ledger.pending()) } else { Ending::Complete })
}

/// Under `partial`, turns an early end of the input into `Ok(true)`.
fn excuse_cut(read: Result<()>, source: &Source<'_>, options: &Options) -> Result<bool> {
    match read {
        Err(halt) if matches!(*halt, Halt::Cut) && options.partial && source.error().is_none_or(ending::is_cut) => {
            Ok(true)
        }
        other => other.map(|()| false),
    }
}
