//! The stages of the pipeline, marked so that the benchmarks can time them. Without `internals` a mark is no code.

#[cfg(feature = "internals")]
use std::{cell::RefCell, time::Duration, time::Instant};

/// In the order in which bytes pass through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Stage {
    /// Inside the reader.
    Reading,
    /// Cutting batches, and whatever no other stage claims.
    Framing,
    /// Parsing a batch, and locating its records.
    Tape,
    /// The schema, and the rules that need only the record.
    Schema,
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
        let outer = enter(self);
        let result = work();
        #[cfg(feature = "internals")]
        enter(outer);
        result
    }
}

#[cfg(feature = "internals")]
struct Clock {
    stage: Stage,
    since: Instant,
    times: Vec<(Stage, Duration)>,
}

#[cfg(feature = "internals")]
thread_local!(static CLOCK: RefCell<Option<Clock>> = const { RefCell::new(None) });

/// Returns the stage that is left.
#[cfg(feature = "internals")]
fn enter(stage: Stage) -> Stage {
    CLOCK.with_borrow_mut(|clock| {
        let Some(clock) = clock else { return stage };
        let since = std::mem::replace(&mut clock.since, Instant::now());
        clock.times[clock.stage as usize].1 += clock.since - since;
        std::mem::replace(&mut clock.stage, stage)
    })
}

/// The time that this thread spends in each stage during `work`.
#[cfg(feature = "internals")]
pub fn time_stages(work: impl FnOnce()) -> Vec<(Stage, Duration)> {
    let times = <Stage as strum::VariantArray>::VARIANTS.iter().map(|&stage| (stage, Duration::ZERO)).collect();
    CLOCK.set(Some(Clock { stage: Stage::Framing, since: Instant::now(), times }));
    work();
    enter(Stage::Framing);
    CLOCK.take().map_or(Vec::new(), |clock| clock.times)
}
