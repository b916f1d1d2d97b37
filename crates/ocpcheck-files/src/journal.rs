//! Opens an input as a journal, and tells whether a file can take a journal's lines.

use crate::Content;
use crate::archive::Archive;
use crate::hint::{HEAD, Hint};
use ocpcheck::journal::Journal;
use std::fs::File;
use std::io::{self, Read};

/// Lends the journal that an input holds.
pub(crate) fn with<T>(content: &mut Content, then: impl FnOnce(Journal<'_>) -> T) -> T {
    match content.as_file() {
        Some(file) => then(Journal::file(file)),
        None => then(Journal::reader(content)),
    }
}

/// What a file that has just been opened is, if a line that is appended to it could never be read.
pub fn non_journal_form(file: &File) -> io::Result<Option<&'static str>> {
    let mut head = Vec::with_capacity(HEAD);
    file.take(file.metadata()?.len().min(HEAD as u64)).read_to_end(&mut head)?;
    let is_foreign = matches!(Hint::of(&head), Some(Hint::Foreign(_)));
    Ok(Archive::of(&head).map(|_| "compressed").or(is_foreign.then_some("compressed, or another kind of file")))
}
