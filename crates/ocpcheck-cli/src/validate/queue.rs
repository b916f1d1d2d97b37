//! Small documents wait here, to be checked side by side with a thread each.

use crate::input::{Archive, Input, Name, Window};
use crate::report::Document;
use ocpcheck::{Finding, Options, Report, Validator};
use rayon::prelude::*;
use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

const MAX_JOBS: usize = 256;
const MAX_BYTES: u64 = 4 << 20;
/// A report can take 300 times its document, and those of a whole queue exist at once.
const BUDGET_PER_BYTE: u64 = 1024;
const BUDGET_PER_THREAD: u64 = 8 << 20;
/// An archive that unpacks to more than this many times its size is streamed after all.
const EXPANSION: u64 = 16;

pub enum Job {
    File { path: PathBuf, size: u64 },
    Line { document: Document, line: Vec<u8> },
}

pub enum Checked {
    /// `announced` is for a live report, and `bytes` for the progress bar.
    Done {
        document: Document,
        announced: Vec<Finding>,
        report: Box<Report>,
        bytes: u64,
    },
    NotSmall(Input),
}

pub struct Queue {
    jobs: Vec<Job>,
    bytes: u64,
    max_bytes: u64,
    threads: usize,
    pool: Option<rayon::ThreadPool>,
    checker: Checker,
}

struct Checker {
    files: Validator,
    /// A line that has ended cannot be partial.
    lines: Validator,
    is_live: bool,
}

/// The most that a file may turn out to hold.
fn allowance(path: &Path, size: u64) -> u64 {
    if Name::of(path).looks_compressed { size.saturating_mul(EXPANSION) } else { size }
}

impl Queue {
    pub fn new(options: &Options, is_live: bool) -> Self {
        let threads = (options.threads as u64).min(options.max_memory / BUDGET_PER_THREAD).clamp(1, 64) as usize;
        let max_bytes = (options.max_memory / BUDGET_PER_BYTE).clamp(1 << 14, MAX_BYTES);
        let mut files = options.clone();
        files.threads = 1;
        let mut lines = files.clone();
        lines.partial = false;
        let checker = Checker { files: Validator::new(files), lines: Validator::new(lines), is_live };
        Self { jobs: Vec::new(), bytes: 0, max_bytes, threads, pool: None, checker }
    }

    pub fn largest_job(&self) -> usize {
        self.max_bytes as usize / 4
    }

    pub fn takes(&self, path: &Path, size: u64) -> bool {
        allowance(path, size) <= self.largest_job() as u64
    }

    pub fn finished_lines(&self) -> &Validator {
        &self.checker.lines
    }

    /// Returns whether the queue is full.
    pub fn push(&mut self, job: Job) -> bool {
        self.bytes += match &job {
            Job::File { path, size } => allowance(path, *size),
            Job::Line { line, .. } => line.len() as u64,
        };
        self.jobs.push(job);
        self.jobs.len() == MAX_JOBS || self.bytes >= self.max_bytes
    }

    /// Empties the queue. The results are in its order.
    pub fn check(&mut self) -> Vec<Checked> {
        let (jobs, checker) = (std::mem::take(&mut self.jobs), &self.checker);
        self.bytes = 0;
        if self.pool.is_none() && jobs.len() > 1 && self.threads > 1 {
            // If the system has no threads to give, this one does the work.
            self.pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).use_current_thread().build().ok();
        }
        match &self.pool {
            Some(pool) => pool.install(|| jobs.into_par_iter().map(|job| checker.check(job)).collect()),
            None => jobs.into_iter().map(|job| checker.check(job)).collect(),
        }
    }
}

impl Checker {
    fn check(&self, job: Job) -> Checked {
        match job {
            Job::Line { document, line } => self.validate(&self.lines, document, &line, 0),
            Job::File { path, size } => match self.read(&path, size) {
                Ok((json, is_plain_file)) if json.len() as u64 <= allowance(&path, size) => {
                    let document = Document { path: path.into(), start: None, is_plain_file, may_grow: true };
                    self.validate(&self.files, document, &json, size)
                }
                // Streaming meets the same error, and reports it in its place.
                _ => Checked::NotSmall(Input::File { path, size: Some(size) }),
            },
        }
    }

    /// Reads one byte past the allowance, if there is one. Also returns whether the file is not compressed.
    fn read(&self, path: &Path, size: u64) -> io::Result<(Vec<u8>, bool)> {
        let (limit, mut bytes) = (allowance(path, size) + 1, Vec::with_capacity(size as usize + 1));
        File::open(path)?.take(limit).read_to_end(&mut bytes)?;
        let Some(archive) = Archive::of(&bytes).filter(|_| (bytes.len() as u64) < limit) else {
            return Ok((bytes, true));
        };
        let mut json = Vec::new();
        archive
            .decode(&bytes[..], Window::within(self.files.options().max_memory))
            .take(limit)
            .read_to_end(&mut json)?;
        Ok((json, false))
    }

    fn validate(&self, validator: &Validator, document: Document, json: &[u8], bytes: u64) -> Checked {
        let mut announced = Vec::new();
        let keep = |finding: &Finding| {
            announced.push(finding.clone());
            ControlFlow::Continue(())
        };
        let report = Box::new(if self.is_live { validator.watch(json, keep) } else { validator.validate(json) });
        Checked::Done { document, announced, report, bytes }
    }
}
