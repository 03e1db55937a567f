//! The public API of each library must be as listed in the file `api.txt` beside its manifest.
//!
//! After a deliberate change, run this with `GRANUM_BLESS=1`, and read the difference.

use granum_checks::repository;
use std::{collections::BTreeSet, env, fs, process::Command};

const PACKAGES: [&str; 5] = ["granum", "granum-io", "granum-mpi", "granum-numerics", "granum-python"];

fn listing(package: &str) -> String {
    let json = repository().join("target/doc").join(package.replace('-', "_")).with_extension("json");
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build().unwrap();
    let is_noise = |line: &str| ["Freeze for", "Unpin for", "UnwindSafe for"].iter().any(|auto| line.contains(auto));
    let mut seen = BTreeSet::new();
    let lines = api.items().map(|item| format!("{item}\n"));
    lines.filter(|line| !is_noise(line) && seen.insert(line.clone())).collect()
}

#[test]
fn the_libraries_have_the_listed_api() {
    // JSON is not stable in rustdoc. Allowing it for all of cargo would rebuild the dependencies.
    let status = Command::new(env!("CARGO"))
        .current_dir(repository())
        .env("RUSTDOC", repository().join("scripts/unstable-rustdoc"))
        .env("RUSTDOCFLAGS", "-Zunstable-options --output-format=json -D warnings")
        .args(["doc", "--quiet", "--no-deps", "--all-features"])
        .args(PACKAGES.map(|package| format!("--package={package}")))
        .status();
    assert!(status.unwrap().success());
    for package in PACKAGES {
        let (path, actual) = (repository().join("crates").join(package).join("api.txt"), listing(package));
        if env::var_os("GRANUM_BLESS").is_some() {
            fs::write(&path, &actual).unwrap();
        }
        let listed = fs::read_to_string(&path).unwrap();
        let [old, new] = [&listed, &actual].map(|text| text.lines().collect::<BTreeSet<_>>());
        let (gone, added) = (&old - &new, &new - &old);
        assert!(old == new, "{package} has lost {gone:#?} and gained {added:#?}; if that is meant, set GRANUM_BLESS=1");
    }
}
