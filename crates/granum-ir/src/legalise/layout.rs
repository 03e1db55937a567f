//! The words and the memory that a program shares with its host.

use crate::ir::{Address, Base, Val};

/// Whether this is the address of [`state::FAILED`], in a program whose kernel has so many words.
pub fn is_fault_flag(kernel_words: usize, at: Address) -> bool {
    at.base == Base::Word(kernel_words + word::STATE) && at.offset == Val::size(state::FAILED)
}

/// The words that follow a kernel's own. The host sets those up to `LAUNCH`, and `configure` the others.
pub mod word {
    use crate::ir::{Kernel, MAX_RANK};

    /// The address of the queue's [`state`](super::state).
    pub const STATE: usize = 0;
    /// The address of the queue's [`report`](super::report).
    pub const REPORT: usize = 1;
    /// The address of memory for partial results and for scratch that does not fit on the chip.
    pub const WORK: usize = 2;
    /// The address that receives the total of a reduction or scan, one word for each scalar.
    pub const RESULT: usize = 3;
    /// The address of [`PRINT_WORDS`](super::PRINT_WORDS) words and one more. A record is a site, then its words.
    pub const PRINTS: usize = 4;
    /// The address of a copy of all the words, for a program that has too many to take them as parameters.
    pub const COPY: usize = 5;
    /// 1 if the blocks are to take the items from the last to the first. A program whose blocks loop ignores it.
    pub const BACKWARDS: usize = 6;
    /// The address of one of the queue's [tickets](super::state::TICKETS).
    pub const TICKET: usize = 7;
    /// A number above zero that no other launch on the queue has.
    pub const LAUNCH: usize = 8;
    /// How many pieces the threads share out. For a scan, the length of a warp's segment, or the number of tiles.
    pub(crate) const ITEMS: usize = 9;
    /// The bytes of `WORK` from one block's scratch to the next's.
    pub(crate) const SPILL: usize = 10;
    /// The words of a chained scan's table.
    pub(crate) const TABLE: usize = 11;
    /// How many items at the start of the fastest axis have no index.
    pub(crate) const LEAD: usize = 12;
    pub(crate) const LOWER: usize = 13;
    pub(crate) const EXTENT: usize = LOWER + MAX_RANK;
    /// Three words for each digit of an item's number: the radix, and a multiplier and a shift that divide by it.
    pub(crate) const DIGITS: usize = EXTENT + MAX_RANK;
    /// Two words for each region of a block's memory: its offset and its size.
    pub(crate) const REGIONS: usize = DIGITS + 3 * 2 * MAX_RANK;

    /// The first of two words that divide by one of the kernel's divisors. They follow the regions.
    pub(crate) fn reciprocal(kernel: &Kernel, divisor: usize) -> usize {
        REGIONS + 2 * (1 + kernel.arrays.len() + divisor)
    }
}

/// Offsets in a queue's device memory, which starts out zeroed. Atomics on it take 32 bits, which every device has.
pub mod state {
    /// Set by the first fault. While it is set, launches do nothing.
    pub(crate) const FAILED: usize = 0;
    /// A launch that ends a graph's loop sets `FAILED` without a report, so that the rounds which are already queued do
    /// nothing. This counts the launches that could have done so and did not. Each gives it as its result's second
    /// word.
    pub(crate) const PASSED: usize = 4;
    /// The bytes of those two, at the start.
    pub const LOOP_BYTES: usize = 8;
    /// The words that have been printed. It stops soon after they stop fitting.
    pub const PRINTED: usize = 8;
    /// The messages that did not fit.
    pub const DROPPED: usize = 16;
    /// A ticket counts the blocks that have finished their part of a reduction. Launches that overlap have one each.
    pub const TICKETS: usize = 24;
    pub const TICKET_COUNT: usize = 8;
    pub(crate) const LOCKS: usize = TICKETS + 4 * TICKET_COUNT;
    pub(crate) const LOCK_COUNT: usize = 1024;
    /// They decide when the sums of a `Scatter` get back what rounding has taken.
    pub(crate) const DITHERS: usize = LOCKS + 4 * LOCK_COUNT;
    pub const BYTES: usize = (DITHERS + 4 * crate::legalise::residue::ENTRIES).next_multiple_of(8);
}

/// The words in which the first fault is described to the host.
pub mod report {
    pub const LAUNCH: usize = 0;
    pub const SITE: usize = 1;
    pub const DETAILS: usize = 2;
    /// Takes the place of a site. The details are then a [`Race`](crate::ir::Race) and the index of its element.
    pub const RACE: u64 = u64::MAX;
    pub const WORDS: usize = DETAILS + crate::lower::MAX_MESSAGE_WORDS;
}

/// How many words of messages one launch can print.
pub const PRINT_WORDS: usize = 1 << 20;
/// Takes the place of a site where the messages stop fitting.
pub const END_OF_PRINTS: u64 = u64::MAX;
