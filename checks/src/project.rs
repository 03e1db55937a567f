//! A Cargo project that a check writes, builds and runs, as a user of Granum would.

use std::path::{Path, PathBuf};
use std::{fs, process::Command};

pub struct Project {
    folder: PathBuf,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the package is in a workspace")
}

impl Project {
    /// An empty project under `target`. It depends on the packages in these folders of the repository, and `more` ends
    /// its manifest.
    pub fn new(name: &str, packages: &[(&str, &str)], more: &str) -> Project {
        let project = Project { folder: repository().join("target/checks").join(name) };
        if project.folder.exists() {
            fs::remove_dir_all(&project.folder).expect("the last run's project can be removed");
        }
        let dependency = |(name, folder): &(&str, &str)| format!("{name} = {{ path = \"../../../{folder}\" }}\n");
        let dependencies: String = packages.iter().map(dependency).collect();
        let package = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n");
        project.write("Cargo.toml", &format!("[workspace]\n{package}[dependencies]\n{dependencies}{more}"));
        project.write("Cargo.lock", &fs::read_to_string(repository().join("Cargo.lock")).expect("the lock file"));
        project
    }

    pub fn write(&self, file: impl AsRef<Path>, text: &str) {
        let path = self.folder.join(file);
        fs::create_dir_all(path.parent().expect("the file is in the project")).expect("the folder can be made");
        fs::write(path, text).expect("the file can be written");
    }

    /// Copies a file or a folder of the repository.
    pub fn copy(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) {
        let from = repository().join(from);
        if from.is_file() {
            return self.write(to, &fs::read_to_string(from).expect("the file is text"));
        }
        for entry in fs::read_dir(from).expect("the folder exists").flatten() {
            self.copy(entry.path(), to.as_ref().join(entry.file_name()));
        }
    }

    /// Replaces text that stands exactly once in a file of the project.
    pub fn replace(&self, file: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.folder.join(file)).expect("the file is in the project");
        assert_eq!(text.matches(old).count(), 1, "places in {file} that say {old:?}");
        self.write(file, &text.replace(old, new));
    }

    /// The projects build in the repository's own folder, so that they share its compiled dependencies.
    pub fn cargo(&self, arguments: &[&str]) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(&self.folder).env("CARGO_TARGET_DIR", repository().join("target")).args(arguments);
        cargo
    }

    /// A program that a build for release has made.
    pub fn program(&self, name: &str) -> PathBuf {
        repository().join("target/release").join(name)
    }
}
