//! Decides what a salvage keeps of the lines that are lost or suspect.
//!
//! The whole objects of a lost line are kept if it has nothing else but NULs and white space. A suspect line or object
//! that adjoins something lost is lost with it, since it is most likely a record of an entry that was spread over
//! several lines, or whose other bytes a crash has zeroed.

use super::contents::Contents;
use super::first_pass::allowance;
use super::outline::Outline;
use super::pieces::{Odd, Oddity, Part};
use crate::budget::Budget;
use crate::halt::{self, Result};
use crate::json::{BYTE_ORDER_MARK, Position, token};
use crate::options::Options;
use crate::reader::{Feed, Input, Measured, Reader, Trust};
use crate::rewrite::{Cuts, Loss, Salvaged, Span};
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
    budget: &'r Budget,
    options: &'r Options,
    /// The offset after the latest stretch that is lost.
    lost_until: Option<u64>,
    recovery: Recovery,
    suspects: Option<Suspects>,
    /// Whether the latest line or stretch that was not blank is lost.
    follows_loss: bool,
    outline: Outline,
    /// The scratch space of the reader that divides a line.
    window: Vec<u8>,
}

/// Decides what is kept and lost. In a lost line, an object that has `kind` or `flow` twice is lost if `loses_repeats`.
pub(super) fn decide(
    contents: &Contents<'_>,
    budget: &Budget,
    options: &Options,
    loses_repeats: bool,
) -> Result<Recovery> {
    let (mut recovery, mut outline): (Recovery, Outline) = Default::default();
    (recovery.lines, recovery.salvaged.records) = (contents.lines - contents.lost_lines, contents.records);
    outline.loses_repeats = loses_repeats;
    let (lost_until, suspects, follows_loss, window) = Default::default();
    let mut recovering =
        Recovering { contents, budget, options, lost_until, recovery, suspects, follows_loss, outline, window };
    let mut last_odd_line = 0;
    contents.oddities.each(&contents.store, |odd, previous_line| {
        if odd.oddity == Oddity::RunChange {
            return Ok(());
        } else if previous_line != std::mem::replace(&mut last_odd_line, odd.span.position.line) {
            recovering.keep();
        }
        if odd.is_lost() {
            recovering.lost_line(odd)
        } else {
            recovering.suspect(odd.span.position, recovering.after(odd.span))
        }
    })?;
    let salvaged = &mut recovering.recovery.salvaged;
    // A flipped bit can spoil an archive's text and hide its checksum at once. The reader's failure is then the only sign
    // that what was kept may be altered.
    if let (Some((_, failure)), Some(last)) = (&contents.broken_off, salvaged.losses.last_mut())
        && last.cause != *failure
    {
        last.cause += &format!(" (later, {failure})");
    }
    if let Some(first) = salvaged.losses.first() {
        salvaged.is_damaged = !is_blank_from(first.damage.offset, contents)?;
    }
    Ok(recovering.recovery)
}

/// Whether the journal has nothing but NULs and blanks from an offset on, so that a fault there is a cut end.
fn is_blank_from(offset: u64, contents: &Contents<'_>) -> Result<bool> {
    let (mut unread, mut bytes) =
        (Span { position: Position { offset, ..Position::START }, length: contents.length - offset }, [0; 4096]);
    while let count @ 1.. = contents.read_on(&mut unread, &mut bytes)? {
        if !bytes[..count].iter().all(|&byte| byte == 0 || byte == b' ') {
            return Ok(false);
        }
    }
    Ok(true)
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
        let (salvaged, offset, length) = (&mut self.recovery.salvaged, bytes.start, bytes.end - bytes.start);
        if self.lost_until.replace(bytes.end) != Some(offset) {
            salvaged.note_loss(Loss { offset, length, damage: fault, cause: String::from_utf8_lossy(cause).into() });
        } else if let (Some(stretch), 0) = (salvaged.losses.last_mut(), salvaged.omitted_losses) {
            stretch.length += length;
        }
        self.recovery.cuts[0].push(bytes, &self.contents.store)
    }

    /// Shows `each` the stretches of a line, and whether they are objects. Returns whether the line has nothing else.
    fn divide(&mut self, line: Span, mut each: impl FnMut(&mut Self, Span, bool) -> Result<()>) -> Result<bool> {
        let (contents, mut unread) = (self.contents, line);
        halt::lend_reader(
            |out| contents.read_on(&mut unread, out),
            |bytes| {
                let window = std::mem::take(&mut self.window);
                let (mut feed, mut start) =
                    (Reader::new(Input::stream(bytes), window, self.budget, self.options, Trust::Blind).feed, 0);
                while let Some((end, is_object)) = stretch(&mut feed, start)? {
                    each(self, line.part(start, end), is_object)?;
                    start = end;
                }
                self.window = feed.finish();
                Ok(start == line.length)
            },
        )?
    }

    fn lost_line(&mut self, Odd { span: line, distance, text, .. }: Odd<'_>) -> Result<()> {
        let (line_end, mut has_object, mut has_entry, mut has_loss) = (self.after(line), false, false, false);
        let note = |_: &mut Self, _, is_object| {
            has_object |= is_object;
            Ok(())
        };
        if !self.divide(line, note)? || !has_object {
            return self.lose(line.position.offset..line_end, line.at(distance), text);
        }
        self.divide(line, |this, span, is_object| {
            let (start, end) = (span.position.offset, if span.end() == line.end() { line_end } else { span.end() });
            this.recovery.cuts[1].push(start..start, &this.contents.store)?;
            if is_object {
                has_entry |= this.object(span, end)?;
            } else {
                this.lose(start..end, span.position, NULS)?;
            }
            has_loss |= this.follows_loss;
            Ok(())
        })?;
        self.recovery.salvaged.mended_lines += u64::from(has_entry || !has_loss);
        self.recovery.changes_members = true;
        Ok(())
    }

    /// Judges an object as a line of its own, which takes the bytes up to `end`. Returns whether it is surely kept.
    fn object(&mut self, span: Span, end: u64) -> Result<bool> {
        let (contents, mut unread) = (self.contents, span);
        let (mut records, mut is_suspect) = (0, false);
        let mut count = |outline: &mut Outline| {
            for piece in outline.pieces() {
                records += u64::from(matches!(piece.part, Part::Record(..)));
                is_suspect |= matches!(piece.part, Part::Odd(..));
            }
            outline.clear();
        };
        let loss = self.outline.frame(span, allowance(self.budget), |outline, out| {
            count(outline);
            contents.read_on(&mut unread, out)
        })?;
        count(&mut self.outline);
        if let Some(loss) = loss.filter(|loss| loss.oddity != Oddity::Repeat) {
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

/// If a whole object or some NULs come next from `start` on: where the white space after them ends, and which it is.
fn stretch(feed: &mut Feed<'_>, start: u64) -> Result<Option<(u64, bool)>> {
    let has_mark = feed.peek(start, BYTE_ORDER_MARK.len())?.starts_with(BYTE_ORDER_MARK);
    match feed.token_at(start + if has_mark { BYTE_ORDER_MARK.len() as u64 } else { 0 })? {
        (at, Some(b'{')) if let Measured::Whole(end) = feed.measure(at, 0, usize::MAX / 2)? => {
            Ok(Some((feed.token_at(end)?.0, true)))
        }
        (mut at, Some(0)) if !has_mark => {
            while let count @ 1.. = feed.peek(at, 1)?.iter().take_while(|&&it| it == 0 || token::is_space(it)).count() {
                at += count as u64;
            }
            Ok(Some((at, false)))
        }
        _ => Ok(None),
    }
}
