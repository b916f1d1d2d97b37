//! `migrate` and `salvage`.
