//! Decides what a salvage keeps of the lines that are lost or suspect.
//!
//! The whole objects of a lost line are kept if it has nothing else but NULs and white space. A suspect line or object
//! that adjoins something lost is lost with it, since it is most likely a record of an entry that was spread over
//! several lines, or whose other bytes a crash has zeroed.

use super::contents::Contents;
use super::irregular::{Irregular, Lost};
use super::outline::{Outline, Part};
use super::splitter::{Splitter, Stretch};
use super::text::Span;
use crate::halt::Result;
use crate::json::Position;
use crate::limits::LISTED_LOSSES;
use crate::rewrite::{Cuts, Loss, Salvaged};
use std::ops::Range;

const NULS: &[u8] = b"NUL bytes stand beside a whole object";
const ADJOINS: &[u8] = b"a stray line adjoins a lost line, and may be a part of the same entry";

/// What a salvage does to the lines of a journal.
#[derive(Default)]
pub(super) struct Recovery {
    /// What is lost, and where a kept object needs a line of its own.
    pub cuts: [Cuts; 2],
    /// How many lines the result has, blank ones aside.
    pub lines: u64,
    /// The counts of what is kept, and the stretches that are lost.
    pub salvaged: Salvaged,
    /// Whether the result may have other top-level members than the journal's document.
    pub changes_members: bool,
}

/// Suspect lines in a row, which are kept unless something lost comes next.
struct Suspects {
    position: Position,
    end: u64,
    lines: u64,
}

struct Recovering<'r> {
    contents: &'r Contents<'r>,
    allowance: usize,
    /// The offset after the latest stretch that is lost.
    lost_until: Option<u64>,
    recovery: Recovery,
    suspects: Option<Suspects>,
    /// Whether the latest line or stretch that was not blank is lost.
    follows_loss: bool,
    outline: Outline,
}

/// Decides what is kept and lost. In a lost line, no record or key may outgrow the `allowance`, and an object that has
/// `kind` or `flow` twice is lost if `loses_repeats`.
pub(super) fn decide(contents: &Contents<'_>, allowance: usize, loses_repeats: bool) -> Result<Recovery> {
    let lines = contents.lines - contents.irregular.lost_lines;
    let recovery = Recovery {
        lines,
        salvaged: Salvaged { records: contents.records, ..Salvaged::default() },
        ..Recovery::default()
    };
    let mut outline = Outline::default();
    outline.loses_repeats = loses_repeats;
    let mut recovering =
        Recovering { contents, allowance, lost_until: None, recovery, suspects: None, follows_loss: false, outline };
    let mut last_irregular = 0;
    contents.irregular.each(&contents.store, |irregular, previous| {
        if previous != std::mem::replace(&mut last_irregular, irregular.line().position.line) {
            recovering.keep();
        }
        match irregular {
            Irregular::Lost(lost) => recovering.lost_line(lost),
            Irregular::Suspect { line, .. } => recovering.suspect(line.position, recovering.after(line)),
        }
    })?;
    if let Some(((_, failure), last)) = contents.broken_off.as_ref().zip(recovering.recovery.salvaged.losses.last_mut())
    {
        last.name_end(failure);
    }
    Ok(recovering.recovery)
}

impl Recovering<'_> {
    /// The offset after the line feed of a line. An empty one stands for a gap, and has none.
    fn after(&self, line: Span) -> u64 {
        self.contents.length.min(line.end() + u64::from(line.length > 0))
    }

    /// Keeps the waiting suspects, since a sound line or object comes next.
    fn keep(&mut self) {
        (self.suspects, self.follows_loss) = (None, false);
    }

    fn suspect(&mut self, position: Position, end: u64) -> Result<()> {
        let suspects = self.suspects.get_or_insert(Suspects { position, end, lines: 0 });
        (suspects.end, suspects.lines) = (end, suspects.lines + 1);
        if self.follows_loss { self.lose_suspects() } else { Ok(()) }
    }

    fn lose_suspects(&mut self) -> Result<()> {
        let Some(Suspects { position, end, lines }) = self.suspects.take() else { return Ok(()) };
        self.recovery.lines -= lines;
        self.recovery.changes_members = true;
        self.cut(position.offset..end, position, ADJOINS)
    }

    fn lose(&mut self, bytes: Range<u64>, fault: Position, cause: &[u8]) -> Result<()> {
        self.lose_suspects()?;
        self.follows_loss = true;
        self.cut(bytes, fault, cause)
    }

    fn cut(&mut self, bytes: Range<u64>, fault: Position, cause: &[u8]) -> Result<()> {
        let Salvaged { losses, omitted_losses, .. } = &mut self.recovery.salvaged;
        let (offset, length) = (bytes.start, bytes.end - bytes.start);
        let continues_stretch = self.lost_until.replace(bytes.end) == Some(offset);
        if continues_stretch {
            losses.last_mut().filter(|_| *omitted_losses == 0).into_iter().for_each(|stretch| stretch.length += length);
        } else if losses.len() < LISTED_LOSSES {
            losses.push(Loss { offset, length, damage: fault, cause: String::from_utf8_lossy(cause).into() });
        } else {
            *omitted_losses += 1;
        }
        self.recovery.cuts[0].push(bytes, &self.contents.store)
    }

    fn lost_line(&mut self, Lost { line, distance, message }: Lost<'_>) -> Result<()> {
        let (mut splitter, line_end) = (Splitter::new(self.contents, line, self.allowance), self.after(line));
        if !splitter.is_divisible()? {
            return self.lose(line.position.offset..line_end, line.at(distance), message);
        }
        let (mut has_entry, mut has_loss) = (false, false);
        while let Some(stretch @ (Stretch::Object(span) | Stretch::Nuls(span))) = splitter.next()? {
            let (start, end) = (span.position.offset, if span.end() == line.end() { line_end } else { span.end() });
            self.recovery.cuts[1].push_line_break(start, &self.contents.store)?;
            match stretch {
                Stretch::Object(_) => has_entry |= self.object(span, end)?,
                _ => self.lose(start..end, span.position, NULS)?,
            }
            has_loss |= self.follows_loss;
        }
        self.recovery.salvaged.mended_lines += u64::from(has_entry || !has_loss);
        self.recovery.changes_members = true;
        Ok(())
    }

    /// Judges an object as a line of its own, which takes the bytes up to `end`. Returns whether it is surely kept.
    fn object(&mut self, span: Span, end: u64) -> Result<bool> {
        let (contents, mut unread) = (self.contents, span);
        let (mut records, mut is_suspect) = (0, false);
        let mut count = |outline: &mut Outline| {
            for piece in &outline.pieces {
                records += u64::from(matches!(piece.part, Part::Record(..)));
                is_suspect |= matches!(piece.part, Part::Suspect { .. });
            }
            outline.clear();
            Ok(())
        };
        let loss = self.outline.frame(span, self.allowance, |out| contents.read_on(&mut unread, out), &mut count)?;
        count(&mut self.outline)?;
        if let Some(loss) = loss {
            self.lose(span.position.offset..end, span.at(loss.distance), loss.message.as_bytes())?;
            return Ok(false);
        }
        self.recovery.lines += 1;
        self.recovery.salvaged.records += records;
        if is_suspect {
            self.suspect(span.position, end)?;
        } else {
            self.keep();
        }
        Ok(!is_suspect)
    }
}
