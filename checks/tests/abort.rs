//! With `panic = "abort"`, a fault in the native copy ends the process with its message, and other devices return it.

use granum_checks::Project;

const PROGRAM: &str = r#"use granum::prelude::*;
fn main() -> granum::Result<()> {
    let q = Queue::auto()?;
    let x = Array::full(&q, "x", [4], 1u32)?;
    let sum = |size| q.parallel_reduce("sum", Teams::new(2).size(size), Sum, kernel!(|team| {
        team.barrier();
        x[team.rank()]
    }));
    println!("{}", sum(4)?);
    println!("{}", sum(5).unwrap_err());
    Ok(())
}"#;

#[test]
fn a_fault_aborts_in_the_native_copy_alone_and_says_why() {
    let project = Project::new("abort", &[("granum", "crates/granum")], "[profile.dev]\npanic = \"abort\"");
    project.write("src/main.rs", PROGRAM);
    for (device, survives) in [("serial", false), ("cpu:3", true), ("check", true)] {
        let output = project.cargo(&["run", "--quiet"]).env("GRANUM_DEVICE", device).output().expect("cargo starts");
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(stdout.starts_with("8\n") && output.status.success() == survives, "{device}: {stdout}{stderr}");
        let report = if survives { stdout } else { stderr };
        assert!(report.contains("src/main.rs:7") && report.contains("index 4 is out of bounds"), "{device}: {report}");
    }
}
