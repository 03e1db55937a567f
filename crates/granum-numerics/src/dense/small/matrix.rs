//! What can serve as a small matrix, and products of those.

use super::Workers;
use crate::dense::arithmetic::{multiply_add, one, zero};
use crate::scalar::Scalar;
use granum::{Array, Element, Scratch, Slice, SliceMut, View, device};

/// What a [`Matrix`] can hold: a [`Scalar`], or the `u32` of a pivot.
pub trait Entry: Element {}

impl<T: Scalar> Entry for T {}
impl Entry for u32 {}

/// An array of rows `[[T; COLUMNS]; ROWS]`, or a `View`, an `Array`, scratch or a slice of rank 2. `[T; ROWS]` and those
/// of rank 1 have one column.
#[device]
pub trait Matrix {
    /// The type of its entries.
    type Entry: Entry;

    /// The number of rows.
    fn rows(&self) -> usize;
    /// The number of columns.
    fn columns(&self) -> usize;
    /// Reads an entry.
    fn at(&self, row: usize, column: usize) -> Self::Entry;
}

/// A [`Matrix`] that can be written.
#[device]
pub trait MatrixMut: Matrix {
    /// Writes an entry.
    fn put(&mut self, row: usize, column: usize, value: Self::Entry);
}

#[device]
impl<T: Entry, const ROWS: usize, const COLUMNS: usize> Matrix for [[T; COLUMNS]; ROWS] {
    type Entry = T;

    fn rows(&self) -> usize {
        ROWS
    }

    fn columns(&self) -> usize {
        COLUMNS
    }

    fn at(&self, row: usize, column: usize) -> T {
        self[row][column]
    }
}

#[device]
impl<T: Entry, const ROWS: usize, const COLUMNS: usize> MatrixMut for [[T; COLUMNS]; ROWS] {
    fn put(&mut self, row: usize, column: usize, value: T) {
        self[row][column] = value;
    }
}

#[device]
impl<T: Entry, const ROWS: usize> Matrix for [T; ROWS] {
    type Entry = T;

    fn rows(&self) -> usize {
        ROWS
    }

    fn columns(&self) -> usize {
        1
    }

    fn at(&self, row: usize, _: usize) -> T {
        self[row]
    }
}

#[device]
impl<T: Entry, const ROWS: usize> MatrixMut for [T; ROWS] {
    fn put(&mut self, row: usize, _: usize, value: T) {
        self[row] = value;
    }
}

/// Those of `row` and `column` that a view of this rank has.
#[device]
fn position<const RANK: usize>(row: usize, column: usize) -> [usize; RANK] {
    assert!(RANK == 1 || RANK == 2, "a small matrix has the rank 1 or 2; slice the view");
    std::array::from_fn(|axis| if axis == 0 { row } else { column })
}

#[device]
impl<T: Entry, const RANK: usize> Matrix for View<T, RANK> {
    type Entry = T;

    fn rows(&self) -> usize {
        self.extent(0)
    }

    fn columns(&self) -> usize {
        if RANK == 1 { 1 } else { self.extent(RANK - 1) }
    }

    fn at(&self, row: usize, column: usize) -> T {
        self[position::<RANK>(row, column)]
    }
}

#[device]
impl<T: Entry, const RANK: usize> MatrixMut for View<T, RANK> {
    fn put(&mut self, row: usize, column: usize, value: T) {
        self[position::<RANK>(row, column)] = value;
    }
}

/// For what dereferences to a view.
macro_rules! readable {
    ($($owner:ty),*) => {$(
        #[device]
        impl<T: Entry, const RANK: usize> Matrix for $owner {
            type Entry = T;

            fn rows(&self) -> usize {
                (**self).rows()
            }

            fn columns(&self) -> usize {
                (**self).columns()
            }

            fn at(&self, row: usize, column: usize) -> T {
                (**self).at(row, column)
            }
        }
    )*};
}

macro_rules! writable {
    ($($owner:ty),*) => {$(
        #[device]
        impl<T: Entry, const RANK: usize> MatrixMut for $owner {
            fn put(&mut self, row: usize, column: usize, value: T) {
                (**self).put(row, column, value);
            }
        }
    )*};
}

readable!(Array<T, RANK>, Scratch<T, RANK>, SliceMut<'_, T, RANK>, Slice<'_, T, RANK>);
writable!(Array<T, RANK>, Scratch<T, RANK>, SliceMut<'_, T, RANK>);

#[device]
#[track_caller]
pub(super) fn assert_shape(a: &(impl Matrix + ?Sized), needed_rows: usize, needed_columns: usize) {
    let rows = a.rows();
    let columns = a.columns();
    assert!(
        rows == needed_rows && columns == needed_columns,
        "a small matrix is {rows} x {columns}, but must be {needed_rows} x {needed_columns}; slice it to that shape"
    );
}

#[device]
pub(super) fn exchange(a: &mut (impl MatrixMut + ?Sized), [i, j]: [usize; 2], [k, l]: [usize; 2]) {
    let old = a.at(i, j);
    let other = a.at(k, l);
    a.put(i, j, other);
    a.put(k, l, old);
}

/// `c = alpha * a * b + beta * c`. If `beta` is zero, `c` is not read.
#[device]
pub fn gemm<T: Scalar>(
    by: impl Workers,
    c: &mut (impl MatrixMut<Entry = T> + ?Sized),
    alpha: T,
    a: &(impl Matrix<Entry = T> + ?Sized),
    b: &(impl Matrix<Entry = T> + ?Sized),
    beta: T,
) {
    assert_shape(b, a.columns(), b.columns());
    assert_shape(c, a.rows(), b.columns());
    by.share_block(0..a.rows(), 0..b.columns(), |i, j| {
        let mut sum = zero::<T>();
        by.each(0..a.columns(), |k| sum = multiply_add(a.at(i, k), b.at(k, j), sum));
        let new = if alpha == one::<T>() && !sum.has_finite_parts() { sum } else { alpha * sum };
        let entry = if beta == zero::<T>() { new } else { multiply_add(beta, c.at(i, j), new) };
        c.put(i, j, entry);
    });
}

/// `c = a * b`.
#[device]
pub fn product<T: Scalar>(
    by: impl Workers,
    c: &mut (impl MatrixMut<Entry = T> + ?Sized),
    a: &(impl Matrix<Entry = T> + ?Sized),
    b: &(impl Matrix<Entry = T> + ?Sized),
) {
    gemm(by, c, one::<T>(), a, b, zero::<T>());
}

/// `c = aᴴ * b`, which for real numbers is `aᵀ * b`.
#[device]
pub fn adjoint_product<T: Scalar>(
    by: impl Workers,
    c: &mut (impl MatrixMut<Entry = T> + ?Sized),
    a: &(impl Matrix<Entry = T> + ?Sized),
    b: &(impl Matrix<Entry = T> + ?Sized),
) {
    assert_shape(b, a.rows(), b.columns());
    assert_shape(c, a.columns(), b.columns());
    by.share_block(0..a.columns(), 0..b.columns(), |i, j| {
        let mut sum = zero::<T>();
        by.each(0..a.rows(), |k| sum = multiply_add(a.at(k, i).conjugate(), b.at(k, j), sum));
        c.put(i, j, sum);
    });
}
