//! Copies boxes of a local array to and from a buffer, one after another.

use super::neighbours::Cells;
use granum::__private::messages::{is_host, reshape, reshape_mut};
use granum::{Array, Element, Order, Queue, Result, View, kernel};
use std::array::from_fn;

/// The ends of fewer rows stay in the cache from one copy to the next, which then beat a kernel that must be compiled.
const MANY_ROWS: usize = 1 << 10;

pub struct Packing<const N: usize> {
    boxes: Vec<Placed<N>>,
    order: Order,
    /// With this a GPU does all the boxes in one launch. A CPU is faster with a copy for each.
    table: Option<Array<Placed<N>, 1>>,
    /// On a CPU, the boxes that are at the two ends of the same rows, and the others.
    opposite: Vec<[Placed<N>; 2]>,
    single: Vec<Placed<N>>,
    len: usize,
}

#[derive(Clone, Copy, Element)]
struct Placed<const N: usize> {
    /// In the local array.
    start: [usize; N],
    shape: [usize; N],
    /// In the buffer.
    first: usize,
    strides: [usize; N],
}

impl<const N: usize> Placed<N> {
    fn cells(&self) -> Cells<N> {
        from_fn(|axis| self.start[axis]..self.start[axis] + self.shape[axis])
    }
}

pub fn len_of<const N: usize>(cells: &Cells<N>) -> usize {
    cells.iter().map(ExactSizeIterator::len).product()
}

impl<const N: usize> Packing<N> {
    pub fn new<'a>(q: &Queue, label: &str, boxes: impl Iterator<Item = &'a Cells<N>>, order: Order) -> Result<Self> {
        let mut len = 0;
        let place = |cells: &Cells<N>| {
            let start = cells.each_ref().map(|range| range.start);
            let shape = cells.each_ref().map(|range| range.len());
            let faster = |axis: usize| if order == Order::Left { &shape[..axis] } else { &shape[axis + 1..] };
            let placed = Placed { start, shape, first: len, strides: from_fn(|axis| faster(axis).iter().product()) };
            len += len_of(cells);
            placed
        };
        let boxes: Vec<_> = boxes.map(place).collect();
        let table = (!is_host(q) && len > 0).then(|| Array::from_slice(q, label, [boxes.len()], &boxes)).transpose()?;
        let (opposite, single) = pair_up(&boxes, order);
        Ok(Packing { boxes, order, table, opposite, single, len })
    }

    /// The elements in the buffer.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn boxes(&self) -> impl Iterator<Item = Cells<N>> {
        self.boxes.iter().map(Placed::cells)
    }

    /// The boxes that take a copy each, and those that take a kernel for each pair. No kernel can write some enums.
    fn on_host<T: Element>(&self) -> (&[Placed<N>], &[[Placed<N>; 2]]) {
        if T::MAKEUP.holds_enum { (&self.boxes, &[]) } else { (&self.single, &self.opposite) }
    }

    pub fn pack<T: Element>(&self, q: &Queue, buffer: &mut Array<T, 1>, local: &View<T, N>) -> Result<()> {
        if let Some(table) = &self.table {
            return q.parallel_for("pack", 0..self.len, kernel!(|i| buffer[i] = local[locate(table, i)]));
        }
        let (single, opposite) = self.on_host::<T>();
        for [one, other] in opposite {
            let (before, after) = &mut buffer.split_at_mut(0, other.first);
            let len = len_of(&one.cells());
            let [to_one, to_other] = [&mut before.slice_mut(one.first..one.first + len), &mut after.slice_mut(..len)];
            let [mut to_one, mut to_other] = [to_one.reshape(one.shape), to_other.reshape(one.shape)];
            let [one, other] = [one, other].map(|placed| local.slice(placed.cells()));
            let both = kernel!(|at: [usize; N]| {
                to_one[at] = one[at];
                to_other[at] = other[at];
            });
            q.parallel_for("pack", one.indices(), both)?;
        }
        single.iter().try_for_each(|placed| {
            q.copy(&mut reshape_mut(buffer, placed.first, placed.shape, self.order), &local.slice(placed.cells()))
        })
    }

    pub fn unpack<T: Element>(&self, q: &Queue, local: &mut View<T, N>, buffer: &Array<T, 1>) -> Result<()> {
        if let Some(table) = &self.table {
            return q.parallel_for("unpack", 0..self.len, kernel!(|i| local[locate(table, i)] = buffer[i]));
        }
        let (single, opposite) = self.on_host::<T>();
        for &(mut pair) in opposite {
            pair.sort_by_key(|placed| placed.start[N - 1]);
            let [low, high] = pair.map(|placed| reshape(buffer, placed.first, placed.shape, self.order));
            let (before, after) = &mut local.split_at_mut(N - 1, pair[1].start[N - 1]);
            pair[1].start[N - 1] = 0;
            let [mut to_low, mut to_high] = [before.slice_mut(pair[0].cells()), after.slice_mut(pair[1].cells())];
            let both = kernel!(|at: [usize; N]| {
                to_low[at] = low[at];
                to_high[at] = high[at];
            });
            q.parallel_for("unpack", low.indices(), both)?;
        }
        single.iter().try_for_each(|placed| {
            q.copy(&mut local.slice_mut(placed.cells()), &reshape(buffer, placed.first, placed.shape, self.order))
        })
    }

    /// Does as `pack` and then `unpack` of `to`, without a buffer. The boxes of the two must have the same shapes, and
    /// no cell in common.
    pub fn copy<T: Element>(&self, q: &Queue, to: &Self, local: &mut View<T, N>) -> Result<()> {
        if let (Some(from), Some(to)) = (&self.table, &to.table) {
            return q.parallel_for("wrap", 0..self.len, kernel!(|i| local[locate(to, i)] = local[locate(from, i)]));
        }
        self.boxes.iter().zip(&to.boxes).try_for_each(|(from, to)| local.copy_within(from.cells(), to.cells()))
    }
}

/// The end of a row and the start of the next mostly share a line of the cache. So a face across the fastest axis costs
/// little more together with the opposite one. The first box of a pair comes first in the buffer.
fn pair_up<const N: usize>(boxes: &[Placed<N>], order: Order) -> (Vec<[Placed<N>; 2]>, Vec<Placed<N>>) {
    let mut opposite = Vec::new();
    let mut single = Vec::<Placed<N>>::new();
    for &placed in boxes {
        let is_large = order == Order::Right && placed.shape[..N - 1].iter().product::<usize>() >= MANY_ROWS;
        let is_opposite = |other: &Placed<N>| {
            let is_apart = other.start[N - 1].abs_diff(placed.start[N - 1]) >= placed.shape[N - 1];
            is_large && is_apart && other.shape == placed.shape && other.start[..N - 1] == placed.start[..N - 1]
        };
        match single.iter().position(is_opposite) {
            Some(position) => opposite.push([single.remove(position), placed]),
            None => single.push(placed),
        }
    }
    (opposite, single)
}

/// The cell that an element of the buffer stands for.
#[granum::device]
fn locate<const N: usize>(table: &View<Placed<N>, 1>, element: usize) -> [usize; N] {
    let placed = table[table.partition_point(|placed| placed.first <= element) - 1];
    from_fn(|axis| placed.start[axis] + (element - placed.first) / placed.strides[axis] % placed.shape[axis])
}
