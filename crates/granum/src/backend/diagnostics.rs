//! `GRANUM_EXPLAIN` and `GRANUM_DUMP`.

use crate::device::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::fork;
use crate::profile::region_path;
use crate::settings;
use crate::sync::lock;
use granum_ir::print::plain_name;
use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{LazyLock, Mutex};

pub(crate) fn is_explaining() -> bool {
    // Opening a queue has already reported a value that is not understood.
    static WANTED: LazyLock<bool> = LazyLock::new(|| settings::explain().unwrap_or(false));
    *WANTED
}

/// Says how a kernel runs, if the user asked, unless just that has been said before.
pub(super) fn explain(label: &str, device: &Device, how: impl FnOnce() -> String) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if is_explaining() {
        let line = format!("granum: {}{label:?} on {device}: {}", region_path(), how());
        let _delay = fork::delay();
        if lock(&SAID).insert(line.clone()) {
            eprintln!("{line}");
        }
    }
}

/// Saves generated sources, each with its extension, if the user asked. Each name is the label's letters and digits,
/// and a hash of the source.
pub(super) fn dump(label: &str, sources: impl FnOnce() -> Vec<(&'static str, String)>) -> Result<()> {
    let Some(folder) = settings::dump_folder() else { return Ok(()) };
    let stem = plain_name(label);
    sources().into_iter().try_for_each(|(extension, source)| {
        let mut hasher = DefaultHasher::new();
        source.hash(&mut hasher);
        let path = folder.join(format!("{stem}_{:016x}.{extension}", hasher.finish()));
        fs::create_dir_all(&folder).and_then(|()| fs::write(&path, source)).map_err(|error| {
            let problem = format!("GRANUM_DUMP: cannot write {}: {error}", path.display());
            Error::new(ErrorKind::Io, format!("{problem}; name a folder that can be written"))
        })
    })
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
