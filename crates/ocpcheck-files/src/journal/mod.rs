//! Journals in files.
