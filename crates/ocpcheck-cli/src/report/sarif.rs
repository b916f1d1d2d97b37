//! SARIF 2.1.0, for code scanning.

mod fingerprint;

use super::github::quota::{Counts, Quota};
use super::json;
use super::wording::{first_sentence, plural};
use super::{JsonStream, Row, Totals, Writer};
use fingerprint::Fingerprints;
use ocpcheck::{Code, Finding};
use ocpcheck_files::Members;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::path::Path;
use struson::writer::JsonWriter;

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// GitHub rejects a run with more results.
const LIMIT: u64 = 25_000;
/// The last places within the limit go to the codes that have fewest. The results before them need not be held.
const RESERVED: u64 = 1000;

/// SARIF requires a `columnKind` of a run with results in text files. No result has a column, so none can contradict it.
const COLUMN_KIND: &str = "unicodeCodePoints";

pub struct Sarif {
    stream: JsonStream,
    keeps_to_limit: bool,
    /// How many findings were within the cap of their document.
    offered: u64,
    reserved: Quota<Code>,
    counts: Counts,
}

impl Sarif {
    pub fn new(keeps_to_limit: bool) -> Self {
        let reserved = Quota::new(RESERVED as usize);
        Self { stream: JsonStream::default(), keeps_to_limit, offered: 0, reserved, counts: Counts::default() }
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
        let stream = &mut self.stream;
        stream.json.begin_object()?;
        stream.member("$schema", &schema)?;
        stream.member("version", &"2.1.0")?;
        stream.begin_array("runs")?;
        stream.json.begin_object()?;
        stream.member("tool", &tool)?;
        stream.member("columnKind", &COLUMN_KIND)?;
        stream.begin_array("results")?;
        stream.hand_on(out)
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
                self.reserved.offer(finding.code, || {
                    (self.offered, json::line(&result(&uri, &finding, &fingerprint)).expect("a Value is JSON"))
                });
            } else {
                self.reserved.count_written(finding.code);
                self.stream.new_line(out, "\n")?;
                self.stream.value(&result(&uri, &finding, &fingerprint))?;
            }
        }
        self.stream.hand_on(out)
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        let mut entries: Vec<_> = self.reserved.waiting().collect();
        entries.sort();
        for (_, result) in entries {
            self.stream.new_line(out, "\n")?;
            self.stream.raw_value(result)?;
        }
        let notes: Vec<_> =
            self.notes(totals).iter().map(|note| json!({ "level": "note", "message": message(note) })).collect();
        let invocation = json!({ "executionSuccessful": totals.unchecked == 0, "toolExecutionNotifications": notes });
        let stream = &mut self.stream;
        stream.new_line(out, "\n")?;
        stream.json.end_array()?;
        stream.member("invocations", &[invocation])?;
        stream.json.end_object()?;
        stream.json.end_array()?;
        stream.finish(out)
    }
}
