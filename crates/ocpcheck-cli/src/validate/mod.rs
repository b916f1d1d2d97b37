//! `ocpcheck validate`: takes each input to a row of the reports.

mod queue;
mod rows;

use crate::args::Validate;
use crate::input::lines::{Lines, Next};
use crate::input::{self, Archive, Failing, Input, Name, Pump, Window};
use crate::progress::Progress;
use crate::report::{Document, Reports};
use crate::stats::Stats;
use anyhow::{Context, Result, bail};
use ocpcheck::{Options, Slates, Validator};
use queue::{Checked, Job, Queue};
use rows::Rows;
use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;

/// What the parsed command line takes for each input.
const MEMORY_PER_ARGUMENT: u64 = 320;

pub fn run(args: &Validate) -> Result<u8> {
    if args.inputs.is_empty() && io::stdin().is_terminal() {
        bail!("nothing to check: name a file or a folder, or pipe a document in");
    }
    let stdin = [PathBuf::from("-")];
    let arguments = if args.inputs.is_empty() { &stdin[..] } else { &args.inputs };
    let inputs = || arguments.iter().flat_map(|argument| input::expand(argument));

    let stats = Stats::start();
    let mut options = options(args)?;
    let progress = Progress::new(|| inputs().map(|input| input.size()).sum());
    let reports = Reports::create(args, arguments, &progress)?;
    options.max_findings = Some(reports.cap());
    let queue = Queue::new(&options, reports.is_live());
    let rows = Rows { slates: Slates::new(&options), reports, stats, fail_fast: args.fail_fast, is_over: false };
    let mut run = Run { args, options, queue, rows, progress: progress.clone() };

    let checked = run.all(inputs());
    progress.finish();
    checked?;
    let code = run.rows.reports.finish()?;
    if args.stats {
        write!(io::stderr(), "{}", run.rows.stats)?;
    }
    Ok(code)
}

fn options(args: &Validate) -> Result<Options> {
    let mut options = Options::default();
    options.threads = args.threads.map_or(options.threads, usize::from);
    options.max_memory = args.max_memory.unwrap_or(options.max_memory);
    options.reserved_memory = MEMORY_PER_ARGUMENT * args.inputs.len() as u64;
    options.temp_dir.clone_from(&args.temp_dir);
    options.partial = args.partial;
    options.expect_ocp = args.expect_ocp;
    options.fail_fast = args.fail_fast;
    options.deny_warnings = args.deny_warnings;
    options.ignore.clone_from(&args.ignore);
    options.strict = args.strict;
    for path in &args.catalog {
        let mut add = || Ok::<_, anyhow::Error>(options.catalog.add_json(&std::fs::read(path)?)?);
        add().with_context(|| format!("cannot use the catalog {}", path.display()))?;
    }
    Ok(options)
}

struct Run<'a> {
    args: &'a Validate,
    options: Options,
    queue: Queue,
    rows: Rows,
    progress: Progress,
}

impl Run<'_> {
    fn all(&mut self, inputs: impl Iterator<Item = Input>) -> Result<()> {
        for input in inputs {
            match input {
                _ if self.rows.is_over => break,
                Input::File { path, size: Some(size) }
                    if !self.has_lines(&Name::of(&path)) && self.queue.takes(&path, size) =>
                {
                    self.enqueue(Job::File { path, size })?;
                }
                _ => {
                    self.flush()?;
                    self.stream(input)?;
                }
            }
        }
        self.flush()
    }

    fn has_lines(&self, name: &Name) -> bool {
        self.args.lines || name.is_json_lines()
    }

    fn enqueue(&mut self, job: Job) -> Result<()> {
        if self.queue.push(job) { self.flush() } else { Ok(()) }
    }

    /// Checks and reports all that is queued. What comes next may take long, so the reports are written out too.
    fn flush(&mut self) -> Result<()> {
        for checked in self.queue.check() {
            match checked {
                Checked::Done { document, announced, report, bytes } => {
                    self.progress.advance(bytes);
                    self.rows.add(&document, &announced, *report)?;
                }
                Checked::NotSmall(input) => self.stream(input)?,
            }
        }
        self.rows.reports.flush()
    }

    /// Checks an input as it is read, with all threads and the whole budget.
    fn stream(&mut self, input: Input) -> Result<()> {
        if self.rows.is_over {
            return Ok(());
        }
        let (path, has_lines) = match &input {
            Input::Stdin => (self.args.stdin_name.clone(), self.args.lines),
            Input::File { path, .. } => (path.clone(), self.has_lines(&Name::of(path))),
            Input::Unreadable { path, .. } => (path.clone(), false),
        };
        let is_regular = matches!(input, Input::File { size: Some(_), .. });
        let (archive, mut reader): (_, Box<dyn Read>) =
            match Archive::sniff(Box::new(self.progress.around(input.open()))) {
                (Some(archive), reader) => {
                    (Some(archive), Box::new(Pump::start(archive.decode(reader, self.window()))))
                }
                (None, reader) => (None, reader),
            };
        let document =
            Document { path: path.into(), start: None, is_plain_file: is_regular && archive.is_none(), may_grow: true };
        let reserved = archive.map_or(0, |archive| archive.memory(self.window()));
        if has_lines {
            return self.lines(&document, reader, reserved);
        }
        let report = self.rows.watch(&self.validator(reserved), &document, &mut reader)?;
        self.rows.add(&document, &[], report)
    }

    fn window(&self) -> Window {
        Window::within(self.options.max_memory)
    }

    fn validator(&self, reserved: u64) -> Validator {
        let mut options = self.options.clone();
        options.reserved_memory += reserved + self.rows.slates.memory();
        Validator::new(options)
    }

    fn lines(&mut self, file: &Document, reader: impl Read, reserved: u64) -> Result<()> {
        let capacity = self.queue.largest_job();
        let (mut lines, reserved) = (Lines::new(reader, capacity), reserved + capacity as u64);
        let mut is_empty = true;
        let failure = loop {
            let (start, next) = match lines.next() {
                _ if self.rows.is_over => return Ok(()),
                Ok(next) => next,
                Err(error) => break Some(error),
            };
            let mut document = Document { start: Some(start), ..file.clone() };
            is_empty &= matches!(next, Next::Starved | Next::End);
            match next {
                Next::End => break None,
                Next::Starved => self.flush()?,
                Next::Line(line) => {
                    self.enqueue(Job::Line { document: Document { may_grow: false, ..document }, line })?
                }
                Next::Stream => {
                    self.flush()?;
                    if self.rows.is_over {
                        return Ok(());
                    }
                    let mut report = self.rows.watch(&self.validator(reserved), &document, &mut lines)?;
                    document.may_grow = !lines.is_at_line_break();
                    if !document.may_grow && !report.pending().is_empty() {
                        // Even under --partial a line that has ended will not grow. An open brace at its end says so.
                        document.start = Some(lines.at.one_back());
                        report = self.queue.finished_lines().validate(&b"{"[..]);
                    }
                    self.rows.add(&document, &[], report)?;
                    if let Some(error) = (!self.rows.is_over).then(|| lines.skip_line().err()).flatten() {
                        break Some(error);
                    }
                }
            }
        };
        self.flush()?;
        // A file with no line at all gets the report of an empty one.
        let mut rest: Box<dyn Read> = match failure {
            Some(error) => Box::new(Failing(error)),
            None if is_empty => Box::new(io::empty()),
            None => return Ok(()),
        };
        let document = Document { start: (!is_empty).then_some(lines.at), ..file.clone() };
        self.rows.add(&document, &[], self.validator(reserved).validate(&mut rest))
    }
}
