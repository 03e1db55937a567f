//! What the formats write from and read into, one piece at a time.

use crate::description::Description;
use crate::element::{self, FileElement};
use granum::{Array, Result, Slice, SliceMut, View};
use std::{array::from_fn, ops::Range};

/// A box of an array's elements, and their order in a buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The indices on each axis.
    pub ranges: Vec<Range<usize>>,
    /// All the axes, from the slowest in the buffer to the fastest. Row-major order is `[0, 1, ..]`.
    pub axes: Vec<usize>,
}

impl Piece {
    /// The number of its elements.
    pub fn elements(&self) -> usize {
        self.ranges.iter().map(Range::len).product()
    }
}

/// An array that can be written to a file: a view, an array or a slice, or a reference to one.
///
/// Implement it for data that lies elsewhere, or is computed on demand. `granum-mpi` does so for distributed arrays.
pub trait Source {
    /// Its type and shape.
    fn describe(&self) -> Description;

    /// Fills `bytes` with the elements of a piece, as little-endian numbers without gaps.
    ///
    /// # Panics
    /// It may, if the piece does not lie in the array or `bytes` has another size.
    fn read_piece(&self, piece: &Piece, bytes: &mut [u8]) -> Result<()>;
}

/// An array that a file can be read into: a mutable view, array or slice.
///
/// It is a [`Source`] too, because a file may keep the components of an element apart.
pub trait Sink: Source {
    /// Sets the elements of a piece. This is the reverse of [`read_piece`](Source::read_piece).
    fn write_piece(&mut self, piece: &Piece, bytes: &[u8]) -> Result<()>;
}

fn ranges_and_axes<const N: usize>(piece: &Piece) -> ([Range<usize>; N], [usize; N]) {
    (from_fn(|axis| piece.ranges[axis].clone()), from_fn(|axis| piece.axes[axis]))
}

impl<T: FileElement, const N: usize> Source for View<T, N> {
    fn describe(&self) -> Description {
        Description::of::<T>(&self.shape())
    }

    fn read_piece(&self, piece: &Piece, bytes: &mut [u8]) -> Result<()> {
        let (ranges, axes) = ranges_and_axes::<N>(piece);
        element::encode(&self.slice(ranges).permuted(axes).to_vec()?, bytes);
        Ok(())
    }
}

impl<T: FileElement, const N: usize> Sink for View<T, N> {
    fn write_piece(&mut self, piece: &Piece, bytes: &[u8]) -> Result<()> {
        let (ranges, axes) = ranges_and_axes::<N>(piece);
        self.slice_mut(ranges).permute(axes).copy_from_slice(&element::decode(bytes))
    }
}

/// Implements a trait for a type that dereferences to one that has it.
macro_rules! forward {
    (Source for $ty:ty where $($generics:tt)*) => {
        impl<$($generics)*> Source for $ty {
            fn describe(&self) -> Description {
                (**self).describe()
            }

            fn read_piece(&self, piece: &Piece, bytes: &mut [u8]) -> Result<()> {
                (**self).read_piece(piece, bytes)
            }
        }
    };
    (Sink for $ty:ty where $($generics:tt)*) => {
        impl<$($generics)*> Sink for $ty {
            fn write_piece(&mut self, piece: &Piece, bytes: &[u8]) -> Result<()> {
                (**self).write_piece(piece, bytes)
            }
        }
    };
}

forward!(Source for Array<T, N> where T: FileElement, const N: usize);
forward!(Source for Slice<'_, T, N> where T: FileElement, const N: usize);
forward!(Source for SliceMut<'_, T, N> where T: FileElement, const N: usize);
forward!(Source for &S where S: Source + ?Sized);
forward!(Source for &mut S where S: Source + ?Sized);
forward!(Sink for Array<T, N> where T: FileElement, const N: usize);
forward!(Sink for SliceMut<'_, T, N> where T: FileElement, const N: usize);
forward!(Sink for &mut S where S: Sink + ?Sized);
