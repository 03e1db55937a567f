//! Transforms along one axis, of which all others are made.
//!
//! A *line* is the run of elements along that axis. The engines see views of rank 4, whatever the caller's rank is, so
//! each is compiled once. The last axis is transformed. The other three are the *batch*, from the slowest in memory to
//! the fastest.

use granum::{Result, prelude::*};
use num_complex::Complex;
use std::array;
use std::cmp::Reverse;
use std::ops::Range;

/// The axis that is transformed.
pub const ALONG: usize = 3;
/// The axis that leads to the nearest line.
pub const ACROSS: usize = 2;

/// Three axes of a batch, and then the one that is transformed.
pub type Lines<E> = View<E, 4>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Inverse,
}

/// What transforms lines, and multiplies the results by `scale`. No view is empty, and their shapes agree.
pub trait LineEngine<T: Real>: Send {
    /// Without `from`, this works in place.
    fn complex(
        &mut self,
        to: &mut Lines<Complex<T>>,
        from: Option<&Lines<Complex<T>>>,
        direction: Direction,
        scale: T,
    ) -> Result<()>;

    fn real_forward(&mut self, spectrum: &mut Lines<Complex<T>>, signal: &Lines<T>, scale: T) -> Result<()>;

    fn real_inverse(&mut self, signal: &mut Lines<T>, spectrum: &Lines<Complex<T>>, scale: T) -> Result<()>;
}

/// Whether the queue's arrays are in the host's memory. Only the CPU's devices have no fixed number of lanes.
pub fn is_host(q: &Queue) -> bool {
    q.device().limits().lanes.is_none()
}

/// The size of a stride, which may be negative.
pub fn distance(stride: usize) -> usize {
    stride.cast_signed().unsigned_abs()
}

/// The axes, from the slowest in memory to the fastest.
pub fn memory_order<const N: usize>(strides: [usize; N]) -> [usize; N] {
    let mut axes = array::from_fn(|axis| axis);
    axes.sort_by_key(|&axis| Reverse(distance(strides[axis])));
    axes
}

/// The shape of the same batch, with lines of another length.
pub fn with_length<E: Element>(lines: &Lines<E>, length: usize) -> [usize; 4] {
    let [a, b, c, _] = lines.shape();
    [a, b, c, length]
}

/// Whether an element is nearer to that of the next line than to the next of its own.
pub fn is_interleaved<E: Element>(lines: &Lines<E>) -> bool {
    let strides = lines.strides();
    lines.extent(ACROSS) > 1 && distance(strides[ACROSS]) < distance(strides[ALONG])
}

/// Some of a view's lines: all, unless its batch has more than three axes.
pub struct Piece<const N: usize> {
    /// The axes on which the piece has one index, then those of its batch, and then the one that is transformed.
    order: [usize; N],
    /// Those indices.
    fixed: Vec<usize>,
}

impl<const N: usize> Piece<N> {
    /// Pieces that cover a view, and any other whose shape differs only on `axis`.
    pub fn all<E: Element>(view: &View<E, N>, axis: usize) -> impl Iterator<Item = Self> + use<E, N> {
        let shape = view.shape();
        let mut batch: Vec<_> = memory_order(view.strides()).into_iter().filter(|&other| other != axis).collect();
        batch.sort_by_key(|&other| shape[other] > 1);
        // The fastest axis stays, for the sake of memory, and so do the two longest others, for that of few pieces.
        let mut order = Vec::new();
        while batch.len() > ALONG {
            let shortest = (0..batch.len() - 1).min_by_key(|&k| shape[batch[k]]).unwrap_or(0);
            order.push(batch.remove(shortest));
        }
        let extents: Vec<_> = order.iter().map(|&other| shape[other]).collect();
        order.extend(batch);
        order.push(axis);
        let order = array::from_fn(|k| order[k]);
        (0..extents.iter().product()).map(move |mut number: usize| {
            let digit = |&extent: &usize| {
                let index = number % extent;
                number /= extent;
                index
            };
            Piece { order, fixed: extents.iter().map(digit).collect() }
        })
    }

    pub fn read<E: Element, R>(&self, view: &View<E, N>, work: impl FnOnce(&Lines<E>) -> R) -> R {
        let (ranges, shape) = self.selection(view.shape());
        work(&view.permuted(self.order).slice::<_, N>(ranges).reshaped(shape))
    }

    pub fn write<E: Element, R>(&self, view: &mut View<E, N>, work: impl FnOnce(&mut Lines<E>) -> R) -> R {
        let (ranges, shape) = self.selection(view.shape());
        work(&mut view.permute(self.order).slice_mut::<_, N>(ranges).reshape(shape))
    }

    /// What to take of the permuted view, and its shape as lines.
    fn selection(&self, shape: [usize; N]) -> ([Range<usize>; N], [usize; 4]) {
        let range = |k: usize| self.fixed.get(k).map_or(0..shape[self.order[k]], |&index| index..index + 1);
        let extent = |k: usize| (N + k).checked_sub(4).map_or(1, |k| shape[self.order[k]]);
        (array::from_fn(range), array::from_fn(extent))
    }
}
