//! faer, on as many threads as the queue has.

#![allow(unsafe_code)]

use super::is_type;
use crate::dense::arithmetic::{from_real, one, zero};
use crate::dense::operand::{Operand, Triangle, Triangular, is_row_major};
use crate::dense::tiles::{Factors, Region};
use crate::dense::{scal, triangular::Action};
use crate::scalar::Scalar;
use faer::linalg::matmul::triangular::{BlockStructure, matmul_with_conj};
use faer::linalg::triangular_solve as solve;
use faer::{Accum, Conj, MatMut, MatRef, Par, traits::ComplexField};
use granum::{Foreign, Result, prelude::*};
use num_complex::Complex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::{any::Any, process, sync::Mutex};

/// Fewer multiplications than this do not repay waking the threads.
const PARALLEL_WORK: usize = 1 << 21;

/// Whether the queue's arrays are in the host's memory.
pub fn suits(q: &Queue) -> bool {
    q.device().limits().lanes.is_none()
}

/// Runs `work` in a pool of the queue's size. Rayon's global pool would ignore the queue's share of the cores, and has
/// no threads in a forked child. As with a launch, work that finds the threads busy runs on its caller.
fn on_threads(foreign: &Foreign, multiplications: usize, work: impl FnOnce(Par) + Send) {
    /// Each with the process that started it.
    static POOLS: Mutex<Vec<(u32, ThreadPool)>> = Mutex::new(Vec::new());
    let threads = foreign.threads().unwrap_or(1);
    if threads == 1 || multiplications < PARALLEL_WORK {
        return work(Par::Seq);
    }
    let Ok(mut pools) = POOLS.try_lock() else { return work(Par::Seq) };
    let fits = |(owner, pool): &&(u32, ThreadPool)| *owner == process::id() && pool.current_num_threads() == threads;
    if !pools.iter().any(|pool| fits(&pool)) {
        pools.extend(ThreadPoolBuilder::new().num_threads(threads).build().ok().map(|pool| (process::id(), pool)));
    }
    match pools.iter().find(fits) {
        Some((_, pool)) => pool.install(|| work(Par::rayon(threads))),
        None => work(Par::Seq),
    }
}

/// Calls `$routine` with the type for faer that `$scalar` is, and tells whether there is one.
macro_rules! dispatch {
    ($scalar:ty, $routine:ident $arguments:tt) => {
        dispatch!($scalar, $routine $arguments, f32, f64, Complex<f32>, Complex<f64>)
    };
    ($scalar:ty, $routine:ident $arguments:tt, $($known:ty),*) => {
        $(if is_type!($scalar, $known) { $routine::<$scalar, $known> $arguments.map(|()| true) } else)* { Ok(false) }
    };
}

fn same<T: Scalar, F: Scalar>(value: T) -> F {
    *(&value as &dyn Any).downcast_ref().expect("`dispatch` has compared the types")
}

fn read<'a, T: Scalar, F: Scalar>(foreign: &mut Foreign<'a>, view: &'a View<T, 2>) -> Result<MatRef<'a, F>> {
    assert!(is_type!(T, F));
    let [rows, columns] = view.shape();
    let [down, across] = view.strides().map(|stride| stride as isize);
    let start = foreign.read(view)?;
    // SAFETY: the queue is the host's, so the view's elements are in its memory, and they are borrowed for `'a`.
    Ok(unsafe { MatRef::from_raw_parts(start.cast(), rows, columns, down, across) })
}

fn write<'a, T: Scalar, F: Scalar>(foreign: &mut Foreign<'a>, view: &'a mut View<T, 2>) -> Result<MatMut<'a, F>> {
    assert!(is_type!(T, F));
    let [rows, columns] = view.shape();
    let [down, across] = view.strides().map(|stride| stride as isize);
    let start = foreign.write(view)?;
    // SAFETY: as in `read`. The borrow is exclusive, and no two indices of a mutable view give one element.
    Ok(unsafe { MatMut::from_raw_parts_mut(start.cast(), rows, columns, down, across) })
}

fn conj<T>(operand: Operand<T>) -> Conj {
    if operand.is_conjugated { Conj::Yes } else { Conj::No }
}

fn structure(triangle: Option<Triangle>, is_unit: bool) -> BlockStructure {
    match (triangle, is_unit) {
        (None, _) => BlockStructure::Rectangular,
        (Some(Triangle::Lower), false) => BlockStructure::TriangularLower,
        (Some(Triangle::Lower), true) => BlockStructure::UnitTriangularLower,
        (Some(Triangle::Upper), false) => BlockStructure::TriangularUpper,
        (Some(Triangle::Upper), true) => BlockStructure::UnitTriangularUpper,
    }
}

pub fn product<T: Scalar>(
    q: &Queue,
    c: &mut View<T, 2>,
    region: Region,
    factors: Factors<T>,
    a: Operand<T>,
    b: Operand<T>,
) -> Result<bool> {
    dispatch!(T, product_as(q, c, region, factors, a, b))
}

fn product_as<T: Scalar, F: Scalar + ComplexField>(
    q: &Queue,
    c: &mut View<T, 2>,
    region: Region,
    factors: Factors<T>,
    a: Operand<T>,
    b: Operand<T>,
) -> Result<()> {
    let views = [a.view(), b.view()];
    // A factor on another device must be refused before `c` is scaled.
    q.foreign(|foreign| views.iter().try_for_each(|view| foreign.read(view).map(drop)))?;
    // faer either replaces the old values or adds to them.
    let accum = if factors.beta == zero() { Accum::Replace } else { Accum::Add };
    if accum == Accum::Add && factors.beta != one() {
        let scale = Factors::new(zero(), factors.beta);
        q.parallel_for("scale", c.indices(), kernel!(|at: [usize; 2]| region.store(c, at, scale, zero())))?;
    }
    let multiplications = c.len().saturating_mul(a.shape()[1]);
    let wanted = structure(region.triangle(), false);
    let whole = BlockStructure::Rectangular;
    let conjugations = [conj(a), conj(b)];
    let alpha = same::<T, F>(factors.alpha);
    q.foreign(|foreign| {
        let a = read::<T, F>(foreign, &views[0])?;
        let b = read::<T, F>(foreign, &views[1])?;
        let c = write::<T, F>(foreign, c)?;
        on_threads(foreign, multiplications, |par| {
            matmul_with_conj(c, wanted, accum, a, whole, conjugations[0], b, whole, conjugations[1], alpha, par);
        });
        Ok(())
    })?;
    if region.is_hermitian {
        q.parallel_for("real diagonal", 0..c.extent(0), kernel!(|i: usize| c[[i, i]] = from_real(c[[i, i]].re())))?;
    }
    Ok(())
}

pub fn triangular<T: Scalar>(
    q: &Queue,
    action: Action,
    b: &mut View<T, 2>,
    alpha: T,
    t: Triangular<T>,
) -> Result<bool> {
    match action {
        Action::Multiply => dispatch!(T, multiply_as(q, b, alpha, t)),
        Action::Solve => dispatch!(T, solve_as(q, b, alpha, t)),
    }
}

fn multiply_as<T: Scalar, F: Scalar + ComplexField>(
    q: &Queue,
    b: &mut View<T, 2>,
    alpha: T,
    t: Triangular<T>,
) -> Result<()> {
    // faer has no product in place.
    let layout = if is_row_major(b) { row_major(b.shape()) } else { column_major(b.shape()) };
    let old = Array::from_fn(q, "copy for trmm", layout, kernel!(|at: [usize; 2]| b[at]))?;
    let multiplications = b.len().saturating_mul(b.extent(0)) / 2;
    let half = structure(Some(t.triangle), t.is_unit);
    let whole = BlockStructure::Rectangular;
    let conjugation = conj(t.matrix);
    let alpha = same::<T, F>(alpha);
    let view = t.matrix.view();
    q.foreign(|foreign| {
        let t = read::<T, F>(foreign, &view)?;
        let old = read::<T, F>(foreign, &old)?;
        let b = write::<T, F>(foreign, b)?;
        on_threads(foreign, multiplications, |par| {
            matmul_with_conj(b, whole, Accum::Replace, t, half, conjugation, old, whole, Conj::No, alpha, par);
        });
        Ok(())
    })
}

fn solve_as<T: Scalar, F: Scalar + ComplexField>(
    q: &Queue,
    b: &mut View<T, 2>,
    alpha: T,
    t: Triangular<T>,
) -> Result<()> {
    let view = t.matrix.view();
    // A matrix on another device must be refused before `b` is scaled.
    q.foreign(|foreign| foreign.read(&view))?;
    if alpha != one() {
        scal(q, b, alpha)?;
    }
    let multiplications = b.len().saturating_mul(b.extent(0)) / 2;
    let conjugation = conj(t.matrix);
    let kind = (t.triangle, t.is_unit);
    q.foreign(|foreign| {
        let t = read::<T, F>(foreign, &view)?;
        let b = write::<T, F>(foreign, b)?;
        on_threads(foreign, multiplications, |par| match kind {
            (Triangle::Lower, false) => solve::solve_lower_triangular_in_place_with_conj(t, conjugation, b, par),
            (Triangle::Lower, true) => solve::solve_unit_lower_triangular_in_place_with_conj(t, conjugation, b, par),
            (Triangle::Upper, false) => solve::solve_upper_triangular_in_place_with_conj(t, conjugation, b, par),
            (Triangle::Upper, true) => solve::solve_unit_upper_triangular_in_place_with_conj(t, conjugation, b, par),
        });
        Ok(())
    })
}
