//! The writer: migrating and salvaging.
