//! The memory of an array: who has used it, and which of its two copies is current.

use crate::backend::{Memory, host_memory::HostMemory};
use crate::sync::lock;
use crate::{Error, ErrorKind, Queue, Result};
use std::sync::{Arc, Mutex};

pub(crate) struct Allocation {
    pub label: Arc<str>,
    /// Runs the array's own fills and copies.
    pub queue: Queue,
    pub address: u64,
    bytes: usize,
    mirror: Mutex<Mirror>,
    users: Mutex<Vec<User>>,
}

/// The host's copy, where the device has memory of its own.
#[derive(Default)]
struct Mirror {
    memory: Option<HostMemory>,
    current: Current,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Current {
    #[default]
    Device,
    Host,
    Both,
}

/// A queue that may still have work on the allocation, with the tickets of that work.
struct User {
    queue: Queue,
    last_use: u64,
    last_write: u64,
}

impl Allocation {
    pub fn new(queue: &Queue, label: &str, bytes: usize, zeroed: bool) -> Result<Allocation> {
        let address =
            queue.backend().allocate(bytes, zeroed)?.ok_or_else(|| too_large(label, bytes, queue.device()))?;
        let (mirror, users) = Default::default();
        let allocation = Allocation { label: label.into(), queue: queue.clone(), address, bytes, mirror, users };
        allocation.record(queue, true);
        Ok(allocation)
    }

    pub fn is_on_host(&self) -> bool {
        self.queue.backend().memory() == Memory::Host
    }

    /// Makes the device's copy ready for work on `queue`.
    pub fn acquire(&self, queue: &Queue, writes: bool) -> Result<()> {
        if self.is_on_host() {
            return Ok(());
        }
        let mut mirror = lock(&self.mirror);
        let uploads = mirror.current == Current::Host;
        self.wait_for_others(queue, writes || uploads)?;
        if let Some(memory) = mirror.memory.as_ref().filter(|_| uploads) {
            // SAFETY: both copies have this size, no kernel is using the device's, and `host_mut`'s borrow has ended.
            unsafe { queue.backend().upload(self.address, memory.start(), self.bytes)? };
            mirror.current = Current::Both;
        }
        if writes {
            mirror.current = Current::Device;
        }
        Ok(())
    }

    /// Notes that the work just given to `queue` uses the allocation.
    pub fn record(&self, queue: &Queue, writes: bool) {
        let ticket = queue.backend().issued();
        if ticket <= queue.backend().completed() {
            return;
        }
        let mut users = lock(&self.users);
        let position = users.iter().position(|user| user.queue.is(queue)).unwrap_or_else(|| {
            users.push(User { queue: queue.clone(), last_use: 0, last_write: 0 });
            users.len() - 1
        });
        let user = &mut users[position];
        user.last_use = user.last_use.max(ticket);
        user.last_write = user.last_write.max(if writes { ticket } else { 0 });
    }

    /// A queue orders its own work. Work on others must be over if either side writes.
    fn wait_for_others(&self, queue: &Queue, writes: bool) -> Result<()> {
        let mut users = lock(&self.users);
        let is_done = |user: &User, ticket| ticket <= user.queue.backend().completed();
        for user in users.iter().filter(|user| !user.queue.is(queue)) {
            if !is_done(user, if writes { user.last_use } else { user.last_write }) {
                user.queue.fence()?;
            }
        }
        users.retain(|user| !is_done(user, user.last_use));
        Ok(())
    }

    /// The host's copy, up to date. The caller must hold a borrow of the whole array, which is mutable if `writes`.
    pub fn on_host(&self, writes: bool) -> Result<*mut u8> {
        if self.is_on_host() {
            return Ok(self.address as *mut u8);
        }
        let Mirror { memory, current } = &mut *lock(&self.mirror);
        let start = match memory {
            Some(memory) => memory,
            None => memory.insert(
                HostMemory::new(self.bytes, false).ok_or_else(|| too_large(&self.label, self.bytes, "the host"))?,
            ),
        }
        .start();
        if *current == Current::Device {
            self.wait_for_others(&self.queue, false)?;
            // SAFETY: both copies have this size. The write that outdated the host's ended every borrow of it.
            unsafe { self.queue.backend().download(self.address, start, self.bytes)? };
            *current = Current::Both;
        }
        if writes {
            *current = Current::Host;
        }
        Ok(start)
    }
}

pub(super) fn too_large(label: &str, bytes: usize, place: impl std::fmt::Display) -> Error {
    let text =
        format!("{place} has no room for the {bytes} bytes of {label:?}; free other arrays, or use a smaller one");
    Error::new(ErrorKind::OutOfMemory, text)
}

impl Drop for Allocation {
    fn drop(&mut self) {
        for User { queue, last_use, .. } in lock(&self.users).iter() {
            if !queue.is(&self.queue) && *last_use > queue.backend().completed() {
                queue.backend().drain();
            }
        }
        // SAFETY: the memory came from this queue, which frees it after its own work, and other queues are done.
        unsafe { self.queue.backend().free(self.address, self.bytes) };
    }
}
