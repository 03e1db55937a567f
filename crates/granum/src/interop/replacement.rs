//! Writes beside a file and renames, so that a failure does not cost the last checkpoint.

use std::fs::{File, Metadata};
use std::io;
use std::path::{self, Path, PathBuf};
use tempfile::NamedTempFile;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// A new file that takes the place of another once it is complete. If it is dropped before, the old one stays.
///
/// It gets the old file's permissions, and its owner and group as far as the system allows. A symbolic link stays, and
/// its target is replaced. Other hard links keep the old contents.
#[derive(Debug)]
pub struct Replacement {
    new: NamedTempFile,
    target: PathBuf,
}

impl Replacement {
    /// An empty file beside `path`, at which there need be none yet.
    ///
    /// # Errors
    /// If that is no regular file, or may not be written.
    pub fn of(path: impl AsRef<Path>) -> io::Result<Replacement> {
        let target = Replacement::target_of(path)?;
        // `tempfile`'s own files are private to their owner, which results should not be.
        let new =
            tempfile::Builder::new().make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))?;
        match target.metadata() {
            Ok(old) if !old.is_file() || old.permissions().readonly() => {
                return Err(io::Error::other("it is read-only, or not a regular file; choose another path"));
            }
            Ok(old) => {
                // Renaming asks only for the right to write the folder.
                File::options().write(true).open(&target)?;
                keep_owner(new.as_file(), &old);
                new.as_file().set_permissions(old.permissions())?;
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        Ok(Replacement { new, target })
    }

    /// The absolute path of the file that would be replaced, behind any symbolic links.
    pub fn target_of(path: impl AsRef<Path>) -> io::Result<PathBuf> {
        let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
        let paths = std::iter::successors(Some(path::absolute(path)?), follow);
        Ok(paths.take(1 + MOST_LINKS).last().expect("there is a first"))
    }

    /// The new file.
    pub fn file(&self) -> &File {
        self.new.as_file()
    }

    /// Where the new file is meanwhile.
    pub fn path(&self) -> &Path {
        self.new.path()
    }

    /// Puts the new file on the disk, and in the old one's place.
    pub fn commit(self) -> io::Result<()> {
        // Some file systems report a full disk only now. And after a crash, the name must not lead to unwritten blocks.
        self.file().sync_all()?;
        Ok(self.new.persist(self.target).map(drop)?)
    }

    /// As [`commit`](Self::commit), but fails if there is an old file.
    pub fn commit_if_absent(self) -> io::Result<()> {
        self.file().sync_all()?;
        Ok(self.new.persist_noclobber(self.target).map(drop)?)
    }
}

/// Only root may give a file away, and others may choose among their own groups.
#[cfg(unix)]
fn keep_owner(new: &File, old: &Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    fchown(new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(new, None, Some(old.gid()))).ok();
}

#[cfg(not(unix))]
fn keep_owner(_: &File, _: &Metadata) {}
