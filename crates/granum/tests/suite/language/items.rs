//! Functions, methods, traits, generics and operators marked `#[granum::device]`.

use crate::support::*;
use granum::{Result, prelude::*};

twice! {
    #[derive(granum::DeviceType)]
    #[derive(Clone, Copy)]
    pub struct Vector {
        pub x: f64,
        pub y: f64,
    }

    #[granum::device]
    impl Vector {
        pub const UNIT: Self = Self { x: 1.0, y: 0.0 };

        pub fn new(x: f64, y: f64) -> Self {
            Self { x, y }
        }

        /// Shares its name with a method of floats.
        pub fn abs(self) -> f64 {
            (self.x * self.x + self.y * self.y).sqrt()
        }

        pub fn turn(&mut self) {
            *self = Self::new(-self.y, self.x);
        }
    }

    #[granum::device]
    impl std::ops::Add for Vector {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self::new(self.x + other.x, self.y + other.y)
        }
    }

    #[granum::device]
    impl std::ops::Mul<Vector> for f64 {
        type Output = Vector;
        fn mul(self, vector: Vector) -> Vector {
            Vector::new(self * vector.x, self * vector.y)
        }
    }

    #[granum::device]
    impl std::ops::Mul for Vector {
        type Output = f64;
        fn mul(self, other: Self) -> f64 {
            self.x * other.x + self.y * other.y
        }
    }

    #[granum::device]
    impl std::ops::Neg for Vector {
        type Output = Self;
        fn neg(self) -> Self {
            -1.0 * self
        }
    }

    #[granum::device]
    impl std::ops::SubAssign for Vector {
        fn sub_assign(&mut self, other: Self) {
            self.x -= other.x;
            self.y -= other.y;
        }
    }

    #[granum::device]
    /// Ignores `y`, unlike a derived comparison.
    impl PartialEq for Vector {
        fn eq(&self, other: &Self) -> bool {
            self.x == other.x
        }
    }

    #[granum::device]
    pub trait Weighed {
        const UNITS: i32;

        fn weight(&self) -> i32;

        fn total(&self) -> i32 {
            Self::UNITS * self.weight()
        }
    }

    #[granum::device]
    impl Weighed for i32 {
        const UNITS: i32 = 2;

        fn weight(&self) -> i32 {
            *self + 1
        }
    }

    #[granum::device]
    impl Weighed for Vector {
        const UNITS: i32 = 5;

        fn weight(&self) -> i32 {
            self.y as i32
        }

        fn total(&self) -> i32 {
            -self.weight()
        }
    }

    #[derive(granum::DeviceType)]
    pub struct Both<A, B>(pub A, pub B);

    #[granum::device]
    impl<A: Weighed, B: Weighed> Weighed for Both<A, B> {
        const UNITS: i32 = A::UNITS + B::UNITS;

        fn weight(&self) -> i32 {
            self.0.total() + self.1.total()
        }
    }

    #[granum::device]
    pub fn weigh(item: &impl Weighed) -> i32 {
        item.total() + item.weight()
    }

    #[granum::device]
    pub fn reversed<T: Copy, const K: usize>(values: [T; K]) -> [T; K] {
        std::array::from_fn(|i| values[K - 1 - i])
    }

    #[granum::device]
    pub fn apply(x: i32, f: impl Fn(i32) -> i32) -> i32 {
        f(x) + 1
    }

    #[granum::device]
    pub fn repeat<F>(times: i32, mut f: F)
    where
        F: FnMut(i32),
    {
        for k in 0..times {
            f(k);
        }
    }

    #[granum::device]
    pub fn divide(mut rest: i32, (by, limit): (i32, i32), quotient: &mut i32) -> i32 {
        while rest >= by {
            if *quotient == limit {
                return -1;
            }
            rest -= by;
            *quotient += 1;
        }
        rest
    }
}

#[test]
fn functions_take_values_references_and_closures() {
    agree_with_items!(0..20i32, |x| {
        let (mut quotient, mut trace) = (0, 0);
        let rest = divide(x, (3, 4), &mut quotient);
        repeat(x % 5, |k| trace = 10 * trace + k + 1);
        // One function, nested five deep, is not recursion.
        let nested = apply(x, |a| apply(a + 1, |b| apply(2 * b, |c| apply(c - a, |d| apply(d, |e| e * b)))));
        ([x, quotient, rest, trace, nested], reversed([x, 1, 2]), reversed::<f32, 2>([0.5, x as f32]))
    });
}

#[test]
fn methods_and_operators_of_a_struct_run_as_written() {
    agree_with_items!([0.0f64, 0.1, 1.0, -2.5, 1e200], |t| {
        let mut v = Vector::new(t, 0.3) + 0.7 * Vector::UNIT;
        v.turn();
        v -= -Vector { x: 0.1, y: t };
        let other = Vector::new(1.0, 5.0);
        (
            [v.x, v.y, v * other, v.abs(), Vector::abs(other), t.abs()],
            [Vector::new(t, t) == other, other != Vector::UNIT],
        )
    });
}

#[test]
fn traits_dispatch_to_impls_and_default_methods() {
    agree_with_items!(-2..3i32, |x| {
        let v = Vector::new(0.0, 3.0 * x as f64);
        [x.total(), v.total(), weigh(&x), weigh(&Both(x, Both(v, 7))), Weighed::weight(&v), <i32 as Weighed>::total(&x)]
    });
}

#[test]
fn marked_functions_stay_callable_on_the_host() {
    for x in 0..10 {
        let (mut a, mut b) = (0, 0);
        assert_eq!((marked::divide(x, (2, 3), &mut a), a), (plain::divide(x, (2, 3), &mut b), b));
        assert_eq!(marked::weigh(&marked::Both(x, 1)), plain::weigh(&plain::Both(x, 1)));
    }
}

#[granum::device]
fn horner<T: Number>(coefficients: [T; 3], x: T) -> T {
    let mut value = T::ZERO;
    for coefficient in coefficients {
        value = value * x + coefficient;
    }
    value
}

fn hypotenuses<T: Real>(q: &Queue, x: &[T]) -> Result<Vec<T>> {
    let (x, half) = (upload(q, "x", x)?, T::of(0.5));
    let kernel =
        kernel!(|[i]: [usize; 1]| horner([T::ONE, T::ZERO, T::of(0.1)], x[i]).sqrt().max(half) - (-x[i]).abs());
    Array::from_fn(q, "y", x.shape(), kernel)?.to_vec()
}

fn mixed<T: Integer>(q: &Queue, x: &[T]) -> Result<Vec<(T, f64)>> {
    let x = upload(q, "x", x)?;
    let kernel = kernel!(|[i]: [usize; 1]| {
        (x[i].wrapping_mul(x[i]) ^ horner([T::ZERO, T::of(2.9), T::ONE], x[i].min(T::of(9.0))), x[i].to_f64())
    });
    Array::from_fn(q, "y", x.shape(), kernel)?.to_vec()
}

#[test]
fn generic_kernels_compute_at_the_width_of_their_type() {
    each_device(|q| {
        let (singles, doubles) = ([0.0f32, 0.7, -3.3], [0.0f64, 0.7, -3.3]);
        assert_bits(&hypotenuses(q, &singles)?[..], &singles.map(|x| (x * x + 0.1).sqrt().max(0.5) - x.abs()));
        assert_bits(&hypotenuses(q, &doubles)?[..], &doubles.map(|x| (x * x + 0.1).sqrt().max(0.5) - x.abs()));
        let (bytes, longs) = ([0u8, 7, 200], [-5i64, 7, 1 << 40]);
        assert_eq!(mixed(q, &bytes)?, bytes.map(|x| (x.wrapping_mul(x) ^ (2 * x.min(9) + 1), x as f64)));
        assert_eq!(mixed(q, &longs)?, longs.map(|x| (x.wrapping_mul(x) ^ (2 * x.min(9) + 1), x as f64)));
        Ok(())
    });
}

#[granum::device]
trait Rule: DeviceType {
    fn apply(&self, i: usize) -> usize;
}

#[derive(DeviceType)]
struct Same;

#[derive(DeviceType)]
struct Twice;

#[granum::device]
impl Rule for Same {
    fn apply(&self, i: usize) -> usize {
        i
    }
}

#[granum::device]
impl Rule for Twice {
    fn apply(&self, i: usize) -> usize {
        2 * i
    }
}

fn sum_by(q: &Queue, rule: impl Rule) -> Result<usize> {
    q.parallel_reduce("rule", 0..10, Sum, kernel!(|i| rule.apply(i)))
}

#[test]
fn one_kernel_text_and_label_is_compiled_anew_for_each_type() {
    each_device(|q| {
        assert_eq!([sum_by(q, Same)?, sum_by(q, Twice)?, sum_by(q, Same)?], [45, 90, 45]);
        Ok(())
    });
}

#[test]
fn single_methods_of_an_impl_may_be_marked() {
    #[derive(Clone, Copy, DeviceType)]
    struct Scale(u32);

    impl Scale {
        #[granum::device]
        fn of(factor: u32) -> Self {
            Scale(factor + 1)
        }

        #[granum::device]
        fn apply(&self, value: u32) -> u32 {
            self.0 * value
        }

        fn total(&self, q: &Queue) -> granum::Result<u32> {
            q.parallel_reduce("total", 0..4, Sum, kernel!(|i| self.apply(i) + Scale::of(i).apply(100)))
        }
    }

    // A body of one line must give no warning.
    #[granum::device]
    #[rustfmt::skip]
    impl std::ops::Add for Scale {
        type Output = Scale;
        fn add(self, other: Scale) -> Scale { Scale(self.0 + other.0) }
    }

    each_device(|q| {
        assert_eq!((Scale(3) + Scale::of(1)).total(q)?, 5 * 6 + 1000);
        Ok(())
    });
}
