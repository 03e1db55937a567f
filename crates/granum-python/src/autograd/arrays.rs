//! The inputs and the results of a differentiable function, as tuples of arrays of any types and ranks.

use crate::argument::{Argument, In};
use crate::call::{Arguments, Call};
use crate::error::Result;
use crate::loan::{Lent, Loan};
use crate::queues::copy_on;
use granum::{Array, DlpackElement, Element, Gradients, Import, Tangents, Tape, Variables, View};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

/// For each position an array of Python, if there is one.
pub type Objects = Vec<Option<Py<PyAny>>>;

/// The same before they are wrapped, which needs the GIL.
pub type Results = Vec<Option<Box<dyn FnOnce(Python) -> PyResult<Py<PyAny>> + Send>>>;

/// A sweep of a tape, with the seeds that it has so far.
pub enum Sweep<'t, 'a> {
    Backward(&'t Tape<'a>, Option<Gradients<'t, 'a>>),
    Forward(&'t Tape<'a>, Option<Tangents<'t, 'a>>),
}

impl<'t> Sweep<'t, '_> {
    fn and<T: Element, const N: usize>(self, array: &View<T, N>, seed: Option<&'t View<T, N>>) -> Result<Self> {
        let Some(seed) = seed else { return Ok(self) };
        Ok(match self {
            Sweep::Backward(tape, None) => Sweep::Backward(tape, Some(tape.backward_from(array, seed)?)),
            Sweep::Backward(tape, Some(others)) => Sweep::Backward(tape, Some(others.and(array, seed)?)),
            Sweep::Forward(tape, None) => Sweep::Forward(tape, Some(tape.forward(array, seed)?)),
            Sweep::Forward(tape, Some(others)) => Sweep::Forward(tape, Some(others.and(array, seed)?)),
        })
    }

    /// Without a seed there is no derivative, which PyTorch takes for zeros.
    fn of<V: Variables>(&self, variables: V) -> Result<Option<<V as Variables>::Derivative>> {
        Ok(match self {
            Sweep::Backward(_, gradients) => gradients.as_ref().map(|own| own.of(variables)).transpose()?,
            Sweep::Forward(_, tangents) => tangents.as_ref().map(|own| own.of(variables)).transpose()?,
        })
    }
}

/// A tuple of [`In`].
#[diagnostic::on_unimplemented(
    message = "`differentiable!` cannot take the arguments `{Self}`",
    note = "list one to six `In` arguments after the tape; the body can use the others as they are"
)]
pub trait Inputs {
    /// Their copies, which the body gets.
    type Arrays: Arrays;

    fn into_objects(self) -> Vec<Py<PyAny>>;
}

/// An array, or a tuple of them.
#[diagnostic::on_unimplemented(
    message = "the body of `differentiable!` cannot give `{Self}`",
    note = "give an `Array` or a tuple of up to six; for a total, use `parallel_reduce_into` and an array of rank 0"
)]
pub trait Outputs: 'static {
    type Arrays: Arrays;
    const IS_TUPLE: bool;

    fn into_arrays(self) -> Self::Arrays;
}

impl<T: DlpackElement, const N: usize> Outputs for Array<T, N> {
    type Arrays = (Self,);
    const IS_TUPLE: bool = false;

    fn into_arrays(self) -> (Self,) {
        (self,)
    }
}

/// A tuple of arrays.
pub trait Arrays: Sized + 'static {
    /// For each an import, or none.
    type Loans: Send;
    /// For each an array, or none.
    type Options;

    /// Imports those that there are, which may be fewer than the positions.
    fn lend(
        objects: &[Option<Py<PyAny>>],
        label: impl Fn(usize) -> String,
        arguments: &mut Arguments,
    ) -> Result<Self::Loans>;

    fn copy(loans: &mut Self::Loans, call: &Call) -> Result<Self::Options>;

    /// Fails if one is absent.
    fn complete(options: Self::Options) -> Result<Self>;

    fn into_options(self) -> Self::Options;

    fn seed<'t, 'a>(&self, sweep: Sweep<'t, 'a>, seeds: &'t Self::Options) -> Result<Sweep<'t, 'a>>;

    /// Makes one sweep for all that are wanted.
    fn derive(&self, sweep: &Sweep, wanted: &[bool]) -> Result<Self::Options>;

    fn deliver(options: Self::Options, call: &Call) -> Results;
}

type Imported<T, const N: usize> = Option<Loan<Import<T, N>, T, N>>;

fn lend<T: DlpackElement, const N: usize>(
    object: Option<&Py<PyAny>>,
    label: &str,
    arguments: &mut Arguments,
) -> Result<Imported<T, N>> {
    let Ok(array) = object.map(|object| object.extract::<In<T, N>>(arguments.py)).transpose();
    array.lend(label, arguments)
}

fn copy<T: Element, const N: usize>(loan: &mut Imported<T, N>, call: &Call) -> Result<Option<Array<T, N>>> {
    Ok(loan.views(call)?.map(|view| copy_on(call, view)).transpose()?)
}

fn deliver<T: DlpackElement, const N: usize>(results: &mut Results, array: Option<Array<T, N>>, call: &Call) {
    let output = array.map(|array| call.output(array));
    results.push(output.map(|output| Box::new(|py: Python| output.into_pyobject(py).map(Bound::unbind)) as _));
}

macro_rules! tuples {
    ($(($($ty:ident $rank:ident $k:tt),*))*) => {$(
        impl<$($ty: DlpackElement, const $rank: usize),*> Inputs for ($(In<$ty, $rank>,)*) {
            type Arrays = ($(Array<$ty, $rank>,)*);

            fn into_objects(self) -> Vec<Py<PyAny>> {
                vec![$(self.$k.0),*]
            }
        }

        impl<$($ty: DlpackElement, const $rank: usize),*> Outputs for ($(Array<$ty, $rank>,)*) {
            type Arrays = Self;
            const IS_TUPLE: bool = true;

            fn into_arrays(self) -> Self {
                self
            }
        }

        impl<$($ty: DlpackElement, const $rank: usize),*> Arrays for ($(Array<$ty, $rank>,)*) {
            type Loans = ($(Imported<$ty, $rank>,)*);
            type Options = ($(Option<Array<$ty, $rank>>,)*);

            fn lend(
                objects: &[Option<Py<PyAny>>],
                label: impl Fn(usize) -> String,
                arguments: &mut Arguments,
            ) -> Result<Self::Loans> {
                Ok(($(lend(objects.get($k).and_then(Option::as_ref), &label($k), arguments)?,)*))
            }

            fn copy(loans: &mut Self::Loans, call: &Call) -> Result<Self::Options> {
                Ok(($(copy(&mut loans.$k, call)?,)*))
            }

            fn complete(options: Self::Options) -> Result<Self> {
                Ok(($(options.$k.ok_or_else(|| PyTypeError::new_err(format!("input {} is missing; pass an array", $k)))?,)*))
            }

            fn into_options(self) -> Self::Options {
                ($(Some(self.$k),)*)
            }

            fn seed<'t, 'a>(&self, sweep: Sweep<'t, 'a>, seeds: &'t Self::Options) -> Result<Sweep<'t, 'a>> {
                $(let sweep = sweep.and(&self.$k, seeds.$k.as_deref())?;)*
                Ok(sweep)
            }

            fn derive(&self, sweep: &Sweep, wanted: &[bool]) -> Result<Self::Options> {
                let asked = ($((wanted.get($k) == Some(&true)).then_some(&self.$k),)*);
                Ok(sweep.of(asked)?.unwrap_or_default())
            }

            fn deliver(options: Self::Options, call: &Call) -> Results {
                let mut results = Results::new();
                $(deliver(&mut results, options.$k, call);)*
                results
            }
        }
    )*};
}

tuples! {
    (A NA 0)
    (A NA 0, B NB 1)
    (A NA 0, B NB 1, C NC 2)
    (A NA 0, B NB 1, C NC 2, D ND 3)
    (A NA 0, B NB 1, C NC 2, D ND 3, E NE 4)
    (A NA 0, B NB 1, C NC 2, D ND 3, E NE 4, F NF 5)
}
