//! Arrays of the crate `ndarray`.

use crate::array::raw::{Raw, Space};
use crate::array::{Array, Slice, SliceMut, View};
use crate::copy::check_shapes;
use crate::error::{Error, Result};
use crate::language::Element;
use crate::queue::Queue;
use ndarray::{ArrayBase, ArrayRef, ArrayView, ArrayViewMut, Axis, Dim, Dimension, RawData, ShapeBuilder, StrideShape};

type Rank<const N: usize> = Dim<[usize; N]>;

fn dimension<const N: usize>(values: [usize; N]) -> Rank<N>
where
    Rank<N>: Dimension,
{
    let mut dimension = Rank::zeros(N);
    dimension.slice_mut().copy_from_slice(&values);
    dimension
}

/// These need the feature `ndarray-0_17`. Its arrays have ranks up to 6; `into_dimensionality` gives a dynamic one a
/// rank.
impl<T: Element, const N: usize> Array<T, N>
where
    Rank<N>: Dimension,
{
    /// A copy of `source`, which may have any strides, in the device's layout.
    pub fn from_ndarray(q: &Queue, label: &str, source: &ArrayRef<T, Rank<N>>) -> Result<Self> {
        let shape = std::array::from_fn(|axis| source.shape()[axis]);
        Self::copied(q, label, shape, |array| array.copy_from_ndarray(source))
    }
}

/// These need the feature `ndarray-0_17`.
impl<T: Element, const N: usize> View<T, N>
where
    Rank<N>: Dimension,
{
    /// Copies `source`, which may have any strides.
    ///
    /// # Errors
    /// If the shapes differ.
    pub fn copy_from_ndarray(&mut self, source: &ArrayRef<T, Rank<N>>) -> Result<()> {
        check_shapes((self.label(), &self.shape()), ("ndarray", source.shape()))?;
        let strides = std::array::from_fn(|axis| source.strides()[axis].cast_unsigned());
        // SAFETY: the source has this shape and is borrowed.
        unsafe { self.raw.copy_from(&self.allocation().queue, &Raw::outside(source.as_ptr(), self.shape(), strides)) }
    }

    /// A copy of the elements, in row-major order.
    pub fn to_ndarray(&self) -> Result<ndarray::Array<T, Rank<N>>> {
        ndarray::Array::from_shape_vec(dimension(self.shape()), self.to_vec()?).map_err(|_| self.too_long())
    }

    /// The shape and the ascending strides, if `ndarray` can borrow the elements.
    fn lent_shape(&self) -> Result<StrideShape<Rank<N>>> {
        if self.raw.space != Space::Host {
            let remedy = "borrow it with `host` or `host_mut`, or copy it with `to_ndarray`";
            return Err(Error::invalid(format!("{:?} is on its device; {remedy}", self.label())));
        }
        let product = self.shape().into_iter().try_fold(1usize, |product, extent| product.checked_mul(extent.max(1)));
        product.filter(|&product| product <= isize::MAX as usize).ok_or_else(|| self.too_long())?;
        // The strides of an axis that is never stepped along may be anything.
        let stride = |axis| {
            if self.is_empty() || self.extent(axis) == 1 {
                0
            } else {
                self.raw.strides[axis].cast_signed().unsigned_abs()
            }
        };
        Ok(dimension(self.shape()).strides(dimension(std::array::from_fn(stride))))
    }

    fn too_long(&self) -> Error {
        let label = self.label();
        let shape = self.shape();
        Error::invalid(format!("`ndarray` cannot count the shape {shape:?} of {label:?} in an `isize`; slice it"))
    }

    fn is_reversed(&self, axis: usize) -> bool {
        self.raw.strides[axis].cast_signed() < 0
    }

    /// The lowest element. An empty slice may begin anywhere.
    fn lent_start(&self) -> *mut T {
        if self.is_empty() {
            return std::ptr::dangling_mut();
        }
        let lowest = std::array::from_fn(|axis| if self.is_reversed(axis) { self.extent(axis) - 1 } else { 0 });
        // SAFETY: the index is within the shape, and `lent_shape` has found the elements on the host.
        unsafe { self.raw.element(lowest) }
    }

    /// Turns the axes around that `ndarray` had to be given in ascending order.
    fn oriented<S: RawData>(&self, mut lent: ArrayBase<S, Rank<N>>) -> ArrayBase<S, Rank<N>> {
        (0..N).filter(|&axis| self.is_reversed(axis)).for_each(|axis| lent.invert_axis(Axis(axis)));
        lent
    }
}

impl<'a, T: Element, const N: usize> Slice<'a, T, N>
where
    Rank<N>: Dimension,
{
    /// Lends the host's copy to `ndarray`, with no copy. This needs the feature `ndarray-0_17`.
    ///
    /// # Errors
    /// Unless the slice comes from [`Array::host`] or [`Array::host_mut`].
    pub fn into_ndarray(self) -> Result<ArrayView<'a, T, Rank<N>>> {
        // SAFETY: the elements are on the host, and are borrowed for `'a`.
        Ok(self.oriented(unsafe { ArrayView::from_shape_ptr(self.lent_shape()?, self.lent_start()) }))
    }
}

impl<'a, T: Element, const N: usize> SliceMut<'a, T, N>
where
    Rank<N>: Dimension,
{
    /// As [`Slice::into_ndarray`], but mutably.
    pub fn into_ndarray(self) -> Result<ArrayViewMut<'a, T, Rank<N>>> {
        // SAFETY: the elements are on the host, are distinct, and are borrowed mutably for `'a`.
        Ok(self.oriented(unsafe { ArrayViewMut::from_shape_ptr(self.lent_shape()?, self.lent_start()) }))
    }
}
