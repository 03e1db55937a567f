//! Finds vendors' libraries where people install them, and loads their functions.

use libloading::Library;
use std::ffi::{OsString, c_void};
use std::fmt;
use std::path::{Path, PathBuf};

/// Why a library, or all the cards of a back end, cannot be had.
#[derive(Debug)]
pub(crate) enum Missing {
    /// It is not installed, or it finds no device, as is normal on most machines.
    Absent(String),
    /// It is there and does not work, which its owner wants to hear.
    Broken(String),
}

impl Missing {
    pub fn advising(mut self, remedy: &str) -> Missing {
        let (Missing::Absent(text) | Missing::Broken(text)) = &mut self;
        *text = format!("{text}; {remedy}");
        self
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Missing::Absent(text) | Missing::Broken(text)) = self;
        f.write_str(text)
    }
}

/// Where one vendor's libraries may be, apart from the loader's path and an active conda environment.
pub(crate) struct Search {
    /// Each may name the root of an installation.
    pub variables: &'static [&'static str],
    /// The root of an installation that nothing names.
    pub usual_root: &'static str,
    /// Folders of Python packages, below `site-packages`.
    pub packages: &'static [&'static str],
}

/// It holds both NVIDIA's compiler and its library for profilers.
pub(crate) const CUDA_TOOLKIT: Search = Search {
    variables: &["CUDA_HOME", "CUDA_PATH"],
    usual_root: "/usr/local/cuda",
    packages: &["nvidia/cu13", "nvidia/cuda_nvrtc"],
};

/// Below the root of an installation. All but the first two are for Windows.
const LIBRARY_FOLDERS: [&str; 6] = ["lib64", "lib", "bin", "bin/x64", "bin/x86_64", "Library/bin"];

impl Search {
    /// What `accept` makes of the first library with one of these names that it takes, or why there is none. It gets
    /// the library's folder too. Libraries stay loaded.
    pub fn find<T>(
        &self,
        what: &str,
        names: &[&str],
        accept: impl Fn(&'static Library, &Path) -> Result<T, String>,
    ) -> Result<T, Missing> {
        find_in(&self.folders(|variable| std::env::var_os(variable)), what, names, accept)
    }

    /// As [`find`](Self::find), but it looks first beside the library that holds `function`.
    pub fn find_beside<T>(
        &self,
        function: *const c_void,
        what: &str,
        names: &[&str],
        accept: impl Fn(&'static Library, &Path) -> Result<T, String>,
    ) -> Result<T, Missing> {
        let beside = file_of(function).and_then(|file| Some(file.parent()?.to_owned()));
        let folders: Vec<_> = beside.into_iter().chain(self.folders(|variable| std::env::var_os(variable))).collect();
        find_in(&folders, what, names, accept)
    }

    /// The first library with one of these names that the loader finds by itself.
    pub fn in_loader_path(what: &str, names: &[&str]) -> Result<&'static Library, Missing> {
        find_in(&[PathBuf::new()], what, names, |library, _| Ok(library))
    }

    /// Whether the process has already loaded a library of this name.
    pub fn is_loaded(name: &str) -> bool {
        cfg_select! {
            unix => {
                // SAFETY: this loads nothing, so it runs no initialiser.
                unsafe { libloading::os::unix::Library::open(Some(name), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_ok()
            }
            _ => libloading::os::windows::Library::open_already_loaded(name).is_ok(),
        }
    }

    /// The first is empty, which leaves the search to the loader.
    fn folders(&self, setting: impl Fn(&str) -> Option<OsString>) -> Vec<PathBuf> {
        let root = |variable: &&str| setting(variable).filter(|root| !root.is_empty()).map(PathBuf::from);
        let libraries = |root: &Path| LIBRARY_FOLDERS.map(|folder| root.join(folder));
        let mut folders: Vec<_> = self.variables.iter().filter_map(root).flat_map(|root| libraries(&root)).collect();
        for environment in ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().filter_map(root) {
            folders.extend(libraries(&environment));
            let pythons = environment.join("lib").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            for packages in pythons.chain([environment.join("Lib")]).map(|python| python.join("site-packages")) {
                folders.extend(self.packages.iter().flat_map(|package| libraries(&packages.join(package))));
            }
        }
        // A module of Python lies among the packages of an environment, which need not be active.
        let own_file = file_of(file_of as *const c_void).unwrap_or_default();
        for packages in own_file.ancestors().filter(|folder| folder.ends_with("site-packages")) {
            folders.extend(self.packages.iter().flat_map(|package| libraries(&packages.join(package))));
        }
        folders.extend(libraries(self.usual_root.as_ref()));
        [PathBuf::new()].into_iter().chain(folders.into_iter().filter(|folder| folder.is_dir())).collect()
    }
}

fn find_in<T>(
    folders: &[PathBuf],
    what: &str,
    names: &[&str],
    accept: impl Fn(&'static Library, &Path) -> Result<T, String>,
) -> Result<T, Missing> {
    let mut problem = None;
    for (folder, path) in folders.iter().flat_map(|folder| names.iter().map(move |name| (folder, folder.join(name)))) {
        // SAFETY: loading runs the initialisers of the vendor's library, which the user has installed.
        let obstacle = match unsafe { Library::new(&path) }.map(|library| accept(Box::leak(Box::new(library)), folder))
        {
            Ok(Ok(found)) => return Ok(found),
            Ok(Err(obstacle)) => obstacle,
            Err(error) if is_there(&path, &error) => format!("{what} does not load: {}", loader_says(&error)),
            Err(_) => continue,
        };
        problem.get_or_insert(obstacle);
    }
    Err(problem.map_or_else(|| Missing::Absent(format!("{what} was not found")), Missing::Broken))
}

/// Whether a library that did not load exists.
fn is_there(path: &Path, error: &libloading::Error) -> bool {
    // Of a name that it searched for, glibc blames the name if it found nothing, and otherwise a file or a dependency.
    let blames_another = || !loader_says(error).starts_with(&format!("{}: ", path.display()));
    path.is_file() || cfg!(all(target_os = "linux", target_env = "gnu")) && blames_another()
}

/// The file of the library that holds `function`, with its links resolved, where the system tells it.
pub(crate) fn file_of(function: *const c_void) -> Option<PathBuf> {
    cfg_select! {
        unix => {
            use std::ffi::{CStr, OsStr};
            use std::os::unix::ffi::OsStrExt;
            // SAFETY: zeroes are null pointers, and the name that the call gives lasts while the library is loaded.
            let name = unsafe {
                let mut about: libc::Dl_info = std::mem::zeroed();
                let is_known = libc::dladdr(function, &mut about) != 0 && !about.dli_fname.is_null();
                is_known.then(|| CStr::from_ptr(about.dli_fname))?
            };
            std::fs::canonicalize(OsStr::from_bytes(name.to_bytes())).ok()
        }
        _ => {
            _ = function;
            None
        }
    }
}

/// The system's own words, which name the file at fault.
pub(crate) fn loader_says(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}

/// Declares a table of C functions. Its `load` takes a library, and a function from a field's name to its symbol.
macro_rules! functions {
    (struct $table:ident { $(fn $name:ident($($parameter:ident: $ty:ty),*) -> $result:ty;)* }) => {
        #[allow(non_snake_case, reason = "the names are the vendor's")]
        pub(super) struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter: $ty),*) -> $result,)*
        }

        impl $table {
            /// # Safety
            /// The library's symbols must have the declared types.
            unsafe fn load(library: &'static libloading::Library, symbol: impl Fn(&str) -> String) -> Option<Self> {
                // SAFETY: as the caller promises. The library is never unloaded.
                Some(unsafe { Self { $($name: *library.get(symbol(stringify!($name))).ok()?,)* } })
            }
        }
    };
}
pub(crate) use functions;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_that_is_there_but_does_not_load_is_not_called_missing() {
        let folder = tempfile::tempdir().unwrap();
        let find =
            || find_in(&[folder.path().into()], "the compiler", &["librtc.so"], |_, _| Ok(())).unwrap_err().to_string();
        assert_eq!(find(), "the compiler was not found");
        std::fs::write(folder.path().join("librtc.so"), "not a library").unwrap();
        assert!(find().starts_with("the compiler does not load: ") && find().contains("librtc.so"), "{}", find());
    }

    #[test]
    fn the_loader_comes_first_then_named_roots_then_environments() {
        let home = tempfile::tempdir().unwrap();
        let expected = ["toolkit/lib64", "venv/lib", "venv/lib/python3.12/site-packages/vendor/rtc/lib", "conda/lib"];
        let expected = expected.map(|folder| home.path().join(folder));
        expected.iter().for_each(|folder| std::fs::create_dir_all(folder).unwrap());
        let search = Search { variables: &["UNSET", "EMPTY", "ROOT"], usual_root: "/none", packages: &["vendor/rtc"] };
        let folders = search.folders(|variable| match variable {
            "ROOT" => Some(home.path().join("toolkit").into()),
            "VIRTUAL_ENV" => Some(home.path().join("venv").into()),
            "CONDA_PREFIX" => Some(home.path().join("conda").into()),
            "EMPTY" => Some("".into()),
            _ => None,
        });
        assert_eq!((&folders[0], &folders[1..]), (&PathBuf::new(), &expected[..]));
    }
}
