//! What becomes of the status that a driver returns.

use crate::machine::{Machine, assert_mentions, is_child_or_skipped};
use granum::{Result, prelude::*};

fn wait() -> Result<String> {
    let q = Queue::auto()?;
    let _x = Array::<u8, 1>::zeros(&q, "x", [9])?;
    q.fence().map(|()| "done".into())
}

#[test]
fn a_status_that_is_newer_than_granum_is_an_error_with_its_number() {
    if is_child_or_skipped(wait) {
        return;
    }
    for function in ["cuDevicePrimaryCtxRetain", "cuMemAllocFromPoolAsync", "cuStreamCreate"] {
        let output = Machine::with_card("cuda").failing(function, 227).run();
        assert_eq!(output.result(), "Driver: the CUDA driver failed with error 227");
    }
}

#[test]
fn a_kernel_that_the_watchdog_ends_is_explained() {
    if is_child_or_skipped(wait) {
        return;
    }
    for (family, function, status) in
        [("cuda", "cuStreamSynchronize", 702), ("hip", "hipStreamSynchronize", 702), ("opencl", "clFinish", -5)]
    {
        let output = Machine::with_card(family).failing(function, status).run();
        assert_mentions(output.result(), &["Driver: ", "drives a display", "shorter launches"]);
    }
}
