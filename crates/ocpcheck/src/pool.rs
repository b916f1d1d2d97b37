//! The one thread pool: jobs run on any thread, and their results come back in the order of submission.

use crossbeam_channel::{Receiver, Sender, unbounded};
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::thread::{self, Builder, Scope};

/// Work for an [`OrderedPool`].
pub trait Job: Send {
    /// The result of the job.
    type Done: Send;
    /// The buffers that a thread reuses from one job to the next.
    type Tools: Default;

    /// Does the work. If it panics on a worker, the thread that waits for a result panics in its place.
    fn run(self, tools: &mut Self::Tools) -> Self::Done;
}

impl<T: Send, F: FnOnce() -> T + Send> Job for F {
    type Done = T;
    type Tools = ();

    fn run(self, (): &mut ()) -> T {
        self()
    }
}

/// What became of a job that was in flight when its pool [abandoned](OrderedPool::abandon) it.
pub(crate) enum Abandoned<J: Job> {
    NotBegun(J),
    Done(J::Done),
}

/// Each job and each result travels with its place in the order.
type Channel<T> = (Sender<(usize, T)>, Receiver<(usize, T)>);

struct Channels<J: Job> {
    jobs: Channel<J>,
    done: Channel<thread::Result<J::Done>>,
}

/// Runs jobs side by side, and hands back their results in order.
///
/// Threads start only as work piles up, and the caller's thread runs jobs while it waits. With one thread, or if the
/// system has none to give, the caller's thread runs them all.
pub struct OrderedPool<'scope, 'env, J: Job> {
    scope: &'scope Scope<'scope, 'env>,
    /// The most threads that run jobs, the caller's included.
    threads: usize,
    /// How many threads have been started.
    workers: usize,
    /// The pool is full with this many jobs in flight.
    window: usize,
    /// The channels are made for the first job, so that a small document needs none.
    channels: Option<Channels<J>>,
    /// The result of each job in flight, or `None` until it has come.
    in_flight: VecDeque<Option<J::Done>>,
    /// The place of the first job in flight.
    oldest: usize,
}

impl<'scope, 'env, J: Job + 'scope> OrderedPool<'scope, 'env, J> {
    /// A pool of at least one thread, the caller's included. With only one, it is full as soon as it has a job.
    pub fn new(scope: &'scope Scope<'scope, 'env>, threads: usize, jobs_per_thread: usize) -> Self {
        let window = if threads == 1 { 1 } else { jobs_per_thread * threads };
        Self { scope, threads, workers: 0, window, channels: None, in_flight: VecDeque::new(), oldest: 0 }
    }

    /// Whether the caller should take a result before it submits another job.
    pub fn is_full(&self) -> bool {
        self.in_flight.len() >= self.window
    }

    /// Adds a job after all earlier ones. It never waits.
    pub fn submit(&mut self, job: J) {
        let channels = self.channels.get_or_insert_with(|| Channels { jobs: unbounded(), done: unbounded() });
        if self.workers < self.in_flight.len().min(self.threads - 1) {
            let (jobs, done) = (channels.jobs.1.clone(), channels.done.0.clone());
            let work = move || {
                let mut tools = J::Tools::default();
                jobs.iter().try_for_each(|(place, job)| {
                    done.send((place, panic::catch_unwind(AssertUnwindSafe(|| job.run(&mut tools))))).ok()
                })
            };
            drop(Builder::new().name("ocpcheck worker".into()).spawn_scoped(self.scope, work));
            self.workers += 1;
        }
        channels.jobs.0.send((self.oldest + self.in_flight.len(), job)).expect("the pool holds a receiver");
        self.in_flight.push_back(None);
    }

    /// Waits for the result of the oldest job in flight. Meanwhile the caller's thread runs jobs with its `tools`.
    pub fn next(&mut self, tools: &mut J::Tools) -> Option<J::Done> {
        while self.in_flight.front()?.is_none() {
            self.finish_any(tools);
        }
        self.oldest += 1;
        self.in_flight.pop_front()?
    }

    /// Waits until no thread is at work, and shows the results, which stay in the pool.
    pub fn finish_all(&mut self, tools: &mut J::Tools) -> impl Iterator<Item = &J::Done> {
        while self.in_flight.iter().any(Option::is_none) {
            self.finish_any(tools);
        }
        self.in_flight.iter().flatten()
    }

    /// Takes back every job in flight, in order. It waits only for the jobs that a thread has begun.
    pub(crate) fn abandon(&mut self) -> Vec<Abandoned<J>> {
        let Some(Channels { jobs, done }) = &self.channels else { return Vec::new() };
        let mut all: Vec<_> = self.in_flight.drain(..).map(|done| done.map(Abandoned::Done)).collect();
        while all.iter().any(Option::is_none) {
            if let Ok((place, job)) = jobs.1.try_recv() {
                all[place - self.oldest] = Some(Abandoned::NotBegun(job));
            } else {
                let (place, done) = done.1.recv().expect("the pool holds a sender");
                all[place - self.oldest] = Some(Abandoned::Done(or_panic(done)));
            }
        }
        all.into_iter().flatten().collect()
    }

    /// Gets one more result: one that is ready, or else by running a job, or else by waiting for a worker.
    fn finish_any(&mut self, tools: &mut J::Tools) {
        let Channels { jobs, done } = self.channels.as_ref().expect("a job is in flight");
        let run_here = |_| jobs.1.try_recv().map(|(place, job)| (place, Ok(job.run(tools))));
        let (place, done) =
            done.1.try_recv().or_else(run_here).or_else(|_| done.1.recv()).expect("the pool holds a sender");
        self.in_flight[place - self.oldest] = Some(or_panic(done));
    }
}

impl<J: Job> Drop for OrderedPool<'_, '_, J> {
    /// A caller that ends early does not wait for the jobs that no thread has begun.
    fn drop(&mut self) {
        if let Some(channels) = &self.channels {
            channels.jobs.1.try_iter().for_each(drop);
        }
    }
}

fn or_panic<T>(result: thread::Result<T>) -> T {
    result.unwrap_or_else(|payload| panic::resume_unwind(payload))
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Square(u64);

    impl Job for Square {
        type Done = u64;
        type Tools = ();

        fn run(self, (): &mut ()) -> u64 {
            self.0.checked_mul(self.0).expect("the square fits")
        }
    }

    #[test]
    fn results_come_in_order_on_any_number_of_threads() {
        for threads in [1, 2, 7] {
            thread::scope(|scope| {
                let (mut pool, mut squares) = (OrderedPool::new(scope, threads, 3), Vec::new());
                for number in 0..500 {
                    pool.submit(Square(number));
                    if pool.is_full() {
                        squares.extend(pool.next(&mut ()));
                    }
                }
                assert_eq!(pool.finish_all(&mut ()).count(), 500 - squares.len());
                squares.extend(std::iter::from_fn(|| pool.next(&mut ())));
                assert!(squares.into_iter().eq((0..500).map(|number| number * number)));
            });
        }
    }

    #[test]
    fn abandoned_jobs_come_back_in_order_and_the_pool_goes_on() {
        thread::scope(|scope| {
            let mut pool = OrderedPool::new(scope, 4, 3);
            (0..12).for_each(|number| pool.submit(Square(number)));
            let squares = pool.abandon().into_iter().map(|job| match job {
                Abandoned::NotBegun(job) => job.run(&mut ()),
                Abandoned::Done(square) => square,
            });
            assert!(squares.eq((0..12).map(|number| number * number)));
            pool.submit(Square(20));
            assert_eq!([pool.next(&mut ()), pool.next(&mut ())], [Some(400), None]);
        });
    }

    #[test]
    #[should_panic = "the square fits"]
    fn a_panic_in_a_job_reaches_the_caller() {
        thread::scope(|scope| {
            let mut pool = OrderedPool::new(scope, 4, 3);
            [u64::MAX, 1, 2, 3].into_iter().for_each(|number| pool.submit(Square(number)));
            pool.next(&mut ());
        });
    }
}
