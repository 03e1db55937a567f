//! `SoaView`: the rows, the columns and the scalars of a `Soa`.

use super::row::{Cursor, Row};
use crate::array::allocation::Allocation;
use crate::array::element_access::Changed;
use crate::array::located::load;
use crate::array::raw::Raw;
use crate::array::{Slice, SliceMut, View};
use crate::copy::check_shapes;
use crate::device::Device;
use crate::error::Result;
use crate::language::caller::Caller;
use crate::language::device_type::{Referent, tuple};
use crate::language::{DeviceType, Element};
use granum_ir::source::{Fact, Type};
use granum_macros::{builtin, builtin_twin};
use std::{fmt, marker::PhantomData, ptr};

/// The contents of a [`Soa`](crate::Soa), which dereferences to this as an array does to a [`View`].
///
/// Outside a kernel, the methods that reach a value panic unless the view came from [`host`](crate::Soa::host) or
/// [`host_mut`](crate::Soa::host_mut).
#[repr(C)]
pub struct SoaView<R, S = ()> {
    /// Begins at the first column, and has an element without bytes for each row.
    rows: Raw<(), 1>,
    contents: PhantomData<(R, S)>,
    /// As in [`View`].
    unsized_tail: [()],
}

impl<R, S> SoaView<R, S> {
    #[inline(always)]
    pub(super) fn of(rows: &Raw<(), 1>) -> &Self {
        // SAFETY: a view is a handle followed by nothing.
        unsafe { &*(ptr::slice_from_raw_parts(rows, 0) as *const Self) }
    }

    #[inline(always)]
    pub(super) fn of_mut(rows: &mut Raw<(), 1>) -> &mut Self {
        // SAFETY: a view is a handle followed by nothing.
        unsafe { &mut *(ptr::slice_from_raw_parts_mut(rows, 0) as *mut Self) }
    }
}

impl<R: Row, S: Element> SoaView<R, S> {
    /// The number of rows.
    #[builtin(Soa)]
    pub fn len(&self) -> usize {
        self.rows.shape[0]
    }

    /// Whether there are no rows. The scalars exist even so.
    #[builtin(Soa)]
    pub fn is_empty(&self) -> bool {
        self.rows.shape[0] == 0
    }

    /// One row. A bad index is a fault in a kernel, and a panic outside one.
    #[builtin(Soa, Fact::Type(R::ty()))]
    pub fn get(&self, row: usize) -> R {
        self.rows.check([row], caller);
        // SAFETY: the row is checked, and other threads use it only with atomics.
        unsafe { R::load_row(&mut Cursor(self.rows), row) }
    }

    /// Assigns one row. A bad index is as in [`get`](Self::get).
    #[builtin(Soa, Fact::Type(R::ty()))]
    pub fn set(&mut self, row: usize, value: R) {
        self.rows.check([row], caller);
        // SAFETY: as in `get`.
        unsafe { value.store_row(&mut Cursor(self.rows), row) }
    }

    /// A struct with a slice for each field of the row, whose last index is that of the row.
    #[builtin(Soa)]
    pub fn columns(&self) -> R::Columns<'_> {
        if caller.is_host() {
            self.rows.note_variable();
        }
        // SAFETY: the result borrows the view.
        unsafe { R::columns(&mut Cursor(self.rows)) }
    }

    /// As [`columns`](Self::columns), but mutably.
    #[builtin(Soa)]
    pub fn columns_mut(&mut self) -> R::ColumnsMut<'_> {
        if caller.is_host() {
            self.rows.note_variable();
        }
        // SAFETY: the result borrows the view mutably.
        unsafe { R::columns_mut(&mut Cursor(self.rows)) }
    }

    /// A copy of the scalars.
    #[builtin(Soa)]
    pub fn scalars(&self) -> S {
        *load(View::of(&self.scalars_raw()).located([], caller))
    }

    /// The scalars, to assign to: `hits.scalars_mut().count = 0`.
    #[track_caller]
    pub fn scalars_mut(&mut self) -> &mut S {
        let scalars = self.scalars_raw();
        scalars.check([], Caller::Host);
        // SAFETY: the view is of the host's copy, and is borrowed mutably.
        unsafe { &mut *scalars.start }
    }

    #[builtin_twin(Soa)]
    pub fn scalars_mut(&mut self) -> Changed<'_, S> {
        View::of_mut(&mut self.scalars_raw()).changed([], caller, true)
    }

    /// The scalars as a view of rank 0, whose [`get`](View::get) fetches them without the columns.
    #[builtin(Soa)]
    pub fn scalars_view(&self) -> Slice<'_, S, 0> {
        Slice::new(self.scalars_raw())
    }

    /// The scalars as a mutable view of rank 0, for atomics and as the target of a reduction.
    #[builtin(Soa)]
    pub fn scalars_view_mut(&mut self) -> SliceMut<'_, S, 0> {
        SliceMut::new(self.scalars_raw())
    }

    #[inline(always)]
    pub(super) fn scalars_raw(&self) -> Raw<S, 0> {
        let Raw { mut start, shape: [rows], origin, space, .. } = self.rows;
        for field in R::FIELDS {
            start = start.wrapping_byte_add(field.bytes(rows));
        }
        Raw { start: start.cast(), shape: [], strides: [], origin, space }
    }

    /// The label of the `Soa`, which errors use.
    pub fn label(&self) -> &str {
        &self.allocation().label
    }

    /// The device of the `Soa`.
    pub fn device(&self) -> &Device {
        self.allocation().queue.device()
    }

    /// Copies the rows and the scalars of `source`, which may be on any device, in one piece.
    ///
    /// # Errors
    /// If the numbers of rows differ.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        check_shapes((self.label(), &[self.len()]), (source.label(), &[source.len()]))?;
        let Allocation { queue, bytes, .. } = self.allocation();
        // SAFETY: equal numbers of rows have equal layouts, and the borrows keep the two apart.
        unsafe { self.lanes(0, [1, *bytes], 0).copy_from(queue, &source.lanes(0, [1, *bytes], 0)) }
    }

    /// Bytes of the allocation, as one end of a copy.
    pub(super) fn lanes(&self, offset: usize, shape: [usize; 2], stride: usize) -> Raw<u8, 2> {
        let Raw { start, origin, space, .. } = self.rows;
        Raw { start: start.wrapping_byte_add(offset).cast(), shape, strides: [stride, 1], origin, space }
    }

    pub(crate) fn rows(&self) -> &View<(), 1> {
        View::of(&self.rows)
    }

    pub(crate) fn allocation(&self) -> &Allocation {
        self.rows().allocation()
    }
}

/// Shows the label and the number of rows.
impl<R: Row, S: Element> fmt::Debug for SoaView<R, S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Soa").field("label", &self.label()).field("len", &self.len()).finish_non_exhaustive()
    }
}

/// To lowering, this is three fields that no code can name.
#[diagnostic::do_not_recommend]
impl<R: Row, S: Element> Referent for SoaView<R, S> {
    type Flat = Raw<(), 1>;
    type Owned = &'static Self;
    const WORDS: usize = Raw::<(), 1>::WORDS + <R::Columns<'static> as DeviceType>::WORDS + Raw::<S, 0>::WORDS;

    #[inline(always)]
    fn flatten_referent(&self) -> Raw<(), 1> {
        self.rows.captured()
    }

    #[inline(always)]
    unsafe fn bind_referent(flat: &mut Raw<(), 1>) -> *mut Self {
        SoaView::of_mut(flat)
    }

    fn referent_type() -> Type {
        tuple([Raw::<(), 1>::ty(), R::Columns::ty(), Raw::<S, 0>::ty()].map(|ty| ("", 0, ty)))
    }

    fn encode_referent(&self, words: &mut [u64]) {
        // SAFETY: the columns end with this call. `columns` would take this copy for the user's variable.
        let columns = unsafe { R::columns(&mut Cursor(self.rows)) };
        (Slice::new(self.rows), columns, self.scalars_view()).encode(words);
    }
}
