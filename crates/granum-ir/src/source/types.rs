//! The types of device code.

use super::{ClassOf, Reducer, Scalar, stored::Stored};

/// A type. A value crosses to a device as one word for each of its scalars, in the order given here.
#[derive(Clone)]
pub enum Type {
    Scalar(Scalar),
    Record(Kind, Vec<Field>),
    Array {
        len: usize,
        stride: usize,
        element: Box<Type>,
    },
    /// Encoded as its target.
    Ref(Box<Type>),
    /// Encoded as [`view_words`] says.
    View {
        element: Box<Type>,
        element_size: usize,
        rank: usize,
        /// Whether the user says that no two indices of a launch accumulate into one element.
        is_distinct: bool,
    },
    /// Encoded as its target, then its reducer's state, then [`Type::tallies`] if the reducer has exact sums.
    Scatter {
        target: Box<Type>,
        state: Box<Type>,
        reducer: Box<Reducer>,
    },
    /// Elements in the host's memory, which a launch uploads. It is encoded as a view of rank 1 without an origin.
    Slice {
        element: Box<Type>,
        element_size: usize,
        /// Given the words of a slice that is alive, appends those of its items and returns their type as an array.
        as_array: unsafe fn(&[u64], &mut Vec<u64>) -> Type,
    },
    /// Something that exists only inside kernels. It has no words.
    Team,
    /// A field whose type generic code does not know. It has no words.
    Unknown,
    /// An enum in the element of a view, or a part of one. Only places have this type, and values have its `ty`.
    Stored(Box<Stored>),
}

#[derive(Clone, Copy)]
pub enum Kind {
    Tuple,
    Struct(ClassOf),
    Array,
    /// A `u32` tag, then a struct for each variant. Those of inactive variants mean nothing.
    Enum(ClassOf),
    /// The fields `start` and `end`, where present.
    Range {
        inclusive: bool,
    },
    /// A closure, then the mutable variables that it owns.
    Closure,
}

impl Kind {
    pub fn class(self) -> Option<ClassOf> {
        if let Kind::Struct(class) | Kind::Enum(class) = self { Some(class) } else { None }
    }
}

#[derive(Clone)]
pub struct Field {
    pub name: &'static str,
    /// In bytes. It matters only for types that arrays store.
    pub offset: usize,
    pub ty: Type,
}

/// Where the parts of an encoded view lie, counted from its first word.
pub mod view_words {
    use std::ops::Range;

    pub const ADDRESS: usize = 0;
    /// Identifies the allocation. The compiler does not read it.
    pub const ORIGIN: usize = 1;

    pub const fn extent(axis: usize) -> usize {
        2 + axis
    }

    pub const fn stride(rank: usize, axis: usize) -> usize {
        2 + rank + axis
    }

    pub const fn count(rank: usize) -> usize {
        2 + 2 * rank
    }

    /// The extent and the stride of each axis. A reversed axis has a negative stride, in two's complement.
    pub fn axes(rank: usize, view: &[u64]) -> impl Iterator<Item = (u64, u64)> + Clone {
        (0..rank).map(move |axis| (view[extent(axis)], view[stride(rank, axis)]))
    }

    /// The elements between neighbours along an axis, whichever way it runs.
    pub const fn distance(stride: u64) -> u64 {
        stride.cast_signed().unsigned_abs()
    }

    /// The addresses from the lowest element of a view to the end of its highest.
    pub fn addresses(start: u64, element_size: usize, axes: impl Iterator<Item = (u64, u64)> + Clone) -> Range<u64> {
        if element_size == 0 || axes.clone().any(|(extent, _)| extent == 0) {
            return start..start;
        }
        axes.fold(start..start + element_size as u64, |all, (extent, stride)| {
            let reach = (extent - 1) * distance(stride) * element_size as u64;
            if stride.cast_signed() < 0 { all.start - reach..all.end } else { all.start..all.end + reach }
        })
    }
}

impl Type {
    /// A record whose layout in memory is of no interest.
    pub fn record(kind: Kind, fields: impl IntoIterator<Item = (&'static str, Type)>) -> Type {
        Type::Record(kind, fields.into_iter().map(|(name, ty)| Field { name, offset: 0, ty }).collect())
    }

    pub fn enumeration(class: ClassOf, variants: impl IntoIterator<Item = (&'static str, Type)>) -> Type {
        Type::record(Kind::Enum(class), [("", Type::Scalar(Scalar::U32))].into_iter().chain(variants))
    }

    /// The view in which a `Scatter` keeps its exact sums during a launch.
    pub fn tallies() -> Type {
        Type::View { element: Box::new(Type::Scalar(Scalar::I64)), element_size: 8, rank: 2, is_distinct: false }
    }

    /// The name of a field whose type is not known.
    pub fn unknown_field(&self) -> Option<&'static str> {
        let Type::Record(_, fields) = self else { return None };
        fields
            .iter()
            .find_map(|field| if let Type::Unknown = field.ty { Some(field.name) } else { field.ty.unknown_field() })
    }

    /// How many words encode a value.
    pub fn words(&self) -> usize {
        match self {
            Type::Scalar(_) => 1,
            Type::Record(_, fields) => fields.iter().map(|field| field.ty.words()).sum(),
            Type::Array { len, element, .. } => len * element.words(),
            Type::Ref(target) => target.words(),
            Type::View { rank, .. } => view_words::count(*rank),
            Type::Scatter { target, state, reducer } => {
                target.words() + state.words() + if reducer.exact.is_empty() { 0 } else { Type::tallies().words() }
            }
            Type::Slice { .. } => view_words::count(1),
            Type::Team | Type::Unknown => 0,
            Type::Stored(stored) => stored.ty.words(),
        }
    }

    /// Every scalar with its offset in bytes, or `None` if the type holds anything but scalars.
    pub fn scalars(&self) -> Option<Vec<(usize, Scalar)>> {
        let mut found = Vec::new();
        self.collect_scalars(0, &mut found).map(|()| found)
    }

    fn collect_scalars(&self, at: usize, found: &mut Vec<(usize, Scalar)>) -> Option<()> {
        match self {
            Type::Scalar(scalar) => {
                found.push((at, *scalar));
                Some(())
            }
            Type::Record(_, fields) => fields.iter().try_for_each(|f| f.ty.collect_scalars(at + f.offset, found)),
            Type::Array { len, stride, element } => {
                (0..*len).try_for_each(|k| element.collect_scalars(at + k * stride, found))
            }
            Type::Stored(stored) => {
                found.extend(stored.units.iter().map(|unit| (at + unit.offset, unit.ty)));
                Some(())
            }
            _ => None,
        }
    }
}
