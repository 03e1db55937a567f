use crate::support::*;
use granum::prelude::*;
use num_traits::{Float, FloatConst};

twice! {
    #[granum::device]
    pub fn constants<T: super::Float + super::FloatConst>() -> [T; 14] {
        [
            T::zero(), T::one(), T::neg_zero(), T::nan(), T::infinity(), T::neg_infinity(), T::epsilon(),
            T::min_value(), T::min_positive_value(), T::max_value(),
            T::PI(), T::TAU(), T::LOG10_2(), T::FRAC_1_SQRT_2(),
        ]
    }

    #[granum::device]
    pub fn arithmetic<T: super::Float>(x: T, n: u64) -> ([T; 7], [bool; 4]) {
        let half = T::from(0.1).unwrap();
        let casts = T::from(n).unwrap() + T::from(-3).unwrap() * T::from(x).unwrap();
        let clamped = x.clamp(-T::one(), half);
        (
            [x * half, casts, x.sqrt(), T::abs(x), x.mul_add(x, half), x.floor().recip(), clamped],
            [x.is_zero(), x.is_one(), x.is_nan(), x.is_finite()],
        )
    }

    #[granum::device]
    pub fn by_paths<T: super::Float + super::FloatConst>(x: T) -> [T; 6] {
        use num_traits::{Float, FloatConst, NumCast, Zero};
        let three = NumCast::from(3u8).unwrap();
        [Float::sqrt(x), <T as Float>::recip(x), Float::epsilon(), Zero::zero(), FloatConst::PI(), three]
    }

    #[granum::device]
    #[allow(clippy::type_complexity, reason = "it lists results")]
    pub fn conversions<T: super::Float>(
        x: T,
    ) -> (Option<f64>, Option<f32>, Option<i32>, Option<i64>, Option<u32>, Option<usize>) {
        (x.to_f64(), x.to_f32(), x.to_i32(), x.to_i64(), x.to_u32(), x.to_usize())
    }
}

#[test]
fn generic_floats_have_the_bits_of_num_traits() {
    let limits = [31, 32, 63, 64].map(|bits| 2f64.powi(bits));
    let near = limits.into_iter().flat_map(|limit| [limit, limit.next_down(), limit.next_up(), limit + 1.0]);
    let positive = near.chain([0.0, 0.5, 1.0, 2.7, 1e-50, 1e300, f64::INFINITY, f64::NAN]);
    agree_with_items!(positive.flat_map(|x| [x, -x]), |x| {
        let single = x as f32;
        let n = x.to_bits() | 1;
        (
            (constants::<f32>(), constants::<f64>()),
            (arithmetic(single, n), arithmetic(x, n)),
            (by_paths(single), by_paths(x)),
            (conversions(single), conversions(x)),
        )
    });
}

fn scaled_norm<T: Float + Element>(q: &Queue, x: &View<T, 1>) -> granum::Result<T>
where
    Sum: Reducer<T>,
{
    let total =
        q.parallel_reduce("norm", 0..x.len(), Sum, kernel!(|i| x[i] * x[i] / T::from(4.0).unwrap() + T::zero()))?;
    Ok(total.sqrt())
}

#[test]
fn a_kernel_is_generic_over_float() {
    each_device(|q| {
        assert_eq!(scaled_norm(q, &upload(q, "x", &[6f32, 8.0])?)?, 5.0);
        Ok(())
    });
}

/// It has names of `num-traits`, with other meanings.
#[granum::device]
trait Tropical: Copy {
    fn zero() -> Self;
    fn to_isize(&self) -> isize;
}

#[granum::device]
impl Tropical for f64 {
    fn zero() -> f64 {
        f64::NEG_INFINITY
    }

    fn to_isize(&self) -> isize {
        7
    }
}

#[granum::device]
fn tropical_zero<T: Tropical>() -> T {
    T::zero()
}

#[test]
fn the_names_of_a_users_trait_keep_their_meaning() {
    type Weight = f64;
    agree!([1.5f64], |x| { [f64::zero(), Weight::zero(), tropical_zero(), x.to_f64()] });
    agree!([1.5f64], |x| { x.to_isize() });
}

/// A `Float` of a user's. No kernel gets as far as calling its functions.
#[derive(Clone, Copy, PartialEq, PartialOrd, Element)]
struct Dual(f64);

mod dual {
    use super::Dual;
    use num_traits::{Float, Num, NumCast, One, ToPrimitive, Zero};
    use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

    /// Implements traits for `Dual` with functions that are never called.
    macro_rules! uncalled {
        ($($name:ident { $($($function:ident)+: $inputs:tt -> $result:ty;)* $(= $extra:item)* })*) => {$(
            impl $name for Dual {
                $($(fn $function $inputs -> $result { unreachable!("lowering refuses the kernel") })+)*
                $($extra)*
            }
        )*};
    }

    uncalled! {
        Add { add: (self, _: Self) -> Self; = type Output = Self; }
        Sub { sub: (self, _: Self) -> Self; = type Output = Self; }
        Mul { mul: (self, _: Self) -> Self; = type Output = Self; }
        Div { div: (self, _: Self) -> Self; = type Output = Self; }
        Rem { rem: (self, _: Self) -> Self; = type Output = Self; }
        Neg { neg: (self) -> Self; = type Output = Self; }
        Zero { zero: () -> Self; is_zero: (&self) -> bool; }
        One { one: () -> Self; }
        Num { from_str_radix: (_: &str, _: u32) -> Result<Self, ()>; = type FromStrRadixErr = (); }
        ToPrimitive { to_i64: (&self) -> Option<i64>; to_u64: (&self) -> Option<u64>; }
        NumCast { = fn from<S: ToPrimitive>(_: S) -> Option<Self> { None } }
        Float {
            nan infinity neg_infinity neg_zero min_value min_positive_value max_value: () -> Self;
            is_nan is_infinite is_finite is_normal is_sign_positive is_sign_negative: (self) -> bool;
            floor ceil round trunc fract abs signum recip sqrt exp exp2 ln log2 log10 cbrt exp_m1 ln_1p: (self) -> Self;
            sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh: (self) -> Self;
            powf log max min abs_sub hypot atan2: (self, _: Self) -> Self;
            classify: (self) -> std::num::FpCategory;
            mul_add: (self, _: Self, _: Self) -> Self;
            powi: (self, _: i32) -> Self;
            sin_cos: (self) -> (Self, Self);
            integer_decode: (self) -> (u64, i16, i8);
        }
    }
}

/// Launches a kernel for each way in which the library reaches a float.
fn launches<T: Float + Element>(q: &Queue, x: T) -> [granum::Result<bool>; 6] {
    [
        q.parallel_reduce("constant", 0..1, All, kernel!(|_: usize| x > T::zero())),
        q.parallel_reduce("cast", 0..1, All, kernel!(|_: usize| T::from(2.0).is_some())),
        q.parallel_reduce("operation", 0..1, All, kernel!(|_: usize| x.sqrt() == x)),
        q.parallel_reduce("conversion", 0..1, All, kernel!(|_: usize| x.is_zero())),
        q.parallel_reduce("test", 0..1, All, kernel!(|_: usize| x.is_nan())),
        q.parallel_reduce("clamp", 0..1, All, kernel!(|_: usize| x.clamp(x, x) == x)),
    ]
}

#[test]
fn another_type_of_float_is_refused() {
    each_device(|q| {
        for error in launches(q, Dual(1.0)).map(error_of) {
            assert_eq!(error.kind(), granum::ErrorKind::Unsupported, "{error}");
        }
        Ok(())
    });
}
