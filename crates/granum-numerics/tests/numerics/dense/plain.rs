//! Matrices in plain Rust, and their copies on a device in several layouts.

use crate::support::*;
use granum::{Result, prelude::*};
use granum_numerics::{Complex, Scalar};

pub type C64 = Complex<f64>;

#[derive(Clone, Debug, PartialEq)]
pub struct Plain<T> {
    pub shape: [usize; 2],
    /// Row-major.
    pub entries: Vec<T>,
}

impl<T: Scalar> Plain<T> {
    pub fn from_fn([rows, columns]: [usize; 2], entry: impl Fn(usize, usize) -> T) -> Self {
        Self { shape: [rows, columns], entries: (0..rows * columns).map(|k| entry(k / columns, k % columns)).collect() }
    }

    pub fn random(seed: u64, shape: [usize; 2]) -> Self {
        Self { shape, entries: random(seed, shape[0] * shape[1]) }
    }

    pub fn identity(n: usize) -> Self {
        Self::from_fn([n, n], |i, j| T::from_f64(f64::from(i == j)))
    }

    pub fn of(view: &View<T, 2>) -> Result<Self> {
        Ok(Self { shape: view.shape(), entries: view.to_vec()? })
    }

    pub fn at(&self, i: usize, j: usize) -> T {
        self.entries[i * self.shape[1] + j]
    }

    pub fn map(&self, change: impl Fn(usize, usize, T) -> T) -> Self {
        Self::from_fn(self.shape, |i, j| change(i, j, self.at(i, j)))
    }

    /// With zeros in the other places.
    pub fn keep(&self, stays: impl Fn(usize, usize) -> bool) -> Self {
        self.map(|i, j, value| if stays(i, j) { value } else { T::from_f64(0.0) })
    }

    pub fn transposed(&self) -> Self {
        Self::from_fn([self.shape[1], self.shape[0]], |i, j| self.at(j, i))
    }

    pub fn adjoint(&self) -> Self {
        self.transposed().map(|_, _, value| value.conjugate())
    }

    pub fn times(&self, other: &Self) -> Self {
        assert_eq!(self.shape[1], other.shape[0]);
        let entry = |i, j| (0..self.shape[1]).fold(T::from_f64(0.0), |sum, k| sum + self.at(i, k) * other.at(k, j));
        Self::from_fn([self.shape[0], other.shape[1]], entry)
    }

    #[track_caller]
    pub fn assert_near(&self, expected: &Self) {
        assert_eq!(self.shape, expected.shape);
        assert_close(&self.entries, &expected.entries, 500.0 * T::ROUNDING);
    }

    pub fn on(&self, q: &Queue, layout: Layout) -> Result<Stored<T>> {
        let [rows, columns] = self.shape;
        let shape = match layout {
            Layout::Rows => row_major([rows, columns + 3]),
            Layout::Columns => column_major([rows + 3, columns]),
            Layout::Scattered => row_major([rows, 2 * columns]),
        };
        let mut array = Array::zeros(q, "a", shape)?;
        array.host_mut()?.iter_mut().for_each(|entry| *entry = T::from_f64(f64::NAN));
        let mut stored = Stored { array, layout, shape: self.shape };
        stored.view().copy_from_slice(&self.entries)?;
        Ok(stored)
    }
}

/// Each leaves gaps, which hold NaN.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    Rows,
    Columns,
    /// The rows are reversed, and every second column is used.
    Scattered,
}

pub struct Stored<T: Scalar> {
    array: Array<T, 2>,
    layout: Layout,
    shape: [usize; 2],
}

impl<T: Scalar> Stored<T> {
    pub fn view(&mut self) -> SliceMut<'_, T, 2> {
        let [rows, columns] = self.shape;
        match self.layout {
            Layout::Scattered => self.array.slice_mut(((0..rows).rev(), (0..2 * columns).step_by(2))),
            _ => self.array.slice_mut((..rows, ..columns)),
        }
    }

    pub fn plain(&mut self) -> Result<Plain<T>> {
        Plain::of(&self.view())
    }
}

/// Runs `test` on `serial` and on each device, and compares what it returns.
pub fn assert_same_everywhere<R: PartialEq + std::fmt::Debug>(test: impl Fn(&Queue) -> Result<R>) {
    let serial = Queue::new(&"serial".parse().unwrap()).unwrap();
    let expected = test(&serial).unwrap();
    each_device(|q| {
        assert!(q.device() == serial.device() || test(q)? == expected, "the results differ from those of `serial`");
        Ok(())
    });
}
