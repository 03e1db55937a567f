//! The disk cache of compiled kernels. Whatever goes wrong in it only makes a kernel compile again.
//!
//! A file is a checksum of the rest, then the whole key, then the machine code. Its name is a hash of the key, and its
//! time is that of its last use. It appears by a rename, so no process sees half of one.

use crate::settings;
use std::fs::{self, DirBuilder, File, Metadata};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

const MOST_BYTES: u64 = 256 << 20;

struct Folder {
    path: PathBuf,
    most_bytes: u64,
    /// What this process may still write before it measures the folder again.
    allowance: AtomicU64,
}

static FOLDER: LazyLock<Option<Folder>> = LazyLock::new(|| {
    let parent = std::path::absolute(settings::cache_folder()?).ok()?;
    Some(Folder::new(&parent, MOST_BYTES))
});

/// The place of one kernel.
pub(crate) struct Entry<'a> {
    folder: Option<&'a Folder>,
    key: String,
}

fn hash(parts: &[&[u8]]) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.iter().for_each(|part| hasher.write(part));
    hasher.finish()
}

impl Entry<'_> {
    /// `setting` holds all else that the machine code depends on: the compiler, its options, the driver and the card.
    pub fn new(setting: &str, source: &str) -> Self {
        Entry { folder: FOLDER.as_ref(), key: format!("{setting}\0{source}\0") }
    }

    fn path(&self, folder: &Folder) -> PathBuf {
        folder.path.join(format!("{:016x}", hash(&[self.key.as_bytes()])))
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let folder = self.folder.filter(|folder| folder.is_private())?;
        let (mut file, mut bytes) = (File::open(self.path(folder)).ok()?, Vec::new());
        // A driver runs what it is given, so it gets nothing that another user could have written.
        file.metadata().ok().filter(|about| user::alone_has(about) && about.len() <= folder.most_bytes)?;
        file.read_to_end(&mut bytes).ok()?;
        let (checksum, rest) = bytes.split_first_chunk()?;
        let code = rest.strip_prefix(self.key.as_bytes())?;
        file.set_modified(SystemTime::now()).ok();
        (u64::from_le_bytes(*checksum) == hash(&[self.key.as_bytes(), code])).then(|| code.to_vec())
    }

    /// Asks for the code only if there is a place for it.
    pub fn write(&self, code: impl FnOnce() -> Option<Vec<u8>>) {
        let write = || {
            let folder = self.folder.filter(|folder| folder.create().is_ok() && folder.is_private())?;
            let mut file = tempfile::NamedTempFile::new_in(&folder.path).ok()?;
            let (key, code) = (self.key.as_bytes(), code()?);
            let bytes = [&hash(&[key, &code]).to_le_bytes(), key, &code].concat();
            file.write_all(&bytes).ok()?;
            file.persist(self.path(folder)).ok()?;
            folder.charge(bytes.len() as u64).ok()
        };
        write();
    }
}

impl Folder {
    /// Granum deletes old files, so it keeps to a folder of its own. Users who share the parent each get one.
    fn new(parent: &Path, most_bytes: u64) -> Folder {
        Folder { path: parent.join(format!("kernels-{}", user::id())), most_bytes, allowance: AtomicU64::new(0) }
    }

    fn create(&self) -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.path)
    }

    fn is_private(&self) -> bool {
        fs::symlink_metadata(&self.path).is_ok_and(|about| about.is_dir() && user::alone_has(&about))
    }

    /// Accounts for a new file. Now and then it deletes those that were used longest ago.
    fn charge(&self, bytes: u64) -> io::Result<()> {
        if self.allowance.try_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).is_ok() {
            return Ok(());
        }
        let allowance = self.most_bytes / 16;
        self.allowance.store(allowance, Relaxed);
        let describe = |entry: fs::DirEntry| {
            let about = entry.metadata().ok()?;
            Some((about.modified().ok()?, about.len(), entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.path)?.flatten().filter_map(describe).collect();
        files.sort_unstable();
        let mut total = allowance;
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

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    fn entry(folder: &Folder, key: impl ToString) -> Entry<'_> {
        Entry { folder: Some(folder), key: key.to_string() + "\0" }
    }

    #[test]
    fn only_a_whole_file_with_the_same_key_is_read() {
        let parent = tempfile::tempdir().unwrap();
        let folder = Folder::new(parent.path(), MOST_BYTES);
        let (ours, other) = (entry(&folder, "driver 1"), entry(&folder, "driver 2"));
        assert_eq!(ours.read(), None);
        ours.write(|| Some(b"machine code".into()));
        let (path, whole) = (ours.path(&folder), fs::read(ours.path(&folder)).unwrap());
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            for damaged in [&whole[..at], &changed] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(ours.read(), None, "byte {at}");
            }
        }
        fs::write(&path, whole).unwrap();
        assert_eq!(ours.read().unwrap(), b"machine code");
        fs::rename(path, other.path(&folder)).unwrap();
        assert_eq!(other.read(), None);
    }

    #[test]
    fn the_folder_stays_within_its_bound_and_keeps_what_is_used() {
        let parent = tempfile::tempdir().unwrap();
        let folder = Folder::new(parent.path(), 64_000);
        fs::write(parent.path().join("thesis"), [0; 100_000]).unwrap();
        for number in 0..300 {
            let new = entry(&folder, number);
            new.write(|| Some(vec![0; 1000]));
            File::open(new.path(&folder))
                .unwrap()
                .set_modified(SystemTime::now() - Duration::from_secs(300 - number))
                .unwrap();
            assert!(entry(&folder, 0).read().is_some());
            let sizes = fs::read_dir(&folder.path).unwrap().map(|file| file.unwrap().metadata().unwrap().len());
            assert!(sizes.sum::<u64>() <= folder.most_bytes);
        }
        assert!(entry(&folder, 1).read().is_none() && entry(&folder, 260).read().is_some());
        assert!(parent.path().join("thesis").exists());
    }

    #[cfg(unix)]
    #[test]
    fn what_others_can_reach_is_not_used() {
        use std::os::unix::fs::PermissionsExt;
        let parent = tempfile::tempdir().unwrap();
        let folder = Folder::new(parent.path(), MOST_BYTES);
        let ours = entry(&folder, "key");
        ours.write(|| Some(vec![1]));
        for path in [ours.path(&folder), folder.path.clone()] {
            let private = fs::metadata(&path).unwrap().permissions();
            assert_eq!((private.mode() & 0o077, ours.read()), (0, Some(vec![1])));
            fs::set_permissions(&path, fs::Permissions::from_mode(0o777)).unwrap();
            assert_eq!(ours.read(), None);
            fs::set_permissions(&path, private).unwrap();
        }
        fs::set_permissions(&folder.path, fs::Permissions::from_mode(0o777)).unwrap();
        entry(&folder, "another").write(|| Some(vec![2]));
        assert_eq!(fs::read_dir(&folder.path).unwrap().count(), 1);
    }
}
