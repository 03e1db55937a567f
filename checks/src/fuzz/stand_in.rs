//! Arrays and teams in plain Rust, with as much of Granum's interface as generated kernels use.

use granum::{Queue, Result};
use std::ops::{Deref, DerefMut, Index, IndexMut, Range, RangeFull};

pub trait DeviceType {}

impl<T> DeviceType for T {}

/// Row-major.
#[derive(Clone)]
pub struct View<T, const N: usize> {
    shape: [usize; N],
    values: Vec<T>,
}

/// It is a type of its own, as Granum's is, so that a method call finds the same traits on both.
#[derive(Clone)]
pub struct Array<T, const N: usize>(View<T, N>);

impl<T: Copy, const N: usize> Array<T, N> {
    pub fn from_slice(_: &Queue, _label: &str, shape: [usize; N], values: &[T]) -> Result<Self> {
        Ok(Array(View { shape, values: values.to_vec() }))
    }
}

impl<T, const N: usize> Deref for Array<T, N> {
    type Target = View<T, N>;

    fn deref(&self) -> &View<T, N> {
        &self.0
    }
}

impl<T, const N: usize> DerefMut for Array<T, N> {
    fn deref_mut(&mut self) -> &mut View<T, N> {
        &mut self.0
    }
}

impl<T: Copy, const N: usize> View<T, N> {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.values.iter()
    }

    pub fn to_vec(&self) -> Result<Vec<T>> {
        Ok(self.values.clone())
    }
}

impl<T: Copy> View<T, 1> {
    pub fn slice(&self, range: Range<usize>) -> Self {
        View { shape: [range.len()], values: self.values[range].to_vec() }
    }
}

impl<T: Copy> View<T, 2> {
    pub fn slice(&self, (row, _): (usize, RangeFull)) -> View<T, 1> {
        View { shape: [self.shape[1]], values: self.row(row).to_vec() }
    }

    fn row(&self, row: usize) -> &[T] {
        &self.values[row * self.shape[1]..][..self.shape[1]]
    }
}

impl View<u32, 1> {
    pub fn atomic_add(&mut self, at: usize, value: u32) {
        self[at] = self[at].wrapping_add(value);
    }
}

impl<T> Index<usize> for View<T, 1> {
    type Output = T;

    fn index(&self, at: usize) -> &T {
        &self.values[at]
    }
}

impl<T> IndexMut<usize> for View<T, 1> {
    fn index_mut(&mut self, at: usize) -> &mut T {
        &mut self.values[at]
    }
}

impl<T: Copy> Index<[usize; 2]> for View<T, 2> {
    type Output = T;

    fn index(&self, [row, column]: [usize; 2]) -> &T {
        &self.row(row)[column]
    }
}

impl<T: Copy> IndexMut<[usize; 2]> for View<T, 2> {
    fn index_mut(&mut self, [row, column]: [usize; 2]) -> &mut T {
        &mut self.values[row * self.shape[1]..][..self.shape[1]][column]
    }
}

/// A team of one thread. Generated kernels cannot tell the size of theirs.
pub struct Team;

pub struct Nested(Range<usize>);

pub fn simd(range: Range<usize>) -> Nested {
    Nested(range)
}

impl Team {
    pub fn threads(&self, range: Range<usize>) -> Nested {
        Nested(range)
    }

    pub fn lanes(&self, range: Range<usize>) -> Nested {
        Nested(range)
    }

    pub fn all(&self, range: Range<usize>) -> Nested {
        Nested(range)
    }

    pub fn single<T>(&self, body: impl FnOnce() -> T) -> T {
        body()
    }

    pub fn barrier(&self) {}

    pub fn scratch<T: Copy + Default, const N: usize>(&self, shape: [usize; N]) -> View<T, N> {
        View { shape, values: vec![T::default(); shape.iter().product()] }
    }
}

pub struct Sum;

impl Nested {
    pub fn for_each(self, body: impl FnMut(usize)) {
        self.0.for_each(body);
    }

    pub fn sum<T: std::iter::Sum>(self, body: impl FnMut(usize) -> T) -> T {
        self.0.map(body).sum()
    }

    pub fn any(self, mut body: impl FnMut(usize) -> bool) -> bool {
        self.0.fold(false, |any, at| any | body(at))
    }

    pub fn scan(self, _: Sum, mut input: impl FnMut(usize) -> u64, mut output: impl FnMut(usize, u64)) -> u64 {
        self.0.fold(0, |before, at| {
            let value = input(at);
            output(at, before);
            before.wrapping_add(value)
        })
    }
}
