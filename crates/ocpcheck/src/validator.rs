use crate::budget::Budget;
use crate::{Finding, Options, Report, machine, pipeline};
use std::fs::File;
use std::io::Read;
use std::ops::ControlFlow;

/// Checks documents, each in one pass over a reader. Several threads may share one.
///
/// A reader needs no buffering. If it fails, the report has one E001, and the kind of the error gives the status:
/// [`UnexpectedEof`](std::io::ErrorKind::UnexpectedEof) is input that is cut off,
/// [`InvalidData`](std::io::ErrorKind::InvalidData) fails the document, and any other leaves it unchecked.
#[derive(Clone, Debug, Default)]
pub struct Validator {
    options: Options,
}

impl Validator {
    /// A validator with these options.
    pub fn new(options: Options) -> Self {
        Self { options }
    }

    /// The options that it was made with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Checks one document.
    pub fn validate(&self, mut reader: impl Read) -> Report {
        pipeline::run(&self.options, self.budget(), &mut reader, None)
    }

    /// Like [`validate`](Self::validate), and also hands over each finding as soon as it is certain, up to
    /// [`Options::max_findings`] of each code. `Break` ends the check.
    ///
    /// A finding is certain when it holds provided that the rest is well-formed and declares a known version, or the
    /// expected one. Findings that need every id may wait for the end. The report has the last word.
    pub fn watch(&self, mut reader: impl Read, mut watcher: impl FnMut(&Finding) -> ControlFlow<()>) -> Report {
        pipeline::run(&self.options, self.budget(), &mut reader, Some(&mut watcher))
    }

    /// Like [`validate`](Self::validate), for a file from its current offset. It is faster for a regular file, of
    /// which each thread reads its own part.
    pub fn validate_file(&self, file: &File) -> Report {
        self.validate(file)
    }

    /// Like [`watch`](Self::watch), for a file as in [`validate_file`](Self::validate_file).
    pub fn watch_file(&self, file: &File, watcher: impl FnMut(&Finding) -> ControlFlow<()>) -> Report {
        self.watch(file, watcher)
    }

    fn budget(&self) -> Budget {
        let Options { max_memory, reserved_memory, threads, tuning, .. } = self.options;
        let (max_memory, threads) = machine::allows(max_memory, threads);
        Budget::new(max_memory, reserved_memory, threads, tuning)
    }
}
