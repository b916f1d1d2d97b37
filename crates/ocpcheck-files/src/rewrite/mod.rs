//! Writing documents to files.
