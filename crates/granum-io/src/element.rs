//! The elements that files hold, and their bytes.

use granum::Element;
use std::fmt;

/// The type of one number in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scalar {
    /// `bool`, in one byte
    Bool,
    /// `i8`
    I8,
    /// `i16`
    I16,
    /// `i32`
    I32,
    /// `i64` or `isize`
    I64,
    /// `u8`
    U8,
    /// `u16`
    U16,
    /// `u32`
    U32,
    /// `u64` or `usize`
    U64,
    /// `f16`
    F16,
    /// `f32`
    F32,
    /// `f64`
    F64,
    /// `Complex<f32>`
    ComplexF32,
    /// `Complex<f64>`
    ComplexF64,
}

impl Scalar {
    pub(crate) const ALL: [Scalar; 14] = {
        use Scalar::*;
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64, ComplexF32, ComplexF64]
    };

    /// Its bytes.
    pub fn size(self) -> usize {
        use Scalar::*;
        match self {
            Bool | I8 | U8 => 1,
            I16 | U16 | F16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 | ComplexF32 => 8,
            ComplexF64 => 16,
        }
    }

    /// NumPy's letter for its kind.
    pub(crate) fn kind(self) -> char {
        use Scalar::*;
        match self {
            Bool => 'b',
            I8 | I16 | I32 | I64 => 'i',
            U8 | U16 | U32 | U64 => 'u',
            F16 | F32 | F64 => 'f',
            ComplexF32 | ComplexF64 => 'c',
        }
    }

    pub(crate) fn of_kind(kind: char, size: usize) -> Option<Scalar> {
        Scalar::ALL.into_iter().find(|scalar| scalar.kind() == kind && scalar.size() == size)
    }

    /// Changes the byte order of each number. The parts of a complex one keep their places.
    pub(crate) fn swap_bytes(self, bytes: &mut [u8]) {
        let word = if self.kind() == 'c' { self.size() / 2 } else { self.size() };
        bytes.chunks_exact_mut(word).for_each(<[u8]>::reverse);
    }
}

/// Its name in Rust.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bits = 8 * self.size();
        match self.kind() {
            'b' => f.write_str("bool"),
            'c' => write!(f, "Complex<f{}>", bits / 2),
            kind => write!(f, "{kind}{bits}"),
        }
    }
}

/// An element that files can hold: a number, `bool`, `f16` or a complex float, or an array of these.
///
/// Each level of array is one more axis in the file, so 100 elements of `[f64; 3]` have the shape `[100, 3]` there.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in a file",
    note = "files hold numbers, `bool`, and arrays of them; store each `field` of a struct apart",
    note = "`f16` and `Complex` need the features `half-2` and `num-complex-0_4` of `granum-io`"
)]
pub trait FileElement: Element + Encoded {}

/// This seals [`FileElement`]. The bytes are little-endian, and as many as the element has in memory.
pub trait Encoded: Sized {
    const SCALAR: Scalar;

    /// The length of each level of array, from the outside.
    fn components() -> Vec<usize> {
        Vec::new()
    }

    fn encode(&self, bytes: &mut [u8]);

    fn decode(bytes: &[u8]) -> Self;
}

pub(crate) fn encode<T: Encoded>(values: &[T], bytes: &mut [u8]) {
    assert_eq!(size_of_val(values), bytes.len(), "the buffer must have the size of the values");
    values.iter().zip(bytes.chunks_exact_mut(size_of::<T>())).for_each(|(value, bytes)| value.encode(bytes));
}

pub(crate) fn decode<T: Encoded>(bytes: &[u8]) -> Vec<T> {
    bytes.chunks_exact(size_of::<T>()).map(T::decode).collect()
}

macro_rules! numbers {
    ($($ty:ty: $scalar:ident),*) => {$(
        impl FileElement for $ty {}

        impl Encoded for $ty {
            const SCALAR: Scalar = Scalar::$scalar;

            #[inline]
            fn encode(&self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_le_bytes());
            }

            #[inline]
            fn decode(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.try_into().expect("the bytes are those of one number"))
            }
        }
    )*};
}

numbers!(i8: I8, i16: I16, i32: I32, i64: I64, isize: I64, f32: F32, f64: F64);
numbers!(u8: U8, u16: U16, u32: U32, u64: U64, usize: U64);
#[cfg(feature = "half-2")]
numbers!(half::f16: F16);

#[cfg(feature = "num-complex-0_4")]
macro_rules! complex_numbers {
    ($($part:ty: $scalar:ident),*) => {$(
        impl FileElement for num_complex::Complex<$part> {}

        impl Encoded for num_complex::Complex<$part> {
            const SCALAR: Scalar = Scalar::$scalar;

            #[inline]
            fn encode(&self, bytes: &mut [u8]) {
                [self.re, self.im].encode(bytes);
            }

            #[inline]
            fn decode(bytes: &[u8]) -> Self {
                let [re, im] = Encoded::decode(bytes);
                Self { re, im }
            }
        }
    )*};
}

#[cfg(feature = "num-complex-0_4")]
complex_numbers!(f32: ComplexF32, f64: ComplexF64);

impl FileElement for bool {}

impl Encoded for bool {
    const SCALAR: Scalar = Scalar::Bool;

    #[inline]
    fn encode(&self, bytes: &mut [u8]) {
        bytes[0] = u8::from(*self);
    }

    /// As in NumPy, any byte but 0 is true.
    #[inline]
    fn decode(bytes: &[u8]) -> Self {
        bytes[0] != 0
    }
}

impl<T: FileElement, const K: usize> FileElement for [T; K] {}

impl<T: Encoded, const K: usize> Encoded for [T; K] {
    const SCALAR: Scalar = {
        assert!(K > 0, "an element of a file must have at least one number");
        T::SCALAR
    };

    fn components() -> Vec<usize> {
        [vec![K], T::components()].concat()
    }

    #[inline]
    fn encode(&self, bytes: &mut [u8]) {
        encode(self, bytes);
    }

    #[inline]
    fn decode(bytes: &[u8]) -> Self {
        std::array::from_fn(|k| T::decode(&bytes[k * size_of::<T>()..][..size_of::<T>()]))
    }
}
