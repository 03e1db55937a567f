//! The disk cache of compiled kernels. Whatever goes wrong in it only makes a kernel compile again.
//!
//! A file is a checksum of the rest, then the whole key, then the machine code. Its name is a hash of the key, and its
//! time is that of its last use, to within a day. It appears by a rename, so no process sees half of one.
//!
//! A thousand ranks may share the folder. So a hit only reads, one rank compiles what all of them miss, and hardly any
//! lists the folder.

mod claim;
mod folder;
#[cfg(test)]
mod tests;

use crate::error::Result;
use crate::settings;
use claim::Claim;
use folder::Folder;
use std::fs::File;
use std::hash::{BuildHasher, DefaultHasher, Hasher, RandomState};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

const MOST_BYTES: u64 = 256 << 20;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

static FOLDER: LazyLock<Option<Folder>> = LazyLock::new(|| {
    let parent = std::path::absolute(settings::cache_folder()?).ok()?;
    Some(Folder::new(&parent, MOST_BYTES))
});

/// The place of one kernel.
pub(crate) struct Entry<'a> {
    folder: Option<&'a Folder>,
    key: String,
    /// Decides whether writing this entry prunes the folder.
    random: u64,
}

fn hash(parts: &[&[u8]]) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.iter().for_each(|part| hasher.write(part));
    hasher.finish()
}

impl Entry<'_> {
    /// `setting` holds all else that the machine code depends on: the compiler, its options, the driver and the card.
    pub fn new(setting: &str, source: &str) -> Self {
        Entry {
            folder: FOLDER.as_ref(),
            key: format!("{setting}\0{source}\0"),
            random: RandomState::new().hash_one(()),
        }
    }

    fn path(&self, folder: &Folder) -> PathBuf {
        folder.path.join(format!("{:016x}", hash(&[self.key.as_bytes()])))
    }

    /// Loads the machine code that is kept, or that another process is making now. If there is none that `load` takes,
    /// this calls `compile`, which should [`write`](Self::write) the entry.
    pub fn load_or_else<M>(&self, load: impl Fn(&[u8]) -> Option<M>, compile: impl FnOnce() -> Result<M>) -> Result<M> {
        let kept = || self.read().and_then(|code| load(&code));
        if let Some(module) = kept() {
            return Ok(module);
        }
        let Some(folder) = self.folder.filter(|folder| folder.prepare()) else { return compile() };
        let _claim = Claim::take_or_wait(&self.path(folder).with_extension("compiling"));
        kept().map_or_else(compile, Ok)
    }

    fn read(&self) -> Option<Vec<u8>> {
        let folder = self.folder.filter(|folder| folder.is_private())?;
        let path = self.path(folder);
        let mut file = File::open(&path).ok()?;
        let about = file.metadata().ok().filter(|about| folder.trusts(about))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (checksum, rest) = bytes.split_first_chunk()?;
        let code = rest.strip_prefix(self.key.as_bytes())?;
        if about.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > DAY)) {
            // Windows sets a time only through a handle that may write.
            File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now())).ok();
        }
        (u64::from_le_bytes(*checksum) == hash(&[self.key.as_bytes(), code])).then(|| code.to_vec())
    }

    /// Asks for the code only if there is a place for it.
    pub fn write(&self, code: impl FnOnce() -> Option<Vec<u8>>) {
        let write = || {
            let folder = self.folder.filter(|folder| folder.prepare())?;
            let mut file = tempfile::NamedTempFile::new_in(&folder.path).ok()?;
            let key = self.key.as_bytes();
            let code = code()?;
            let bytes = [&hash(&[key, &code]).to_le_bytes(), key, &code].concat();
            file.write_all(&bytes).ok()?;
            // The file is closed first, so that on NFS its bytes have left this node when its name appears.
            file.into_temp_path().persist(self.path(folder)).ok()?;
            folder.charge(bytes.len() as u64, self.random);
            Some(())
        };
        write();
    }
}
