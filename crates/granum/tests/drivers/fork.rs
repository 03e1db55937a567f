//! A forked child gets an error from a driver that its parent started, and never calls it.

use crate::machine::{Machine, Output, assert_mentions, increment, is_child, is_child_or_skipped, rerun};
use granum::{ErrorKind, Result, prelude::*};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs `work` in a forked child, which must then exit with success, as a program does.
fn in_fork<T>(inherited: T, work: impl FnOnce(T) -> Result<()>) -> T {
    // SAFETY: the only other thread of the test waits for this one, and the child never returns.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            let outcome = catch_unwind(AssertUnwindSafe(|| work(inherited).unwrap()));
            libc::exit(outcome.is_err().into());
        }
        let mut status = -1;
        libc::waitpid(child, &mut status, 0);
        assert_eq!(status, 0, "the status of the forked child");
    }
    inherited
}

#[track_caller]
fn assert_refused<T>(result: Result<T>) {
    let error = result.err().expect("the call fails");
    assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
    assert_mentions(&error.to_string(), &["forked", "`spawn`"]);
}

fn use_inherited_queue() -> Result<String> {
    let q = Queue::auto()?;
    let mirrored = Array::from_slice(&q, "mirrored", [2], &[7u32, 8])?;
    mirrored.host()?;
    let event = q.record()?;
    // These have work that nobody has waited for, and the child leaves the second to its exit.
    let x = Array::<u32, 1>::zeros(&q, "x", [9])?;
    let other = Queue::auto()?;
    let _y = Array::<u32, 1>::zeros(&other, "y", [9])?;

    let (_q, mirrored, ..) = in_fork((q, mirrored, x, event), |(q, mirrored, mut x, event)| {
        assert_refused(increment(&q, &mut x));
        assert_refused(q.fence());
        assert_refused(q.record());
        assert_refused(q.pool().trim());
        assert_refused(q.pool().stats());
        assert_refused(q.pool().set_limit(None));
        assert_refused(event.wait());
        assert_refused(x.to_vec());
        assert_refused(mirrored.host());
        assert_refused(Array::<u32, 1>::zeros(&q, "new", [9]));
        assert_refused(Queue::new(q.device()));
        assert_refused(Queue::auto());
        Ok(())
    });
    Ok(format!("{:?}", mirrored.to_vec()?))
}

#[test]
fn a_child_cannot_use_the_queues_of_its_parent() {
    if is_child_or_skipped(use_inherited_queue) {
        return;
    }
    for family in ["cuda", "hip", "opencl"] {
        let output = Machine::with_card(family).run();
        assert_eq!(output.result(), "[7, 8]", "{family}");
        assert!(!output.stderr.contains("nobody collected"), "{}", output.stderr);
    }
}

#[test]
fn a_child_cannot_use_the_queues_of_a_real_driver() {
    if is_child(use_inherited_queue) {
        return;
    }
    let cards: Vec<Device> = match std::env::var("GRANUM_TEST_DEVICES") {
        Ok(names) => names.split(',').map(|name| name.parse().unwrap()).collect(),
        Err(_) => Device::all(),
    };
    let cards: Vec<_> = cards.into_iter().filter(|device| device.limits().memory.is_some()).collect();
    if cards.is_empty() {
        println!("skipped: no device under test has a driver");
    }
    for card in cards {
        assert_eq!(Output::of(rerun().env("GRANUM_DEVICE", card.to_string())).result(), "[7, 8]", "{card}");
    }
}

#[test]
fn a_child_can_use_only_the_drivers_that_its_parent_left_alone() {
    let work = || {
        let started: Device = "cuda".parse()?;
        in_fork((), |()| {
            assert_refused(Queue::new(&started));
            assert_refused(Queue::auto());
            let q = Queue::new(&"hip".parse()?)?;
            assert_eq!(Array::from_slice(&q, "x", [2], &[7u32, 8])?.to_vec()?, [7, 8]);
            Ok(())
        });
        Ok(Queue::auto()?.device().to_string())
    };
    if is_child_or_skipped(work) {
        return;
    }
    assert_eq!(Machine::with_card("cuda").cards("hip", "card").run().result(), "cuda:0");
}
