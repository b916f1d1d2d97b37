//! The command to run after a document has failed.

use super::{Document, Row};
use crate::safe;
use ocpcheck::private::Step;
use ocpcheck::rewrite::Salvage;
use ocpcheck::{Finding, Level, Options, Status};
use ocpcheck_files::{Input, Kind};
use std::path::Path;

/// The other members that are short enough to print.
const HEADER: [&str; 4] = ["producer", "privacy", "run", "flow"];

/// A command for a POSIX shell: `salvage --drop-invalid` if every error is in a record, and else `show` for the first
/// error. There is none for an input that cannot be read again, or whose E001 has its own advice.
pub fn command(row: &Row<'_>, options: &Options) -> Option<String> {
    let (report, document) = (row.report, row.document);
    let has_failed = matches!(report.status(), Status::Fail | Status::Stopped) && report.errors() > 0;
    let is_file = || document.has_path() && (document.is_plain_file || document.path.is_file());
    if !has_failed || row.is_refused() || row.lost_lines() > 0 || !is_file() {
        return None;
    }
    let errors = || report.causes().iter().map(|cause| &cause.first).filter(|first| first.level == Level::Error);
    // A salvage takes neither a line of JSON Lines nor a baseline, and would end a log that is still being written.
    let can_salvage = document.start.is_none() && report.baselined() == 0 && !options.partial;
    let file = file(document)?;
    let mut words = if can_salvage && errors().all(|error| record(error).is_some()) {
        let ignored = options.ignore.iter().map(|code| code.to_string());
        let ignored = ignored.chain(options.ignore_patterns.iter().map(|(code, pattern)| format!("{code}:{pattern}")));
        let mut words = vec!["salvage".into(), file.clone(), "--drop-invalid".into(), "-o".into(), mended(&file)?];
        words.extend(ignored.flat_map(|ignored| ["--ignore".into(), ignored]));
        words
    } else {
        let places =
            errors().filter_map(|error| Some((error.position.offset, record(error).or_else(|| member(error))?)));
        let line = document.start.map(|start| format!(":{}", start.line)).unwrap_or_default();
        vec!["show".into(), file + &line, places.min()?.1]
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

/// The member of the header that a finding is inside.
fn member(finding: &Finding) -> Option<String> {
    let mut steps = finding.steps();
    let (Step::Key(key), _) = (steps.next()?, steps.next()?) else { return None };
    HEADER.iter().find(|member| member.as_bytes() == key).map(|&member| member.into())
}
