//! A progress bar on standard error, for a terminal and long work only.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::io::{self, IsTerminal, Read, Write};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Progress(Option<ProgressBar>);

impl Progress {
    /// `total` is asked only if there is a terminal to show it on.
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

    pub fn advance(&self, bytes: u64) {
        let Some(bar) = &self.0 else { return };
        if bar.is_hidden() && !bar.is_finished() && bar.elapsed() > PATIENCE {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.inc(bytes);
    }

    pub fn finish(&self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }

    /// As a reader, the result advances the bar. As a writer, it moves the bar out of its way.
    pub fn around<T>(&self, inner: T) -> Around<T> {
        Around { progress: self.clone(), inner }
    }
}

pub struct Around<T> {
    progress: Progress,
    inner: T,
}

impl<R: Read> Read for Around<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&count| self.progress.advance(count as u64))
    }
}

impl<W: Write> Write for Around<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &self.progress.0 {
            Some(bar) => bar.suspend(|| self.inner.write(bytes)),
            None => self.inner.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
