//! A gate: checks documents as a [`Run`] does, passes on those that are ok, and sets the others aside.
//!
//! Only bytes that were checked are passed on, and none before their document's verdict. A large document waits in
//! [`Options::temp_dir`](ocpcheck::Options::temp_dir) meanwhile.
//!
//! ```
//! use ocpcheck::Options;
//! use ocpcheck_files::filter::Filter;
//! use ocpcheck_files::rewrite::Destination;
//! use ocpcheck_files::{Input, Row, Run};
//!
//! let good = r#"{"ocp":"0.1","producer":{"name":"me"},"privacy":{"profile":"full"},"run":{"id":"r1"},"nodes":[]}"#;
//! let input = Input::reader("runs.jsonl", std::io::Cursor::new(format!("{good}\n{{oops\n")));
//! let (mut passed, mut rejects) = (Vec::new(), Vec::new());
//!
//! let mut filter = Filter::new(Destination::Stream(&mut passed), Some(Destination::Stream(&mut rejects)));
//! filter.prepare_input(&input)?;
//! filter.run(&Run::new(Options::default()), [input], &mut |_: &Row<'_>| std::io::Result::Ok(()))?;
//! assert_eq!((passed, rejects), (format!("{good}\n").into_bytes(), b"{oops\n".to_vec()));
//! # Ok::<(), std::io::Error>(())
//! ```

use crate::gate::{Gate, Writing};
use crate::rewrite::Destination;
use crate::run::{Across, Gated, require_budget};
use crate::staging::Access;
use crate::wording::refusal;
use crate::{Input, Inputs, Kind, Reporter, Run};
use std::io;
use std::path::{Path, PathBuf};

/// So many compressed inputs are tried before a byte is written, each of another extension.
const TRIED_ARCHIVES: usize = 8;

/// The two destinations of a gate, and what it has learnt of its inputs.
///
/// Prepare it with every input, then [`run`](Self::run) it.
///
/// - One document or journal is copied byte for byte, and so is each line of JSON Lines, with a line feed.
/// - Several inputs, or a folder, give JSON Lines, in which a document's own line breaks become spaces. A document
///   with E001 is then written as one JSON string of its text.
/// - A file that is named as JSON Lines always gets those. One named `*.ocp.json` takes one document, and no journal.
/// - A file is replaced in one step at the end, unless an input is a pipe or a reader. Then it is appended to.
///   One named `.gz` or `.zst` is compressed.
pub struct Filter<'d> {
    passed: Destination<'d>,
    rejects: Option<Destination<'d>>,
    /// What the inputs have shown so far. The command and the Python module add what only they know.
    #[doc(hidden)]
    pub writing: Writing<'d>,
    has_input: bool,
    /// The first journal among the inputs.
    journal: Option<PathBuf>,
    /// The inputs whose decoders the budget is tried with.
    archives: Vec<PathBuf>,
}

impl<'d> Filter<'d> {
    /// Documents that are ok go to `passed`, and all others to `rejects`, or nowhere.
    pub fn new(passed: Destination<'d>, rejects: Option<Destination<'d>>) -> Self {
        Self { passed, rejects, writing: Writing::default(), has_input: false, journal: None, archives: Vec::new() }
    }

    /// Learns of these inputs, by one walk of their folders.
    ///
    /// Fails if a destination is one of them or would become one, or if a journal would not stay one.
    pub fn prepare(&mut self, inputs: &mut Inputs) -> io::Result<()> {
        let mut has_folder = false;
        inputs.survey(self.files(), |input| match input {
            Some(input) => self.learn(input),
            None => has_folder = true,
        })?;
        self.writing.has_several_inputs |= has_folder;
        self.refuse_journal()
    }

    /// Like [`prepare`](Self::prepare), for one input.
    pub fn prepare_input(&mut self, input: &Input) -> io::Result<()> {
        input.refuse_as_targets(self.files())?;
        self.learn(input);
        self.refuse_journal()
    }

    fn files(&self) -> impl Iterator<Item = &'d Path> + use<'d> {
        self.passed.path().into_iter().chain(self.rejects.as_ref().and_then(Destination::path))
    }

    fn learn(&mut self, input: &Input) {
        self.writing.has_several_inputs |= std::mem::replace(&mut self.has_input, true);
        self.writing.is_appending |= input.size().is_none();
        if input.kind() == Kind::Journal {
            self.journal.get_or_insert_with(|| input.path().into());
        }
        let is_like = |other: &PathBuf| other.extension() == input.path().extension();
        let is_large = |size| input.kind() != Kind::Document || size > 4 << 10;
        if input.name.looks_compressed
            && input.has_path
            && input.size().is_some_and(is_large)
            && self.archives.len() < TRIED_ARCHIVES
            && !self.archives.iter().any(is_like)
        {
            self.archives.push(input.path().into());
        }
        if self.files().next().is_some() {
            let accesses = self.writing.access.take().into_iter().chain(Access::of_input(input));
            self.writing.access = accesses.reduce(Access::common);
        }
    }

    fn refuse_journal(&self) -> io::Result<()> {
        self.journal.as_deref().map_or(Ok(()), |journal| self.writing.admit_journal(journal, self.files()))
    }

    /// Checks the inputs as [`Run::check`] does, and writes each document before its row is reported.
    ///
    /// Documents wait for later flows, except those of JSON Lines from a pipe. An error of a destination ends the run,
    /// and names that destination. A file that was to be replaced stays as it was after any error, after
    /// [`Options::cancel`](ocpcheck::Options::cancel), if an input could not be read, or if there was no document.
    /// [`Options::partial`](ocpcheck::Options::partial) is refused, and so is a budget that the buffers use up.
    pub fn run<R: Reporter<Error: From<io::Error>>>(
        self,
        run: &Run,
        inputs: impl IntoIterator<Item = Input>,
        reporter: &mut R,
    ) -> Result<(), R::Error> {
        if run.options.partial {
            return Err(refusal("a partial check cannot pass a document on").into());
        }
        if !self.has_input && self.files().next().is_some() && !self.writing.has_several_inputs {
            return Err(refusal("the filter has not been prepared with its inputs").into());
        }
        self.refuse_journal()?;
        let mut gate = Gate::open(self.passed, self.rejects, self.writing, &run.options)?;
        let mut run = run.clone();
        let _lease = run.options.lease(gate.memory());
        let decoder = |path| Input::file(path).open_for_gate(run.options.max_memory, None).memory();
        require_budget(&run.options, self.archives.iter().map(decoder).max().unwrap_or(0))?;
        // Documents wait for flows whatever the reporter says, since one that has gone on cannot be called back.
        let across = Across::new(&run, true);
        run.drive(Some(across), Some(Gated { gate: &mut gate, fail: R::Error::from }), inputs, reporter)?;
        if !run.options.cancel.is_cancelled() {
            gate.commit()?;
        }
        Ok(())
    }
}

impl std::fmt::Debug for Filter<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Filter").field("passed", &self.passed).field("rejects", &self.rejects).finish_non_exhaustive()
    }
}
