//! Profiling. It is a state of the whole process, so each test does its work in a child.

#[cfg(target_os = "linux")]
mod listeners;
mod reports;

use crate::support::*;
use granum::{Graph, Result, prelude::*};

#[cfg(target_os = "linux")]
const SOURCE: Source = Source { file: file!(), text: include_str!("mod.rs") };
const LEN: usize = 1000;
const BYTES: usize = 8 * LEN;
/// It must stay text in a table, in JSON, in C and in a file's name.
const ODD: &str = "\"odd\"\\\n\u{1b}[2J*/größe";

fn add(q: &Queue, label: &str, y: &mut View<u64, 1>, len: usize) -> Result<()> {
    let kernel = kernel!(|i: usize| {
        let old = y[i]; // site: load
        y[i] = old + 1; // site: store
    });
    q.parallel_for(label, 0..len, kernel)
}

/// One of everything. The arrays take `BYTES` each, and two exist at once.
fn workload(q: &Queue) -> Result<()> {
    let _outer = granum::region("outer");
    let x = Array::from_slice(q, "x", [LEN], &[1u64; LEN])?;
    let mut y = Array::<u64, 1>::zeros(q, "y", [LEN])?;
    for _ in 0..3 {
        let _inner = granum::region("inner");
        add(q, "add", &mut y, LEN)?;
    }
    add(q, ODD, &mut y, LEN)?;
    let mut graph = Graph::new(q);
    graph.parallel_for("step", 0..LEN, kernel!(|i| y[i] += x[i]))?;
    (0..2).try_for_each(|_| graph.run((&mut y, &x)))?;
    assert_eq!(q.parallel_reduce("sum", 0..LEN, Sum, kernel!(|i| y[i]))?, 6 * LEN as u64);
    q.parallel_scan("offsets", 0..LEN, Sum, kernel!(|i| x[i]), kernel!(|i, sum| y[i] = sum))?;
    assert_eq!(y.to_vec()?, table(LEN, |i| i as u64));
    q.fence()
}
