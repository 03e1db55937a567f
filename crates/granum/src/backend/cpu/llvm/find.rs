//! Where libLLVM may be.
//!
//! It is loaded with local symbols, and those of each release have a version of their own. So it neither sees nor
//! disturbs the copies that PoCL, Mesa and ROCm bring.

use crate::loader::{Missing, loader_says};
use libloading::Library;
use std::path::{Path, PathBuf};

const OLDEST: u32 = 15;
/// The loader cannot list what it has, so it is asked for each version up to this one.
const NEWEST: u32 = 30;
/// Where package managers put one that the loader does not know.
const PREFIXES: [&str; 3] = ["/opt/homebrew/opt/llvm", "/usr/local/opt/llvm", "C:/Program Files/LLVM"];

type Accept<'a, T> = &'a dyn Fn(&'static Library) -> Result<T, String>;

/// What `accept` makes of the library in a file, or in a folder.
pub(super) fn named<T>(path: &Path, accept: Accept<T>) -> Result<T, String> {
    let candidates = if path.is_dir() { below(path) } else { vec![path.into()] };
    let mut problem = "the folder has no libLLVM".to_string();
    for candidate in candidates {
        match open(&candidate, accept) {
            Ok(found) => return Ok(found),
            Err(obstacle) => problem = obstacle,
        }
    }
    Err(problem)
}

/// Looks beside the program, in the toolchain that built it, and on the system.
pub(super) fn anywhere<T>(accept: Accept<T>) -> Result<T, Missing> {
    let beside = std::env::current_exe().ok().and_then(|program| Some(in_folder(program.parent()?)));
    let toolchain = below(env!("GRANUM_SYSROOT").as_ref());
    let versions = (OLDEST..=NEWEST).rev();
    let names =
        versions.flat_map(|n| [format!("libLLVM.so.{n}.1"), format!("libLLVM-{n}.so.1"), format!("libLLVM-{n}.so")]);
    let prefixes = std::env::var_os("CONDA_PREFIX").into_iter().chain(PREFIXES.map(Into::into));
    let system = names.map(PathBuf::from).chain(prefixes.flat_map(|prefix| below(prefix.as_ref())));
    let mut broken = None;
    for candidate in beside.into_iter().flatten().chain(toolchain).chain(system) {
        match open(&candidate, accept) {
            Ok(found) => return Ok(found),
            Err(problem) if candidate.is_absolute() => {
                _ = broken.get_or_insert(format!("{}: {problem}", candidate.display()))
            }
            Err(_) => {}
        }
    }
    Err(broken
        .map_or_else(|| Missing::Absent(format!("no libLLVM of version {OLDEST} or later was found")), Missing::Broken))
}

fn open<T>(path: &Path, accept: Accept<T>) -> Result<T, String> {
    // SAFETY: loading runs the initialisers of a library that the user has installed. It stays loaded.
    let library = unsafe { Library::new(path) }.map_err(|error| loader_says(&error))?;
    accept(Box::leak(Box::new(library)))
}

fn below(prefix: &Path) -> Vec<PathBuf> {
    ["", "lib", "lib64", "bin"].into_iter().flat_map(|folder| in_folder(&prefix.join(folder))).collect()
}

/// The newest first. rustup's library has a linker script of a few bytes beside it, under a similar name.
fn in_folder(folder: &Path) -> Vec<PathBuf> {
    let is_library = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_named =
            name.starts_with("libLLVM") && (name.contains(".so") || name.ends_with(".dylib")) || name == "LLVM-C.dll";
        is_named && path.metadata().is_ok_and(|about| about.len() > 1 << 20)
    };
    let version = |path: &PathBuf| {
        let name = path.file_name()?.to_str()?;
        name.split(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse::<u32>().ok())
    };
    let mut found: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_library).collect();
    found.sort_by_cached_key(|path| (std::cmp::Reverse(version(path)), path.clone()));
    found
}
