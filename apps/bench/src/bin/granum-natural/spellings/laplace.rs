//! The five-point Laplacian on the interior, with every way to loop and to name a neighbour.

use granum::{Result, prelude::*};

use super::{
    At, shift,
    trial::{Grid, Trial, UNWRITTEN, Verdicts, value},
};

/// The input's stream.
pub const STREAM: u64 = 1;

/// The steps to the four neighbours.
pub const STEPS: [(i32, i32); 4] = [(-1, 0), (1, 0), (0, -1), (0, 1)];

/// The stencil in plain Rust, given the rows and the columns on either side of the cell.
pub fn reference([i, j]: At, [up, down]: [usize; 2], [left, right]: [usize; 2]) -> f64 {
    let u = |i, j| value(STREAM, i, j);
    u(up, j) + u(down, j) + u(i, left) + u(i, right) - 4.0 * u(i, j)
}

pub fn interior_reference(i: usize, j: usize) -> f64 {
    reference([i, j], [i - 1, i + 1], [j - 1, j + 1])
}

pub fn plain(grid: &Grid, label: &str, u: &Array<f64, 2>, out: &mut Array<f64, 2>) -> Result<()> {
    grid.queue().parallel_for(
        label,
        grid.interior(),
        kernel!(|[i, j]| {
            out[[i, j]] = u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]] - 4.0 * u[[i, j]];
        }),
    )
}

#[granum::device]
fn laplacian<T: Real>(u: &View<T, 2>, i: usize, j: usize) -> T {
    u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]] - T::of(4.0) * u[[i, j]]
}

pub fn laplace(grid: &Grid) -> Result<Verdicts> {
    let u = grid.input("u", STREAM)?;
    let plain = |label: &str, out: &mut Array<f64, 2>| plain(grid, label, &u, out);
    let mut trial = Trial::new(grid, &plain, interior_reference)?;
    offsets(&mut trial, grid, &u)?;
    tables(&mut trial, grid, &u)?;
    policies(&mut trial, grid, &u)?;
    slices(&mut trial, grid, &u)?;
    flat_arrays(&mut trial, grid)?;
    layouts(&mut trial, grid)?;
    Ok(trial.finish())
}

/// Neighbours through signed integers and helper functions.
fn offsets(trial: &mut Trial, grid: &Grid, u: &Array<f64, 2>) -> Result<()> {
    let q = grid.queue();
    trial.spell("i32_offsets", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                let near = |di: i32, dj: i32| u[[(i as i32 + di) as usize, (j as i32 + dj) as usize]];
                out[[i, j]] = near(-1, 0) + near(1, 0) + near(0, -1) + near(0, 1) - 4.0 * near(0, 0);
            }),
        )
    })?;
    trial.spell("isize_offsets", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                let near = |di: isize, dj: isize| u[[(i as isize + di) as usize, (j as isize + dj) as usize]];
                out[[i, j]] = near(-1, 0) + near(1, 0) + near(0, -1) + near(0, 1) - 4.0 * near(0, 0);
            }),
        )
    })?;
    trial.spell("generic_helper", |label, out| {
        q.parallel_for(label, grid.interior(), kernel!(|[i, j]| out[[i, j]] = laplacian(u, i, j)))
    })?;
    trial.spell("sum_over_axes", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|at| {
                out[at] = (0..2).map(|axis| u[shift(at, axis, -1)] - 2.0 * u[at] + u[shift(at, axis, 1)]).sum();
            }),
        )
    })?;
    trial.spell("signed_loops", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                let mut sum = 0.0;
                for di in -1..=1_i32 {
                    for dj in -1..=1_i32 {
                        if di.abs() + dj.abs() != 1 {
                            continue;
                        }
                        sum += u[[(i as i32 + di) as usize, (j as i32 + dj) as usize]];
                    }
                }
                out[[i, j]] = sum - 4.0 * u[[i, j]];
            }),
        )
    })
}

/// Neighbours from a table.
fn tables(trial: &mut Trial, grid: &Grid, u: &Array<f64, 2>) -> Result<()> {
    let q = grid.queue();
    trial.spell("constant_table", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                let mut sum = 0.0;
                for (di, dj) in STEPS {
                    sum += u[[(i as i32 + di) as usize, (j as i32 + dj) as usize]];
                }
                out[[i, j]] = sum - 4.0 * u[[i, j]];
            }),
        )
    })?;
    let terms: [(isize, isize, f64); 5] = [(-1, 0, 1.0), (1, 0, 1.0), (0, -1, 1.0), (0, 1, 1.0), (0, 0, -4.0)];
    trial.spell("captured_table", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                let mut sum = 0.0;
                for (di, dj, weight) in terms {
                    sum += weight * u[[i.wrapping_add_signed(di), j.wrapping_add_signed(dj)]];
                }
                out[[i, j]] = sum;
            }),
        )
    })
}

/// Other ways to visit the cells.
fn policies(trial: &mut Trial, grid: &Grid, u: &Array<f64, 2>) -> Result<()> {
    let q = grid.queue();
    let n = grid.edge;
    trial.spell("from_zero", |label, out| {
        q.parallel_for(label, [0..n - 2, 0..n - 2], kernel!(|[i, j]| out[[i + 1, j + 1]] = laplacian(u, i + 1, j + 1)))
    })?;
    trial.spell("if_interior", |label, out| {
        q.parallel_for(
            label,
            grid.whole(),
            kernel!(|[i, j]| {
                if i > 0 && i < n - 1 && j > 0 && j < n - 1 {
                    out[[i, j]] = laplacian(u, i, j);
                }
            }),
        )
    })?;
    trial.spell("return_at_boundary", |label, out| {
        q.parallel_for(
            label,
            grid.whole(),
            kernel!(|[i, j]| {
                if i == 0 || j == 0 || i + 1 == u.extent(0) || j + 1 == u.extent(1) {
                    return;
                }
                out[[i, j]] = laplacian(u, i, j);
            }),
        )
    })?;
    trial.spell("flat_index", |label, out| {
        q.parallel_for(
            label,
            0..(n - 2) * (n - 2),
            kernel!(|cell| {
                let i = 1 + cell / (n - 2);
                let j = 1 + cell % (n - 2);
                out[[i, j]] = laplacian(u, i, j);
            }),
        )
    })?;
    trial.spell("loop_in_row", |label, out| {
        q.parallel_for(
            label,
            1..n - 1,
            kernel!(|i| {
                for j in 1..n - 1 {
                    out[[i, j]] = laplacian(u, i, j);
                }
            }),
        )
    })?;
    trial.spell("team_threads", |label, out| {
        q.parallel_for(
            label,
            Teams::new(n - 2),
            kernel!(|team| {
                let i = team.league_rank() + 1;
                team.threads(1..n - 1).for_each(|j| out[[i, j]] = laplacian(u, i, j));
            }),
        )
    })?;
    trial.spell("team_lanes", |label, out| {
        q.parallel_for(
            label,
            Teams::new((n - 2).div_ceil(8)).lanes(32),
            kernel!(|team| {
                let first = 1 + 8 * team.league_rank();
                team.threads(first..(first + 8).min(n - 1)).for_each(|i| {
                    team.lanes(1..n - 1).for_each(|j| out[[i, j]] = laplacian(u, i, j));
                });
            }),
        )
    })?;
    // As in CUDA: a block of threads, each of which finds its own cell.
    let blocks = (n - 2).div_ceil(64);
    trial.spell("team_ranks", |label, out| {
        q.parallel_for(
            label,
            Teams::new((n - 2) * blocks).size(64),
            kernel!(|team| {
                let i = 1 + team.league_rank() / blocks;
                let j = 1 + team.league_rank() % blocks * team.size() + team.rank();
                if j < n - 1 {
                    out[[i, j]] = laplacian(u, i, j);
                }
            }),
        )
    })
}

/// Neighbours through slices.
fn slices(trial: &mut Trial, grid: &Grid, u: &Array<f64, 2>) -> Result<()> {
    let q = grid.queue();
    let n = grid.edge;
    // As in NumPy: a shifted slice for each term.
    let up = u.slice((0..n - 2, 1..n - 1));
    let down = u.slice((2..n, 1..n - 1));
    let left = u.slice((1..n - 1, 0..n - 2));
    let right = u.slice((1..n - 1, 2..n));
    let centre = u.slice((1..n - 1, 1..n - 1));
    trial.spell("shifted_slices", |label, out| {
        let mut inner = out.slice_mut((1..n - 1, 1..n - 1));
        q.parallel_for(
            label,
            centre.indices(),
            kernel!(|at| {
                inner[at] = up[at] + down[at] + left[at] + right[at] - 4.0 * centre[at];
            }),
        )
    })?;
    trial.spell("slices_in_kernel", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                let row = u.slice((i, ..));
                let column = u.slice((.., j));
                out[[i, j]] = column[i - 1] + column[i + 1] + row[j - 1] + row[j + 1] - 4.0 * row[j];
            }),
        )
    })
}

/// Arrays of rank 1, with indices computed by hand.
fn flat_arrays(trial: &mut Trial, grid: &Grid) -> Result<()> {
    let q = grid.queue();
    let n = grid.edge;
    let u = grid.flat_input("u", STREAM)?;
    trial.spell_into("flat_array_box", grid.flat_output()?, |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                let at = i * n + j;
                out[at] = u[at - n] + u[at + n] + u[at - 1] + u[at + 1] - 4.0 * u[at];
            }),
        )
    })?;
    trial.spell_into("flat_array_if", grid.flat_output()?, |label, out| {
        q.parallel_for(
            label,
            0..n * n,
            kernel!(|at| {
                let (i, j) = (at / n, at % n);
                if (1..n - 1).contains(&i) && (1..n - 1).contains(&j) {
                    out[at] = u[at - n] + u[at + n] + u[at - 1] + u[at + 1] - 4.0 * u[at];
                }
            }),
        )
    })?;
    // As in C, where every index is an `int`.
    let side = n as i32;
    trial.spell_into("flat_array_i32", grid.flat_output()?, |label, out| {
        q.parallel_for(
            label,
            0..(side - 2) * (side - 2),
            kernel!(|cell| {
                let i = 1 + cell / (side - 2);
                let j = 1 + cell % (side - 2);
                let at = |i: i32, j: i32| (i * side + j) as usize;
                let around = u[at(i - 1, j)] + u[at(i + 1, j)] + u[at(i, j - 1)] + u[at(i, j + 1)];
                out[at(i, j)] = around - 4.0 * u[at(i, j)];
            }),
        )
    })
}

/// Arrays whose first index is the fastest, as in Fortran.
fn layouts(trial: &mut Trial, grid: &Grid) -> Result<()> {
    let q = grid.queue();
    let shape = [grid.edge; 2];
    let u = Array::from_fn(q, "u", column_major(shape), kernel!(|[i, j]| value(STREAM, i, j)))?;
    let output = || Array::full(q, "out", column_major(shape), UNWRITTEN);
    trial.spell_into("column_major", output()?, |label, out| plain(grid, label, &u, out))?;
    trial.spell_into("column_major_ordered", output()?, |label, out| {
        let policy = MdRange::new(grid.interior()).order(Left);
        q.parallel_for(label, policy, kernel!(|[i, j]| out[[i, j]] = laplacian(&u, i, j)))
    })
}
