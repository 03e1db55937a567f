//! Small stencils of a hydrodynamics code, with iterators, loops over axes and chosen neighbours.

use std::hint::black_box;

use granum::{Result, prelude::*};

use super::{
    shift,
    trial::{Grid, Trial, Verdicts, value},
};

/// The sum of a product over the four cells around a node.
pub fn corners(grid: &Grid) -> Result<Verdicts> {
    let q = grid.queue();
    let a = grid.input("a", 1)?;
    let b = grid.input("b", 2)?;
    let plain = |label: &str, out: &mut Array<f64, 2>| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                out[[i, j]] = a[[i, j - 1]] * b[[i, j - 1]]
                    + a[[i, j]] * b[[i, j]]
                    + a[[i - 1, j - 1]] * b[[i - 1, j - 1]]
                    + a[[i - 1, j]] * b[[i - 1, j]];
            }),
        )
    };
    let product = |i, j| value(1, i, j) * value(2, i, j);
    let cell = |i, j| product(i, j - 1) + product(i, j) + product(i - 1, j - 1) + product(i - 1, j);
    let mut trial = Trial::new(grid, &plain, cell)?;

    trial.spell("iter_map_sum", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                out[[i, j]] = [[i, j - 1], [i, j], [i - 1, j - 1], [i - 1, j]].iter().map(|&c| a[c] * b[c]).sum();
            }),
        )
    })?;
    trial.spell("map_iter_sum", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                out[[i, j]] = [[i, j - 1], [i, j], [i - 1, j - 1], [i - 1, j]].map(|c| a[c] * b[c]).iter().sum();
            }),
        )
    })?;
    trial.spell("for_in_array", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                let mut sum = 0.0;
                for c in [[i, j - 1], [i, j], [i - 1, j - 1], [i - 1, j]] {
                    sum += a[c] * b[c];
                }
                out[[i, j]] = sum;
            }),
        )
    })?;
    trial.spell("nested_loops", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                let mut sum = 0.0;
                for di in 0..2 {
                    for dj in 0..2 {
                        sum += a[[i - di, j - dj]] * b[[i - di, j - dj]];
                    }
                }
                out[[i, j]] = sum;
            }),
        )
    })?;
    trial.spell("inclusive_loops", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                let mut sum = 0.0;
                for row in i - 1..=i {
                    for column in j - 1..=j {
                        sum += a[[row, column]] * b[[row, column]];
                    }
                }
                out[[i, j]] = sum;
            }),
        )
    })?;
    Ok(trial.finish())
}

/// The divergence of a velocity that has an array for each component.
#[allow(clippy::needless_range_loop, reason = "the loop is the spelling")]
pub fn divergence(grid: &Grid) -> Result<Verdicts> {
    let q = grid.queue();
    let v = [grid.input("vx", 1)?, grid.input("vy", 2)?];
    let plain = |label: &str, out: &mut Array<f64, 2>| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                out[[i, j]] = (v[0][[i + 1, j]] - v[0][[i, j]]) + (v[1][[i, j + 1]] - v[1][[i, j]]);
            }),
        )
    };
    let cell = |i, j| (value(1, i + 1, j) - value(1, i, j)) + (value(2, i, j + 1) - value(2, i, j));
    let mut trial = Trial::new(grid, &plain, cell)?;

    trial.spell("shift", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|at| {
                out[at] = (v[0][shift(at, 0, 1)] - v[0][at]) + (v[1][shift(at, 1, 1)] - v[1][at]);
            }),
        )
    })?;
    trial.spell("loop_over_axes", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|at| {
                let mut sum = 0.0;
                for axis in 0..2 {
                    sum += v[axis][shift(at, axis, 1)] - v[axis][at];
                }
                out[at] = sum;
            }),
        )
    })?;
    Ok(trial.finish())
}

/// A difference along an axis that is known only at run time, as in a sweep of a split scheme.
pub fn difference(grid: &Grid) -> Result<Verdicts> {
    let q = grid.queue();
    let a = grid.input("a", 1)?;
    let plain = |label: &str, out: &mut Array<f64, 2>| {
        q.parallel_for(label, grid.interior(), kernel!(|[i, j]| out[[i, j]] = a[[i, j + 1]] - a[[i, j]]))
    };
    let mut trial = Trial::new(grid, &plain, |i, j| value(1, i, j + 1) - value(1, i, j))?;

    let axis: usize = black_box(1);
    trial.spell("captured_axis", |label, out| {
        q.parallel_for(label, grid.interior(), kernel!(|at| out[at] = a[shift(at, axis, 1)] - a[at]))
    })?;
    let (di, dj) = (1 - axis, axis);
    trial.spell("captured_offsets", |label, out| {
        q.parallel_for(label, grid.interior(), kernel!(|[i, j]| out[[i, j]] = a[[i + di, j + dj]] - a[[i, j]]))
    })?;
    Ok(trial.finish())
}

/// A flux that takes its density from the side that the flow comes from.
pub fn upwind(grid: &Grid) -> Result<Verdicts> {
    let q = grid.queue();
    let density = grid.input("density", 1)?;
    let speed = Array::from_fn(q, "speed", [grid.edge; 2], kernel!(|[i, j]| value(2, i, j) - 6.0))?;
    let plain = |label: &str, out: &mut Array<f64, 2>| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                let left = density[[i, j - 1]];
                let here = density[[i, j]];
                out[[i, j]] = speed[[i, j]] * if speed[[i, j]] > 0.0 { left } else { here };
            }),
        )
    };
    let cell = |i, j| (value(2, i, j) - 6.0) * value(1, i, if value(2, i, j) > 6.0 { j - 1 } else { j });
    let mut trial = Trial::new(grid, &plain, cell)?;

    trial.spell("choose_index", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                out[[i, j]] = speed[[i, j]] * density[[i, if speed[[i, j]] > 0.0 { j - 1 } else { j }]];
            }),
        )
    })?;
    trial.spell("store_in_branches", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                if speed[[i, j]] > 0.0 {
                    out[[i, j]] = speed[[i, j]] * density[[i, j - 1]];
                } else {
                    out[[i, j]] = speed[[i, j]] * density[[i, j]];
                }
            }),
        )
    })?;
    Ok(trial.finish())
}
