//! Checks records and top-level members one at a time, each by itself, for a caller that has no whole document.
//!
//! Each piece takes the same way to its rules as it does inside a document. The rules that join records do not run.

use super::Setup;
use super::batch::{Record, Shared, Tools};
use super::commit::shown_id;
use super::document::Document;
use crate::budget::Budget;
use crate::finding::{Collector, Condition, Place};
use crate::halt::Result;
use crate::index::Ids;
use crate::json::{Frame, Position, Raw};
use crate::options::Options;
use crate::reader::{Input, Items, Reader, Trust, unexpected};
use crate::rules::{Facts, List, Member};
use std::io::Read;

pub(crate) struct PieceChecker<'p> {
    pub document: Document<'p>,
    shared: Shared<'p>,
    options: &'p Options,
    tools: Tools,
    /// The facts of the record that was checked last. Of one with very many references, only the first are kept.
    pub facts: Facts,
    /// The scratch space of the framer that reads a member.
    window: Vec<u8>,
}

impl<'p> PieceChecker<'p> {
    /// The rules need `ids` to note what a record mentions, but nothing is ever added to them.
    pub fn new(setup: &'p Setup, budget: Budget, ids: &'p Ids<'p>, findings: Collector<'p>) -> Self {
        let (document, options) = (Document::new(&setup.rules, findings), &setup.options);
        let shared = Shared { ids, rules: &setup.rules, budget, tuning: setup.options.tuning };
        Self { document, shared, options, tools: Tools::default(), facts: Facts::default(), window: Vec::new() }
    }

    /// Checks the well-formed record that takes the first `length` of some padded `bytes`, as item `index` of a list.
    pub fn record(&mut self, list: List, index: u64, position: Position, bytes: &[u8], length: usize) -> Result<()> {
        let (raw, findings) = (Raw::object(&bytes[..length]), &mut self.document.findings);
        let place = Place { position, record: Some((list.name(), index)), id: &|| shown_id(list, raw) };
        let record = Record { items: &Items::one_record(bytes, length, position.offset), list, start: 0, index: 0 };
        self.facts.reset(self.shared.ids);
        let filter = findings.filter();
        record.check_into(&mut findings.at(place), filter, &mut self.tools, &self.shared, &mut self.facts)?;
        for (_, late) in self.document.late_facts(&self.facts) {
            self.document.report_late(&late, list, raw, place);
        }
        self.release(length);
        Ok(())
    }

    /// Checks a well-formed member, whose `bytes` reach from its key to the end of its value. Its keys may take
    /// `allowance` bytes. Returns what it settles about the document, unless it is `ext` or unknown.
    pub fn member(
        &mut self,
        known: Option<Member>,
        position: Position,
        bytes: &[u8],
        allowance: usize,
    ) -> Result<Option<Condition>> {
        let (mut object, window) = (b"{".chain(bytes).chain(&b"}"[..]), std::mem::take(&mut self.window));
        let mut reader =
            Reader::new(Input::stream(&mut object), window, &self.shared.budget, self.options, Trust::Blind);
        reader.next()?;
        let first = match reader.next()? {
            Frame::Member { first, .. } => first,
            frame => return Err(unexpected(frame)),
        };
        let fact = match known {
            Some(member) if member != Member::Ext => {
                let value = &bytes[reader.feed.framer.offset() as usize - 1..];
                Some(self.document.check_held(member, position, value, position.offset, &mut self.tools.parser)?)
            }
            _ => {
                known.inspect(|ext| self.document.check(position, |check, _| ext.check_type(first, check)));
                let scope = Condition::ALWAYS;
                self.document.check_streamed(&mut reader, scope, position, &mut None, allowance).0.transpose()?;
                None
            }
        };
        self.window = reader.feed.finish();
        self.release(bytes.len());
        Ok(fact)
    }

    /// Gives back the scratch space that a piece of this length has grown, if it was large.
    fn release(&mut self, length: usize) {
        if length > self.shared.budget.large_record {
            (self.tools, self.window) = Default::default();
        }
    }
}
