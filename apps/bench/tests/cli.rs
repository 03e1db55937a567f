//! The program as a user runs it.

use std::process::{Command, Output};

use serde_json::{Value, json};

fn run(device: &str, args: &[&str]) -> Output {
    // The variable finds the program when the tests run away from the build.
    let program = std::env::var("CARGO_BIN_EXE_granum-bench").unwrap_or(env!("CARGO_BIN_EXE_granum-bench").into());
    Command::new(program).env("GRANUM_DEVICE", device).args(args).output().unwrap()
}

#[track_caller]
fn assert_fails(output: Output, status: i32, messages: &[&str]) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{stderr}");
    assert!(messages.iter().all(|message| stderr.contains(message)), "{stderr}");
    assert!(output.stdout.is_empty());
}

#[test]
fn named_workloads_print_a_line_each_in_the_order_given() {
    let output = run("serial", &["small_reduce", "--size", "large", "launch_fenced"]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let stdout = String::from_utf8(output.stdout).unwrap();
    let lines: Vec<Value> = stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let expected = [("small_reduce", "000000000007c983"), ("launch_fenced", "0000000000000000")];
    assert_eq!(lines.len(), expected.len());
    for (line, (workload, checksum)) in lines.iter().zip(expected) {
        let expected = json!({
            "workload": workload, "impl": "granum", "backend": "serial", "size": "large",
            "median_us": line["median_us"].as_f64().unwrap(), "gb_per_s": null, "checksum": checksum,
        });
        assert_eq!(*line, expected);
    }
}

#[test]
fn an_unknown_workload_is_refused_before_anything_runs() {
    assert_fails(run("serial", &["small_reduce", "fft"]), 2, &["'fft'", "stencil3d"]);
}

#[test]
fn an_unknown_or_missing_size_is_refused() {
    assert_fails(run("serial", &["--size", "tiny"]), 2, &["'tiny'", "small, large"]);
    assert_fails(run("serial", &["--size"]), 2, &["a value is required"]);
}

#[test]
fn an_unknown_device_is_named() {
    assert_fails(run("abacus", &["small_reduce"]), 1, &["abacus"]);
}
