//! Which array accesses keep their check on the CPU.
//!
//! An access is *bare* (unchecked, plain) or *guarded* (checked, relaxed atomic). The macros guess which from the
//! syntax: a [`Mask`] says what an index was computed from, and the [`Mode`] of the enclosing call says which of those
//! things depend on data. Native code and lowering evaluate the same masks with the functions below, so they agree on
//! every access, and the prover must discharge each bare one. A wrong guess costs speed only.

/// A set of [`Mode`] bits: bit 1 for data, bit `2 + k` for argument `k`.
pub type Mask = u32;

/// The hidden last argument of every device function. It is a constant after inlining.
#[derive(Clone, Copy)]
pub struct Mode(u32);

const UNPROVED: u32 = 1;
const DATA: u32 = 1 << 1;
const FIRST_ARGUMENT: u32 = 2;
const HOST: u32 = 1 << 31;

impl Mode {
    /// A launch that the prover accepted.
    pub const FAST: Mode = Mode(DATA);
    /// Any other launch: every access is guarded, and strides are arbitrary.
    pub const FALLBACK: Mode = Mode(DATA | UNPROVED);
    /// A call from outside any kernel.
    pub const HOST: Mode = Mode(DATA | UNPROVED | HOST);

    #[inline(always)]
    pub fn is_fast(self) -> bool {
        self.0 & UNPROVED == 0
    }

    #[inline(always)]
    pub fn is_host(self) -> bool {
        self.0 & HOST != 0
    }

    /// Whether an access whose index has this mask keeps its check.
    #[inline(always)]
    pub fn guards(self, mask: Mask) -> bool {
        self.0 & (mask | UNPROVED) != 0
    }

    /// Whether an access keeps its check, in a method that indexes its receiver with its first argument.
    #[inline(always)]
    pub fn guards_indexing(self) -> bool {
        self.guards(0b11 << FIRST_ARGUMENT)
    }

    /// The mode of a callee whose arguments do not depend on data.
    #[inline(always)]
    pub fn call(self) -> Mode {
        Mode(self.0 & (UNPROVED | DATA | HOST))
    }

    /// Marks argument `position` of this callee if `mask` depends on data in the caller.
    #[inline(always)]
    pub fn argument(self, caller: Mode, position: u32, mask: Mask) -> Mode {
        // A callee treats arguments that have no bit as data.
        let marked = caller.0 & mask != 0 && position < HOST.trailing_zeros() - FIRST_ARGUMENT;
        if marked { Mode(self.0 | 1 << (FIRST_ARGUMENT + position)) } else { self }
    }
}
