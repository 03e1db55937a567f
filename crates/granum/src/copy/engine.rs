//! Takes a copy between any two memories apart into transfers, and copies within one memory.
//!
//! A transfer moves only contiguous memory, and the device reorders what is large.

use super::route::{FROM, Route, TO};
use super::{device, host};
use crate::array::allocation::Allocation;
use crate::backend::fault::too_large;
use crate::backend::host_memory::HostMemory;
use crate::error::{ErrorKind, Result};
use crate::queue::Queue;
use crate::work::{Direction, Transfer};

/// The host reorders up to this many bytes itself, which is sooner done than compiling a kernel.
const SMALL: usize = 256 << 10;
/// The most device memory that a transfer borrows to reorder its elements.
const PIECE: usize = 64 << 20;

/// The allocation of an end in the memory of a GPU, or `None` for an end that the host can address.
pub(crate) type End<'a> = Option<&'a Allocation>;

/// Runs on `q` whatever that can reach, and the rest on the queue that made the array. It waits if the host has a part.
///
/// # Safety
/// The ends of the route must be valid, apart, where they are said to be, and borrowed: the target mutably.
pub(crate) unsafe fn copy(q: &Queue, label: &str, mut ends: [End; 2], mut route: Route) -> Result<()> {
    if let [None, Some(source)] = ends
        && let Some(mirror) = source.current_mirror()?
    {
        source.ensure_intact(&route.span(FROM))?;
        (ends[FROM], route.starts[FROM]) = (None, mirror.wrapping_add(route.starts[FROM].wrapping_sub(source.address)));
    }
    let queue = |allocation| queue_for(q, allocation);
    // SAFETY: as the caller promises. The buffer has room for the route, and each step waits for its use of it.
    unsafe {
        match ends {
            [None, None] => host::copy(q, label, route),
            [Some(to), None] => cross(queue(to), to, TO, route),
            [None, Some(from)] => cross(queue(from), from, FROM, route),
            [Some(to), Some(from)] if to.queue.shares_memory_with(&from.queue) => {
                device::copy(queue(to), [to, from], route)
            }
            [Some(_), Some(_)] => through_host(label, route, FROM, |inward, outward| {
                copy(q, label, [None, ends[FROM]], inward).and_then(|()| copy(q, label, [ends[TO], None], outward))
            }),
        }
    }
}

/// As [`copy`], for ends in one memory that may overlap.
///
/// # Safety
/// Both ends must be valid, where they are said to be, and borrowed mutably.
pub(super) unsafe fn copy_overlapping(q: &Queue, label: &str, end: End, route: Route) -> Result<()> {
    // SAFETY: as the caller promises. The buffer is new, and has room for the route.
    unsafe {
        let Some(allocation) = end else {
            return through_host(label, route, TO, |inward, outward| {
                host::copy(q, label, inward).and_then(|()| host::copy(q, label, outward))
            });
        };
        let buffer = Allocation::new(q, label, route.bytes(), false)?;
        let [inward, outward] = route.through(buffer.address, TO);
        device::copy(q, [&buffer, allocation], inward).and_then(|()| device::copy(q, [allocation, &buffer], outward))
    }
}

fn queue_for<'a>(q: &'a Queue, allocation: &'a Allocation) -> &'a Queue {
    if q.shares_memory_with(&allocation.queue) { q } else { &allocation.queue }
}

/// Gives `steps` the routes to and from a buffer on the host that has the order of one end.
fn through_host(label: &str, route: Route, like: usize, steps: impl FnOnce(Route, Route) -> Result<()>) -> Result<()> {
    let buffer = HostMemory::new(route.bytes(), false).ok_or_else(|| too_large(label, route.bytes(), "the host"))?;
    let [inward, outward] = route.through(buffer.start() as u64, like);
    steps(inward, outward)
}

/// A copy that has one end, `far`, in an allocation on a GPU, and the other on the host.
///
/// # Safety
/// As for [`copy`].
unsafe fn cross(q: &Queue, allocation: &Allocation, far: usize, route: Route) -> Result<()> {
    let near = 1 - far;
    let label = &*allocation.label;
    // SAFETY: each step is a part of the route, or has a buffer in place of one end. Those on the host wait.
    unsafe {
        if route.axes().is_empty() {
            return transfer(q, allocation, far, route);
        } else if !route.is_dense(near) || (route.is_dense(far) && route.bytes() <= SMALL) {
            return through_host(label, route, far, |inward, outward| match far {
                TO => host::copy(q, label, inward).and_then(|()| cross(q, allocation, far, outward)),
                _ => cross(q, allocation, far, inward).and_then(|()| host::copy(q, label, outward)),
            });
        }
        let buffer = match (route.bytes() <= PIECE).then(|| Allocation::new(q, label, route.bytes(), false)) {
            Some(Ok(buffer)) => buffer,
            Some(Err(error)) if error.kind() != ErrorKind::OutOfMemory => return Err(error),
            // In the end the pieces are single runs, which need no buffer.
            _ => {
                return route
                    .halves(route.slowest(near))
                    .into_iter()
                    .try_for_each(|half| cross(q, allocation, far, half));
            }
        };
        let [inward, outward] = route.through(buffer.address, near);
        match far {
            TO => transfer(q, &buffer, far, inward).and_then(|()| device::copy(q, [allocation, &buffer], outward)),
            _ => device::copy(q, [&buffer, allocation], inward).and_then(|()| transfer(q, &buffer, far, outward)),
        }
    }
}

/// Moves one run and waits, because the borrow of the host's end is about to end.
///
/// # Safety
/// As for [`cross`], and the route must have no axes.
unsafe fn transfer(q: &Queue, allocation: &Allocation, far: usize, route: Route) -> Result<()> {
    let direction = if far == TO { Direction::Upload } else { Direction::Download };
    allocation.acquire(q, far == TO)?;
    // The driver would not skip the transfer after a fault.
    q.backend().settle()?;
    if far == FROM {
        allocation.ensure_intact(&route.span(FROM))?;
    }
    // SAFETY: both ends stay borrowed until the fence.
    unsafe {
        q.transfer(
            &allocation.label,
            Transfer { direction, device: route.starts[far], host: route.starts[1 - far], bytes: route.run },
        )?
    };
    q.fence()
}
