//! The borrows that a run of a graph takes.
//!
//! A graph keeps a copy of each kernel's captures but no borrow, so that the host can look at the arrays between runs.
//! Each run takes the borrows again, and compares them with the allocations that the launches use.

use crate::array::allocation::Allocation;
use crate::{Array, Element, Row, Soa};

/// What [`Graph::run`](super::Graph::run) takes: a `&` or a `&mut` to an [`Array`], a [`Soa`] or a container, or a
/// tuple of up to 12 such values, which may be tuples again.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot lend arrays to a graph",
    note = "pass a tuple of references to whole arrays, `Soa`s and containers, such as `(&mut u, &f)`"
)]
pub trait Arrays: Lend {}

impl<L: Lend> Arrays for L {}

pub trait Lend {
    /// Appends each allocation, with whether its borrow is mutable.
    fn lend<'a>(&'a self, lent: &mut Vec<(&'a Allocation, bool)>);
}

/// A value whose borrow is one of the whole of these allocations.
pub trait Owner {
    fn allocations<'a>(&'a self, visit: &mut dyn FnMut(&'a Allocation));
}

impl<T: Element, const N: usize> Owner for Array<T, N> {
    fn allocations<'a>(&'a self, visit: &mut dyn FnMut(&'a Allocation)) {
        visit(self.allocation());
    }
}

impl<R: Row, S: Element> Owner for Soa<R, S> {
    fn allocations<'a>(&'a self, visit: &mut dyn FnMut(&'a Allocation)) {
        visit(self.allocation());
    }
}

impl<O: Owner> Lend for &O {
    fn lend<'a>(&'a self, lent: &mut Vec<(&'a Allocation, bool)>) {
        self.allocations(&mut |allocation| lent.push((allocation, false)));
    }
}

impl<O: Owner> Lend for &mut O {
    fn lend<'a>(&'a self, lent: &mut Vec<(&'a Allocation, bool)>) {
        self.allocations(&mut |allocation| lent.push((allocation, true)));
    }
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        #[allow(non_snake_case, unused_variables, reason = "each part is named after its type, and there may be none")]
        impl<$($first: Lend, $($rest: Lend),*)?> Lend for ($($first, $($rest),*)?) {
            fn lend<'a>(&'a self, lent: &mut Vec<(&'a Allocation, bool)>) {
                $(
                    let ($first, $($rest),*) = self;
                    $first.lend(lent);
                    $($rest.lend(lent);)*
                )?
            }
        }
        $(tuples!($($rest)*);)?
    };
}

tuples!(A B C D E F G H I J K L);
