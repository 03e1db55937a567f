//! Names for stretches of a program.

use super::recorder::Record;
use super::{Activity, LISTENERS, is_timing, kokkos, nvtx, start::start_listeners, trace::Track};
use std::sync::atomic::Ordering::Relaxed;
use std::{cell::RefCell, marker::PhantomData, time::Instant};

thread_local! {
    /// The regions that are open on this thread, outermost first.
    static OPEN: RefCell<Stack> = const { RefCell::new(Stack(Vec::new())) };
}

struct Stack(Vec<Open>);

/// Tools need regions to nest, so one that is dropped before an inner one stays open until that ends.
struct Open {
    name: Box<str>,
    timed: Option<(Track<'static>, Instant)>,
    is_told: bool,
    is_dropped: bool,
}

/// A named stretch of one thread's work, from [`region`]. It ends when it and the regions inside it have been dropped.
#[derive(Debug)]
#[must_use = "a region ends when it is dropped, so bind it with `let _region`"]
pub struct Region {
    /// `None` if nobody listened when it began.
    position: Option<usize>,
    thread: PhantomData<*const ()>,
}

/// Begins a region, which shows in [profiles](crate::Profiler), traces, Kokkos tools, Nsight and `GRANUM_EXPLAIN`.
///
/// ```
/// let _solve = granum::region("solve");
/// ```
#[doc(alias("ScopedRegion", "pushRegion"))]
#[inline]
pub fn region(name: &str) -> Region {
    Region { position: if LISTENERS.load(Relaxed) == 0 { None } else { begin(name) }, thread: PhantomData }
}

#[cold]
fn begin(name: &str) -> Option<usize> {
    // The first queue reports a bad setting.
    start_listeners().ok()?;
    // A thread that is ending may have no stack left.
    let push = |open: &RefCell<Stack>| {
        let Stack(open) = &mut *open.borrow_mut();
        let is_told = kokkos::push_region(name);
        nvtx::push(name);
        let timed = is_timing().then(|| (Track::of_this_thread(None), Instant::now()));
        open.push(Open { name: name.into(), timed, is_told, is_dropped: false });
        open.len() - 1
    };
    OPEN.try_with(push).ok()
}

#[cold]
fn end(position: usize) {
    let pop = |open: &RefCell<Stack>| {
        let Stack(open) = &mut *open.borrow_mut();
        open[position].is_dropped = true;
        while open.pop_if(|last| last.is_dropped).is_some() {}
    };
    OPEN.try_with(pop).ok();
}

impl Drop for Region {
    #[inline]
    fn drop(&mut self) {
        self.position.into_iter().for_each(end);
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        if let Some((track, start)) = self.timed.take() {
            let activity = Activity::Region;
            let label = &*self.name;
            let duration = start.elapsed();
            Record { activity, label, bytes: 0, track, queued: start, start, duration }.submit();
        }
        nvtx::pop();
        if self.is_told {
            kokkos::pop_region();
        }
    }
}

/// Ends the regions of a thread that exits the process inside them, innermost first.
impl Drop for Stack {
    fn drop(&mut self) {
        while self.0.pop().is_some() {}
    }
}

/// The open regions of this thread, as a prefix for a kernel's label.
pub(crate) fn region_path() -> String {
    let path = |open: &RefCell<Stack>| {
        open.borrow().0.iter().filter(|open| !open.is_dropped).map(|open| format!("{:?} > ", open.name)).collect()
    };
    OPEN.try_with(path).unwrap_or_default()
}
