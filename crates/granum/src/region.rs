//! Names for stretches of a program.

use std::{cell::RefCell, marker::PhantomData};

thread_local! {
    /// The regions that are open on this thread, outermost first. One that ends before an inner one leaves a gap.
    static OPEN: RefCell<Vec<Option<Box<str>>>> = const { RefCell::new(Vec::new()) };
}

/// A named stretch of one thread's work, from [`region`]. It ends when it is dropped.
#[derive(Debug)]
#[must_use = "a region ends when it is dropped, so bind it with `let _region`"]
pub struct Region {
    position: usize,
    thread: PhantomData<*const ()>,
}

/// Begins a region. `GRANUM_EXPLAIN` names the regions in which a kernel is launched.
pub fn region(name: &str) -> Region {
    let position = OPEN.with_borrow_mut(|open| {
        open.push(Some(name.into()));
        open.len() - 1
    });
    Region { position, thread: PhantomData }
}

impl Drop for Region {
    fn drop(&mut self) {
        let close = |open: &RefCell<Vec<_>>| {
            let mut open = open.borrow_mut();
            open[self.position] = None;
            while open.pop_if(|last| last.is_none()).is_some() {}
        };
        // A thread that is ending may have no list left.
        OPEN.try_with(close).ok();
    }
}

/// The open regions of this thread, as a prefix for a kernel's label.
pub(crate) fn path() -> String {
    OPEN.try_with(|open| open.borrow().iter().flatten().map(|name| format!("{name:?} > ")).collect())
        .unwrap_or_default()
}
