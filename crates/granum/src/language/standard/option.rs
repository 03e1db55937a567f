//! `Option`, `Result` and `ControlFlow`.

use super::intrinsic::*;
use granum_macros::kernel_std;
use std::fmt::Debug;
use std::ops::ControlFlow;
use std::{option, result};

/// Faults with the text that `expect` was given, which lowering has as a closure.
#[kernel_std]
fn fail<T>(reason: &str) -> T {
    recast::<_, fn() -> T>(reason)()
}

#[kernel_std]
impl<T> OptionTwins<T> for Option<T> {
    fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }

    fn is_none(&self) -> bool {
        !self.is_some()
    }

    fn is_some_and<F: FnOnce(T) -> bool>(self, test: F) -> bool {
        self.map_or(false, test)
    }

    fn is_none_or<F: FnOnce(T) -> bool>(self, test: F) -> bool {
        self.map_or(true, test)
    }

    fn as_ref(&self) -> Option<&T> {
        if let Some(value) = self { Some(value) } else { None }
    }

    fn as_mut(&mut self) -> Option<&mut T> {
        if let Some(value) = self { Some(value) } else { None }
    }

    fn unwrap(self) -> T {
        self.expect("called `Option::unwrap()` on a `None` value")
    }

    fn expect(self, reason: &str) -> T {
        self.unwrap_or_else(|| fail(reason))
    }

    fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self { value } else { default }
    }

    fn unwrap_or_else<F: FnOnce() -> T>(self, default: F) -> T {
        if let Some(value) = self { value } else { default() }
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.unwrap_or_else(|| default_of())
    }

    fn map<U, F: FnOnce(T) -> U>(self, function: F) -> Option<U> {
        if let Some(value) = self { Some(function(value)) } else { None }
    }

    fn inspect<F: FnOnce(&T)>(self, function: F) -> Option<T> {
        if let Some(value) = &self {
            function(value);
        }
        self
    }

    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, function: F) -> U {
        if let Some(value) = self { function(value) } else { default }
    }

    fn map_or_else<U, D: FnOnce() -> U, F: FnOnce(T) -> U>(self, default: D, function: F) -> U {
        if let Some(value) = self { function(value) } else { default() }
    }

    fn ok_or<E>(self, error: E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error) }
    }

    fn ok_or_else<E, F: FnOnce() -> E>(self, error: F) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error()) }
    }

    fn iter(&self) -> option::Iter<'_, T> {
        recast(own(self))
    }

    fn iter_mut(&mut self) -> option::IterMut<'_, T> {
        recast(own(self))
    }

    fn and<U>(self, other: Option<U>) -> Option<U> {
        if self.is_some() { other } else { None }
    }

    fn and_then<U, F: FnOnce(T) -> Option<U>>(self, function: F) -> Option<U> {
        self.map_or(None, function)
    }

    fn filter<P: FnOnce(&T) -> bool>(self, keeps: P) -> Option<T> {
        self.and_then(|value| keeps(&value).then_some(value))
    }

    fn or(self, other: Option<T>) -> Option<T> {
        if self.is_some() { self } else { other }
    }

    fn or_else<F: FnOnce() -> Option<T>>(self, other: F) -> Option<T> {
        if self.is_some() { self } else { other() }
    }

    fn xor(self, other: Option<T>) -> Option<T> {
        if self.is_some() == other.is_some() { None } else { self.or(other) }
    }

    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> {
        self.and_then(|first| other.map(|second| (first, second)))
    }

    fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        self.as_mut().unwrap()
    }

    fn get_or_insert(&mut self, value: T) -> &mut T {
        self.get_or_insert_with(|| value)
    }

    fn get_or_insert_with<F: FnOnce() -> T>(&mut self, value: F) -> &mut T {
        if self.is_none() {
            *self = Some(value());
        }
        self.as_mut().unwrap()
    }

    fn take(&mut self) -> Option<T> {
        let old = *self;
        *self = None;
        old
    }

    fn take_if<P: FnOnce(&mut T) -> bool>(&mut self, test: P) -> Option<T> {
        if self.as_mut().is_some_and(test) { self.take() } else { None }
    }

    fn replace(&mut self, value: T) -> Option<T> {
        let old = *self;
        *self = Some(value);
        old
    }
}

/// The methods that both kinds of reference have.
macro_rules! borrowed {
    ($($name:ident $reference:ty),*) => {$(
        #[kernel_std]
        impl<T> $name<T> for Option<$reference> {
            fn copied(self) -> Option<T>
            where
                T: Copy,
            {
                self.map(|value| *value)
            }

            fn cloned(self) -> Option<T>
            where
                T: Clone,
            {
                self.map(|value| T::clone(value))
            }
        }
    )*};
}
borrowed!(SharedOptionTwins &T, UniqueOptionTwins &mut T);

#[kernel_std]
impl<T> NestedOptionTwins<T> for Option<Option<T>> {
    fn flatten(self) -> Option<T> {
        self.unwrap_or(None)
    }
}

#[kernel_std]
impl<T, U> PairOptionTwins<T, U> for Option<(T, U)> {
    fn unzip(self) -> (Option<T>, Option<U>) {
        self.map_or((None, None), |(first, second)| (Some(first), Some(second)))
    }
}

#[kernel_std]
impl<T, E> OptionalResultTwins<T, E> for Option<Result<T, E>> {
    fn transpose(self) -> Result<Option<T>, E> {
        self.map_or(Ok(None), |result| result.map(|value| Some(value)))
    }
}

#[kernel_std]
impl<T, E> ResultOfOptionTwins<T, E> for Result<Option<T>, E> {
    fn transpose(self) -> Option<Result<T, E>> {
        self.map_or_else(|error| Some(Err(error)), |option| option.map(|value| Ok(value)))
    }
}

#[kernel_std]
impl<T, E> ResultTwins<T, E> for Result<T, E> {
    fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }

    fn is_err(&self) -> bool {
        !self.is_ok()
    }

    fn is_ok_and<F: FnOnce(T) -> bool>(self, test: F) -> bool {
        self.map_or(false, test)
    }

    fn is_err_and<F: FnOnce(E) -> bool>(self, test: F) -> bool {
        self.map_or_else(test, |_| false)
    }

    fn ok(self) -> Option<T> {
        self.map_or(None, |value| Some(value))
    }

    fn err(self) -> Option<E> {
        self.map_or_else(|error| Some(error), |_| None)
    }

    fn as_ref(&self) -> Result<&T, &E> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error),
        }
    }

    fn as_mut(&mut self) -> Result<&mut T, &mut E> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error),
        }
    }

    fn map<U, F: FnOnce(T) -> U>(self, function: F) -> Result<U, E> {
        self.and_then(|value| Ok(function(value)))
    }

    fn map_err<F, O: FnOnce(E) -> F>(self, function: O) -> Result<T, F> {
        self.or_else(|error| Err(function(error)))
    }

    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, function: F) -> U {
        self.map_or_else(|_| default, function)
    }

    fn map_or_else<U, D: FnOnce(E) -> U, F: FnOnce(T) -> U>(self, default: D, function: F) -> U {
        match self {
            Ok(value) => function(value),
            Err(error) => default(error),
        }
    }

    fn inspect<F: FnOnce(&T)>(self, function: F) -> Result<T, E> {
        self.as_ref().map_or((), function);
        self
    }

    fn inspect_err<F: FnOnce(&E)>(self, function: F) -> Result<T, E> {
        self.as_ref().map_or_else(function, |_| ());
        self
    }

    fn iter(&self) -> result::Iter<'_, T> {
        recast(own(self))
    }

    fn and<U>(self, other: Result<U, E>) -> Result<U, E> {
        self.and_then(|_| other)
    }

    fn and_then<U, F: FnOnce(T) -> Result<U, E>>(self, function: F) -> Result<U, E> {
        self.map_or_else(|error| Err(error), function)
    }

    fn or<F>(self, other: Result<T, F>) -> Result<T, F> {
        self.or_else(|_| other)
    }

    fn or_else<F, O: FnOnce(E) -> Result<T, F>>(self, function: O) -> Result<T, F> {
        self.map_or_else(function, |value| Ok(value))
    }

    // A device cannot format the error, so the native copy leaves it out too.
    #[portable]
    fn unwrap(self) -> T
    where
        E: Debug,
    {
        self.expect("called `Result::unwrap()` on an `Err` value")
    }

    #[portable]
    fn expect(self, reason: &str) -> T
    where
        E: Debug,
    {
        self.ok().expect(reason)
    }

    #[portable]
    fn unwrap_err(self) -> E
    where
        T: Debug,
    {
        self.err().expect("called `Result::unwrap_err()` on an `Ok` value")
    }

    fn unwrap_or(self, default: T) -> T {
        self.unwrap_or_else(|_| default)
    }

    fn unwrap_or_else<F: FnOnce(E) -> T>(self, default: F) -> T {
        self.map_or_else(default, |value| value)
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.unwrap_or_else(|_| default_of())
    }
}

#[kernel_std]
impl<B, C> ControlFlowTwins<B, C> for ControlFlow<B, C> {
    fn is_break(&self) -> bool {
        matches!(self, ControlFlow::Break(_))
    }

    fn is_continue(&self) -> bool {
        !self.is_break()
    }

    fn break_value(self) -> Option<B> {
        if let ControlFlow::Break(value) = self { Some(value) } else { None }
    }

    fn continue_value(self) -> Option<C> {
        if let ControlFlow::Continue(value) = self { Some(value) } else { None }
    }
}
