//! The memory of an interpreted device.

use super::Trap;

/// An address is the number of a buffer, then this many bits of offset.
const OFFSET_BITS: u32 = 40;
/// What memory holds before it is written.
pub(super) const RUBBISH: u8 = 0xa5;

#[derive(Default)]
pub struct Memory {
    buffers: Vec<Vec<u8>>,
    vacant: Vec<usize>,
}

impl Memory {
    /// Returns the address of a new buffer, or `None` if the host cannot hold it.
    pub fn allocate(&mut self, bytes: usize) -> Option<u64> {
        let mut buffer = Vec::new();
        buffer.try_reserve_exact(bytes).ok().filter(|()| bytes < 1 << OFFSET_BITS)?;
        buffer.resize(bytes, RUBBISH);
        let number = self.vacant.pop().unwrap_or(self.buffers.len());
        self.buffers.resize_with(self.buffers.len().max(number + 1), Vec::new);
        self.buffers[number] = buffer;
        Some((number as u64 + 1) << OFFSET_BITS)
    }

    pub fn free(&mut self, address: u64) {
        let number = (address >> OFFSET_BITS) as usize - 1;
        self.buffers[number] = Vec::new();
        self.vacant.push(number);
    }

    pub fn bytes(&mut self, address: u64, len: usize) -> Result<&mut [u8], Trap> {
        let buffer = self.buffers.get_mut(((address >> OFFSET_BITS) as usize).wrapping_sub(1));
        let offset = (address & ((1 << OFFSET_BITS) - 1)) as usize;
        buffer
            .and_then(|buffer| buffer.get_mut(offset..offset.checked_add(len)?))
            .ok_or(Trap("an access outside all buffers"))
    }
}
