//! The host's copy moves only when it must, and new arrays are written only once.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};

/// Runs `step`, and checks the uploads and downloads that it made. A CPU makes none.
#[track_caller]
fn assert_transfers<R>(q: &Queue, expected: [u64; 2], bytes: u64, step: impl FnOnce() -> Result<R>) -> Result<R> {
    let (before, result, after) = (q.traffic(), step()?, q.traffic());
    let expected = if is_cpu(q) { [0; 2] } else { expected };
    assert_eq!([after.uploads - before.uploads, after.downloads - before.downloads], expected);
    let moved = [after.uploaded_bytes - before.uploaded_bytes, after.downloaded_bytes - before.downloaded_bytes];
    assert_eq!(moved, expected.map(|count| count * bytes));
    Ok(result)
}

#[test]
fn data_moves_only_when_the_other_side_has_changed() {
    each_device(|q| {
        let mut x = assert_transfers(q, [1, 0], 400, || upload(q, "x", &[1u32; 100]))?;
        let mut y = Array::<u32, 1>::zeros(q, "y", [100])?;
        let first = |x: &Array<u32, 1>| x.host().map(|host| host[0]);
        assert_eq!(assert_transfers(q, [0, 1], 400, || first(&x))?, 1);
        assert_transfers(q, [0, 0], 0, || first(&x).and(y.copy_from(&x)).and(first(&x)).and(x.to_vec()))?;
        assert_transfers(q, [0, 0], 0, || increment(q, &mut x).and(increment(q, &mut x)))?;
        assert_transfers(q, [0, 1], 400, || x.host_mut().map(|mut host| host[0] += 10))?;
        assert_transfers(q, [0, 0], 0, || x.host_mut().map(|mut host| host[0] += 10).and(x.to_vec()))?;
        assert_transfers(q, [1, 0], 400, || y.copy_from(&x).and(y.copy_from(&x)).and(first(&x)))?;
        assert_transfers(q, [0, 1], 4, || y.slice(0).get().map(|first| assert_eq!(first, 23)))?;
        assert_eq!(x.host()?.as_ptr() == x.as_ptr(), is_cpu(q));
        Ok(())
    });
}

#[test]
fn a_prefetch_does_the_transfer_that_the_next_use_would() {
    each_device(|q| {
        let (mover, mut x) = (Queue::new(q.device())?, Array::<u32, 1>::zeros(q, "x", [100])?);
        x.host_mut()?.fill(4)?;
        assert_transfers(&mover, [1, 0], 400, || x.prefetch_to_device(&mover).and(x.prefetch_to_device(&mover)))?;
        assert_transfers(q, [0, 0], 0, || increment(q, &mut x))?;
        assert_transfers(&mover, [0, 1], 400, || x.prefetch_to_host(&mover).and(x.prefetch_to_host(&mover)))?;
        assert_eq!(assert_transfers(q, [0, 0], 0, || Ok(x.host()?[99]))?, 5);
        Ok(())
    });
}

#[test]
fn the_host_waits_for_a_transfer_before_it_changes_or_frees_its_copy() {
    each_device(|q| {
        let (mover, n) = (Queue::new(q.device())?, lasting(q, 1 << 22, 100));
        let mut copy = Array::<u32, 1>::zeros(q, "copy", [n])?;
        for round in 1..4 {
            let mut x = Array::<u32, 1>::zeros(q, "x", [n])?;
            x.host_mut()?.fill(round)?;
            x.prefetch_to_device(&mover)?;
            copy.copy_from(&x)?;
            x.host_mut()?[n - 1] = 99;
            assert_filled(&copy, round);
            increment(q, &mut x)?;
            x.prefetch_to_host(&mover)?;
            drop(x);
            // This is likely to get the pinned memory that the download was to fill.
            let mut next = Array::<u32, 1>::zeros(q, "next", [n])?;
            next.host_mut()?.fill(0)?;
            mover.fence()?;
            assert_filled(&next, 0);
        }
        Ok(())
    });
}

#[test]
fn a_prefetch_does_not_hide_a_fault_or_lose_the_hosts_changes() {
    each_device(|q| {
        let mover = Queue::new(q.device())?;
        let [mut written, mut kept] = [upload(q, "written", &[0; 4])?, upload(q, "kept", &[0; 4])?];
        kept.host_mut()?.fill(3)?;
        let outcome = overrun(q, &mut written).and_then(|()| {
            increment(q, &mut kept)?;
            written.prefetch_to_host(&mover)?;
            written.host().map(drop)
        });
        assert_eq!(error_of(outcome).kind(), ErrorKind::Fault);
        q.salvage(&kept);
        assert_filled(&kept, 3);
        Ok(())
    });
}

#[test]
fn only_zeros_are_zeroed() {
    each_device(|q| {
        let made = [
            Array::from_fn(q, "from_fn", [100], kernel!(|[_]| 7u32))?,
            Array::from_slice(q, "from_slice", [100], &[7; 100])?,
            Array::full(q, "full", [100], 7)?,
        ];
        made.iter().for_each(|array| assert_filled(array, 7));
        assert_filled(&upload(q, "flags", &[true; 100])?, true);
        assert_filled(&Array::full(q, "full flags", [100], true)?, true);
        assert_filled(&Array::from_fn(q, "made flags", [100], kernel!(|[i]| (7u8, i < 100)))?, (7, true));
        assert_eq!(q.traffic().zeroed_bytes, 0);
        Array::<u32, 1>::zeros(q, "zeros", [100])?;
        assert_eq!(q.traffic().zeroed_bytes, 400);
        Ok(())
    });
}

#[test]
fn a_fault_leaves_no_array_with_unwritten_bools() {
    each_device(|q| {
        let mut x = upload(q, "x", &[0; 4])?;
        let behind = overrun(q, &mut x).and_then(|()| Array::full(q, "behind", [100], true));
        let within = Array::from_fn(q, "within", [100], kernel!(|[i]| x[i] > 0));
        assert_eq!([error_of(behind).kind(), error_of(within).kind()], [granum::ErrorKind::Fault; 2]);
        Ok(())
    });
}

#[test]
fn a_structure_of_arrays_moves_in_one_transfer() {
    #[derive(Clone, Copy, Debug, PartialEq, Element, Row)]
    struct Pair(u8, [f64; 2]);

    each_device(|q| {
        let bytes = 128 + 2 * 384 + 128;
        let mut host = Soa::<Pair, u32>::from_slice(&open("serial")?, "host", &[Pair(1, [2.0, 3.0]); 42])?;
        *host.host_mut()?.scalars_mut() = 4;
        let mut soa = Soa::zeros(q, "soa", 42)?;
        assert_transfers(q, [1, 0], bytes, || soa.copy_from(&host))?;
        let found = assert_transfers(q, [0, 1], bytes, || Ok((soa.host()?.get(41), soa.host()?.scalars())))?;
        assert_eq!(found, (Pair(1, [2.0, 3.0]), 4));
        soa.host_mut()?.set(0, Pair(5, [6.0, 7.0]));
        assert_transfers(q, [1, 0], bytes, || soa.prefetch_to_device(q).and(soa.prefetch_to_host(q)))
    });
}
