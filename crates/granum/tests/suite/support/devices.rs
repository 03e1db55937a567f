//! The devices under test, and the loop that runs a test on each.

use granum::{Result, prelude::*};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Opens a queue on the device of that name.
pub fn open(name: &str) -> Result<Queue> {
    Queue::new(&name.parse::<Device>()?)
}

/// Whether the queue runs on the interpreter, which is too slow for large inputs.
pub fn is_check(q: &Queue) -> bool {
    q.device().to_string().starts_with("check")
}

/// Whether the queue runs the code that rustc has compiled, so that none is generated for it.
pub fn is_native(q: &Queue) -> bool {
    q.device().limits().lanes.is_none() && !q.device().description().contains("by LLVM")
}

fn device_names() -> Vec<String> {
    match std::env::var("GRANUM_TEST_DEVICES") {
        Ok(list) => list.split(',').map(|name| name.trim().to_owned()).collect(),
        Err(_) => {
            let found = Device::all().into_iter().filter(has_turn).map(|device| device.to_string());
            found.chain(["cpu:3".into(), "check:4".into()]).collect()
        }
    }
}

/// OpenCL on a CPU takes a second to compile a kernel. Unless it is asked for by name, it gets one test in sixteen.
fn has_turn(device: &Device) -> bool {
    let is_slow = device.to_string().starts_with("opencl") && !device.is_gpu();
    let lot: usize = std::thread::current().name().unwrap_or_default().bytes().map(usize::from).sum();
    let has_turn = !is_slow || lot.is_multiple_of(16);
    if !has_turn {
        println!("skipped on {device}, which compiles slowly; GRANUM_TEST_DEVICES={device} runs every test there");
    }
    has_turn
}

/// Runs `test`, and describes its error or panic.
pub fn failure_of(test: impl FnOnce() -> Result<()>) -> Option<String> {
    match catch_unwind(AssertUnwindSafe(test)) {
        Ok(result) => result.err().map(|error| format!("{:?}: {error}", error.kind())),
        Err(payload) => Some(match payload.downcast::<String>() {
            Ok(text) => *text,
            Err(payload) => payload.downcast_ref::<&str>().unwrap_or(&"a panic without a message").to_string(),
        }),
    }
}

/// Runs `test` on a new queue of every device, then fails with the names of all those on which it failed.
#[track_caller]
pub fn each_device(mut test: impl FnMut(&Queue) -> Result<()>) {
    let failures = failures(&mut test);
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

fn failures(test: &mut dyn FnMut(&Queue) -> Result<()>) -> Vec<String> {
    let run = |name: String| {
        let failure = failure_of(|| {
            let q = open(&name)?;
            test(&q)?;
            q.fence()
        });
        failure.map(|why| format!("on {name}: {why}"))
    };
    device_names().into_iter().filter_map(run).collect()
}
