//! The program as a user runs it.

mod common;

use std::{
    fs,
    process::{Command, Output},
};

/// Runs the program in a fresh directory in which `event.txt` holds `text`.
fn run(device: &str, text: &str, args: &[&str]) -> Output {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("event.txt"), text).unwrap();
    // The variable finds the program when the tests run away from the build.
    let program = std::env::var("CARGO_BIN_EXE_granum-tpc").unwrap_or(env!("CARGO_BIN_EXE_granum-tpc").into());
    let mut command = Command::new(program);
    command.current_dir(&directory).env("GRANUM_DEVICE", device).args(args).output().unwrap()
}

#[track_caller]
fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_fails(output: Output, status: i32, message: &str) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{stderr}");
    assert!(stderr.contains(message), "{stderr}");
    assert!(output.stdout.is_empty());
}

fn case(name: &str) -> (&'static str, &'static str) {
    common::CASES.into_iter().find(|case| case.0 == name).map(|(_, text, csv)| (text, csv)).unwrap()
}

#[test]
fn csv_prints_the_clusters() {
    let (text, expected) = case("touching");
    for device in common::devices() {
        assert_eq!(stdout(run(&device.to_string(), text, &["event.txt", "--csv"])), expected, "on {device}");
    }
}

#[test]
fn events_prints_one_line_of_json() {
    let (text, _) = case("touching");
    for device in common::devices() {
        let line = stdout(run(&device.to_string(), text, &["event.txt", "--events", "3", "--repeats", "2"]));
        let time = &serde_json::from_str::<serde_json::Value>(&line).unwrap()["median_us"];
        assert!(time.as_f64().unwrap() > 0.0);
        let head = format!(r#"{{"workload":"tpc","impl":"granum","backend":"{device}","events":3"#);
        let tail = r#""clusters":27,"checksum":8404444144693698}"#;
        assert_eq!(line, format!("{head},\"median_us\":{time},{tail}\n"));
    }
}

#[test]
fn a_bad_file_is_named() {
    assert_fails(run("serial", "", &["absent.txt", "--csv"]), 1, "error: absent.txt: ");
    assert_fails(run("serial", "1 1 1 0\n1 99", &["event.txt", "--csv"]), 1, "error: event.txt: line 2: the row must");
}

#[test]
fn an_unknown_device_is_named() {
    assert_fails(run("abacus", "", &["event.txt", "--csv"]), 1, "abacus");
}

#[test]
fn too_many_events_are_refused() {
    assert_fails(run("serial", "", &["event.txt", "--events", "4000000000"]), 1, "the batch has 4000000000 events");
}

#[test]
fn bad_arguments_are_usage_errors() {
    for (args, message) in [
        (&["--csv"][..], "<FILE>"),
        (&["event.txt"], "<--csv|--events <N>>"),
        (&["event.txt", "--csv", "--events", "2"], "cannot be used with"),
        (&["event.txt", "--csv", "--repeats", "2"], "cannot be used with"),
        (&["event.txt", "--events", "0"], "invalid value '0' for '--events <N>'"),
        (&["event.txt", "--events", "1", "--repeats", "0"], "invalid value '0' for '--repeats <R>'"),
    ] {
        assert_fails(run("serial", "", args), 2, message);
    }
}
