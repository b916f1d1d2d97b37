//! A glimpse of the input at a finding. It never shows a string that is long enough for X004.

mod path;
mod record;
mod syntax;
mod tokens;

use super::Document;
use ocpcheck::{Code, Finding};
use std::fs::File;
use tokens::Tokens;

/// The most bytes that one pass over a record reads.
const REACH: u64 = 8 << 20;
/// The bytes that the excerpts of a document may read together, so that many findings in one huge record stay quick.
const ALLOWANCE: u64 = 8 * REACH;
/// What a pass may read once the allowance is spent.
const SHORT_REACH: u64 = 16 << 10;

pub struct Excerpts<'d> {
    document: &'d Document,
    file: Option<File>,
    allowance: u64,
    /// The offset at which the last excerpt of a record starts.
    shown: Option<u64>,
}

impl<'d> Excerpts<'d> {
    pub fn of(document: &'d Document) -> Self {
        Self { document, file: None, allowance: ALLOWANCE, shown: None }
    }

    /// Nothing if the input is no plain file, or if this place has just been shown.
    pub fn lines(&mut self, finding: &Finding) -> Vec<String> {
        if !self.document.is_plain_file || finding.code == Code::X004 {
            return Vec::new();
        }
        if self.file.is_none() {
            self.file = File::open(&self.document.path).ok();
        }
        let lines = if finding.code == Code::E001 {
            let is_line = self.document.start.is_some() || self.document.is_journal;
            self.file.as_ref().and_then(|file| syntax::excerpt(file, finding.position, is_line))
        } else {
            self.record(finding).map(|line| vec![line])
        };
        lines.unwrap_or_default()
    }

    /// The record from its start if that shows the field at the finding's path, else from that field on.
    fn record(&mut self, finding: &Finding) -> Option<String> {
        let (start, steps) = (finding.position.offset, path::steps(&finding.path));
        let field = self.read(start, |tokens| record::find(tokens, &steps));
        let mut excerpt = self.read(start, |tokens| record::show(tokens, 0))?;
        if let Some(field) = field.filter(|field| field.start > start && field.end > excerpt.span.end) {
            excerpt = self.read(field.start, |tokens| record::show(tokens, field.depth))?;
        }
        (self.shown.replace(excerpt.span.start) != Some(excerpt.span.start)).then_some(excerpt.text)
    }

    fn read<T>(&mut self, offset: u64, pass: impl FnOnce(&mut Tokens<'_>) -> Option<T>) -> Option<T> {
        let mut tokens = Tokens::new(self.file.as_ref()?, offset, self.allowance.clamp(SHORT_REACH, REACH))?;
        let outcome = pass(&mut tokens);
        self.allowance = self.allowance.saturating_sub(tokens.offset() - offset);
        outcome
    }
}
