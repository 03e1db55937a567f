//! The imports that exist. Two may share memory only if both just read it, as two references may.

use super::overlap::Bytes;
use crate::error::{Error, Result};
use crate::fork::{ForkSafe, Process};
use crate::sync::lock;
use crate::work::Memory;
use std::sync::{Arc, Mutex};

static CLAIMED: ForkSafe<Mutex<Vec<Arc<Claimed>>>> = ForkSafe::new(Mutex::new(Vec::new()));

struct Claimed {
    label: String,
    memory: Memory,
    bytes: Bytes,
    writes: bool,
    /// A forked child lacks the threads that would end their claims.
    process: Process,
}

/// It lasts until it is dropped.
pub(super) struct Claim(Arc<Claimed>);

impl Claim {
    pub fn new(label: &str, memory: Memory, bytes: Bytes, writes: bool) -> Result<Claim> {
        let new = Arc::new(Claimed { label: label.into(), memory, bytes, writes, process: Process::current() });
        let mut all = lock(CLAIMED.get());
        let is_rival = |old: &&Arc<Claimed>| {
            (old.writes || writes) && old.memory == memory && old.process.is_current() && old.bytes.may_meet(&new.bytes)
        };
        if let Some(rival) = all.iter().find(is_rival) {
            let written = if writes { label } else { &rival.label };
            let problem = format!("{label:?} overlaps {:?} in memory, and {written:?} is written", rival.label);
            return Err(Error::invalid(format!("{problem}; pass a copy of one of them")));
        }
        all.push(new.clone());
        Ok(Claim(new))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        lock(CLAIMED.get()).retain(|other| !Arc::ptr_eq(other, &self.0));
    }
}
