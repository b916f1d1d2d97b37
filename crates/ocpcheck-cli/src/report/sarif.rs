//! SARIF 2.1.0, for code scanning.

use super::json::{self, Items};
use super::row::plural;
use super::{Row, Totals, Writer};
use crate::explain;
use ocpcheck::Code;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::path::Path;

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Default)]
pub struct Sarif {
    results: Items,
    omitted: u64,
}

impl Sarif {
    pub fn new(_keeps_to_limit: bool) -> Self {
        Self::default()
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

impl Writer for Sarif {
    fn begin(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let rules: Vec<_> = Code::ALL.iter().map(rule).collect();
        let tool = json!({ "driver": { "name": "ocpcheck", "version": env!("CARGO_PKG_VERSION"), "rules": rules } });
        let schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
        write!(out, r#"{{"$schema":"{schema}","version":"2.1.0","runs":[{{"tool":{tool},"results":["#)
    }

    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        self.omitted += row.omitted(cap);
        let uri = uri(&row.document.path);
        for finding in row.findings(cap) {
            let finding = finding?;
            let result = json!({
                "ruleId": finding.code,
                "ruleIndex": Code::ALL.binary_search(&finding.code).ok(),
                "level": finding.level,
                "message": message(&format!("{}: {}", finding.path, finding.message)),
                "locations": [{
                    "physicalLocation": {
                        "artifactLocation": { "uri": uri },
                        // SARIF's columns count characters, and ours bytes.
                        "region": { "startLine": finding.position.line, "byteOffset": finding.position.offset },
                    },
                    "logicalLocations": [{ "fullyQualifiedName": finding.path }],
                }],
            });
            write!(out, "{}{}", self.results.separator(), json::line(&result)?)?;
        }
        Ok(())
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        let notes = [
            (self.omitted, "finding", "not listed (see --max-findings)"),
            (totals.partial, "document", "checked only in part"),
        ];
        let notes = notes.into_iter().filter(|&(count, ..)| count > 0);
        let notes: Vec<_> = notes
            .map(|(count, noun, what)| json!({ "level": "note", "message": message(&format!("{} {what}", plural(count, noun))) }))
            .collect();
        let invocation = json!({ "executionSuccessful": totals.unchecked == 0, "toolExecutionNotifications": notes });
        writeln!(out, "\n],\"invocations\":[{invocation}]}}]}}")
    }
}
