//! BLAS 2 and 3.

use super::plain::{C64, Layout, Layout::*, Plain, assert_same_everywhere};
use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};
use granum_numerics::{Complex, Engine, Scalar, dense::*};

fn nan<T: Scalar>() -> T {
    T::from_f64(f64::NAN)
}

fn factors<T: Scalar>() -> [T; 2] {
    random(9, 2).try_into().unwrap()
}

/// `alpha * aᴴ * b + beta * c`, and the same without `c`, which then holds NaN.
fn products<T: Scalar>(q: &Queue, engine: Engine, [m, n, k]: [usize; 3], layouts: [Layout; 3]) -> Result<Plain<T>> {
    let [alpha, beta] = factors::<T>();
    let a = Plain::<T>::random(1, [k, m]);
    let b = Plain::random(2, [k, n]);
    let old = Plain::random(3, [m, n]);
    let expected = a.adjoint().times(&b).map(|_, _, value| alpha * value);
    let mut a = a.on(q, layouts[0])?;
    let mut b = b.on(q, layouts[1])?;

    let mut c = old.map(|_, _, _| nan()).on(q, layouts[2])?;
    gemm(q, engine, &mut c.view(), alpha, adjoint(&a.view()), &b.view(), T::from_f64(0.0))?;
    c.plain()?.assert_near(&expected);
    let mut c = old.on(q, layouts[2])?;
    gemm(q, engine, &mut c.view(), alpha, adjoint(&a.view()), &b.view(), beta)?;
    c.plain()?.assert_near(&expected.map(|i, j, value| value + beta * old.at(i, j)));
    c.plain()
}

#[test]
fn the_kernels_multiply_to_the_same_bits_everywhere() {
    assert_same_everywhere(|q| {
        let complex = products::<C64>(q, Engine::Kernels, [19, 13, 11], [Columns, Scattered, Rows])?;
        let mut real = vec![];
        for shape in [[131, 67, 9], [1, 1, 1], [3, 2, 0], [0, 2, 3]] {
            real.push(products::<f64>(q, Engine::Kernels, shape, [Rows; 3])?);
        }
        Ok((complex, real))
    });
}

/// Elsewhere `Engine::Fastest` only repeats the tests of the kernels.
fn each_device_with_a_library(test: impl Fn(&Queue) -> Result<()>) {
    each_device(|q| {
        let name = q.device().to_string();
        if name.starts_with("cpu") || name.starts_with("cuda") { test(q) } else { Ok(()) }
    });
}

#[test]
fn the_libraries_multiply_in_each_layout_and_type() {
    each_device_with_a_library(|q| {
        for layouts in [[Columns; 3], [Rows; 3], [Columns, Rows, Columns], [Scattered; 3]] {
            for shape in [[37, 29, 21], [5, 1, 3], [1, 4, 1]] {
                products::<C64>(q, Engine::Fastest, shape, layouts)?;
            }
        }
        products::<f32>(q, Engine::Fastest, [37, 29, 21], [Rows, Columns, Rows])?;
        products::<Complex<f32>>(q, Engine::Fastest, [37, 29, 21], [Columns; 3])?;
        // Large enough for threads.
        products::<f64>(q, Engine::Fastest, [131, 129, 127], [Rows; 3]).map(drop)
    });
}

#[test]
fn a_factor_may_be_broadcast_and_an_alpha_of_zero_reads_none() {
    each_device(|q| {
        let row = line(q, &random::<f64>(1, 20))?;
        let a = row.broadcast([20, 20]);
        let mut c = Array::zeros(q, "c", [20, 20])?;
        gemm(q, Engine::Fastest, &mut c, 1.0, &a, &a, 0.0)?;
        let expected = Plain::of(&a)?.times(&Plain::of(&a)?);
        Plain::of(&c)?.assert_near(&expected);
        let poison = line(q, &[f64::NAN; 20])?;
        gemm(q, Engine::Fastest, &mut c, 0.0, &poison.broadcast([20, 20]), &a, 1.0)?;
        Plain::of(&c)?.assert_near(&expected);
        Ok(())
    });
}

fn rank_k(q: &Queue, engine: Engine, triangle: Triangle, layouts: [Layout; 2]) -> Result<()> {
    let is_inside = |i, j| if triangle == Triangle::Lower { i >= j } else { i <= j };
    let a = Plain::<C64>::random(1, [7, 21]);
    let old = Plain::<C64>::random(2, [21, 21]);
    let mut stored = a.on(q, layouts[0])?;
    let [alpha, beta] = factors::<C64>();

    let mut c = old.on(q, layouts[1])?;
    syrk(q, engine, &mut c.view(), triangle, alpha, transposed(&stored.view()), beta)?;
    let square = a.transposed().times(&a);
    c.plain()?
        .assert_near(&old.map(|i, j, old| if is_inside(i, j) { alpha * square.at(i, j) + beta * old } else { old }));

    let mut c = old.on(q, layouts[1])?;
    herk(q, engine, &mut c.view(), triangle, 2.0, adjoint(&stored.view()), -0.5)?;
    let square = a.adjoint().times(&a);
    let old = old.map(|i, j, old| if i == j { old.re.into() } else { old });
    let found = c.plain()?;
    found.assert_near(&old.map(|i, j, old| if is_inside(i, j) { 2.0 * square.at(i, j) - 0.5 * old } else { old }));
    assert!((0..21).all(|i| found.at(i, i).im == 0.0));
    Ok(())
}

/// Multiplies by a triangle, or by the adjoint of the other one, and then solves with it.
fn triangles(q: &Queue, engine: Engine, side: Side, is_adjoint: bool, layouts: [Layout; 2]) -> Result<Plain<C64>> {
    let n = 35;
    let is_unit = is_adjoint == (side == Side::Left);
    let diagonal = |value: C64| if is_unit { C64::from(1.0) } else { value + 2.0 };
    let t = Plain::random(1, [n, n]).map(|i, j, value| if i == j { diagonal(value) } else { 0.2 * value });
    let t = t.keep(|i, j| i >= j);
    let poisoned = t.map(|i, j, value| if i < j || i == j && is_unit { nan() } else { value });
    let mut stored = poisoned.on(q, layouts[0])?;
    let view = stored.view();
    let triangular = if is_unit { lower(&view).unit() } else { lower(&view) };
    let (t, triangular) = if is_adjoint { (t.adjoint(), triangular.adjoint()) } else { (t, triangular) };

    let [alpha, beta] = factors::<C64>();
    let old = Plain::random(2, if side == Side::Left { [n, 3] } else { [3, n] });
    let mut b = old.on(q, layouts[1])?;
    trmm(q, engine, &mut b.view(), alpha, side, triangular)?;
    let product = if side == Side::Left { t.times(&old) } else { old.times(&t) };
    b.plain()?.assert_near(&product.map(|_, _, value| alpha * value));
    trsm(q, engine, &mut b.view(), beta, side, triangular)?;
    b.plain()?.assert_near(&old.map(|_, _, value| alpha * beta * value));
    b.plain()
}

#[test]
fn the_kernels_keep_to_a_triangle() {
    assert_same_everywhere(|q| {
        rank_k(q, Engine::Kernels, Triangle::Lower, [Rows; 2])?;
        rank_k(q, Engine::Kernels, Triangle::Upper, [Rows; 2])?;
        let left = triangles(q, Engine::Kernels, Side::Left, false, [Rows; 2])?;
        let right = triangles(q, Engine::Kernels, Side::Right, false, [Columns; 2])?;
        Ok([left, right, triangles(q, Engine::Kernels, Side::Left, true, [Columns, Rows])?])
    });
}

#[test]
fn the_libraries_keep_to_a_triangle() {
    each_device_with_a_library(|q| {
        for layouts in [[Columns; 2], [Rows; 2], [Columns, Rows]] {
            for (triangle, side) in [(Triangle::Lower, Side::Left), (Triangle::Upper, Side::Right)] {
                rank_k(q, Engine::Fastest, triangle, layouts)?;
                triangles(q, Engine::Fastest, side, false, layouts)?;
                triangles(q, Engine::Fastest, side, true, layouts)?;
            }
        }
        triangles(q, Engine::Fastest, Side::Left, false, [Scattered; 2]).map(drop)
    });
}

#[test]
fn products_with_a_vector_agree_with_plain_rust() {
    let [alpha, beta] = factors::<C64>();
    each_device(|q| {
        let cases = [([37, 70], Rows), ([3, 2051], Rows), ([37, 70], Columns), ([9, 515], Columns), ([4, 0], Columns)];
        for ([rows, columns], layout) in cases {
            let a = Plain::<C64>::random(1, [rows, columns]);
            let x = Plain::random(2, [columns, 1]);
            let mut y = line(q, &vec![nan(); rows])?;
            let mut stored = a.on(q, layout)?;
            for beta in [C64::ZERO, beta] {
                gemv(q, &mut y, alpha, conjugated(&stored.view()), &line(q, &x.entries)?, beta)?;
            }
            let expected = a.adjoint().transposed().times(&x).map(|_, _, value| (1.0 + beta) * alpha * value);
            assert_close(&y.to_vec()?, &expected.entries, 1e-13);
        }
        Ok(())
    });
}

#[test]
fn outer_products_and_a_triangular_solve_agree_with_plain_rust() {
    let [alpha, beta] = factors::<C64>();
    let x = Plain::<C64>::random(1, [19, 1]);
    let y = Plain::<C64>::random(2, [19, 1]);
    let heavy = Plain::identity(19).map(|_, _, value| 9.0 * value);
    let expected = heavy.map(|i, j, old| old + x.at(i, 0) * (alpha * y.at(j, 0) + beta * y.at(j, 0).conj()));
    each_device(|q| {
        let mut a = heavy.on(q, Scattered)?;
        let mut vectors = [line(q, &x.entries)?, line(q, &y.entries)?];
        ger(q, &mut a.view(), alpha, &vectors[0], &vectors[1])?;
        gerc(q, &mut a.view(), beta, &vectors[0], &vectors[1])?;
        a.plain()?.assert_near(&expected);
        trsv(q, &mut vectors[0], upper(&a.view()))?;
        expected.keep(|i, j| i <= j).times(&Plain::of(&vectors[0].reshaped([19, 1]))?).assert_near(&x);
        Ok(())
    });
}

fn divides_by_itself<T: Scalar>(q: &Queue, part: f64) -> Result<()> {
    let one = T::from_f64(1.0);
    let entry = T::from_parts(T::Real::of(part), T::Real::of(part));
    let a = Array::from_slice(q, "a", [2, 2], &[one, nan(), T::from_f64(0.0), entry])?;
    let mut vector = line(q, &[one, entry])?;
    let mut matrix = Array::from_slice(q, "b", [2, 1], &[one, entry])?;
    trsv(q, &mut vector, lower(&a))?;
    trsm(q, Engine::Fastest, &mut matrix, one, Side::Left, lower(&a))?;
    assert_close(&[vector.to_vec()?, matrix.to_vec()?].concat(), &[one; 4], 16.0 * T::ROUNDING);
    Ok(())
}

#[test]
fn a_diagonal_may_be_near_either_end_of_the_range() {
    each_device_with_a_library(|q| {
        for part in [1e-308, 1e-160, 1e-153, 1e153, 1e160, 7e307, 1e308] {
            divides_by_itself::<C64>(q, part)?;
        }
        [1e-38, 1e-18, 1e18, 2e38].into_iter().try_for_each(|part| divides_by_itself::<Complex<f32>>(q, part))
    });
}

#[test]
fn bad_arguments_change_nothing() {
    each_device(|q| {
        let a = Array::from_slice(q, "a", [2, 2], &[1.0, 2.0, 3.0, 0.0])?;
        let wide = Array::<f64, 2>::zeros(q, "wide", [2, 3])?;
        let mut c = Array::from_slice(q, "c", [2, 2], &[7.0; 4])?;
        let engine = Engine::Fastest;
        let invalid = ErrorKind::InvalidInput;
        assert_error(gemm(q, engine, &mut c, 1.0, &wide, &a, 0.0), invalid, &["\"wide\" (2 x 3)", "needs 3 rows"]);
        assert_error(gemm(q, engine, &mut c, 1.0, &a, &wide, 0.0), invalid, &["\"c\"", "[2, 2]", "[2, 3]"]);
        assert_error(trmm(q, engine, &mut c, 1.0, Side::Left, lower(&wide)), invalid, &["\"wide\"", "[2, 2]"]);
        assert_error(
            gemv(q, &mut c.slice_mut((0, ..)), 1.0, &wide, &a.slice((0, ..)), 0.0),
            invalid,
            &["\"a\"", "[3]"],
        );
        let singular = trsm(q, engine, &mut c, 2.0, Side::Left, lower(&a));
        assert_error(singular, ErrorKind::Numerical, &["\"a\"", "entry 1 of its diagonal is 0"]);
        assert_eq!(c.to_vec()?, [7.0; 4]);
        Ok(())
    });
}
