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

use crate::gate::{Gate, Layout, Writing};
use crate::rewrite::Destination;
use crate::{Input, Inputs, Kind, Reporter, Run};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// The two destinations of a gate, and what it has learnt of its inputs.
///
/// Prepare it with every input, then [`run`](Self::run) it.
///
/// - One document or journal is copied byte for byte, and so is each line of JSON Lines, with a line feed.
/// - Several inputs, or a folder, give JSON Lines, in which a document's own line breaks become spaces. A document
///   with E001 is then written as one JSON string of its text.
/// - A file is replaced in one step at the end, unless an input is a pipe or a reader. Then it is appended to.
///   One named `.gz` or `.zst` is compressed.
#[derive(Debug)]
pub struct Filter<'d> {
    passed: Destination<'d>,
    rejects: Option<Destination<'d>>,
    writing: Writing,
    has_input: bool,
    /// The first journal among the inputs.
    journal: Option<PathBuf>,
}

fn refusal(message: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, message.into())
}

impl<'d> Filter<'d> {
    /// Documents that are ok go to `passed`, and all others to `rejects`, or nowhere.
    pub fn new(passed: Destination<'d>, rejects: Option<Destination<'d>>) -> Self {
        Self { passed, rejects, writing: Writing::default(), has_input: false, journal: None }
    }

    /// Learns of these inputs, by one walk of their folders.
    ///
    /// Fails if a destination is one of them or would become one, or if a journal is among several inputs.
    pub fn prepare(&mut self, inputs: &mut Inputs) -> io::Result<()> {
        let mut has_folder = false;
        inputs.survey(self.files(), |input| match input {
            Some(input) => self.learn(input),
            None => has_folder = true,
        })?;
        if has_folder {
            self.set_lines();
        }
        self.refuse_journal()
    }

    /// Like [`prepare`](Self::prepare), for one input.
    pub fn prepare_input(&mut self, input: &Input) -> io::Result<()> {
        input.refuse_as_targets(self.files())?;
        self.learn(input);
        self.refuse_journal()
    }

    /// Writes JSON Lines even for one document, as a folder does.
    pub fn set_lines(&mut self) {
        self.writing.layout = Layout::Lines;
    }

    /// Says whether files are appended to or replaced, whatever the inputs that have been prepared are.
    pub fn set_appending(&mut self, is_appending: bool) {
        self.writing.is_appending = is_appending;
    }

    fn files(&self) -> impl Iterator<Item = &'d Path> + use<'d> {
        let file = |destination: &Destination<'d>| match *destination {
            Destination::File(path) => Some(path),
            Destination::Stream(_) => None,
        };
        file(&self.passed).into_iter().chain(self.rejects.as_ref().and_then(file))
    }

    fn learn(&mut self, input: &Input) {
        if std::mem::replace(&mut self.has_input, true) {
            self.set_lines();
        }
        self.writing.is_appending |= input.size().is_none();
        if input.kind() == Kind::Journal {
            self.journal.get_or_insert_with(|| input.path().into());
        }
        if self.files().next().is_some() {
            self.writing.access.narrow_to(input);
        }
    }

    fn refuse_journal(&self) -> io::Result<()> {
        self.journal.as_deref().map_or(Ok(()), |journal| self.writing.layout.admit_journal(journal))
    }

    /// Checks the inputs as [`Run::check`] does, and writes each document before its row is reported.
    ///
    /// Rows never [wait](Reporter::can_wait) for flows. An error of a destination ends the run, and names that
    /// destination. After any error, and after [`Options::cancel`](ocpcheck::Options::cancel), a file that was to be
    /// replaced is as it was. [`Options::partial`](ocpcheck::Options::partial) is refused.
    pub fn run<R: Reporter<Error: From<io::Error>>>(
        self,
        run: &Run,
        inputs: impl IntoIterator<Item = Input>,
        reporter: &mut R,
    ) -> Result<(), R::Error> {
        if run.options.partial {
            return Err(refusal("a partial check cannot pass a document on").into());
        }
        if !self.has_input && self.files().next().is_some() && self.writing.layout == Layout::Whole {
            return Err(refusal("the filter has not been prepared with its inputs").into());
        }
        self.refuse_journal()?;
        let mut gate = Gate::open(self.passed, self.rejects, &self.writing)?;
        run.check_through(&mut gate, inputs, reporter)?;
        if !run.options.cancel.is_cancelled() {
            gate.commit()?;
        }
        Ok(())
    }
}
