//! Waits at the end of a file that is still being written.
