//! Takes each input to its rows: small documents side by side, and a large one as a stream.

mod across;
mod driver;
mod follow;
mod rows;
mod small;

pub(crate) use across::{Across, Checked};
pub(crate) use rows::Gated;

use crate::baseline::Baseline;
use crate::wording::{more_memory, refusal};
use crate::{Document, Input, Kind, Reporter, Row};
use ocpcheck::private::{Lease, PackedReport};
use ocpcheck::{Options, Validator};
use rows::Rows;
use std::io;
use std::sync::Arc;

/// What finding the inputs and splitting lines take, at most, under a budget that is only just enough.
const READING: u64 = 512 << 10;

/// Checks many inputs together, within the threads and the memory of one [`Options`].
#[derive(Clone, Debug)]
pub struct Run {
    pub(crate) options: Options,
    pub(crate) baseline: Option<Arc<Baseline>>,
    /// The flow documents that are known before all inputs.
    flows: Vec<Arc<PackedReport>>,
    /// The memory of the baseline, and that of each flow.
    leases: (Option<Arc<Lease>>, Vec<Arc<Lease>>),
}

impl Run {
    /// A run with these options, lowered to what the machine allows.
    pub fn new(mut options: Options) -> Self {
        options.fit_to_machine();
        Self { options, baseline: None, flows: Vec::new(), leases: Default::default() }
    }

    /// Leaves out of each document's row the findings that the baseline knows of. Its memory counts in the budget.
    pub fn with_baseline(mut self, baseline: Baseline) -> Self {
        self.options.baseline = baseline.counts.iter().cloned().collect();
        self.leases.0 = Some(self.options.lease(baseline.memory()).into());
        self.baseline = Some(Arc::new(baseline));
        self
    }

    /// Makes a flow document known before all inputs, without a row. It may have errors. JSON Lines may hold several.
    ///
    /// Fails if the input cannot be checked, or holds anything but flow documents that a run can name.
    pub fn with_flow(mut self, input: Input) -> io::Result<Self> {
        let mut options = self.options.clone();
        (options.partial, options.fail_fast, options.expect_ocp, options.max_findings) = (false, false, None, Some(0));
        options.baseline = Default::default();
        Run::new(options).drive(None, None, [input], &mut |row: &Row<'_>| {
            if !row.report.has_flow() || row.lost_lines() > 0 {
                return Err(why_no_flow(row));
            }
            let flow = PackedReport::of(row.report);
            self.leases.1.push(self.options.lease(flow.memory()).into());
            self.flows.push(Arc::new(flow));
            Ok(())
        })?;
        Ok(self)
    }

    /// Reports a row for each document, in order, and compares those of one slate, and each run with its flows.
    ///
    /// A bad or unreadable input is a row like any other. The run ends early with the first row that has an error under
    /// [`Options::fail_fast`], or that [`Options::cancel`] left unchecked.
    pub fn check<R: Reporter>(
        &self,
        inputs: impl IntoIterator<Item = Input>,
        reporter: &mut R,
    ) -> Result<(), R::Error> {
        let may_wait = reporter.can_wait() && !self.options.fail_fast;
        self.drive(Some(Across::new(self, may_wait)), None, inputs, reporter)
    }

    /// Like [`check`](Self::check) for one input whose plain bytes are `json`, without setting up what only many need.
    /// Returns `None`, with nothing checked, for JSON Lines, a journal, or a run with flows or a baseline.
    #[doc(hidden)]
    pub fn check_alone<T>(&self, input: &Input, json: &[u8], reporter: impl FnOnce(&Row<'_>) -> T) -> Option<T> {
        if input.kind() != Kind::Document || !self.flows.is_empty() || self.baseline.is_some() {
            return None;
        }
        let mut document = Document::of(input);
        let report = Validator::new(self.options.clone()).validate(json);
        small::add_hint(&mut document, &report, json);
        Some(reporter(&Row { document: &document, report: &report }))
    }

    /// Like [`check`](Self::check). Without `across` it compares nothing, and a gate gets each document's bytes.
    pub(crate) fn drive<R: Reporter>(
        &self,
        across: Option<Across>,
        gated: Option<Gated<'_, '_, R::Error>>,
        inputs: impl IntoIterator<Item = Input>,
        reporter: &mut R,
    ) -> Result<(), R::Error> {
        let rows = Rows { reporter, options: &self.options, across, gated, unwritten: Vec::new(), is_over: false };
        std::thread::scope(|scope| driver::Driver::new(scope, self, rows).check_all(inputs))
    }
}

/// Refuses a budget that leaves no room for a check beside a gate and a `decoder`. Under it, valid documents would be
/// rejected.
pub(crate) fn require_budget(options: &Options, decoder: u64) -> io::Result<()> {
    let mut options = options.clone();
    let _lease = options.lease(decoder + READING);
    let Some(needed) = options.budget_needed() else { return Ok(()) };
    // A decoder's window may grow with the budget.
    let advice = more_memory(needed + if decoder > 0 { needed / 8 } else { 0 });
    Err(refusal(format!(
        "the memory budget is too small to check beside the buffers of a gate and its archives ({advice})"
    )))
}

fn why_no_flow(row: &Row<'_>) -> io::Error {
    let place = row.document.start.map_or_else(|| "it".into(), |start| format!("line {}", start.line));
    let message = match row.causes().find(|cause| cause.code == ocpcheck::Code::E001) {
        Some(cause) => format!("{place} could not be read whole: {}", cause.first.message),
        None => format!(
            "{place} is no flow document: that is of OCP 0.4 or later, has the kind 'flow', and has a 'flow' with an id, \
             a whole version and no lone surrogate"
        ),
    };
    refusal(message)
}
