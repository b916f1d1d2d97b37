//! End-to-end tests of the binary.

mod archives;
mod arguments;
mod baselines;
mod causes;
mod damage;
mod filter;
mod flows;
mod folders;
mod generated;
mod groups;
mod hints;
mod inputs;
mod journals;
mod limits;
#[cfg(target_os = "linux")]
mod manual;
#[cfg(target_os = "linux")]
mod many;
#[cfg(target_os = "linux")]
mod outputs;
mod pipes;
mod private;
#[cfg(target_os = "linux")]
mod process;
mod reports;
mod rewrite;
mod show;
mod slates;
mod support;
