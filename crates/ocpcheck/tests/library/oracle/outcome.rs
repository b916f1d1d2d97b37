use ocpcheck::internals::{self, Tuning};
use ocpcheck::{Cause, Code, Finding, Options, Reason, Report, Status, Validator};
use std::io::{self, Read};

/// All that a report says, in a form that can be compared.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub status: Status,
    pub reason: Option<Reason>,
    pub ocp: Option<String>,
    pub counts: Vec<(Code, u64)>,
    pub pending: Vec<String>,
    pub findings: Vec<Finding>,
    pub causes: Vec<Cause>,
    pub whole_until: Option<u64>,
}

impl Outcome {
    pub fn of(report: &Report) -> Self {
        Self {
            status: report.status(),
            reason: report.reason(),
            ocp: report.ocp_json().map(str::to_owned),
            counts: report.counts().collect(),
            pending: report.pending().iter().map(ToString::to_string).collect(),
            findings: report.findings().collect::<io::Result<_>>().unwrap(),
            causes: report.causes().to_vec(),
            whole_until: report.whole_until(),
        }
    }

    /// Each finding's code and path, sorted.
    pub fn places(&self) -> Vec<(Code, String)> {
        let mut places: Vec<_> = self.findings.iter().map(|finding| (finding.code, finding.path.clone())).collect();
        places.sort();
        places
    }
}

pub fn tuned(mut options: Options, tuning: Tuning) -> Validator {
    internals::tune(&mut options, tuning);
    Validator::new(options)
}

/// Gives a few bytes at a time, and is interrupted before each read.
pub struct Trickle<'b> {
    bytes: &'b [u8],
    size: usize,
    is_interrupted: bool,
}

impl<'b> Trickle<'b> {
    pub fn new(bytes: &'b [u8], size: usize) -> Self {
        Self { bytes, size, is_interrupted: false }
    }
}

impl Read for Trickle<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.is_interrupted = !self.is_interrupted;
        let size = self.size.min(out.len());
        if self.is_interrupted { Err(io::ErrorKind::Interrupted.into()) } else { self.bytes.read(&mut out[..size]) }
    }
}
