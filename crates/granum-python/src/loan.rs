//! An imported array, for the length of a call.

use crate::call::Call;
use crate::queues::copy_if_elsewhere;
use dlpark::python::ImportedDlpack;
use granum::{Array, Element, Import, ImportMut, Result, View};

/// An import, and its copy if the kernels run on another device.
pub struct Loan<I, T, const N: usize> {
    import: I,
    copy: Option<Array<T, N>>,
    /// It is dropped after the import.
    _tensor: ImportedDlpack,
}

impl<I, T, const N: usize> Loan<I, T, N> {
    pub(crate) fn new(import: I, tensor: ImportedDlpack) -> Self {
        Loan { import, copy: None, _tensor: tensor }
    }
}

/// Imported arrays. Its methods run without the GIL.
pub trait Lent: Send {
    /// What the body of `run!` sees.
    type Views<'a>
    where
        Self: 'a;

    /// Brings the arrays to the call's device.
    fn views(&mut self, call: &Call) -> Result<Self::Views<'_>>;

    /// Takes back what was written to a copy.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

impl<T: Element, const N: usize> Lent for Loan<Import<T, N>, T, N> {
    type Views<'a> = &'a View<T, N>;

    fn views(&mut self, call: &Call) -> Result<&View<T, N>> {
        self.copy = copy_if_elsewhere(call, &self.import)?;
        Ok(self.copy.as_deref().unwrap_or(&self.import))
    }
}

impl<T: Element, const N: usize> Lent for Loan<ImportMut<T, N>, T, N> {
    type Views<'a> = &'a mut View<T, N>;

    fn views(&mut self, call: &Call) -> Result<&mut View<T, N>> {
        self.copy = copy_if_elsewhere(call, &self.import)?;
        Ok(self.copy.as_deref_mut().unwrap_or(&mut self.import))
    }

    fn finish(&mut self) -> Result<()> {
        self.copy.as_ref().map_or(Ok(()), |copy| self.import.copy_from(copy))
    }
}

impl<L: Lent> Lent for Option<L> {
    type Views<'a>
        = Option<L::Views<'a>>
    where
        L: 'a;

    fn views(&mut self, call: &Call) -> Result<Self::Views<'_>> {
        self.as_mut().map(|loan| loan.views(call)).transpose()
    }

    fn finish(&mut self) -> Result<()> {
        self.iter_mut().try_for_each(L::finish)
    }
}

impl<L: Lent> Lent for Vec<L> {
    type Views<'a>
        = Vec<L::Views<'a>>
    where
        L: 'a;

    fn views(&mut self, call: &Call) -> Result<Self::Views<'_>> {
        self.iter_mut().map(|loan| loan.views(call)).collect()
    }

    fn finish(&mut self) -> Result<()> {
        self.iter_mut().try_for_each(L::finish)
    }
}

impl<L: Lent, const K: usize> Lent for [L; K] {
    type Views<'a>
        = [L::Views<'a>; K]
    where
        L: 'a;

    fn views(&mut self, call: &Call) -> Result<Self::Views<'_>> {
        self.iter_mut().map(|loan| loan.views(call)).collect::<Result<_>>().map(into_array)
    }

    fn finish(&mut self) -> Result<()> {
        self.iter_mut().try_for_each(L::finish)
    }
}

/// There must be `K` items.
pub(crate) fn into_array<T, const K: usize>(items: Vec<T>) -> [T; K] {
    items.try_into().ok().expect("there is one for each array")
}
