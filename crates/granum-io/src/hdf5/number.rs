//! Moves numbers between bytes and the library, whose calls are generic in their type.

use crate::element::{Encoded, Scalar, decode, encode};
use crate::error::Context;
use granum::Result;
use hdf5_metno::types::{CompoundField, TypeDescriptor};
use hdf5_metno::{Container, Dataspace, Datatype, H5Type, Hyperslab, SliceOrIndex, h5check};
use hdf5_metno_sys::{h5d::H5Dread, h5p::H5P_DEFAULT};
use ndarray::ArrayViewD;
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
    // HDF5 passes over what was never written, if the dataset asks for no fill value.
    bytes.fill(0);
    // A file may have any byte for a `bool`, which the library would copy into one unchecked.
    let scalar = if scalar == Scalar::Bool { Scalar::I8 } else { scalar };
    match region {
        Some(ranges) => read_box(container, scalar, ranges, bytes),
        None => with_type!(scalar, T => read_whole::<T>(container, bytes)),
    }
}

fn read_whole<T: H5Type + Encoded + Copy>(container: &Container, bytes: &mut [u8]) -> hdf5_metno::Result<()> {
    let mut values = decode::<T>(bytes);
    container.read_into_raw(&mut values)?;
    encode(&values, bytes);
    Ok(())
}

/// The library's own `read_slice` would return its uninitialised buffer where HDF5 passes over.
fn read_box(dataset: &Container, scalar: Scalar, ranges: &[Range<usize>], bytes: &mut [u8]) -> hdf5_metno::Result<()> {
    let number = Datatype::from_descriptor(&descriptor(scalar)?)?;
    let in_file = dataset.space()?.select(hyperslab(ranges))?;
    let in_memory = Dataspace::try_new(ranges.iter().map(Range::len).collect::<Vec<_>>())?;
    assert_eq!(in_memory.size() * number.size(), bytes.len(), "the buffer is that of the box");
    let buffer = bytes.as_mut_ptr().cast();
    // SAFETY: the handles are open, the library's lock is held, and the buffer has room for `in_memory`.
    let read =
        || h5check(unsafe { H5Dread(dataset.id(), number.id(), in_memory.id(), in_file.id(), H5P_DEFAULT, buffer) });
    hdf5_metno::sync::sync(read).map(drop)
}

pub(super) fn write(container: &Container, scalar: Scalar, region: Region, bytes: &[u8]) -> hdf5_metno::Result<()> {
    with_type!(scalar, T => write_as::<T>(container, region, &decode(bytes)))
}

fn write_as<T: H5Type>(container: &Container, region: Region, values: &[T]) -> hdf5_metno::Result<()> {
    let Some(ranges) = region else { return container.write_raw(values) };
    let shape: Vec<usize> = ranges.iter().map(Range::len).collect();
    container.write_slice(ArrayViewD::from_shape(shape, values)?, hyperslab(ranges))
}
