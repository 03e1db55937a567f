//! Products and batches of solves on a tape.

use crate::derivatives::assert_derivatives;
use crate::support::*;
use granum::{Tape, prelude::*};
use granum_numerics::Complex;
use granum_numerics::dense::small::{self, Thread};
use granum_numerics::dense::{batch, gemm_kernel, gemv};

type C64 = Complex<f64>;

const SYSTEMS: usize = 2;
const ORDER: usize = 3;

/// The row-major product of matrices that have `inner` columns and rows.
fn plain_product(a: &[f64], b: &[f64], inner: usize) -> Vec<f64> {
    let columns = b.len() / inner;
    let entry = |row: &[f64], column: usize| (0..inner).map(|k| row[k] * b[k * columns + column]).sum();
    a.chunks(inner).flat_map(|row| (0..columns).map(move |column| entry(row, column))).collect()
}

#[test]
fn products_have_derivatives_by_both_factors() {
    each_device(|q| {
        let left = random::<f64>(1, 3 * 5);
        let right = random::<f64>(2, 5 * 2);
        let a = Array::from_slice(q, "a", [3, 5], &left)?;
        let b = Array::from_slice(q, "b", [5, 2], &right)?;
        let mut c = Array::zeros(q, "c", [3, 2])?;
        let mut tape = Tape::new(q);
        gemm_kernel(&mut tape, &mut c, 1.0, &a, &b, 0.0)?;
        assert_derivatives(&tape, &c, (&a, &left), |a| plain_product(a, &right, 5))?;
        assert_derivatives(&tape, &c, (&b, &right), |b| plain_product(&left, b, 5))?;

        let x = line(q, &right[..5])?;
        let mut y = Array::zeros(q, "y", [3])?;
        gemv(&mut tape, &mut y, 1.0, &a, &x, 0.0)?;
        assert_derivatives(&tape, &y, (&x, &right[..5]), |x| plain_product(&left, x, 5))
    });
}

/// Gauss and Seidel's method. `entry` takes a system, a row and a column, and `b` has the shape `[SYSTEMS, ORDER, sides]`.
fn plain_solutions(entry: impl Fn(usize, usize, usize) -> C64, b: &[C64]) -> Vec<C64> {
    let sides = b.len() / (SYSTEMS * ORDER);
    let mut x = vec![C64::ZERO; b.len()];
    for at in (0..b.len()).cycle().take(100 * b.len()) {
        let [m, i, side] = [at / sides / ORDER, at / sides % ORDER, at % sides];
        let product: C64 = (0..ORDER).map(|j| entry(m, i, j) * x[(m * ORDER + j) * sides + side]).sum();
        x[at] += (b[at] - product) / entry(m, i, i);
    }
    x
}

#[test]
fn full_systems_have_derivatives_by_the_matrices_and_the_sides() {
    each_device(|q| {
        let mut entries = random::<C64>(1, SYSTEMS * ORDER * ORDER);
        (0..SYSTEMS * ORDER).for_each(|row| entries[row * ORDER + row % ORDER] += 5.0);
        let sides = random::<C64>(2, SYSTEMS * ORDER * 2);
        let a = Array::from_slice(q, "a", [SYSTEMS, ORDER, ORDER], &entries)?;
        let b = Array::from_slice(q, "b", [SYSTEMS, ORDER, 2], &sides)?;
        let mut x = Array::zeros(q, "x", b.shape())?;
        let mut tape = Tape::new(q);
        batch::solve_on(&mut tape, &mut x, &a, &b)?;
        let plain = |a: &[C64], b: &[C64]| plain_solutions(|m, i, j| a[(m * ORDER + i) * ORDER + j], b);
        assert_derivatives(&tape, &x, (&a, &entries), |a| plain(a, &sides))?;
        assert_derivatives(&tape, &x, (&b, &sides), |b| plain(&entries, b))
    });
}

#[test]
fn tridiagonal_systems_have_derivatives_by_each_band_and_the_sides() {
    each_device(|q| {
        // The rows of one array are the three bands and the sides, so their gradients also have to be added up.
        let mut start = random::<C64>(1, SYSTEMS * 4 * ORDER);
        start.chunks_mut(ORDER).skip(1).step_by(4).flatten().for_each(|diagonal| *diagonal += 5.0);
        let all = Array::from_slice(q, "all", [4 * SYSTEMS, ORDER], &start)?;
        let row = |first: usize, len: usize| all.slice(((first..4 * SYSTEMS).step_by(4), ..len));
        let mut x = Array::zeros(q, "x", [SYSTEMS, ORDER])?;
        let mut tape = Tape::new(q);
        let [below, diagonal, above, b] = [row(0, ORDER - 1), row(1, ORDER), row(2, ORDER - 1), row(3, ORDER)];
        batch::tridiagonal_solve_on(&mut tape, &mut x, &below, &diagonal, &above, &b)?;
        assert_derivatives(&tape, &x, (&all, &start), |all| {
            let entry = |m: usize, i: usize, j: usize| match i.abs_diff(j) {
                0 | 1 => all[(4 * m + 1 + j - i) * ORDER + i.min(j)],
                _ => C64::ZERO,
            };
            plain_solutions(entry, &Vec::from_iter(all.chunks(ORDER).skip(3).step_by(4).flatten().copied()))
        })
    });
}

/// Equal diagonal entries and a factor of one are special cases of the routines.
#[test]
fn eigenvalues_have_derivatives_and_eigenvectors_are_refused() {
    each_device(|q| {
        let start = [2.0, 1.0, 2.0, 1.0];
        let x = Array::from_slice(q, "x", [4], &start)?;
        let mut y = Array::<f64, 1>::zeros(q, "y", [2])?;
        let mut direction = Array::<f64, 1>::zeros(q, "direction", [2])?;
        let mut tape = Tape::new(q);
        let spectrum = kernel!(|_: usize| {
            let mut a = [[0.0; 2]; 2];
            let mut values = [0.0; 2];
            let mut vectors = [[0.0; 2]; 2];
            small::gemm(Thread, &mut a, x[3], &[[x[0], x[1]], [x[1], x[2]]], &[[1.0, 0.0], [0.0, 1.0]], 0.0);
            small::eigh(Thread, &mut values, &mut vectors, &mut a).unwrap();
            (y[0], y[1], direction[0]) = (values[0], values[1], vectors[0][0]);
        });
        tape.parallel_for("spectrum", 0..1, spectrum)?;
        let plain = |x: &[f64]| {
            [-1.0, 1.0].map(|side| x[3] * (0.5 * (x[0] + x[2]) + side * (0.5 * (x[0] - x[2])).hypot(x[1]))).to_vec()
        };
        assert_derivatives(&tape, &y, (&x, &start), plain)?;
        let error = tape.backward_from(&direction, &y)?.of(&x).map(drop).unwrap_err();
        assert!(error.to_string().contains("says that it has no derivative"), "{error}");
        Ok(())
    });
}
