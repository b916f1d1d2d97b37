//! Migrates JSON Lines, a line at a time, without holding one.

use super::{Opened, Rewritten, commit};
use crate::Document;
use crate::lines::Lines;
use ocpcheck::rewrite::Rewriter;
use ocpcheck::{Cancel, Reason, Version};
use std::io::{self, Write};

/// The input is read in pieces of this size.
const BUFFER: usize = 64 << 10;

/// Migrates every line, and calls `each` with its outcome. Returns whether the result was written.
pub(super) fn migrate(
    opened: Opened<'_>,
    target: Version,
    each: &mut dyn FnMut(&Rewritten) -> io::Result<()>,
) -> io::Result<bool> {
    let Opened { document: file, content, sink, options, _lease, .. } = opened;
    let mut rewriter = Rewriter::new(options);
    rewriter.to_version = target;
    // The rewriter notices a cancellation itself.
    let mut lines = Lines::new(content, None, BUFFER, Cancel::default());
    // The sink is dropped with the first line that fails. The later ones are still reported.
    let mut sink = Some(sink);
    let mut is_first = true;
    loop {
        let out: &mut dyn Write = if let Some(sink) = &mut sink { sink } else { &mut io::sink() };
        let has_document = lines.copy_space(out)?;
        // An input that is empty, or fails between two lines, gets a report too.
        if !has_document && !is_first && !lines.has_unreported_failure() {
            break;
        }
        let start = (has_document || !is_first).then_some(lines.at);
        let outcome = rewriter.migrate(&mut lines, out)?;
        let document = Document { start, hint: lines.content.hint(), ..file.clone() };
        let line = Rewritten::new(document, outcome, false);
        each(&line)?;
        if line.outcome.report.reason() == Some(Reason::Cancelled) {
            return Ok(false);
        }
        if !line.outcome.is_usable {
            sink = None;
            let has_met_failure = lines.has_met_failure;
            lines.skip_line();
            lines.has_met_failure = has_met_failure;
        }
        is_first = false;
    }
    sink.map_or(Ok(false), |sink| commit(vec![sink]).map(|()| true))
}
