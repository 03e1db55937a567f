//! How lowering holds each type, and how arrays store it.
//!
//! All are numbers and nothing else, so any bits are a value. That goes for a `Unit` and a `Rotation` too: safe code
//! can make either of anything, with `new_unchecked`, so no `unsafe` code can count on their norm.
//!
//! Those two are held exactly as what they wrap. Rust turns a `&Unit<V>` into a `&V` where lowering does not see it.

use super::{operators, point, quaternion};
use crate::language::capture::Faithful;
use crate::language::device_type::{Outlined, record, tuple};
use crate::language::makeup::Makeup;
use crate::language::method::{First, Pointer};
use crate::language::nesting::Depth;
use crate::language::overload::identity;
use crate::language::{DeviceType, Element, Number};
use granum_ir::ir::Scalar;
use granum_ir::source::{Class, ClassOf, Kind, Method, Type, tree::Operator};
use nalgebra::{ArrayStorage, Point, Quaternion, Rotation, SMatrix, SVector, Unit, UnitQuaternion, Vector4};
use std::ops::DerefMut;

/// Makes an element of a type that wraps another element. A row has the type, the inner one, a way to each from the
/// other, and the type for lowering.
macro_rules! elements {
    ($(
        [$($generics:tt)*] $outer:ty, $inner:ty, |$value:ident| $unwrap:expr, |$parts:ident| $wrap:expr, $ty:expr;
    )*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: it is encoded as the inner value, and its type has the scalars of that in the same order.
        unsafe impl<$($generics)*> DeviceType for $outer {
            type Flat = Self;
            type Owned = Self;
            const WORDS: usize = <$inner>::WORDS;

            #[inline(always)]
            fn flatten(&self) -> Self {
                *self
            }

            #[inline(always)]
            unsafe fn bind(flat: &mut Self) -> Self {
                *flat
            }

            fn ty() -> Type {
                $ty
            }

            fn encode(&self, words: &mut [u64]) {
                let $value = *self;
                $unwrap.encode(words);
            }

            fn decode(words: &[u64]) -> Option<Self> {
                <$inner>::decode(words).map(|$parts| $wrap)
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: it is `repr(C)` or transparent, and the inner value, which is all numbers, has all of its bytes.
        unsafe impl<$($generics)*> Element for $outer {
            type Leaf = Self;
            type Depth = Depth<0>;
            const MAKEUP: Makeup = {
                assert!(size_of::<Self>() == size_of::<$inner>());
                <$inner>::MAKEUP
            };
            const BLANK_ELEMENT: Self = {
                let $parts = <$inner>::BLANK_ELEMENT;
                $wrap
            };

            #[inline(always)]
            fn scalars(at: usize, visit: &mut impl FnMut(usize, Scalar)) {
                <$inner>::scalars(at, visit);
            }
        }
    )*};
}

elements! {
    [T: Number, const R: usize, const C: usize] SMatrix<T, R, C>, [[T; R]; C],
        |matrix| matrix.data.0,
        |columns| SMatrix::from_array_storage(ArrayStorage(columns)),
        record(matrix_class::<T, R, C>, [("data", 0, tuple([("0", 0, <[[T; R]; C]>::ty())]))]);
    [T: Number, const D: usize] Point<T, D>, SVector<T, D>,
        |point| point.coords,
        |coords| Point { coords },
        record(point_class::<T, D>, [("coords", 0, SVector::<T, D>::ty())]);
    [T: Number] Quaternion<T>, Vector4<T>,
        |quaternion| quaternion.coords,
        |coords| Quaternion { coords },
        record(quaternion_class::<T>, [("coords", 0, Vector4::<T>::ty())]);
    [T: Number, const D: usize] Unit<SVector<T, D>>, SVector<T, D>,
        |unit| unit.into_inner(),
        |vector| Unit::new_unchecked(vector),
        SVector::<T, D>::ty();
    [T: Number] UnitQuaternion<T>, Quaternion<T>,
        |unit| unit.into_inner(),
        |quaternion| Unit::new_unchecked(quaternion),
        with_class(Quaternion::<T>::ty(), unit_quaternion_class::<T>);
    [T: Number, const D: usize] Rotation<T, D>, SMatrix<T, D, D>,
        |rotation| rotation.into_inner(),
        |matrix| Rotation::from_matrix_unchecked(matrix),
        with_class(SMatrix::<T, D, D>::ty(), rotation_class::<T, D>);
}

/// The methods of a vector can be called on a `Unit` of it.
impl<V> Pointer for Unit<V> {
    type Target = V;
    type Kind = First;
}

// A kernel may capture one coordinate of these.
impl<T: Number, const R: usize, const C: usize> Faithful for SMatrix<T, R, C> where Self: DerefMut {}
impl<T: Number, const D: usize> Faithful for Point<T, D> where Self: DerefMut {}
impl<T: Number> Faithful for Quaternion<T> where Self: DerefMut {}

/// Stands for a matrix in a literal, which the private field of the real one forbids.
#[allow(dead_code, reason = "only lowering makes one")]
pub struct MatrixParts<T, const R: usize, const C: usize> {
    pub data: ([[T; R]; C],),
}

impl<T: Number, const R: usize, const C: usize> Outlined for MatrixParts<T, R, C> {
    fn outline() -> Type {
        SMatrix::<T, R, C>::ty()
    }
}

fn with_class(ty: Type, class: ClassOf) -> Type {
    let Type::Record(_, fields) = ty else { unreachable!("it is a struct") };
    Type::Record(Kind::Struct(class), fields)
}

/// That of a type which is compared and cloned part by part, and whose default is all zeroes. `<` is left out: it does
/// not compare as a derived one would.
fn class_of<T>() -> Class {
    let derived = &[Method::Operator(Operator::Eq), Method::Clone, Method::Default];
    Class { derived, ..Class::deriving(identity::<T>()) }
}

/// The way from a matrix to an entry, through `data`, `0`, the column and the row.
fn path_to(row: usize, column: usize) -> Vec<usize> {
    vec![0, 0, column, row]
}

/// Finds `x` to `b` in a vector, and `m11` to `m66` in a matrix. rustc has checked that the type has the field.
fn entry_named<const R: usize>(name: &str) -> Option<Vec<usize>> {
    match *name.as_bytes() {
        [b'm', row @ b'1'..=b'6', column @ b'1'..=b'6'] => Some(path_to((row - b'1').into(), (column - b'1').into())),
        [letter] => {
            let position = b"xyzwab".iter().position(|&other| other == letter)?;
            Some(if R == 1 { path_to(0, position) } else { path_to(position, 0) })
        }
        _ => None,
    }
}

/// Finds an entry of `coords`, given the names of all.
fn coordinate_named(name: &str, names: &str) -> Option<Vec<usize>> {
    let row = names.split(' ').position(|other| other == name)?;
    Some([vec![0], path_to(row, 0)].concat())
}

fn matrix_class<T: Number, const R: usize, const C: usize>() -> Class {
    Class { entries: operators::enter::<T, R, C>, alias: entry_named::<R>, ..class_of::<SMatrix<T, R, C>>() }
}

fn point_class<T: Number, const D: usize>() -> Class {
    let alias = |name: &str| coordinate_named(name, "x y z w a b");
    Class { entries: point::enter::<T, D>, alias, ..class_of::<Point<T, D>>() }
}

/// What lowering takes either kind of quaternion for. It cannot tell them apart by their values, and `q == -q` holds
/// for one kind only. So this has no `==`, and two are compared only where rustc sees their type.
struct QuaternionWithinAnotherValue;

fn quaternion_class<T: Number>() -> Class {
    Class {
        derived: &[Method::Clone, Method::Default],
        entries: quaternion::enter::<T>,
        alias: |name| coordinate_named(name, "i j k w"),
        ..class_of::<QuaternionWithinAnotherValue>()
    }
}

/// Likewise, with a default of its own.
struct UnitQuaternionWithinAnotherValue<T>(T);

fn unit_quaternion_class<T: Number>() -> Class {
    Class {
        identity: identity::<UnitQuaternionWithinAnotherValue<T>>(),
        entries: quaternion::enter_unit::<T, UnitQuaternionWithinAnotherValue<T>>,
        ..quaternion_class::<T>()
    }
}

fn rotation_class<T: Number, const D: usize>() -> Class {
    Class { entries: super::unit::enter_rotation::<T, D>, alias: entry_named::<D>, ..class_of::<Rotation<T, D>>() }
}
