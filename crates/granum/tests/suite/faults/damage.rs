//! An array that lacks a write because of a fault cannot be read until it is overwritten.

use crate::support::*;
use granum::{BoundedVec, ErrorKind, Graph, Result, prelude::*};
use std::thread;

fn on_another_thread<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| scope.spawn(work).join()).expect("the thread's assertions hold")
}

/// Queues `work` behind a fault, and collects that.
fn skipping<R>(q: &Queue, work: impl FnOnce() -> Result<R>) -> Result<R> {
    overrun(q, &mut Array::zeros(q, "overrun", [4])?)?;
    let result = work()?;
    assert_eq!(error_of(q.fence()).kind(), ErrorKind::Fault);
    Ok(result)
}

#[track_caller]
fn assert_damaged<T>(outcome: Result<T>, label: &str) {
    let error = error_of(outcome);
    let text = error.to_string();
    let is_explained = text.starts_with(&format!("{label:?} cannot be read")) && text.contains("failed at");
    assert!(error.kind() == ErrorKind::Fault && is_explained, "{text}");
}

fn total(q: &Queue, x: &View<u32, 1>) -> Result<u32> {
    q.parallel_reduce("total", 0..x.len(), Sum, kernel!(|i| x[i]))
}

/// Assigns each index below `len` that is a multiple of `step`.
fn number_some(q: &Queue, x: &mut View<u32, 1>, len: usize, step: usize) -> Result<()> {
    q.parallel_for(
        "some",
        0..len,
        kernel!(|i| if i % step == 0 {
            x[i] = i as u32
        }),
    )
}

fn number(q: &Queue, x: &mut View<u32, 1>, len: u32) -> Result<()> {
    q.parallel_for("number", 0..len, kernel!(|i| x[i as usize] = i))
}

#[test]
fn an_array_whose_fill_was_skipped_for_another_threads_fault_is_not_read_as_good() {
    each_late_device(|q| {
        let fives = skipping(q, || on_another_thread(|| Array::full(q, "fives", [4], 5u32)))?;
        assert_damaged(fives.to_vec(), "fives");
        on_another_thread(|| assert_damaged(fives.to_vec(), "fives"));
        Ok(())
    });
}

#[test]
fn every_kind_of_read_fails_every_time() {
    type Read = fn(&Queue, &mut Array<u32, 2>) -> Result<()>;
    let reads: [Read; 12] = [
        |_, x| x.to_vec().map(drop),
        |_, x| x.slice((1, ..)).to_vec().map(drop),
        |_, x| x.slice((1, 2)).get().map(drop),
        |_, x| x.host().map(drop),
        |_, x| x.host_mut().map(drop),
        |q, x| x.prefetch_to_host(q).and_then(|()| x.to_vec()).map(drop),
        |_, x| x.resize([5, 5]),
        |q, x| Array::zeros(q, "near", [4, 4])?.copy_from(x),
        |q, x| Array::zeros(&elsewhere(q)?, "far", [4, 4])?.copy_from(x),
        |q, x| total(q, &x.slice((.., 0))).map(drop),
        |q, x| increment(&Queue::new(q.device())?, &mut x.slice_mut((.., 0))),
        |q, x| q.sort(&mut x.slice_mut((.., 0))),
    ];
    each_late_device(|q| {
        for (number, read) in reads.into_iter().enumerate() {
            case(format_args!("read {number}"), || {
                let mut x = Array::full(q, "x", [4, 4], 1)?;
                x.host()?;
                skipping(q, || x.fill(2))?;
                assert_damaged(read(q, &mut x), "x");
                on_another_thread(|| assert_damaged(read(q, &mut x), "x"));
                Ok(())
            });
        }
        Ok(())
    });
}

#[test]
fn only_a_write_of_every_element_repairs_an_array() {
    type Write = fn(&Queue, &mut Array<u32, 1>) -> Result<()>;
    let partial: [Write; 5] = [
        |_, x| x.slice_mut(1..).fill(0),
        |_, x| x.slice_mut(..3).copy_from_slice(&[0; 3]),
        |_, x| x.slice_mut((0..4).step_by(3)).fill(0),
        |q, x| number(q, x, 3),
        |q, x| number_some(q, x, 4, 2),
    ];
    let whole: [(Write, [u32; 4]); 6] = [
        (|_, x| x.fill(3), [3; 4]),
        (|_, x| x.copy_from_slice(&[4; 4]), [4; 4]),
        (|q, x| x.copy_from(&upload(q, "fives", &[5; 4])?), [5; 4]),
        (|q, x| number(q, x, 4), [0, 1, 2, 3]),
        (|_, x| x.slice_mut(..1).fill(6).and_then(|()| x.slice_mut(1..).fill(7)), [6, 7, 7, 7]),
        (|q, x| q.fence().map(|()| q.salvage(x)), [1; 4]),
    ];
    each_late_device(|q| {
        let damaged = || {
            let mut x = upload(q, "x", &[1; 4])?;
            skipping(q, || increment(q, &mut x)).map(|()| x)
        };
        for write in partial {
            let mut x = damaged()?;
            write(q, &mut x)?;
            assert_damaged(x.to_vec(), "x");
        }
        for (write, expected) in whole {
            let mut x = damaged()?;
            write(q, &mut x)?;
            assert_eq!(on_another_thread(|| x.to_vec())?, expected);
        }

        // A repair that is skipped, fails or has a damaged source is none.
        let mut x = damaged()?;
        skipping(q, || x.fill(3))?;
        assert_damaged(x.to_vec(), "x");
        wait_for_error(q, number(q, &mut x, 5));
        assert_damaged(x.to_vec(), "x");
        assert_damaged(x.copy_from(&damaged()?), "x");
        assert_damaged(x.to_vec(), "x");
        Ok(())
    });
}

#[test]
fn what_no_skipped_work_writes_stays_good() {
    each_late_device(|q| {
        let source = upload(q, "source", &[1; 2])?;
        let mut halves = upload(q, "halves", &[2; 4])?;
        let mut before = upload(q, "before", &[3; 4])?;
        increment(q, &mut before)?;
        let zeros = skipping(q, || {
            halves.slice_mut(2..).copy_from(&source)?;
            Array::<u32, 1>::zeros(q, "zeros", [4])
        })?;
        assert_filled(&source, 1);
        assert_filled(&halves.slice(..2), 2);
        assert_filled(&before, 4);
        assert_filled(&zeros, 0);
        assert_damaged(halves.to_vec(), "halves");

        // The pool is likely to give this the memory of the damaged array.
        drop(halves);
        assert_filled(&Array::<u32, 1>::zeros(q, "halves", [4])?, 0);
        Ok(())
    });
}

#[test]
fn what_the_failed_kernel_writes_can_be_read_only_by_those_who_know() {
    each_late_device(|q| {
        let mut x = upload(q, "x", &[0; 4])?;
        overrun(q, &mut x)?;
        on_another_thread(|| q.fence().or_else(|_| x.to_vec().map(drop)))?;
        on_another_thread(|| assert_damaged(x.to_vec(), "x"));
        error_of(q.fence());
        on_another_thread(|| x.to_vec())?;

        // On a CPU this array would not exist.
        let unfinished = Array::from_fn(q, "unfinished", [5], kernel!(|[i]| x[i]))?;
        error_of(q.fence());
        assert_damaged(unfinished.to_vec(), "unfinished");
        Ok(())
    });
}

#[test]
fn results_columns_containers_and_graphs_are_damaged_and_repaired_too() {
    #[derive(Clone, Copy, Element, Row)]
    struct Pair {
        key: u32,
        value: u32,
    }
    each_late_device(|q| {
        let mut pairs = Soa::<Pair>::zeros(q, "pairs", 4)?;
        let mut list = BoundedVec::new(q, "list", 4)?;
        let mut x = upload(q, "x", &[1u32; 4])?;
        let mut sum = Array::zeros(q, "sum", [])?;
        let mut graph = Graph::new(q);
        graph.parallel_reduce_into("sum", 0..4, Sum, &mut sum, kernel!(|i| x[i]))?;
        let push = |list: &mut BoundedVec<u32>| q.parallel_for("push", 0..1, kernel!(|i| _ = list.push(i)));
        graph.run((&x, &mut sum))?;
        skipping(q, || {
            number(q, &mut pairs.columns_mut().key, 4)?;
            push(&mut list)?;
            increment(q, &mut x)?;
            graph.run((&x, &mut sum))
        })?;
        assert_damaged(pairs.to_vec(), "pairs");
        assert_damaged(list.pushes(), "list");
        assert_damaged(sum.get(), "sum");
        assert_damaged(graph.run((&x, &mut sum)), "x");

        number(q, &mut pairs.columns_mut().key, 4)?;
        assert_eq!(pairs.to_vec()?[3].key, 3);
        list.clear().and_then(|()| push(&mut list))?;
        assert_eq!(list.as_slice()?.to_vec()?, [0]);
        x.fill(2).and_then(|()| graph.run((&x, &mut sum)))?;
        assert_eq!(sum.get()?, 8);
        Ok(())
    });
}

/// Whatever the order in which the threads launch and collect, a value that is read has had all its writes.
#[test]
fn threads_that_share_a_failing_queue_read_no_wrong_value() {
    each_device(|q| {
        let fail = || -> Result<()> {
            let mut x = Array::zeros(q, "x", [4])?;
            (0..40).for_each(|_| _ = overrun(q, &mut x).and_then(|()| q.fence()).ok());
            Ok(())
        };
        thread::scope(|scope| {
            let failing = scope.spawn(fail);
            while !failing.is_finished() {
                let made = on_another_thread(|| Array::full(q, "fives", [4], 5u32));
                if let Ok(sum) = made.and_then(|fives| total(q, &fives)) {
                    assert_eq!(sum, 20);
                }
            }
            failing.join().expect("the thread ends")
        })?;
        q.fence().or_else(|_| q.fence())
    });
}
