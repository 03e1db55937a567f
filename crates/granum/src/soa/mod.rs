//! Structures of arrays.
//!
//! To lowering one is a view for each column, so the prover and the race detector need to know nothing of it.

pub(crate) mod row;
mod view;

pub use row::Row;
pub use view::SoaView;

use crate::array::allocation::Allocation;
use crate::array::cell;
use crate::array::form::Form;
use crate::array::layout::check_alignment;
use crate::array::raw::{Raw, Space};
use crate::copy::room_for;
use crate::error::{Error, Result};
use crate::language::device_type::Referent;
use crate::language::method::{First, Pointer};
use crate::language::{DeviceType, Element};
use crate::order::Order;
use crate::pattern::{Loan, Owner};
use crate::queue::Queue;
use crate::work::Direction;
use granum_ir::source::{Fact, Type};
use granum_macros::builtin;
use row::ALIGNMENT;
use std::ops::{Deref, DerefMut};
use std::{fmt, marker::PhantomData, mem::MaybeUninit};

/// Rows of type `R`, stored as a column for each field, and one value of type `S` for all of them: the *scalars*. It
/// dereferences to a [`SoaView`].
///
/// Everything lies in one allocation, in which each column begins at a multiple of 128 bytes. That has one layout on
/// all devices, so it moves in one transfer.
///
/// ```
/// # use granum::prelude::*;
/// #[derive(Clone, Copy, Element, Row)]
/// struct Particle {
///     mass: f64,
///     velocity: [f64; 3],
/// }
///
/// # let q = Queue::auto()?;
/// let mut particles = Soa::<Particle>::zeros(&q, "particles", 100)?;
/// q.parallel_for("rows", 0..100, kernel!(|i| particles.set(i, Particle { mass: 2.0, velocity: [i as f64; 3] })))?;
/// let mut columns = particles.columns_mut();
/// q.parallel_for("columns", 0..100, kernel!(|i| columns.velocity[[2, i]] /= columns.mass[i]))?;
/// assert_eq!(particles.host()?.get(7).velocity, [7.0, 7.0, 3.5]);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias = "PortableCollection")]
pub struct Soa<R: Row, S: Element = ()> {
    /// Owns `origin`, which is in an `Arc`.
    rows: Raw<(), 1>,
    contents: PhantomData<(R, S)>,
}

/// The host's copy of a [`Soa`]. It dereferences to a [`SoaView`].
#[derive(Clone, Copy)]
pub struct HostSoa<'a, R, S = ()> {
    rows: Raw<(), 1>,
    contents: PhantomData<&'a (R, S)>,
}

/// The host's copy of a [`Soa`], borrowed mutably. It dereferences to a [`SoaView`].
pub struct HostSoaMut<'a, R, S = ()> {
    rows: Raw<(), 1>,
    contents: PhantomData<&'a mut (R, S)>,
}

impl<R: Row, S: Element> Soa<R, S> {
    /// Rows and scalars that are as the elements of [`Array::zeros`](crate::Array::zeros).
    ///
    /// # Errors
    /// If the rows are too many for the device's memory.
    pub fn zeros(q: &Queue, label: &str, rows: usize) -> Result<Self> {
        if const { R::MAKEUP.is_blank_zero && S::MAKEUP.is_blank_zero } {
            let allocation = Allocation::new(q, label, Self::bytes(label, rows)?, true)?;
            return Ok(Self::around(allocation, rows));
        }
        Self::from_rows(q, label, std::iter::repeat_n(cell::zeroed(), rows))
    }

    /// A copy of `rows`, with scalars as in [`zeros`](Self::zeros).
    pub fn from_slice(q: &Queue, label: &str, rows: &[R]) -> Result<Self> {
        Self::from_rows(q, label, rows.iter().copied())
    }

    fn from_rows(q: &Queue, label: &str, rows: impl ExactSizeIterator<Item = R>) -> Result<Self> {
        let allocation = Allocation::new(q, label, Self::bytes(label, rows.len())?, false)?;
        allocation.begin_on_host()?;
        let mut soa = Self::around(allocation, rows.len());
        let mut host = soa.host_mut()?;
        // SAFETY: the scalars are in the host's copy, which is borrowed mutably.
        unsafe { host.scalars_raw().start.write(cell::zeroed()) };
        rows.enumerate().for_each(|(number, row)| host.set(number, row));
        Ok(soa)
    }

    fn bytes(label: &str, rows: usize) -> Result<usize> {
        check_alignment::<S>();
        let scalars = size_of::<S>().next_multiple_of(ALIGNMENT);
        // No lane has as many spare rows as the alignment has bytes.
        let most = (isize::MAX as usize - scalars) / size_of::<R>().max(1) - ALIGNMENT;
        if rows > most {
            return Err(Error::invalid(format!("{label:?} cannot have {rows} rows; the limit for its type is {most}")));
        }
        Ok(R::FIELDS.iter().map(|field| field.bytes(rows)).sum::<usize>() + scalars)
    }

    fn around(allocation: Allocation, rows: usize) -> Self {
        let start = allocation.address as *mut ();
        let origin = allocation.into_origin(Form::of::<Self>(&[rows], Order::Right));
        Soa { rows: Raw { start, shape: [rows], strides: [1], origin, space: Space::Device }, contents: PhantomData }
    }

    /// Changes the number of rows. The scalars and the rows that remain keep their values, and new rows are as in
    /// [`zeros`](Self::zeros).
    ///
    /// # Errors
    /// As [`Array::resize`](crate::Array::resize).
    pub fn resize(&mut self, rows: usize) -> Result<()> {
        if rows == self.len() {
            return Ok(());
        }
        let q = &self.allocation().queue;
        let common = rows.min(self.len());
        let resized = match rows > common {
            true => Self::zeros(q, self.label(), rows)?,
            false => Self::around(Allocation::new(q, self.label(), Self::bytes(self.label(), rows)?, false)?, rows),
        };
        for (number, field) in R::FIELDS.iter().enumerate() {
            let [to, from] = [&resized, &*self].map(|soa| {
                let offset = R::FIELDS[..number].iter().map(|earlier| earlier.bytes(soa.len())).sum();
                soa.lanes(offset, [field.lanes, common * field.leaf_size], field.stride(soa.len()) * field.leaf_size)
            });
            // SAFETY: both have the common rows, and the new one is nobody else's.
            unsafe { to.copy_from(q, &from)? };
        }
        // SAFETY: as above.
        unsafe { resized.scalars_raw().copy_from(q, &self.scalars_raw())? };
        // A fault would skip the copies.
        q.backend().settle()?;
        *self = resized;
        Ok(())
    }

    /// The rows, copied through the host's copy.
    pub fn to_vec(&self) -> Result<Vec<R>> {
        let host = self.host()?;
        let mut rows = room_for(self.label(), self.len())?;
        rows.extend((0..host.len()).map(|row| host.get(row)));
        Ok(rows)
    }

    /// As [`Array::host`](crate::Array::host).
    pub fn host(&self) -> Result<HostSoa<'_, R, S>> {
        Ok(HostSoa { rows: self.rows.on_host_side(false)?, contents: PhantomData })
    }

    /// As [`Array::host_mut`](crate::Array::host_mut).
    pub fn host_mut(&mut self) -> Result<HostSoaMut<'_, R, S>> {
        Ok(HostSoaMut { rows: self.rows.on_host_side(true)?, contents: PhantomData })
    }

    /// As [`Array::prefetch_to_device`](crate::Array::prefetch_to_device).
    pub fn prefetch_to_device(&self, q: &Queue) -> Result<()> {
        self.allocation().prefetch(q, Direction::Upload)
    }

    /// As [`Array::prefetch_to_host`](crate::Array::prefetch_to_host).
    pub fn prefetch_to_host(&self, q: &Queue) -> Result<()> {
        self.allocation().prefetch(q, Direction::Download)
    }
}

impl<R: Row, S: Element> Drop for Soa<R, S> {
    fn drop(&mut self) {
        // SAFETY: `around` made the box, and every view has ended.
        unsafe { Allocation::free(self.rows.origin) };
    }
}

macro_rules! soa_handle {
    (mut $handle:ty) => {
        soa_handle!($handle);

        impl<R: Row, S: Element> $handle {
            /// As [`SoaView::set`]. Being a method of this type, it lets the new row read the old one.
            #[builtin(Soa, Fact::Type(R::ty()))]
            pub fn set(&mut self, row: usize, value: R) {
                SoaView::set_marked_granum_device(self, row, value, caller).0
            }
        }

        impl<R: Row, S: Element> DerefMut for $handle {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut SoaView<R, S> {
                SoaView::of_mut(&mut self.rows)
            }
        }
    };
    ($handle:ty) => {
        impl<R: Row, S: Element> Deref for $handle {
            type Target = SoaView<R, S>;

            #[inline(always)]
            fn deref(&self) -> &SoaView<R, S> {
                SoaView::of(&self.rows)
            }
        }

        impl<R: Row, S: Element> Pointer for $handle {
            type Target = SoaView<R, S>;
            type Kind = First;
        }

        impl<R: Row, S: Element> fmt::Debug for $handle {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                (**self).fmt(f)
            }
        }
    };
}
soa_handle!(mut Soa<R, S>);
soa_handle!(HostSoa<'_, R, S>);
soa_handle!(mut HostSoaMut<'_, R, S>);

#[diagnostic::do_not_recommend]
// SAFETY: to lowering the type is the view that it dereferences to.
unsafe impl<R: Row, S: Element> DeviceType for Soa<R, S> {
    type Flat = MaybeUninit<Self>;
    type Owned = Self;
    const WORDS: usize = <SoaView<R, S> as Referent>::WORDS;

    #[inline(always)]
    fn flatten(&self) -> Self::Flat {
        MaybeUninit::new(Soa { rows: self.rows.captured(), ..*self })
    }

    #[inline(always)]
    unsafe fn bind(flat: &mut Self::Flat) -> Self {
        // SAFETY: `flatten` wrote it, and the caller does not drop the copy.
        unsafe { flat.assume_init_read() }
    }

    fn ty() -> Type {
        SoaView::<R, S>::referent_type()
    }

    fn encode(&self, words: &mut [u64]) {
        SoaView::encode_referent(self, words);
    }
}

impl<R: Row, S: Element> Owner for Soa<R, S> {
    fn allocations<'a>(&'a self, visit: &mut dyn FnMut(Loan<'a>)) {
        visit(Loan::of(self.rows()));
    }
}
