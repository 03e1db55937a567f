//! The arrays that a function takes.

use crate::call::Arguments;
use crate::error::Result;
use crate::loan::{Lent, Loan};
use dlpark::python::ImportedDlpack;
use granum::{DlpackElement, Import, ImportMut};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use std::{convert::Infallible, marker::PhantomData};

/// An argument that is an array of rank `N`, for reading. [`run!`](crate::run) checks it, and makes it a `&View`.
///
/// An element such as `[f64; 3]` takes one more axis of the array in Python.
#[derive(Debug)]
pub struct In<T, const N: usize>(Py<PyAny>, PhantomData<T>);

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
    fn lend(self, label: &str, arguments: &mut Arguments) -> Result<Self::Lent>;
}

macro_rules! arguments {
    ($($argument:ident: $import:ident, writes: $writes:literal;)*) => {$(
        impl<T, const N: usize> FromPyObject<'_, '_> for $argument<T, N> {
            type Error = Infallible;

            fn extract(object: Borrowed<PyAny>) -> std::result::Result<Self, Infallible> {
                Ok($argument(object.to_owned().unbind(), PhantomData))
            }
        }

        impl<T: DlpackElement, const N: usize> Argument for $argument<T, N> {
            type Lent = Loan<$import<T, N>, T, N>;

            fn lend(self, label: &str, arguments: &mut Arguments) -> Result<Self::Lent> {
                let (tensor, q) = arguments.tensor(label, self.0.into_bound(arguments.py), $writes)?;
                // The import would refuse it too, but not as a `TypeError`.
                let checked = tensor.validate().map_or(Ok(()), |tensor| T::check_tensor(label, &tensor, N));
                checked.map_err(|error| PyTypeError::new_err(error.to_string()))?;
                // SAFETY: the producer has made its elements ready for the queue's stream. The caller in Python waits until
                // the loan has ended, and its other threads must leave the array alone.
                let import = unsafe {
                    match tensor {
                        ImportedDlpack::Legacy(tensor) => $import::from_dlpack(q, label, tensor)?,
                        ImportedDlpack::Versioned(tensor) => $import::from_dlpack(q, label, tensor)?,
                    }
                };
                Ok(Loan::new(import))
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

    fn lend(self, label: &str, arguments: &mut Arguments) -> Result<Self::Lent> {
        self.map(|array| array.lend(label, arguments)).transpose()
    }
}

impl<A: Argument> Argument for Vec<A> {
    type Lent = Vec<A::Lent>;

    fn lend(self, label: &str, arguments: &mut Arguments) -> Result<Self::Lent> {
        let numbered = self.into_iter().enumerate();
        numbered.map(|(position, array)| array.lend(&format!("{label}[{position}]"), arguments)).collect()
    }
}
