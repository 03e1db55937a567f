//! Output that appears whole or not at all.

use std::{
    fs::{self, File},
    io::{self, Seek, Write},
    path::{Path, PathBuf},
};

use same_file::Handle;
use tempfile::NamedTempFile;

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
    Stderr,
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

    /// Makes the outputs appear. Files are replaced last, once nothing else can fail.
    ///
    /// # Errors
    /// If one cannot be written. A reader that has seen all that it wants, such as `head`, is no error.
    pub fn finish(outputs: impl IntoIterator<Item = Output>) -> Result<()> {
        let mut outputs: Vec<_> = outputs.into_iter().collect();
        outputs.sort_by_key(|output| !matches!(output.target, Target::File(_)));
        let mut staged = Vec::new();
        for Output { name, target, spool } in &outputs {
            match target.write(name, spool) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
                written => staged.extend(written.map_err(Error::at(name))?.map(|file| (name, file))),
            }
        }
        staged.into_iter().try_for_each(|(name, (file, real))| {
            file.persist(real).map(drop).map_err(|failure| Error::at(name)(failure.error))
        })
    }
}

impl Target {
    fn of(path: &Path) -> io::Result<Target> {
        let is = |stream: io::Result<Handle>| {
            stream.is_ok_and(|stream| Handle::from_path(path).is_ok_and(|file| file == stream))
        };
        match fs::metadata(path) {
            Ok(about) if about.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(about) if !about.is_file() => Ok(Target::Special),
            // The shell may be appending to it.
            Ok(_) if is(Handle::stdout()) => Ok(Target::Stdout),
            Ok(_) if is(Handle::stderr()) => Ok(Target::Stderr),
            // Replacing a file needs no permission to write it, so this asks for that.
            Ok(_) => File::options().append(true).open(path).and_then(|_| path.canonicalize()).map(Target::File),
            Err(error) => {
                let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
                let path = std::path::absolute(path)?;
                let name = path
                    .file_name()
                    .filter(|_| error.kind() == io::ErrorKind::NotFound && !names_folder)
                    .ok_or(error)?;
                let folder = folder_of(&path).canonicalize()?;
                path.read_link().map_or(Ok(Target::File(folder.join(name))), |link| Target::of(&folder.join(link)))
            }
        }
    }

    /// For a file, returns the copy that is to replace it, and its path.
    fn write(&self, name: &Path, mut spool: &File) -> io::Result<Option<(NamedTempFile, &Path)>> {
        spool.rewind()?;
        match self {
            Target::Stdout => io::copy(&mut spool, &mut io::stdout()).and_then(|_| io::stdout().flush()).map(|()| None),
            Target::Stderr => io::copy(&mut spool, &mut io::stderr()).map(|_| None),
            Target::Special => io::copy(&mut spool, &mut File::create(name)?).map(|_| None),
            Target::File(real) => {
                // Unlike the library's own way to create it, this gives the usual permissions.
                let mut file = tempfile::Builder::new().make_in(folder_of(real), |path| File::create_new(path))?;
                if let Ok(old) = real.metadata() {
                    file.as_file().set_permissions(old.permissions())?;
                }
                io::copy(&mut spool, file.as_file_mut()).map(|_| Some((file, real.as_path())))
            }
        }
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().expect("the path is absolute, and names a file")
}
