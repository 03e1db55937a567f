//! Conjugate gradients on distributed arrays.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};
use granum_mpi::granum_numerics::solve::stepwise_cg;
use granum_mpi::{Blocks, DistributedArray};

const SHAPE: [usize; 2] = [7, 6];

/// The ghosts beyond the edges stay zero.
fn laplacian(y: &mut DistributedArray<f64, 2>, x: &mut DistributedArray<f64, 2>) -> Result<()> {
    let y = y.local_mut();
    x.exchange_overlapping(|x, cells| {
        let stencil = kernel!(|[i, j]: [isize; 2]| {
            y[[i, j]] = 4.0 * x[[i, j]] - x[[i - 1, j]] - x[[i + 1, j]] - x[[i, j - 1]] - x[[i, j + 1]];
        });
        x.array().queue().parallel_for("laplacian", cells, stencil)
    })
}

#[test]
fn conjugate_gradients_solve_for_all_ranks_or_fail_on_all() {
    on(&[1, 3], |comm| {
        let blocks = Blocks::new(SHAPE).ghosts([1, 1]);
        let mut x = DistributedArray::zeros(comm, "x", blocks)?;
        let mut b = DistributedArray::zeros(comm, "b", blocks)?;
        let mut side: Vec<_> = (0..42).map(|cell| f64::from(cell * cell % 11)).collect();
        let whole = |side: &[f64]| (comm.rank() == 0).then(|| Array::from_slice(comm.queue(), "b", SHAPE, side));
        b.scatter(0, whole(&side).transpose()?.as_deref())?;
        let reached = stepwise_cg(laplacian, &mut x, &b, 1e-12)?;
        assert!(reached.residual <= 1e-12 && reached.iterations <= 42);
        if let Some(x) = x.gather(0)? {
            let x = x.to_vec()?;
            let at = |i: usize, j: usize| if i < 7 && j < 6 { x[6 * i + j] } else { 0.0 };
            for (i, j) in (0..42).map(|cell| (cell / 6, cell % 6)) {
                let around = at(i.wrapping_sub(1), j) + at(i + 1, j) + at(i, j.wrapping_sub(1)) + at(i, j + 1);
                assert!((4.0 * at(i, j) - around - side[6 * i + j]).abs() < 1e-10, "at {i}, {j}");
            }
        }

        side[6 * 5 + 4] = f64::NAN;
        b.scatter(0, whole(&side).transpose()?.as_deref())?;
        assert_error(stepwise_cg(laplacian, &mut x, &b, 1e-12), ErrorKind::Numerical, &["\"b\"", "[5, 4]"]);
        let other = DistributedArray::zeros(comm, "other", Blocks::new(SHAPE))?;
        assert_invalid(stepwise_cg(laplacian, &mut x, &other, 1e-12), &["\"other\"", "the same blocks"]);
        Ok(())
    });
}
