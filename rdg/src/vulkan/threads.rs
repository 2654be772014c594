//! The threads that help to record a large frame.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};
use std::time::{Duration, Instant};

use rayon::ThreadPool;

use crate::error::Result;

/// How long a thread watches for another part of the same frame before it sleeps. Being woken can take as long as
/// recording fifty passes.
const PATIENCE: Duration = Duration::from_micros(150);

/// Threads that sleep between the frames that need them.
pub(super) struct Helpers {
    pool: ThreadPool,
    board: Arc<Board>,
}

type Task<'a> = &'a (dyn Fn() + Sync);

/// Where helpers look for work. Unlike a scope, it lets a frame end without a helper that was called and has not woken.
#[derive(Default)]
struct Board {
    /// Helpers hold it for as long as they work on it.
    task: RwLock<Option<Task<'static>>>,
    /// Whether they have been told to expect a task that has not come yet.
    expecting: AtomicBool,
    /// Those that have been called and have not yet looked for the task.
    coming: AtomicUsize,
}

/// A helper, or the caller.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Thread(Option<usize>);

impl Thread {
    pub fn current() -> Thread {
        Thread(rayon::current_thread_index())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch_while(mut is_pending: impl FnMut() -> bool) {
    let start = Instant::now();
    while is_pending() && start.elapsed() < PATIENCE {
        std::thread::yield_now();
    }
}

impl Board {
    fn attend(&self) {
        watch_while(|| self.expecting.load(Relaxed));
        self.coming.fetch_sub(1, Relaxed);
        self.task.read().unwrap_or_else(PoisonError::into_inner).iter().for_each(|task| task());
    }

    /// Offers `task` to the helpers while `meanwhile` runs, and then waits for those that have taken it up.
    fn offer<T>(&self, task: Task, meanwhile: impl FnOnce() -> T) -> T {
        struct Withdrawal<'a>(&'a Board);
        impl Drop for Withdrawal<'_> {
            fn drop(&mut self) {
                watch_while(|| self.0.task.try_write().is_err());
                *self.0.task.write().unwrap_or_else(PoisonError::into_inner) = None;
            }
        }
        let _withdrawal = Withdrawal(self);
        // SAFETY: helpers reach the task only while they hold the lock, and the withdrawal takes it back under that lock
        // before this call ends, however it ends.
        let task = unsafe { std::mem::transmute::<Task, Task<'static>>(task) };
        *self.task.write().unwrap_or_else(PoisonError::into_inner) = Some(task);
        self.expecting.store(false, Relaxed);
        meanwhile()
    }
}

impl Helpers {
    /// If none can be had, the caller records alone.
    pub fn spawn(count: usize) -> Option<Helpers> {
        let builder =
            rayon::ThreadPoolBuilder::new().num_threads(count).thread_name(|index| format!("rdg-record-{index}"));
        let pool = (count > 0).then(|| builder.build().ok())??;
        Some(Helpers { pool, board: Arc::default() })
    }

    /// Wakes some while a frame compiles, so that they are up when it is to be recorded.
    pub fn rouse(&self, helpers: usize) {
        self.board.expecting.store(helpers > 0, Relaxed);
        self.call(helpers.min(self.pool.current_num_threads()).saturating_sub(self.board.coming.load(Relaxed)));
    }

    /// Wakes one helper, which wakes the others: each wake-up is a system call that the caller can be spared.
    fn call(&self, helpers: usize) {
        if helpers > 0 {
            let board = self.board.clone();
            board.coming.fetch_add(helpers, Relaxed);
            self.pool.spawn(move || {
                std::iter::repeat_n(&board, helpers - 1)
                    .cloned()
                    .for_each(|board| rayon::spawn(move || board.attend()));
                board.attend();
            });
        }
    }

    /// Does `work` on each job, on about `helpers` threads and on the calling one, which does `first` before it joins
    /// in. The caller takes the jobs in order, and a helper takes those that name it before any other.
    pub fn share<T: Send>(
        &self,
        helpers: usize,
        jobs: Vec<(Thread, T)>,
        first: impl FnOnce() -> Result<()>,
        work: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        let helpers = helpers.min(self.pool.current_num_threads()).min(jobs.len());
        let (jobs, error, panic) = (Mutex::new(jobs), Mutex::new(None), Mutex::new(None));
        let drain = |own: Option<Thread>| {
            let next = || {
                let mut jobs = lock(&jobs);
                let suited = jobs.iter().position(|job| Some(job.0) == own);
                (!jobs.is_empty()).then(|| jobs.remove(suited.unwrap_or(0)).1)
            };
            std::iter::from_fn(next).try_for_each(&work)
        };
        let help = || match catch_unwind(AssertUnwindSafe(|| drain(Some(Thread::current())))) {
            Ok(Ok(())) => {}
            Ok(Err(failure)) => _ = lock(&error).replace(failure),
            Err(payload) => _ = lock(&panic).replace(payload),
        };
        let own = self.board.offer(&help, || {
            self.call(helpers.saturating_sub(self.board.coming.load(Relaxed)));
            first().and_then(|()| drain(None))
        });
        if let Some(payload) = lock(&panic).take() {
            resume_unwind(payload);
        }
        lock(&error).take().map_or(own, Err)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, mpsc};

    use super::*;
    use crate::error::Problem;

    fn jobs(count: usize) -> Vec<(Thread, usize)> {
        (0..count).map(|job| (Thread(Some(job % 3)), job)).collect()
    }

    #[test]
    fn each_job_is_done_once_before_the_call_returns() {
        let helpers = Helpers::spawn(3).unwrap();
        for round in 0..500 {
            if round % 2 == 0 {
                helpers.rouse(round % 5);
            }
            let done = [const { AtomicUsize::new(0) }; 8];
            let work = |job: usize| {
                std::thread::yield_now();
                Ok(_ = done[job].fetch_add(1, Relaxed))
            };
            helpers.share(3, jobs(8), || Ok(()), work).unwrap();
            assert_eq!(done.map(AtomicUsize::into_inner), [1; 8]);
        }
    }

    #[test]
    fn a_helper_that_does_not_come_is_not_waited_for() {
        let (helpers, (release, blocked), (entered, is_in)) =
            (Helpers::spawn(1).unwrap(), mpsc::channel::<()>(), mpsc::channel());
        helpers.pool.spawn(move || _ = entered.send(()).map(|()| blocked.recv()));
        is_in.recv().unwrap();
        let done = AtomicUsize::new(0);
        helpers.share(1, jobs(4), || Ok(()), |_| Ok(_ = done.fetch_add(1, Relaxed))).unwrap();
        assert_eq!(done.into_inner(), 4);
        drop(release);
    }

    #[test]
    fn a_helper_s_error_and_panic_reach_the_caller() {
        let helpers = Helpers::spawn(1).unwrap();
        let run = |fail: fn() -> Result<()>| {
            // The caller is held back until the helper has the one job.
            let taken = Barrier::new(2);
            let meet = || Ok(_ = taken.wait());
            helpers.share(1, jobs(1), meet, |_| meet().and_then(|()| fail()))
        };
        assert!(run(|| Err(Problem::invalid("no").into())).is_err());
        assert!(catch_unwind(AssertUnwindSafe(|| run(|| panic!("on purpose")))).is_err());
        assert!(run(|| Ok(())).is_ok());
    }

    #[test]
    fn one_helper_s_error_does_not_hide_another_s_panic() {
        let (helpers, taken) = (Helpers::spawn(2).unwrap(), Barrier::new(3));
        let meet = || Ok(_ = taken.wait());
        let work = |job| {
            meet()?;
            assert_ne!(job, 0, "on purpose");
            std::thread::sleep(Duration::from_millis(100));
            Err(Problem::invalid("no").into())
        };
        assert!(catch_unwind(AssertUnwindSafe(|| helpers.share(2, jobs(2), meet, work))).is_err());
    }
}
