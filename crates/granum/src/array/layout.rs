//! Shapes, and the order of elements in memory.

use crate::order::Order;

/// A shape with an order of the elements in memory. See [`row_major`] and [`column_major`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout<const N: usize> {
    pub(crate) shape: [usize; N],
    /// `None` leaves the choice to the device.
    pub(crate) order: Option<Order>,
}

/// The last index varies fastest in memory, as in C and NumPy.
#[doc(alias = "LayoutRight")]
pub fn row_major<const N: usize>(shape: [usize; N]) -> Layout<N> {
    Layout { shape, order: Some(Order::Right) }
}

/// The first index varies fastest in memory, as in Fortran.
#[doc(alias = "LayoutLeft")]
pub fn column_major<const N: usize>(shape: [usize; N]) -> Layout<N> {
    Layout { shape, order: Some(Order::Left) }
}

/// The shape of a new array: a [`Layout`], or `[usize; N]` for the layout that suits the device, which is
/// column-major on a GPU and row-major on a CPU.
pub trait Shape<const N: usize>: IntoLayout<N> {}

impl<const N: usize> Shape<N> for [usize; N] {}
impl<const N: usize> Shape<N> for Layout<N> {}

pub trait IntoLayout<const N: usize> {
    fn into_layout(self) -> Layout<N>;
}

impl<const N: usize> IntoLayout<N> for [usize; N] {
    fn into_layout(self) -> Layout<N> {
        Layout { shape: self, order: None }
    }
}

impl<const N: usize> IntoLayout<N> for Layout<N> {
    fn into_layout(self) -> Layout<N> {
        self
    }
}

/// The strides of elements without gaps. They wrap only for a shape that is empty or too large to allocate.
#[inline(always)]
pub(crate) fn dense_strides<const N: usize>(shape: [usize; N], order: Order) -> [usize; N] {
    let mut strides = [0; N];
    let mut stride = 1usize;
    for step in 0..N {
        let axis = if order == Order::Left { step } else { N - 1 - step };
        (strides[axis], stride) = (stride, stride.wrapping_mul(shape[axis]));
    }
    strides
}

/// The number of elements, if a `usize` can count them.
pub(crate) fn checked_len(shape: &[usize]) -> Option<usize> {
    if shape.contains(&0) { Some(0) } else { shape.iter().try_fold(1usize, |len, &extent| len.checked_mul(extent)) }
}

/// Does not compile for an element that needs more alignment than arrays and scratch have on every device.
#[inline(always)]
pub(crate) const fn check_alignment<T>() {
    const { assert!(align_of::<T>() <= 64, "the alignment of an element is at most 64 bytes") };
}
