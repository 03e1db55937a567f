//! Call Granum's kernels from Python, on arrays of NumPy, PyTorch, CuPy and JAX.
//!
//! A function of PyO3 takes [`In`] for each array that it reads and [`InOut`] for each that it writes. Within [`run!`]
//! they are views, on the device that they are on, and nothing is copied. [`differentiable!`] makes a function that
//! PyTorch can differentiate. `docs/python.md` in the repository is the manual.

#![warn(missing_docs)]

mod argument;
mod autograd;
mod call;
mod error;
mod interrupt;
mod library;
mod loan;
mod output;
mod protocol;
mod queues;

pub use argument::{In, InOut};
pub use call::Call;
pub use error::{Exception, Result};
pub use output::Out;

/// Runs kernels on the arrays of a call from Python, with the GIL released, and gives a `PyResult`.
///
/// It takes what looks like a closure. The first parameter becomes a [`&Call`](Call), which serves as the queue. Each
/// of the others names a variable that holds an [`In`] or an [`InOut`], or an `Option`, an array or a `Vec` of those.
/// In the body the same name is a `&View` or a `&mut View`, and errors use it as the label. The body gives a
/// [`Result`].
///
/// ```ignore
/// #[pyfunction]
/// fn axpy(a: f64, x: In<f64, 1>, y: InOut<f64, 1>) -> PyResult<()> {
///     run!(|q, x, y| Ok(q.parallel_for("axpy", 0..y.len(), kernel!(|i| y[i] += a * x[i]))?))
/// }
/// ```
///
/// The kernels follow the work that the arrays' library has queued, and precede what it queues later.
///
/// `run!(on device, |q, ..| ..)` runs them on a [`&Device`](granum::Device) of your choice, such as that of an array
/// which a class keeps.
#[macro_export]
macro_rules! run {
    (|$q:pat_param $(, $array:ident)* $(,)?| $body:expr) => {
        $crate::run!(@with None, |$q $(, $array)*| $body)
    };
    (on $device:expr, |$q:pat_param $(, $array:ident)* $(,)?| $body:expr) => {
        $crate::run!(@with Some($crate::__private::Device::clone($device)), |$q $(, $array)*| $body)
    };
    (@with $device:expr, |$q:pat_param $(, $array:ident)*| $body:expr) => {
        $crate::__private::Python::attach(|py| {
            #[allow(unused_mut)]
            let mut arguments = $crate::__private::Arguments::new(py, $device)?;
            $(let mut $array = $crate::__private::Argument::lend(&$array, stringify!($array), &mut arguments)?;)*
            arguments.run(|call| {
                let result = {
                    $(let $array = $crate::__private::Lent::views(&mut $array, call)?;)*
                    call.run(|$q| $body)?
                };
                $($crate::__private::Lent::finish(&mut $array)?;)*
                Ok(result)
            })
        })
    };
}

/// As [`run!`], for a function that PyTorch can differentiate in both modes. It gives a `PyResult<Py<PyAny>>`.
///
/// The first parameter becomes a [`&mut Tape`](granum::Tape). Each of up to six others names a variable that holds an
/// [`In`], and is a `&View` in the body. The body gives a [`Result`] of an [`Array`](granum::Array) that the tape has
/// written, or of a tuple of up to six.
///
/// ```ignore
/// #[pyfunction]
/// fn scaled_sines(a: f64, x: In<f64, 1>) -> PyResult<Py<PyAny>> {
///     differentiable!(|tape, x| {
///         let mut y = Array::zeros(tape.queue(), "y", x.shape())?;
///         tape.parallel_for("sines", 0..x.len(), kernel!(|i| y[i] = a * x[i].sin()))?;
///         Ok(y)
///     })
/// }
/// ```
///
/// The body takes its other variables by `move`, and they are constants. It runs again for each derivative, perhaps on
/// another thread, and must then do the same. With arrays of other libraries it just runs once.
#[macro_export]
macro_rules! differentiable {
    (|$tape:pat_param $(, $array:ident)+ $(,)?| $body:expr) => {
        $crate::__private::differentiable(($($array,)+), &[$(stringify!($array)),+], move |$tape, ($($array,)+)| {
            $(let $array: &$crate::__private::View<_, _> = $array;)+
            $body
        })
    };
}

/// What the macros expand to. It is not a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::argument::Argument;
    pub use crate::autograd::differentiable;
    pub use crate::call::Arguments;
    pub use crate::loan::Lent;
    pub use granum::{Device, View};
    pub use pyo3::Python;
}
