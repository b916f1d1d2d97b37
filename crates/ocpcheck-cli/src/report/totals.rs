//! The counts of a whole run, which end a report and decide the exit code, and the figures that `--stats` prints.

use super::plural;
use ocpcheck::{Report, Stats, Status};
use std::io::{self, Write};
use std::time::Duration;

#[derive(Default)]
pub struct Totals {
    pub passed: u64,
    pub failed: u64,
    pub errors: u64,
    pub warnings: u64,
    /// How many of the passed documents were checked only in part.
    pub partial: u64,
    /// How many of the failed documents could not be checked.
    pub unchecked: u64,
    /// How many runs came before their flow while rows could not wait.
    pub uncompared_runs: u64,
    /// How many findings the baseline has left out.
    baselined: u64,
    /// Findings that the baseline knows of in the checked documents, and that those no longer have.
    baseline_unused: u64,
    sums: Stats,
}

impl Totals {
    pub fn add(&mut self, report: &Report) {
        *(if report.is_ok() { &mut self.passed } else { &mut self.failed }) += 1;
        self.errors += report.errors();
        self.warnings += report.warnings();
        self.partial += u64::from(report.status() == Status::Partial);
        self.unchecked += u64::from(report.status() == Status::Unchecked);
        self.uncompared_runs += report.uncompared_runs();
        self.baselined += report.baselined();
        self.baseline_unused = self.baseline_unused.saturating_add(report.baseline_unused());
        let stats = report.stats();
        self.sums.bytes += stats.bytes;
        self.sums.records += stats.records;
        self.sums.scanned += stats.scanned;
        self.sums.ids += stats.ids;
        self.sums.spilled += stats.spilled;
    }

    pub fn note_baselined(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.baseline_unused > 0 {
            let unused = plural(self.baseline_unused, "known finding");
            writeln!(out, "note: the baseline has {unused} that went unused; --write-baseline brings it up to date")?;
        }
        match self.baselined {
            0 => Ok(()),
            count => writeln!(out, "note: {} left out (--baseline)", plural(count, "known finding")),
        }
    }

    pub fn write_stats(&self, out: &mut dyn Write, time: Duration) -> io::Result<()> {
        let (sums, seconds) = (self.sums, time.as_secs_f64());
        writeln!(out, "documents:     {}", self.passed + self.failed)?;
        writeln!(out, "bytes:         {}", sums.bytes)?;
        writeln!(out, "records:       {}", sums.records)?;
        writeln!(out, "ids:           {}", sums.ids)?;
        writeln!(out, "time:          {seconds:.3} s ({:.0} MB/s)", sums.bytes as f64 / 1e6 / seconds)?;
        // Rounded down, so that 100% means every record.
        let share = (1000 * sums.scanned).checked_div(sums.records).unwrap_or(0) as f64 / 10.0;
        writeln!(out, "fast path:     {share:.1}% of the records")?;
        writeln!(out, "peak memory:   {}", peak_memory().map_or("unknown".into(), |mib| format!("{mib:.1} MiB")))?;
        writeln!(out, "spilled bytes: {}", sums.spilled)
    }
}

impl std::fmt::Display for Totals {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} passed, {} failed", self.passed, self.failed)
    }
}

/// The peak resident memory in MiB, on Linux only. `getrusage` would include the peak of the process that started this one.
fn peak_memory() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib: f64 =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?.parse().ok()?;
    Some(kib / 1024.0)
}
