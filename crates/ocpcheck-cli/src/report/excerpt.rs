//! A glimpse of the input at a finding's position.

use super::Document;
use crate::safe;
use ocpcheck::{Code, Finding};
use serde::de::IgnoredAny;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

/// In characters.
const WIDTH: usize = 110;
/// Enough to fill the width even if most of it is indentation.
const READ: u64 = 1024;
/// How much is shown on each side of a syntax error.
const AROUND: u64 = 50;

pub struct Excerpts<'d> {
    document: &'d Document,
    file: Option<File>,
    /// The offset of the last one.
    shown: Option<u64>,
}

impl<'d> Excerpts<'d> {
    pub fn of(document: &'d Document) -> Self {
        Self { document, file: None, shown: None }
    }

    /// Nothing if the input is no plain file, or if this place has just been shown.
    pub fn lines(&mut self, finding: &Finding) -> Vec<String> {
        let offset = finding.position.offset;
        // What X004 finds may be private.
        if !self.document.is_plain_file || finding.code == Code::X004 || self.shown.replace(offset) == Some(offset) {
            return Vec::new();
        }
        let lines = if finding.code == Code::E001 { self.syntax_error(finding) } else { self.record(offset) };
        lines.unwrap_or_default()
    }

    fn read(&mut self, offset: u64, count: u64) -> Option<String> {
        if self.file.is_none() {
            self.file = File::open(&self.document.path).ok();
        }
        let (file, mut bytes) = (self.file.as_mut()?, Vec::new());
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.take(count).read_to_end(&mut bytes)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn record(&mut self, offset: u64) -> Option<Vec<String>> {
        let text = self.read(offset, READ)?;
        // A top-level member starts with its key, and ends after the value that follows the colon.
        let end = |start: usize| {
            let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
            values.next()?.ok().map(|_| start + values.byte_offset())
        };
        let end = end(0).and_then(|first| match text[first..].trim_start().strip_prefix(':') {
            Some(value) => end(text.len() - value.len()),
            None => Some(first),
        });
        let record =
            text[..end.unwrap_or(text.len())].split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
        let record = record.collect::<Vec<_>>().join(" ");
        let shown: String = record.chars().take(WIDTH).collect();
        let more = if shown.len() < record.len() || end.is_none() { "…" } else { "" };
        Some(vec![format!("{}{more}", safe::line(&shown))])
    }

    fn syntax_error(&mut self, finding: &Finding) -> Option<Vec<String>> {
        let (offset, back) = (finding.position.offset, AROUND.min(finding.position.column - 1));
        let (before, after) = (self.read(offset - back, back)?, self.read(offset, AROUND)?);
        let (before, after) = (safe::line(&before), safe::line(after.lines().next().unwrap_or_default()));
        let lines = vec![format!("{before}{after}"), format!("{}^", " ".repeat(before.chars().count()))];
        Some(lines).filter(|lines| !lines[0].trim().is_empty())
    }
}
