//! Copies boxes of a local array to and from a buffer, one after another.

use super::neighbours::Cells;
use granum::__private::messages::{is_host, reshape, reshape_mut};
use granum::{Array, Element, Order, Queue, Result, View, kernel};
use std::array::from_fn;

pub struct Packing<const N: usize> {
    boxes: Vec<Placed<N>>,
    order: Order,
    /// With this a GPU does all the boxes in one launch. A CPU is faster with a copy for each.
    table: Option<Array<Placed<N>, 1>>,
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
        Ok(Packing { boxes, order, table, len })
    }

    /// The elements in the buffer.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn pack<T: Element>(&self, q: &Queue, buffer: &mut Array<T, 1>, local: &View<T, N>) -> Result<()> {
        match &self.table {
            Some(table) => q.parallel_for("pack", 0..self.len, kernel!(|i| buffer[i] = local[locate(table, i)])),
            None => self.boxes.iter().try_for_each(|placed| {
                q.copy(&mut reshape_mut(buffer, placed.first, placed.shape, self.order), &local.slice(placed.cells()))
            }),
        }
    }

    pub fn unpack<T: Element>(&self, q: &Queue, local: &mut View<T, N>, buffer: &Array<T, 1>) -> Result<()> {
        match &self.table {
            Some(table) => q.parallel_for("unpack", 0..self.len, kernel!(|i| local[locate(table, i)] = buffer[i])),
            None => self.boxes.iter().try_for_each(|placed| {
                q.copy(&mut local.slice_mut(placed.cells()), &reshape(buffer, placed.first, placed.shape, self.order))
            }),
        }
    }

    /// Does as `pack` and then `unpack` of `to`, without a buffer. The boxes of the two must have the same shapes, and no
    /// cell in common.
    pub fn copy<T: Element>(&self, q: &Queue, to: &Self, local: &mut View<T, N>) -> Result<()> {
        if let (Some(from), Some(to)) = (&self.table, &to.table) {
            return q.parallel_for("wrap", 0..self.len, kernel!(|i| local[locate(to, i)] = local[locate(from, i)]));
        }
        self.boxes.iter().zip(&to.boxes).try_for_each(|(from, to)| local.copy_within(from.cells(), to.cells()))
    }
}

/// The cell that an element of the buffer stands for.
#[granum::device]
fn locate<const N: usize>(table: &View<Placed<N>, 1>, element: usize) -> [usize; N] {
    let placed = table[table.partition_point(|placed| placed.first <= element) - 1];
    from_fn(|axis| placed.start[axis] + (element - placed.first) / placed.strides[axis] % placed.shape[axis])
}
