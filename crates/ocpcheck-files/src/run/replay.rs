//! Reads a streamed line for a second time.
//!
//! Under `partial` a long line is checked before it is known whether a line break ends it. If one does, and the
//! document is cut off, then it will not grow, and its bytes are checked again as a finished line.

use super::copy::KeptBytes;
use crate::content::Failing;
use crate::{Document, Start};
use ocpcheck::Options;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

/// A copy for the first reading to fill, if the line may be needed again and is not in a file.
pub(super) fn copy_for(document: &Document, options: &Options) -> Option<KeptBytes> {
    (options.partial && !document.is_plain_file).then(|| KeptBytes::new(options))
}

/// The `length` bytes that were read of the line at `start`.
pub(super) fn open(
    copy: Option<KeptBytes>,
    document: &Document,
    start: Start,
    length: u64,
    options: &Options,
) -> Box<dyn Read> {
    let reader: io::Result<Box<dyn Read>> = match copy {
        Some(copy) => copy.read_back("a long line", options).map(|copy| Box::new(copy) as _),
        None => File::open(&document.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(start.offset))?;
            Ok(Box::new(file.take(length)) as _)
        }),
    };
    reader.unwrap_or_else(|error| Box::new(Failing(io::Error::other(error))))
}
