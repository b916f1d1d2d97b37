//! Causes, and ignoring them.
