//! The arrays that a function takes.

use crate::call::Arguments;
use crate::error::Result;
use crate::library::Library;
use crate::loan::{Lent, Loan, into_array};
use dlpark::python::ImportedDlpack;
use granum::{DlpackElement, Import, ImportMut};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use std::{convert::Infallible, marker::PhantomData};

/// An argument that is an array of rank `N`, for reading. [`run!`](crate::run) checks it, and makes it a `&View`.
///
/// An element such as `[f64; 3]` takes one more axis of the array in Python.
#[derive(Debug)]
pub struct In<T, const N: usize>(pub(crate) Py<PyAny>, PhantomData<T>);

/// As [`In`], for an array that is also written. It becomes a `&mut View`.
///
/// Other threads of Python must leave it alone during the call, as they must while NumPy works on it.
#[derive(Debug)]
pub struct InOut<T, const N: usize>(Py<PyAny>, PhantomData<T>);

/// What [`run!`](crate::run) can make views of.
#[diagnostic::on_unimplemented(
    message = "`run!` cannot make a view of `{Self}`",
    note = "list only the `In` and `InOut` arguments after the queue; the body can use the others as they are"
)]
pub trait Argument {
    /// The imported arrays.
    type Lent: Lent;

    /// Checks and imports them, with the GIL.
    fn lend(&self, label: &str, arguments: &mut Arguments) -> Result<Self::Lent>;
}

fn mismatch<T: DlpackElement>(label: &str, tensor: &ImportedDlpack, rank: usize) -> Option<granum::Error> {
    T::check_tensor(label, &tensor.validate().ok()?, rank).err()
}

macro_rules! arguments {
    ($($argument:ident: $import:ident, writes: $writes:literal;)*) => {$(
        impl<T, const N: usize> FromPyObject<'_, '_> for $argument<T, N> {
            type Error = Infallible;

            fn extract(object: Borrowed<PyAny>) -> std::result::Result<Self, Infallible> {
                Ok($argument(object.to_owned().unbind(), PhantomData))
            }
        }

        impl<T: DlpackElement, const N: usize> $argument<T, N> {
            /// Whether the object is an array of this type and rank. Extracting one looks at neither, so a function
            /// that takes several kinds asks this first.
            pub fn fits(object: &Bound<PyAny>) -> bool {
                let look = || -> Result<bool> {
                    let (tensor, _) = Arguments::new(object.py(), None)?.tensor("", object, false)?;
                    Ok(mismatch::<T>("", &tensor, N).is_none())
                };
                look().unwrap_or(false)
            }
        }

        impl<T: DlpackElement, const N: usize> Argument for $argument<T, N> {
            type Lent = Loan<$import<T, N>, T, N>;

            fn lend(&self, label: &str, arguments: &mut Arguments) -> Result<Self::Lent> {
                let py = arguments.py;
                let (tensor, q) = arguments.tensor(label, self.0.bind(py), $writes)?;
                // The import would refuse it too, but not as a `TypeError`.
                if let Some(mismatch) = mismatch::<T>(label, &tensor, N) {
                    let advice = Library::of(self.0.bind(py))?.map_or("", Library::advice_on_types);
                    return Err(PyTypeError::new_err(format!("{mismatch}{advice}")).into());
                }
                // SAFETY: the producer has made its elements ready for the queue's stream. The loan keeps the tensor until
                // the call has waited, unless the producer works and frees on that stream. Other threads of Python must
                // leave the array alone.
                let import = unsafe {
                    match &tensor {
                        ImportedDlpack::Legacy(tensor) => $import::from_dlpack_ref(q, label, tensor)?,
                        ImportedDlpack::Versioned(tensor) => $import::from_dlpack_ref(q, label, tensor)?,
                    }
                };
                Ok(Loan::new(import, tensor))
            }
        }
    )*};
}

arguments! {
    In: Import, writes: false;
    InOut: ImportMut, writes: true;
}

impl<A: Argument> Argument for Option<A> {
    type Lent = Option<A::Lent>;

    fn lend(&self, label: &str, arguments: &mut Arguments) -> Result<Self::Lent> {
        self.as_ref().map(|array| array.lend(label, arguments)).transpose()
    }
}

fn lend_each<A: Argument>(arrays: &[A], label: &str, arguments: &mut Arguments) -> Result<Vec<A::Lent>> {
    let numbered = arrays.iter().enumerate();
    numbered.map(|(position, array)| array.lend(&format!("{label}[{position}]"), arguments)).collect()
}

impl<A: Argument> Argument for Vec<A> {
    type Lent = Vec<A::Lent>;

    fn lend(&self, label: &str, arguments: &mut Arguments) -> Result<Self::Lent> {
        lend_each(self, label, arguments)
    }
}

impl<A: Argument, const K: usize> Argument for [A; K] {
    type Lent = [A::Lent; K];

    fn lend(&self, label: &str, arguments: &mut Arguments) -> Result<Self::Lent> {
        lend_each(self, label, arguments).map(into_array)
    }
}
