//! Kernels follow `overflow-checks`, crate by crate, and not `debug-assertions`. Finding that out disturbs no one.

use granum_checks::Project;

const PROGRAM: &str = r#"use granum::prelude::*;
fn main() -> granum::Result<()> {
    let q = Queue::auto()?;
    q.parallel_for("first", 0..1, kernel!(|_| ()))?;
    // This hook replaces the library's before the other crate is probed.
    std::panic::set_hook(Box::new(|_| eprintln!("the hook ran")));
    let most = u8::MAX;
    let theirs = q.parallel_reduce("theirs", 0..1, Sum, kernel!(|_| other::next(most)));
    let ours = q.parallel_reduce("ours", 0..1, Sum, kernel!(|_| most + 1));
    println!("{:?} {:?}", ours.ok(), theirs.ok());
    Ok(())
}"#;

const LIBRARY: &str = "#[granum::device] pub fn next(x: u8) -> u8 { x + 1 }";

#[test]
fn each_crate_keeps_its_own_setting() {
    let checked = "debug-assertions = false\noverflow-checks = true";
    let unchecked = "debug-assertions = true\noverflow-checks = false";
    for (ours, theirs, expected) in [(checked, unchecked, "None Some(0)\n"), (unchecked, checked, "Some(0) None\n")] {
        let manifest = format!(
            "other = {{ path = \"other\" }}\n\
             [profile.dev.package.overflow]\n{ours}\n[profile.dev.package.other]\n{theirs}"
        );
        let project = Project::new("overflow", &[("granum", "crates/granum")], &manifest);
        project.write("src/main.rs", PROGRAM);
        project.write("other/src/lib.rs", LIBRARY);
        let granum = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/granum");
        let package = "[package]\nname = \"other\"\nedition = \"2024\"";
        project.write("other/Cargo.toml", &format!("{package}\n[dependencies]\ngranum = {{ path = {granum:?} }}"));
        for device in ["serial", "cpu:2", "check"] {
            let output = project.cargo(&["run", "--quiet"]).env("GRANUM_DEVICE", device).output().unwrap();
            let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
            // rustc drops the checks of a generic function that a crate without them instantiates.
            let expected = if device == "serial" && ours == unchecked { "Some(0) Some(0)\n" } else { expected };
            assert_eq!(stdout, expected, "{device}: {stderr}");
            // Native code faults by a panic, which the user's hook sees.
            assert!(device == "serial" || !stderr.contains("the hook ran"), "{stderr}");
        }
    }
}
