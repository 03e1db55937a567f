//! Which library is loaded, and which of its functions.

use crate::machine::{Machine, Release, assert_mentions, automatic_device, increment, is_child_or_skipped};
use granum::{Graph, Result, prelude::*};

fn description() -> Result<String> {
    Ok(Queue::auto()?.device().description())
}

fn cuda_12() -> Machine {
    Machine::with_card("cuda").with("libcuda.so.1", Release::Old).with("libnvrtc.so.12", Release::Old)
}

#[test]
fn events_are_timed_before_and_after_cuda_12_8() {
    let timing = || {
        let q = Queue::auto()?;
        let start = q.record()?;
        increment(&q, &mut Array::zeros(&q, "x", [9])?)?;
        Ok(format!("{:?}", q.record()?.duration_since(&start)?))
    };
    if is_child_or_skipped(timing) {
        return;
    }
    // The two versions of the stand-in's function give different times.
    assert_eq!(cuda_12().run().result(), "1s");
    assert_eq!(Machine::with_card("cuda").run().result(), "2s");
    assert_mentions(&cuda_12().env("GRANUM_PROFILE", "summary").run().stderr, &["increment"]);
}

#[test]
fn a_thread_that_never_entered_the_context_can_copy_launch_and_run_a_graph() {
    type Step<'a> = dyn Fn(&mut Graph, &mut Array<u32, 1>) -> Result<()> + Sync + 'a;
    let work = || {
        let q = Queue::auto()?;
        let mut x = Array::from_slice(&q, "x", [3], &[4u32, 5, 6])?;
        let mut graph = Graph::new(&q);
        graph.parallel_for("double", 0..3, kernel!(|i| x[i] *= 2))?;
        let steps: [&Step; _] = [
            &|_, x| increment(&q, x),
            &|graph, x| graph.run(x),
            &|graph, x| graph.run(x),
            &|_, _| q.record()?.wait(),
            &|_, _| q.pool().trim(),
            &|_, x| x.host().map(drop),
        ];
        for step in steps {
            std::thread::scope(|scope| scope.spawn(|| step(&mut graph, &mut x)).join().unwrap())?;
        }
        Ok(format!("{:?}", x.to_vec()?))
    };
    if is_child_or_skipped(work) {
        return;
    }
    let output = cuda_12().run();
    assert_eq!(output.result(), "[4, 5, 6]");
    assert_eq!(output.calls("a kernel runs").len() + output.calls("a graph runs").len(), 3);
    assert!(!output.calls("a graph runs").is_empty());
}

#[test]
fn the_stub_of_a_toolkit_does_not_hide_the_driver() {
    if is_child_or_skipped(automatic_device) {
        return;
    }
    let mut machine = Machine::with_card("cuda").with("stubs/libcuda.so", Release::Stub).searching_first("stubs");
    assert_eq!(machine.run().result(), "cuda:0");
    // Under the driver's own name it does, and then the warning says what to do.
    let output = machine.with("stubs/libcuda.so.1", Release::Stub).run();
    assert_eq!(output.result(), "cpu");
    assert_mentions(&output.stderr, &["take `stubs` out of LD_LIBRARY_PATH"]);
}

#[test]
#[cfg(target_env = "gnu")]
fn a_driver_that_does_not_load_is_named() {
    if is_child_or_skipped(automatic_device) {
        return;
    }
    let damaged = |machine: Machine, name| machine.with_file(name, b"not a library");
    let output = ["libcuda.so.1", "libcuda.so"].into_iter().fold(Machine::new(), damaged).run();
    assert_eq!(output.result(), "cpu");
    assert_mentions(&output.stderr, &["the NVIDIA driver does not load", "libcuda.so.1"]);
}

#[test]
fn the_hip_runtime_that_is_already_loaded_is_taken_with_its_own_compiler() {
    let launch = || {
        let q = Queue::auto()?;
        increment(&q, &mut Array::zeros(&q, "x", [9])?).and_then(|()| description())
    };
    if is_child_or_skipped(launch) {
        return;
    }
    let mut machine = Machine::with_card("hip").with("rocm-6/libhiprtc.so.6", Release::Old);
    let output = machine.run();
    assert_mentions(output.result(), &["the new runtime"]);
    assert_eq!(output.calls("compiler"), ["the new compiler runs"]);

    let old = machine.path("rocm-6/libamdhip64.so.6");
    let output =
        machine.with("rocm-6/libamdhip64.so.6", Release::Old).searching_first("rocm-6").env("LD_PRELOAD", old).run();
    assert_mentions(output.result(), &["the old runtime"]);
    assert_eq!(output.calls("compiler"), ["the old compiler runs"]);
}
