//! Journals: logs of which each line is a piece of one document.
