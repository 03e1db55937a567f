//! Where a fault is reported, and what is left afterwards.

use crate::support::*;
use granum::{Result, prelude::*};

const SOURCE: Source = Source { file: file!(), text: include_str!("recovery.rs") };

/// Fails if `n` exceeds the length of `x`.
fn double(q: &Queue, y: &mut View<u32, 1>, x: &View<u32, 1>, n: usize) -> Result<()> {
    q.parallel_for("double", 0..n, kernel!(|i| y[i] = 2 * x[i])) // site: double
}

fn total(q: &Queue, x: &View<u32, 1>) -> Result<u32> {
    q.parallel_reduce("total", 0..x.len(), Sum, kernel!(|i| x[i]))
}

#[track_caller]
fn assert_doubling_failed<T>(result: Result<T>) {
    SOURCE.assert_fault(&error_of(result), "double", "double", r#"out of bounds for "x""#);
}

#[test]
fn every_kind_of_wait_reports_the_fault_once() {
    type Wait = fn(&Queue, &mut Array<u32, 1>) -> Result<()>;
    let waits: [Wait; 7] = [
        |q, _| q.fence(),
        |_, y| y.to_vec().map(drop),
        |_, y| y.host().map(drop),
        |_, y| y.host_mut().map(drop),
        |_, y| y.slice(0).get().map(drop),
        |_, y| y.copy_to_slice(&mut [0; 200]),
        |q, y| total(q, y).map(drop),
    ];
    each_device(|q| {
        let x = Array::full(q, "x", [100], 1)?;
        let mut y = Array::zeros(q, "y", [200])?;
        for (number, wait) in waits.into_iter().enumerate() {
            case(format_args!("wait {number}"), || {
                assert_doubling_failed(double(q, &mut y, &x, 101).and_then(|()| wait(q, &mut y)));
                q.fence()?;
                y.fill(0)?;
                double(q, &mut y, &x, 100)?;
                assert_eq!((total(q, &x)?, total(q, &y)?), (100, 200));
                Ok(())
            });
        }
        Ok(())
    });
}

#[test]
fn work_queued_behind_a_fault_is_skipped() {
    each_device(|q| {
        let (x, mut y) = (Array::full(q, "x", [100], 1)?, Array::full(q, "y", [200], 1)?);
        let mut later = Array::full(q, "later", [3, 100], 7)?;
        let mut sum = Array::full(q, "sum", [], 7)?;
        let mut program = || {
            double(q, &mut y, &x, 200)?;
            double(q, &mut later.slice_mut((0, ..)), &y, 100)?;
            later.slice_mut((1, ..)).fill(0)?;
            later.slice_mut((2, ..)).copy_from(&x)?;
            q.parallel_reduce_into("sum", 0..100, Sum, &mut sum, kernel!(|i| x[i]))?;
            q.parallel_for("second fault", 0..1, kernel!(|i| assert!(i > 0)))?;
            q.fence()
        };
        assert_doubling_failed(program());
        q.salvage((&later, &sum));
        assert_filled(&later, 7);
        assert_filled(&x, 1);
        assert_eq!(sum.get()?, 7);
        Ok(())
    });
}

#[test]
fn another_queue_is_told_of_the_fault_when_it_reads_the_data() {
    each_device(|q| {
        let other = Queue::new(q.device())?;
        let (x, mut y) = (Array::full(q, "x", [100], 1)?, Array::zeros(q, "y", [200])?);
        assert_doubling_failed(double(&other, &mut y, &x, 200).and_then(|()| total(q, &y)));
        // The queue that failed may report it as well.
        other.fence().or_else(|_| other.fence())?;
        assert_eq!((total(q, &x)?, total(&other, &x)?), (100, 100));
        Ok(())
    });
}

#[test]
fn a_fault_does_not_disturb_unrelated_work_on_another_queue() {
    each_device(|q| {
        let other = Queue::new(q.device())?;
        let (x, mut y) = (Array::full(q, "x", [100], 1)?, Array::zeros(q, "y", [200])?);
        let (a, mut b) = (Array::full(&other, "a", [100], 3)?, Array::zeros(&other, "b", [100])?);
        let launch = double(q, &mut y, &x, 200);
        double(&other, &mut b, &a, 100)?;
        assert_eq!(total(&other, &b)?, 600);
        assert_doubling_failed(launch.and_then(|()| q.fence()));
        Ok(())
    });
}

#[test]
fn a_loop_and_a_reduction_into_memory_work_after_their_faults() {
    each_device(|q| {
        let (x, mut y) = (Array::full(q, "x", [100], 1)?, Array::zeros(q, "y", [2, 100])?);
        let mut sum = Array::<u32, 0>::zeros(q, "sum", [])?;
        let mut launch = |pattern: usize, n: usize| match pattern {
            0 => q.parallel_for("past", [0..2, 0..n], kernel!(|[i, j]| y[[i, j % 100]] = x[j])), // site: box
            1 => q.parallel_reduce_into("past", 0..n, Sum, &mut sum, kernel!(|i| x[i])),         // site: into
            _ => {
                let mut row = y.slice_mut((1, ..));
                row.fill(0)?;
                let mut counts = Scatter::new(&mut row, Sum);
                q.parallel_for("past", 0..n, kernel!(|i| counts.add(i % 100, x[i]))) // site: scatter
            }
        };
        for (pattern, site) in ["box", "into", "scatter"].into_iter().enumerate() {
            SOURCE.assert_fault(&wait_for_error(q, launch(pattern, 101)), "past", site, "index 100 is out of bounds");
            launch(pattern, 100)?;
        }
        assert_filled(&y, 1);
        assert_eq!(sum.get()?, 100);
        Ok(())
    });
}

#[test]
fn a_thread_hears_of_its_fault_even_if_another_collects_it() {
    each_device(|q| {
        let (x, mut y) = (Array::full(q, "x", [100], 1)?, Array::zeros(q, "y", [200])?);
        let launch = double(q, &mut y, &x, 200);
        let collected = std::thread::scope(|scope| scope.spawn(|| q.clone().fence()).join()).expect("the thread ends");
        assert_eq!(collected.is_err(), launch.is_ok());
        assert_doubling_failed(launch.and_then(|()| y.to_vec()));
        assert_eq!(total(q, &x)?, 100);
        Ok(())
    });
}
