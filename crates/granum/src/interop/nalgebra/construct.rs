//! The functions that make vectors and matrices.

use super::unrolled::*;
use crate::language::Number;
use crate::language::standard::intrinsic::*;
use granum_macros::kernel_std;
use nalgebra::{SMatrix, SVector, Unit};
use num_traits::{One, Zero};

#[kernel_std]
impl<T: Number, const R: usize, const C: usize> MatrixConstructorTwins<T, R, C> for SMatrix<T, R, C> {
    fn zeros() -> Self
    where
        T: Zero,
    {
        build(|_, _| T::ZERO)
    }

    fn identity() -> Self
    where
        T: Zero + One,
    {
        unit_matrix()
    }

    fn repeat(value: T) -> Self {
        build(|_, _| value)
    }

    fn from_element(value: T) -> Self {
        build(|_, _| value)
    }

    fn from_diagonal_element(value: T) -> Self
    where
        T: Zero + One,
    {
        build(|row, column| if row == column { value } else { T::ZERO })
    }

    fn from_fn(entry: impl FnMut(usize, usize) -> T) -> Self {
        build(entry)
    }

    // These four run their own bodies natively, for one message on every device.
    #[portable]
    fn from_columns(columns: &[SVector<T, R>]) -> Self {
        assert!(columns.len() == C, "`from_columns` needs {} columns, and got {}", C, columns.len());
        Self::from_fn(|row, column| columns[column].data.0[0][row])
    }

    #[portable]
    fn from_rows(rows: &[SMatrix<T, 1, C>]) -> Self {
        assert!(rows.len() == R, "`from_rows` needs {} rows, and got {}", R, rows.len());
        Self::from_fn(|row, column| rows[row].data.0[column][0])
    }

    #[portable]
    fn from_column_slice(entries: &[T]) -> Self {
        assert!(entries.len() == R * C, "`from_column_slice` needs {} entries, and got {}", R * C, entries.len());
        Self::from_fn(|row, column| entries[column * R + row])
    }

    #[portable]
    fn from_row_slice(entries: &[T]) -> Self {
        assert!(entries.len() == R * C, "`from_row_slice` needs {} entries, and got {}", R * C, entries.len());
        Self::from_fn(|row, column| entries[row * C + column])
    }
}

#[kernel_std]
impl<T: Number + Zero, const N: usize> SquareConstructorTwins<T, N> for SMatrix<T, N, N> {
    fn from_diagonal(diagonal: &SVector<T, N>) -> Self {
        build(|row, column| if row == column { at(diagonal, row, 0) } else { T::ZERO })
    }
}

/// The vectors along the axes. rustc checks at the call that the vector has the axis.
macro_rules! axes {
    ($($plain:ident $unit:ident $axis:literal),*) => {
        #[kernel_std(portable)]
        impl<T: Number, const D: usize> AxisTwins<T, D> for SVector<T, D> {$(
            fn $plain() -> Self {
                Self::from_fn(|row, _| if row == $axis { T::ONE } else { T::ZERO })
            }

            #[native(Unit::new_unchecked(Self::from_fn(|row, _| if row == $axis { T::ONE } else { T::ZERO })))]
            fn $unit() -> Unit<Self> {
                recast(Self::$plain())
            }
        )*}
    };
}
axes!(x x_axis 0, y y_axis 1, z z_axis 2, w w_axis 3);

/// `new`, which takes the entries row by row. Each shape has a trait, since the numbers of arguments differ.
macro_rules! shapes {
    ($($twins:ident $rows:literal $columns:literal: $([$($entry:ident)*])*;)*) => {$(
        #[kernel_std]
        impl<T: Number> $twins<T> for SMatrix<T, $rows, $columns> {
            fn new($($($entry: T),*),*) -> Self {
                let rows = [$([$($entry),*]),*];
                build(|row, column| rows[row][column])
            }
        }
    )*};
}

shapes! {
    Vector1Twins 1 1: [x];
    Vector2Twins 2 1: [x] [y];
    Vector3Twins 3 1: [x] [y] [z];
    Vector4Twins 4 1: [x] [y] [z] [w];
    Vector5Twins 5 1: [x] [y] [z] [w] [a];
    Vector6Twins 6 1: [x] [y] [z] [w] [a] [b];
    RowVector2Twins 1 2: [x y];
    RowVector3Twins 1 3: [x y z];
    RowVector4Twins 1 4: [x y z w];
    Matrix2Twins 2 2: [m11 m12] [m21 m22];
    Matrix2x3Twins 2 3: [m11 m12 m13] [m21 m22 m23];
    Matrix2x4Twins 2 4: [m11 m12 m13 m14] [m21 m22 m23 m24];
    Matrix3x2Twins 3 2: [m11 m12] [m21 m22] [m31 m32];
    Matrix3Twins 3 3: [m11 m12 m13] [m21 m22 m23] [m31 m32 m33];
    Matrix3x4Twins 3 4: [m11 m12 m13 m14] [m21 m22 m23 m24] [m31 m32 m33 m34];
    Matrix4x2Twins 4 2: [m11 m12] [m21 m22] [m31 m32] [m41 m42];
    Matrix4x3Twins 4 3: [m11 m12 m13] [m21 m22 m23] [m31 m32 m33] [m41 m42 m43];
    Matrix4Twins 4 4: [m11 m12 m13 m14] [m21 m22 m23 m24] [m31 m32 m33 m34] [m41 m42 m43 m44];
}
