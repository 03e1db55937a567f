//! Devices, folders, sample arrays and Python.

use granum::{ErrorKind, Result, prelude::*};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fmt::Debug, fs, process::Command};
use tempfile::TempDir;

/// It needs every kind of escape.
pub const ODD_NAME: &str = "ρ <a & \"b\"> 'c'\t%s\n]]>";

pub fn queues() -> Vec<Queue> {
    let devices = match env::var("GRANUM_TEST_DEVICES") {
        Ok(list) => list.split(',').map(|name| name.trim().parse().unwrap()).collect(),
        Err(_) => Device::all().to_vec(),
    };
    devices.iter().map(|device| Queue::new(device).unwrap()).collect()
}

/// Runs `test` on each device, with an empty folder.
pub fn each_device(test: impl Fn(&Queue, &Path) -> Result<()>) {
    for q in queues() {
        println!("on {}", q.device());
        test(&q, TempDir::new().unwrap().path()).unwrap();
    }
}

/// `write` fills a folder for each device. The script checks those, and fills one that `read` then checks on each.
pub fn with_python(
    script: &str,
    write: impl Fn(&Queue, &Path) -> Result<()>,
    read: impl Fn(&Queue, &Path) -> Result<()>,
) {
    let Some(python) = env::var_os("GRANUM_TEST_PYTHON") else {
        // The harness would hide `eprintln!`.
        writeln!(io::stderr(), "skipped {script}: set GRANUM_TEST_PYTHON to a Python with numpy, h5py and vtk").ok();
        return;
    };
    let theirs = TempDir::new().unwrap();
    let ours: Vec<TempDir> = queues().iter().map(|_| TempDir::new().unwrap()).collect();
    queues().iter().zip(&ours).for_each(|(q, folder)| write(q, folder.path()).unwrap());
    let mut command = Command::new(python);
    command.arg("-B").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(script));
    command.arg(ODD_NAME).arg(theirs.path()).args(ours.iter().map(TempDir::path)).env_remove("PYTHONOPTIMIZE");
    let output = command.output().expect("GRANUM_TEST_PYTHON is the path of an interpreter");
    assert!(output.status.success(), "{script}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    queues().iter().for_each(|q| read(q, theirs.path()).unwrap());
}

/// `100 i + 10 j + k`, in row-major order.
pub fn cube_values([is, js, ks]: [usize; 3]) -> Vec<f64> {
    (0..is * js * ks).map(|at| (100 * (at / (js * ks)) + 10 * (at / ks % js) + at % ks) as f64).collect()
}

pub fn cube(q: &Queue, shape: [usize; 3]) -> Result<Array<f64, 3>> {
    Array::from_slice(q, "cube", shape, &cube_values(shape))
}

pub fn line<T: Element>(q: &Queue, values: &[T]) -> Result<Array<T, 1>> {
    Array::from_slice(q, "line", [values.len()], values)
}

/// Calls a generic function with NumPy's name of each type, and that type's 0, 1 and 100.
macro_rules! each_type {
    ($function:ident($($argument:expr),*)) => {
        $function($($argument,)* "bool", [false, true, true])?;
        $function($($argument,)* "int8", [0i8, 1, 100])?;
        $function($($argument,)* "int16", [0i16, 1, 100])?;
        $function($($argument,)* "int32", [0i32, 1, 100])?;
        $function($($argument,)* "int64", [0i64, 1, 100])?;
        $function($($argument,)* "uint8", [0u8, 1, 100])?;
        $function($($argument,)* "uint16", [0u16, 1, 100])?;
        $function($($argument,)* "uint32", [0u32, 1, 100])?;
        $function($($argument,)* "uint64", [0usize, 1, 100])?;
        $function($($argument,)* "float16", [0.0, 1.0, 100.0].map(half::f16::from_f32))?;
        $function($($argument,)* "float32", [0.0f32, 1.0, 100.0])?;
        $function($($argument,)* "float64", [0.0f64, 1.0, 100.0])?;
        $function($($argument,)* "complex64", [0.0f32, 1.0, 100.0].map(|re| num_complex::Complex::new(re, 2.0)))?;
        $function($($argument,)* "complex128", [0.0f64, 1.0, 100.0].map(|re| num_complex::Complex::new(re, 2.0)))?;
    };
}
pub(crate) use each_type;

#[track_caller]
pub fn assert_error(result: Result<impl Debug>, kind: ErrorKind, parts: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    parts.iter().for_each(|part| assert!(error.to_string().contains(part), "{part:?} is missing from:\n{error}"));
}

#[track_caller]
pub fn assert_invalid(result: Result<impl Debug>, parts: &[&str]) {
    assert_error(result, ErrorKind::InvalidInput, parts);
}

pub fn files_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    names.into_iter().map(|name| name.into_string().unwrap()).collect()
}

/// A copy of a file in which each `old` is replaced.
pub fn edited(path: &Path, old: &[u8], new: &[u8]) -> PathBuf {
    let mut bytes = fs::read(path).unwrap();
    let places: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(old)).collect();
    assert!(!places.is_empty(), "{path:?} does not have {:?}", String::from_utf8_lossy(old));
    for at in places.into_iter().rev() {
        bytes.splice(at..at + old.len(), new.iter().copied());
    }
    let copy = path.with_extension("edited");
    fs::write(&copy, bytes).unwrap();
    copy
}
