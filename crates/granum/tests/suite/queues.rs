//! Devices, their names, and the order of work on queues.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};
use std::thread;

fn total(q: &Queue, x: &View<u32, 1>) -> Result<usize> {
    q.parallel_reduce("total", 0..x.len(), Sum, kernel!(|i| x[i] as usize))
}

#[test]
fn devices_are_listed_best_first() {
    let (gpus, others): (Vec<_>, Vec<_>) = Device::all().into_iter().enumerate().partition(|(_, d)| d.is_gpu());
    assert!(gpus.iter().all(|(at, _)| *at < gpus.len()));
    let mut others: Vec<_> = others.iter().map(|(_, device)| device.to_string()).collect();
    assert!(others.drain(2..others.len() - 1).all(|name| name.starts_with("opencl:")));
    assert_eq!(others, ["cpu", "serial", "check"]);
}

#[test]
fn a_name_parses_to_the_device_that_prints_it() -> Result<()> {
    for name in ["serial", "cpu", "cpu:3", "check", "check:4"] {
        assert_eq!(open(name)?.device().to_string(), name);
    }
    each_device(|q| {
        let name = q.device().to_string();
        let device: Device = name.parse()?;
        assert_eq!(device.to_string(), name);
        assert!(is_opencl(q) || device.is_gpu() == ["cuda", "hip"].iter().any(|api| name.starts_with(api)));
        assert!(!device.description().is_empty());
        Ok(())
    });
    Ok(())
}

#[test]
fn a_malformed_name_is_an_error_that_repeats_it() {
    for name in ["", "abacus", "cpu:", "cpu:0", "cpu:-1", "cpu:two", "cpu:1:2", "serial:2", "check:0", "check:3"] {
        let error = error_of(open(name));
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "{name:?}: {error}");
        assert!(error.to_string().contains(name), "{name:?}: {error}");
    }
}

#[test]
fn a_missing_device_is_unavailable() {
    for name in ["cuda:999", "hip:999", "opencl:999"] {
        let error = error_of(open(name));
        assert_eq!(error.kind(), ErrorKind::Unavailable, "{name}: {error}");
        let boxed: Box<dyn std::error::Error + Send + Sync> = Box::new(error.clone());
        assert!(boxed.to_string().contains(name), "{name}: {error}");
    }
}

#[test]
fn launches_run_in_order() {
    each_device(|q| {
        let mut x = Array::<u32, 1>::zeros(q, "x", [300])?;
        let mut expected = 0u32;
        for step in 0..200u32 {
            q.parallel_for("step", 0..300, kernel!(|i| x[i] = x[i].wrapping_mul(3).wrapping_add(step)))?;
            expected = expected.wrapping_mul(3).wrapping_add(step);
        }
        assert_filled(&x, expected);
        Ok(())
    });
}

#[test]
fn uses_of_one_array_on_two_queues_are_ordered() {
    each_device(|first| {
        let (second, n) = (Queue::new(first.device())?, affordable(first, 100_000, 300));
        let mut x = Array::<u32, 1>::zeros(first, "x", [n])?;
        let mut snapshots = Array::<u32, 1>::zeros(&second, "snapshots", [n])?;
        for _ in 0..10 {
            increment(first, &mut x)?;
            second.parallel_for("snapshot", 0..n, kernel!(|i| snapshots[i] += x[i]))?;
        }
        increment(&second, &mut x)?;
        assert_eq!(total(first, &x)?, 11 * n);
        assert_filled(&snapshots, 55);
        Ok(())
    });
}

#[test]
fn memory_is_not_reused_while_another_queue_needs_it() {
    each_device(|first| {
        let (second, n) = (Queue::new(first.device())?, affordable(first, 100_000, 300));
        for _ in 0..5 {
            let mut dropped = Array::full(&second, "dropped", [n], 7u32)?;
            for _ in 0..4 {
                increment(first, &mut dropped)?;
            }
            drop(dropped);
            let fresh = Array::<u32, 1>::zeros(&second, "fresh", [n])?;
            first.fence()?;
            assert_filled(&fresh, 0);
        }
        Ok(())
    });
}

#[test]
fn an_array_outlives_its_queue_and_moves_between_threads() {
    each_device(|q| {
        let mut x = Array::full(&Queue::new(q.device())?, "x", [100], 1u32)?;
        increment(&Queue::new(q.device())?, &mut x)?;
        let q = q.clone();
        let x = thread::spawn(move || increment(&q, &mut x).map(|()| x)).join().expect("the thread ends")?;
        assert_filled(&x, 3);
        Ok(())
    });
}

/// Cut across the rows, the parts lie in each other's gaps.
#[test]
fn parts_of_an_array_are_written_from_two_threads() {
    fn raise(q: &Queue, part: &mut View<u32, 2>, times: u32) -> Result<()> {
        for done in 0..times {
            assert_eq!(
                q.parallel_reduce("read", part.indices(), (Min, Max), kernel!(|at| (part[at], part[at])))?,
                (done, done)
            );
            q.parallel_for("raise", part.indices(), kernel!(|at| part[at] += 1))?;
        }
        Ok(())
    }
    each_device(|q| {
        for axis in 0..2 {
            let mut x = Array::<u32, 2>::zeros(q, "x", [31, 31])?;
            let ((mut low, mut high), other) = (x.split_at_mut(axis, 9), Queue::new(q.device())?);
            thread::scope(|scope| {
                let thread = scope.spawn(|| raise(&other, &mut low, 5));
                raise(q, &mut high, 8).and(thread.join().expect("the thread's assertions hold"))
            })?;
            assert_holds(&x, &table(31 * 31, |at| if [at / 31, at % 31][axis] < 9 { 5 } else { 8 }));
        }
        Ok(())
    });
}

#[test]
fn capturing_memory_that_the_device_cannot_reach_is_invalid() {
    each_device(|q| {
        let foreign = Array::full(&elsewhere(q)?, "foreign", [4], 1u32)?;
        let local = Array::full(q, "local", [4], 1u32)?;
        let text = format!("\"foreign\" is on {}, not on {};", elsewhere(q)?.device(), q.device());
        for error in [error_of(total(q, &foreign)), error_of(foreign.prefetch_to_host(q))] {
            assert_invalid(&error, &[&text]);
        }
        assert_eq!(error_of(total(q, &local.host()?)).kind(), ErrorKind::InvalidInput);
        assert_eq!(total(q, &local)?, 4);
        Ok(())
    });
}

#[test]
fn copies_cross_devices_after_pending_work() {
    each_device(|q| {
        let other = elsewhere(q)?;
        let mut here = upload(q, "here", &[1u32, 2, 3, 4])?;
        let mut there = Array::<u32, 2>::zeros(&other, "there", [4, 4])?;
        increment(q, &mut here)?;
        there.slice_mut((.., 1)).copy_from(&here)?;
        increment(&other, &mut there.slice_mut((2, ..)))?;
        here.copy_from(&there.slice((2, ..)))?;
        assert_holds(&here, &[1, 5, 1, 1]);
        Ok(())
    });
}
