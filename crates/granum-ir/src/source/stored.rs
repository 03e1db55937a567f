//! How an enum lies in an array.
//!
//! Its variants share bytes, and may cut them differently: one has an `f64` where another has two `u32`s. All passes
//! take two accesses of an element to be the same or apart. So the bytes are divided into *units*, at every place where
//! a scalar of any variant begins or ends, and generated code reaches them only as unsigned integers of those widths.
//!
//! # Why a race leaves a valid value
//!
//! A write of an enum stores all of its units, and gives [`Unit::filler`] to those that its variant does not use. A
//! race leaves each unit as one of the writers stored it, so the tag may come from one and the fields from another. Any
//! bits are a number. A `bool` or a tag has fewer values, so it may share its unit only with scalars that have the same
//! ones. An enum in which it does not has a [`Stored::hazard`], and no kernel may write it.

use super::{Scalar, Type};
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

/// An enum in an element, or a part of one. Offsets count from the start of the outermost enum.
#[derive(Clone)]
pub struct Stored {
    /// The type of the values that are read from here.
    pub ty: Type,
    pub part: Part,
    /// Those of the outermost enum, in order.
    pub units: Arc<[Unit]>,
    /// The name of the outermost enum, and the offset at which a race could make it invalid, if there is one.
    pub hazard: Option<(&'static str, usize)>,
}

#[derive(Clone, PartialEq, Hash)]
pub enum Part {
    Scalar(usize, Scalar),
    /// The fields of a struct or a variant, or the items of an array.
    Fields(Vec<Part>),
    /// A tag, and then the fields of each variant.
    Enum(Tag, Vec<Part>),
    Tag(Tag),
}

/// The integer that tells the variant.
#[derive(Clone, PartialEq, Hash)]
pub struct Tag {
    pub offset: usize,
    /// An enum of one variant may have none. If there are 16, the last 8 are zero.
    pub bytes: usize,
    /// The bits for each variant. The tag may be a *niche*: spare values of a `bool` or of an inner tag, in the fields
    /// of one variant. That variant has `None` here, and is the one that holds if no other does.
    pub values: Arc<[Option<u64>]>,
}

#[derive(Clone, Copy)]
pub struct Unit {
    pub offset: usize,
    /// An unsigned integer.
    pub ty: Scalar,
    /// Bits that are valid here in every variant.
    pub filler: u64,
    /// The bits here in the first variant, with zeroes and first variants in its fields.
    pub blank: u64,
}

/// A scalar of some variant.
#[derive(PartialEq)]
struct Leaf {
    bytes: Range<usize>,
    /// `None` if all bits are valid.
    valid: Option<BTreeSet<u64>>,
}

impl Tag {
    /// The bytes that differ between variants.
    pub fn span(&self) -> Range<usize> {
        self.offset..self.offset + self.bytes.min(8)
    }

    /// The bytes that are zero in all variants.
    pub fn excess(&self) -> Range<usize> {
        self.span().end..self.offset + self.bytes
    }

    fn shifted(&self, by: usize) -> Tag {
        Tag { offset: self.offset + by, ..self.clone() }
    }
}

impl Part {
    /// An element of type `ty` that lies at offset `at`.
    pub fn of(ty: &Type, at: usize) -> Part {
        match ty {
            Type::Scalar(scalar) => Part::Scalar(at, *scalar),
            Type::Record(_, fields) => Part::Fields(fields.iter().map(|f| Part::of(&f.ty, at + f.offset)).collect()),
            Type::Array { len, stride, element } => {
                Part::Fields((0..*len).map(|k| Part::of(element, at + k * stride)).collect())
            }
            Type::Stored(inner) => inner.part.shifted(at),
            _ => unreachable!("an element holds no references or views"),
        }
    }

    fn shifted(&self, by: usize) -> Part {
        let all = |parts: &[Part]| parts.iter().map(|part| part.shifted(by)).collect();
        match self {
            Part::Scalar(offset, scalar) => Part::Scalar(offset + by, *scalar),
            Part::Fields(fields) => Part::Fields(all(fields)),
            Part::Enum(tag, variants) => Part::Enum(tag.shifted(by), all(variants)),
            Part::Tag(tag) => Part::Tag(tag.shifted(by)),
        }
    }

    /// Visits the scalars of the blank value, with their bits.
    fn visit_blank(&self, visit: &mut dyn FnMut(Range<usize>, u64)) {
        match self {
            Part::Scalar(offset, scalar) => visit(*offset..offset + scalar.bytes(), 0),
            Part::Fields(fields) => fields.iter().for_each(|field| field.visit_blank(visit)),
            Part::Enum(tag, variants) => {
                variants[0].visit_blank(visit);
                tag.values[0].into_iter().for_each(|bits| visit(tag.span(), bits));
            }
            Part::Tag(_) => unreachable!("a tag is alone only in a place"),
        }
    }

    fn leaves(&self) -> Vec<Leaf> {
        match self {
            Part::Scalar(offset, scalar) => {
                let valid = (*scalar == Scalar::Bool).then(|| BTreeSet::from([0, 1]));
                vec![Leaf { bytes: *offset..offset + scalar.bytes(), valid }]
            }
            Part::Fields(fields) => fields.iter().flat_map(Part::leaves).collect(),
            Part::Enum(tag, variants) => {
                let mut leaves: Vec<_> = variants.iter().flat_map(Part::leaves).collect();
                let values = tag.values.iter().flatten().copied();
                match leaves.iter_mut().find(|leaf| leaf.bytes == tag.span()) {
                    Some(niche) => niche.valid.get_or_insert_default().extend(values),
                    None => {
                        leaves.push(Leaf { bytes: tag.span(), valid: Some(values.collect()) });
                        leaves.push(Leaf { bytes: tag.excess(), valid: Some(BTreeSet::from([0])) });
                    }
                }
                leaves.retain(|leaf| !leaf.bytes.is_empty());
                leaves
            }
            Part::Tag(_) => unreachable!("a tag is alone only in a place"),
        }
    }
}

impl Stored {
    /// The enum `name`, whose values have the type `ty`.
    pub fn new(name: &'static str, ty: Type, tag: Tag, variants: Vec<Part>) -> Stored {
        let part = Part::Enum(tag, variants);
        let mut leaves = part.leaves();
        // Scalars are aligned, so two are apart or one lies within the other. This puts the wider one first.
        leaves.sort_by_key(|leaf| (leaf.bytes.start, std::cmp::Reverse(leaf.bytes.end)));
        let cuts: BTreeSet<_> = leaves.iter().flat_map(|leaf| [leaf.bytes.start, leaf.bytes.end]).collect();
        let mut units = Vec::new();
        let mut hazard = None;
        let mut rest = &leaves[..];
        while let Some(widest) = rest.first() {
            let within = rest.partition_point(|leaf| leaf.bytes.start < widest.bytes.end);
            let sharers = rest.split_off(..within).expect("the point is within the slice");
            if let Some(odd) = sharers.iter().find(|leaf| leaf.valid.is_some())
                && sharers.iter().any(|leaf| leaf != odd)
            {
                hazard.get_or_insert((name, odd.bytes.start));
            }
            let filler = widest.valid.as_ref().and_then(BTreeSet::first).copied().unwrap_or(0);
            divide(widest.bytes.clone(), &cuts, filler, &mut units);
        }
        part.visit_blank(&mut |bytes, bits| {
            let first = units.partition_point(|unit| unit.offset < bytes.start);
            for unit in units[first..].iter_mut().take_while(|unit| unit.offset < bytes.end) {
                let low_bits = u64::MAX >> (64 - 8 * unit.ty.bytes());
                unit.blank = (bits >> (8 * (unit.offset - bytes.start))) & low_bits;
            }
        });
        Stored { ty, part, units: units.into(), hazard }
    }

    /// The units that make up some scalar.
    pub fn units_in(&self, bytes: Range<usize>) -> &[Unit] {
        let [first, end] = [bytes.start, bytes.end].map(|at| self.units.partition_point(|unit| unit.offset < at));
        &self.units[first..end]
    }

    /// A field or an item. For an enum, position 0 is the tag and the variants follow.
    pub fn at(&self, position: usize) -> Stored {
        let ty = match &self.ty {
            Type::Record(_, fields) => fields[position].ty.clone(),
            Type::Array { element, .. } => (**element).clone(),
            _ => unreachable!("only aggregates have parts"),
        };
        let part = match &self.part {
            Part::Fields(fields) => fields[position].clone(),
            Part::Enum(tag, _) if position == 0 => Part::Tag(tag.clone()),
            Part::Enum(_, variants) => variants[position - 1].clone(),
            _ => unreachable!("only aggregates have parts"),
        };
        Stored { ty, part, units: self.units.clone(), hazard: self.hazard }
    }
}

/// Halves the bytes of a scalar until no cut lies within a piece, so that each unit is aligned.
fn divide(bytes: Range<usize>, cuts: &BTreeSet<usize>, filler: u64, units: &mut Vec<Unit>) {
    if cuts.range(bytes.start + 1..bytes.end).next().is_some() {
        let middle = bytes.start + bytes.len() / 2;
        divide(bytes.start..middle, cuts, filler, units);
        divide(middle..bytes.end, cuts, filler, units);
    } else {
        units.push(Unit { offset: bytes.start, ty: Scalar::unsigned_of(bytes.len()), filler, blank: filler });
    }
}

impl Type {
    /// For a place of this type, which part of an enum in an array it is.
    pub fn stored_part(&self) -> Option<&Part> {
        if let Type::Stored(stored) = self { Some(&stored.part) } else { None }
    }

    /// The type of the values in a place of this type.
    pub fn of_values(&self) -> &Type {
        if let Type::Stored(stored) = self { &stored.ty } else { self }
    }
}

impl Scalar {
    /// The unsigned integer of 1, 2, 4 or 8 bytes.
    #[inline(always)]
    pub const fn unsigned_of(bytes: usize) -> Scalar {
        match bytes {
            1 => Scalar::U8,
            2 => Scalar::U16,
            4 => Scalar::U32,
            _ => Scalar::U64,
        }
    }
}
