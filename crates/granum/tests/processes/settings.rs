//! The `GRANUM_*` variables, as people type them.

use crate::child::{Output, child_argument};
use crate::devices::{each_device, is_check, is_native};
use crate::rerun;
use granum::{Result, prelude::*};
use std::{env, fs};

const OFF: [&str; 5] = ["0", "OFF", "False", " off\r", ""];
const ON: [&str; 4] = ["1", "ON", "True", " on\r"];

/// In a child, runs a kernel in the folder of the argument, prints the device or the error, and returns `true`.
fn has_run() -> bool {
    let Some(folder) = child_argument() else { return false };
    env::set_current_dir(folder).unwrap();
    let run = |q: Queue| -> Result<Device> {
        assert_eq!(Array::from_fn(&q, "ramp", [3], kernel!(|[i]| i))?.to_vec()?, [0, 1, 2]);
        Ok(q.device().clone())
    };
    match Queue::auto().and_then(run) {
        Ok(device) => println!("> {device}"),
        Err(error) => println!("> {error:?}"),
    }
    true
}

/// Runs the child in an empty folder that is also its home, and gives the names of what it made there.
fn run(device: &str, variable: &str, value: &str) -> (Output, Vec<String>) {
    let [home, drivers] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let child = rerun(device).argument(home.path().to_str().unwrap()).without("GRANUM_DUMP");
    let child = child.env("HOME", home.path()).env("XDG_CACHE_HOME", home.path().join("default"));
    let child = child.env("POCL_CACHE_DIR", drivers.path()).env("CUDA_CACHE_PATH", drivers.path());
    let output = child.env("GRANUM_CACHE", "off").env(variable, value).run();
    let names = fs::read_dir(&home).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    // Drivers keep hidden files in the home.
    (output, names.filter(|name| !name.starts_with('.')).collect())
}

#[test]
fn off_means_off_and_on_names_no_file() {
    if has_run() {
        return;
    }
    for value in OFF {
        for variable in ["GRANUM_EXPLAIN", "GRANUM_DUMP", "GRANUM_PROFILE", "GRANUM_MPI_DEVICE_POINTERS"] {
            let (output, made) = run("check", variable, value);
            assert_eq!(output.lines(">"), ["> check"], "{variable}={value:?}");
            assert!(output.stderr.is_empty() && made.is_empty(), "{variable}={value:?}: {} {made:?}", output.stderr);
        }
    }
    for value in ON {
        assert!(run("check", "GRANUM_EXPLAIN", value).0.stderr.contains("\"ramp\" on check"));
        assert_eq!(run("check", "GRANUM_DUMP", value).1, ["granum-dump"]);
        let (output, made) = run("check", "GRANUM_PROFILE", value);
        assert!(output.stderr.contains("Total time") && made.is_empty());
    }
}

#[test]
fn names_count_in_any_case_and_paths_keep_theirs() {
    if has_run() {
        return;
    }
    for (value, device) in [("CPU:3", "> cpu:3"), (" Serial\r", "> serial"), ("\"Check : 4\"", "> check:4")] {
        assert_eq!(run("serial", "GRANUM_DEVICE", value).0.lines(">"), [device]);
    }
    assert_eq!(run("check", "GRANUM_DUMP", " My Kernels\r").1, ["My Kernels"]);
    assert_eq!(run("check", "GRANUM_DUMP", "~/Kernels").1, ["Kernels"]);
    let (output, made) = run("check", "GRANUM_PROFILE", "Summary, TRACE:Run.json\r");
    assert!(output.stderr.contains("Total time"));
    assert_eq!(made, ["Run.json"]);
}

#[test]
fn a_value_that_is_not_understood_is_an_error_that_lists_the_choices() {
    if has_run() {
        return;
    }
    for (variable, choice) in [
        ("GRANUM_DEVICE", "`cuda:N`"),
        ("GRANUM_EXPLAIN", "`on`"),
        ("GRANUM_PROFILE", "`summary`"),
        ("GRANUM_MPI_DEVICE_POINTERS", "`off`"),
    ] {
        let (output, _) = run("serial", variable, "please");
        let error = output.lines("> InvalidInput").concat();
        assert!([variable, "please", choice].iter().all(|part| error.contains(part)), "{}", output.stdout);
    }
}

#[test]
fn the_cache_is_off_in_any_letter_case() {
    if has_run() {
        return;
    }
    each_device(|q| {
        let device = q.device().to_string();
        if is_native(q) || is_check(q) {
            println!("skipped on {device}: it compiles no kernels");
            return Ok(());
        }
        for (value, folders) in [("OFF", &[][..]), ("0\r", &[]), ("1", &["default"]), ("Kept\r", &["Kept"])] {
            let (output, made) = run(&device, "GRANUM_CACHE", value);
            assert_eq!(output.lines(">"), [format!("> {device}")]);
            assert_eq!(made, folders, "{value:?}");
        }
        Ok(())
    });
}
