//! Launches of a graph that do not depend on each other.

use crate::support::*;
use granum::{Graph, prelude::*};

/// There are more chains than can overlap, and each has partial results of its own. Floats cannot overflow, so even a debug
/// build has no fault that would make the launches take turns.
#[test]
fn independent_chains_of_reductions_and_scans_keep_their_own_results() {
    each_device(|q| {
        let lengths = table(11, |chain| affordable(q, 200_000, 300) + 37 * chain);
        let mut start = Array::<f64, 0>::zeros(q, "start", [])?;
        let mut totals = Array::<f64, 1>::zeros(q, "totals", [lengths.len()])?;
        let mut ends = Array::<f64, 1>::zeros(q, "ends", [lengths.len()])?;
        let mut values = Array::<f64, 2>::zeros(q, "values", row_major([lengths.len(), lengths[10]]))?;
        let mut sums = Array::<f64, 2>::zeros(q, "sums", row_major(values.shape()))?;
        let mut all = Array::<f64, 0>::zeros(q, "all", [])?;

        let mut graph = Graph::new(q);
        graph.parallel_for("advance", 0..1usize, kernel!(|_| start[[]] += 1.0))?;
        for (chain, &len) in lengths.iter().enumerate() {
            let mut x = values.slice_mut((chain, ..len));
            let mut before = sums.slice_mut((chain, ..len));
            let mut total = totals.slice_mut(chain);
            let mut end = ends.slice_mut(chain);
            let shift = chain as f64;
            graph.parallel_for("set", 0..len, kernel!(|i| x[i] = start[[]] + shift))?;
            graph.parallel_reduce_into("total", 0..len, Sum, &mut total, kernel!(|i| x[i]))?;
            let output = kernel!(|i: usize, sum: f64| before[i] = sum);
            graph.parallel_scan_into("scan", 0..len, Sum, &mut end, kernel!(|i| x[i]), output)?;
        }
        graph.parallel_reduce_into("join", 0..lengths.len(), Sum, &mut all, kernel!(|k| totals[k] + ends[k]))?;

        for round in [3.0, 6.0] {
            graph.repeat(3, (&mut start, &mut totals, &mut ends, &mut values, &mut sums, &mut all))?;
            let expected = table(lengths.len(), |chain| lengths[chain] as f64 * (round + chain as f64));
            assert_holds(&totals, &expected);
            assert_holds(&ends, &expected);
            assert_eq!(all.get()?, 2.0 * expected.iter().sum::<f64>());
            for (chain, &len) in lengths.iter().enumerate() {
                assert_holds(&sums.slice((chain, ..len)), &table(len, |i| i as f64 * (round + chain as f64)));
            }
        }
        Ok(())
    });
}
