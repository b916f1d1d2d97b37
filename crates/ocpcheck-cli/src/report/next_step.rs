//! The command to run after a document has failed.

use super::{Document, Row};
use crate::safe;
use ocpcheck::private::Step;
use ocpcheck::rewrite::Salvage;
use ocpcheck::{Code, Finding, Level, Options, Status};
use ocpcheck_files::{Input, Kind};
use std::path::Path;

/// A document with fewer records is more likely mended in an editor.
const FEWEST_RECORDS: u64 = 100;
/// Where errors are more than one in so many records, the producer must be mended, and dropping them would gut the log.
const RECORDS_PER_ERROR: u64 = 10;

/// A command for a POSIX shell, for a large document: `salvage --drop-invalid` if a few records have all the errors, and
/// else `show` for the suspect of a cycle, which has no excerpt. There is none for an input that cannot be read again,
/// or whose E001 has its own advice.
pub fn command(row: &Row<'_>, options: &Options) -> Option<String> {
    let (report, document, records) = (row.report, row.document, row.report.stats().records);
    let errors = || report.causes().iter().map(|cause| &cause.first).filter(|first| first.level == Level::Error);
    let has_failed = report.status() == Status::Fail && report.errors() > 0;
    let is_file = || document.has_path() && (document.is_plain_file || document.path.is_file());
    if !has_failed || records < FEWEST_RECORDS || errors().any(|error| error.code == Code::E001) || !is_file() {
        return None;
    }
    // A salvage takes neither a line of JSON Lines nor a baseline, and would end a log that is still being written.
    let can_salvage = document.start.is_none() && report.baselined() == 0 && !options.partial;
    let are_few = report.errors() <= records / RECORDS_PER_ERROR;
    let file = file(document)?;
    let mut words = if can_salvage && are_few && errors().all(|error| record(error).is_some()) {
        let mut words = vec!["salvage".into(), file.clone(), "--drop-invalid".into(), "-o".into(), mended(&file)?];
        words.extend(options.ignore.iter().flat_map(|ignored| ["--ignore".into(), ignored.to_string()]));
        words
    } else {
        let suspect = errors().find(|error| !error.related.is_empty()).and_then(record)?;
        let line = document.start.map(|start| format!(":{}", start.line)).unwrap_or_default();
        vec!["show".into(), file + &line, suspect]
    };
    if document.is_journal && Input::file(&document.path).kind() != Kind::Journal {
        words.push("--journal".into());
    }
    let command = shlex::try_join(words.iter().map(String::as_str)).ok()?;
    // Escaping a character for the terminal would make it another command.
    (safe::line(&command) == command).then(|| format!("ocpcheck {command}"))
}

/// The document's path as an argument that cannot be taken for an option.
fn file(document: &Document) -> Option<String> {
    let path = document.path.to_str()?;
    Some(if path.starts_with('-') { format!("./{path}") } else { path.into() })
}

/// A name beside a file for its salvaged document.
fn mended(file: &str) -> Option<String> {
    let name = Path::new(file).file_name()?.to_str()?;
    let stem = name.rfind(".ocp").or_else(|| name.rfind(".json")).map_or(name, |end| &name[..end]);
    Some(format!("{}{stem}.mended.ocp.json", file.strip_suffix(name)?))
}

/// The path of the record that a finding is in, or of the suspect of its cycle.
fn record(finding: &Finding) -> Option<String> {
    let mut steps = finding.steps().chain(finding.related.first().map(|suspect| Step::Index(suspect.index)));
    let (Step::Key(key), Step::Index(index)) = (steps.next()?, steps.next()?) else { return None };
    Salvage::LISTS.iter().find(|list| list.as_bytes() == key).map(|list| format!("{list}[{index}]"))
}
