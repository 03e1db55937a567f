//! The public API of each library must be as listed in the file `api.txt` beside its manifest.
//!
//! After a deliberate change, run this with `GRANUM_BLESS=1`, and read the difference.

use granum_checks::repository;
use std::{collections::BTreeSet, env, fs, process::Command};

fn listing(package: &str) -> String {
    // JSON is not stable in rustdoc. Setting the variable for all of cargo would rebuild the dependencies.
    let status = Command::new(env!("CARGO"))
        .current_dir(repository())
        .env("RUSTDOC", repository().join("scripts/unstable-rustdoc"))
        .args(["rustdoc", "--quiet", "--lib", "--all-features", "--package", package])
        .args(["--", "-Zunstable-options", "--output-format=json"])
        .status();
    assert!(status.unwrap().success());
    let json = repository().join("target/doc").join(package.replace('-', "_")).with_extension("json");
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build().unwrap();
    let is_noise = |line: &str| ["Freeze for", "Unpin for", "UnwindSafe for"].iter().any(|auto| line.contains(auto));
    let mut seen = BTreeSet::new();
    let lines = api.items().map(|item| format!("{item}\n"));
    lines.filter(|line| !is_noise(line) && seen.insert(line.clone())).collect()
}

fn assert_listed(package: &str) {
    let (path, actual) = (repository().join("crates").join(package).join("api.txt"), listing(package));
    if env::var_os("GRANUM_BLESS").is_some() {
        fs::write(&path, &actual).unwrap();
    }
    let listed = fs::read_to_string(&path).unwrap();
    let [listed, actual] = [&listed, &actual].map(|text| text.lines().collect::<BTreeSet<_>>());
    let (gone, new): (Vec<_>, Vec<_>) = (listed.difference(&actual).collect(), actual.difference(&listed).collect());
    assert!(gone.is_empty() && new.is_empty(), "gone: {gone:#?}\nnew: {new:#?}\nif that is meant, set GRANUM_BLESS=1");
}

#[test]
fn granum_has_the_listed_api() {
    assert_listed("granum");
}

#[test]
fn granum_mpi_has_the_listed_api() {
    assert_listed("granum-mpi");
}
