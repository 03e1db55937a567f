//! The folder of the disk cache, which is private to its user and of a bounded size.

use std::fs::{self, DirBuilder, Metadata};
use std::io;
use std::path::{Path, PathBuf};

pub(super) struct Folder {
    pub path: PathBuf,
    pub most_bytes: u64,
}

impl Folder {
    /// Granum deletes old files, so it keeps to a folder of its own. Users who share the parent each get one.
    pub fn new(parent: &Path, most_bytes: u64) -> Folder {
        Folder { path: parent.join(format!("kernels-{}", user::id())), most_bytes }
    }

    /// Creates the folder if it is missing, and says whether it may be used.
    pub fn prepare(&self) -> bool {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        self.is_private() || builder.recursive(true).create(&self.path).is_ok() && self.is_private()
    }

    pub fn is_private(&self) -> bool {
        fs::symlink_metadata(&self.path).is_ok_and(|about| about.is_dir() && user::alone_has(&about))
    }

    /// A driver runs what it is given, so it gets nothing that another user could have written.
    pub fn trusts(&self, file: &Metadata) -> bool {
        user::alone_has(file) && file.len() <= self.most_bytes
    }

    /// Accounts for a new file, given a random number.
    ///
    /// Listing a folder is slow on a shared file system, and processes have no cheap way to share a count. So each
    /// write prunes by chance, in proportion to its size. On average that is once for each 32nd of the bound, however
    /// many processes do the writing.
    pub fn charge(&self, bytes: u64, random: u64) {
        if random % (self.most_bytes / 32) < bytes {
            self.prune().ok();
        }
    }

    /// Deletes the files that were used longest ago, until a quarter of the bound is free.
    fn prune(&self) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let about = entry.metadata().ok()?;
            Some((about.modified().ok()?, about.len(), entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.path)?.flatten().filter_map(describe).collect();
        files.sort_unstable();
        let mut total = self.most_bytes / 4;
        for (_, bytes, path) in files.into_iter().rev() {
            total += bytes;
            if total > self.most_bytes {
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

#[cfg(unix)]
mod user {
    use std::os::unix::fs::MetadataExt;

    pub fn id() -> u32 {
        // SAFETY: the call has no requirements.
        unsafe { libc::geteuid() }
    }

    pub fn alone_has(about: &super::Metadata) -> bool {
        about.uid() == id() && about.mode() & 0o077 == 0
    }
}

/// A user's cache folder is private by the rights that it inherits.
#[cfg(not(unix))]
mod user {
    pub fn id() -> u32 {
        0
    }

    pub fn alone_has(_: &super::Metadata) -> bool {
        true
    }
}
