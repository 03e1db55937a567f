//! The borrows that a run of a graph takes.
//!
//! A graph keeps a copy of each kernel's captures but no borrow, so that the host can look at the arrays between runs.
//! Each run takes the borrows again.

use crate::array::allocation::Allocation;
use crate::array::raw::Space;
use crate::array::{Array, View};
use crate::backend::damage::Span;
use crate::language::Element;
use crate::queue::Queue;

/// What [`Graph::run`](super::Graph::run) and [`Queue::salvage`] take: a `&` or a `&mut` to an [`Array`], a [`View`] of
/// all of one, a [`Soa`](crate::Soa) or a container; a tuple of up to 12 such values, which may be tuples again; or
/// [`Loans`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot lend arrays to a graph",
    note = "pass a tuple of references to whole arrays, `Soa`s and containers, such as `(&mut u, &f)`; or add any number of them to a `granum::Loans`"
)]
pub trait Arrays: Lend {}

impl<L: Lend> Arrays for L {}

/// Any number of [`Arrays`], for code that learns only at run time what its graph uses.
///
/// ```
/// # use granum::{Graph, Loans, prelude::*};
/// # let q = Queue::auto()?;
/// let mut levels = vec![Array::<f64, 1>::zeros(&q, "fine", [8])?, Array::zeros(&q, "coarse", [4])?];
/// let mut reset = Graph::new(&q);
/// levels.iter_mut().try_for_each(|level| reset.fill(level, 1.0))?;
/// let mut loans = Loans::default();
/// levels.iter_mut().for_each(|level| loans.add(level));
/// reset.run(loans)?;
/// assert_eq!(levels[1].to_vec()?, [1.0; 4]);
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Default)]
pub struct Loans<'a>(Vec<Box<dyn Lend + 'a>>);

impl<'a> Loans<'a> {
    /// Lends these too.
    pub fn add(&mut self, arrays: impl Arrays + 'a) {
        self.0.push(Box::new(arrays));
    }
}

impl Lend for Loans<'_> {
    fn lend<'a>(&'a self, lent: &mut Vec<Loan<'a>>) {
        self.0.iter().for_each(|arrays| arrays.lend(lent));
    }
}

impl std::fmt::Debug for Loans<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Loans").finish_non_exhaustive()
    }
}

/// The borrow of one allocation.
pub struct Loan<'a> {
    pub(super) allocation: &'a Allocation,
    pub(super) is_mutable: bool,
    /// The address of the handle that owns it.
    pub(super) variable: usize,
    /// Those of the container that it is in.
    pub(super) parameters: Vec<isize>,
    /// The device's memory that is borrowed, unless that is the whole array as its owner has it.
    pub(super) part: Option<Span>,
}

impl<'a> Loan<'a> {
    pub(crate) fn of<T: Element, const N: usize>(whole: &'a View<T, N>) -> Loan<'a> {
        Loan {
            allocation: whole.allocation(),
            is_mutable: false,
            variable: whole.raw.address(),
            parameters: Vec::new(),
            part: None,
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot lend arrays to a graph",
    note = "pass references to whole arrays, `Soa`s and containers; of a struct, pass the fields: `(&mut s.u, &s.f)`; add those of a list to a `granum::Loans`"
)]
pub trait Lend {
    fn lend<'a>(&'a self, lent: &mut Vec<Loan<'a>>);
}

/// A value whose borrow is one of the whole of these allocations.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot lend arrays to a graph",
    note = "pass references to whole arrays, `Soa`s and containers; of a struct, pass the fields: `(&mut s.u, &s.f)`; add those of a list to a `granum::Loans`"
)]
pub trait Owner {
    fn allocations<'a>(&'a self, visit: &mut dyn FnMut(Loan<'a>));

    /// The numbers that a kernel captures beside the arrays. A graph keeps those that it has recorded.
    fn parameters(&self) -> Vec<isize> {
        Vec::new()
    }
}

impl<T: Element, const N: usize> Owner for Array<T, N> {
    fn allocations<'a>(&'a self, visit: &mut dyn FnMut(Loan<'a>)) {
        visit(Loan::of(self));
    }
}

/// So that a function which takes views can run a graph on them.
impl<T: Element, const N: usize> Owner for View<T, N> {
    fn allocations<'a>(&'a self, visit: &mut dyn FnMut(Loan<'a>)) {
        let Allocation { form, address, bytes, .. } = self.allocation();
        let span = if self.raw.space == Space::Device { self.raw.span() } else { Span::dense(0, 0) };
        let is_whole =
            span.addresses == (*address..address + *bytes as u64) && form.has_axes(&self.raw.shape, &self.raw.strides);
        visit(Loan { part: (!is_whole).then_some(span), ..Loan::of(self) });
    }
}

fn lend_all<'a>(owner: &'a (impl Owner + ?Sized), is_mutable: bool, lent: &mut Vec<Loan<'a>>) {
    owner.allocations(&mut |loan| lent.push(Loan { is_mutable, parameters: owner.parameters(), ..loan }));
}

impl<O: Owner + ?Sized> Lend for &O {
    fn lend<'a>(&'a self, lent: &mut Vec<Loan<'a>>) {
        lend_all(&**self, false, lent);
    }
}

impl<O: Owner + ?Sized> Lend for &mut O {
    fn lend<'a>(&'a self, lent: &mut Vec<Loan<'a>>) {
        lend_all(&**self, true, lent);
    }
}

impl Queue {
    /// Makes arrays readable again that lack a write because a fault made a queue skip it. They hold what they held
    /// before that write, which in an array that never had one is unspecified. Collect the fault first.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let mut x = Array::<u32, 1>::zeros(&q, "x", [4])?;
    /// let mut y = Array::full(&q, "y", [4], 7)?;
    /// let outcome = q.parallel_for("shift", 0..4, kernel!(|i| x[i + 1] = 1)).and_then(|()| y.fill(0));
    /// assert!(outcome.and_then(|()| q.fence()).is_err());
    /// q.salvage(&y);
    /// assert_eq!(y.to_vec()?, [7; 4]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    pub fn salvage(&self, arrays: impl Arrays) {
        let mut loans = Vec::new();
        arrays.lend(&mut loans);
        for loan in loans {
            // A launch that is held may turn out to be skipped. Its scope reports any other failure.
            loan.allocation.queue.release().ok();
            match &loan.part {
                Some(part) => loan.allocation.salvage_within(part),
                None => loan.allocation.salvage(),
            }
        }
    }
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        #[allow(non_snake_case, unused_variables, reason = "each part is named after its type, and there may be none")]
        impl<$($first: Lend, $($rest: Lend),*)?> Lend for ($($first, $($rest),*)?) {
            fn lend<'a>(&'a self, lent: &mut Vec<Loan<'a>>) {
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
