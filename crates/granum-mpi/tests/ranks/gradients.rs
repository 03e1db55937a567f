//! Tapes on several ranks, against differences of plain Rust on one.

use crate::support::*;
use granum::{Tape, prelude::*};
use granum_mpi::{Blocks, Comm, DistributedArray, IndexHalo};

/// The rows are long enough for MPI to write them in place.
const SHAPE: [usize; 2] = [6, 8];
const CELLS: usize = SHAPE[0] * SHAPE[1];
/// More than a tape records in full.
const STEPS: usize = 34;
const SOURCE: [isize; 2] = [0, 1];
const LAST_ROW: isize = SHAPE[0] as isize - 1;

fn blocks(comm: &Comm) -> Blocks<2> {
    Blocks::new(SHAPE).ghosts([1, 1]).periodic([false, true]).ranks([comm.size(), 1])
}

fn wavy(len: usize, phase: f64) -> Vec<f64> {
    table(len, |k| 0.15 + 0.05 * (phase + 1.7 * k as f64).sin())
}

fn slope(plain: impl Fn(&[f64]) -> f64, x: &[f64], direction: &[f64]) -> f64 {
    let at = |step: f64| plain(&table(x.len(), |k| x[k] + step * direction[k]));
    (at(1e-6) - at(-1e-6)) / 2e-6
}

fn gradient(plain: impl Fn(&[f64]) -> f64, x: &[f64]) -> Vec<f64> {
    table(x.len(), |k| slope(&plain, x, &table(x.len(), |other| f64::from(other == k))))
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    let largest = expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
    let is_close = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-6 * largest);
    assert!(is_close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

/// Heat enters in the first row, spreads, and is measured in the last.
fn plain_heat(heating: &[f64], rates: &[f64]) -> f64 {
    let [rows, columns] = SHAPE;
    let mut u = vec![0.0; CELLS];
    for amount in heating {
        u[SOURCE[1] as usize] += amount;
        let at = |i: usize, j: usize| if i < rows { u[i * columns + j % columns] } else { 0.0 };
        u = table(CELLS, |cell| {
            let [i, j] = [cell / columns, cell % columns];
            let around = at(i.wrapping_sub(1), j) + at(i + 1, j) + at(i, j + columns - 1) + at(i, j + 1);
            u[cell] + rates[cell] * (around - 4.0 * u[cell]).sin()
        });
    }
    u[CELLS - columns..].iter().map(|u| u * u).sum()
}

#[test]
fn derivatives_cross_ranks_that_have_neither_the_source_nor_the_receivers() {
    on(&[1, 3], |comm| {
        let q = comm.queue();
        let amounts = wavy(STEPS, 0.0);
        let all_rates = wavy(CELLS, 1.0);
        let heating = Array::from_slice(q, "heating", [STEPS], &amounts)?;
        let rates = Array::from_slice(q, "rates", SHAPE, &all_rates)?;
        let mut u = DistributedArray::<f64, 2>::zeros(comm, "u", blocks(comm))?;
        let mut next = DistributedArray::zeros(comm, "next", blocks(comm))?;
        let [rows, columns] = u.owned();

        let mut tape = Tape::new(q);
        tape.checkpointed(STEPS, |tape, step| {
            let local = u.local_mut();
            let sources = usize::from(rows.contains(&SOURCE[0]));
            tape.parallel_for("heat", 0..sources, kernel!(|_| local[SOURCE] += heating[step]))?;
            u.exchange_on(tape)?;
            let old = u.local();
            let new = next.local_mut();
            let spread = kernel!(|[i, j]: [isize; 2]| {
                let around = old[[i - 1, j]] + old[[i + 1, j]] + old[[i, j - 1]] + old[[i, j + 1]];
                new[[i, j]] = old[[i, j]] + rates[[i as usize, j as usize]] * (around - 4.0 * old[[i, j]]).sin();
            });
            tape.parallel_for("spread", u.owned(), spread)?;
            std::mem::swap(&mut u, &mut next);
            Ok(())
        })?;
        let local = u.local();
        let receivers = [LAST_ROW..rows.end.max(LAST_ROW), columns];
        let own = tape.parallel_reduce("loss", receivers, Sum, kernel!(|at| local[at] * local[at]))?;
        assert_close(&[comm.all_reduce_value(Sum, own)?], &[plain_heat(&amounts, &all_rates)]);

        let by_heating = |amounts: &[f64]| plain_heat(amounts, &all_rates);
        let mut found = tape.backward()?.of(&heating)?;
        comm.all_reduce(Sum, &mut found)?;
        assert_close(&found.to_vec()?, &gradient(by_heating, &amounts));
        let mut found = tape.backward()?.of(&rates)?;
        comm.all_reduce(Sum, &mut found)?;
        assert_close(&found.to_vec()?, &gradient(|rates| plain_heat(&amounts, rates), &all_rates));
        let direction = wavy(STEPS, 2.0);
        let own = tape.forward(&heating, &*Array::from_slice(q, "direction", [STEPS], &direction)?)?.of_total()?;
        assert_close(&[comm.all_reduce_value(Sum, own)?], &[slope(by_heating, &amounts, &direction)]);
        Ok(())
    });
}

#[test]
fn ghosts_are_summed_on_a_tape_even_behind_a_ranks_last_reduction() {
    on(&[3], |comm| {
        let q = comm.queue();
        let mut u = DistributedArray::<f64, 1>::zeros(comm, "u", Blocks::new([3]).ghosts([1]).periodic([true]))?;
        u.local_mut().array_mut().copy_from_slice(&[1.0, 2.0, 4.0])?;
        let mut tape = Tape::new(q);
        let squares = |tape: &mut Tape, u: &DistributedArray<f64, 1>, cells: usize| {
            let local = u.local().array();
            tape.parallel_reduce("squares", 0..cells, Sum, kernel!(|i| local[i] * local[i]))
        };
        squares(&mut tape, &u, 0)?;
        u.sum_ghosts_on(&mut tape)?;
        if comm.rank() == 0 {
            assert_eq!(squares(&mut tape, &u, 3)?, 49.0);
        }
        // Rank 1 holds the cell of rank 0 as its first ghost, and rank 2 as its last.
        let expected = table(3, |cell| if cell == [1, 0, 2][comm.rank()] { 14.0 } else { 0.0 });
        assert_eq!(tape.backward()?.of(u.local().array())?.to_vec()?, expected);
        Ok(())
    });
}

#[test]
fn a_mesh_and_a_sum_over_the_ranks_pass_derivatives_on() {
    // On a ring, each edge adds the product of its ends to the second. The loss divides by the sum of all.
    fn plain(x: &[f64]) -> f64 {
        let y = table(x.len(), |k| x[k] + x[k] * x[(k + x.len() - 1) % x.len()]);
        y.iter().map(|y| y * y).sum::<f64>() / y.iter().sum::<f64>()
    }
    on(&[1, 3], |comm| {
        let q = comm.queue();
        let all = wavy(2 * comm.size(), 0.0);
        let first = 2 * comm.rank();
        let halo = IndexHalo::new(comm, &[first as u64, first as u64 + 1], &[((first + 2) % all.len()) as u64])?;
        let mut x = Array::from_slice(q, "x", [3], &[all[first], all[first + 1], 9.0])?;
        let mut y = Array::<f64, 1>::zeros(q, "y", [3])?;
        let mut sum = Array::zeros(q, "sum", [])?;
        let mut tape = Tape::new(q);
        halo.exchange_on(&mut tape, &mut x)?;
        let edge = kernel!(|k: usize| {
            y[k] += x[k];
            y[k + 1] += x[k] * x[k + 1];
        });
        tape.parallel_for("edges", 0..2, edge)?;
        halo.sum_ghosts_on(&mut tape, &mut y)?;
        tape.parallel_reduce_into("sum", 0..2, Sum, &mut sum, kernel!(|k| y[k]))?;
        comm.all_sum_on(&mut tape, &mut sum)?;
        tape.parallel_reduce("loss", 0..2, Sum, kernel!(|k| y[k] * y[k] / sum[[]]))?;

        let expected = gradient(plain, &all);
        assert_close(&tape.backward()?.of(&x)?.to_vec()?, &[expected[first], expected[first + 1], 0.0]);
        Ok(())
    });
}

#[test]
fn a_tape_notices_what_mpi_writes_outside_it() {
    on(&[2], |comm| {
        let q = comm.queue();
        let blocks = Blocks::new(SHAPE).ghosts([1, 0]).ranks([2, 1]);
        let mut u = DistributedArray::<f64, 2>::zeros(comm, "u", blocks)?;
        let mut x = Array::<f64, 1>::zeros(q, "x", [4])?;
        let mut tape = Tape::new(q);
        tape.include(u.local().array())?;
        tape.include(&x)?;
        u.exchange()?;
        assert_invalid(u.exchange_on(&mut tape), &["\"u\" has been changed outside the tape"]);
        comm.broadcast(0, &mut x)?;
        if comm.rank() == 1 {
            assert_invalid(tape.include(&x), &["\"x\" has been changed outside the tape"]);
        }
        assert_invalid(u.exchange_on(&mut Tape::new(&open("cpu:5")?)), &["the tape is on cpu:5", "comm.queue()"]);
        Ok(())
    });
}
