//! The parts of an allocation that lack a write, because a fault made its queue skip that.
//!
//! The queue marks them when it finds the fault, before it runs anything else. Reading such a part is an error until
//! something overwrites it. Only a GPU skips work, for on a CPU the launch itself returns the fault.

use super::failure::{Failure, Thread};
use crate::error::{Error, Result};
use crate::sync::lock;
use granum_ir::source::view_words;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::*};
use std::sync::{Arc, Mutex};

/// The addresses from the lowest byte of a view to the end of its highest.
#[derive(Clone)]
pub(crate) struct Span {
    pub addresses: Range<u64>,
    /// Whether the view has all of them.
    pub is_dense: bool,
}

impl Span {
    pub fn dense(start: u64, bytes: usize) -> Span {
        Span { addresses: start..start + bytes as u64, is_dense: true }
    }

    /// `axes` has the extent and the stride of each axis, in elements.
    pub fn of_view(start: u64, element_size: usize, axes: impl Iterator<Item = (u64, u64)> + Clone) -> Span {
        // This wraps only in a view that is empty.
        let bytes = axes.clone().fold(element_size as u64, |bytes, (extent, _)| bytes.wrapping_mul(extent));
        let repeats = axes.clone().any(|(extent, stride)| extent > 1 && stride == 0);
        let addresses = view_words::addresses(start, element_size, axes);
        Span { is_dense: bytes == 0 || !repeats && addresses.end - addresses.start == bytes, addresses }
    }
}

/// What is known of the contents of an allocation. A queue's log shares it, and may outlive the allocation.
pub(crate) struct Condition {
    pub label: Arc<str>,
    /// Whether the next launch that writes the allocation is the one that gives a new array its values.
    is_blank: AtomicBool,
    /// Spares the lock while `damage` is empty.
    is_damaged: AtomicBool,
    damage: Mutex<Vec<Damage>>,
}

#[derive(Clone)]
pub(crate) struct Damage {
    pub addresses: Range<u64>,
    pub cause: Arc<Failure>,
    /// The thread that launched the failed kernel, if that wrote here over valid data. The error names that kernel, so
    /// whoever has had it knows what to expect.
    pub launcher: Option<Thread>,
}

impl Damage {
    fn is_expected_by(&self, thread: Thread) -> bool {
        self.launcher.is_some() && self.cause.is_known_to(thread)
    }

    fn overlaps(&self, other: &Range<u64>) -> bool {
        self.addresses.start.max(other.start) < self.addresses.end.min(other.end)
    }
}

impl Condition {
    pub fn new(label: Arc<str>) -> Condition {
        Condition { label, is_blank: false.into(), is_damaged: false.into(), damage: Mutex::default() }
    }

    pub fn is_blank(&self) -> bool {
        self.is_blank.load(Relaxed)
    }

    pub fn set_blank(&self, is_blank: bool) {
        self.is_blank.store(is_blank, Relaxed);
    }

    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Acquire)
    }

    fn change<R>(&self, change: impl FnOnce(&mut Vec<Damage>) -> R) -> R {
        let mut all = lock(&self.damage);
        all.retain(|damage| !damage.launcher.is_some_and(|launcher| damage.is_expected_by(launcher)));
        let result = change(&mut all);
        self.is_damaged.store(!all.is_empty(), Release);
        result
    }

    pub fn add(&self, new: Damage) {
        let Range { start, end } = new.addresses;
        let implies = |old: &Damage| old.launcher.is_none() && old.addresses.start <= start && end <= old.addresses.end;
        self.change(|all| {
            if start < end && !all.iter().any(implies) {
                all.push(new);
            }
        });
    }

    /// Fails unless this thread may read the span.
    pub fn ensure_intact(&self, span: &Span) -> Result<()> {
        if !self.is_damaged() {
            return Ok(());
        }
        let matters = |damage: &&Damage| damage.overlaps(&span.addresses) && !damage.is_expected_by(Thread::current());
        let Some(cause) = self.change(|all| all.iter().find(matters).map(|damage| damage.cause.tell())) else {
            return Ok(());
        };
        let problem = format!("{:?} cannot be read, because a fault left it without a write", self.label);
        let remedy = "overwrite it, or accept what it holds with `Queue::salvage`";
        Err(Error::new(cause.kind(), format!("{problem}; {remedy}. The fault: {cause}")))
    }

    /// Forgets the damage within a span all of whose elements are being written, and returns it.
    pub fn repair(&self, span: &Span) -> Vec<Damage> {
        if !self.is_damaged() || !span.is_dense {
            return Vec::new();
        }
        let written = &span.addresses;
        self.change(|all| {
            let repaired: Vec<_> = all.extract_if(.., |damage| damage.overlaps(written)).collect();
            for damage in &repaired {
                let remains = [damage.addresses.start..written.start, written.end..damage.addresses.end];
                let remains = remains.into_iter().filter(|addresses| !addresses.is_empty());
                all.extend(remains.map(|addresses| Damage { addresses, ..damage.clone() }));
            }
            repaired
        })
    }
}
