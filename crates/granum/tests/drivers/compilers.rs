//! What NVRTC and hiprtc are asked to do.

use crate::machine::{Machine, increment, is_child_or_skipped};
use granum::{Result, prelude::*};
use std::fs::File;
use std::time::{Duration, SystemTime};

#[test]
fn a_compiler_that_is_replaced_by_one_of_the_same_version_compiles_again() {
    let launch = || {
        let q = Queue::auto()?;
        increment(&q, &mut Array::zeros(&q, "x", [9])?).map(|()| "launched".into())
    };
    if is_child_or_skipped(launch) {
        return;
    }
    for (family, compiler) in [("cuda", "libnvrtc.so.13"), ("hip", "libhiprtc.so.7")] {
        let machine = Machine::with_card(family);
        let cache = machine.path("cache");
        let library = File::options().append(true).open(machine.path(compiler)).unwrap();
        let mut machine = machine.env("GRANUM_CACHE", cache);
        let mut compilations = || machine.run().calls("compiler").len();
        assert_eq!([compilations(), compilations()], [1, 0], "{family}");

        let time = SystemTime::now() - Duration::from_secs(1000);
        library.set_modified(time).unwrap();
        assert_eq!([compilations(), compilations()], [1, 0], "{family}, at another time");

        // Some package managers give every file the same time.
        library.set_len(library.metadata().unwrap().len() + 1).unwrap();
        library.set_modified(time).unwrap();
        assert_eq!([compilations(), compilations()], [1, 0], "{family}, with another size");
    }
}

#[test]
fn hip_adds_floats_in_hardware_until_there_is_foreign_memory() {
    fn add(q: &Queue, x: &mut View<f64, 1>) -> Result<()> {
        q.parallel_for("add", 0..1000, kernel!(|i| _ = x.atomic_add(i % 4, 1.0)))
    }
    let launches = || {
        let q = Queue::auto()?;
        add(&q, &mut Array::zeros(&q, "own", [4])?)?;
        let mut memory = Box::new([0.0; 4]);
        // SAFETY: the stand-in's memory is the host's, and the array is dropped first.
        let mut foreign = unsafe { Array::from_raw_parts(&q, "foreign", [4], memory.as_mut_ptr())? };
        add(&q, &mut foreign)?;
        q.parallel_for("later", 0..1000, kernel!(|i| _ = foreign.atomic_sub(i % 4, 2.0)))?;
        Ok("launched".into())
    };
    if is_child_or_skipped(launches) {
        return;
    }
    let output = Machine::with_card("hip").run();
    assert_eq!(output.result(), "launched");
    let in_hardware: Vec<_> =
        output.calls("its code").iter().map(|call| call.contains("-munsafe-fp-atomics")).collect();
    assert_eq!(in_hardware, [true, false, false]);
}
