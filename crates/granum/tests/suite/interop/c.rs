//! Calls from C: outcomes as statuses and messages, and the caller's mode for floats.

use crate::support::*;
use granum::c_status;
use std::{error::Error, ffi::CStr};

fn outcome(capacity: usize, body: impl FnOnce() -> Result<(), Box<dyn Error>>) -> (i32, String) {
    let mut buffer = vec![b'#'; capacity + 1];
    // SAFETY: the buffer has the room.
    let status = unsafe { c_status(buffer.as_mut_ptr().cast(), capacity, body) };
    assert_eq!(buffer[capacity], b'#');
    (status, CStr::from_bytes_until_nul(&buffer).unwrap().to_str().unwrap().into())
}

#[test]
fn errors_and_panics_become_a_status_and_a_message_that_fits() {
    assert_eq!(outcome(9, || Ok(())), (0, "".into()));
    assert_eq!(outcome(5, || Err("größer".into())), (100, "grö".into()));
    assert_eq!(outcome(4, || Err("größer".into())), (100, "gr".into()));
    assert_eq!(outcome(99, || panic!("no way")), (101, "Rust code panicked: no way".into()));
    assert_eq!(outcome(99, || panic!("{:?}", 1..2)), (101, "Rust code panicked: 1..2".into()));
    // SAFETY: there is no buffer.
    assert_eq!(unsafe { c_status(std::ptr::null_mut(), 9, || Err("unheard".into())) }, 100);
}

#[test]
fn settling_brings_a_fault_to_its_own_call() {
    each_device(|q| {
        let mut x = upload(q, "x", &[0; 4])?;
        let (status, message) = outcome(300, || Ok(overrun(q, &mut x).and_then(|()| q.settle())?));
        assert!(status == 4 && message.contains("out of bounds for \"x\""), "{status}: {message}");
        Ok(())
    });
}

/// Has the thread flush subnormal numbers to zero, as `-ffast-math` does.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn flush_to_zero() {
    // SAFETY: the test's own arithmetic on floats is hidden from the compiler.
    unsafe {
        cfg_select! {
            target_arch = "x86_64" => std::arch::asm!("ldmxcsr [{}]", in(reg) &0x9fc0u32),
            _ => std::arch::asm!("msr fpcr, {}", in(reg) 1u64 << 24),
        }
    }
}

/// In a child, so that the workers and the compiler start under that mode too.
#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn kernels_keep_subnormal_numbers_for_a_caller_that_flushes_them() -> granum::Result<()> {
    use granum::prelude::*;

    const LEAST: f64 = f64::MIN_POSITIVE;
    if child_argument().is_some() {
        flush_to_zero();
        let q = Queue::auto()?;
        let len = affordable(&q, 200_000, 100);
        let x = Array::full(&q, "x", [len], LEAST)?;
        let mut is_kept =
            kernel!(|i: usize| [x[i] / 2.0, LEAST / 2.0].map(|half| usize::from(half.to_bits() == 1 << 51)));
        for _ in 0..5 {
            assert_eq!(q.parallel_reduce("halve", 0..len, Sum, is_kept.by_ref())?, [len; 2]);
        }
        assert_eq!((std::hint::black_box(LEAST) / 2.0).to_bits(), 0, "the caller keeps its mode");
        return Ok(());
    }
    each_device(|q| {
        Child::new("interop::c::kernels_keep_subnormal_numbers_for_a_caller_that_flushes_them", q).run();
        Ok(())
    });
    Ok(())
}
