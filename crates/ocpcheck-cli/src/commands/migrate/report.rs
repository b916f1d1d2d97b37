//! The report of `ocpcheck migrate`, in text or JSON. It is written as the inputs go by, and holds no finding.

use crate::commands::rewriting::{self, Console};
use crate::report::{json, plural};
use crate::{TROUBLE, safe, streams};
use ocpcheck::Version;
use ocpcheck_files::rewrite::Rewritten;
use ocpcheck_files::{Input, Kind};
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub struct Report {
    console: Console,
    is_json: bool,
    to: Version,
    /// How many inputs have been written, and how many not.
    written: u64,
    unwritten: u64,
    exit_code: u8,
    current: Tally,
}

/// The counts of one input.
#[derive(Default)]
struct Tally {
    name: String,
    target: Option<PathBuf>,
    is_lines: bool,
    documents: u64,
    failed: u64,
    errors: u64,
    warnings: u64,
    listed: u64,
    /// The versions that the input's documents declare.
    versions: BTreeSet<Option<Version>>,
    /// Why a document has no result, if the reason is not the result's errors.
    refusal: Option<String>,
}

fn refusal(rewritten: &Rewritten, to: Version) -> Option<String> {
    match rewritten.outcome.report.ocp_json() {
        _ if rewritten.row().is_refused() => rewritten.row().causes().next().map(|cause| cause.first.message),
        _ if let Some(from) = rewritten.outcome.from => {
            (from > to).then(|| format!("{from} is later than {to}, and no version is lowered; use --to {from}"))
        }
        Some(ocp) => Some(format!("the version {ocp} is unknown; only \"0.1\" to \"0.4\" can be migrated")),
        None => Some("this is no OCP document: it is not an object whose 'ocp' is a version".into()),
    }
}

impl Report {
    pub fn new(mut console: Console, is_json: bool, to: Version) -> io::Result<Self> {
        if is_json {
            console.out.write_all(br#"{"schema":"loopmath.ocp.migrate/1","files":["#)?;
        }
        Ok(Self { console, is_json, to, written: 0, unwritten: 0, exit_code: 0, current: Tally::default() })
    }

    pub fn begin(&mut self, input: &Input, target: Option<&Path>) -> io::Result<()> {
        let (name, is_lines) = (input.path().to_string_lossy().into_owned(), input.kind() == Kind::Lines);
        if self.is_json {
            let separator = json::separator(self.written + self.unwritten == 0);
            write!(self.console.out, r#"{separator} {{"in":{},"findings":["#, json::text(&name))?;
        }
        self.current = Tally { name, target: target.map(Path::to_owned), is_lines, ..Tally::default() };
        Ok(())
    }

    /// Reports the input's document, or that of one of its lines.
    pub fn document(&mut self, rewritten: &Rewritten) -> io::Result<()> {
        let (tally, row, refusal) = (&mut self.current, rewritten.row(), refusal(rewritten, self.to));
        self.exit_code = self.exit_code.max(rewriting::exit_code(rewritten));
        tally.documents += 1;
        tally.failed += u64::from(!rewritten.outcome.is_usable);
        tally.errors += row.report.errors();
        tally.warnings += row.report.warnings();
        tally.versions.insert(rewritten.outcome.from);
        if self.is_json {
            tally.refusal = tally.refusal.take().or(refusal);
            for finding in row.findings(self.console.cap) {
                write!(self.console.out, "{}  {}", json::separator(tally.listed == 0), json::text(&finding?))?;
                tally.listed += 1;
            }
        } else if !tally.is_lines || row.report.counts().next().is_some() {
            self.console.entry(&row, tally.target.as_deref().filter(|_| rewritten.is_written))?;
            refusal.filter(|_| !row.is_refused()).map_or(Ok(()), |refusal| self.console.note(&refusal))?;
        }
        Ok(())
    }

    /// Ends an input with whether its result was written, or why that failed.
    pub fn end(&mut self, written: anyhow::Result<bool>) -> io::Result<()> {
        let (tally, ok) = (std::mem::take(&mut self.current), matches!(written, Ok(true)));
        *(if ok { &mut self.written } else { &mut self.unwritten }) += 1;
        let (target, failure) =
            (tally.target.as_deref().filter(|_| ok), written.err().map(|error| format!("{error:#}")));
        let versions: Vec<_> = tally.versions.iter().flatten().map(Version::to_string).collect();
        if self.is_json {
            let mut rest = serde_json::json!({
                "out": target.map(Path::to_string_lossy),
                "from": versions.first().filter(|_| tally.versions.len() == 1),
                "ok": ok,
                "errors": tally.errors,
                "warnings": tally.warnings,
                "omitted": tally.errors + tally.warnings - tally.listed,
            });
            if let Some(error) = failure.as_deref().or(tally.refusal.as_deref()) {
                rest["error"] = error.into();
            }
            write!(self.console.out, "],{}}}", json::members(&rest))?;
        } else if failure.is_none() {
            if tally.is_lines {
                let (verdict, name) = (if ok { "PASS" } else { "FAIL" }, rewriting::name(&tally.name, target));
                let (name, documents) = (safe::line(&name), plural(tally.documents, "document"));
                writeln!(self.console.out, "{verdict}  {name}  ({documents}, {} failed)", tally.failed)?;
            }
            self.console.note(&match versions.join(" and ") {
                _ if !ok => "nothing was written".into(),
                from if from == self.to.to_string() => format!("already {from}, and copied unchanged"),
                from => format!("migrated from {from}"),
            })?;
        }
        self.console.out.flush()?;
        if let Some(failure) = failure {
            streams::complain(failure);
            self.exit_code = TROUBLE;
        }
        Ok(())
    }

    /// Returns the exit code.
    pub fn finish(mut self) -> io::Result<u8> {
        if self.is_json {
            writeln!(self.console.out, "\n],\"ok\":{}}}", self.unwritten == 0)?;
        } else if self.written + self.unwritten > 1 {
            writeln!(self.console.out, "{} written, {} not written", self.written, self.unwritten)?;
        }
        self.console.out.flush().map(|()| self.exit_code)
    }
}
