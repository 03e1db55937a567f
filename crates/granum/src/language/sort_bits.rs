//! Numbers as unsigned integers of the same order.

use granum_macros::device;

/// -0 is below +0. Every NaN has the same bits, which are the greatest: the sign and the payload of a NaN depend on the
/// device that computed it, and the order must not.
#[device]
pub trait SortBits: Copy {
    /// How many of the low bits are used.
    const SORT_BITS: u32;
    fn to_sort_bits(self) -> u64;
    /// Takes the low bits.
    fn from_sort_bits(bits: u64) -> Self;
    /// `whole as Self`.
    fn of_u64(whole: u64) -> Self;
}

macro_rules! sort_bits {
    ($ty:ident as $bits:ident, |$value:ident| $to:expr, |$low:ident| $from:expr) => {
        #[device]
        impl SortBits for $ty {
            const SORT_BITS: u32 = $bits::BITS;

            fn to_sort_bits(self) -> u64 {
                let $value = self;
                let bits: $bits = $to;
                bits as u64
            }

            fn from_sort_bits(bits: u64) -> Self {
                let $low = bits as $bits;
                $from
            }

            fn of_u64(whole: u64) -> Self {
                whole as $ty
            }
        }
    };
    ($($ty:ident as $bits:ident),*) => {$(
        sort_bits!($ty as $bits, |value| (value ^ $ty::MIN) as $bits, |low| low as $ty ^ $ty::MIN);
    )*};
}

sort_bits!(u8 as u8, u16 as u16, u32 as u32, u64 as u64, usize as usize);
sort_bits!(i8 as u8, i16 as u16, i32 as u32, i64 as u64, isize as usize);

/// The sign is flipped, and so are the other bits of a negative number.
macro_rules! floats {
    ($($ty:ident as $bits:ident $signed:ident),*) => {$(
        sort_bits!(
            $ty as $bits,
            |value| {
                let flips = (value.to_bits() as $signed >> ($bits::BITS - 1)) | $signed::MIN;
                if value.is_nan() { $bits::MAX } else { value.to_bits() ^ flips as $bits }
            },
            |low| $ty::from_bits(low ^ ((!low as $signed >> ($bits::BITS - 1)) | $signed::MIN) as $bits)
        );
    )*};
}

floats!(f32 as u32 i32, f64 as u64 i64);

#[cfg(test)]
mod tests {
    use super::SortBits;

    #[test]
    fn the_bits_of_every_type_keep_its_order_and_give_the_number_back() {
        macro_rules! check {
            ($($ty:ident)*; $($float:ident)*) => {
                $(check!([$ty::MIN, $ty::MIN + 1, $ty::MAX / 2, $ty::MAX - 1, $ty::MAX], $ty);)*
                $(check!([$float::NEG_INFINITY, -2.0, -1.0, -0.0, 0.0, 1e-40, $float::MAX, $float::INFINITY], $float);)*
            };
            ($ascending:expr, $ty:ident) => {
                let bits = $ascending.map($ty::to_sort_bits);
                assert!(bits.is_sorted_by(|a, b| a < b) && bits.iter().all(|bits| bits.unbounded_shr($ty::SORT_BITS) == 0));
                assert_eq!(bits.map(|bits| $ty::from_sort_bits(bits).to_ne_bytes()), $ascending.map($ty::to_ne_bytes));
            };
        }
        check!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize; f32 f64);
    }
}
