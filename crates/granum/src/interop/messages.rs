//! What `granum-mpi` needs beyond the public API, to turn views into messages.

pub use crate::algorithm::scan::{Lent, is_exact};
use crate::array::layout::{checked_len, dense_strides};
use crate::array::raw::{Raw, Space};
use crate::array::{Array, Slice, SliceMut, View};
use crate::device::Device;
use crate::error::Result;
use crate::language::{Body, Element, Kernel};
use crate::order::Order;
use crate::policy::Policy;
use crate::queue::Queue;
use crate::reducer::Reducer;
use crate::reducer::exact::sums;
use crate::sync::lock;
use granum_ir::source::stored::Part;
use std::hash::{Hash, Hasher};
use std::sync::Mutex;

/// Hashes where the scalars of an element lie and what its tags mean. Types that agree have the same valid bits.
pub fn hash_layout<T: Element>(hasher: &mut impl Hasher) {
    if T::MAKEUP.holds_enum {
        Part::of(&T::stored_type(), 0).hash(hasher);
    } else {
        T::scalars(0, &mut |offset, scalar| (offset, scalar).hash(hasher));
    }
}

/// The device that [`Queue::auto`] gives to this rank of a node.
pub fn device_of_rank(local_rank: usize) -> Result<Device> {
    Device::of_rank(local_rank)
}

/// The device's name without its number.
pub fn family(device: &Device) -> &'static str {
    device.family()
}

/// Whether the queue's kernels run on the host, in its memory.
pub fn is_host(q: &Queue) -> bool {
    q.is_host()
}

/// Must come before MPI writes the view in the host's memory, so that a tape can tell.
pub fn begin_write<T: Element, const N: usize>(view: &mut View<T, N>) -> Result<()> {
    view.raw.begin_write()
}

/// The queue that made the array, or `None` if the elements are in the host's memory.
pub fn far_queue<T: Element, const N: usize>(view: &View<T, N>) -> Option<&Queue> {
    Some(view.queue()).filter(|q| view.raw.space == Space::Device && !q.is_host())
}

/// # Safety
/// No element may be read before it is written.
pub unsafe fn unwritten<T: Element>(q: &Queue, label: &str, len: usize) -> Result<Array<T, 1>> {
    Array::unwritten(q, label, [len])
}

/// As [`unwritten`], in memory that MPI can map into the other processes of the node. The array may belong to another
/// queue of the device.
///
/// # Safety
/// No element may be read before it is written.
pub unsafe fn unwritten_shareable<T: Element>(q: &Queue, label: &str, len: usize) -> Result<Array<T, 1>> {
    Array::unwritten(&shareable_queue(q)?, label, [len])
}

fn shareable_queue(q: &Queue) -> Result<Queue> {
    static QUEUES: Mutex<Vec<Queue>> = Mutex::new(Vec::new());
    let device = q.device();
    device.refuse_inherited()?;
    let mut queues = lock(&QUEUES);
    if let Some(known) = queues.iter().find(|known| known.device() == device) {
        return Ok(known.clone());
    }
    // SAFETY: nothing else opens such a queue, and the list has none of this device.
    let Some(backend) = unsafe { device.open_shareable() }? else { return Ok(q.clone()) };
    Ok(queues.push_mut(Queue::on(device, backend)).clone())
}

/// As [`Array::host_mut`], without the transfer of the old elements.
///
/// # Safety
/// No element may be read before it is written again.
pub unsafe fn overwrite_on_host<T: Element>(array: &mut Array<T, 1>) -> Result<*mut T> {
    array.allocation().begin_on_host().map(|address| address as *mut T)
}

/// The elements of `line` from `first` on, as a box without gaps.
///
/// # Panics
/// If they are not all there.
pub fn reshape<T: Element, const N: usize>(
    line: &Array<T, 1>,
    first: usize,
    shape: [usize; N],
    order: Order,
) -> Slice<'_, T, N> {
    Slice::new(reshaped(line, first, shape, order))
}

/// As [`reshape`], but mutably.
pub fn reshape_mut<T: Element, const N: usize>(
    line: &mut Array<T, 1>,
    first: usize,
    shape: [usize; N],
    order: Order,
) -> SliceMut<'_, T, N> {
    SliceMut::new(reshaped(line, first, shape, order))
}

fn reshaped<T: Element, const N: usize>(
    line: &Array<T, 1>,
    first: usize,
    shape: [usize; N],
    order: Order,
) -> Raw<T, N> {
    let len = checked_len(&shape).expect("the shape is that of a view");
    let Raw { start, origin, space, .. } = line.slice(first..).slice(..len).raw;
    Raw { start, shape, strides: dense_strides(shape, order), origin, space }
}

/// As [`Queue::parallel_reduce`], but gives the words of the exact sums apart, for [`round`].
pub fn reduce_unrounded<P: Policy, T: Element>(
    q: &Queue,
    label: &str,
    policy: P,
    reducer: impl Reducer<T>,
    kernel: Kernel<P::Index, T, impl Body<P::Index, T>>,
) -> Result<(T, Vec<u64>)> {
    q.reduce_unrounded(label, policy, reducer, kernel)
}

/// The join of some results of [`reduce_unrounded`]: `value` is that of their values, and `parts` are their sums.
pub fn round<'a, T>(reducer: &impl Reducer<T>, value: T, parts: impl Iterator<Item = &'a [u64]>) -> T {
    let mut total = sums::empty(reducer);
    parts.for_each(|part| sums::merge(reducer, &mut total, part));
    sums::round(reducer, &mut total, value)
}
