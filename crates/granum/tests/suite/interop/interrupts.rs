//! Queues that can be told to stop.

use crate::support::*;
use granum::{ErrorKind, Graph, prelude::*};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

#[test]
fn an_interrupt_stops_launches_and_rounds_and_lets_earlier_ones_finish() {
    each_device(|q| {
        let allowed = Arc::new(AtomicI32::new(i32::MAX));
        let left = allowed.clone();
        let q = &Queue::new(q.device())?;
        q.interrupt_when(move || left.fetch_sub(1, Relaxed) <= 0)?;
        assert_invalid(&error_of(q.interrupt_when(|| true)), &["already has a test"]);
        let mut x = upload(q, "x", &[0; 4])?;
        let mut graph = Graph::new(q);
        graph.parallel_for("count", 0..4, kernel!(|i| x[i] += 1))?;
        graph.break_if("enough", kernel!(|_| x[0] == 70))?;
        assert_eq!(graph.repeat(1000, &mut x)?, Some(69));

        allowed.store(2, Relaxed);
        let error = error_of((0..9).try_for_each(|_| increment(q, &mut x)));
        assert!(error.kind() == ErrorKind::Interrupted && error.to_string().contains("\"increment\""), "{error}");
        assert_eq!(x.host()?[3], 72);
        let mut y = upload(q, "y", &[2u32, 3, 1])?;
        q.sort(&mut y)?;
        assert_holds(&y, &[1, 2, 3]);

        allowed.store(1, Relaxed);
        assert_eq!(error_of(graph.repeat(usize::MAX, &mut x)).kind(), ErrorKind::Interrupted);
        assert!(x.host()?[3] > 72);
        Ok(())
    });
}
