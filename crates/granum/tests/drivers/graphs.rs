//! The edges of the graphs that CUDA gets.

use crate::machine::{Machine, is_child_or_skipped};
use granum::{Graph, prelude::*};

#[test]
fn a_launch_waits_only_for_those_that_share_its_memory_or_may_stop_it() {
    let record = || {
        let q = Queue::auto()?;
        let mut x = Array::<f32, 1>::zeros(&q, "x", [100])?;
        let mut low = Array::<f32, 0>::zeros(&q, "low", [])?;
        let mut high = Array::<f32, 0>::zeros(&q, "high", [])?;
        let order = Array::<usize, 1>::zeros(&q, "order", [9])?;
        let mut graph = Graph::new(&q);
        // Launches of different lengths do not fuse.
        graph.fill(&mut x.slice_mut(..40), 1.0)?;
        graph.fill(&mut x.slice_mut(40..), 2.0)?;
        let first = x.slice(..30);
        graph.parallel_reduce_into("low", 0..30, Sum, &mut low, kernel!(|i| first[i]))?;
        graph.parallel_reduce_into("high", 0..100, Sum, &mut high, kernel!(|i| x[i]))?;
        graph.parallel_for("can fault", 0..9, kernel!(|i| x[order[i]] += 1.0))?;
        graph.fill(&mut x, 3.0)?;
        graph.fill(&mut low, 4.0)?;
        graph.break_if("may stop", kernel!(|_| high[[]] < 0.0))?;
        graph.fill(&mut x, 5.0)?;
        graph.run((&mut x, &mut low, &mut high, &order)).map(|()| String::new())
    };
    if is_child_or_skipped(record) {
        return;
    }
    let edges: [&[usize]; _] = [&[], &[], &[0], &[0, 1], &[2, 3], &[4], &[4], &[5, 6], &[7]];
    let expected = edges.iter().enumerate().map(|(node, before)| format!("node {node} waits for {before:?}"));
    assert_eq!(Machine::with_card("cuda").run().calls("node"), expected.collect::<Vec<_>>());
}
