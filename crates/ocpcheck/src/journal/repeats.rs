//! Lines that have `kind` or `flow` twice. From OCP 0.4 they are lost, and below it those are unknown members, which may
//! be repeated.
//!
//! The latest `ocp` decides, and it may come in any line. So the first pass takes such lines as sound, and a journal of
//! 0.4 that has one is read again.

use super::contents::Contents;
use super::first_pass::FirstPass;
use super::text::{Span, Text};
use crate::budget::Budget;
use crate::halt::Result;
use crate::limits::KIB;
use crate::rewrite::{Cuts, Remainder};
use crate::schema::Version;

pub(super) fn are_lost_in(version: Option<Version>) -> bool {
    version.is_some_and(|version| version > Version::V0_3)
}

/// The contents of the same lines, with those lost that repeat a member.
pub(super) fn reread<'c>(contents: &'c Contents<'_>, budget: Budget) -> Result<Contents<'c>> {
    let mut unseen = [Cuts::default()];
    unseen[0].push(end_of_lines(contents)?..contents.length, &contents.store)?;
    let mut lines = Remainder::new(contents, &unseen)?.ended_by(b"");
    let mut again = Contents::new(Text::Lent(&contents.text), contents.store.clone());
    again.loses_repeats = true;
    FirstPass::take_in(|out| lines.fill(out), &mut again, budget)?;
    if let Some((line, message)) = &contents.broken_off {
        again.break_off(*line, message)?;
    }
    again.whole_until = again.whole_until.into_iter().chain(contents.whole_until).min();
    again.length = contents.length;
    Ok(again)
}

/// Where the last line ends that has been taken in. What follows was only read ahead, or is a line that is cut off.
fn end_of_lines(contents: &Contents<'_>) -> Result<u64> {
    let position = contents.last_piece.at(contents.last_piece.length);
    let (mut unread, mut buffer) = (Span { position, length: contents.length - position.offset }, [0; 4 * KIB]);
    loop {
        let start = unread.position.offset;
        let count = contents.read_on(&mut unread, &mut buffer)?;
        if let Some(end) = memchr::memchr(b'\n', &buffer[..count]).or((count == 0).then_some(0)) {
            return Ok(start + end as u64);
        }
    }
}
