//! The stages of the pipeline, marked so that the benchmarks can time them. Without `internals` a mark is no code.

/// The stages, in the order in which bytes pass through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Stage {
    /// Inside the reader, or reading a range of a file.
    Reading,
    /// Cutting batches, and whatever no other stage claims.
    Framing,
    /// The scanner, the record rules on what it accepts, and counting lines.
    Scanning,
    /// Parsing and checking the records that the scanner declines.
    Tape,
    /// Numbering a batch's ids.
    Interning,
    /// Taking batches in, in document order.
    Commit,
    /// Dangling references, joins and cycles.
    FinalPass,
}

impl Stage {
    #[inline(always)]
    pub(crate) fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(feature = "internals")]
        let outer = timing::enter(self);
        let result = work();
        #[cfg(feature = "internals")]
        timing::enter(outer);
        result
    }
}

/// Adds up one thread's time in each stage.
#[cfg(feature = "internals")]
pub mod timing {
    use super::Stage;
    use std::cell::RefCell;
    use std::time::{Duration, Instant};
    use strum::VariantArray;

    struct Stopwatch {
        stage: Stage,
        since: Instant,
        times: Vec<(Stage, Duration)>,
    }

    thread_local!(static STOPWATCH: RefCell<Option<Stopwatch>> = const { RefCell::new(None) });

    /// Starts to count time for a stage, and returns the stage that is left.
    pub(super) fn enter(stage: Stage) -> Stage {
        STOPWATCH.with_borrow_mut(|watch| {
            let Some(watch) = watch else { return stage };
            let since = std::mem::replace(&mut watch.since, Instant::now());
            watch.times[watch.stage as usize].1 += watch.since - since;
            std::mem::replace(&mut watch.stage, stage)
        })
    }

    /// The time that this thread spends in each stage during `work`.
    pub fn time_stages(work: impl FnOnce()) -> Vec<(Stage, Duration)> {
        let times = Stage::VARIANTS.iter().map(|&stage| (stage, Duration::ZERO)).collect();
        STOPWATCH.set(Some(Stopwatch { stage: Stage::Framing, since: Instant::now(), times }));
        work();
        enter(Stage::Framing);
        STOPWATCH.take().map_or(Vec::new(), |watch| watch.times)
    }
}
