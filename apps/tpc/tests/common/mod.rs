//! What the test programs share.

use std::env;

use granum::prelude::*;

/// The small events in `tests/cases`: name, text and expected CSV. They are compiled in, so that the tests also run
/// away from the source tree.
pub const CASES: [(&str, &str, &str); 5] = {
    macro_rules! case {
        ($name:literal) => {
            (
                $name,
                include_str!(concat!("../cases/", $name, ".txt")),
                include_str!(concat!("../cases/", $name, ".expected.csv")),
            )
        };
    }
    [case!("empty"), case!("odd_row_last_pad"), case!("snake"), case!("touching"), case!("u_shape")]
};

/// The devices that `GRANUM_TEST_DEVICES` lists, or else all.
#[allow(dead_code, reason = "the reader's tests need no devices")]
pub fn devices() -> Vec<Device> {
    let Ok(names) = env::var("GRANUM_TEST_DEVICES") else { return Device::all() };
    names.split(',').map(|name| name.trim().parse().unwrap_or_else(|e| panic!("GRANUM_TEST_DEVICES: {e}"))).collect()
}
