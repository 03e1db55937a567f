//! Small loops, and the same with iterators, slices, traits and functions as values.

#![allow(clippy::needless_range_loop, reason = "the loop is the spelling")]

use std::ops::{Add, Index};

use granum::{Result, prelude::*};

use super::{
    At,
    trial::{Grid, Trial, Verdicts, value},
};

/// The launch that gives each cell of the interior a value.
macro_rules! each_cell {
    ($grid:ident, |[$i:ident, $j:ident]| $value:expr) => {
        |label: &str, out: &mut Array<f64, 2>| {
            $grid.queue().parallel_for(label, $grid.interior(), kernel!(|[$i, $j]| out[[$i, $j]] = $value))
        }
    };
}

/// An array whose index is counted from a cell.
#[derive(DeviceType)]
struct Around<'a> {
    values: &'a Array<f64, 2>,
    centre: At,
}

#[granum::device]
impl Index<(isize, isize)> for Around<'_> {
    type Output = f64;

    fn index(&self, (di, dj): (isize, isize)) -> &f64 {
        &self.values[[self.centre[0].wrapping_add_signed(di), self.centre[1].wrapping_add_signed(dj)]]
    }
}

#[granum::device]
fn total<T: Add<Output = T> + Default>(terms: impl Iterator<Item = T>) -> T {
    terms.fold(T::default(), Add::add)
}

/// The sum of the eight cells around one.
pub fn block(grid: &Grid) -> Result<Verdicts> {
    let a = grid.input("a", 1)?;
    let plain = each_cell!(grid, |[i, j]| {
        let mut sum = 0.0;
        for k in 0..3 {
            for l in 0..3 {
                if k != 1 || l != 1 {
                    sum += a[[i + k - 1, j + l - 1]];
                }
            }
        }
        sum
    });
    let cell = |i, j| (0..9).map(|k| value(1, i + k / 3 - 1, j + k % 3 - 1)).sum::<f64>() - value(1, i, j);
    let mut trial = Trial::new(grid, &plain, cell)?;

    let flat_map = each_cell!(grid, |[i, j]| {
        let offsets = (0..3).flat_map(|k| (0..3).map(move |l| (k, l)));
        offsets.filter(|&offset| offset != (1, 1)).map(|(k, l)| a[[i + k - 1, j + l - 1]]).sum()
    });
    trial.spell("flat_map_filter", flat_map)?;
    let chain = each_cell!(grid, |[i, j]| total((0..4).chain(5..9).map(|k| a[[i + k / 3 - 1, j + k % 3 - 1]])));
    trial.spell("chain_generic_sum", chain)?;
    let index = each_cell!(grid, |[i, j]| {
        let around = Around { values: &a, centre: [i, j] };
        let rows = (-1..=1).map(|di| around[(di, -1)] + around[(di, 1)]);
        rows.sum::<f64>() + around[(-1, 0)] + around[(1, 0)]
    });
    trial.spell("own_index", index)?;
    Ok(trial.finish())
}

/// The cell and its four neighbours.
#[granum::device]
fn cross(a: &View<f64, 2>, [i, j]: At) -> [f64; 5] {
    [a[[i - 1, j]], a[[i, j - 1]], a[[i, j]], a[[i, j + 1]], a[[i + 1, j]]]
}

fn cross_of_values(i: usize, j: usize) -> [f64; 5] {
    [value(1, i - 1, j), value(1, i, j - 1), value(1, i, j), value(1, i, j + 1), value(1, i + 1, j)]
}

/// The largest of five cells.
pub fn peak(grid: &Grid) -> Result<Verdicts> {
    let a = grid.input("a", 1)?;
    let plain = each_cell!(grid, |[i, j]| {
        let values = cross(&a, [i, j]);
        let mut peak = 0.0f64;
        for k in 0..5 {
            peak = peak.max(values[k]);
        }
        peak
    });
    let mut trial = Trial::new(grid, &plain, |i, j| cross_of_values(i, j).into_iter().fold(0.0, f64::max))?;

    trial.spell("fold_max", each_cell!(grid, |[i, j]| cross(&a, [i, j]).into_iter().fold(0.0, f64::max)))?;
    trial.spell("reduce", each_cell!(grid, |[i, j]| cross(&a, [i, j]).into_iter().reduce(f64::max).unwrap()))?;
    trial.spell("max_by", each_cell!(grid, |[i, j]| cross(&a, [i, j]).into_iter().max_by(f64::total_cmp).unwrap()))?;
    Ok(trial.finish())
}

/// How many of five cells come before the first large one.
pub fn search(grid: &Grid) -> Result<Verdicts> {
    let a = grid.input("a", 1)?;
    let plain = each_cell!(grid, |[i, j]| {
        let values = cross(&a, [i, j]);
        let mut first = 5;
        for k in 0..5 {
            if values[k] > 9.0 {
                first = k;
                break;
            }
        }
        first as f64
    });
    let mut trial =
        Trial::new(grid, &plain, |i, j| cross_of_values(i, j).iter().take_while(|&&x| x <= 9.0).count() as f64)?;

    let position = each_cell!(grid, |[i, j]| cross(&a, [i, j]).iter().position(|&x| x > 9.0).unwrap_or(5) as f64);
    trial.spell("position", position)?;
    let take_while = each_cell!(grid, |[i, j]| cross(&a, [i, j]).iter().take_while(|&&x| x <= 9.0).count() as f64);
    trial.spell("take_while", take_while)?;
    Ok(trial.finish())
}

/// The squares of the steps between five cells.
pub fn roughness(grid: &Grid) -> Result<Verdicts> {
    let a = grid.input("a", 1)?;
    let plain = each_cell!(grid, |[i, j]| {
        let values = cross(&a, [i, j]);
        let mut sum = 0.0;
        for k in 1..5 {
            sum += (values[k] - values[k - 1]).powi(2);
        }
        sum
    });
    let cell = |i, j| cross_of_values(i, j).windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
    let mut trial = Trial::new(grid, &plain, cell)?;

    let windows = each_cell!(grid, |[i, j]| cross(&a, [i, j]).windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum());
    trial.spell("windows", windows)?;
    let zip = each_cell!(grid, |[i, j]| {
        let values = cross(&a, [i, j]);
        values[1..].iter().zip(&values).map(|(next, last)| (next - last).powi(2)).sum()
    });
    trial.spell("zip_slice", zip)?;
    let scan = each_cell!(grid, |[i, j]| {
        let values = cross(&a, [i, j]);
        values.iter().skip(1).scan(values[0], |last, &next| Some((next - std::mem::replace(last, next)).powi(2))).sum()
    });
    trial.spell("skip_scan", scan)?;
    Ok(trial.finish())
}

/// A polynomial whose degree is known only at run time.
pub fn polynomial(grid: &Grid) -> Result<Verdicts> {
    let a = grid.input("a", 1)?;
    let list: Vec<f64> = (1..=12).map(f64::from).collect();
    let coefficients = Array::from_slice(grid.queue(), "coefficients", [list.len()], &list)?;
    let plain = each_cell!(grid, |[i, j]| {
        let x = a[[i, j]];
        let mut sum = 0.0;
        for k in 0..coefficients.len() {
            sum = sum * x + coefficients[k];
        }
        sum
    });
    let mut trial = Trial::new(grid, &plain, |i, j| list.iter().fold(0.0, |sum, c| sum * value(1, i, j) + c))?;

    let of_view = each_cell!(grid, |[i, j]| {
        let x = a[[i, j]];
        coefficients.iter().fold(0.0, |sum, c| sum * x + c)
    });
    trial.spell("view_iter", of_view)?;
    let of_vec = each_cell!(grid, |[i, j]| {
        let x = a[[i, j]];
        list.iter().fold(0.0, |sum, c| sum * x + c)
    });
    trial.spell("captured_vec", of_vec)?;
    Ok(trial.finish())
}
