//! Moves numbers between bytes and the library, whose calls are generic in their type.

use crate::element::{Encoded, Scalar, decode, encode};
use crate::error::Context;
use granum::Result;
use hdf5_metno::types::{CompoundField, TypeDescriptor};
use hdf5_metno::{Container, H5Type, Hyperslab, SliceOrIndex};
use ndarray::{ArrayViewD, IxDyn};
use std::ops::Range;

/// Evaluates `$body` with `$T` as the Rust type of a scalar.
macro_rules! with_type {
    ($scalar:expr, $T:ident => $body:expr) => {
        with_type!(@cases $scalar, $T, $body,
            Bool: bool, I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64, F32: f32, F64: f64,
            #[cfg(feature = "half-2")] F16: half::f16,
            #[cfg(feature = "num-complex-0_4")] ComplexF32: num_complex::Complex<f32>,
            #[cfg(feature = "num-complex-0_4")] ComplexF64: num_complex::Complex<f64>
        )
    };
    (@cases $scalar:expr, $T:ident, $body:expr, $($(#[$condition:meta])? $variant:ident: $ty:ty),*) => {
        match $scalar {
            $($(#[$condition])? Scalar::$variant => {
                type $T = $ty;
                $body
            })*
            #[allow(unreachable_patterns, reason = "the features decide")]
            other => Err(format!("{other} needs the feature `half-2` or `num-complex-0_4` of `granum-io`").into()),
        }
    };
}

/// As h5py has them, `bool` is an enum, and a complex number a compound of `r` and `i`.
pub(super) fn descriptor(scalar: Scalar) -> hdf5_metno::Result<TypeDescriptor> {
    with_type!(scalar, T => Ok(T::type_descriptor()))
}

/// The type of the numbers in a dataset or an attribute.
pub(super) fn scalar_of(container: &Container, context: &Context) -> Result<Scalar> {
    let dtype = container.dtype().map_err(|error| context.damaged(error))?;
    let is_complex = |real: &CompoundField, imaginary: &CompoundField| {
        real.name == "r" && imaginary.name == "i" && real.ty == imaginary.ty
    };
    let scalar = dtype.to_descriptor().ok().and_then(|descriptor| match descriptor {
        TypeDescriptor::Boolean => Some(Scalar::Bool),
        TypeDescriptor::Integer(size) => Scalar::of_kind('i', size as usize),
        TypeDescriptor::Unsigned(size) => Scalar::of_kind('u', size as usize),
        TypeDescriptor::Float(size) => Scalar::of_kind('f', size as usize),
        TypeDescriptor::Compound(compound) => match &compound.fields[..] {
            [real @ CompoundField { ty: TypeDescriptor::Float(size), .. }, imaginary]
                if is_complex(real, imaginary) =>
            {
                Scalar::of_kind('c', 2 * *size as usize)
            }
            _ => None,
        },
        _ => None,
    });
    scalar.ok_or_else(|| {
        let remedy = "read an attribute's text as a `String`, and save anything else as arrays of plain numbers";
        context.invalid(format_args!("the file has {dtype}, not numbers of up to 64 bits; {remedy}"))
    })
}

/// A box of a dataset, or `None` for all of a dataset or an attribute.
pub(super) type Region<'a> = Option<&'a [Range<usize>]>;

fn hyperslab(ranges: &[Range<usize>]) -> Hyperslab {
    ranges.iter().cloned().map(SliceOrIndex::from).collect::<Vec<_>>().into()
}

pub(super) fn read(container: &Container, scalar: Scalar, region: Region, bytes: &mut [u8]) -> hdf5_metno::Result<()> {
    // A file may have any byte for a `bool`, which the library would copy into one unchecked.
    let scalar = if scalar == Scalar::Bool { Scalar::I8 } else { scalar };
    with_type!(scalar, T => read_as::<T>(container, region, bytes))
}

fn read_as<T: H5Type + Encoded>(container: &Container, region: Region, bytes: &mut [u8]) -> hdf5_metno::Result<()> {
    let values = match region {
        Some(ranges) => container.read_slice::<T, _, IxDyn>(hyperslab(ranges))?.into_raw_vec_and_offset().0,
        None => container.read_raw()?,
    };
    encode(&values, bytes);
    Ok(())
}

pub(super) fn write(container: &Container, scalar: Scalar, region: Region, bytes: &[u8]) -> hdf5_metno::Result<()> {
    with_type!(scalar, T => write_as::<T>(container, region, &decode(bytes)))
}

fn write_as<T: H5Type>(container: &Container, region: Region, values: &[T]) -> hdf5_metno::Result<()> {
    let Some(ranges) = region else { return container.write_raw(values) };
    let shape: Vec<usize> = ranges.iter().map(Range::len).collect();
    container.write_slice(ArrayViewD::from_shape(shape, values)?, hyperslab(ranges))
}
