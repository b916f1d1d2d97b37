//! `ocpcheck salvage`.

use super::arguments::{self, Ignored, parse_ignored};
use super::rewriting::{Shared, rewrite_one};
use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args, ValueHint};
use ocpcheck::private::Lease;
use ocpcheck::rewrite::{self, Header, LeftOut, Salvaged};
use ocpcheck::{Code, Options};
use ocpcheck_files::rewrite::{Rewrite, Rewritten};
use ocpcheck_files::wording::plural;
use ocpcheck_files::{Input, Kind};
use std::io::Read;
use std::path::{Path, PathBuf};

/// A header may take one part in so many of the budget.
const HEADER_SHARE: u64 = 64;

#[derive(Args)]
#[command(after_help = "The result is written even if it has errors.\n\
                        Exit status: 0 if it is ok, 1 if it fails or more is lost than a cut end, \
                        2 if it could not be checked or written.")]
#[command(group = ArgGroup::new("dropping").args(["drop_dangling", "drop_invalid"]).multiple(true))]
pub struct Salvage {
    /// A document, a journal, or - for standard input; plain, gzip, zstd, xz or bzip2
    #[arg(value_name = "FILE|-", value_hint = ValueHint::FilePath)]
    input: PathBuf,
    /// Where the result goes, compressed if named .gz or .zst; *.ocp.json gets a journal's document [default: standard output]
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    out: Option<PathBuf>,
    /// A JSON object with the top-level members to use for those that were lost, such as ocp and run
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    header: Option<PathBuf>,
    /// Leave out the edges and events that name something lost
    #[arg(long)]
    drop_dangling: bool,
    /// Leave out each record that has an error, and then each that has one because of that
    #[arg(long)]
    drop_invalid: bool,
    /// Leave no record out of these lists; repeatable, or comma-separated
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = rewrite::Salvage::LISTS, requires = "dropping")]
    keep: Vec<String>,
    /// Write what is lost or left out to FILE, each as a line of JSON with its place and its errors
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    rejects: Option<PathBuf>,
    /// Take a code, or a cause such as 'E010:events[*].at', for no error; repeatable, or comma-separated
    #[arg(long, value_name = "CODE[:PATTERN]", value_parser = parse_ignored)]
    ignore: Vec<Ignored>,
    /// The input is a journal, as .ocp.journal files are
    #[arg(long)]
    journal: bool,

    #[command(flatten)]
    shared: Shared,
}

impl Salvage {
    pub fn run(self) -> Result<u8> {
        let target = arguments::target(self.out.as_deref());
        let (input, mut options) = (arguments::input(&self.input)?, self.shared.options(false));
        let input = if self.journal { input.with_kind(Kind::Journal) } else { input };
        let mut how = rewrite::Salvage::default();
        (how.drop_dangling, how.drop_invalid, how.keep) = (self.drop_dangling, self.drop_invalid, self.keep.clone());
        options.ignore = self.ignore.concat();
        let (rejects, lease) = (self.rejects.as_deref(), options.lease(0));
        // Standard output has the result or the report.
        let is_stdout = |path: &Path| {
            arguments::target(Some(path)).is_none() || path.is_file() && arguments::spare(&Input::file(path)).is_err()
        };
        ensure!(!rejects.is_some_and(is_stdout), "--rejects needs a file other than standard output");
        if let Some(path) = &self.header {
            ensure!(*path != self.input || path.is_file(), "{} cannot be both input and header", path.display());
            let header = header(path, target.into_iter().chain(rejects), &options, &lease);
            how.header = header.with_context(|| format!("cannot use --header {}", path.display()))?;
        }

        let mut rewrite = Rewrite::new(options);
        rewrite.rejects.clone_from(&self.rejects);
        let rewritten = &rewrite_one(input, target, |input, to| rewrite.salvage(input, to, &how))?;
        let (account, advice) = match &rewritten.outcome.salvaged {
            Some(salvaged) => (account(salvaged, rewritten, self.drop_invalid), self.advice(salvaged, rewritten)),
            None => (vec!["nothing was salvaged".into()], Vec::new()),
        };
        let notes = [account, damage(rewritten), advice].concat();
        self.shared.console(target.is_some(), false).conclude(rewritten, target, &notes)
    }

    /// The flags that might mend the result.
    fn advice(&self, salvaged: &Salvaged, rewritten: &Rewritten) -> Vec<String> {
        use Code::*;
        let report = &rewritten.outcome.report;
        let lacks_member = report.causes().iter().any(|cause| {
            let is_missing = cause.constraint.as_ref().is_some_and(|constraint| constraint.starts_with("required:"));
            is_missing && cause.first.steps().next().is_none() || cause.code == E003 && report.ocp_json().is_none()
        });
        let dangles = report.counts().any(|(code, _)| matches!(code, E110 | E111 | E113 | E114 | E117 | E123));
        let has_more = salvaged
            .losses
            .iter()
            .any(|loss| loss.cause.contains("document follows") || loss.cause.contains("another document"));
        let advice = [
            (has_more, "if this is a journal, use --journal; `ocpcheck filter --lines` divides JSON Lines"),
            (lacks_member, "give the members that were lost, such as ocp and run, with --header"),
            (
                dangles && !self.drop_dangling && !self.drop_invalid,
                "--drop-dangling leaves out the edges and events that name something lost",
            ),
        ];
        let advice = advice.into_iter().filter(|(applies, _)| *applies && has_lost(salvaged, rewritten));
        advice.map(|(_, advice)| advice.into()).collect()
    }
}

/// Reads a header that is none of the `targets`, and leases its memory.
fn header<'t>(
    path: &Path,
    targets: impl Iterator<Item = &'t Path>,
    options: &Options,
    lease: &Lease,
) -> Result<Header> {
    let (input, limit, mut json) = (arguments::input(path)?, options.max_memory / HEADER_SHARE, Vec::new());
    input.refuse_as_targets(targets)?;
    input.open(options).take(limit + 1).read_to_end(&mut json)?;
    ensure!(json.len() as u64 <= limit, "it is longer than the {limit} bytes that --max-memory allows a header");
    lease.set(3 * json.len() as u64);
    Ok(Header::parse(&json)?)
}

fn has_lost(salvaged: &Salvaged, rewritten: &Rewritten) -> bool {
    !salvaged.losses.is_empty() || !rewritten.damage.is_empty()
}

/// What was wrong with the archive, a sentence each.
fn damage(rewritten: &Rewritten) -> Vec<String> {
    let mut notes: Vec<_> = rewritten.damage.iter().map(ToString::to_string).collect();
    if rewritten.omitted_damage > 0 {
        notes.push(format!("the archive is damaged in {}", plural(rewritten.omitted_damage, "other place")));
    }
    if rewritten.is_damaged() && rewritten.is_written && rewritten.outcome.report.is_ok() {
        notes.push("the result conforms, but the damage makes the exit status 1".into());
    }
    notes
}

/// What was kept, lost, added and dropped, a sentence each.
fn account(salvaged: &Salvaged, rewritten: &Rewritten, drops_invalid: bool) -> Vec<String> {
    let is_changed = !salvaged.added.is_empty() || !salvaged.left_out.is_empty() || salvaged.mended_lines > 0;
    let whole = match rewritten.is_assembled {
        true => "; the result is the assembled document",
        false if is_changed || has_lost(salvaged, rewritten) => "",
        false => "; the input is whole, and was copied unchanged",
    };
    let mut notes = vec![format!("kept {}{whole}", plural(salvaged.records, "record"))];
    notes.extend(salvaged.losses.iter().map(|loss| {
        let (line, column) = (loss.damage.line, loss.damage.column);
        // Nobody knows how many bytes a damaged archive had left.
        let is_unknown = loss.length == 0 && !rewritten.damage.is_empty();
        let bytes = if is_unknown { "whatever followed".into() } else { plural(loss.length, "byte") };
        format!("lost {bytes} from offset {}: {} [line {line}, column {column}]", loss.offset, loss.cause)
    }));
    if salvaged.omitted_losses > 0 {
        notes.push(format!("lost more in {}", plural(salvaged.omitted_losses, "other place")));
    }
    if salvaged.mended_lines > 0 {
        let lines = plural(salvaged.mended_lines, "lost line");
        notes.push(format!("kept the whole objects of {lines}, each on a line of its own"));
    }
    if !salvaged.added.is_empty() {
        notes.push(format!("added {}", salvaged.added.join(", ")));
    }
    if !drops_invalid && !salvaged.left_out.is_empty() {
        let [edges, events] = ["edge", "event"].map(|noun| {
            plural(salvaged.left_out.iter().filter(|it| it.list.starts_with(noun)).map(|it| it.records).sum(), noun)
        });
        notes.push(format!("dropped {edges} and {events} that named something lost"));
    } else {
        notes.extend(left_out(salvaged));
    }
    notes.extend(salvaged.stopped.clone());
    notes
}

/// What `--drop-invalid` has left out: a sentence for each list, and one for what went only because other records did.
fn left_out(salvaged: &Salvaged) -> Vec<String> {
    let of_list = |it: &LeftOut| {
        let codes: Vec<_> = it.codes.iter().map(|(code, count)| format!("{count} {code}")).collect();
        format!("dropped {}: {}", plural(it.records, it.list.trim_end_matches('s')), codes.join(", "))
    };
    let mut notes: Vec<_> = salvaged.left_out.iter().map(of_list).collect();
    if !notes.is_empty() {
        let all = plural(salvaged.left_out.iter().map(|it| it.records).sum(), "record");
        notes.push(format!("dropped {all} in all, {} only because others were", salvaged.left_out_because_of_others));
    }
    notes
}
