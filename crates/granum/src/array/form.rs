//! How an allocation is laid out. Two of one form can stand in for each other.

use super::Array;
use crate::language::Element;
use crate::order::Order;
use granum_ir::ir::MAX_RANK;
use std::any::{TypeId, type_name};

#[derive(Clone, Copy)]
pub(crate) struct Form {
    /// That of the array or the `Soa`, which includes its rank.
    type_id: TypeId,
    type_name: fn() -> &'static str,
    rank: usize,
    extents: [usize; MAX_RANK],
    order: Order,
    /// In elements. A `Soa` has none.
    strides: [usize; MAX_RANK],
    /// Whether another device might have chosen another order.
    is_order_open: bool,
}

impl Form {
    /// For memory that no kernel of a user captures.
    pub fn of_buffer(bytes: usize) -> Form {
        Form::of::<[u8]>(&[bytes], Order::Right)
    }

    pub fn of<Owner: ?Sized + 'static>(shape: &[usize], order: Order) -> Form {
        let mut extents = [0; MAX_RANK];
        extents[..shape.len()].copy_from_slice(shape);
        Form {
            type_id: TypeId::of::<Owner>(),
            type_name: type_name::<Owner>,
            rank: shape.len(),
            extents,
            order,
            strides: [0; MAX_RANK],
            is_order_open: false,
        }
    }

    /// The same, with an order that the device has chosen if `is_open`.
    pub fn with_open_order(self, is_open: bool) -> Form {
        Form { is_order_open: is_open && self.rank > 1, ..self }
    }

    pub fn with_strides(mut self, strides: &[usize]) -> Form {
        self.strides[..self.rank].copy_from_slice(strides);
        self
    }

    pub fn has_axes(&self, shape: &[usize], strides: &[usize]) -> bool {
        self.shape() == shape && self.strides[..self.rank] == *strides
    }

    pub fn is_order_open(&self) -> bool {
        self.is_order_open
    }

    pub fn has_type_of(&self, other: &Form) -> bool {
        self.type_id == other.type_id
    }

    /// Whether a view is of the whole array. For a `Soa` that is the view of its rows, which have no bytes. No view of
    /// an import is, so a graph's first run knows that by its identity.
    pub fn is_that_of<T: Element, const N: usize>(&self, shape: &[usize; N]) -> bool {
        self.shape() == shape
            && (self.type_id == TypeId::of::<Array<T, N>>() || TypeId::of::<T>() == TypeId::of::<()>())
    }

    fn shape(&self) -> &[usize] {
        &self.extents[..self.rank]
    }

    /// Says how this differs from the form that is `needed`, if it does.
    pub fn difference(&self, needed: &Form) -> Option<String> {
        let layout = |form: &Form| if form.order == Order::Left { "column-major" } else { "row-major" };
        if !self.has_type_of(needed) {
            Some(format!("its type is `{}`, not `{}`", (self.type_name)(), (needed.type_name)()))
        } else if self.shape() != needed.shape() {
            Some(format!("its shape is {:?}, not {:?}", self.shape(), needed.shape()))
        } else if self.order != needed.order && self.rank > 1 {
            Some(format!("it is {}, not {}", layout(self), layout(needed)))
        } else if self.strides != needed.strides {
            let [ours, theirs] = [self, needed].map(|form| form.strides.map(usize::cast_signed));
            Some(format!("its strides are {:?}, not {:?}", &ours[..self.rank], &theirs[..self.rank]))
        } else {
            None
        }
    }
}
