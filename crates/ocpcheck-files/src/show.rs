//! Searches an input of any kind for values and records.

use crate::content::hint::Hint;
use crate::content::lines::{Lines, Next};
use crate::wording::{self, refusal};
use crate::{Input, Kind, Start};
use ocpcheck::show::{Query, Shown};
use ocpcheck::{Flaw, Options, Validator};
use std::io::{self, Read, Write};

/// A longer line is streamed.
const LONGEST_LINE: usize = 256 << 10;

impl Input {
    /// Writes a line of JSON for each match of the query, as [`Query::show`] does. Positions are those in the input.
    ///
    /// With a `line`, counted from 1, the input is JSON Lines, and the document on that line is searched. It is an
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) error if JSON Lines have none, or a journal has one. Any other error is
    /// one of `out`.
    ///
    /// ```
    /// use ocpcheck::{Options, show::Query};
    /// use ocpcheck_files::Input;
    ///
    /// let input = Input::reader("runs.jsonl", &b"{}\n{\"ocp\": \"0.3\"}\n"[..]);
    /// let mut lines = Vec::new();
    /// let shown = input.show(&Query::new(["ocp".parse()?], [""; 0]), Some(2), Options::default(), &mut lines)?;
    /// assert!(shown.is_ok() && lines.ends_with(b"\"offset\":11,\"value\":\"0.3\"}\n"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn show(self, query: &Query, line: Option<u64>, mut options: Options, out: impl Write) -> io::Result<Shown> {
        let (kind, size, name) = (self.kind(), self.size(), self.path.display());
        if line == Some(0) {
            return Err(refusal("lines are counted from 1"));
        } else if kind == Kind::Lines && line.is_none() {
            return Err(refusal(format!("{name} is JSON Lines; name one document by its line, as in {name}:1")));
        } else if kind == Kind::Journal && line.is_some() {
            return Err(refusal(format!("{name} is a journal, whose lines are one document; name no line")));
        }
        options.fit_to_machine();
        let mut content = self.open(&options);
        let _lease = options.lease(content.memory());
        let mut shown = match (line, kind, content.as_file()) {
            (Some(line), ..) => {
                let mut lines = Lines::new(content.read_ahead(), size, LONGEST_LINE, options.cancel.clone());
                let shown = show_line(&mut lines, line, query, options, out);
                content = lines.content;
                shown
            }
            (_, Kind::Journal, _) => content.as_journal().show(&Validator::new(options), query, out),
            (.., Some(file)) => query.show_file(options, file, out),
            _ => query.show(options, &mut content, out),
        }?;
        // What a syntax error says of another kind of file would only mislead.
        if let Some(obstacle) = shown.obstacle.as_mut().filter(|obstacle| obstacle.flaw == Some(Flaw::Syntax))
            && let Some(Hint::Foreign(sentence)) = content.into_hint()
        {
            obstacle.message = format!("not JSON: {sentence}");
        }
        Ok(shown)
    }
}

fn show_line(lines: &mut Lines, wanted: u64, query: &Query, options: Options, out: impl Write) -> io::Result<Shown> {
    let search = |Start { line, indent, offset }, reader: &mut dyn Read| {
        query.show_line(options, [line, indent + 1, offset], reader, out)
    };
    let (start, has_ended) = loop {
        match lines.next(drop) {
            (start, Next::Whole { line, .. }) if start.line == wanted => return search(start, &mut line.bytes()),
            (start, Next::Stream) if start.line == wanted && !lines.is_at_gap() => return search(start, lines),
            (start, Next::End) => break (start, true),
            (start, _) if start.line > wanted => break (start, false),
            (_, Next::Stream) => lines.skip_line(),
            (_, Next::Whole { .. } | Next::Spent) => {}
        }
    };
    if let Some(mut failure) = lines.take_failure().filter(|_| has_ended && start.line <= wanted) {
        return search(start, &mut failure);
    }
    let mut shown = search(start, &mut io::empty())?;
    if let Some(obstacle) = &mut shown.obstacle {
        obstacle.message = match start.line - u64::from(start.indent == 0) {
            last if last < wanted => {
                format!("there is no line {wanted}: the input has {}", wording::plural(last, "line"))
            }
            _ => format!("line {wanted} is blank"),
        };
    }
    Ok(shown)
}
