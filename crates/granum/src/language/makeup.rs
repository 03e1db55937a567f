//! What is known about the bits of an element when the program is compiled.

use granum_ir::ir::Scalar;

#[derive(Clone, Copy)]
pub struct Makeup {
    /// Whether some bits are not a valid value: the element holds a `bool` or an enum.
    pub is_restricted: bool,
    pub holds_enum: bool,
    pub holds_f32: bool,
    pub shorts: Shorts,
    /// Whether zero bits are the element's blank value.
    pub is_blank_zero: bool,
    pub(super) niches: Option<Niches>,
    pub(super) size: usize,
}

/// What the 16-bit scalars of an element stand for, which an atomic addition must know.
#[derive(Clone, Copy)]
pub enum Shorts {
    None,
    Integers,
    /// The bits of floats, which have this many digits and are added by this function.
    Floats(u32, fn(u16, u16) -> u16),
    Mixed,
}

impl Shorts {
    const fn with(self, other: Shorts) -> Shorts {
        match (self, other) {
            (Shorts::None, any) | (any, Shorts::None) => any,
            (Shorts::Integers, Shorts::Integers) => self,
            (Shorts::Floats(digits, _), Shorts::Floats(others, _)) if digits == others => self,
            _ => Shorts::Mixed,
        }
    }
}

/// The `bool`s and tags that have the most spare values. An enum around the element may use one of them as its tag.
#[derive(Clone, Copy)]
pub(super) struct Niches {
    pub spare: u128,
    pub first: Bytes,
    pub last: Bytes,
}

#[derive(Clone, Copy)]
pub struct Bytes {
    pub(super) offset: usize,
    pub(super) len: usize,
}

/// A field: its offset, and what it is made of.
pub type Member = (usize, Makeup);

impl Makeup {
    /// An element of this size for which any bits will do.
    pub const fn of_numbers(size: usize) -> Makeup {
        Makeup {
            is_restricted: false,
            holds_enum: false,
            holds_f32: false,
            shorts: Shorts::None,
            is_blank_zero: true,
            niches: None,
            size,
        }
    }

    pub const fn of_scalar(scalar: Scalar, size: usize) -> Makeup {
        if !matches!(scalar, Scalar::Bool) {
            let shorts = if size == 2 { Shorts::Integers } else { Shorts::None };
            return Makeup { holds_f32: matches!(scalar, Scalar::F32), shorts, ..Makeup::of_numbers(size) };
        }
        let byte = Bytes { offset: 0, len: 1 };
        let niches = Some(Niches { spare: 254, first: byte, last: byte });
        Makeup { is_restricted: true, niches, ..Makeup::of_numbers(size) }
    }

    /// Whether a scalar of the element is a float, and if so whether these bits are a NaN.
    #[inline(always)]
    pub fn is_nan(&self, scalar: Scalar, bits: u64) -> Option<bool> {
        match self.shorts {
            Shorts::Floats(digits, _) if scalar == Scalar::U16 => {
                Some(bits & 0x7fff > 0x7fff >> (digits - 1) << (digits - 1))
            }
            _ => scalar.is_float().then(|| scalar.float(bits).is_nan()),
        }
    }

    /// A float of 16 bits.
    pub const fn of_half(digits: u32, add: fn(u16, u16) -> u16) -> Makeup {
        Makeup { shorts: Shorts::Floats(digits, add), ..Makeup::of_numbers(2) }
    }

    /// Of the items, rustc looks only at the first for a niche.
    pub const fn of_array(item: Makeup, len: usize) -> Makeup {
        Makeup { niches: if len == 0 { None } else { item.niche_at(0) }, size: item.size * len, ..item }
    }

    /// Among equal niches of a tuple, rustc always takes the first.
    pub const fn of_tuple(size: usize, members: &[Member]) -> Makeup {
        let mut whole = Makeup::of_record(size, members);
        if let Some(niches) = &mut whole.niches {
            niches.last = niches.first;
        }
        whole
    }

    /// A struct or a variant.
    pub const fn of_record(size: usize, mut members: &[Member]) -> Makeup {
        let mut whole = Makeup::of_numbers(size);
        while let [(offset, member), rest @ ..] = members {
            whole.is_restricted |= member.is_restricted;
            whole.holds_enum |= member.holds_enum;
            whole.holds_f32 |= member.holds_f32;
            whole.shorts = whole.shorts.with(member.shorts);
            whole.is_blank_zero &= member.is_blank_zero;
            whole.niches = match (whole.niches, member.niche_at(*offset)) {
                (Some(old), Some(new)) if old.spare == new.spare => Some(Niches {
                    spare: old.spare,
                    first: if old.first.offset < new.first.offset { old.first } else { new.first },
                    last: if old.last.offset > new.last.offset { old.last } else { new.last },
                }),
                (Some(old), Some(new)) if old.spare > new.spare => Some(old),
                (old, None) => old,
                (_, new) => new,
            };
            members = rest;
        }
        whole
    }

    /// The one niche that rustc offers to what surrounds the element, which lies at `offset` there.
    ///
    /// Among equals it takes the first, unless the last leaves a longer run of bytes on one side for other variants.
    pub(super) const fn niche_at(self, offset: usize) -> Option<Niches> {
        let Some(Niches { spare, first, last }) = self.niches else { return None };
        let behind_first = self.size - first.offset - first.len;
        let chosen = if first.offset > 0 && last.offset > behind_first { last } else { first };
        let bytes = Bytes { offset: offset + chosen.offset, len: chosen.len };
        Some(Niches { spare, first: bytes, last: bytes })
    }
}
