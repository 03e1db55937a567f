//! Work and memory that are not Granum's.

use crate::support::*;
use cudarc::driver::sys;
use granum::{ErrorKind, Foreign, Result, prelude::*};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Copies as another library would: on the stream, without waiting.
fn foreign_copy(foreign: &Foreign, to: *mut u32, from: *const u32, len: usize) {
    let stream = foreign.stream();
    // SAFETY: the callers give `len` elements at each address, in the memory of the stream's device.
    unsafe {
        match stream.is_null() {
            true => to.copy_from(from, len),
            false => sys::cuMemcpyDtoDAsync_v2(to as u64, from as u64, 4 * len, stream.cast()).result().unwrap(),
        }
    }
}

/// Runs the test where other libraries can reach the memory. Elsewhere, that must be refused.
#[track_caller]
pub fn each_open_device(test: impl Fn(&Queue) -> Result<()>) {
    each_device(|q| {
        if q.device().to_string().starts_with("hip") {
            println!("skipped on {}: the foreign library here is CUDA", q.device());
            return Ok(());
        } else if !is_check(q) && !is_opencl(q) {
            return test(q);
        }
        assert_invalid(&error_of(q.foreign(|_| Ok(()))), &[&q.device().to_string()]);
        // SAFETY: the array has no elements.
        let wrapped = unsafe { Array::<u8, 1>::from_raw_parts(q, "wrapped", [0], std::ptr::dangling_mut()) };
        assert_invalid(&error_of(wrapped), &[&q.device().to_string()]);
        Ok(())
    });
}

#[test]
fn foreign_work_is_ordered_with_the_host_and_with_other_queues() {
    each_open_device(|q| {
        let (other, n) = (Queue::new(q.device())?, lasting(q, 1 << 22, 100));
        let [mut from, mut to] = [Array::<u32, 1>::zeros(&other, "from", [n])?, Array::zeros(&other, "to", [n + 1])?];
        from.host_mut()?.fill(4)?;
        increment(&other, &mut from)?;
        to.host()?;
        let mut part = to.slice_mut(1..);
        q.foreign(|foreign| {
            let (to, from) = (foreign.write(&mut part)?, foreign.read(&from)?);
            foreign_copy(foreign, to, from, n);
            Ok(())
        })?;
        increment(&other, &mut from)?;
        assert_eq!([0, 1, n].map(|at| to.host().unwrap()[at]), [0, 5, 5]);

        let (host, far) = (to.host()?, upload(&elsewhere(q)?, "far", &[1u32])?);
        assert_invalid(&error_of(q.foreign(|foreign| foreign.read(&host))), &["the host's copy of \"to\""]);
        assert_invalid(
            &error_of(q.foreign(|foreign| foreign.read(&far))),
            &[&format!("is on check, not on {}", q.device())],
        );
        Ok(())
    });
}

#[test]
fn one_view_is_lent_with_its_strides_and_the_stream() {
    each_open_device(|q| {
        let mut a = Array::<u32, 2>::zeros(q, "a", column_major([3, 4]))?;
        let mut part = a.slice_mut((1.., 2..));
        let raw = q.with_raw(&mut part, |raw| raw)?;
        let (pointer, stream) = q.foreign(|foreign| Ok((foreign.write(&mut part)?, foreign.stream())))?;
        assert_eq!((raw.pointer, raw.strides, raw.stream), (pointer, [1, 3], stream));
        Ok(())
    });
}

#[test]
fn foreign_work_does_not_run_behind_a_fault() {
    each_open_device(|q| {
        let mut x = upload(q, "x", &[0; 4])?;
        let outcome = overrun(q, &mut x).and_then(|()| q.foreign(|_| -> Result<()> { panic!("this must be skipped") }));
        assert_eq!(error_of(outcome).kind(), ErrorKind::Fault);
        Ok(())
    });
}

#[test]
fn wrapped_memory_is_used_in_place_and_is_not_freed() {
    each_open_device(|q| {
        let mut owner = upload(q, "owner", &table(8, |at| at as u32))?;
        let start = q.foreign(|foreign| foreign.write(&mut owner))?;
        // SAFETY: the owner has these elements, and is left alone until the wrapper is dropped.
        let mut wrapped = unsafe { Array::from_raw_parts(q, "wrapped", column_major([3, 2]), start.wrapping_add(1))? };
        assert_eq!((wrapped.strides(), wrapped.slice((.., 1)).as_ptr()), ([1, 3], start.wrapping_add(4).cast_const()));
        increment(&Queue::new(q.device())?, &mut wrapped.slice_mut((2, ..)))?;
        wrapped.host_mut()?[[0, 1]] = 40;
        drop(wrapped);
        assert_holds(&owner, &[0, 1, 2, 4, 40, 5, 7, 7]);

        for address in [std::ptr::null_mut(), start.wrapping_byte_add(2)] {
            // SAFETY: the array has no elements.
            let error = error_of(unsafe { Array::<u32, 1>::from_raw_parts(q, "bad", [0], address) });
            assert_invalid(&error, &[&format!("{address:p}"), "multiple of 4"]);
        }
        Ok(())
    });
}

#[test]
fn foreign_tasks_run_once_each_and_pass_on_a_panic() -> Result<()> {
    let q = Queue::new(&"cpu:3".parse()?)?;
    let runs = [const { AtomicUsize::new(0) }; 50];
    q.foreign(|foreign| {
        assert_eq!(foreign.threads(), Some(3));
        let failing = || foreign.share(runs.len(), |task| assert_ne!(task, 40));
        assert!(catch_unwind(AssertUnwindSafe(failing)).is_err());
        foreign.share(0, |_| unreachable!())?;
        foreign.share(runs.len(), |task| _ = runs[task].fetch_add(1, Relaxed))
    })?;
    assert_eq!(runs.map(AtomicUsize::into_inner), [1; 50]);
    Ok(())
}
