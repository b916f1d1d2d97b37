//! SARIF 2.1.0, for code scanning.

mod fingerprint;

use super::github::quota::{Counts, Quota};
use super::json::Items;
use super::row::plural;
use super::{Row, Totals, Writer};
use crate::{explain, safe};
use fingerprint::Fingerprints;
use ocpcheck::{Code, Finding};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::path::Path;

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// GitHub rejects a run with more results.
const LIMIT: u64 = 25_000;
/// The last places within the limit go to the codes that have fewest. The results before them need not be held.
const RESERVED: u64 = 1000;

/// SARIF requires this of a run with results in text files. No result has a column, so none can contradict it.
const COLUMN_KIND: &str = r#""columnKind":"unicodeCodePoints""#;

pub struct Sarif {
    results: Items,
    keeps_to_limit: bool,
    /// The findings within the cap of their document.
    offered: u64,
    reserved: Quota<Code>,
    counts: Counts,
}

impl Sarif {
    pub fn new(keeps_to_limit: bool) -> Self {
        let reserved = Quota::new(RESERVED as usize);
        Self { results: Items::default(), keeps_to_limit, offered: 0, reserved, counts: Counts::default() }
    }

    fn notes(&self, totals: &Totals) -> Vec<String> {
        let mut notes = Vec::new();
        let (omitted, by_code) = self.counts.left_out(self.reserved.listed());
        if self.reserved.listed().map(|(_, count)| count).sum::<u64>() < self.offered {
            let why = format!("GitHub takes at most {LIMIT} results (see --max-findings)");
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

/// In a message, braces make a placeholder, and `[text](target)` a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](") })
}

fn rule(&code: &Code) -> Value {
    json!({
        "id": code,
        "shortDescription": message(explain::first_sentence(code)),
        "fullDescription": message(code.summary()),
        "help": message(code.mend()),
        "defaultConfiguration": { "level": code.level() },
    })
}

fn result(uri: &str, finding: &Finding, fingerprint: &str) -> String {
    let result = json!({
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
    safe::json(result.to_string())
}

impl Writer for Sarif {
    fn begin(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let rules: Vec<_> = Code::ALL.iter().map(rule).collect();
        let tool = json!({ "driver": { "name": "ocpcheck", "version": env!("CARGO_PKG_VERSION"), "rules": rules } });
        let schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
        write!(out, r#"{{"$schema":"{schema}","version":"2.1.0","runs":[{{"tool":{tool},{COLUMN_KIND},"results":["#)
    }

    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        self.counts.add(row);
        let uri = uri(&row.document.path);
        let mut fingerprints = Fingerprints::new(&uri, row.document.start.map(|start| start.line));
        for finding in row.findings(cap) {
            let finding = finding?;
            let fingerprint = fingerprints.next(&finding);
            self.offered += 1;
            if self.keeps_to_limit && self.offered > LIMIT - RESERVED {
                self.reserved.offer(finding.code, || (self.offered, result(&uri, &finding, &fingerprint)));
            } else {
                self.reserved.count_written(finding.code);
                write!(out, "{}{}", self.results.separator(), result(&uri, &finding, &fingerprint))?;
            }
        }
        Ok(())
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        let mut entries: Vec<_> = self.reserved.waiting().collect();
        entries.sort();
        entries.iter().try_for_each(|(_, result)| write!(out, "{}{result}", self.results.separator()))?;
        let notes: Vec<_> =
            self.notes(totals).iter().map(|note| json!({ "level": "note", "message": message(note) })).collect();
        let invocation = json!({ "executionSuccessful": totals.unchecked == 0, "toolExecutionNotifications": notes });
        writeln!(out, "\n],\"invocations\":[{invocation}]}}]}}")
    }
}
