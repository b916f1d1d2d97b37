//! Causes, patterns and baselines.
