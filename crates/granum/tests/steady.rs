//! A program that has warmed up allocates nothing when it launches, and uses no processor when it does not.
//!
//! Both are properties of the whole process, so this binary holds one test.

#[allow(dead_code, reason = "the suite uses the rest")]
#[path = "suite/support/devices.rs"]
mod devices;

use devices::{each_device, is_check};
use granum::{Result, prelude::*};
use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

const WARM_UP: usize = 100;
const MEASURED: usize = 30;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static STARTED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Set on the thread that allocates first: the harness does its own bookkeeping there while the test runs.
    static IS_HARNESS: Cell<bool> = const { Cell::new(false) };
}

struct Counting;

// SAFETY: every request goes unchanged to the system allocator, and counting does not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !STARTED.swap(true, Relaxed) {
            IS_HARNESS.set(true);
        }
        ALLOCATIONS.fetch_add(usize::from(!IS_HARNESS.get()), Relaxed);
        // SAFETY: the caller meets the same contract for `layout`.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `pointer` came from `System.alloc` with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The allocations of all threads during repeated launches, after a warm-up.
fn allocations(q: &Queue, mut launch: impl FnMut() -> Result<()>) -> Result<usize> {
    let mut repeat = |times| (0..times).try_for_each(|_| launch()).and_then(|()| q.fence());
    repeat(WARM_UP)?;
    let before = ALLOCATIONS.load(Relaxed);
    repeat(MEASURED)?;
    Ok(ALLOCATIONS.load(Relaxed) - before)
}

fn assert_launches_do_not_allocate(q: &Queue) -> Result<()> {
    let (n, launches) = (16_384, WARM_UP + MEASURED);
    let x = Array::full(q, "x", [n], 1usize)?;
    let mut y = Array::<usize, 1>::zeros(q, "y", [n])?;
    let mut offsets = Array::<usize, 1>::zeros(q, "offsets", [n])?;
    let mut bins = Array::<usize, 1>::zeros(q, "bins", [16])?;
    let mut total = Array::<usize, 0>::zeros(q, "total", [])?;
    let mut totals = [0; 4];

    let mut sum_in_teams = kernel!(|team: Team| {
        let mut tile = team.scratch::<usize, 1>([512]);
        team.threads(0..512).for_each(|i| tile[i] = x[512 * team.league_rank() + i]);
        let sum = team.threads(0..512).sum(|i| tile[511 - i]);
        team.once(Sum, sum + team.reduce(Min, team.rank()))
    });
    let mut counts = Scatter::new(&mut bins, Sum);
    let counted = [
        ("for", allocations(q, || q.parallel_for("for", 0..n, kernel!(|i| y[i] += x[i])))?),
        ("scatter", allocations(q, || q.parallel_for("scatter", 0..n, kernel!(|i| counts.add(i % 16, x[i]))))?),
        ("into", allocations(q, || q.parallel_reduce_into("into", 0..n, Sum, &mut total, kernel!(|i| x[i])))?),
        (
            "reduce",
            allocations(q, || {
                totals[0] = q.parallel_reduce("reduce", [0..128, 0..128], Sum, kernel!(|[i, j]| x[128 * i + j]))?;
                Ok(())
            })?,
        ),
        (
            "scan",
            allocations(q, || {
                totals[1] = q.parallel_scan("scan", 0..n, Sum, kernel!(|i| x[i]), kernel!(|i, v| offsets[i] = v))?;
                Ok(())
            })?,
        ),
        (
            "teams",
            allocations(q, || {
                totals[2] = q.parallel_reduce("default", Teams::new(n / 512), Sum, sum_in_teams.by_ref())?;
                totals[3] = q.parallel_reduce("sized", Teams::new(n / 512).size(4), Sum, sum_in_teams.by_ref())?;
                Ok(())
            })?,
        ),
    ];
    assert!(counted.iter().all(|&(_, count)| count == 0), "allocations in {MEASURED} launches: {counted:?}");
    assert_eq!((totals, total.get()?, offsets.host()?[n - 1]), ([n; 4], n, n - 1));
    assert_eq!((y.host()?[n - 1], bins.host()?[15]), (launches, launches * n / 16));
    Ok(())
}

/// The status lines of the threads that are running or ready to run, other than this one.
#[cfg(target_os = "linux")]
fn busy_threads() -> Vec<String> {
    let me = std::fs::read_link("/proc/thread-self").expect("/proc is mounted");
    let tasks = std::fs::read_dir("/proc/self/task").expect("/proc is mounted").flatten();
    tasks
        .filter(|task| Some(task.file_name().as_os_str()) != me.file_name())
        .filter_map(|task| std::fs::read_to_string(task.path().join("stat")).ok())
        .filter(|stat| stat.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with('R')))
        .collect()
}

/// A spinning thread is always ready to run, however loaded the machine. The bound on polls only ends a failing test.
#[cfg(target_os = "linux")]
fn assert_workers_fall_asleep() {
    let mut quiet = 0;
    for _ in 0..5000 {
        quiet = if busy_threads().is_empty() { quiet + 1 } else { 0 };
        if quiet == 20 {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    panic!("idle threads keep running: {:#?}", busy_threads());
}

#[test]
fn repeated_launches_allocate_nothing_and_idle_workers_sleep() {
    // The harness may run a lone test on its own thread.
    IS_HARNESS.set(false);
    each_device(|q| {
        if is_check(q) {
            println!("skipped on {}: the interpreter allocates as it runs", q.device());
            return Ok(());
        }
        let allocate = || {
            std::hint::black_box(Box::new(0u8));
            Ok(())
        };
        assert!(allocations(q, allocate)? >= MEASURED, "the counter misses allocations");
        assert_launches_do_not_allocate(q)?;
        #[cfg(target_os = "linux")]
        assert_workers_fall_asleep();
        Ok(())
    });
}
