//! The methods of vectors and matrices, apart from those that solve systems.

use super::operators::nth_entry_marked_granum_device;
use super::unrolled::*;
use crate::language::standard::intrinsic::*;
use crate::language::standard::iterator::sources::untrusted_marked_granum_device;
use crate::language::{Number, Real};
use granum_macros::kernel_std;
use nalgebra::iter::{MatrixIter, MatrixIterMut};
use nalgebra::{ArrayStorage, Const, Field, Matrix3, RealField, SMatrix, SVector, SimdPartialOrd, Vector2, Vector3};
use num_traits::{One, Zero};
use std::ops::Neg;

/// The entry that `keeps` prefers to each later one.
#[kernel_std]
fn extreme<T: Number, const R: usize, const C: usize>(matrix: &SMatrix<T, R, C>, keeps: impl Fn(T, T) -> bool) -> T {
    let mut best = T::ZERO;
    each_position::<R, C>(|row, column| {
        let entry = at(matrix, row, column);
        best = if row + column > 0 && keeps(best, entry) { best } else { entry };
    });
    best
}

#[kernel_std]
impl<T: Number, const R: usize, const C: usize> MatrixTwins<T, R, C> for SMatrix<T, R, C> {
    fn nrows(&self) -> usize {
        R
    }

    fn ncols(&self) -> usize {
        C
    }

    fn shape(&self) -> (usize, usize) {
        (R, C)
    }

    fn len(&self) -> usize {
        R * C
    }

    fn clone_owned(&self) -> Self {
        *self
    }

    fn into_owned(self) -> Self {
        self
    }

    fn iter(&self) -> MatrixIter<'_, T, Const<R>, Const<C>, ArrayStorage<T, R, C>> {
        recast(untrusted(R * C, move |position| nth_entry::<_, &T, R, C>(&self.data.0, position)))
    }

    fn iter_mut(&mut self) -> MatrixIterMut<'_, T, Const<R>, Const<C>, ArrayStorage<T, R, C>> {
        let columns: &() = recast(&mut self.data.0);
        recast(untrusted(R * C, move |position| nth_entry::<_, &T, R, C>(columns, position)))
    }

    fn map<U: Number, F: FnMut(T) -> U>(&self, mut function: F) -> SMatrix<U, R, C> {
        build(|row, column| function(at(self, row, column)))
    }

    #[portable]
    fn cast<U: Number>(self) -> SMatrix<U, R, C> {
        self.map(|entry| cast_like(entry, U::ZERO))
    }

    fn zip_map<S: Number, U: Number, F: FnMut(T, S) -> U>(
        &self,
        other: &SMatrix<S, R, C>,
        mut function: F,
    ) -> SMatrix<U, R, C> {
        build(|row, column| function(at(self, row, column), at(other, row, column)))
    }

    fn fold<A>(&self, start: A, mut step: impl FnMut(A, T) -> A) -> A {
        folded::<A, C>(start, |total, column| folded::<A, R>(total, |total, row| step(total, at(self, row, column))))
    }

    fn fill(&mut self, value: T) {
        *self = build(|_, _| value);
    }

    fn transpose(&self) -> SMatrix<T, C, R> {
        build(|row, column| at(self, column, row))
    }

    #[inherit_overflow_checks]
    fn add_scalar(&self, addend: T) -> Self {
        self.map(|entry| entry + addend)
    }

    #[inherit_overflow_checks]
    fn component_mul(&self, other: &Self) -> Self {
        self.zip_map(other, |a, b| a * b)
    }

    fn component_div(&self, other: &Self) -> Self {
        self.zip_map(other, |a, b| a / b)
    }
}

#[kernel_std]
impl<T: Number + Zero + One, const R: usize, const C: usize> MatrixSumTwins<T, R, C> for SMatrix<T, R, C> {
    #[inherit_overflow_checks]
    fn sum(&self) -> T {
        self.fold(T::ZERO, |total, entry| total + entry)
    }

    #[inherit_overflow_checks]
    fn product(&self) -> T {
        self.fold(T::ONE, |total, entry| total * entry)
    }

    fn min(&self) -> T
    where
        T: SimdPartialOrd,
    {
        extreme(self, |best, entry| best <= entry)
    }

    fn max(&self) -> T
    where
        T: SimdPartialOrd,
    {
        extreme(self, |best, entry| best >= entry)
    }

    #[inherit_overflow_checks]
    fn dot(&self, other: &Self) -> T {
        if C == 1 {
            return column_dot(&self.data.0[0], &other.data.0[0]);
        }
        folded::<T, C>(T::ZERO, |total, column| {
            sum_in_lanes::<T, R>(total, R, |row| at(self, row, column) * at(other, row, column))
        })
    }

    fn tr_mul<const K: usize>(&self, other: &SMatrix<T, R, K>) -> SMatrix<T, C, K> {
        build(|row, column| column_dot(&self.data.0[row], &other.data.0[column]))
    }
}

#[kernel_std]
impl<T: Real + RealField, const R: usize, const C: usize> MatrixNormTwins<T, R, C> for SMatrix<T, R, C> {
    fn abs(&self) -> Self {
        self.map(|entry| entry.abs())
    }

    fn amin(&self) -> T {
        self.abs().min()
    }

    fn amax(&self) -> T {
        self.abs().max()
    }

    fn mean(&self) -> T {
        if R * C == 0 { T::ZERO } else { self.sum() / cast_like(R * C, T::ZERO) }
    }

    fn scale(&self, factor: T) -> Self {
        self.map(|entry| entry * factor)
    }

    fn unscale(&self, divisor: T) -> Self {
        self.map(|entry| entry / divisor)
    }

    fn norm_squared(&self) -> T {
        sum_of::<T, C>(|column| column_dot(&self.data.0[column], &self.data.0[column]))
    }

    fn norm(&self) -> T {
        self.norm_squared().sqrt()
    }

    fn magnitude_squared(&self) -> T {
        self.norm_squared()
    }

    fn magnitude(&self) -> T {
        self.norm()
    }

    fn metric_distance(&self, other: &Self) -> T {
        self.zip_map(other, |a, b| (a - b) * (a - b)).sum().sqrt()
    }

    #[portable]
    fn angle(&self, other: &Self) -> T {
        let norms = [self.norm(), other.norm()];
        let cosine = self.dot(other) / (norms[0] * norms[1]);
        let within = if cosine > T::ONE {
            T::ONE
        } else if cosine < -T::ONE {
            -T::ONE
        } else {
            cosine
        };
        if norms.contains(&T::ZERO) { T::ZERO } else { within.acos() }
    }

    fn normalize(&self) -> Self {
        self.unscale(self.norm())
    }

    fn normalize_mut(&mut self) -> T {
        let norm = self.norm();
        *self = self.unscale(norm);
        norm
    }

    fn try_normalize(&self, least_norm: T) -> Option<Self> {
        let norm = self.norm();
        if norm <= least_norm { None } else { Some(self.unscale(norm)) }
    }

    fn cap_magnitude(&self, limit: T) -> Self {
        let norm = self.norm();
        if norm > limit { self.scale(limit / norm) } else { *self }
    }
}

#[kernel_std]
impl<T: Number + Zero + One, const N: usize> SquareTwins<T, N> for SMatrix<T, N, N> {
    fn diagonal(&self) -> SVector<T, N> {
        build(|row, _| at(self, row, row))
    }

    fn trace(&self) -> T {
        self.diagonal().sum()
    }
}

#[kernel_std]
impl<T: Number + Zero + One, const D: usize> VectorTwins<T, D> for SVector<T, D> {
    fn as_slice(&self) -> &[T] {
        &self.data.0[0]
    }

    fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.data.0[0]
    }

    // rustc checks at the call that the vector is long enough.
    #[portable]
    fn xy(&self) -> Vector2<T> {
        Vector2::from_fn(|row, _| self.data.0[0][row])
    }

    #[portable]
    fn xyz(&self) -> Vector3<T> {
        Vector3::from_fn(|row, _| self.data.0[0][row])
    }

    // With a weight of zero, `self` is left out and not multiplied. That shows if it is not finite.
    #[inherit_overflow_checks]
    fn lerp(&self, other: &Self, t: T) -> Self {
        let weight = T::ONE - t;
        self.zip_map(other, |a, b| if weight == T::ZERO && !is_differentiated() { t * b } else { t * b + weight * a })
    }
}

#[kernel_std]
impl<T: Number + Zero + One> PlaneTwins<T> for Vector2<T> {
    #[inherit_overflow_checks]
    fn perp(&self, other: &Self) -> T {
        self.x * other.y - self.y * other.x
    }
}

#[kernel_std]
impl<T: Number + Zero + One + Neg<Output = T>> SpaceTwins<T> for Vector3<T> {
    #[inherit_overflow_checks]
    fn cross(&self, other: &Self) -> Self {
        Vector3::new(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )
    }

    #[inherit_overflow_checks]
    fn cross_matrix(&self) -> Matrix3<T>
    where
        T: Field,
    {
        of_columns([[T::ZERO, self.z, -self.y], [-self.z, T::ZERO, self.x], [self.y, -self.x, T::ZERO]])
    }
}
