//! Takes each input to its rows: small documents side by side, and a large one as a stream.

pub(crate) mod across;
mod driver;
mod queue;
mod rows;
mod small;

use crate::advice::Remedy;
use crate::baseline::Baseline;
use crate::gate::Gate;
use crate::staging::refusal;
use crate::{Document, Input, Kind, Progress, Reporter, Row, wording};
use across::Across;
use ocpcheck::private::{Lease, PackedReport};
use ocpcheck::{Options, Validator};
use rows::{Gated, Rows};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

/// What finding the inputs and splitting lines take, at most, under a budget that is only just enough.
const READING: u64 = 512 << 10;

/// Checks many inputs together, within the threads and the memory of one [`Options`].
#[derive(Clone, Debug)]
pub struct Run {
    pub(crate) options: Options,
    progress: Option<Progress>,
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
        Self { options, progress: None, baseline: None, flows: Vec::new(), leases: Default::default() }
    }

    /// Leaves out of each document's row the findings that the baseline knows of. Its memory counts in the budget.
    pub fn with_baseline(mut self, baseline: Baseline) -> Self {
        baseline.prepare(&mut self.options);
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
        Run::new(options).check_with(None, [input], &mut |row: &Row<'_>| {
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

    /// Starts to count the bytes that are read, and returns the count.
    #[doc(hidden)]
    pub fn progress(&mut self) -> Progress {
        self.progress.get_or_insert_default().clone()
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
        self.check_with(Some(Across::new(self, reporter.can_wait())), inputs, reporter)
    }

    /// Like [`check`](Self::check) for one input whose plain bytes are `json`, without setting up what only many need.
    /// Returns `None`, with nothing checked, for JSON Lines, a journal, or a run with flows or a baseline.
    #[doc(hidden)]
    pub fn check_alone<T>(&self, input: &Input, json: &[u8], reporter: impl FnOnce(&Row<'_>) -> T) -> Option<T> {
        if input.kind() != Kind::Document || !self.flows.is_empty() || self.baseline.is_some() {
            return None;
        }
        let mut document = Document { has_path: input.has_path, ..Document::whole(input.path.clone(), false) };
        let report = Validator::new(self.options.clone()).validate(json);
        small::add_hint(&mut document, &report, json);
        Some(reporter(&Row { document: &document, report: &report }))
    }

    /// Like [`check`](Self::check), and without `across` compares nothing.
    pub(crate) fn check_with<R: Reporter>(
        &self,
        across: Option<Across>,
        inputs: impl IntoIterator<Item = Input>,
        reporter: &mut R,
    ) -> Result<(), R::Error> {
        self.drive(Rows::new(&self.options, across, None, reporter), inputs)
    }

    /// Like [`check`](Self::check), and gives each document's bytes to a gate. Its documents wait for flows
    /// whatever the reporter says, since one that has gone on cannot be called back. The budget must hold the
    /// decoder of each of the `archives`.
    pub(crate) fn check_through<R: Reporter<Error: From<io::Error>>>(
        &self,
        gate: &mut Gate<'_>,
        archives: &[PathBuf],
        inputs: impl IntoIterator<Item = Input>,
        reporter: &mut R,
    ) -> Result<(), R::Error> {
        let mut run = self.clone();
        let _lease = run.options.lease(gate.memory());
        let decoders =
            archives.iter().map(|path| Input::file(path).open_for_gate(run.options.max_memory, None, None).memory());
        require_budget(&run.options, decoders.max().unwrap_or(0))?;
        let (mut across, gated) =
            (Across::new(&run, true), Gated { gate, unwritten: Vec::new(), fail: R::Error::from });
        across.may_wait = true;
        run.drive(Rows::new(&run.options, Some(across), Some(gated), reporter), inputs)
    }

    fn drive<R: Reporter>(
        &self,
        rows: Rows<'_, '_, R>,
        inputs: impl IntoIterator<Item = Input>,
    ) -> Result<(), R::Error> {
        std::thread::scope(|scope| driver::Driver::new(scope, self, rows).all(inputs))
    }
}

/// Refuses a budget that leaves no room for a check beside a gate and a `decoder`. Under it, valid documents would be
/// rejected.
fn require_budget(options: &Options, decoder: u64) -> io::Result<()> {
    let mut options = options.clone();
    let _lease = options.lease(decoder + READING);
    let Some(needed) = options.budget_needed() else { return Ok(()) };
    // A decoder's window may grow with the budget.
    let advice = wording::remedy(Remedy::MoreMemory(needed + if decoder > 0 { needed / 8 } else { 0 }));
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
    io::Error::new(io::ErrorKind::InvalidInput, message)
}
