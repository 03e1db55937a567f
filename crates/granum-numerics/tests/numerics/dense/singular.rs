//! Singular systems must fail although their pivots look sound, and badly scaled ones must not.

use super::batch::tridiagonal;
use super::plain::{Plain, assert_same_everywhere};
use super::small::{CHOLESKY, LU, QR, by_team, in_registers};
use crate::support::*;
use fastrand::Rng;
use granum::{ErrorKind, Result, prelude::*};
use granum_numerics::dense::batch;
use granum_numerics::dense::small::{self, Cause, Failure, Thread};
use std::array::from_fn;

type Square<const N: usize> = [[f64; N]; N];

/// On the host, which compiles no kernel.
fn solve<const N: usize>(method: usize, mut a: Square<N>, mut x: [f64; N]) -> std::result::Result<[f64; N], Failure> {
    let mut pivots = [0; N];
    let mut tau = [0.0; N];
    match method {
        LU => small::lu(Thread, &mut a, &mut pivots).and_then(|()| small::lu_solve(Thread, &mut x, &a, &pivots)),
        QR => small::qr(Thread, &mut a, &mut tau).and_then(|()| small::least_squares(Thread, &mut x, &a, &tau)),
        _ => small::cholesky(Thread, &mut a).and_then(|()| small::cholesky_solve(Thread, &mut x, &a)),
    }
    .map(|()| x)
}

fn gram<const N: usize>(a: Square<N>) -> Square<N> {
    from_fn(|i| from_fn(|j| (0..N).map(|k| a[i][k] * a[j][k]).sum()))
}

/// One row is the sum of two others, so no side of ones is consistent.
fn refuses_dependent_rows<const N: usize>(trials: usize) {
    let mut rng = Rng::with_seed(N as u64);
    for trial in 0..trials {
        let limit = [1, 9, 999][trial % 3];
        let mut a: Square<N> = from_fn(|_| from_fn(|_| rng.i32(-limit..=limit).into()));
        a[N - 1] = from_fn(|j| a[0][j] + a[1][j]);
        rng.shuffle(&mut a);
        let scales: [f64; N] = from_fn(|_| 2f64.powi(rng.i32(0..100)));
        let scaled = a.map(|row| from_fn(|j| row[j] * scales[j]));
        for (method, a) in [(LU, a), (LU, scaled), (QR, a), (CHOLESKY, gram(a))] {
            let solved = solve(method, a, [1.0; N]);
            assert!(solved.is_err_and(|failure| failure.cause != Cause::NotFinite), "{method}: {a:?} gives {solved:?}");
        }
    }
}

#[test]
fn no_inconsistent_system_of_integers_is_solved() {
    refuses_dependent_rows::<3>(4000);
    refuses_dependent_rows::<5>(2000);
    refuses_dependent_rows::<12>(300);
}

#[test]
fn bad_scaling_is_no_failure() {
    const N: usize = 5;
    let mut rng = Rng::with_seed(1);
    for _ in 0..1000 {
        let a: Square<N> = from_fn(|i| from_fn(|j| rng.f64() - 0.5 + if i == j { 3.0 } else { 0.0 }));
        let [rows, columns]: [[f64; N]; 2] = from_fn(|_| from_fn(|_| 10f64.powi(rng.i32(-40..40))));
        let cases = [(LU, a, rows), (QR, a, [1.0; N]), (CHOLESKY, gram(a), columns)];
        for (method, a, rows) in cases {
            let scaled = from_fn(|i| from_fn(|j| rows[i] * a[i][j] * columns[j]));
            let x = solve(method, scaled, [1.0; N]).unwrap();
            let expected = solve(method, a, rows.map(f64::recip)).unwrap();
            assert_close(&from_fn::<_, N, _>(|j| x[j] * columns[j]), &expected, 1e-7);
            assert_eq!(solve(method, scaled, [0.0; N]), Ok([0.0; N]));
        }
    }
}

#[test]
fn a_hilbert_matrix_passes_while_its_residual_is_small() {
    let hilbert: Square<10> = from_fn(|i| from_fn(|j| 1.0 / (1 + i + j) as f64));
    let b = from_fn(|i| if i % 2 == 0 { 1.0 } else { -1.0 });
    for method in [LU, QR, CHOLESKY] {
        let x = solve(method, hilbert, b).unwrap();
        assert_close(&hilbert.map(|row| (0..10).map(|j| row[j] * x[j]).sum()), &b, 1e-3);
    }
}

const SINGULAR: Square<3> = [[7.0, -8.0, -7.0], [-5.0, 5.0, -5.0], [2.0, -3.0, -12.0]];

#[test]
fn all_workers_see_that_a_side_has_drowned() {
    let singular = Plain::from_fn([3, 3], |i, j| SINGULAR[i][j]);
    let years = Plain::from_fn([5, 3], |i, j| [1.0, 2001.0 + i as f64, 1.0 + i as f64][j]);
    let observed = Plain { shape: [5, 1], entries: vec![1.0, 3.0, 2.0, 5.0, 4.0] };
    let b = Plain::from_fn([3, 3], |_, j| f64::from(j == 1));
    let failure = Some(Failure { cause: Cause::Singular, index: 2 });
    each_device(|q| {
        assert_eq!(in_registers::<LU>(q, &singular, &b)?.failure, failure);
        assert_eq!(by_team::<_, LU>(q, &singular, &b)?.failure, failure);
        assert_eq!(by_team::<_, QR>(q, &years, &observed)?.failure, failure);
        Ok(())
    });
}

/// Extends `corner` by the identity, and solves whatever `lu` says.
fn solve_regardless(q: &Queue, n: usize, corner: Square<3>) -> Result<Vec<f64>> {
    let a = Plain::identity(n).map(|i, j, entry| if i.max(j) < 3 { corner[i][j] } else { entry });
    let mut a = Array::from_slice(q, "a", row_major([2, n, n]), &[Plain::identity(n).entries, a.entries].concat())?;
    let mut pivots = Array::zeros(q, "pivots", [2, n])?;
    let mut x = Array::from_slice(q, "x", [2, n, 2], &[0.0, 1.0].repeat(2 * n))?;
    batch::lu(q, &mut a, &mut pivots).ok();
    batch::lu_solve(q, &mut x, &a, &pivots)?;
    x.to_vec()
}

#[test]
fn a_batched_solve_calls_a_singular_matrix_singular() {
    let cases = [
        (SINGULAR, "pivot 2 is zero"),
        ([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.5, 0.7, 0.9]], "pivot 2 is zero"),
        ([[1.0, 2.0, 3.0], [2.0, 4.0, 7.0], [4.0, 8.0, 1.0]], "pivot 1 is zero"),
    ];
    assert_same_everywhere(|q| {
        let mut solutions = vec![];
        for n in [3, 33] {
            for (corner, words) in cases {
                assert_error(solve_regardless(q, n, corner), ErrorKind::Numerical, &["matrix 1 ", words, "singular"]);
            }
            solutions.push(solve_regardless(q, n, [[1e20, -1e20, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1e-30]])?);
            solutions.push(solve_regardless(q, n, [[1e20, -1e20, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]])?);
        }
        Ok(solutions)
    });
}

/// Rows or columns that add up to zero, with a positive null vector on the other side, make a side of ones inconsistent.
#[test]
fn no_inconsistent_tridiagonal_system_is_solved() {
    each_device(|q| {
        let solved = tridiagonal(q, 1, [&[1.0; 3], &[-98.0, -7.0], &[98.0, 105.0, 7.0], &[-98.0, -7.0]]);
        assert_error(solved, ErrorKind::Numerical, &["pivot 2 is zero"]);
        // The first only looks suspect, and the third fails more plainly than the second.
        let beside = [0.0, 0.0, -98.0, -7.0, 0.0, 0.0];
        let diagonal = [1e20, 1.0, 1.0, 98.0, 105.0, 7.0, 0.0, 1.0, 1.0];
        let solved = tridiagonal(q, 3, [&[1.0; 9], &beside, &diagonal, &beside]);
        assert_error(solved, ErrorKind::Numerical, &["matrix 1 ", "pivot 2 is zero"]);
        let mut rng = Rng::with_seed(1);
        for trial in 0..if is_quick(q) { 3000 } else { 30 } {
            let n = [3, 4, 10, 100, 300][trial % 5];
            let [below, other]: [Vec<f64>; 2] = from_fn(|_| (1..n).map(|_| -f64::from(rng.i32(1..100))).collect());
            let above = if trial % 3 == 0 { &below } else { &other };
            let [before, after] = if trial % 2 == 0 { [&below, above] } else { [above, &below] };
            let diagonal: Vec<_> =
                (0..n).map(|i| -after.get(i).unwrap_or(&0.0) - if i > 0 { before[i - 1] } else { 0.0 }).collect();
            let solved = tridiagonal(q, 1, [&vec![1.0; n], &below, &diagonal, above]);
            assert_error(solved, ErrorKind::Numerical, &["singular"]);
        }
        Ok(())
    });
}

#[test]
fn a_tridiagonal_system_may_have_badly_scaled_rows_or_columns() {
    const COUNT: usize = 200;
    const N: usize = 6;
    let scales: Vec<_> = random::<f64>(1, COUNT * N).iter().map(|power| 10f64.powf(40.0 * power)).collect();
    let band = |start: usize, len: usize, factor: f64| -> Vec<_> {
        scales.chunks(N).flat_map(|scales| &scales[start..start + len]).map(|scale| factor * scale).collect()
    };
    let bands = [band(0, N - 1, -1.0), band(1, N - 1, -1.0)];
    let diagonal = band(0, N, 3.0);
    each_device(|q| {
        tridiagonal(q, COUNT, [&[1.0; COUNT * N], &bands[0], &diagonal, &bands[1]])?;
        tridiagonal(q, COUNT, [&[1.0; COUNT * N], &bands[1], &diagonal, &bands[0]]).map(drop)
    });
}

#[test]
fn single_precision_solves_poissons_equation_on_thousands_of_points() {
    const N: usize = 4000;
    let beside = [-1.0f32; 3 * (N - 1)];
    // Well conditioned, with two fixed ends, and with one.
    let mut diagonal = [[3.0; N], [2.0; N], [2.0; N]];
    diagonal[2][N - 1] = 1.0;
    let parabola = |len: usize| (1..=N).map(|i| (i * (len - i)) as f32 / 2.0).collect::<Vec<_>>();
    each_device(|q| {
        let solve = |diagonal: &[[f32; N]]| tridiagonal(q, 3, [&[1.0; 3 * N], &beside, &diagonal.concat(), &beside]);
        if !q.device().limits().has_f64 {
            assert_error(solve(&diagonal), ErrorKind::Numerical, &["matrix 1 ", "singular"]);
            return Ok(());
        }
        let x = solve(&diagonal)?;
        assert_close(&x[20..N - 20], &[1.0; N - 40], 1e-6);
        assert_close(&x[N..2 * N], &parabola(N + 1), 1e-6);
        assert_close(&x[2 * N..], &parabola(2 * N + 1), 1e-6);
        let mut without_fixed_end = diagonal;
        without_fixed_end[2][0] = 1.0;
        assert_error(solve(&without_fixed_end), ErrorKind::Numerical, &["matrix 2 ", "singular"]);
        Ok(())
    });
}

/// With whole conductances the matrix is singular, and with others it is so but for the rounding of its diagonal.
#[test]
fn a_long_system_without_a_fixed_end_is_singular_in_single_precision() {
    each_device(|q| {
        let mut rng = Rng::with_seed(1);
        for trial in 0..if is_quick(q) { 300 } else { 2 } {
            let n = [300, 1000, 10_000][trial % 3];
            let unit = [1.0, 0.1][trial % 2];
            let beside: Vec<_> = (1..n).map(|_| -unit * f32::from(rng.u8(1..100))).collect();
            let diagonal: Vec<_> =
                (0..n).map(|i| -beside[i.max(1) - 1..(i + 1).min(n - 1)].iter().sum::<f32>()).collect();
            let solved = tridiagonal(q, 1, [&vec![1.0; n], &beside, &diagonal, &beside]);
            assert_error(solved.map(|x| (trial, x[0])), ErrorKind::Numerical, &["singular"]);
        }
        Ok(())
    });
}
