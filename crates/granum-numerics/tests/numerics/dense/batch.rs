//! Batches of systems.

use super::plain::{C64, Plain, assert_same_everywhere};
use crate::support::*;
use faer::linalg::solvers::Solve;
use granum::{ErrorKind, Layout, Result, prelude::*};
use granum_numerics::{Scalar, dense::batch};

/// The factors, the pivots and the solutions for two right-hand sides.
pub type Solved<T> = (Vec<T>, Vec<u32>, Vec<T>);

pub fn solve<T: Scalar>(q: &Queue, layout: fn([usize; 3]) -> Layout<3>, n: usize, a: &[T]) -> Result<Solved<T>> {
    let count = a.len() / (n * n);
    let mut factors = Array::from_slice(q, "a", layout([count, n, n]), a)?;
    let mut pivots = Array::zeros(q, "pivots", [count, n])?;
    let mut x = Array::from_slice(q, "x", [count, n, 2], &random(2, count * n * 2))?;
    batch::lu(q, &mut factors, &mut pivots)?;
    batch::lu_solve(q, &mut x, &factors, &pivots)?;
    Ok((factors.to_vec()?, pivots.to_vec()?, x.to_vec()?))
}

fn against_faer<T>(
    q: &Queue,
    layout: fn([usize; 3]) -> Layout<3>,
    count: usize,
    n: usize,
    scale: f64,
) -> Result<Solved<T>>
where
    T: Scalar + faer::traits::ComplexField,
{
    let a = random::<T>(n as u64, count * n * n);
    let scale = T::from_f64(scale);
    let solved = solve(q, layout, n, &a.iter().map(|&entry| scale * entry).collect::<Vec<_>>())?;
    let b = random::<T>(2, count * n * 2);
    for ((a, b), x) in a.chunks(n * n).zip(b.chunks(2 * n)).zip(solved.2.chunks(2 * n)) {
        let lu = faer::MatRef::from_row_major_slice(a, n, n).partial_piv_lu();
        let expected = lu.solve(faer::MatRef::from_row_major_slice(b, n, 2));
        let found: Vec<_> = x.iter().map(|&entry| scale * entry).collect();
        assert_close(&found, &Plain::from_fn([n, 2], |i, j| expected[(i, j)]).entries, 1e-11);
    }
    Ok(solved)
}

#[test]
fn lu_agrees_with_faer_and_on_all_devices() {
    assert_same_everywhere(|q| {
        let real = [
            against_faer::<f64>(q, row_major, 35, 1, 1.0)?,
            against_faer(q, row_major, 35, 3, 1.0)?,
            against_faer(q, column_major, 9, 11, 1.0)?,
            against_faer(q, row_major, 2, 33, 1.0)?,
        ];
        // The square of such an entry overflows.
        Ok((real, against_faer::<C64>(q, row_major, 17, 7, 1e200)?))
    });
}

/// Each of these orders has a long kernel of its own on a GPU, and none elsewhere.
#[test]
fn lu_agrees_with_faer_at_each_capacity_of_a_warp() {
    let serial = Queue::new(&"serial".parse().unwrap()).unwrap();
    each_device(|q| {
        let orders: &[usize] = if q.device().is_gpu() && is_quick(q) { &[16, 19, 32] } else { &[16] };
        for &n in orders {
            assert_eq!(against_faer::<f64>(q, row_major, 9, n, 1.0)?, against_faer(&serial, row_major, 9, n, 1.0)?);
        }
        Ok(())
    });
}

#[test]
fn lu_names_the_first_matrix_that_fails_and_its_pivot() {
    let good = [0.0, 2.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1e-30, 1e-40];
    let cases = [
        ([1.0, 2.0, 3.0, 2.0, 4.0, 7.0, 4.0, 8.0, 1.0], "pivot 1 is zero"),
        // Rounding leaves a last pivot near 1e-16.
        ([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9], "pivot 2 is zero"),
        ([1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, f64::NAN, 1.0], "column 1 has NaN"),
        ([1.0, 0.0, f64::INFINITY, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0], "column 2 has NaN"),
    ];
    each_device(|q| {
        for (bad, words) in cases {
            let matrices = [vec![good; 33], vec![bad, [0.0; 9]]].concat();
            let solved = solve(q, row_major, 3, matrices.as_flattened());
            assert_error(solved, ErrorKind::Numerical, &["matrix 33 of \"a\"", words]);
        }
        let mut large = random::<f64>(1, 2 * 33 * 33);
        large[33 * 33..].iter_mut().skip(20).step_by(33).for_each(|entry| *entry = 0.0);
        assert_error(solve(q, row_major, 33, &large), ErrorKind::Numerical, &["matrix 1 ", "pivot 20 is zero"]);
        Ok(())
    });
}

#[test]
fn lu_solve_refuses_bad_arguments() {
    each_device(|q| {
        let factors = Array::from_slice(q, "factors", row_major([2, 2, 2]), &[1.0, 0.0, 0.0, 1.0].repeat(2))?;
        let mut pivots = Array::from_slice(q, "pivots", [2, 2], &[0, 1, 2, 1])?;
        let mut b = Array::from_slice(q, "b", [2, 2, 1], &[1.0, 2.0, 3.0, f64::NAN])?;
        let invalid = ErrorKind::InvalidInput;
        assert_error(batch::lu_solve(q, &mut b, &factors, &pivots), invalid, &["pivot 0 of matrix 1", "is 2"]);
        assert_error(batch::lu(q, &mut b, &mut pivots), invalid, &["\"b\"", "square"]);
        assert_eq!(b.to_vec()?[..3], [1.0, 2.0, 3.0]);
        pivots.copy_from_slice(&[0, 1, 0, 1])?;
        assert_error(batch::lu_solve(q, &mut b, &factors, &pivots), ErrorKind::Numerical, &["matrix 1 ", "solution"]);
        assert_eq!(b.to_vec()?[..2], [1.0, 2.0]);
        batch::lu(q, &mut Array::<f64, 3>::zeros(q, "none", [0, 2, 2])?, &mut pivots.slice_mut((..0, ..)))
    });
}

/// Each argument has the entries of all systems, one system after another.
pub fn tridiagonal<T: Scalar>(q: &Queue, count: usize, [b, below, diagonal, above]: [&[T]; 4]) -> Result<Vec<T>> {
    let array = |label, entries: &[T]| Array::from_slice(q, label, [count, entries.len() / count], entries);
    let mut x = array("b", b)?;
    batch::tridiagonal_solve(
        q,
        &mut x,
        &array("below", below)?,
        &array("diagonal", diagonal)?,
        &array("above", above)?,
    )?;
    x.to_vec()
}

#[test]
fn tridiagonal_systems_need_no_heavy_diagonal() {
    assert_same_everywhere(|q| {
        let mut solutions = vec![];
        for n in [1, 2, 23] {
            let count = 19;
            let [b, mut diagonal] = [1, 2].map(|seed| random::<C64>(seed, count * n));
            let [below, above] = [3, 4].map(|seed| random::<C64>(seed, count * (n - 1)));
            // Without an exchange of rows, this pivot would take all digits.
            diagonal[0] *= 1e-17;
            let x = tridiagonal(q, count, [&b, &below, &diagonal, &above])?;
            for m in 0..count {
                let matrix = Plain::from_fn([n, n], |i, j| match j as isize - i as isize {
                    -1 => below[m * (n - 1) + j],
                    0 => diagonal[m * n + i],
                    1 => above[m * (n - 1) + i],
                    _ => C64::ZERO,
                });
                let product = matrix.times(&Plain::from_fn([n, 1], |i, _| x[m * n + i]));
                assert_close(&product.entries, &b[m * n..][..n], 1e-12);
            }
            solutions.push(x);
        }
        Ok(solutions)
    });
}

#[test]
fn a_tridiagonal_system_that_fails_is_named() {
    // Diffusion between insulating walls is singular, although rounding leaves its last pivot above zero.
    let conductance: Vec<_> = random::<f64>(1, 40).iter().map(|value| 2.0 + value).collect();
    let beside: Vec<_> = conductance.iter().map(|value| -value).collect();
    let padded = [&[0.0], &conductance[..], &[0.0]].concat();
    let insulated: Vec<_> = padded.windows(2).map(|pair| pair[0] + pair[1]).collect();
    let cooled: Vec<_> = insulated.iter().map(|value| value + 1e-9).collect();
    let mut poisoned = cooled.clone();
    poisoned[7] = f64::NAN;
    each_device(|q| {
        let beside = beside.repeat(2);
        let solve =
            |b: f64, second: &[f64]| tridiagonal(q, 2, [&[b; 82], &beside, &[&cooled, second].concat(), &beside]);
        let numerical = ErrorKind::Numerical;
        assert_error(solve(1.0, &insulated), numerical, &["matrix 1 of \"diagonal\"", "pivot 40 is zero"]);
        assert_error(solve(1.0, &poisoned), numerical, &["matrix 1 ", "column 7 has NaN"]);
        assert_error(solve(1e305, &cooled), numerical, &["matrix 0 ", "solution"]);
        assert_error(solve(1.0, &cooled[2..]), ErrorKind::InvalidInput, &["\"diagonal\"", "[2, 40]", "[2, 41]"]);
        Ok(())
    });
}
