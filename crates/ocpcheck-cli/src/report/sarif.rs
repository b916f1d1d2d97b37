//! SARIF 2.1.0, for code scanning.

use super::quota::{Counts, MOST_FINDINGS, Quota};
use super::{Row, Totals, Writer, first_sentence, json, plural};
use crate::safe;
use ocpcheck::private::PathStep;
use ocpcheck::rewrite::Salvage;
use ocpcheck::{Code, Finding};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// SARIF requires a `columnKind` of a run with results in text files. No result has a column, so none can contradict it.
const COLUMN_KIND: &str = "unicodeCodePoints";

pub struct Sarif {
    /// How many findings were within the cap of their document.
    offered: u64,
    quota: Quota<Code>,
    counts: Counts,
}

impl Sarif {
    pub fn new(keeps_to_limit: bool) -> Self {
        Self { offered: 0, quota: Quota::of_findings(keeps_to_limit), counts: Counts::default() }
    }

    fn notes(&self, totals: &Totals) -> Vec<String> {
        let mut notes = Vec::new();
        let (omitted, by_code) = self.counts.left_out(self.quota.listed());
        if self.quota.listed().map(|(_, count)| count).sum::<u64>() < self.offered {
            let why = format!("GitHub takes at most {MOST_FINDINGS} results (see --max-findings)");
            notes.push(format!("{} ({by_code}) not listed, as {why}", plural(omitted, "finding")));
        } else if omitted > 0 {
            notes.push(format!("{} not listed (see --max-findings)", plural(omitted, "finding")));
        }
        if totals.partial > 0 {
            notes.push(format!("{} checked only in part", plural(totals.partial, "document")));
        }
        notes
    }
}

fn uri(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    let bytes: Vec<u8> = bytes.map(|&byte| if std::path::is_separator(byte.into()) { b'/' } else { byte }).collect();
    let encoded = percent_encode(&bytes, NOT_IN_A_PATH).to_string();
    if path.is_absolute() { format!("file:///{}", encoded.trim_start_matches('/')) } else { encoded }
}

/// A SARIF message with this text. In a message, braces make a placeholder, and `[text](target)` a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](") })
}

fn rule(&code: &Code) -> Value {
    json!({
        "id": code,
        "shortDescription": message(first_sentence(code)),
        "fullDescription": message(code.summary()),
        "help": message(code.mend()),
        "defaultConfiguration": { "level": code.level() },
    })
}

fn result(uri: &str, finding: &Finding, fingerprint: &str) -> Value {
    let mut result = json!({
        "ruleId": finding.code,
        "ruleIndex": Code::ALL.binary_search(&finding.code).ok(),
        "level": finding.level,
        "message": message(&format!("{}: {}", finding.path, finding.message)),
        "locations": [{
            "physicalLocation": {
                "artifactLocation": { "uri": uri },
                // SARIF's columns count characters, and ours bytes. A `byteOffset` would have to mean this whole line.
                "region": { "startLine": finding.position.line },
            },
            "logicalLocations": [{ "fullyQualifiedName": finding.path }],
        }],
        // GitHub reads no fingerprint of another name.
        "partialFingerprints": { "primaryLocationLineHash": fingerprint },
        "properties": { "byteOffset": finding.position.offset },
    });
    if !finding.related.is_empty() {
        // The links' lines are not known, and GitHub shows no related location without one.
        result["properties"]["related"] = json!(finding.related);
    }
    result
}

impl Writer for Sarif {
    fn begin(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let rules: Vec<_> = Code::ALL.iter().map(rule).collect();
        let tool = json!({ "driver": { "name": "ocpcheck", "version": env!("CARGO_PKG_VERSION"), "rules": rules } });
        let schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
        let run = safe::json_members(&json!({ "tool": tool, "columnKind": COLUMN_KIND }));
        write!(out, r#"{{"$schema":"{schema}","version":"2.1.0","runs":[{{{run},"results":["#)
    }

    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        self.counts.add(row);
        let uri = uri(&row.document.path);
        let mut fingerprints = Fingerprints::new(&uri, row.document.start.map(|start| start.line));
        for finding in row.findings(cap) {
            let finding = finding?;
            let fingerprint = fingerprints.next(&finding);
            self.offered += 1;
            let result = || safe::json(&result(&uri, &finding, &fingerprint));
            if self.quota.take_open(finding.code) {
                write!(out, "{}{}", json::separator(self.offered == 1), result())?;
            } else {
                self.quota.offer(finding.code, || (self.offered, result()));
            }
        }
        Ok(())
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        let mut entries: Vec<_> = self.quota.waiting().collect();
        entries.sort();
        entries.iter().try_for_each(|(_, result)| write!(out, "{}{result}", json::separator(false)))?;
        let notes: Vec<_> =
            self.notes(totals).iter().map(|note| json!({ "level": "note", "message": message(note) })).collect();
        let invocation = json!({ "executionSuccessful": totals.unchecked == 0, "toolExecutionNotifications": notes });
        writeln!(out, "\n],\"invocations\":[{}]}}]}}", safe::json(&invocation))
    }
}

/// How many of a document's paths outside the lists are remembered, in case a repeated top-level key brings them back.
const REMEMBERED: usize = 7000;

type Hash = [u8; 16];

fn hash(parts: &[&[u8]]) -> Hash {
    let digest = parts.iter().fold(Sha256::new(), |digest, part| digest.chain_update(part).chain_update([0]));
    let digest = digest.finalize();
    std::array::from_fn(|at| digest[at])
}

/// The fingerprints of one document's findings, which must come in their order.
///
/// A fingerprint names a result by what appending leaves as it is: the file, the document's line, the code and the path.
/// Services store fingerprints, so any change to the hashed text would reopen every alert.
struct Fingerprints {
    document: String,
    /// How many findings have had each code and path.
    seen: HashMap<Hash, u64>,
    /// The last finding's code and path with their count, if they are not in `seen`.
    last: (Hash, u64),
}

impl Fingerprints {
    /// `line` is set for a line of a JSON Lines file.
    pub fn new(uri: &str, line: Option<u64>) -> Self {
        Self { document: format!("{uri}:{}", line.unwrap_or(0)), seen: HashMap::new(), last: Default::default() }
    }

    /// The next fingerprint: a hash, and a number that tells findings with the same code and path apart.
    pub fn next(&mut self, finding: &Finding) -> String {
        let mut name = hash(&[self.document.as_bytes(), finding.code.as_str().as_bytes(), finding.path.as_bytes()]);
        let mut steps = finding.steps();
        // A path into a list occurs in one record only.
        let is_in_record = matches!((steps.next(), steps.next()), (Some(PathStep::Key(list)), Some(_)) if Salvage::LISTS.iter().any(|it| it.as_bytes() == list));
        let count = if !is_in_record && (self.seen.len() < REMEMBERED || self.seen.contains_key(&name)) {
            self.seen.entry(name).or_default()
        } else {
            if !is_in_record {
                // With no room to remember the path, only the offset keeps the fingerprint distinct.
                name = hash(&[&name, &finding.position.offset.to_be_bytes()]);
            }
            if self.last.0 != name {
                self.last = (name, 0);
            }
            &mut self.last.1
        };
        *count += 1;
        format!("{:032x}:{count}", u128::from_be_bytes(name))
    }
}
