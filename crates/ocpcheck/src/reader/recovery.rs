//! Takes a reader past damage: says what it is, has the input searched, and restarts the framer.

use super::frames::{BREAKS_OFF, Reader};
use super::search::{Search, SearchEnd};
use super::signs::Within;
use super::stretch::{Damage, Stretch, Trail};
use crate::halt::{Advice, Flaw, Halt, Result};
use crate::json::{Fault, Position, Restart};
use crate::limits::KIB;

/// A fault that lies further than this from the start of its record may belong to a later one.
const FAR: u64 = KIB as u64;
/// A fault may be placed at the start of the literal, escape or character that a NUL cuts short.
const LONGEST_CUT: u64 = r"\u000".len() as u64;

impl Reader<'_> {
    /// Goes past the damage that a `halt` of the reading stands for, and returns any other halt.
    ///
    /// `announce` is told of the damage once. The first is told before the search, which may wait for the producer.
    pub fn recover(&mut self, halt: Box<Halt>, mut announce: impl FnMut(&Damage) -> Result<()>) -> Result<Stretch> {
        let Some(mut damage) = self.damage(&halt) else { return Err(halt) };
        self.losses.whole_until = Some(self.whole_until());
        let (within, is_first, fault) = (self.layout.within, self.losses.count == 0, damage.position.offset);
        let (is_limit, is_begun) =
            (matches!(*halt, Halt::Json(Fault::Limit { .. })), self.begun.is_some() || self.feed.framer.is_holding());
        let start = self.begun.unwrap_or_else(|| self.feed.framer.unfinished());
        // Of a long streamed value, only the rest is still there.
        let is_kept = self.begun.is_none() || self.feed.searched_from.is_some();
        let mut trail = Trail::new(if is_kept { start } else { self.feed.framer.position() });
        (trail.is_solid, trail.has_object, trail.has_quote) = (!is_kept, !is_kept, !is_kept);

        let is_announced = is_first && !is_limit && damage.flaw != Flaw::Cut;
        if is_announced {
            if damage.flaw == Flaw::Syntax && self.is_cut_by_nuls(fault) {
                damage.advice = Some(Advice::Salvage);
            }
            if damage.flaw == Flaw::Syntax && fault > start.offset + FAR && within != Within::Preamble {
                damage.message += &format!("; its record or member starts at {}", in_words(start));
            }
            if damage.flaw == Flaw::Syntax && within == Within::Preamble && self.starts_as_text {
                damage.message += "; if a log line or other text comes before the document, remove it";
            }
            announce(&damage)?;
        }

        self.feed.searched_from = Some(trail.position.offset);
        self.feed.go_to(trail.position.offset)?;
        self.feed.framer.restart(trail.position, Restart::Root);
        let is_stuck = self.losses.resumed == Some(start.offset) || is_begun && !matches!(within, Within::List(_));
        let mut search = Search {
            floor: start.offset + u64::from(is_stuck),
            takes_members: within != Within::Preamble && !self.is_concluded,
            is_cut: damage.flaw == Flaw::Cut,
            feed: &mut self.feed,
            layout: &mut self.layout,
            trail: &mut trail,
            doubts: Default::default(),
        };
        let mut is_paired = false;
        let mut found = match damage.flaw {
            Flaw::RepeatedMember => SearchEnd::Document(start.offset),
            Flaw::SecondDocument if search.layout.first_member.is_some() => SearchEnd::Document(start.offset),
            _ if !is_kept => SearchEnd::Nothing(search.trail.position.offset),
            // Only a trailing comma is blamed for the bracket after it.
            _ if fault < start.offset && within == Within::Members => {
                SearchEnd::Resume(start.offset, Restart::AfterMember)
            }
            _ if fault < start.offset => SearchEnd::Resume(start.offset, Restart::AfterItem),
            Flaw::Syntax
                if is_begun
                    && !is_limit
                    && let Some(found) = search.past_pair(start.offset, fault)? =>
            {
                is_paired = true;
                found
            }
            _ => {
                if matches!(within, Within::List(_))
                    && start.line > self.line
                    && search.feed.peek(start.offset, 1)?.starts_with(b"{")
                {
                    search.layout.record_indent.get_or_insert(start.column - 1);
                }
                search.swallowed(start.offset)?
            }
        };
        if let SearchEnd::Nothing(next) = found {
            if is_limit && is_first {
                return Err(halt);
            }
            found = search.free(next)?;
        }

        let (SearchEnd::Resume(end, _) | SearchEnd::Document(end) | SearchEnd::Nothing(end)) = found;
        trail.pass_to(end, &mut self.feed)?;
        let list = if let Within::List(list) = within { Some(list) } else { None };
        let mut stretch = Stretch {
            bytes: if fault < start.offset { fault..fault + 1 } else { start.offset..trail.end(start.offset) },
            resumes: None,
            spoils: list,
            hides_members: within != Within::End || trail.has_quote,
            is_mere_end: false,
            damage,
        };
        match found {
            SearchEnd::Resume(_, restart) => {
                let is_in_list = matches!(restart, Restart::Item | Restart::AfterItem);
                stretch.resumes = Some(end);
                stretch.spoils.take_if(|_| is_in_list && !trail.is_solid);
                stretch.hides_members =
                    trail.is_solid && !matches!(restart, Restart::Item | Restart::Root) && !(is_in_list && is_paired);
                self.resume(trail.position, restart)?;
            }
            SearchEnd::Document(_) => {
                stretch.damage.note(
                    &format!("another document starts at {}, and is not read", in_words(trail.position)),
                    !trail.is_solid,
                );
                stretch.bytes.end = self.lose_rest(&mut trail)?;
            }
            SearchEnd::Nothing(_) => {
                stretch.bytes =
                    if self.losses.resumed >= Some(self.kept) { start.offset } else { self.kept.min(start.offset) }
                        ..self.lose_rest(&mut trail)?;
                let is_cut = match trail.nul {
                    Some((nul, is_followed)) => !is_followed && nul <= fault + LONGEST_CUT,
                    None => matches!(stretch.damage.flaw, Flaw::Cut | Flaw::Empty) && !trail.is_closed_line(start),
                };
                stretch.is_mere_end = trail.gap.is_none() && (is_cut || within == Within::End && !trail.has_object);
            }
        }

        // A fault past the stretch is that of a later record, or the end of the input.
        let is_beyond =
            stretch.resumes.is_some_and(|resumes| resumes < fault || is_limit || stretch.damage.flaw == Flaw::Cut);
        if is_beyond && !is_announced {
            stretch.damage = match is_first {
                true => Damage::new(
                    Flaw::Syntax,
                    stretch.damage.position,
                    format!("not JSON: what starts at {} breaks off before it is closed", in_words(start)),
                ),
                false => Damage::new(Flaw::Syntax, start, format!("not JSON: {BREAKS_OFF}")),
            };
        }
        if let Some(later) = trail.gap.or(trail.cut) {
            stretch.damage.note(&format!("later, {}", later.message), stretch.damage.flaw == later.flaw);
        }
        self.losses.count += 1;
        if !is_announced {
            announce(&stretch.damage)?;
        }
        Ok(stretch)
    }

    /// The damage that a halt stands for, if it is one that the reading can go past.
    fn damage(&self, halt: &Halt) -> Option<Damage> {
        match halt {
            &Halt::RepeatedMember { position, name } if self.losses.count > 0 => Some(Damage::repeated(position, name)),
            // A torn record may have swallowed so much.
            Halt::Json(Fault::Limit { position, cause }) => Some(Damage::new(Flaw::Syntax, *position, cause)),
            Halt::Json(fault) => Damage::of(fault, || self.feed.framer.frontier(), self.feed.input.error())
                .filter(|damage| !(matches!(damage.flaw, Flaw::Cut | Flaw::Empty) && self.is_partial())),
            _ => None,
        }
    }

    /// Whether the syntax error at `fault` is a NUL that follows something whole. In UTF-16 one comes sooner.
    fn is_cut_by_nuls(&self, fault: u64) -> bool {
        let after = self.feed.framer.unread().iter().skip(fault.saturating_sub(self.feed.framer.offset()) as usize);
        self.whole_until() > 0 && after.take(LONGEST_CUT as usize + 1).any(|&byte| byte == 0)
    }

    fn resume(&mut self, position: Position, restart: Restart) -> Result<()> {
        self.feed.go_to(position.offset)?;
        self.feed.framer.restart(position, restart);
        self.layout.within = match restart {
            Restart::Root => Within::Preamble,
            Restart::Key | Restart::AfterMember => Within::Members,
            Restart::Item | Restart::AfterItem => self.layout.within,
        };
        if matches!(self.layout.within, Within::Members | Within::Preamble) {
            self.root = None;
        }
        (self.losses.resumed, self.line) = (Some(position.offset), position.line);
        self.begin(None);
        Ok(())
    }

    /// Passes the rest of the input, and returns its length. Fails if that cannot be read, and is not itself at fault.
    fn lose_rest(&mut self, trail: &mut Trail) -> Result<u64> {
        loop {
            let offset = trail.position.offset;
            match self.feed.peek(offset, 1)?.len() {
                0 if !trail.pass_gap(&mut self.feed) => break,
                count => trail.pass_to(offset + count as u64, &mut self.feed)?,
            }
        }
        self.feed.framer.restart(trail.position, Restart::Root);
        (self.layout.within, self.losses.have_ended) = (Within::End, true);
        match self.feed.input.error().map(|error| Damage::of_error(trail.position, error)) {
            Some(None) => return Err(Halt::Json(Fault::Cut).into()),
            Some(Some(damage)) if damage.flaw == Flaw::Corrupt => drop(trail.gap.get_or_insert(damage)),
            Some(cut) => trail.cut = cut,
            None => {}
        }
        Ok(trail.position.offset)
    }
}

fn in_words(position: Position) -> String {
    format!("line {}, column {}", position.line, position.column)
}
