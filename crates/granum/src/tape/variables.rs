//! What a sweep can be asked for, and what it gives for that.

use super::Tape;
use super::call::Argument;
use super::shadows::{Shadows, Use};
use super::source::Floats;
use crate::array::{Array, Slice, SliceMut, View};
use crate::error::{Error, Result};
use crate::language::Element;
use crate::language::makeup::Shorts;
use std::any::type_name;
use std::collections::VecDeque;

/// What has a derivative of its own kind: a reference to an array, a view or a [watched](Tape::watch) number, or a tuple,
/// a slice or an `Option` of those.
pub trait Variables: Sealed<Derivative = <Self as Variables>::Derivative> {
    /// An [`Array`] for an array or a view, a number for a number, and so on.
    type Derivative;
}

impl<V: Sealed> Variables for V {
    type Derivative = V::Derivative;
}

/// The arguments that a sweep is asked for, in order.
pub struct Asked(pub(super) VecDeque<Argument>);

pub trait Sealed {
    type Derivative;
    fn find(&self, tape: &Tape, asked: &mut Asked) -> Result<()>;
    /// # Safety
    /// What this has found must come next among the arguments.
    unsafe fn read(&self, shadows: &mut Shadows, asked: &mut Asked) -> Result<Self::Derivative>;
}

macro_rules! views {
    ($($view:ty),*) => {$(
        impl<T: Element, const N: usize> Sealed for &$view {
            type Derivative = Array<T, N>;

            fn find(&self, tape: &Tape, asked: &mut Asked) -> Result<()> {
                tape.argument(self).map(|argument| asked.0.push_back(argument))
            }

            unsafe fn read(&self, shadows: &mut Shadows, asked: &mut Asked) -> Result<Array<T, N>> {
                let argument = asked.0.pop_front().expect("it has been found");
                // SAFETY: it is of this view, and finding it has admitted the type.
                unsafe { shadows.array(&argument, asked.0.iter().all(|other| other.id() != argument.id())) }
            }
        }
    )*};
}
views!(View<T, N>, Array<T, N>, Slice<'_, T, N>, SliceMut<'_, T, N>);

macro_rules! numbers {
    ($($float:ty),*) => {$(
        impl Sealed for &$float {
            type Derivative = $float;

            fn find(&self, tape: &Tape, asked: &mut Asked) -> Result<()> {
                tape.number(*self).map(|argument| asked.0.push_back(argument))
            }

            unsafe fn read(&self, shadows: &mut Shadows, asked: &mut Asked) -> Result<$float> {
                let window = shadows.window(&asked.0.pop_front().expect("it has been found"), Use::Read)?;
                // SAFETY: it holds one number of this type.
                unsafe { window.typed::<$float, 0>() }.get()
            }
        }
    )*};
}
numbers!(f32, f64);

macro_rules! tuples {
    ($(($($part:ident $position:tt),*))*) => {$(
        impl<$($part: Sealed),*> Sealed for ($($part,)*) {
            type Derivative = ($($part::Derivative,)*);

            fn find(&self, tape: &Tape, asked: &mut Asked) -> Result<()> {
                $(self.$position.find(tape, asked)?;)*
                Ok(())
            }

            unsafe fn read(&self, shadows: &mut Shadows, asked: &mut Asked) -> Result<Self::Derivative> {
                // SAFETY: the parts have been found in this order.
                Ok(unsafe { ($(self.$position.read(shadows, asked)?,)*) })
            }
        }
    )*};
}
tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

impl<V: Sealed> Sealed for Option<V> {
    type Derivative = Option<V::Derivative>;

    fn find(&self, tape: &Tape, asked: &mut Asked) -> Result<()> {
        self.iter().try_for_each(|part| part.find(tape, asked))
    }

    unsafe fn read(&self, shadows: &mut Shadows, asked: &mut Asked) -> Result<Self::Derivative> {
        // SAFETY: if there is a part, it has been found.
        self.as_ref().map(|part| unsafe { part.read(shadows, asked) }).transpose()
    }
}

impl<V: Sealed> Sealed for &[V] {
    type Derivative = Vec<V::Derivative>;

    fn find(&self, tape: &Tape, asked: &mut Asked) -> Result<()> {
        self.iter().try_for_each(|part| part.find(tape, asked))
    }

    unsafe fn read(&self, shadows: &mut Shadows, asked: &mut Asked) -> Result<Self::Derivative> {
        // SAFETY: the parts have been found in this order.
        self.iter().map(|part| unsafe { part.read(shadows, asked) }).collect()
    }
}

pub(super) fn floats_of<T: Element>() -> Floats {
    let mut floats = Vec::new();
    T::scalars(0, &mut |offset, ty| floats.extend(ty.is_float().then_some((offset, ty))));
    floats
}

/// Fails unless an element of this type can hold the derivative of one.
pub(super) fn require_plain<T: Element>(label: &str) -> Result<()> {
    let has_halves = matches!(T::MAKEUP.shorts, Shorts::Floats(..) | Shorts::Mixed);
    if !T::MAKEUP.is_restricted && !has_halves && !floats_of::<T>().is_empty() {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{label:?} has no derivative, because its elements are `{}`; they need an `f32` or an `f64`, and nothing else but \
         integers; a view of one field will do",
        type_name::<T>()
    )))
}
