//! Checks a small document whole, on one thread.

use super::Run;
use crate::content::Archive;
use crate::hint::Hint;
use crate::lines::Line;
use crate::{Document, Input};
use ocpcheck::{Cancel, Cause, Finding, Report, Validator};
use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;

/// The memory that a report holds beside its findings.
const REPORT: usize = 2 << 10;

pub(super) enum Job {
    File { input: Input, size: u64 },
    Line { document: Document, line: Line },
}

/// The outcome of a job, which waits for its turn to be reported.
pub(super) struct Checked {
    pub document: Document,
    pub report: Report,
    /// The findings that a live report would have been told, in that order.
    pub announced: Vec<Finding>,
    /// The bytes of a file, if a gate wants them. A line stays in its job.
    pub file: Vec<u8>,
}

pub(super) struct Checker {
    /// The validator for a document that may still grow.
    growing: Validator,
    /// The validator for a line that has ended, which cannot be partial.
    ended: Validator,
    is_live: bool,
    has_gate: bool,
    /// The length of the longest document that counts as small.
    pub largest: usize,
}

/// The memory of a finding in a list. It counts twice, since the list grows by doubling.
fn memory(finding: &Finding) -> usize {
    let id = finding.record_id.as_ref().map_or(0, String::len);
    2 * (size_of::<Finding>() + finding.path.len() + finding.message.len() + id)
}

fn memory_of_cause(cause: &Cause) -> usize {
    let constraint = cause.constraint.as_ref().map_or(0, String::len);
    size_of::<Cause>() + cause.pattern.len() + constraint + memory(&cause.first)
}

impl Checker {
    pub fn new(run: &Run, is_live: bool, has_gate: bool, largest: usize) -> Self {
        let mut growing = run.options.clone();
        growing.threads = 1;
        if has_gate {
            // What a gate has taken from a pipe is nowhere else, and the few documents in the queue take no time.
            growing.cancel = Cancel::default();
        }
        let mut ended = growing.clone();
        ended.partial = false;
        Self { growing: Validator::new(growing), ended: Validator::new(ended), is_live, has_gate, largest }
    }

    pub fn validator(&self, document: &Document) -> &Validator {
        if document.may_grow { &self.growing } else { &self.ended }
    }

    /// The job's document and bytes. `None` if a file is not small after all, or fails: streaming it will say why.
    pub fn load<'a>(&self, job: &'a Job, buffer: &'a mut Vec<u8>) -> Option<(Document, &'a [u8])> {
        match job {
            Job::Line { document, line } => Some((document.clone(), line.bytes())),
            Job::File { input, size } => {
                let (bytes, is_plain) = self.read(input, *size as usize, buffer).ok()??;
                Some((Document::whole(input.path.clone(), is_plain), bytes))
            }
        }
    }

    /// Reads and decompresses a small file. Returns its bytes, and whether it was plain.
    fn read<'b>(&self, input: &Input, size: usize, buffer: &'b mut Vec<u8>) -> io::Result<Option<(&'b [u8], bool)>> {
        buffer.resize(buffer.len().max(size + 1), 0);
        // Asking for one byte more shows in a single read that the file ends where it did.
        let (mut file, mut length) = (File::open(&input.path)?, 0);
        while let count @ 1.. = file.read(&mut buffer[length..=size])? {
            length += count;
            if length >= size {
                break;
            }
        }
        if length != size {
            return Ok(None);
        }
        let max_memory = self.growing.options().max_memory;
        let Some(archive) = Archive::find(&buffer[..size], max_memory) else {
            return Ok(Some((&buffer[..size], true)));
        };
        let packed = buffer[..size].to_vec();
        buffer.clear();
        archive.decode(&packed[..], max_memory)?.take(self.largest as u64 + 1).read_to_end(buffer)?;
        Ok((buffer.len() <= self.largest).then_some((buffer, false)))
    }

    /// Checks a document, and takes the outcome's memory out of `room`. Returns `None` if its findings do not fit.
    pub fn check(&self, document: Document, json: &[u8], room: &mut usize) -> Option<Checked> {
        let (validator, mut announced) = (self.validator(&document), Vec::new());
        let mut used = REPORT;
        let keep = |finding: &Finding| {
            used += memory(finding);
            announced.push(finding.clone());
            if used > *room { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let report = if self.is_live { validator.watch_bytes(json, keep) } else { validator.validate(json) };
        if report.counts().next().is_some() {
            used += report.findings().flatten().map(|finding| memory(&finding)).sum::<usize>();
            used += report.causes().iter().map(memory_of_cause).sum::<usize>();
        }
        let checked = self.outcome(document, json, report, announced);
        *room =
            room.checked_sub(used + checked.file.len() + 2 * ocpcheck::private::deferred_memory(&checked.report))?;
        Some(checked)
    }

    pub fn outcome(&self, mut document: Document, json: &[u8], report: Report, announced: Vec<Finding>) -> Checked {
        add_hint(&mut document, &report, json);
        let file = if self.has_gate && document.start.is_none() { json.to_vec() } else { Vec::new() };
        Checked { document, report, announced, file }
    }
}

/// Gives a file the hint that could explain its report. A line has the hint of its file already.
pub(super) fn add_hint(document: &mut Document, report: &Report, json: &[u8]) {
    if document.start.is_none() && Hint::could_explain(report) {
        document.hint = Hint::of(json);
    }
}
