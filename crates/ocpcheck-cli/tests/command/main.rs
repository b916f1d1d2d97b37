//! End-to-end tests of the binary.

mod arguments;
mod inputs;
mod pipes;
#[cfg(target_os = "linux")]
mod process;
mod reports;
mod support;
