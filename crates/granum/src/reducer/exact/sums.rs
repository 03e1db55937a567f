//! The accumulators that native code keeps beside a value, one for each of its exact floats.
//!
//! They are words, as generated code has them after the value's own. For other reducers there are none, and these
//! functions compile to nothing.

use super::accumulator::Accumulator;
use super::digits::{DOUBLE, SINGLE};
use super::{Exact, each_exact};
use crate::language::DeviceType;
use crate::reducer::{Reducer, identity};

/// The accumulator that begins `words`, which then go on after it.
fn take<'a, const N: usize>(words: &mut &'a mut [u64]) -> &'a mut Accumulator<N> {
    const { assert!(size_of::<Accumulator<N>>() == size_of::<u64>() * Accumulator::<N>::WORDS) };
    let own = words.split_off_mut(..Accumulator::<N>::WORDS).expect("each exact float has an accumulator");
    // SAFETY: an accumulator is this many numbers of 64 bits, for which any bits are valid.
    unsafe { &mut *own.as_mut_ptr().cast() }
}

fn words_of(float: &Exact) -> usize {
    if float.is_single() { Accumulator::<SINGLE>::WORDS } else { Accumulator::<DOUBLE>::WORDS }
}

/// How many words the accumulators of one value take.
#[inline(always)]
pub(crate) fn len<T, R: Reducer<T>>(reducer: &R) -> usize {
    let mut len = 0;
    if const { R::EXACT.is_some() } {
        each_exact::<T, R>(&mut identity(reducer), &mut |float| len += words_of(&float));
    }
    len
}

/// Those of a sum of nothing.
#[inline(always)]
pub(crate) fn empty<T, R: Reducer<T>>(reducer: &R) -> Vec<u64> {
    if const { R::EXACT.is_some() } { vec![0; len(reducer)] } else { Vec::new() }
}

/// Adds the value's exact floats, and returns it.
#[inline(always)]
pub(crate) fn add<T, R: Reducer<T>>(_: &R, mut sums: &mut [u64], mut value: T) -> T {
    fn add<const N: usize>(sum: &mut Accumulator<N>, value: f64) {
        *sum = sum.plus(Accumulator::of(value));
    }
    each_exact::<T, R>(&mut value, &mut |float| match float.is_single() {
        true => add::<SINGLE>(take(&mut sums), float.get()),
        false => add::<DOUBLE>(take(&mut sums), float.get()),
    });
    value
}

#[inline(always)]
pub(crate) fn merge<T, R: Reducer<T>>(reducer: &R, mut sums: &mut [u64], mut others: &[u64]) {
    fn merge<const N: usize>(sum: &mut Accumulator<N>, other: &[u64]) {
        *sum = sum.plus(Accumulator::decode(other).expect("it is made of numbers"));
    }
    if const { R::EXACT.is_some() } {
        each_exact::<T, R>(&mut identity(reducer), &mut |float| {
            let other = others.split_off(..words_of(&float)).expect("each exact float has an accumulator");
            if float.is_single() {
                merge::<SINGLE>(take(&mut sums), other)
            } else {
                merge::<DOUBLE>(take(&mut sums), other)
            }
        });
    }
}

/// The value, with each exact float replaced by its sum.
#[inline(always)]
pub(crate) fn round<T, R: Reducer<T>>(_: &R, mut sums: &mut [u64], mut value: T) -> T {
    each_exact::<T, R>(&mut value, &mut |float| {
        let sum =
            if float.is_single() { take::<SINGLE>(&mut sums).rounded() } else { take::<DOUBLE>(&mut sums).rounded() };
        float.set(sum);
    });
    value
}
