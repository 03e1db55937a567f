#[cfg(unix)]
mod generate;
#[cfg(unix)]
mod lanes;
#[cfg(unix)]
mod oracle;

use super::*;

/// The modules that the suite has left in `GRANUM_DUMP` were made for this processor. Those without one of its own
/// intrinsics are as valid for any other, and no machine in CI has NEON.
#[test]
#[ignore = "it needs the modules in GRANUM_DUMP"]
fn the_dumped_modules_compile_for_neon() {
    let accept = |library| {
        api::initialise(library, "AArch64").ok_or("it lacks AArch64")?;
        Ok(Api::of(library).ok_or("it is too old")?.0)
    };
    let llvm = find::anywhere(&accept).unwrap_or_else(|why| panic!("{why}"));
    let target = Target {
        triple: c"aarch64-unknown-linux-gnu".into(),
        cpu: c"neoverse-v1".into(),
        features: c"-sve".into(),
        is_scattered: false,
        folds_masks: false,
    };
    let files = settings::dump_folder().expect("GRANUM_DUMP names a folder").read_dir().unwrap();
    let modules =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|kind| kind == "ll"));
    let mut with_vectors = 0;
    for path in modules {
        let text = std::fs::read_to_string(&path).unwrap();
        if !text.contains("@llvm.x86") {
            let module = Module { text, workspace_bytes: 0, wants_merging: false };
            let assembly =
                compile(&llvm, &target, &module, api::ASSEMBLY).unwrap_or_else(|why| panic!("{path:?}: {why}"));
            with_vectors += usize::from(String::from_utf8_lossy(&assembly).contains(".2d"));
        }
    }
    assert!(with_vectors > 0, "no module has vectors of two doubles");
}
