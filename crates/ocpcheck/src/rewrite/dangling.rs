//! Leaves out the edges and events that name a lost record.
//!
//! The validator finds them, in a pass of its own over the salvaged document. So they are the records that its report
//! would blame, and any number of ids fits the budget.

use super::output::Output;
use super::source::Source;
use super::waiting::{Replay, Waiting};
use super::{Produced, Rewriter, Salvaged};
use crate::halt::{Halt, Result};
use crate::json::{Frame, Json, Raw};
use crate::rules::{List, Member};
use crate::{Code, Validator};
use std::io::Read;
use std::ops::Range;

/// The members of edges and events that name a record: the code if it is missing, the key, and the list that is named.
pub(crate) const REFERENCES: [(Code, &str, List); 7] = [
    (Code::E110, "from", List::Nodes),
    (Code::E111, "to", List::Nodes),
    (Code::E113, "node", List::Nodes),
    (Code::E114, "attempt", List::Attempts),
    (Code::E117, "artifact", List::Artifacts),
    (Code::E123, "from_attempt", List::Attempts),
    (Code::E123, "to_attempt", List::Attempts),
];

/// Writes the `document` without those records, and counts them. A list `is_lost` if it did not end in the input.
pub(super) fn drop_from(
    rewriter: &Rewriter,
    mut document: Waiting<'_>,
    is_lost: impl Fn(List) -> bool,
    output: &mut Output<'_>,
    salvaged: &mut Salvaged,
) -> Produced<()> {
    let codes: Vec<_> = REFERENCES.iter().filter(|(.., list)| is_lost(*list)).map(|(code, ..)| *code).collect();
    if document.is_empty() || codes.is_empty() {
        return Ok(document.release(|bytes| output.write(bytes))?);
    }
    let blamed = find(rewriter, &document, &codes)?;
    let mut replay = document.replay();
    let mut sieve = Sieve {
        source: Source::new(rewriter, &mut replay),
        blamed: blamed.replay(),
        next: None,
        list: None,
        previous_end: 0,
        has_kept: false,
        has_dropped: false,
    };
    sieve.advance();
    let copied = sieve.copy(output, salvaged);
    sieve.blamed.finish()?;
    Ok(replay.finish().and(copied)?)
}

/// For each finding with one of the `codes`, in order: its record's offset, and its index in [`REFERENCES`].
fn find<'r>(rewriter: &'r Rewriter, document: &Waiting<'_>, codes: &[Code]) -> Result<Waiting<'r>> {
    let mut options = rewriter.options().clone();
    (options.max_findings, options.fail_fast, options.expect_ocp) = (None, false, None);
    (options.ignore_patterns, options.baseline) = Default::default();
    options.ignore = Code::ALL.iter().copied().filter(|code| !codes.contains(code)).collect();
    let folder = options.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
    let (mut replay, mut blamed) = (document.replay(), Waiting::new(rewriter));
    // If this check has no verdict, nothing is dropped, and the result's own check meets the same obstacle.
    let report = Validator::new(options).validate(&mut replay);
    replay.finish()?;
    if report.reason() == Some(crate::Reason::Spill) {
        return Err(Halt::Spill { folder, error: std::io::Error::other("it is missing or full") }.into());
    }
    for finding in report.findings() {
        let finding = finding.map_err(|error| Halt::Spill { folder: folder.clone(), error })?;
        let key = finding.path.rsplit('\'').nth(1);
        if let Some(index) = REFERENCES.iter().position(|&(code, name, _)| code == finding.code && Some(name) == key) {
            blamed.push(&finding.position.offset.to_le_bytes())?;
            blamed.push(&[index as u8])?;
        }
    }
    Ok(blamed)
}

struct Sieve<'s> {
    source: Source<'s>,
    blamed: Replay<'s>,
    /// The offset of the next record that is blamed, and the key of the member that is.
    next: Option<(u64, &'static str)>,
    /// Edges or events, while they are being read.
    list: Option<List>,
    /// The offset after that list's latest record, or its opening bracket.
    previous_end: u64,
    has_kept: bool,
    has_dropped: bool,
}

impl Sieve<'_> {
    fn advance(&mut self) {
        let mut entry = [0; 9];
        self.next = self.blamed.read_exact(&mut entry).ok().map(|()| {
            let [offset @ .., index] = entry;
            (u64::from_le_bytes(offset), REFERENCES[usize::from(index)].1)
        });
    }

    fn copy(&mut self, output: &mut Output<'_>, salvaged: &mut Salvaged) -> Result<()> {
        let mut records = Vec::new();
        loop {
            let frame = self.source.next()?;
            let offset = self.source.offset();
            match frame {
                Frame::More => {
                    output.write(self.source.take(if self.list.is_some() { self.previous_end } else { offset }))?;
                    self.source.read()?;
                }
                Frame::Member { first: b'[', .. } => {
                    if let Some(Member::List(list)) = Member::named(self.source.framer.key()) {
                        self.source.split(list);
                        self.list = matches!(list, List::Edges | List::Events).then_some(list);
                        (self.previous_end, self.has_kept, self.has_dropped) = (offset + 1, false, false);
                    }
                }
                Frame::Between { is_first } => {
                    self.source.skip_records(is_first, |it| records.push(it.offset..it.offset + it.bytes.len() as u64));
                }
                Frame::Value(extent) => records.push(extent.position.offset..offset),
                Frame::MemberEnd => self.list = None,
                Frame::End => return output.write(self.source.take(offset)),
                _ => {}
            }
            for record in records.drain(..) {
                if self.list.is_some() && self.sift(record, output)? {
                    let is_edge = self.list == Some(List::Edges);
                    *(if is_edge { &mut salvaged.dropped_edges } else { &mut salvaged.dropped_events }) += 1;
                    // A record from the header was never counted.
                    salvaged.records = salvaged.records.saturating_sub(1);
                }
            }
        }
    }

    /// Leaves a record out, with the comma before it, if it dangles. Returns whether it does.
    fn sift(&mut self, record: Range<u64>, output: &mut Output<'_>) -> Result<bool> {
        let mut dangles = false;
        while let Some((_, key)) = self.next.filter(|&(offset, _)| offset == record.start) {
            // A member that is missing or no string is blamed too, but names nothing.
            dangles = dangles || Raw::object(self.source.peek(record.clone())).get(key).and_then(Json::text).is_some();
            self.advance();
        }
        let gap = std::mem::replace(&mut self.previous_end, record.end)..record.start;
        if dangles {
            output.write(self.source.take(gap.start))?;
            self.source.take(record.end);
        } else if self.has_dropped && !self.has_kept {
            let comma = memchr::memchr(b',', self.source.peek(gap.clone())).expect("a comma precedes a later record");
            self.source.take(gap.start + comma as u64 + 1);
        }
        (self.has_kept, self.has_dropped) = (self.has_kept || !dangles, self.has_dropped || dangles);
        Ok(dangles)
    }
}
