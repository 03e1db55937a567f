//! The matrices that BLAS reads, and the checks of shapes.

use crate::error::invalid;
use crate::scalar::Scalar;
use granum::{Array, Element, Result, Slice, SliceMut, View};
use std::ops::Range;

/// A factor of a product: a reference to an array or a view, or what [`transposed`], [`conjugated`] or [`adjoint`]
/// makes of one. Nothing is copied.
#[derive(Clone, Copy)]
pub struct Operand<'a, T> {
    stored: &'a View<T, 2>,
    is_transposed: bool,
    pub(super) is_conjugated: bool,
}

/// `aᵀ`, which is the same as `&a.permuted([1, 0])`.
pub fn transposed<T: Scalar>(a: &View<T, 2>) -> Operand<'_, T> {
    Operand::from(a).transposed()
}

/// `a` with each entry conjugated.
pub fn conjugated<T: Scalar>(a: &View<T, 2>) -> Operand<'_, T> {
    Operand::from(a).conjugated()
}

/// `aᴴ`, the conjugate transpose.
pub fn adjoint<T: Scalar>(a: &View<T, 2>) -> Operand<'_, T> {
    transposed(a).conjugated()
}

impl<'a, T: Scalar> Operand<'a, T> {
    pub(super) fn transposed(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
    }

    pub(super) fn conjugated(self) -> Self {
        self.conjugated_if(true)
    }

    pub(super) fn conjugated_if(self, condition: bool) -> Self {
        Self { is_conjugated: T::IS_COMPLEX && self.is_conjugated != condition, ..self }
    }

    /// The entries, which are still to be conjugated.
    pub(super) fn view(&self) -> Slice<'a, T, 2> {
        self.stored.permuted(axes(self.is_transposed))
    }

    pub(super) fn shape(&self) -> [usize; 2] {
        axes(self.is_transposed).map(|axis| self.stored.extent(axis))
    }
}

impl<T: Scalar> std::fmt::Debug for Operand<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Operand").field("view", &self.view()).field("is_conjugated", &self.is_conjugated).finish()
    }
}

macro_rules! operands {
    ($($matrix:ty),*) => {$(
        impl<'a, T: Scalar> From<&'a $matrix> for Operand<'a, T> {
            fn from(stored: &'a $matrix) -> Self {
                Self { stored, is_transposed: false, is_conjugated: false }
            }
        }
    )*};
}

operands!(View<T, 2>, Array<T, 2>, Slice<'_, T, 2>, SliceMut<'_, T, 2>);

/// One half of a square matrix, with the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// The entries on and below the diagonal.
    Lower,
    /// Those on and above it.
    Upper,
}

impl Triangle {
    pub(super) fn transposed(self) -> Self {
        match self {
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
        }
    }
}

/// Where the triangular factor stands in a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// `t * b`
    Left,
    /// `b * t`
    Right,
}

/// A triangular matrix, from [`lower`] or [`upper`]. The other half of its array may hold anything.
#[derive(Clone, Copy)]
pub struct Triangular<'a, T> {
    pub(super) matrix: Operand<'a, T>,
    pub(super) triangle: Triangle,
    pub(super) is_unit: bool,
}

/// The lower triangle of `a`.
pub fn lower<T: Scalar>(a: &View<T, 2>) -> Triangular<'_, T> {
    Triangular { matrix: a.into(), triangle: Triangle::Lower, is_unit: false }
}

/// The upper triangle of `a`.
pub fn upper<T: Scalar>(a: &View<T, 2>) -> Triangular<'_, T> {
    Triangular { triangle: Triangle::Upper, ..lower(a) }
}

impl<T: Scalar> Triangular<'_, T> {
    /// With ones on the diagonal, whatever the array has there.
    pub fn unit(self) -> Self {
        Self { is_unit: true, ..self }
    }

    /// The transpose.
    pub fn transposed(self) -> Self {
        Self { matrix: self.matrix.transposed(), triangle: self.triangle.transposed(), ..self }
    }

    /// The conjugate transpose.
    pub fn adjoint(self) -> Self {
        Self { matrix: self.matrix.conjugated(), ..self }.transposed()
    }
}

impl<T: Scalar> std::fmt::Debug for Triangular<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { matrix, triangle, is_unit } = self;
        f.debug_struct("Triangular")
            .field("matrix", matrix)
            .field("triangle", triangle)
            .field("is_unit", is_unit)
            .finish()
    }
}

/// The argument of `permuted` that does or does not transpose.
pub(super) fn axes(is_transposed: bool) -> [usize; 2] {
    if is_transposed { [1, 0] } else { [0, 1] }
}

/// How many elements apart neighbours are along each axis, in either direction. An axis without neighbours counts as
/// the slowest.
pub(super) fn spacings<T: Element, const N: usize>(view: &View<T, N>) -> [usize; N] {
    std::array::from_fn(|axis| match (view.strides()[axis] as isize).unsigned_abs() {
        spacing if spacing > 0 && view.extent(axis) > 1 => spacing,
        _ => usize::MAX,
    })
}

/// Whether neighbours in a row are closer in memory than those in a column.
pub(super) fn is_row_major<T: Element>(a: &View<T, 2>) -> bool {
    let [down, across] = spacings(a);
    across < down
}

/// The positions of one of the parts of `0..len` that are `size` long.
#[granum::device]
pub(super) fn part(number: usize, size: usize, len: usize) -> Range<usize> {
    number * size..(number * size + size).min(len)
}

/// `reason` completes "but .. needs".
pub(super) fn require_shape<T: Element, const N: usize>(
    view: &View<T, N>,
    needed: [usize; N],
    reason: std::fmt::Arguments,
) -> Result<()> {
    if view.shape() == needed {
        return Ok(());
    }
    let label = view.label();
    let shape = view.shape();
    Err(invalid(format!("{label:?} has the shape {shape:?}, but {reason} needs {needed:?}; pass a view of that shape")))
}
