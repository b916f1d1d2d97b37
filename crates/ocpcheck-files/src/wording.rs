//! The words that several layers share, or the command and Python, and the spelling of sizes.

use ocpcheck::Options;
use ocpcheck::private::WaitingBytes;
use ocpcheck::show::Shown;
use std::io;

pub(crate) const OTHER_TEMP_DIR: &str = "choose another folder with --temp-dir";

/// Such as "1 error" or "2 errors".
pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Advises a budget of so many bytes.
pub(crate) fn more_memory(bytes: u64) -> String {
    format!("use --max-memory {}MiB", bytes >> 20)
}

/// The error of a request that is refused before anything is read or written.
pub(crate) fn refusal(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message.into())
}

/// A sentence for each path and each id that a search has not found.
pub fn unmatched(shown: &Shown) -> impl Iterator<Item = String> {
    let paths = shown.unmatched_paths.iter().map(|path| format!("nothing matches {path}"));
    paths.chain(shown.unmatched_ids.iter().map(|id| format!("no record defines or names the id '{id}'")))
}

/// A buffer beside the checks that have these options. Its errors call the bytes `what`, and say what to do.
pub fn waiting_bytes(what: &'static str, options: &Options) -> WaitingBytes {
    options.waiting_bytes(what, OTHER_TEMP_DIR)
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
