//! Quaternions, and the rotations that those of unit length stand for.
//!
//! The descriptions read `coords`, which either kind has for lowering. It holds `i`, `j`, `k` and then `w`.

use super::unrolled::*;
use crate::language::algebra::*;
use crate::language::overload::op;
use crate::language::standard::float::by_type;
use crate::language::standard::intrinsic::*;
use crate::language::{Number, Real};
use granum_ir::source::{Catalogue, Method};
use granum_macros::kernel_std;
use nalgebra::{Point, Point3, Quaternion, RealField, Rotation3, Unit, UnitQuaternion, Vector3, Vector4};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

/// What is known wherever a quaternion is.
pub(super) fn enter<T: Number>(catalogue: &mut Catalogue) {
    enter! { catalogue:
        Add Sub Mul AddAssign SubAssign MulAssign Neg PartialEq <Quaternion<T>> for Quaternion<T>;
        Mul Div <T> for Quaternion<T>;
        From <Vector4<T>> for Quaternion<T>;
        Mul PartialEq Default <UnitQuaternion<T>> for UnitQuaternion<T>;
    }
}

/// Likewise for one of unit length, whose class has the identity of `Held`.
pub(super) fn enter_unit<T: Number, Held>(catalogue: &mut Catalogue) {
    enter::<T>(catalogue);
    share::<op::Default, UnitQuaternion<T>, UnitQuaternion<T>, Held, Held>(catalogue, Method::Default);
}

#[kernel_std]
fn of_parts<T: Number>(w: T, [i, j, k]: [T; 3]) -> Quaternion<T> {
    Quaternion { coords: of_columns([[i, j, k, w]]) }
}

#[kernel_std]
fn conjugate_of<T: Number>(q: &Quaternion<T>) -> Quaternion<T> {
    let [i, j, k, w] = q.coords.data.0[0];
    of_parts(w, [negated(i), negated(j), negated(k)])
}

/// Hamilton's product.
#[kernel_std]
fn product<T: Number>(a: &Quaternion<T>, b: &Quaternion<T>) -> Quaternion<T> {
    let [ai, aj, ak, aw] = a.coords.data.0[0];
    let [bi, bj, bk, bw] = b.coords.data.0[0];
    let i = aw * bi + ai * bw + aj * bk - ak * bj;
    let j = aw * bj - ai * bk + aj * bw + ak * bi;
    let k = aw * bk + ai * bj - aj * bi + ak * bw;
    of_parts(aw * bw - ai * bi - aj * bj - ak * bk, [i, j, k])
}

/// The `EPSILON` of the type of `like`, which is about the least that changes one when added.
#[kernel_std]
#[native(by_type([like], |_| f32::EPSILON, |_| f64::EPSILON))]
fn epsilon_like<T: Real>(like: T) -> T {
    T::of(if const { size_of::<T>() == 4 } { f32::EPSILON as f64 } else { f64::EPSILON })
}

/// Describes an operator and its assignment, which work on the coordinates.
macro_rules! on_coordinates {
    ($(
        $name:ident $method:ident $symbol:tt, $assigning:ident $assign:ident $update:tt,
        |$right:ident: $ty:ty| $operand:expr;
    )*) => {$(
        operators! {
            [T: Number] $name<$ty> for Quaternion<T> {
                fn $method(self, $right: $ty) -> Self {
                    Quaternion { coords: self.coords $symbol $operand }
                }
            }
        }
        assignments! {
            [T: Number] $name $assigning<$ty> for Quaternion<T> {
                fn $assign(&mut self, $right: $ty) {
                    self.coords $update $operand;
                }
            }
        }
    )*};
}

on_coordinates! {
    Add add +, AddAssign add_assign +=, |right: Quaternion<T>| right.coords;
    Sub sub -, SubAssign sub_assign -=, |right: Quaternion<T>| right.coords;
    Mul mul *, MulAssign mul_assign *=, |factor: T| factor;
    Div div /, DivAssign div_assign /=, |divisor: T| divisor;
}

operators! {
    [T: Number] Mul<Quaternion<T>> for T {
        fn mul(self, right: Quaternion<T>) -> Quaternion<T> {
            Quaternion { coords: right.coords * self }
        }
    }
    [T: Number] Mul<Quaternion<T>> for Quaternion<T> {
        fn mul(self, right: Self) -> Self {
            product(&self, &right)
        }
    }
    [T: Number] Mul<UnitQuaternion<T>> for UnitQuaternion<T> {
        fn mul(self, right: Self) -> Self {
            recast(product::<T>(recast(&self), recast(&right)))
        }
    }
    [T: Number] Div<UnitQuaternion<T>> for UnitQuaternion<T> {
        fn div(self, right: Self) -> Self {
            recast(product::<T>(recast(&self), &conjugate_of(recast(&right))))
        }
    }
    [T: Real + RealField] Mul<Vector3<T>> for UnitQuaternion<T> {
        fn mul(self, right: Vector3<T>) -> Vector3<T> {
            self.transform_vector(&right)
        }
    }
    [T: Real + RealField] Mul<Unit<Vector3<T>>> for UnitQuaternion<T> {
        fn mul(self, right: Unit<Vector3<T>>) -> Unit<Vector3<T>> {
            recast(self.transform_vector(recast(&right)))
        }
    }
    [T: Real + RealField] Mul<Point3<T>> for UnitQuaternion<T> {
        fn mul(self, right: Point3<T>) -> Point3<T> {
            self.transform_point(&right)
        }
    }
}

assignments! {
    [T: Number] Mul MulAssign<Quaternion<T>> for Quaternion<T> {
        fn mul_assign(&mut self, right: Self) {
            *self = product(&*self, &right);
        }
    }
    [T: Number] Mul MulAssign<UnitQuaternion<T>> for UnitQuaternion<T> {
        fn mul_assign(&mut self, right: Self) {
            *self = recast(product::<T>(recast(&*self), recast(&right)));
        }
    }
}

#[kernel_std]
impl<T: Number> Neg for Quaternion<T> {
    fn neg(self) -> Self {
        Quaternion { coords: self.coords.map(|entry| negated(entry)) }
    }
}

shared!([T: Number] Neg Operator(Neg): Quaternion<T>, Quaternion<T> => &Quaternion<T>, &Quaternion<T>);

#[kernel_std]
impl<T: Number> PartialEq for Quaternion<T> {
    fn eq(&self, other: &Self) -> bool {
        self.coords == other.coords
    }
}

// A quaternion and its negative are the same rotation.
#[kernel_std]
impl<T: Number> PartialEq for UnitQuaternion<T> {
    fn eq(&self, other: &Self) -> bool {
        self.coords == other.coords || self.coords == other.coords.map(|entry| negated(entry))
    }
}

#[kernel_std]
impl<T: Number> Default for UnitQuaternion<T> {
    fn default() -> Self {
        recast(of_parts(T::ONE, [T::ZERO; 3]))
    }
}

#[kernel_std]
impl<T: Number> From<Vector4<T>> for Quaternion<T> {
    fn from(coords: Vector4<T>) -> Self {
        Quaternion { coords }
    }
}

#[kernel_std]
impl<T: Real + RealField> QuaternionTwins<T> for Quaternion<T> {
    fn new(w: T, i: T, j: T, k: T) -> Self {
        of_parts(w, [i, j, k])
    }

    fn identity() -> Self {
        of_parts(T::ONE, [T::ZERO; 3])
    }

    fn from_parts(scalar: T, vector: Vector3<T>) -> Self {
        of_parts(scalar, vector.data.0[0])
    }

    fn from_imag(vector: Vector3<T>) -> Self {
        Self::from_parts(T::ZERO, vector)
    }

    fn scalar(&self) -> T {
        self.w
    }

    fn imag(&self) -> Vector3<T> {
        Vector3::new(self.i, self.j, self.k)
    }

    fn conjugate(&self) -> Self {
        conjugate_of(self)
    }

    fn dot(&self, other: &Self) -> T {
        self.coords.dot(&other.coords)
    }

    fn norm_squared(&self) -> T {
        self.coords.norm_squared()
    }

    fn norm(&self) -> T {
        self.coords.norm()
    }

    fn magnitude(&self) -> T {
        self.coords.norm()
    }

    fn normalize(&self) -> Self {
        Quaternion { coords: self.coords.normalize() }
    }

    fn try_inverse(&self) -> Option<Self> {
        let square = self.norm_squared();
        if square >= epsilon_like(square) { Some(self.conjugate() / square) } else { None }
    }

    fn lerp(&self, other: &Self, t: T) -> Self {
        *self * (T::ONE - t) + *other * t
    }
}

#[kernel_std]
impl<T: Real + RealField> UnitQuaternionTwins<T> for UnitQuaternion<T> {
    fn identity() -> Self {
        recast(Quaternion::<T>::identity())
    }

    fn from_quaternion(quaternion: Quaternion<T>) -> Self {
        recast(quaternion.normalize())
    }

    fn quaternion(&self) -> &Quaternion<T> {
        recast(self)
    }

    fn conjugate(&self) -> Self {
        recast(conjugate_of(self.quaternion()))
    }

    fn inverse(&self) -> Self {
        self.conjugate()
    }

    fn nlerp(&self, other: &Self, t: T) -> Self {
        Self::from_quaternion(self.quaternion().lerp(other.quaternion(), t))
    }

    fn axis(&self) -> Option<Unit<Vector3<T>>> {
        let vector = self.quaternion().imag();
        Unit::try_new(if self.w >= T::ZERO { vector } else { -vector }, T::ZERO)
    }

    fn transform_vector(&self, vector: &Vector3<T>) -> Vector3<T> {
        let axis = self.quaternion().imag();
        let turn = axis.cross(vector) * T::of(2.0);
        turn * self.w + axis.cross(&turn) + *vector
    }

    fn inverse_transform_vector(&self, vector: &Vector3<T>) -> Vector3<T> {
        self.inverse().transform_vector(vector)
    }

    fn transform_point(&self, point: &Point3<T>) -> Point3<T> {
        Point { coords: self.transform_vector(&point.coords) }
    }

    fn to_rotation_matrix(self) -> Rotation3<T> {
        let [i, j, k, w] = self.coords.data.0[0];
        let twice = |a: T, b: T| a * b * T::of(2.0);
        recast(of_columns([
            [w * w + i * i - j * j - k * k, twice(w, k) + twice(i, j), twice(i, k) - twice(w, j)],
            [twice(i, j) - twice(w, k), w * w - i * i + j * j - k * k, twice(w, i) + twice(j, k)],
            [twice(w, j) + twice(i, k), twice(j, k) - twice(w, i), w * w - i * i - j * j + k * k],
        ]))
    }

    #[portable]
    fn angle(&self) -> T {
        self.quaternion().imag().norm().atan2(self.w.abs()) * T::of(2.0)
    }

    #[portable]
    fn from_axis_angle(axis: &Unit<Vector3<T>>, angle: T) -> Self {
        let (sine, cosine) = (angle * T::of(0.5)).sin_cos();
        Self::new_unchecked(Quaternion::from_parts(cosine, axis.into_inner() * sine))
    }

    #[portable]
    fn from_scaled_axis(scaled_axis: Vector3<T>) -> Self {
        let half = scaled_axis * T::of(0.5);
        let square = half.norm_squared();
        if square <= epsilon_like(square) * epsilon_like(square) {
            return Self::new_unchecked(Quaternion::from_parts(T::ONE, half.map(|part| carry(T::ZERO, part))));
        }
        let angle = square.sqrt();
        Self::new_unchecked(Quaternion::from_parts(angle.cos(), half * (angle.sin() / angle)))
    }

    #[portable]
    fn from_euler_angles(roll: T, pitch: T, yaw: T) -> Self {
        let (sr, cr) = (roll * T::of(0.5)).sin_cos();
        let (sp, cp) = (pitch * T::of(0.5)).sin_cos();
        let (sy, cy) = (yaw * T::of(0.5)).sin_cos();
        Self::new_unchecked(Quaternion::new(
            cr * cp * cy + sr * sp * sy,
            sr * cp * cy - cr * sp * sy,
            cr * sp * cy + sr * cp * sy,
            cr * cp * sy - sr * sp * cy,
        ))
    }
}
