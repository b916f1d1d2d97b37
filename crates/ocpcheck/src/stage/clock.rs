//! Adds up one thread's time in each stage.

use super::Stage;
use std::cell::RefCell;
use std::time::{Duration, Instant};
use strum::VariantArray;

struct Clock {
    stage: Stage,
    since: Instant,
    times: Vec<(Stage, Duration)>,
}

thread_local!(static CLOCK: RefCell<Option<Clock>> = const { RefCell::new(None) });

/// Starts to count time for a stage, and returns the stage that is left.
pub(super) fn enter(stage: Stage) -> Stage {
    CLOCK.with_borrow_mut(|clock| {
        let Some(clock) = clock else { return stage };
        let since = std::mem::replace(&mut clock.since, Instant::now());
        clock.times[clock.stage as usize].1 += clock.since - since;
        std::mem::replace(&mut clock.stage, stage)
    })
}

/// The time that this thread spends in each stage during `work`.
pub fn time_stages(work: impl FnOnce()) -> Vec<(Stage, Duration)> {
    let times = Stage::VARIANTS.iter().map(|&stage| (stage, Duration::ZERO)).collect();
    CLOCK.set(Some(Clock { stage: Stage::Framing, since: Instant::now(), times }));
    work();
    enter(Stage::Framing);
    CLOCK.take().map_or(Vec::new(), |clock| clock.times)
}
