//! The scalar types, and conversions between them.

/// `usize` and `isize` are `U64` and `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

use Scalar::*;

impl Scalar {
    #[inline(always)]
    pub const fn bytes(self) -> usize {
        match self {
            Bool | U8 | I8 => 1,
            U16 | I16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 => 8,
        }
    }

    #[inline(always)]
    pub const fn width(self) -> u32 {
        self.bytes() as u32 * 8
    }

    #[inline(always)]
    pub const fn is_float(self) -> bool {
        matches!(self, F32 | F64)
    }

    #[inline(always)]
    pub const fn is_signed(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64)
    }

    pub const fn is_integer(self) -> bool {
        !matches!(self, Bool | F32 | F64)
    }

    /// The unsigned integer of the same size.
    pub const fn unsigned(self) -> Scalar {
        match self.bytes() {
            1 => U8,
            2 => U16,
            4 => U32,
            _ => U64,
        }
    }

    /// The bits that a value may have set.
    #[inline(always)]
    pub const fn mask(self) -> u64 {
        if matches!(self, Bool) { 1 } else { u64::MAX >> (64 - self.width()) }
    }

    /// The least value of an integer type.
    pub const fn min(self) -> i128 {
        if self.is_signed() { -(1 << (self.width() - 1)) } else { 0 }
    }

    /// The greatest value of an integer type.
    pub const fn max(self) -> i128 {
        self.min() + self.mask() as i128
    }

    /// The value of an integer with these bits.
    #[inline(always)]
    pub const fn integer(self, bits: u64) -> i128 {
        let unused = 64 - self.width();
        if self.is_signed() { ((bits << unused) as i64 >> unused) as i128 } else { bits as i128 }
    }

    /// The value of a float with these bits.
    #[inline(always)]
    pub fn float(self, bits: u64) -> f64 {
        if self == F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// The bits of the nearest float of this type.
    #[inline(always)]
    pub fn bits_of_float(self, value: f64) -> u64 {
        if self == F32 { (value as f32).to_bits().into() } else { value.to_bits() }
    }

    /// Rust's `as`.
    #[inline]
    pub fn cast(self, bits: u64, to: Scalar) -> u64 {
        match (self.is_float(), to) {
            (true, F32 | F64) => to.bits_of_float(self.float(bits)),
            (true, _) => (self.float(bits) as i128).clamp(to.min(), to.max()) as u64 & to.mask(),
            (false, F32) => (self.integer(bits) as f32).to_bits().into(),
            (false, F64) => (self.integer(bits) as f64).to_bits(),
            (false, _) => self.integer(bits) as u64 & to.mask(),
        }
    }
}
