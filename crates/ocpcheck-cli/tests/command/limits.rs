//! The limits that batch systems set.
