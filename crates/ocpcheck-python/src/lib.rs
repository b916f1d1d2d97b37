//! `ocpcheck._native`, which only the Python package uses.
//!
//! No thread of ours ever calls Python. Work runs as a [`job::Job`], which the package polls, and which asks it for the
//! bytes of file objects and URLs. So signals, exceptions and the interpreter's exit all stay on the caller's thread.

mod check;
mod events;
mod inputs;
mod job;
mod journal;
mod settings;
mod tasks;
mod write;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        check::{check_all, check_one, check_small, show},
        events::{Delivery, Notice, Question, Release, Request},
        inputs::Paths,
        job::{Job, panic_in_job},
        journal::{append_line, copy_journal, open_journal},
        settings::Settings,
        tasks::{Gatherer, plan, run_task},
        write::{assemble, filter, migrate, salvage},
    };

    use pyo3::prelude::*;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// PyO3 makes what its errors need on first use, under a lock that a child of `fork` could find held.
    #[pymodule_init]
    fn prepare_errors(module: &Bound<'_, PyModule>) -> PyResult<()> {
        let class = module.py().get_type::<pyo3::panic::PanicException>();
        class.name().and(class.qualname()).and(class.module()).map(drop)
    }
}
