//! Finds vendors' libraries where people install them, and loads their functions.

use libloading::Library;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Where one vendor's libraries may be, apart from the loader's path and an active conda environment.
pub(crate) struct Search {
    /// Each may name the root of an installation.
    pub variables: &'static [&'static str],
    /// The root of an installation that nothing names.
    pub usual_root: &'static str,
    /// Folders of Python packages, below `site-packages`.
    pub packages: &'static [&'static str],
}

impl Search {
    /// What `accept` makes of the first library with one of these names that it takes, or why there is none. It gets
    /// the library's folder too. Libraries stay loaded.
    pub fn find<T>(
        &self,
        what: &str,
        names: &[&str],
        accept: impl Fn(&'static Library, &Path) -> Result<T, String>,
    ) -> Result<T, String> {
        find_in(&self.folders(|variable| std::env::var_os(variable)), what, names, accept)
    }

    /// The first is empty, which leaves the search to the loader.
    fn folders(&self, setting: impl Fn(&str) -> Option<OsString>) -> Vec<PathBuf> {
        let root = |variable: &&str| setting(variable).filter(|root| !root.is_empty()).map(PathBuf::from);
        let libraries = |root: &Path| ["lib64", "lib", "bin", "bin/x64", "Library/bin"].map(|folder| root.join(folder));
        let mut folders: Vec<_> = self.variables.iter().filter_map(root).flat_map(|root| libraries(&root)).collect();
        for environment in ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().filter_map(root) {
            folders.extend(libraries(&environment));
            let pythons = environment.join("lib").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            for packages in pythons.chain([environment.join("Lib")]).map(|python| python.join("site-packages")) {
                folders.extend(self.packages.iter().flat_map(|package| libraries(&packages.join(package))));
            }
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
) -> Result<T, String> {
    let mut problem = None;
    for (folder, path) in folders.iter().flat_map(|folder| names.iter().map(move |name| (folder, folder.join(name)))) {
        // SAFETY: loading runs the initialisers of the vendor's library, which the user has installed.
        let obstacle = match unsafe { Library::new(&path) }.map(|library| accept(Box::leak(Box::new(library)), folder))
        {
            Ok(Ok(found)) => return Ok(found),
            Ok(Err(obstacle)) => obstacle,
            Err(error) if path.is_file() => format!("{what} does not load: {}", loader_says(&error)),
            Err(_) => continue,
        };
        problem.get_or_insert(obstacle);
    }
    Err(problem.unwrap_or_else(|| format!("{what} was not found")))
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
        let find = || find_in(&[folder.path().into()], "the compiler", &["librtc.so"], |_, _| Ok(())).unwrap_err();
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
