//! The words for remedies, hints and notes. They name the flags of the `ocpcheck` command.
//!
//! The words are here, and not in each front end, because [`Row`](crate::Row)'s methods promise them, and because
//! Python's reports are the command's, byte for byte. The code that decides what to say works on data alone.

use crate::advice::{Note, Remedy};
use crate::hint::Foreign;
use ocpcheck::private::WaitingBytes;
use ocpcheck::{Options, Pending, Report};
use std::borrow::Cow;

/// Such as "1 error" or "2 errors".
pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl std::fmt::Display for Note<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&sentence(self))
    }
}

fn sentence(note: &Note<'_>) -> String {
    match *note {
        Note::Omitted { omitted, ref counts } => {
            let counts: Vec<_> = counts.iter().map(|(code, count)| format!("{count} {code}")).collect();
            format!("{} not listed (see --max-findings); in all: {}", plural(omitted, "finding"), counts.join(", "))
        }
        Note::LostLines { count, may_grow } => {
            let partial =
                if may_grow { ", and --partial forgives a last line that is still being written" } else { "" };
            format!("{} lost; `ocpcheck salvage` writes the other lines as a journal{partial}", plural(count, "line"))
        }
        Note::Foreign(kind) => foreign(kind).into(),
        Note::PrettyPrinted => "the input is pretty-printed; make one line of each object with `jq -c .`".into(),
        Note::Outgrown { largest, causes } => {
            let others = if causes > 1 { format!(" and {}", plural(causes - 1, "other cause")) } else { String::new() };
            let (code, pattern) = (largest.code, &largest.pattern);
            format!(
                "the baseline knows of fewer findings of {code}:{pattern}{others}; the last ones are listed, and may be old ones"
            )
        }
        Note::Stopped => "stopped at the first error (--fail-fast); the counts are those so far".into(),
        Note::WarningsDenied => "the warnings fail the document (--deny-warnings)".into(),
        Note::Partial { pending } => format!("the check was partial; not checked yet: {}", unchecked(pending)),
        Note::Damaged { lost, pending } => format!(
            "lost {} in {}, and checked the rest, which `ocpcheck salvage` keeps; not checked: {}",
            plural(lost.bytes, "byte"),
            plural(lost.stretches, "place"),
            unchecked(pending)
        ),
    }
}

fn unchecked(pending: &[Pending]) -> String {
    let flag = if pending.contains(&Pending::Version) { " (see --expect-ocp)" } else { "" };
    Vec::from_iter(pending.iter().map(Pending::to_string)).join("; ") + flag
}

pub(crate) fn remedy(remedy: Remedy) -> Cow<'static, str> {
    use Remedy::*;
    Cow::Borrowed(match remedy {
        MoreMemory(bytes) => return format!("use --max-memory {}MiB", bytes >> 20).into(),
        OtherTempDir => "choose another folder with --temp-dir",
        CheckAsJournal => "if this file is a journal, check it with `validate --journal`, or name it *.ocp.journal",
        SalvageEachItem => {
            "if this is an array of documents, make lines of it with `jq -c '.[]'`, and salvage each by itself"
        }
        SplitArray => "if this is an array of documents, make lines of it with `jq -c '.[]'`, and use --lines",
        UndoPrettyPrinting => {
            "the input is pretty-printed; make one line of each document with `jq -c .`, and use --lines"
        }
        SplitLine => "the documents share a line; give each its own with `jq -c .`, and use --lines",
        AssembleOrLines => "for a journal, use `ocpcheck assemble`; for one document a line, use --lines",
        JournalOrLines => "for a journal, use --journal; for one document a line, use --lines",
        SalvageOrPartial => "`ocpcheck salvage` keeps what is whole; if it is still being written, use --partial",
        Salvage => "`ocpcheck salvage` keeps what is whole",
        Partial => "if it is still being written, use --partial",
    })
}

/// Why a decoder is refused: `needs` names its window, and `budget` is the least that would do, if any would.
pub(crate) fn window_too_large(needs: &str, budget: Option<u64>) -> String {
    match budget {
        Some(bytes) => format!("{needs}; {}", remedy(Remedy::MoreMemory(bytes))),
        None => format!("{needs} is over 2 GiB, which no --max-memory allows"),
    }
}

/// Names the way past those of X013 to X015 that a journal's report has, if it has any.
pub(crate) fn accepting_loss(report: &Report) -> Option<String> {
    let codes = report.counts().map(|(code, _)| code).filter(|code| code.is_of_journal_lines());
    let codes = Vec::from_iter(codes.map(|code| code.as_str())).join(",");
    let sentence = format!("the journal's document loses data; to accept that, ignore the cause: --ignore {codes}");
    (!codes.is_empty()).then_some(sentence)
}

/// Why a salvage is ok although its report is not.
pub(crate) const LOST_ONLY_IF_ASSEMBLED: &str =
    "these errors lose data only when the journal is assembled, so they do not fail the salvage";
/// Where the findings of a journal stand that a salvage has assembled.
pub(crate) const PLACED_IN_KEPT_LINES: &str =
    "the positions are in the journal, and count only the lines that were kept";
/// Why JSON Lines are not salvaged.
pub(crate) const NOT_ONE_DOCUMENT: &str = "is JSON Lines, not one document; if it is a journal, use --journal";
/// Why a file whose root is no object is refused as a baseline.
pub(crate) const NO_BASELINE: &str = "expected a baseline, as --write-baseline writes it";
/// Why a baseline is refused for its size.
pub(crate) const BASELINE_TOO_LARGE: &str =
    "the baseline needs more than a quarter of the memory budget (raise --max-memory)";

/// What a foreign file is, and how to get documents out of it.
pub(crate) fn foreign(kind: Foreign) -> &'static str {
    use Foreign::*;
    match kind {
        GitLfsPointer => "this is a Git LFS pointer; fetch the document with `git lfs pull`",
        GitAnnexPointer => "this is a git-annex pointer; fetch the document with `git annex get`",
        AppleDouble => "this is an AppleDouble file, in which macOS keeps another file's attributes; leave it out",
        Tar => "this is a tar archive of files; unpack it, and name the folder",
        Zip => "this is a zip archive of files; unpack it, and name the folder",
        OtherBundle => "this is an archive of files; unpack it, and name the folder",
        Lz4 => "this is compressed with lz4; pipe it through `lz4 -dc`",
        Lz4Java => "this is compressed with lz4-java's LZ4 blocks, as in Spark; decompress it with that library first",
        HadoopLz4 => "this is compressed with Hadoop's LZ4 codec; pipe it through `hadoop fs -text`",
        Snappy => "this is compressed with Snappy; pipe it through `snzip -dc`",
        SnappyJava => "this is compressed with snappy-java's Snappy; pipe it through `snzip -dc`",
        HadoopSnappy => "this is compressed with Hadoop's Snappy codec; pipe it through `hadoop fs -text`",
        RawSnappy => "this is compressed with Snappy, without framing; decompress it first",
        Lzop => "this is compressed with lzop; pipe it through `lzop -dc`",
        Compress => "this is compressed with compress; pipe it through `gzip -dc`",
        Lzma => "this is compressed with lzma; pipe it through `xz -dc`",
        Lzip => "this is compressed with lzip; pipe it through `lzip -dc`",
        Zlib => "this is compressed with zlib, as Hadoop's .deflate files are; pipe it through `pigz -dcz`",
        CompressedTwice => "this is compressed twice; decompress it once",
        JsonSequence => {
            "this is a JSON text sequence; remove its separators with `tr -d '\\036' | jq -c .`, and use `validate --lines`"
        }
        ServerSentEvents => {
            "these are server-sent events; keep their data with `sed -n 's/^data://p'`, and use `validate --lines`"
        }
        HttpResponse => "this starts with HTTP headers; save the body alone",
        FramedMessages => "these messages are framed by headers; remove those, and use `validate --lines`",
        Markup => "this is HTML or XML; if a download gave an error page, fetch the document again",
        Table => "this is a table or a database; export its documents as JSON Lines",
        Binary => "this is binary data",
    }
}

/// A buffer beside the checks that have these options. Its errors call the bytes `what`, and say what to do.
pub fn waiting_bytes(what: &'static str, options: &Options) -> WaitingBytes {
    options.waiting_bytes(what, remedy(Remedy::OtherTempDir))
}

/// Parses a size. `MB` is 10^6. `MiB`, `Mi` and `M` are 2^20, as in container limits.
pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    let is_decimal = text.to_ascii_lowercase().ends_with('b');
    let units = if is_decimal { parse_size::Config::new() } else { parse_size::Config::new().with_binary() };
    units.parse_size(text).map_err(|_| "expected a size such as 64MiB, 500MB or 2G")
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_have_decimal_and_binary_units() {
        let sizes = [
            ("64MiB", 64 << 20),
            ("64M", 64 << 20),
            ("64Mi", 64 << 20),
            ("64mb", 64_000_000),
            ("1.5 G", 3 << 29),
            ("99", 99),
        ];
        for (text, bytes) in sizes {
            assert_eq!(super::parse_size(text), Ok(bytes), "{text}");
        }
        for text in ["", "MiB", "-1M", "64 bananas", "99999999999GiB"] {
            assert!(super::parse_size(text).is_err(), "{text}");
        }
    }
}
