//! Small matrices within a kernel.

use super::plain::{C64, Plain, assert_same_everywhere};
use crate::support::*;
use granum::{ErrorKind, Result, device, prelude::*};
use granum_numerics::Scalar;
use granum_numerics::dense::small::{self, Cause, Failure, Matrix, MatrixMut, Thread, Unrolled, Workers};
use std::array;

pub const LU: usize = 0;
pub const CHOLESKY: usize = 1;
pub const QR: usize = 2;
pub const EIGH: usize = 3;

/// Factors `a`, and solves for `b` or puts the eigenvectors there.
#[device]
fn work<T: Scalar, const METHOD: usize>(
    by: impl Workers,
    a: &mut impl MatrixMut<Entry = T>,
    b: &mut impl MatrixMut<Entry = T>,
    pivots: &mut impl MatrixMut<Entry = u32>,
    tau: &mut impl MatrixMut<Entry = T>,
    values: &mut impl MatrixMut<Entry = T::Real>,
) -> std::result::Result<(), Failure> {
    if METHOD == LU {
        small::lu(by, a, pivots)?;
        small::lu_solve(by, b, a, pivots)
    } else if METHOD == CHOLESKY {
        small::cholesky(by, a)?;
        small::cholesky_solve(by, b, a)
    } else if METHOD == QR {
        small::qr(by, a, tau)?;
        small::least_squares(by, b, a, tau)
    } else {
        small::eigh(by, values, b, a)
    }
}

#[derive(Debug, PartialEq)]
pub struct Outputs<T: Scalar> {
    pub a: Plain<T>,
    pub b: Plain<T>,
    pub values: Vec<T::Real>,
    pub failure: Option<Failure>,
}

/// `launch` gets `a`, `b`, the eigenvalues and the failure.
fn run<T: Scalar>(
    q: &Queue,
    a: &Plain<T>,
    b: &Plain<T>,
    launch: impl FnOnce([&mut Array<T, 2>; 2], &mut Array<T::Real, 1>, &mut View<Option<Failure>, 1>) -> Result<()>,
) -> Result<Outputs<T>> {
    let mut a = Array::from_slice(q, "a", a.shape, &a.entries)?;
    let mut b = Array::from_slice(q, "b", b.shape, &b.entries)?;
    let mut values = Array::zeros(q, "values", [a.extent(1)])?;
    let mut failure = line(q, &[None])?;
    launch([&mut a, &mut b], &mut values, &mut failure)?;
    Ok(Outputs { a: Plain::of(&a)?, b: Plain::of(&b)?, values: values.to_vec()?, failure: failure.to_vec()?[0] })
}

pub fn by_team<T: Scalar, const METHOD: usize>(q: &Queue, a: &Plain<T>, b: &Plain<T>) -> Result<Outputs<T>> {
    run(q, a, b, |[a, b], values, failure| {
        let n = a.extent(1);
        let kernel = kernel!(|team: Team| {
            let mut pivots = team.scratch::<u32, 1>([n]);
            let mut tau = team.scratch::<T, 1>([n]);
            let outcome = work::<T, METHOD>(team, a, b, &mut pivots, &mut tau, values);
            team.single(|| failure[0] = outcome.err());
        });
        q.parallel_for("team", Teams::new(1).size(3), kernel)
    })
}

#[device]
fn copy<T: Scalar>(to: &mut impl MatrixMut<Entry = T>, from: &impl Matrix<Entry = T>) {
    Unrolled::<3>.share_block(0..3, 0..from.columns(), |i, j| to.put(i, j, from.at(i, j)));
}

pub fn in_registers<const METHOD: usize>(q: &Queue, a: &Plain<f64>, b: &Plain<f64>) -> Result<Outputs<f64>> {
    run(q, a, b, |[a, b], values, failure| {
        let kernel = kernel!(|index: usize| {
            let mut own_a: [[f64; 3]; 3] = array::from_fn(|i| array::from_fn(|j| a[[i, j]]));
            let mut own_b: [[f64; 3]; 3] = array::from_fn(|i| array::from_fn(|j| b[[i, j]]));
            let mut own_values = [0.0; 3];
            let outcome = work::<f64, METHOD>(
                Unrolled::<3>,
                &mut own_a,
                &mut own_b,
                &mut [0u32; 3],
                &mut [0.0; 3],
                &mut own_values,
            );
            failure[index] = outcome.err();
            copy(a, &own_a);
            copy(b, &own_b);
            copy(values, &own_values);
        });
        q.parallel_for("registers", 0..1usize, kernel)
    })
}

/// Positive definite, with NaN above the diagonal.
pub fn definite<T: Scalar>(n: usize) -> (Plain<T>, Plain<T>) {
    let root = Plain::<T>::random(1, [n + 2, n]);
    let whole = root.adjoint().times(&root);
    let half = whole.map(|i, j, value| if i < j { T::from_f64(f64::NAN) } else { value });
    (whole, half)
}

fn assert_eigen<T: Scalar>(a: &Plain<T>, found: &Outputs<T>) {
    let vectors = &found.b;
    assert_eq!(found.failure, None);
    assert!(found.values.is_sorted());
    a.times(vectors).assert_near(&vectors.map(|_, j, entry| entry.scaled(found.values[j])));
    vectors.adjoint().times(vectors).assert_near(&Plain::identity(a.shape[0]));
}

#[test]
fn a_team_solves_complex_problems() {
    assert_same_everywhere(|q| {
        let mut results = vec![];
        for n in [1, 6] {
            let a = Plain::<C64>::random(1, [n, n]);
            let b = Plain::random(2, [n, n]);
            let lu = by_team::<_, LU>(q, &a, &b)?;
            a.times(&lu.b).assert_near(&b);

            let (whole, half) = definite::<C64>(n);
            let cholesky = by_team::<_, CHOLESKY>(q, &half, &b)?;
            whole.times(&cholesky.b).assert_near(&b);
            let eigh = by_team::<_, EIGH>(q, &half, &b)?;
            assert_eigen(&whole, &eigh);

            // The squares of these entries underflow. The solution satisfies the normal equations.
            let tall = Plain::<C64>::random(3, [n + 3, n]);
            let b = Plain::random(4, [n + 3, 2]);
            let qr = by_team::<_, QR>(q, &tall.map(|_, _, entry| entry * 1e-200), &b)?;
            let x = Plain::from_fn([n, 2], |i, j| qr.b.at(i, j) * 1e-200);
            tall.adjoint().times(&tall).times(&x).assert_near(&tall.adjoint().times(&b));
            assert_eq!([lu.failure, cholesky.failure, qr.failure], [None; 3]);
            results.push((lu, cholesky.b, eigh, qr));
        }
        Ok(results)
    });
}

#[test]
fn registers_give_the_bits_of_a_team() {
    let serial = Queue::new(&"serial".parse().unwrap()).unwrap();
    let a = Plain::random(5, [3, 3]);
    let b = Plain::random(2, [3, 3]);
    let (symmetric, _) = definite(3);
    each_device(|q| {
        assert_eq!(in_registers::<LU>(q, &a, &b)?, by_team::<_, LU>(&serial, &a, &b)?);
        assert_eq!(in_registers::<QR>(q, &a, &b)?, by_team::<_, QR>(&serial, &a, &b)?);
        assert_eq!(in_registers::<CHOLESKY>(q, &symmetric, &b)?, by_team::<_, CHOLESKY>(&serial, &symmetric, &b)?);
        assert_eq!(in_registers::<EIGH>(q, &symmetric, &b)?, by_team::<_, EIGH>(&serial, &symmetric, &b)?);
        Ok(())
    });
}

#[test]
fn a_failure_says_which_and_where() {
    let dependent = Plain::from_fn([3, 3], |i, j| 0.1 * (1 + i + j) as f64);
    let poisoned = Plain::identity(3).map(|i, j, entry| if (i, j) == (2, 1) { f64::NAN } else { entry });
    let b = Plain::random(2, [3, 3]);
    let failure = |cause, index| Some(Failure { cause, index });
    each_device(|q| {
        assert_eq!(in_registers::<LU>(q, &dependent, &b)?.failure, failure(Cause::Singular, 2));
        assert_eq!(in_registers::<QR>(q, &dependent, &b)?.failure, failure(Cause::Singular, 2));
        assert_eq!(in_registers::<CHOLESKY>(q, &dependent, &b)?.failure, failure(Cause::NotPositiveDefinite, 1));
        assert_eq!(in_registers::<LU>(q, &poisoned, &b)?.failure, failure(Cause::NotFinite, 1));
        assert_eq!(in_registers::<LU>(q, &b, &poisoned)?.failure, failure(Cause::NotFinite, 1));
        assert_eq!(in_registers::<QR>(q, &poisoned, &b)?.failure, failure(Cause::NotFinite, 1));
        assert_eq!(in_registers::<EIGH>(q, &poisoned, &b)?.failure, failure(Cause::NotFinite, 1));
        assert_eq!(in_registers::<CHOLESKY>(q, &poisoned, &b)?.failure, failure(Cause::NotFinite, 2));
        Ok(())
    });
}

/// The host can call the routines too, which compiles no kernel.
#[test]
fn eigenvalues_may_be_repeated_zero_huge_or_graded() {
    let eigen = |a: &Plain<f64>| {
        let mut own: [[f64; 7]; 7] = array::from_fn(|i| array::from_fn(|j| a.at(i, j)));
        let mut vectors = [[0.0; 7]; 7];
        let mut values = [0.0; 7];
        let failure = small::eigh(Thread, &mut values, &mut vectors, &mut own).err();
        let b = Plain::from_fn([7, 7], |i, j| vectors[i][j]);
        let found = Outputs { a: a.clone(), b, values: values.to_vec(), failure };
        assert_eigen(a, &found);
        values
    };
    for scale in [0.0, 1.0, 1e-300, 1e300] {
        eigen(&Plain::from_fn([7, 7], |_, _| scale));
        eigen(&Plain::from_fn([7, 7], |i, j| if i.abs_diff(j) == 1 { scale } else { 0.0 }));
    }
    // The determinant is the product of the eigenvalues, down to the smallest.
    let grade = |i: usize| 1e-10f64.powi(i as i32 - 3);
    let graded = Plain::from_fn([7, 7], |i, j| grade(i) * grade(j) * if i == j { 2.0 } else { 1.0 });
    assert_close(&[eigen(&graded).iter().product::<f64>()], &[8.0], 1e-13);
}

#[test]
fn a_thread_works_on_views() {
    let a = Plain::<f32>::random(1, [5, 3]);
    let gram = a.transposed().times(&a);
    each_device(|q| {
        let input = Array::from_slice(q, "input", [5, 3], &a.entries)?;
        let mut copies = Array::from_slice(q, "copies", [2, 5, 3], &a.entries.repeat(2))?;
        let mut results = Array::<f32, 3>::zeros(q, "results", [2, 3, 3])?;
        let mut traces = Array::<f32, 1>::zeros(q, "traces", [2])?;
        let kernel = kernel!(|m: usize| {
            let mut factors = copies.slice_mut((m, .., ..));
            let mut tau = [0.0f32; 3];
            small::qr(Thread, &mut factors, &mut tau).unwrap();
            // Q comes from the identity, and R from Q. The result is R⁻¹ R RᵀR, which is the Gram matrix.
            let mut basis: [[f32; 3]; 5] = array::from_fn(|i| array::from_fn(|j| f32::from(i == j)));
            small::apply_q(Thread, &mut basis, &factors, &tau);
            let mut r = [[0.0f32; 3]; 3];
            small::adjoint_product(Thread, &mut r, &basis, &input);
            let mut square = [[0.0f32; 3]; 3];
            small::adjoint_product(Thread, &mut square, &r, &r);
            let mut result = results.slice_mut((m, .., ..));
            small::product(Thread, &mut result, &r, &square);
            small::solve_upper(Thread, &mut result, &factors.slice((..3, ..))).unwrap();
            let mut values = [0.0f32; 3];
            small::eigvalsh(Thread, &mut values, &mut square).unwrap();
            traces[m] = values[0] + values[1] + values[2];
        });
        q.parallel_for("views", 0..2usize, kernel)?;
        assert_close(&results.to_vec()?, &gram.entries.repeat(2), 1e-5);
        assert_close(&traces.to_vec()?, &[(0..3).map(|i| gram.at(i, i)).sum(); 2], 1e-5);
        Ok(())
    });
}

#[test]
fn gemm_and_a_lower_solve_undo_each_other() {
    let l = [[2.0, 0.0], [1.0, 4.0]];
    let mut b = [8.0, 4.0];
    small::gemm(Thread, &mut b, 3.0, &l, &[1.0, -1.0], 0.5);
    assert_eq!(b, [10.0, -7.0]);
    assert_eq!(small::solve_lower(Thread, &mut b, &l), Ok(()));
    assert_eq!(b, [5.0, -3.0]);
}

#[test]
fn a_wrong_shape_is_a_fault() {
    each_device(|q| {
        let outputs = by_team::<C64, CHOLESKY>(q, &Plain::random(1, [6, 5]), &Plain::random(1, [6, 6]));
        assert_error(outputs, ErrorKind::Fault, &["is 6 x 5, but must be 6 x 6"]);
        Ok(())
    });
}

#[test]
fn a_bare_view_is_a_matrix() {
    each_device(|q| {
        let a = Array::from_slice(q, "a", [2, 2], &[1.0, 2.0, 3.0, 4.0])?;
        let mut c = Array::<f64, 2>::zeros(q, "c", [2, 2])?;
        let factor: &View<f64, 2> = &a;
        let target: &mut View<f64, 2> = &mut c;
        q.parallel_for("square", 0..1, kernel!(|_: usize| small::product(Thread, target, factor, factor)))?;
        assert_eq!(c.to_vec()?, [7.0, 10.0, 15.0, 22.0]);
        Ok(())
    });
}
