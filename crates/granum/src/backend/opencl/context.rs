//! What the queues of one device share: its context and its memory.

use super::{CARDS, card::Card, failed};
use crate::backend::gpu::Pool;
use crate::backend::if_room;
use crate::backend::spare::{Cache, Source};
use crate::error::Result;
use crate::sync::lock;
use granum_ir::print::OFFSET_BITS;
use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES, ClError};
use opencl3::memory::{self, Buffer, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem, cl_mem_flags};
use std::collections::HashMap;
use std::ptr::null_mut;
use std::sync::{Mutex, Weak};

pub(super) struct Context {
    pub raw: opencl3::context::Context,
    pub pool: Pool<CommandQueue>,
    pub pinned: Cache,
    pub queues: Mutex<Vec<Weak<CommandQueue>>>,
    /// Readies new buffers, without waiting for anyone's kernels.
    own_queue: CommandQueue,
    largest_buffer: usize,
    buffers: Mutex<Buffers>,
    /// The buffer behind each block of pinned memory.
    mapped: Mutex<HashMap<u64, Buffer<u8>>>,
}

/// The high bits of an address are one more than the position of its buffer.
struct Buffers {
    slots: Vec<Option<Buffer<u8>>>,
    vacant: Vec<usize>,
    /// Drivers promise more than the device has, and then fail or swap at a launch.
    free_bytes: usize,
}

/// The source of pinned memory: buffers in the host's memory that stay mapped.
pub(super) struct Pinned(pub &'static Context);

/// Drivers differ in how they say that an allocation has failed.
fn if_allocated<T>(outcome: opencl3::Result<T>) -> Result<Option<T>> {
    let plainly =
        |error: ClError| if error.0 == CL_OUT_OF_RESOURCES { CL_MEM_OBJECT_ALLOCATION_FAILURE } else { error.0 };
    if_room(outcome.map_err(plainly).map_err(failed))
}

impl Context {
    pub fn new(card: &Card) -> Result<Context> {
        let raw = opencl3::context::Context::from_device(&card.device).map_err(failed)?;
        let own_queue = CommandQueue::create_default(&raw, 0).map_err(failed)?;
        let buffers =
            Mutex::new(Buffers { slots: Vec::new(), vacant: Vec::new(), free_bytes: card.facts.memory_bytes });
        Ok(Context {
            raw,
            pool: Pool(Cache::new()),
            pinned: Cache::new(),
            queues: Mutex::default(),
            own_queue,
            largest_buffer: card.facts.largest_array,
            buffers,
            mapped: Mutex::default(),
        })
    }

    fn buffer(&self, flags: cl_mem_flags, bytes: usize) -> opencl3::Result<Buffer<u8>> {
        // SAFETY: the buffer is given no memory of ours.
        unsafe { Buffer::create(&self.raw, memory::CL_MEM_READ_WRITE | flags, bytes, null_mut()) }
    }

    /// The buffer of an address and the offset in it. An empty view may have an address outside all, and gets null.
    pub fn locate(&self, address: u64) -> (cl_mem, usize) {
        let slot = (address >> OFFSET_BITS).wrapping_sub(1);
        let offset = address & ((1 << OFFSET_BITS) - 1);
        let buffers = lock(&self.buffers);
        let buffer = buffers.slots.get(slot as usize).and_then(Option::as_ref);
        (buffer.map_or(null_mut(), Buffer::get), offset as usize)
    }
}

impl Source for Context {
    fn obtain(&self, bytes: usize) -> Result<Option<u64>> {
        if bytes > lock(&self.buffers).free_bytes || bytes as u64 >> OFFSET_BITS > 0 {
            return Ok(None);
        }
        // A driver allocates at a buffer's first use, and only then says that there is no room.
        let touched = self.buffer(0, bytes).and_then(|mut buffer| {
            // SAFETY: the buffer is new, and is not empty.
            unsafe { self.own_queue.enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, &[0], &[]) }?
                .wait()
                .map(|()| buffer)
        });
        let Some(buffer) = if_allocated(touched)? else { return Ok(None) };
        let Buffers { slots, vacant, free_bytes } = &mut *lock(&self.buffers);
        let slot = vacant.pop().unwrap_or(slots.len());
        if (slot as u64 + 1).leading_zeros() < OFFSET_BITS {
            return Ok(None);
        }
        slots.resize_with(slots.len().max(slot + 1), || None);
        (slots[slot], *free_bytes) = (Some(buffer), free_bytes.saturating_sub(bytes));
        Ok(Some((slot as u64 + 1) << OFFSET_BITS))
    }

    fn largest(&self) -> usize {
        self.largest_buffer
    }

    /// The driver keeps a buffer until the work that uses it is over.
    unsafe fn release(&self, address: u64, bytes: usize) {
        if CARDS.refuse_inherited().is_err() {
            return;
        }
        let mut buffers = lock(&self.buffers);
        let slot = (address >> OFFSET_BITS) as usize - 1;
        buffers.slots[slot] = None;
        buffers.vacant.push(slot);
        buffers.free_bytes += bytes;
    }
}

impl Source for Pinned {
    fn obtain(&self, bytes: usize) -> Result<Option<u64>> {
        CARDS.refuse_inherited()?;
        let (Pinned(context), mut start) = (self, null_mut());
        let mapped = context.buffer(memory::CL_MEM_ALLOC_HOST_PTR, bytes).and_then(|buffer| {
            let access = memory::CL_MAP_READ | memory::CL_MAP_WRITE;
            // SAFETY: the buffer has this size, and the driver writes the address.
            unsafe { context.own_queue.enqueue_map_buffer(&buffer, CL_BLOCKING, access, 0, bytes, &mut start, &[]) }?;
            Ok(buffer)
        });
        Ok(if_allocated(mapped)?.map(|buffer| {
            lock(&context.mapped).insert(start as u64, buffer);
            start as u64
        }))
    }

    fn largest(&self) -> usize {
        self.0.largest_buffer
    }

    unsafe fn release(&self, address: u64, _: usize) {
        if CARDS.refuse_inherited().is_err() {
            return;
        }
        let buffer = lock(&self.0.mapped).remove(&address).expect("the block came from `obtain`");
        // SAFETY: the buffer is mapped at this address, and nothing uses it. This fails only if the device is lost.
        let unmapped = unsafe { self.0.own_queue.enqueue_unmap_mem_object(buffer.get(), address as _, &[]) };
        unmapped.and_then(|event| event.wait()).ok();
    }
}
