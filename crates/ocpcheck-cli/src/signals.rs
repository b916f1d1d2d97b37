//! Ends the command at a signal: after a gate's documents have gone on whole, and without its temporary files.
#![cfg_attr(not(unix), allow(unused))]

use ocpcheck::Cancel;
use signal_hook::{flag, low_level};
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, TryLockError, mpsc};
use std::time::{Duration, Instant};

const STACK: usize = 128 << 10;
/// A signal that is repeated within this time counts once, since `timeout` sends it to the process and to its group.
const ECHO: Duration = Duration::from_millis(100);
const POLL: Duration = Duration::from_millis(5);

/// Tells a gate to read no more.
pub static CANCEL: LazyLock<Cancel> = LazyLock::new(Cancel::default);
/// A gate holds this while it has documents to write out. The first signal waits for it.
pub static UNDERWAY: Mutex<()> = Mutex::new(());
static IS_ENDING: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// What the first SIGINT or SIGTERM does. A second one ends the command at once, as long as they are watched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interruption {
    EndsCommand,
    /// It ends only the waiting of `--follow`.
    EndsFollowing,
    /// They are left to `--follow`, which has its report to write.
    Unwatched,
}

/// Starts to watch for signals.
#[cfg(unix)]
pub fn watch(interruption: Interruption) {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    let is_fatal = move |signal: c_int| signal == SIGHUP || interruption == Interruption::EndsCommand;
    let is_watched =
        |&signal: &c_int| (signal == SIGHUP || interruption != Interruption::Unwatched) && !is_ignored(signal);
    let watched: Vec<_> = [SIGHUP, SIGINT, SIGTERM].into_iter().filter(is_watched).collect();
    let (ready, started) = mpsc::channel::<()>();
    ocpcheck_files::track_temporaries(IS_ENDING.clone());
    let watch = move || {
        let Ok(mut signals) = signal_hook::iterator::Signals::new(&watched) else { return };
        watched.iter().filter(|&&it| is_fatal(it)).for_each(|&signal| drop(flag::register(signal, IS_ENDING.clone())));
        drop(ready);
        let (Some(first), since) = (signals.forever().next(), Instant::now()) else { return };
        if is_fatal(first) {
            CANCEL.cancel();
        }
        loop {
            if is_fatal(first)
                && let _kept @ (Ok(_) | Err(TryLockError::Poisoned(_))) = UNDERWAY.try_lock()
            {
                die_of(first);
            }
            if let Some(second) = signals.pending().find(|&signal| signal != first || since.elapsed() > ECHO) {
                die_of(second);
            }
            std::thread::sleep(POLL);
        }
    };
    // If the thread cannot start, no signal is caught, and each still ends the command.
    drop(std::thread::Builder::new().stack_size(STACK).spawn(watch));
    let _ = started.recv();
}

#[cfg(not(unix))]
pub fn watch(_: Interruption) {}

/// After a signal, waits for it to end the process, so that the exit status tells of it.
pub fn wait_if_signalled() {
    while IS_ENDING.load(Ordering::SeqCst) {
        std::thread::park();
    }
}

fn die_of(signal: c_int) -> ! {
    ocpcheck_files::remove_temporaries();
    // The first process of a container cannot be killed by a signal of its own.
    if std::process::id() != 1 {
        drop(low_level::emulate_default_handler(signal));
    }
    low_level::exit(128 + signal)
}

/// Whether the parent left a signal ignored. `nohup`, and a script's `&`, do so, and catching it would undo that.
/// Only Linux tells without unsafe code, so elsewhere SIGHUP is left alone.
#[cfg(unix)]
fn is_ignored(signal: c_int) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.map_or(signal == signal_hook::consts::SIGHUP, |mask| (mask >> (signal - 1)) & 1 == 1)
}
