//! The rules across documents.
