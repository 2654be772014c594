//! The threads that help to record a large frame.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::{Scope, ThreadPool};

use crate::error::Result;

/// How long the caller, with its own share done, watches for the helpers to finish before it sleeps. Being woken can
/// take as long as recording fifty passes.
const PATIENCE: Duration = Duration::from_micros(200);

/// Threads that sleep when there is nothing to record. If none can be had, the caller records alone.
pub(super) fn spawn(count: usize) -> Option<ThreadPool> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(count).thread_name(|index| format!("rdg-record-{index}"));
    (count > 0).then(|| builder.build().ok())?
}

/// Wakes threads that will soon be needed. Each goes back to sleep if it finds no work, but a core that has just run
/// wakes sooner than one that has long been idle.
pub(super) fn rouse(pool: &ThreadPool, helpers: usize) {
    let helpers = helpers.min(pool.current_num_threads());
    if helpers > 0 {
        pool.spawn(move || (1..helpers).for_each(|_| rayon::spawn(|| {})));
    }
}

struct Crew<'a, T, F> {
    jobs: Mutex<std::vec::IntoIter<T>>,
    work: &'a F,
    /// Helpers that have been called and have not finished.
    busy: AtomicUsize,
    failure: Mutex<Result<()>>,
}

impl<T: Send, F: Fn(T) -> Result<()> + Sync> Crew<'_, T, F> {
    fn drain(&self) -> Result<()> {
        std::iter::from_fn(|| self.jobs.lock().unwrap_or_else(PoisonError::into_inner).next()).try_for_each(self.work)
    }

    /// Wakes one helper, which wakes the others: each wake-up is a system call that the caller can be spared.
    fn call<'s>(&'s self, scope: &Scope<'s>, helpers: usize) {
        self.busy.fetch_add(1, Ordering::Relaxed);
        scope.spawn(move |scope| {
            (1..helpers).for_each(|_| self.call(scope, 1));
            if let Err(error) = self.drain() {
                *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = Err(error);
            }
            self.busy.fetch_sub(1, Ordering::Relaxed);
        });
    }
}

/// Does `work` on each job, on at most `helpers` of the pool and on the calling thread, which does `first` before it joins in.
pub(super) fn share<T: Send>(
    pool: &ThreadPool,
    helpers: usize,
    jobs: Vec<T>,
    first: impl FnOnce() -> Result<()>,
    work: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    let helpers = helpers.min(pool.current_num_threads()).min(jobs.len());
    let crew = Crew {
        jobs: Mutex::new(jobs.into_iter()),
        work: &work,
        busy: AtomicUsize::new(0),
        failure: Mutex::new(Ok(())),
    };
    pool.in_place_scope(|scope| {
        crew.call(scope, helpers);
        let (result, start) = (first().and_then(|()| crew.drain()), Instant::now());
        while crew.busy.load(Ordering::Relaxed) > 0 && start.elapsed() < PATIENCE {
            std::thread::yield_now();
        }
        result
    })?;
    crew.failure.into_inner().unwrap_or_else(PoisonError::into_inner)
}
