//! Arrays and the views of them.

pub(crate) mod allocation;
mod atomic;
pub(crate) mod cell;
mod distinct;
#[doc(hidden)]
pub mod element_access;
mod field;
pub(crate) mod form;
mod indexed;
mod iter;
pub(crate) mod layout;
#[doc(hidden)]
pub mod located;
mod ordered;
mod owner;
pub(crate) mod raw;
mod rearrange;
mod redirect;
mod scatter;
mod slice;
pub(crate) mod users;
mod view;
mod wide_enum;

use crate::language::lacking;
pub use distinct::Distinct;
pub use iter::{Iter, IterMut};
pub use layout::{Layout, Shape, column_major, row_major};
pub use ordered::{MemoryOrder, Ordered, fence};
pub use owner::Array;
pub use scatter::Scatter;
pub use slice::{Selection, Slice, SliceMut};
pub(crate) use view::view_handle;
pub use view::{View, ViewIndex};

impl<T, const N: usize> lacking::OfArrays for Array<T, N> {}
impl<T, const N: usize> lacking::OfViews for View<T, N> {}
impl<T> lacking::OfScalars for View<T, 0> {}
