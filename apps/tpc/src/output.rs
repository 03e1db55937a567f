//! Output that appears whole or not at all.

use std::{
    fs::{self, File},
    io::{self, Seek, Write},
    path::{Path, PathBuf},
};

use crate::{Error, Result, Source};

/// Holds what is written in a file without a name, which the system removes however the program ends.
pub struct Output {
    /// As the user gave it.
    name: PathBuf,
    target: Target,
    spool: File,
}

#[derive(PartialEq)]
enum Target {
    Stdout,
    /// A pipe or a device, which can only be written to.
    Special,
    /// A path without links, which is replaced in one step.
    File(PathBuf),
}

impl Output {
    /// Standard output.
    ///
    /// # Errors
    /// If the folder for temporary files cannot be written.
    pub fn stdout() -> Result<Output> {
        Output::new("standard output".as_ref(), Target::Stdout)
    }

    /// A file, which is not touched yet.
    ///
    /// # Errors
    /// If it could not be written, or is one of the source's or that of `other`.
    pub fn file(path: &Path, source: &Source, other: Option<&Output>) -> Result<Output> {
        let target = Target::of(path).map_err(Error::at(path))?;
        if let Target::File(real) = &target {
            let is_real = |file: &PathBuf| file.canonicalize().is_ok_and(|file| file == *real);
            let is_input = matches!(source, Source::Files(files) if files.iter().any(is_real));
            if is_input || other.is_some_and(|other| other.target == target) {
                return Err(Error::Overwrite(path.into()));
            }
        }
        Output::new(path, target)
    }

    fn new(name: &Path, target: Target) -> Result<Output> {
        let spool = match &target {
            Target::File(real) => tempfile::tempfile_in(folder_of(real)).map_err(Error::at(name)),
            _ => tempfile::tempfile().map_err(Error::at(&tempfile::env::temp_dir())),
        };
        Ok(Output { name: name.into(), target, spool: spool? })
    }

    /// Adds to what is held.
    ///
    /// # Errors
    /// If the disk is full.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.spool.write_all(bytes).map_err(Error::at(&self.name))
    }

    /// Makes the output appear.
    ///
    /// # Errors
    /// If that fails. A file then keeps its old contents.
    pub fn finish(mut self) -> Result<()> {
        let mut deliver = || {
            self.spool.rewind()?;
            match &self.target {
                Target::Stdout => io::copy(&mut self.spool, &mut io::stdout()).and_then(|_| io::stdout().flush()),
                Target::Special => io::copy(&mut self.spool, &mut File::create(&self.name)?).map(drop),
                Target::File(real) => {
                    // Unlike the library's own way to create it, this gives the usual permissions.
                    let mut file = tempfile::Builder::new().make_in(folder_of(real), |path| File::create_new(path))?;
                    if let Ok(old) = real.metadata() {
                        file.as_file().set_permissions(old.permissions())?;
                    }
                    io::copy(&mut self.spool, file.as_file_mut())?;
                    Ok(file.persist(real).map(drop)?)
                }
            }
        };
        deliver().map_err(Error::at(&self.name))
    }
}

impl Target {
    fn of(path: &Path) -> io::Result<Target> {
        match fs::metadata(path) {
            Ok(about) if about.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(about) if !about.is_file() => Ok(Target::Special),
            // Replacing a file needs no permission to write it, so this asks for that.
            Ok(_) => File::options().append(true).open(path).and_then(|_| path.canonicalize()).map(Target::File),
            Err(error) => {
                let path = std::path::absolute(path)?;
                let name = path.file_name().filter(|_| error.kind() == io::ErrorKind::NotFound).ok_or(error)?;
                Ok(Target::File(folder_of(&path).canonicalize()?.join(name)))
            }
        }
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().expect("the path is absolute, and names a file")
}
