//! `?`, for which stable Rust has no trait. The macros write it as a `match` on [`Try::split`].

use granum_macros::device;
use std::convert::Infallible;
use std::ops::ControlFlow;

#[diagnostic::on_unimplemented(message = "`?` cannot be used on `{Self}` in device code", note = "use `match`")]
#[device]
pub trait Try: Sized {
    type Output;
    /// What a failure leaves the function with.
    type Residual;
    fn split(self) -> Result<Self::Output, Self::Residual>;
    fn from_output(output: Self::Output) -> Self;
}

#[device]
pub trait FromResidual<Residual>: Sized {
    fn from_residual(residual: Residual) -> Self;
}

#[device]
impl<T> Try for Option<T> {
    type Output = T;
    type Residual = Option<Infallible>;

    fn split(self) -> Result<T, Option<Infallible>> {
        self.ok_or(None)
    }

    fn from_output(output: T) -> Self {
        Some(output)
    }
}

#[device]
impl<T> FromResidual<Option<Infallible>> for Option<T> {
    fn from_residual(_: Option<Infallible>) -> Self {
        None
    }
}

/// The error of a `Result`.
pub type Failure<E> = (E,);

#[device]
impl<T, E> Try for Result<T, E> {
    type Output = T;
    type Residual = Failure<E>;

    fn split(self) -> Result<T, Failure<E>> {
        self.map_err(|error| (error,))
    }

    fn from_output(output: T) -> Self {
        Ok(output)
    }
}

#[device]
impl<T, E, F: From<E>> FromResidual<Failure<E>> for Result<T, F> {
    fn from_residual((error,): Failure<E>) -> Self {
        Err(error.into())
    }
}

/// What a `ControlFlow` breaks with.
pub type Broken<B> = [B; 1];

#[device]
impl<B, C> Try for ControlFlow<B, C> {
    type Output = C;
    type Residual = Broken<B>;

    fn split(self) -> Result<C, Broken<B>> {
        match self {
            ControlFlow::Continue(value) => Ok(value),
            ControlFlow::Break(value) => Err([value]),
        }
    }

    fn from_output(output: C) -> Self {
        ControlFlow::Continue(output)
    }
}

#[device]
impl<B, C> FromResidual<Broken<B>> for ControlFlow<B, C> {
    fn from_residual([value]: Broken<B>) -> Self {
        ControlFlow::Break(value)
    }
}
