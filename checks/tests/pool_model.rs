//! Model-checks the CPU pool's own source with loom: no data race, no lost wake-up, and each block exactly once.

#[path = "../../crates/granum/src/backend/cpu/pool.rs"]
mod pool;

use loom::cell::UnsafeCell;
use pool::Pool;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{convert::Infallible, sync::Arc};
use threads::thread::{self, Thread};

/// What the pool synchronises with.
mod threads {
    pub use loom::sync::Mutex;
    pub use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64};

    pub fn lock<T>(mutex: &Mutex<T>) -> loom::sync::MutexGuard<'_, T> {
        mutex.lock().unwrap()
    }

    /// Further looks would add nothing: a spin can succeed or give up.
    pub fn spin_until(done: impl Fn() -> bool) -> bool {
        done()
    }

    /// Loom's own `unpark` also wakes a thread that waits for a mutex.
    pub mod thread {
        pub use loom::thread::yield_now;
        use std::sync::Arc;

        #[derive(Clone, Default)]
        pub struct Thread(Arc<loom::sync::Notify>);

        loom::thread_local!(static CURRENT: std::cell::OnceCell<Thread> = Default::default());

        impl Thread {
            pub fn unpark(&self) {
                self.0.notify();
            }

            pub fn enter(self) {
                CURRENT.with(|current| drop(current.set(self)));
            }
        }

        pub fn current() -> Thread {
            CURRENT.with(|current| current.get_or_init(Thread::default).clone())
        }

        pub fn park() {
            current().0.wait();
        }
    }
}

/// A counter for each block. Loom fails on two accesses to one that nothing orders.
struct Counters([UnsafeCell<u32>; 3]);

// SAFETY: loom runs one thread at a time.
unsafe impl Sync for Counters {}

impl Counters {
    fn add(&self, block: u64, amount: u32) -> u32 {
        // SAFETY: as for `Sync`.
        self.0[block as usize].with_mut(|counter| unsafe {
            *counter += amount;
            *counter
        })
    }
}

/// Launches as the back end does. The caller's own writes before and after show that the launch is ordered between
/// them.
fn launch(pool: &Pool, is_first: bool) {
    let counters = Counters([0; 3].map(UnsafeCell::new));
    let visit = |block| _ = counters.add(block, 1);
    (0..3).for_each(visit);
    match pool.hire(pool.threads(), 3) {
        None => (0..3).for_each(visit),
        Some(crew) => {
            let share = |me| crew.blocks(me, !is_first).for_each(visit);
            crew.run(is_first, || share(0), &share);
        }
    }
    assert_eq!([0, 1, 2].map(|block| counters.add(block, 0)), [2; 3]);
}

/// Explores each execution of `callers` that has at most so many pre-emptions.
fn check(threads: usize, preemptions: usize, callers: fn(&Arc<Pool>)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(move || {
        let (pool, is_over) = (Arc::new(Pool::new(threads)), Arc::new(AtomicBool::new(false)));
        let mut workers = Vec::new();
        let Ok(()) = pool.staff(|number| {
            let (pool, is_over, thread) = (pool.clone(), is_over.clone(), Thread::default());
            workers.push(thread.clone());
            loom::thread::spawn(move || {
                thread.enter();
                while !is_over.load(Relaxed) {
                    pool.serve(number);
                }
            });
            Ok::<_, Infallible>(workers[number - 1].clone())
        });
        callers(&pool);
        is_over.store(true, Relaxed);
        workers.iter().for_each(thread::Thread::unpark);
    });
}

#[test]
fn launches_follow_each_other_on_one_worker() {
    check(2, 3, |pool| [true, false].into_iter().for_each(|is_first| launch(pool, is_first)));
    check(2, 3, |pool| [false, true].into_iter().for_each(|is_first| launch(pool, is_first)));
}

#[test]
fn two_workers_steal_from_each_other() {
    check(3, 2, |pool| launch(pool, false));
    check(3, 2, |pool| launch(pool, true));
}

#[test]
fn two_callers_compete_for_the_pool() {
    check(2, 2, |pool| {
        let shared = pool.clone();
        let other = loom::thread::spawn(move || launch(&shared, false));
        launch(pool, true);
        other.join().unwrap();
    });
}
