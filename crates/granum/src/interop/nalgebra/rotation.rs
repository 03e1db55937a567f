//! Rotations by angles. They call elementary functions, so the native copy runs these bodies too.

use crate::language::Real;
use crate::language::standard::intrinsic::*;
use granum_macros::kernel_std;
use nalgebra::{Matrix2, Matrix3, RealField, Rotation2, Rotation3, Unit, Vector3};

#[kernel_std(portable)]
impl<T: Real + RealField> Rotation2Twins<T> for Rotation2<T> {
    fn new(angle: T) -> Self {
        let (sin, cos) = angle.sin_cos();
        Self::from_matrix_unchecked(Matrix2::new(cos, -sin, sin, cos))
    }

    fn angle(&self) -> T {
        self[(1, 0)].atan2(self[(0, 0)])
    }
}

#[kernel_std(portable)]
impl<T: Real + RealField> Rotation3Twins<T> for Rotation3<T> {
    fn new(scaled_axis: Vector3<T>) -> Self {
        let (axis, angle) = Unit::new_and_get(scaled_axis);
        if is_differentiated() && angle == T::ZERO {
            return Self::from_matrix_unchecked(Matrix3::identity() + scaled_axis.cross_matrix());
        }
        Self::from_axis_angle(&axis, angle)
    }

    fn from_scaled_axis(scaled_axis: Vector3<T>) -> Self {
        Self::new(scaled_axis)
    }

    // Rodrigues' formula. Without an angle the axis may be NaN.
    fn from_axis_angle(axis: &Unit<Vector3<T>>, angle: T) -> Self {
        let (sin, cos) = angle.sin_cos();
        let axis = axis.into_inner();
        let matrix = Matrix3::identity() * cos + axis.cross_matrix() * sin + axis * axis.transpose() * (T::ONE - cos);
        let identity = Matrix3::identity().zip_map(&matrix, |entry, general| carry(entry, general));
        Self::from_matrix_unchecked(if angle == T::ZERO { identity } else { matrix })
    }

    fn from_euler_angles(roll: T, pitch: T, yaw: T) -> Self {
        Self::from_axis_angle(&Vector3::z_axis(), yaw)
            * Self::from_axis_angle(&Vector3::y_axis(), pitch)
            * Self::from_axis_angle(&Vector3::x_axis(), roll)
    }
}
