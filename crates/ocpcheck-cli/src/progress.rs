//! A progress bar on standard error, for a terminal and long work only.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use ocpcheck_files::Progress;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const HIDDEN_FOR: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Bar(Option<ProgressBar>);

impl Bar {
    /// A bar that is hidden at first. `total` is asked only if there is a terminal to show it on.
    pub fn new(total: impl FnOnce() -> Option<u64>) -> Self {
        Self(io::stderr().is_terminal().then(|| {
            let total = total();
            let template = match total {
                Some(_) => "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left",
                None => "{spinner} {decimal_bytes}, {decimal_bytes_per_sec}",
            };
            let style = ProgressStyle::with_template(template).expect("the template is valid");
            ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden()).with_style(style)
        }))
    }

    pub fn is_wanted(&self) -> bool {
        self.0.is_some()
    }

    /// Does the work, while another thread moves the bar as `progress` says.
    pub fn show_while<T>(&self, progress: Option<Progress>, work: impl FnOnce() -> T) -> T {
        let (Some(bar), Some(progress)) = (&self.0, progress) else { return work() };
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

    /// A writer that moves the bar out of its way.
    pub fn around<W: Write>(&self, inner: W) -> BarAwareWriter<W> {
        BarAwareWriter { bar: self.clone(), inner }
    }
}

pub struct BarAwareWriter<W> {
    bar: Bar,
    inner: W,
}

impl<W: Write> Write for BarAwareWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &self.bar.0 {
            Some(bar) => bar.suspend(|| self.inner.write(bytes)),
            None => self.inner.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
