//! Keeps a report from replacing a log that is not among the inputs.

use anyhow::{Result, bail};
use ocpcheck::{Code, Options};
use ocpcheck_files::{Input, head_of};
use std::fs::File;
use std::path::Path;

/// How many of a file's first bytes are read: enough for a long path and what follows it.
const HEAD: usize = 8 << 10;

/// How the formats start, without white space.
const STARTS: [&str; 8] = [
    r#"{"schema":"loopmath.ocp.validate/1","files":["#,
    r#"{"type":"finding","file":"#,
    r#"{"type":"document","path":"#,
    r#"{"$schema":"https://docs.oasis-open.org/sarif/"#,
    r#"<?xmlversion="1.0"encoding="UTF-8"?><testsuitesname="ocpcheck""#,
    "countdocumentscause",
    "::error",
    "::warning",
];
const FIRST_WORDS: [&str; 5] = ["PASS  ", "PARTIAL  ", "FAIL  ", "note: ", "::notice"];

/// Fails if the file has an OCP name, also behind a link, and is neither empty nor a report; or if it
/// starts as a document does.
///
/// In `--output json=a.ocp.json b.ocp.json`, the first log has become the target and is no input any more.
pub fn refuse_log(path: &Path) -> Result<()> {
    let has_ocp_name = |path: &Path| Input::file(path).has_ocp_name();
    if path.is_file() && (has_ocp_name(path) || path.canonicalize().is_ok_and(|real| has_ocp_name(&real))) {
        let head = File::open(path).and_then(|file| head_of(file, HEAD));
        if !head.is_ok_and(|head| head.is_empty() || is_report(&String::from_utf8_lossy(&head))) {
            bail!("{} has an OCP name and is no report; remove it, or choose another name", path.display());
        }
    } else if path.is_file() && Input::file(path).shows_document(&Options::default()) {
        bail!("{} holds an OCP document; remove it, or choose another name", path.display());
    }
    Ok(())
}

fn is_report(head: &str) -> bool {
    let (squeezed, first_line) = (head.split_whitespace().collect::<String>(), head.lines().next().unwrap_or(head));
    STARTS.iter().any(|start| squeezed.starts_with(start))
        || FIRST_WORDS.iter().any(|word| head.starts_with(word))
        || is_totals(first_line)
        || is_concise(first_line)
}

fn is_number(text: &str) -> bool {
    text.parse::<u64>().is_ok()
}

/// Whether a line has the totals. A report with nothing to list starts with `1 passed, ` or `0 errors, `.
fn is_totals(line: &str) -> bool {
    line.split_once(" passed, ").or_else(|| line.split_once(" errors, ")).is_some_and(|(count, _)| is_number(count))
}

/// Whether a line is `FILE:LINE:COLUMN: CODE ...`, or a note in that form. A log may quote such a line in a string.
fn is_concise(line: &str) -> bool {
    let Some((place, rest)) = line.split_once(": ") else { return false };
    let word = rest.split(' ').next().unwrap_or(rest);
    !place.contains('"')
        && place.rsplit(':').take(2).all(is_number)
        && (word == "note:" || Code::ALL.iter().any(|code| code.as_str() == word))
}
