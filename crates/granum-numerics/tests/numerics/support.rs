//! Devices, random numbers, comparisons and SciPy.

use granum::{ErrorKind, Result, prelude::*};
use granum_numerics::Scalar;
use std::io::{self, Write};
use std::{env, fmt::Debug, path::Path, process::Command};

pub fn queues() -> Vec<Queue> {
    let devices = match env::var("GRANUM_TEST_DEVICES") {
        Ok(list) => list.split(',').map(|name| name.trim().parse().unwrap()).collect(),
        Err(_) => Device::all(),
    };
    devices.iter().map(|device| Queue::new(device).unwrap()).collect()
}

pub fn each_device(test: impl Fn(&Queue) -> Result<()>) {
    for q in queues() {
        println!("on {}", q.device());
        test(&q).unwrap();
    }
}

/// Whether the device runs compiled code, and so can afford a large problem. The others interpret it or are not optimised.
pub fn is_quick(q: &Queue) -> bool {
    let name = q.device().to_string();
    !(name.starts_with("check") || name == "serial" || q.device().description().contains("without vectors"))
}

pub fn line<T: Element>(q: &Queue, values: &[T]) -> Result<Array<T, 1>> {
    Array::from_slice(q, "line", [values.len()], values)
}

/// Numbers whose parts lie between -1 and 1.
pub fn random<T: Scalar>(seed: u64, len: usize) -> Vec<T> {
    let mut generator = fastrand::Rng::with_seed(seed);
    let mut part = || T::Real::of(2.0 * generator.f64() - 1.0);
    (0..len).map(|_| T::from_parts(part(), part())).collect()
}

/// The norm of the difference must be within `tolerance` times that of `expected`. NaN never is.
#[track_caller]
pub fn assert_close<T: Scalar>(found: &[T], expected: &[T], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let norm = |values: &mut dyn Iterator<Item = T>| values.map(|value| value.modulus().to_f64()).fold(0.0, f64::hypot);
    let error = norm(&mut found.iter().zip(expected).map(|(&found, &expected)| found - expected));
    let size = norm(&mut expected.iter().copied());
    assert!(error <= tolerance * size, "the error is {error:e} beside {size:e}, and may be {tolerance:e} of that");
}

#[track_caller]
pub fn assert_error(result: Result<impl Debug>, kind: ErrorKind, parts: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    parts.iter().for_each(|part| assert!(error.to_string().contains(part), "{part:?} is missing from: {error}"));
}

/// Runs a script below `tests/numerics` with a folder as its argument. Gives `false`, and says so, if there is no SciPy.
pub fn with_scipy(script: &str, folder: &Path) -> bool {
    let Some(python) = env::var_os("GRANUM_TEST_PYTHON") else {
        // The harness would hide `eprintln!`.
        writeln!(io::stderr(), "skipped {script}: set GRANUM_TEST_PYTHON to a Python with SciPy").ok();
        return false;
    };
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/numerics").join(script);
    let output = Command::new(python).arg("-B").arg(&script).arg(folder).env_remove("PYTHONOPTIMIZE").output();
    let output = output.expect("GRANUM_TEST_PYTHON is the path of an interpreter");
    assert!(output.status.success(), "{}: {}", script.display(), String::from_utf8_lossy(&output.stderr));
    true
}
