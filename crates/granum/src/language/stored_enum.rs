//! Enums as elements: where their tags and fields lie, and `Option`.
//!
//! The host borrows elements in place, so an array holds an enum in Rust's own layout. That is unspecified, and trying
//! bytes to find the tag would read padding. So the layout is found while the program is compiled, where reading
//! padding is an error and not undefined behaviour:
//!
//! 1. The addresses of the fields, in a sample of each variant, give their offsets.
//! 2. From those, [`locate_tag`] predicts the place of the tag by the rules that rustc follows.
//! 3. [`read_tag`] reads the tag of each sample there.
//! 4. [`rebuild`] copies that and the fields, and nothing else. The copy must match as the same variant.
//!
//! If a compiler has other rules, step 3 or 4 fails, and a program that stores this enum does not compile.

use super::Element;
use super::element::EnumVisitor;
use super::makeup::{Bytes, Makeup, Member, Niches};
use super::nesting::Depth;
use granum_ir::ir::Scalar;
use granum_ir::source::Type;
use granum_ir::source::stored::{Part, Stored, Tag};
use std::mem::MaybeUninit;
use std::ptr;

/// What the `repr` attributes of an enum say about its tag.
#[derive(Clone, Copy)]
pub enum Repr {
    Rust,
    /// Rust's, with `align`, so that the size does not tell the width of the tag.
    Aligned,
    /// `C` or an integer, of this size.
    Fixed(usize),
}

#[derive(Clone, Copy)]
pub struct TagPlace {
    bytes: Bytes,
    /// If the tag is a niche, the variant whose fields hold it.
    host: Option<usize>,
}

/// An enum that is an element.
///
/// # Safety
/// The items must come from the four steps above.
pub unsafe trait StoredEnum: Element {
    /// The fields of each variant.
    const MEMBERS: &'static [&'static [Member]];
    const TAG: TagPlace;
    /// As in [`Tag::values`].
    const TAG_VALUES: &'static [Option<u64>];
}

/// `field` must be a part of `sample`.
pub const fn member<E, F: Element>(sample: &E, field: &F) -> Member {
    // SAFETY: only constants call this, and there a pointer into another value is an error.
    let offset = unsafe { ptr::from_ref(field).byte_offset_from_unsigned(sample) };
    (offset, F::MAKEUP)
}

/// Where the fields end, if one with bytes is at the very start, and otherwise 0.
const fn end_from_start(mut members: &[Member]) -> usize {
    let mut is_at_start = false;
    let mut end = 0;
    while let [(offset, member), rest @ ..] = members {
        is_at_start |= member.size > 0 && *offset == 0;
        if member.size > 0 && *offset + member.size > end {
            end = *offset + member.size;
        }
        members = rest;
    }
    if is_at_start { end } else { 0 }
}

/// The least offset above 0 among the fields and `least`.
const fn least_offset(mut members: &[Member], mut least: usize) -> usize {
    while let [(offset, _), rest @ ..] = members {
        if *offset > 0 && *offset < least {
            least = *offset;
        }
        members = rest;
    }
    least
}

/// A tag of its own comes first, and grows to fill the room before the fields. So if some field is at the very start,
/// the tag is a niche in the longest variant that starts there.
pub const fn locate_tag<E>(variants: &[&[Member]], repr: Repr) -> TagPlace {
    let mut room = usize::MAX;
    let mut host = None;
    let mut host_end = 0;
    let mut k = 0;
    while k < variants.len() {
        room = least_offset(variants[k], room);
        if end_from_start(variants[k]) > host_end {
            host = Some(k);
            host_end = end_from_start(variants[k]);
        }
        k += 1;
    }
    let len = match (repr, host, room) {
        (Repr::Fixed(len), ..) => len,
        _ if variants.len() == 1 => return TagPlace { bytes: Bytes { offset: 0, len: 0 }, host: Some(0) },
        (_, Some(k), _) => match Makeup::of_record(size_of::<E>(), variants[k]).niche_at(0) {
            Some(niches) => return TagPlace { bytes: niches.first, host },
            None => panic!("the tag of this enum cannot be found; put `#[repr(u8)]` or another integer on the enum"),
        },
        (_, _, ..=16) => room,
        (Repr::Rust, _, usize::MAX) if size_of::<E>() <= 16 => size_of::<E>(),
        _ if variants.len() <= 256 => 1,
        _ => 2,
    };
    TagPlace { bytes: Bytes { offset: 0, len }, host: None }
}

/// The bits of the tag in the sample of a variant.
pub const fn read_tag<E>(sample: &E, variant: usize, tag: TagPlace) -> Option<u64> {
    if matches!(tag.host, Some(host) if host == variant) {
        return None;
    }
    let mut bytes = [0u8; 16];
    // SAFETY: only constants call this, and there reading padding is an error.
    unsafe {
        let from = ptr::from_ref(sample).cast::<u8>().add(tag.bytes.offset);
        ptr::copy_nonoverlapping(from, bytes.as_mut_ptr(), tag.bytes.len);
    }
    // If the bytes are padding, rustc's error shows the next line with its comment.
    let bits = u128::from_le_bytes(bytes); // Granum cannot find the tag; use an enum of your own with `#[repr(u8)]`.
    assert!(bits <= u64::MAX as u128, "the tag of an enum in an array must fit 64 bits; use `#[repr(i64)]`");
    Some(bits as u64)
}

/// A copy of the tag and the fields of a sample, with all else left uninitialised.
pub const fn rebuild<E>(sample: &E, mut members: &[Member], tag: TagPlace) -> E {
    let mut copy = MaybeUninit::<E>::uninit();
    let from = ptr::from_ref(sample).cast::<u8>();
    let to = copy.as_mut_ptr().cast::<u8>();
    // SAFETY: only constants call this, and there it is an error to leave the value, or to match on a part of a tag.
    unsafe {
        ptr::copy_nonoverlapping(from.add(tag.bytes.offset), to.add(tag.bytes.offset), tag.bytes.len);
        while let [(offset, member), rest @ ..] = members {
            ptr::copy_nonoverlapping(from.add(*offset), to.add(*offset), member.size);
            members = rest;
        }
        copy.assume_init()
    }
}

/// Takes whether the result of [`rebuild`] is the variant that it was made from.
pub const fn confirm(is_same_variant: bool) {
    assert!(is_same_variant, "the tag of this enum cannot be found; put `#[repr(u8)]` or another integer on the enum");
}

/// How many values of a tag of its own lie outside the shortest range, which may wrap, that holds all variants.
const fn spare_values(len: usize, values: &[Option<u64>]) -> u128 {
    let all = if len > 8 { u128::MAX } else { 1 << (8 * len) };
    let mut shortest = all;
    // The range is looked for among the unsigned numbers, and then among the signed.
    let mut biases: &[u128] = &[0, all / 2];
    while let [bias, other_biases @ ..] = biases {
        let mut least = u128::MAX;
        let mut greatest = 0;
        let mut rest = values;
        while let [Some(bits), others @ ..] = rest {
            let bits = (*bits as u128 + *bias) % all;
            least = if bits < least { bits } else { least };
            greatest = if bits > greatest { bits } else { greatest };
            rest = others;
        }
        if greatest - least < shortest {
            shortest = greatest - least + 1;
        }
        biases = other_biases;
    }
    all - shortest
}

/// The values of a niche that an enum takes: one for each variant from the first to the last that has a tag.
const fn taken_values(variants: usize, host: usize) -> u128 {
    (if host == 0 || host == variants - 1 { variants - 1 } else { variants }) as u128
}

/// [`Element::MAKEUP`].
pub const fn makeup<E: StoredEnum>() -> Makeup {
    let size = size_of::<E>();
    let niches = match E::TAG.host {
        None => {
            let spare = spare_values(E::TAG.bytes.len, E::TAG_VALUES);
            Some(Niches { spare, first: E::TAG.bytes, last: E::TAG.bytes })
        }
        Some(host) => match Makeup::of_record(size, E::MEMBERS[host]).niche_at(0) {
            Some(all) => Some(Niches { spare: all.spare.saturating_sub(taken_values(E::MEMBERS.len(), host)), ..all }),
            None => None,
        },
    };
    Makeup {
        is_restricted: true,
        holds_enum: true,
        // Saying so where it is false only costs a sum some speed.
        holds_f32: true,
        shorts: super::makeup::Shorts::Mixed,
        is_blank_zero: matches!(E::TAG_VALUES[0], None | Some(0))
            && Makeup::of_record(size, E::MEMBERS[0]).is_blank_zero,
        niches: if matches!(niches, Some(Niches { spare: 0, .. })) { None } else { niches },
        size,
    }
}

/// Whether the tag is all there is, as in an enum without fields or an `Option<bool>`. No race can tear such an enum.
const fn is_one_scalar<E: StoredEnum>() -> bool {
    E::TAG.bytes.len == size_of::<E>() && matches!(size_of::<E>(), 1..=8)
}

/// [`Element::scalars`].
#[inline(always)]
pub fn scalars<E: StoredEnum>(at: usize, visit: &mut impl FnMut(usize, Scalar)) {
    if const { is_one_scalar::<E>() } {
        visit(at, Scalar::unsigned_of(size_of::<E>()));
    }
}

/// [`Element::wide_enums`].
#[inline(always)]
pub fn wide_enums<E: StoredEnum>(at: usize, visitor: &mut impl EnumVisitor) {
    if const { !is_one_scalar::<E>() } {
        visitor.visit::<E>(at);
    }
}

/// [`Element::stored_type`], from those of the fields of each variant.
pub fn stored_type<E: StoredEnum>(variants: &[&[Type]]) -> Type {
    let tag = Tag { offset: E::TAG.bytes.offset, bytes: E::TAG.bytes.len, values: E::TAG_VALUES.into() };
    let variants = variants.iter().zip(E::MEMBERS).map(|(types, members)| {
        Part::Fields(types.iter().zip(*members).map(|(ty, &(offset, _))| Part::of(ty, offset)).collect())
    });
    Type::Stored(Box::new(Stored::new(std::any::type_name::<E>(), E::ty(), tag, variants.collect())))
}

// SAFETY: these are the four steps.
unsafe impl<T: Element> StoredEnum for Option<T> {
    const MEMBERS: &'static [&'static [Member]] = &[
        &[],
        &[match &Some(T::BLANK_ELEMENT) {
            sample @ Some(field) => member(sample, field),
            None => unreachable!(),
        }],
    ];
    const TAG: TagPlace = locate_tag::<Self>(Self::MEMBERS, Repr::Rust);
    const TAG_VALUES: &'static [Option<u64>] = &{
        let none = None::<T>;
        let some = Some(T::BLANK_ELEMENT);
        let values = [read_tag(&none, 0, Self::TAG), read_tag(&some, 1, Self::TAG)];
        confirm(rebuild(&none, Self::MEMBERS[0], Self::TAG).is_none());
        confirm(rebuild(&some, Self::MEMBERS[1], Self::TAG).is_some());
        values
    };
}

#[diagnostic::do_not_recommend]
// SAFETY: each item follows from the layout above.
unsafe impl<T: Element> Element for Option<T> {
    type Leaf = Self;
    type Depth = Depth<0>;
    const MAKEUP: Makeup = makeup::<Self>();
    const BLANK_ELEMENT: Self = None;

    #[inline(always)]
    fn scalars(at: usize, visit: &mut impl FnMut(usize, Scalar)) {
        scalars::<Self>(at, visit);
    }

    #[inline(always)]
    fn wide_enums(at: usize, visitor: &mut impl EnumVisitor) {
        wide_enums::<Self>(at, visitor);
    }

    fn stored_type() -> Type {
        stored_type::<Self>(&[&[], &[T::stored_type()]])
    }
}
