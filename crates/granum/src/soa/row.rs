//! `Row`, and where its columns lie.
//!
//! The columns follow each other in the order of the fields, and the scalars come last. A field that is an array has a
//! *lane* for each of its numbers, in row-major order. Every lane begins at a multiple of [`ALIGNMENT`].

use crate::array::layout::check_alignment;
use crate::array::raw::Raw;
use crate::array::{Slice, SliceMut, cell};
use crate::language::device_type::array_of;
use crate::language::nesting::{Nesting, SharedColumn, UniqueColumn};
use crate::language::{DeviceType, Element};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

/// A struct that a [`Soa`](crate::Soa) can store, with a column for each field. Use `#[derive(Element, Row)]`.
///
/// For a struct `Hit`, the derive also declares `HitColumns` and `HitColumnsMut`, which have a slice for each field.
/// That of a field `[[T; C]; R]` has the shape `[R, C, rows]`, and likewise for other depths up to 7.
///
/// # Safety
/// Implement this only with the derive macro: the hidden items must visit every field, in order.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a row of a `Soa`",
    note = "use a struct with `#[derive(Clone, Copy, Element, Row)]`"
)]
pub unsafe trait Row: Element {
    /// A struct with a [`Slice`] for each field.
    type Columns<'a>: DeviceType + Copy;
    /// A struct with a [`SliceMut`] for each field.
    type ColumnsMut<'a>: DeviceType;

    #[doc(hidden)]
    const FIELDS: &'static [FieldLayout];

    /// # Safety
    /// As for the method of [`Cursor`] that it calls, like the three below.
    #[doc(hidden)]
    unsafe fn columns<'a>(cursor: &mut Cursor) -> Self::Columns<'a>;
    #[doc(hidden)]
    unsafe fn columns_mut<'a>(cursor: &mut Cursor) -> Self::ColumnsMut<'a>;
    #[doc(hidden)]
    unsafe fn load_row(cursor: &mut Cursor, row: usize) -> Self;
    #[doc(hidden)]
    unsafe fn store_row(&self, cursor: &mut Cursor, row: usize);
}

pub(super) const ALIGNMENT: usize = 128;

#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct FieldLayout {
    pub(super) leaf_size: usize,
    pub(super) lanes: usize,
}

impl FieldLayout {
    #[inline(always)]
    pub const fn of<F: Element>() -> FieldLayout {
        const { assert!(F::Depth::LEVELS < 8, "a field of a row has at most 7 levels of arrays") };
        check_alignment::<F>();
        let leaf_size = size_of::<F::Leaf>();
        FieldLayout { leaf_size, lanes: size_of::<F>() / if leaf_size == 0 { 1 } else { leaf_size } }
    }

    /// The leaves from one lane to the next: enough for the rows, and for a multiple of the alignment. It wraps only
    /// for more rows than can be allocated.
    #[inline(always)]
    pub(super) fn stride(self, rows: usize) -> usize {
        let spare = (ALIGNMENT >> (self.leaf_size | ALIGNMENT).trailing_zeros()) - 1;
        rows.wrapping_add(spare) & !spare
    }

    #[inline(always)]
    pub(super) fn bytes(self, rows: usize) -> usize {
        self.stride(rows) * (self.leaf_size * self.lanes)
    }
}

/// The first lane of the column of a field of type `F`, which is borrowed for `'a`.
#[doc(hidden)]
pub struct FirstLane<'a, F: Element>(Raw<F::Leaf, 1>, PhantomData<&'a ()>);

impl<'a, F: Element> SharedColumn for FirstLane<'a, F> {
    type OfRank<const N: usize> = Slice<'a, F::Leaf, N>;

    #[inline(always)]
    fn of_rank<const N: usize>(self) -> Slice<'a, F::Leaf, N> {
        Slice::new(spread::<F, N>(self.0))
    }
}

impl<'a, F: Element> UniqueColumn for FirstLane<'a, F> {
    type OfRank<const N: usize> = SliceMut<'a, F::Leaf, N>;

    #[inline(always)]
    fn of_rank<const N: usize>(self) -> SliceMut<'a, F::Leaf, N> {
        SliceMut::new(spread::<F, N>(self.0))
    }
}

/// The column of a field of type `F`.
#[doc(hidden)]
pub type Column<'a, F> = <<F as Element>::Depth as Nesting>::Shared<FirstLane<'a, F>>;
#[doc(hidden)]
pub type ColumnMut<'a, F> = <<F as Element>::Depth as Nesting>::Unique<FirstLane<'a, F>>;

/// The whole column of a field, from its first lane.
#[inline(always)]
fn spread<F: Element, const N: usize>(
    Raw { start, shape: [rows], origin, space, .. }: Raw<F::Leaf, 1>,
) -> Raw<F::Leaf, N> {
    let shape: [usize; N] = array_of(|axis| if axis == N - 1 { rows } else { F::level_len(axis) });
    let mut strides = [1; N];
    let mut stride = FieldLayout::of::<F>().stride(rows);
    for axis in (0..N - 1).rev() {
        (strides[axis], stride) = (stride, stride.wrapping_mul(shape[axis]));
    }
    Raw { start, shape, strides, origin, space }
}

/// Steps through the columns of a `Soa`. Each method must get the type of the next field.
#[doc(hidden)]
pub struct Cursor(pub(super) Raw<(), 1>);

impl Cursor {
    /// The first lane of the next column.
    #[inline(always)]
    fn next<F: Element>(&mut self) -> Raw<F::Leaf, 1> {
        let Raw { start, shape, strides, origin, space } = self.0;
        self.0.start = start.wrapping_byte_add(FieldLayout::of::<F>().bytes(shape[0]));
        Raw { start: start.cast(), shape, strides, origin, space }
    }

    /// # Safety
    /// The `Soa` must be borrowed for `'a`.
    #[inline(always)]
    pub unsafe fn column<'a, F: Element>(&mut self) -> Column<'a, F> {
        F::Depth::shared(FirstLane::<F>(self.next::<F>(), PhantomData))
    }

    /// # Safety
    /// The `Soa` must be borrowed mutably for `'a`.
    #[inline(always)]
    pub unsafe fn column_mut<'a, F: Element>(&mut self) -> ColumnMut<'a, F> {
        F::Depth::unique(FirstLane::<F>(self.next::<F>(), PhantomData))
    }

    /// The leaves of one row of the next field, with their positions in it.
    #[inline(always)]
    fn leaves<F: Element>(&mut self, row: usize) -> impl Iterator<Item = (usize, *mut F::Leaf)> {
        let (layout, Raw { start, shape: [rows], .. }) = (FieldLayout::of::<F>(), self.next::<F>());
        (0..layout.lanes).map(move |lane| (lane, start.wrapping_add(lane * layout.stride(rows)).wrapping_add(row)))
    }

    /// # Safety
    /// The row must exist in the host's memory. Other threads may write it only with atomics.
    #[inline(always)]
    pub unsafe fn load<F: Element>(&mut self, row: usize) -> F {
        let mut field = MaybeUninit::<F>::uninit();
        // SAFETY: as the caller promises. The field consists of its leaves.
        unsafe {
            for (position, at) in self.leaves::<F>(row) {
                field.as_mut_ptr().cast::<F::Leaf>().add(position).write(cell::load(at));
            }
            field.assume_init()
        }
    }

    /// # Safety
    /// The row must exist in the host's memory. Other threads may use it only with atomics.
    #[inline(always)]
    pub unsafe fn store<F: Element>(&mut self, row: usize, field: &F) {
        for (position, at) in self.leaves::<F>(row) {
            // SAFETY: as the caller promises. The field consists of its leaves.
            unsafe {
                let leaf = &*std::ptr::from_ref(field).cast::<F::Leaf>().add(position);
                cell::store(at, None, leaf);
            }
        }
    }
}
