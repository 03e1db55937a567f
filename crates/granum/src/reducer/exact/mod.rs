//! Sums that round once.
//!
//! The join of [`ExactSum`] is a plain addition, which is right for two values. Whatever joins more asks the reducer
//! which floats of a value are exact, through [`Reducer::EXACT`], and carries something wider for each:
//!
//! | Where | What | Why |
//! |---|---|---|
//! | Reductions and scans | An [`Accumulator`] | Most additions stay in three floats, which vectors and registers hold |
//! | A `Scatter`, and [`ExactTotal`] | A [`tally`] | Integers take atomics, and need no lock |
//!
//! Both are device code, which lowering calls around the reducer's own functions. [`sums`] does so for native code.

mod accumulator;
mod digits;
pub(crate) mod sums;
pub(crate) mod tally;

use super::Reducer;
use crate::language::DeviceType;
use crate::language::caller::Caller;
use crate::language::witness::{describer, slot};
use accumulator::Accumulator;
use digits::{DOUBLE, SINGLE};
use granum_ir::source;
use granum_macros::{DeviceType, Element, device};
use tally::Tally;

/// Adds `f32` or `f64` exactly, and rounds the result once. So the sum has the same bits in any order: on every device,
/// with any number of threads, teams or ranks.
///
/// It works wherever [`Sum`](crate::Sum) does. Each prefix of a scan is rounded once, and so is each element of a
/// [`Scatter`](crate::Scatter) at the end of a launch. A sum is NaN if it has a NaN or both infinities, and overflows
/// only if the result does. A sum of zero is `+0.0`. The device needs `f64`, also for a sum of `f32`.
///
/// ```
/// # use granum::prelude::*;
/// # let q = Queue::auto()?;
/// let x = Array::from_slice(&q, "x", [3], &[1e100, 1.0, -1e100])?;
/// assert_eq!(q.parallel_reduce("sum", 0..3, ExactSum, kernel!(|i| x[i]))?, 1.0);
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, DeviceType)]
pub struct ExactSum;

/// A float within a value.
pub enum Exact<'a> {
    F32(&'a mut f32),
    F64(&'a mut f64),
}

/// Visits the floats of a value that are summed exactly, in the order of their words.
pub type EachExact<T> = fn(&mut T, &mut dyn FnMut(Exact));

impl Exact<'_> {
    pub(crate) fn get(&self) -> f64 {
        match self {
            Exact::F32(float) => f64::from(**float),
            Exact::F64(float) => **float,
        }
    }

    pub(crate) fn set(self, value: f64) {
        match self {
            Exact::F32(float) => *float = value as f32,
            Exact::F64(float) => *float = value,
        }
    }

    pub(crate) fn is_single(&self) -> bool {
        matches!(self, Exact::F32(_))
    }
}

/// Visits the exact floats of a part of a value, if its reducer has any.
#[inline(always)]
pub(crate) fn each_exact<T, R: Reducer<T>>(value: &mut T, visit: &mut dyn FnMut(Exact)) {
    if let Some(each) = R::EXACT {
        each(value, visit);
    }
}

macro_rules! floats {
    ($($float:ident $variant:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        #[device]
        impl Reducer<$float> for ExactSum {
            const ROUNDS_F32: bool = false;
            const EXACT: Option<EachExact<$float>> = Some(|value, visit| visit(Exact::$variant(value)));

            fn identity(&self) -> $float {
                0.0
            }

            fn join(&self, a: $float, b: $float) -> $float {
                a + b
            }
        }
    )*};
}

floats!(f32 F32, f64 F64);

/// An element that adds `f64` exactly, for a sum that goes on over several launches or ranks.
///
/// Add to it with `+=`, join two with [`ExactSum`], and read it with [`rounded`](Self::rounded). It takes 648 bytes,
/// and up to 2^36 additions.
///
/// ```
/// # use granum::{ExactTotal, prelude::*};
/// # let q = Queue::auto()?;
/// let mut totals = Array::<ExactTotal, 1>::zeros(&q, "totals", [2])?;
/// for term in [1e100, 1.0, -1e100] {
///     q.parallel_for("add", 0..10, kernel!(|i| totals[i % 2] += term))?;
/// }
/// assert_eq!(totals.host()?[0].rounded(), 5.0);
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Clone, Copy, Element)]
pub struct ExactTotal {
    limbs: [i64; Tally::<DOUBLE>::LIMBS],
}

#[device]
impl ExactTotal {
    /// The sum of nothing.
    pub const ZERO: ExactTotal = ExactTotal { limbs: [0; Tally::<DOUBLE>::LIMBS] };

    /// The nearest `f64`.
    ///
    /// # Panics
    /// After more than 2^36 additions. In a kernel that is a fault.
    pub fn rounded(&self) -> f64 {
        let mut limbs = [0; Tally::<DOUBLE>::LIMBS];
        for (copy, limb) in limbs.iter_mut().zip(self.limbs.iter()) {
            *copy = *limb;
        }
        Tally::<DOUBLE>::rounded(0.0, |limb| limbs[limb])
    }
}

#[device]
impl std::ops::AddAssign<f64> for ExactTotal {
    fn add_assign(&mut self, value: f64) {
        Tally::<DOUBLE>::add(value, |limb, part| self.limbs[limb] += part);
    }
}

#[device]
impl std::ops::Add for ExactTotal {
    type Output = ExactTotal;

    fn add(self, other: ExactTotal) -> ExactTotal {
        ExactTotal { limbs: std::array::from_fn(|limb| self.limbs[limb].wrapping_add(other.limbs[limb])) }
    }
}

impl std::fmt::Debug for ExactTotal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("ExactTotal").field(&self.rounded()).finish()
    }
}

#[diagnostic::do_not_recommend]
#[device]
impl Reducer<ExactTotal> for ExactSum {
    const ROUNDS_F32: bool = false;

    fn identity(&self) -> ExactTotal {
        ExactTotal::ZERO
    }

    fn join(&self, a: ExactTotal, b: ExactTotal) -> ExactTotal {
        a + b
    }
}

/// What lowering needs for each exact float of a reducer's values.
pub(super) fn describe<T: DeviceType, R: Reducer<T>>() -> Vec<source::ExactScalar> {
    let mut words = vec![0; T::WORDS];
    let Some(mut value) = R::EXACT.and_then(|_| T::decode(&words)) else { return Vec::new() };
    let mut are_single = Vec::new();
    each_exact::<T, R>(&mut value, &mut |float| {
        are_single.push(float.is_single());
        float.set(1.0);
    });
    value.encode(&mut words);
    let positions = (0..T::WORDS).filter(|&position| words[position] != 0);
    let scalar =
        |(position, is_single)| if is_single { of_format::<SINGLE>(position) } else { of_format::<DOUBLE>(position) };
    positions.zip(are_single).map(scalar).collect()
}

fn of_format<const N: usize>(position: usize) -> source::ExactScalar {
    source::ExactScalar {
        position,
        accumulator: Accumulator::<N>::ty(),
        of: describer(|| Accumulator::<N>::of_marked_granum_device(slot().get(), Caller::Kernel)),
        plus: describer(|| slot::<Accumulator<N>>().get().plus_marked_granum_device(slot().get(), Caller::Kernel)),
        rounded: describer(|| slot::<Accumulator<N>>().get().rounded_marked_granum_device(Caller::Kernel)),
        limbs: Tally::<N>::LIMBS,
        parts: describer(|| Tally::<N>::parts_marked_granum_device(slot().get(), Caller::Kernel)),
    }
}
