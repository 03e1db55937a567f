//! Runs of equal keys.

use super::check_lengths;
use super::launcher::Launcher;
use super::scan::{Lent, is_exact};
use crate::array::{Array, Scatter, View};
use crate::error::Result;
use crate::language::{Element, Number};
use crate::queue::Queue;
use crate::reducer::{Reducer, Sum};
use granum_macros::{DeviceType, device, kernel};

#[device]
pub(super) fn begins_run<K: Number>(keys: &View<K, 1>, i: usize) -> bool {
    i == 0 || keys[i] != keys[i - 1]
}

/// Joins pairs of the number of runs that begin in a stretch, and the join of the stretch's last run.
#[derive(DeviceType)]
struct ByRuns<R>(R);

#[device]
impl<T: Copy, R: Reducer<T>> Reducer<(usize, T)> for ByRuns<R> {
    const ROUNDS_F32: bool = R::ROUNDS_F32;

    fn identity(&self) -> (usize, T) {
        (0, self.0.identity())
    }

    fn join(&self, a: (usize, T), b: (usize, T)) -> (usize, T) {
        (a.0 + b.0, if b.0 > 0 { b.1 } else { self.0.join(a.1, b.1) })
    }
}

impl Queue {
    /// For each run of equal keys, its first key and the join of its values, in their order. This waits for the number
    /// of runs. Sort by key first to get each key once.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let keys = Array::from_slice(&q, "keys", [4], &[7, 7, 2, 7])?;
    /// let values = Array::from_slice(&q, "values", [4], &[0.5, 1.0, 2.0, 4.0])?;
    /// let (keys, sums) = q.reduce_by_key("sums", Sum, &keys, &values)?;
    /// assert_eq!((keys.to_vec()?, sums.to_vec()?), (vec![7, 2, 7], vec![1.5, 2.0, 4.0]));
    /// # Ok::<(), granum::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn reduce_by_key<K: Number, T: Element>(
        &self,
        label: &str,
        reducer: impl Reducer<T>,
        keys: &View<K, 1>,
        values: &View<T, 1>,
    ) -> Result<(Array<K, 1>, Array<T, 1>)> {
        check_lengths("reduce by key", keys, values)?;
        let len = keys.len();
        let runs = self.count(label, 0..len, kernel!(|i| begins_run(keys, i)))?;
        let mut firsts = Array::unwritten(self, label, [runs])?;
        if is_exact(&reducer) {
            let mut joins = Array::from_fn(self, label, [runs], kernel!(|_| reducer.identity()))?;
            let mut sums = Scatter::new(&mut joins, reducer);
            let output = kernel!(|i: usize, before: usize| {
                let begins = begins_run(keys, i);
                if begins {
                    firsts[before] = keys[i];
                }
                sums.add(before + begins as usize - 1, values[i]);
            });
            self.scan_without_total(label, len, Sum, kernel!(|i: usize| begins_run(keys, i) as usize), output)?;
            return Ok((firsts, joins));
        }
        let by_runs = ByRuns(reducer);
        let joins = Array::filled(self, label, [runs], |joins| {
            let output = kernel!(|i: usize, before: (usize, T)| {
                let begins = begins_run(keys, i);
                let (begun, join) = by_runs.join(before, (begins as usize, values[i]));
                if begins {
                    firsts[begun - 1] = keys[i];
                }
                if i + 1 == len || begins_run(keys, i + 1) {
                    joins[begun - 1] = join;
                }
            });
            let input = kernel!(|i: usize| (begins_run(keys, i) as usize, values[i]));
            self.scan_without_total(label, len, Lent(&by_runs), input, output)
        })?;
        Ok((firsts, joins))
    }
}
