//! Teams of several threads on the CPU.
//!
//! A team runs on one thread of the host, with a fiber for each of its own. In each round every fiber runs, in order of
//! rank, up to its next meeting. The meetings of a round must be the same. The fibers of a warp go on as soon as they
//! have all come to one of their own.

use super::worker::Worker;
use crate::backend::{Launch, fault, unwind};
use crate::error::Result;
use crate::language::DeviceType;
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};
use granum_ir::source::Type;
use std::{cell::Cell, marker::PhantomData, panic::Location};

/// The most fibers of one launch. Each takes two of the 65,530 memory mappings that Linux allows a process.
pub(super) const MOST_FIBERS: usize = 4096;
/// Only the pages that a fiber touches take memory.
const STACK_BYTES: usize = 1 << 20;
/// How often a frame may hold a copy of the kernel's values. Debug builds make many.
const COPIES: usize = 32;

#[derive(Clone, Copy)]
struct Meeting {
    /// `None` at the end of a team.
    location: Option<&'static Location<'static>>,
    /// With `ty`, this fixes the type of the values that are exchanged.
    kind: &'static str,
    ty: fn() -> Type,
    /// The threads of a warp, unless the whole team meets.
    width: Option<usize>,
}

impl PartialEq for Meeting {
    fn eq(&self, other: &Meeting) -> bool {
        let at_one_address = self.location.map(std::ptr::from_ref) == other.location.map(std::ptr::from_ref);
        (at_one_address || self.location == other.location)
            && (self.kind, self.width) == (other.kind, other.width)
            && std::ptr::fn_addr_eq(self.ty, other.ty)
    }
}

/// One thread of a team.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub rank: usize,
    pub size: usize,
    yielder: *const Yielder<(), Meeting>,
    /// For each thread, the address of the value that it brought to the current meeting.
    values: *const [Cell<*mut ()>],
}

impl Member {
    fn meet(self, meeting: Meeting) {
        // SAFETY: a member is used only by the kernel on its own fiber.
        unsafe { (*self.yielder).suspend(meeting) };
    }

    #[track_caller]
    pub fn barrier(self) {
        self.meet(Meeting { location: Some(Location::caller()), kind: "barrier", ty: <()>::ty, width: None });
    }

    pub fn end_team(self) {
        self.meet(Meeting { location: None, kind: "end", ty: <()>::ty, width: None });
    }

    /// Meets with `value`, and returns it as `lead` has changed it. The first thread runs `lead` while the others wait.
    /// Calls with the same `kind` and `T` must have the same `V`.
    #[track_caller]
    pub fn exchange<T: DeviceType, V: Copy>(self, kind: &'static str, value: V, lead: impl FnOnce(&Values<V>)) -> V {
        self.exchange_in::<T, V>(None, kind, value, lead)
    }

    /// Likewise within each warp, if there is a width.
    #[track_caller]
    pub fn exchange_in<T: DeviceType, V: Copy>(
        self,
        width: Option<usize>,
        kind: &'static str,
        mut value: V,
        lead: impl FnOnce(&Values<V>),
    ) -> V {
        // SAFETY: `run` keeps the list alive for as long as the fibers.
        let values = unsafe { &*self.values };
        let own = &raw mut value;
        values[self.rank].set(own.cast());
        self.meet(Meeting { location: Some(Location::caller()), kind, ty: T::ty, width });
        let width = width.unwrap_or(self.size);
        if self.rank.is_multiple_of(width) {
            lead(&Values(&values[self.rank..][..width], PhantomData));
        }
        // SAFETY: the pointer is to `value`.
        unsafe { own.read() }
    }
}

/// The values that the threads of a team brought to a meeting.
pub(crate) struct Values<'a, V>(&'a [Cell<*mut ()>], PhantomData<V>);

impl<V: Copy> Values<'_, V> {
    pub fn get(&self, rank: usize) -> V {
        // SAFETY: the meetings were equal, so each thread is suspended with a `V` at this address.
        unsafe { self.0[rank].get().cast::<V>().read() }
    }

    pub fn set(&self, rank: usize, value: V) {
        // SAFETY: as in `get`.
        unsafe { self.0[rank].get().cast::<V>().write(value) }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn fill(&self, value: V) {
        (0..self.0.len()).for_each(|rank| self.set(rank, value));
    }
}

/// What a worker keeps for its fibers.
#[derive(Default)]
pub(super) struct Fibers {
    running: Vec<Coroutine<(), Meeting, ()>>,
    stacks: Vec<DefaultStack>,
    stack_bytes: usize,
    values: Vec<Cell<*mut ()>>,
    /// Where each fiber stands, or `None` if it has ended.
    meetings: Vec<Option<Meeting>>,
}

/// Runs `thread` for each member of a team of `size`.
pub(super) fn run(worker: &Worker, launch: &Launch, size: usize, thread: &dyn Fn(Member)) -> Result<()> {
    // A fault drops these, which unwinds the fibers that are suspended.
    let mut fibers = worker.fibers.take();
    let stack_bytes = STACK_BYTES + COPIES * (launch.kernel.stack_bytes + 8 * launch.kernel.analysis.statements);
    if fibers.stack_bytes < stack_bytes {
        (fibers.stacks, fibers.stack_bytes) = (Vec::new(), stack_bytes.next_power_of_two());
    }
    while fibers.stacks.len() < size {
        let no_room = |error| {
            fault::no_room(launch.label, format_args!("the stacks of {size} threads ({error}); use smaller teams"))
        };
        fibers.stacks.push(DefaultStack::new(fibers.stack_bytes).map_err(no_room)?);
    }
    fibers.values.resize(size, Cell::new(std::ptr::null_mut()));
    let values = &raw const fibers.values[..];
    for (rank, stack) in fibers.stacks.drain(..size).enumerate() {
        let body = move |yielder: &Yielder<(), Meeting>, ()| thread(Member { rank, size, yielder, values });
        // SAFETY: the fiber ends, or is unwound, before this function does.
        fibers.running.push(unsafe { Coroutine::with_stack_unchecked(stack, body) });
    }
    fibers.meetings.resize(size, None);
    while round(&mut fibers.running, &mut fibers.meetings) {}
    fibers.stacks.extend(fibers.running.drain(..).map(Coroutine::into_stack));
    worker.fibers.replace(fibers);
    Ok(())
}

/// Returns whether the fibers have more to do.
fn round(fibers: &mut [Coroutine<(), Meeting, ()>], meetings: &mut [Option<Meeting>]) -> bool {
    let mut rank = 0;
    while rank < fibers.len() {
        let meeting = fibers[rank].resume(()).as_yield();
        meetings[rank] = meeting;
        rank += 1;
        if let Some(width) = meeting.and_then(|meeting| meeting.width).filter(|&width| rank.is_multiple_of(width)) {
            rank -= width;
            insist_on_one(&meetings[rank..][..width]);
        }
    }
    insist_on_one(meetings);
    assert!(meetings[0].is_none_or(|meeting| meeting.width.is_none()), "a team does not consist of whole warps");
    meetings[0].is_some()
}

fn insist_on_one(meetings: &[Option<Meeting>]) {
    let first = meetings[0];
    if let Some(&other) = meetings.iter().find(|meeting| **meeting != first) {
        let location = [first, other].into_iter().find_map(|meeting| meeting?.location);
        unwind::raise_at(
            location.expect("fibers that end a team together go on together"),
            fault::DIVERGENT_BARRIER.into(),
        );
    }
}
