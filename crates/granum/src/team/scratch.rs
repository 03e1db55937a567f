//! Memory that lasts as long as a team.

use super::Team;
use crate::array::layout::check_alignment;
use crate::array::raw::Raw;
use crate::array::{View, cell, view_handle};
use crate::backend::cpu::fiber::Values;
use crate::backend::cpu::worker::{Lease, Worker};
use crate::backend::{fault, unwind};
use crate::language::Element;
use granum_ir::source::Fact;
use granum_macros::builtin;

/// A row-major array that belongs to a team or to one of its threads. It starts out as
/// [`Array::zeros`](crate::Array::zeros) does, and dereferences to a [`View`].
///
/// On a GPU it is on the chip if it fits, and in device memory otherwise.
pub struct Scratch<T, const N: usize> {
    raw: Raw<T, N>,
    lease: Lease,
}

view_handle!(mut Scratch<T, N>);

impl<T, const N: usize> Drop for Scratch<T, N> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: a team's scratch ends with its kernel, on the thread of the worker that lent it.
        unsafe { self.lease.release() };
    }
}

impl Team {
    /// An array that the threads of the team share. All of them must ask for it together, as for a barrier.
    ///
    /// The shape may depend on captured integers and on [`size`](Self::size), and on nothing else.
    #[doc(alias("team_scratch", "set_scratch_size", "declareSharedVar", "getDynSharedMem"))]
    #[builtin(Team, Fact::Type(Raw::<T, N>::ty()))]
    pub fn scratch<T: Element, const N: usize>(&self, shape: [usize; N]) -> Scratch<T, N> {
        let bytes = bytes::<T, N>(shape);
        let lease = match self.member {
            None => blank::<T>(bytes, 1),
            Some(member) => {
                let share = |leases: &Values<_>| leases.fill(Some((blank::<T>(bytes, member.size), bytes)));
                match member.exchange::<T, _>("scratch", None, share) {
                    Some((lease, shared_bytes)) if shared_bytes == bytes => lease,
                    _ => unwind::raise(fault::DIVERGENT_BARRIER.into()),
                }
            }
        };
        Scratch { raw: Raw::scratch(lease.start.cast(), shape), lease }
    }

    /// As [`scratch`](Self::scratch), but each thread gets its own, which its lanes share.
    #[builtin(Team, Fact::Type(Raw::<T, N>::ty()))]
    pub fn thread_scratch<T: Element, const N: usize>(&self, shape: [usize; N]) -> Scratch<T, N> {
        let lease = blank::<T>(bytes::<T, N>(shape), 1);
        Scratch { raw: Raw::scratch(lease.start.cast(), shape), lease }
    }
}

/// Blank elements for `holders` threads.
#[inline(always)]
fn blank<T: Element>(bytes: usize, holders: usize) -> Lease {
    let lease = Worker::scratch(bytes, holders);
    // SAFETY: the lease has this many bytes, and no thread has it yet.
    unsafe { cell::make_blank(lease.start.cast::<T>(), bytes / size_of::<T>().max(1)) };
    lease
}

/// A size that saturates cannot be allocated.
#[inline(always)]
fn bytes<T, const N: usize>(shape: [usize; N]) -> usize {
    check_alignment::<T>();
    shape.into_iter().fold(size_of::<T>(), usize::saturating_mul)
}
