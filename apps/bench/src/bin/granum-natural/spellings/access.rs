//! A stencil with a root and a division, which cost so much that scalar code shows at any size.

use granum::{Result, prelude::*};

use super::{
    At, shift,
    trial::{Grid, Trial, UNWRITTEN, Verdicts, value},
};

#[granum::device]
fn pair_of_array(a: &Array<f64, 2>, [i, j]: At) -> f64 {
    a[[i, j]] + a[[i, j + 1]]
}

#[granum::device]
fn pair_of_view(a: &View<f64, 2>, [i, j]: At) -> f64 {
    a[[i, j]] + a[[i, j + 1]]
}

/// The state of a simulation, of which a kernel uses a part.
#[derive(DeviceType)]
struct Fields {
    used: Array<f64, 2>,
    other: Array<f64, 2>,
}

#[granum::device]
impl Fields {
    fn pair(&self, [i, j]: At) -> f64 {
        self.used[[i, j]] + self.used[[i, j + 1]]
    }
}

/// The input, for the references in plain Rust.
fn input(i: usize, j: usize) -> f64 {
    value(1, i, j)
}

fn reference(i: usize, j: usize) -> f64 {
    1.0 / (input(i, j) + input(i, j + 1)).sqrt()
}

fn plain(grid: &Grid, label: &str, a: &Array<f64, 2>, out: &mut Array<f64, 2>) -> Result<()> {
    let q = grid.queue();
    q.parallel_for(label, grid.interior(), kernel!(|[i, j]| out[[i, j]] = 1.0 / (a[[i, j]] + a[[i, j + 1]]).sqrt()))
}

/// Ways to reach the array.
pub fn root(grid: &Grid) -> Result<Verdicts> {
    let q = grid.queue();
    let a = grid.input("a", 1)?;
    let plain = |label: &str, out: &mut Array<f64, 2>| plain(grid, label, &a, out);
    let mut trial = Trial::new(grid, &plain, reference)?;

    trial.spell("helper_of_array", |label, out| {
        q.parallel_for(label, grid.interior(), kernel!(|at| out[at] = 1.0 / pair_of_array(&a, at).sqrt()))
    })?;
    trial.spell("helper_of_coerced_array", |label, out| {
        q.parallel_for(label, grid.interior(), kernel!(|at| out[at] = 1.0 / pair_of_view(&a, at).sqrt()))
    })?;
    let view: &View<f64, 2> = &a;
    trial.spell("helper_of_view", |label, out| {
        q.parallel_for(label, grid.interior(), kernel!(|at| out[at] = 1.0 / pair_of_view(view, at).sqrt()))
    })?;
    trial.spell("shift", |label, out| {
        q.parallel_for(label, grid.interior(), kernel!(|at| out[at] = 1.0 / (a[at] + a[shift(at, 1, 1)]).sqrt()))
    })?;
    trial.spell("local_reference", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                let u = &a;
                out[[i, j]] = 1.0 / (u[[i, j]] + u[[i, j + 1]]).sqrt();
            }),
        )
    })?;
    trial.spell("local_closure", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                let read = |at: At| a[at];
                out[[i, j]] = 1.0 / (read([i, j]) + read([i, j + 1])).sqrt();
            }),
        )
    })?;
    aggregates(&mut trial, grid)?;
    Ok(trial.finish())
}

/// The array as a part of a struct or of an array.
fn aggregates(trial: &mut Trial, grid: &Grid) -> Result<()> {
    let q = grid.queue();
    let fields = Fields { used: grid.input("used", 1)?, other: grid.input("other", 2)? };
    trial.spell("field", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                out[[i, j]] = 1.0 / (fields.used[[i, j]] + fields.used[[i, j + 1]]).sqrt();
            }),
        )
    })?;
    trial.spell("method", |label, out| {
        q.parallel_for(label, grid.interior(), kernel!(|at| out[at] = 1.0 / fields.pair(at).sqrt()))
    })?;
    let borrowed = &fields;
    trial.spell("field_of_reference", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                out[[i, j]] = 1.0 / (borrowed.used[[i, j]] + borrowed.used[[i, j + 1]]).sqrt();
            }),
        )
    })?;
    trial.spell("method_of_reference", |label, out| {
        q.parallel_for(label, grid.interior(), kernel!(|at| out[at] = 1.0 / borrowed.pair(at).sqrt()))
    })?;
    let arrays = [fields.used, fields.other];
    trial.spell("array_of_arrays", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                out[[i, j]] = 1.0 / (arrays[0][[i, j]] + arrays[0][[i, j + 1]]).sqrt();
            }),
        )
    })
}

/// Kernels with other results, but with the same root and division, and so with the same cost.
pub fn root_variants(grid: &Grid) -> Result<Verdicts> {
    let q = grid.queue();
    let a = grid.input("a", 1)?;
    let plain = |label: &str, out: &mut Array<f64, 2>| plain(grid, label, &a, out);
    let mut trial = Trial::new(grid, &plain, reference)?;

    trial.expect(grid.interior(), |i, j| 1.0 / input(i, j).max(input(i, j + 1)).sqrt());
    trial.spell("max", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| out[[i, j]] = 1.0 / a[[i, j]].max(a[[i, j + 1]]).sqrt()),
        )
    })?;
    trial.expect(grid.interior(), |i, j| 1.0 / (input(i, j) * input(i, j) + input(i, j + 1)).sqrt());
    trial.spell("powi", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                out[[i, j]] = 1.0 / (a[[i, j]].powi(2) + a[[i, j + 1]]).sqrt();
            }),
        )
    })?;
    trial.expect(grid.interior(), |i, j| 1.0 / if input(i, j) > 5.0 { input(i, j + 1) } else { 2.0 }.sqrt());
    trial.spell("load_in_branch", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                out[[i, j]] = 1.0 / if a[[i, j]] > 5.0 { a[[i, j + 1]] } else { 2.0 }.sqrt();
            }),
        )
    })?;
    trial.expect(grid.interior(), |i, j| 1.0 / input(i, if input(i, j) > 5.0 { j + 1 } else { j - 1 }).sqrt());
    trial.spell("chosen_index", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                out[[i, j]] = 1.0 / a[[i, if a[[i, j]] > 5.0 { j + 1 } else { j - 1 }]].sqrt();
            }),
        )
    })?;
    trial.expect(grid.interior(), |i, j| 1.0 / (UNWRITTEN + input(i, j + 1)).sqrt());
    trial.spell("in_place", |label, out| {
        q.parallel_for(
            label,
            grid.interior(),
            kernel!(|[i, j]| {
                out[[i, j]] = 1.0 / (out[[i, j]] + a[[i, j + 1]]).sqrt();
            }),
        )
    })?;

    let inner = || 1..grid.edge - 1;
    let cells = || inner().flat_map(|i| inner().map(move |j| reference(i, j)));
    trial.reduce("reduce_sum", cells().sum(), |label| {
        q.parallel_reduce(label, grid.interior(), Sum, kernel!(|[i, j]| 1.0 / (a[[i, j]] + a[[i, j + 1]]).sqrt()))
    })?;
    trial.reduce("reduce_min", cells().fold(f64::INFINITY, f64::min), |label| {
        q.parallel_reduce(label, grid.interior(), Min, kernel!(|[i, j]| 1.0 / (a[[i, j]] + a[[i, j + 1]]).sqrt()))
    })?;
    Ok(trial.finish())
}
