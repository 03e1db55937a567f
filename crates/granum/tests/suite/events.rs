//! Events, and work that overlaps on several queues.

use crate::support::*;
use granum::{ErrorKind, prelude::*};
use std::time::{Duration, Instant};

#[test]
fn an_event_is_polled_awaited_and_timed() {
    each_device(|q| {
        let (mut x, clock) = (Array::<u32, 1>::zeros(q, "x", [lasting(q, 1 << 20, 500)])?, Instant::now());
        let start = q.record()?;
        increment(q, &mut x)?;
        let middle = q.record()?;
        increment(q, &mut x)?;
        let end = q.record()?;
        while !middle.is_done()? {
            std::thread::yield_now();
        }
        assert!(start.is_done()?);
        end.clone().wait()?;
        assert!(end.is_done()?);

        let (part, whole) = (middle.duration_since(&start)?, end.duration_since(&start)?);
        assert!(Duration::ZERO < part && part < whole && whole <= clock.elapsed(), "{part:?}, {whole:?}");
        assert_eq!(start.duration_since(&end)?, Duration::ZERO);

        let other = elsewhere(q)?;
        let error = error_of(end.duration_since(&other.record()?));
        assert_invalid(&error, &[&format!("on {} and one on {}", other.device(), q.device())]);
        Ok(())
    });
}

#[test]
fn a_queue_waits_for_an_event_of_any_queue_or_device() {
    each_device(|q| {
        for other in [Queue::new(q.device())?, elsewhere(q)?] {
            let large = Array::<u32, 1>::zeros(q, "large", [lasting(q, 1 << 26, 100)])?;
            let event = q.record()?;
            other.wait_for(&event)?;
            other.fence()?;
            assert!(event.is_done()?, "after a fence on {}", other.device());
            drop(large);
        }
        Ok(())
    });
}

#[test]
fn a_fault_reaches_whoever_waits_for_its_event_and_stops_what_follows() {
    each_device(|q| {
        let (other, mut x) = (Queue::new(q.device())?, Array::<u32, 1>::zeros(q, "x", [4])?);
        assert_eq!(error_of(overrun(q, &mut x).and_then(|()| q.record()?.wait())).kind(), ErrorKind::Fault);

        let mut kept = upload(&other, "kept", &[1; 4])?;
        let outcome =
            overrun(q, &mut x).and_then(|()| other.wait_for(&q.record()?)).and_then(|()| increment(&other, &mut kept));
        assert_eq!(wait_for_error(&other, outcome).kind(), ErrorKind::Fault);
        assert_filled(&kept, 1);
        Ok(())
    });
}

/// Three queues upload, compute and download, through two buffers.
#[test]
fn a_pipeline_needs_no_events() {
    each_device(|q| {
        let (up, down, n) = (Queue::new(q.device())?, Queue::new(q.device())?, lasting(q, 1 << 20, 50));
        let mut buffers = [Array::<u32, 1>::zeros(q, "even", [n])?, Array::zeros(q, "odd", [n])?];
        for chunk in 0..40 {
            let buffer = &mut buffers[chunk as usize % 2];
            let mut host = buffer.host_mut()?;
            assert_eq!([host[0], host[n - 1]], [if chunk < 2 { 0 } else { 10 * (chunk - 2) + 1 }; 2]);
            host.fill(10 * chunk)?;
            buffer.prefetch_to_device(&up)?;
            increment(q, buffer)?;
            buffer.prefetch_to_host(&down)?;
        }
        Ok(())
    });
}

/// The kernel ends only when the host lets it, so anything that waited for it would never return.
#[test]
#[cfg(target_os = "linux")]
fn on_a_gpu_transfers_and_waits_pass_a_running_kernel() -> granum::Result<()> {
    if child_argument().is_none() {
        // Loading or freeing anything in the same process could wait for the kernel.
        each_device(|q| {
            if q.device().is_gpu() && !is_opencl(q) {
                Child::new("events::on_a_gpu_transfers_and_waits_pass_a_running_kernel", q).run();
            } else {
                println!("skipped on {}: this needs a GPU that takes foreign memory", q.device());
            }
            Ok(())
        });
        return Ok(());
    }
    // SAFETY: the signal ends this process if it hangs.
    unsafe { libc::alarm(60) };
    let (q, mover, follower) = (Queue::auto()?, Queue::auto()?, Queue::auto()?);
    let (mut data, mut count) = (upload(&mover, "data", &[0u32; 1000])?, upload(&q, "count", &[0u32; 10])?);
    let mut gate = Array::<u32, 0>::zeros(&q, "gate", [])?;
    data.host_mut()?.fill(1)?;
    count.host()?;
    increment(&q, &mut count)?;
    let address = gate.as_ptr().cast_mut();
    q.parallel_for("hold", 0..1, kernel!(|_: u8| while gate.atomic_add([], 0) == 0 {}))?;
    increment(&q, &mut count)?;
    let held = q.record()?;

    data.prefetch_to_device(&mover)?;
    mover.record()?.wait()?;
    data.copy_from_slice(&[2; 1000])?;
    assert_eq!(data.host()?[999], 2);
    follower.wait_for(&held)?;
    increment(&follower, &mut count)?;
    count.prefetch_to_host(&follower)?;
    assert!(!held.is_done()? && !follower.record()?.is_done()?);

    // SAFETY: this breaks the rule that nobody else uses the memory, which is harmless for one aligned word on a GPU.
    unsafe { Array::from_raw_parts(&mover, "key", [], address)? }.copy_from_slice(&[1])?;
    assert_eq!(count.host()?[9], 3);
    Ok(())
}
