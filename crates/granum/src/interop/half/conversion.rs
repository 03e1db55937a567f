//! Between half floats, their bits and wider floats. Narrowing rounds to the nearest, and ties to even.
#![allow(clippy::wrong_self_convention, reason = "the names and the receivers are those of `half`")]

use crate::language::Element;
use crate::language::standard::intrinsic::recast_marked_granum_device;
use granum_ir::source::Fact;
use granum_macros::kernel_std;
use half::{bf16, f16};

#[kernel_std]
fn bits_of<T>(half: T) -> u16 {
    let (bits,) = recast::<T, (u16,)>(half);
    bits
}

#[kernel_std]
#[intrinsic(FromWords, Fact::Type(T::ty()))]
fn of_words<T: Element>(word: impl Fn(usize) -> u64) -> T {}

/// What the exponent of an `f32` has more than that of an equal `f16`, in its place.
const EXTRA_BIAS: u32 = (127 - 15) << 23;
/// The bits of the `f32` that is the least normal `f16`, and of the least that rounds to infinity.
const LEAST_NORMAL: u32 = EXTRA_BIAS + (1 << 23);
const OVERFLOWING: u32 = 65_520f32.to_bits();
const INFINITY: u32 = f32::INFINITY.to_bits();
/// Makes a NaN of an `f32` quiet.
const QUIET: u32 = 1 << 22;
/// The least `f16` above zero. It is also the spacing of the `f32`s from one half to one.
const LEAST: f32 = 1.0 / (1 << 24) as f32;

#[kernel_std]
impl HalfConversionTwins for f16 {
    fn from_bits(bits: u16) -> Self {
        of_words(|_| bits as u64)
    }

    fn to_bits(self) -> u16 {
        bits_of(self)
    }

    fn from_f32(value: f32) -> Self {
        let size = value.abs().to_bits();
        let normal = (size - EXTRA_BIAS + 0xfff + (size >> 13 & 1)) >> 13;
        let subnormal = (value.abs() + 0.5).to_bits() - 0.5f32.to_bits();
        let finite = if size < LEAST_NORMAL { subnormal } else { normal };
        let payload = if size > INFINITY { (size | QUIET) >> 13 & 0x3ff } else { 0 };
        let bits = if size < OVERFLOWING { finite } else { 0x7c00 | payload };
        f16::from_bits((value.to_bits() >> 16 & 0x8000 | bits) as u16)
    }

    // What `half` does here depends on the processor. This is its way on x86.
    #[native(f16::from_f32(value as f32))]
    fn from_f64(value: f64) -> Self {
        f16::from_f32(value as f32)
    }

    fn to_f32(self) -> f32 {
        let bits = self.to_bits() as u32;
        let size = bits & 0x7fff;
        let finite = if size < 0x400 { (size as f32 * LEAST).to_bits() } else { (size << 13) + EXTRA_BIAS };
        let special = INFINITY | size << 13 | if size > 0x7c00 { QUIET } else { 0 };
        f32::from_bits((bits & 0x8000) << 16 | if size < 0x7c00 { finite } else { special })
    }

    fn to_f64(self) -> f64 {
        self.to_f32() as f64
    }
}

#[kernel_std]
impl BrainConversionTwins for bf16 {
    fn from_bits(bits: u16) -> Self {
        of_words(|_| bits as u64)
    }

    fn to_bits(self) -> u16 {
        bits_of(self)
    }

    fn from_f32(value: f32) -> Self {
        let bits = value.to_bits();
        let rounded = if bits & !(1 << 31) > INFINITY { bits | QUIET } else { bits + 0x7fff + (bits >> 16 & 1) };
        bf16::from_bits((rounded >> 16) as u16)
    }

    // `half` drops the low 32 bits before it rounds. What is left fits an `f32`, but for digits below its subnormals.
    fn from_f64(value: f64) -> Self {
        let high = f64::from_bits(value.to_bits() >> 32 << 32);
        let near = if value.is_nan() { value as f32 } else { high as f32 };
        // Rounding to odd keeps those digits from making a tie.
        let is_inexact = near.is_finite() && near as f64 != high && near.to_bits() & 1 == 0;
        let towards = if (near as f64).abs() < high.abs() { 1 } else { u32::MAX };
        bf16::from_f32(f32::from_bits(near.to_bits() + if is_inexact { towards } else { 0 }))
    }

    fn to_f32(self) -> f32 {
        let bits = (self.to_bits() as u32) << 16;
        f32::from_bits(if bits & !(1 << 31) > INFINITY { bits | QUIET } else { bits })
    }

    fn to_f64(self) -> f64 {
        self.to_f32() as f64
    }
}
