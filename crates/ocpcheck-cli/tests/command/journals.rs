//! Journals, following and assembling.
