//! The entry point for checking one document.

use crate::finding::Finding;
use crate::options::Options;
use crate::pipeline::{self, Next, Reached, Setup};
use crate::reader::Input;
use crate::report::Report;
use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;

/// Checks documents, each in one pass over a reader. Several threads may share one.
///
/// A reader needs no buffering. If it fails, the report has an E001, and the kind of the error gives the status:
/// [`UnexpectedEof`](std::io::ErrorKind::UnexpectedEof) is input that is cut off,
/// [`InvalidData`](std::io::ErrorKind::InvalidData) fails the document, and any other leaves it unchecked.
#[derive(Clone, Debug)]
pub struct Validator {
    setup: Setup,
}

impl Default for Validator {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

impl Validator {
    /// A validator with these options.
    pub fn new(options: Options) -> Self {
        Self { setup: Setup::new(options) }
    }

    /// The options that it was made with.
    pub fn options(&self) -> &Options {
        &self.setup.options
    }

    pub(crate) fn with_setup(setup: Setup) -> Self {
        Self { setup }
    }

    pub(crate) fn setup(&self) -> &Setup {
        &self.setup
    }

    /// Checks one document.
    pub fn validate(&self, mut reader: impl Read) -> Report {
        pipeline::run(&self.setup, Input::stream(&mut reader), None)
    }

    /// Like [`validate`](Self::validate), and also hands over each finding as soon as it is certain, up to
    /// [`Options::max_findings`] of each code. `Break` ends the check.
    ///
    /// A finding is certain when it holds provided that the rest is well-formed and declares a known version, or the
    /// expected one. Findings that need every id may wait for the end. The report has the last word.
    pub fn watch(&self, mut reader: impl Read, mut watcher: impl FnMut(&Finding) -> ControlFlow<()>) -> Report {
        pipeline::run(&self.setup, Input::stream(&mut reader), Some(&mut watcher))
    }

    /// Like [`watch`](Self::watch), for a document in memory. It is faster, since it may read ahead.
    #[doc(hidden)]
    pub fn watch_bytes(&self, json: &[u8], mut watcher: impl FnMut(&Finding) -> ControlFlow<()>) -> Report {
        pipeline::watch_bytes(&self.setup, json, &mut watcher)
    }

    /// Like [`validate`](Self::validate), for a file from its current offset. It is faster for a regular file, of
    /// which each thread reads its own part. The file's offset follows the check, for whoever shows its progress.
    pub fn validate_file(&self, file: &File) -> Report {
        Input::file(file).map_or_else(|| self.validate(file), |input| pipeline::run(&self.setup, input, None))
    }

    /// Like [`watch`](Self::watch), for a file as in [`validate_file`](Self::validate_file).
    pub fn watch_file(&self, file: &File, mut watcher: impl FnMut(&Finding) -> ControlFlow<()>) -> Report {
        match Input::file(file) {
            Some(input) => pipeline::run(&self.setup, input, Some(&mut watcher)),
            None => self.watch(file, watcher),
        }
    }

    /// Like [`watch`](Self::watch), for a regular file that is still being written.
    ///
    /// `wait` is called at the start, and whenever all that it has announced is checked. It returns once it can say how
    /// the check goes on. Its error counts as one of a reader.
    pub fn follow(
        &self,
        file: &File,
        mut wait: impl FnMut(Reached) -> io::Result<Next>,
        mut watcher: impl FnMut(&Finding) -> ControlFlow<()>,
    ) -> Report {
        pipeline::follow(&self.setup, file, &mut wait, &mut watcher)
    }
}
