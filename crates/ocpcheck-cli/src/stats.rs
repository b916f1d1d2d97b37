//! The figures that `--stats` prints.

use std::fmt;
use std::time::Instant;

pub struct Stats {
    start: Instant,
    documents: u64,
    sums: ocpcheck::Stats,
}

impl Stats {
    pub fn start() -> Self {
        Self { start: Instant::now(), documents: 0, sums: ocpcheck::Stats::default() }
    }

    pub fn add(&mut self, stats: ocpcheck::Stats) {
        self.documents += 1;
        self.sums.bytes += stats.bytes;
        self.sums.records += stats.records;
        self.sums.scanned += stats.scanned;
        self.sums.ids += stats.ids;
        self.sums.spilled += stats.spilled;
    }
}

/// The peak resident memory in MiB, on Linux only. `getrusage` would include the peak of the process that started this one.
fn peak_memory() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib: f64 =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?.parse().ok()?;
    Some(kib / 1024.0)
}

impl fmt::Display for Stats {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sums, seconds) = (self.sums, self.start.elapsed().as_secs_f64());
        writeln!(out, "documents:     {}", self.documents)?;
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
