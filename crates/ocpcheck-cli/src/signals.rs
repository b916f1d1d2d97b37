//! Removes the temporary files when a signal ends the command.

use ocpcheck_files::Target;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::{flag, low_level};
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

const STACK: usize = 128 << 10;

/// Watches for the signals that end the command. Its flag is set once one has come.
#[derive(Default)]
pub struct SignalWatch(Arc<AtomicBool>);

impl SignalWatch {
    /// Starts to watch. Under `--follow`, SIGINT and SIGTERM end the waiting and not the command.
    pub fn watch(&self, is_following: bool) {
        let is_fatal = |signal: &c_int| (*signal == SIGHUP || !is_following) && !is_ignored(*signal);
        let fatal: Vec<_> = [SIGHUP, SIGINT, SIGTERM].into_iter().filter(is_fatal).collect();
        let (is_ending, (ready, started)) = (self.0.clone(), mpsc::channel::<()>());
        Target::track_temporaries(is_ending.clone());
        let watch = move || {
            let Ok(mut signals) = Signals::new(&fatal) else { return };
            fatal.iter().for_each(|&signal| drop(flag::register(signal, is_ending.clone())));
            drop(ready);
            if let Some(signal) = signals.forever().next() {
                Target::remove_temporaries();
                die_of(signal);
            }
        };
        // If the thread cannot start, no signal is caught, and each still ends the command.
        drop(std::thread::Builder::new().stack_size(STACK).spawn(watch));
        let _ = started.recv();
    }

    /// After a signal, waits for it to end the process, so that the exit status tells of it.
    pub fn wait_if_signalled(&self) {
        while self.0.load(Ordering::SeqCst) {
            std::thread::park();
        }
    }
}

fn die_of(signal: c_int) -> ! {
    // The first process of a container cannot be killed by a signal of its own.
    if std::process::id() != 1 {
        drop(low_level::emulate_default_handler(signal));
    }
    low_level::exit(128 + signal)
}

/// Whether the parent left a signal ignored. `nohup`, and a script's `&`, do so, and catching it would undo that.
/// Only Linux tells without unsafe code, so elsewhere SIGHUP is left alone.
fn is_ignored(signal: c_int) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.map_or(signal == SIGHUP, |mask| (mask >> (signal - 1)) & 1 == 1)
}
