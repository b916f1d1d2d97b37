//! The progress bar on standard error, for a terminal and long work only.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use ocpcheck_files::{Input, Progress};
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const HIDDEN_FOR: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// The command's one bar, and the count of bytes that moves it.
static BAR: OnceLock<(ProgressBar, Progress)> = OnceLock::new();

/// Makes the bar, which is hidden at first. `total` is asked only if there is a terminal to show it on.
pub fn prepare(total: impl FnOnce() -> Option<u64>) {
    if io::stderr().is_terminal() {
        let total = total();
        let template = match total {
            Some(_) => "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left",
            None => "{spinner} {decimal_bytes}, {decimal_bytes_per_sec}",
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden()).with_style(style);
        BAR.get_or_init(|| (bar, Progress::default()));
    }
}

/// Lets the reading of an input move the bar, if there is one.
pub fn count(input: Input) -> Input {
    input.counted_in(BAR.get().map(|(_, progress)| progress.clone()))
}

/// Does the work, while another thread moves the bar.
pub fn show_while<T>(work: impl FnOnce() -> T) -> T {
    let Some((bar, progress)) = BAR.get() else { return work() };
    let outcome = std::thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        let tick = move || {
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let bytes = progress.bytes();
                if bytes > bar.position() {
                    if bar.is_hidden() && bar.elapsed() > HIDDEN_FOR {
                        bar.set_draw_target(ProgressDrawTarget::stderr());
                    }
                    bar.set_position(bytes);
                }
            }
        };
        // Without a thread to spare, there is no bar.
        drop(std::thread::Builder::new().spawn_scoped(scope, tick));
        work()
    });
    bar.finish_and_clear();
    outcome
}

/// A writer to the terminal that moves the bar out of its way.
pub struct AroundBar<W>(pub W);

impl<W: Write> Write for AroundBar<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match BAR.get() {
            Some((bar, _)) => bar.suspend(|| self.0.write(bytes)),
            None => self.0.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
