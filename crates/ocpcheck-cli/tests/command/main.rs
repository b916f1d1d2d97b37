//! End-to-end tests of the binary.

mod arguments;
mod inputs;
mod limits;
mod pipes;
#[cfg(target_os = "linux")]
mod process;
mod reports;
mod slates;
mod support;
