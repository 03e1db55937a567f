//! The heat equation in a periodic cube that is divided among the ranks.
//!
//! `mpirun -n 4 heat_mpi --size 256 --steps 100` prints a checksum of the final field, which is the same for any number
//! of ranks. It checks the decay of a wave against the analytic solution.

use clap::Parser;
use granum::prelude::*;
use granum_mpi::{Blocks, DistributedArray};
use std::f64::consts::TAU;

/// The time step over the square of the spacing. The scheme is stable up to 1/6.
const COURANT: f64 = 0.125;

/// Solves the heat equation in a periodic cube
#[derive(Parser)]
struct Options {
    /// The cells along each edge
    #[arg(long, default_value_t = 96)]
    size: usize,
    /// The time steps
    #[arg(long, default_value_t = 100)]
    steps: u32,
}

#[granum::device]
fn wave([i, j, k]: [isize; 3], spacing: f64) -> f64 {
    let [x, y, z] = [i, j, k].map(|index| TAU * spacing * index as f64);
    x.sin() * y.cos() * (z + 1.0).sin()
}

/// Mixes a value with its place. A wrapping sum of these is the same in any order.
#[granum::device]
fn fingerprint(value: f64, at: [isize; 3]) -> u64 {
    at.into_iter().fold(value.to_bits(), |bits, index| {
        let product = (bits ^ index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        product ^ (product >> 29)
    })
}

fn main() {
    let Options { size, steps } = Options::parse();
    granum_mpi::run(|comm| {
        let (q, spacing) = (comm.queue(), 1.0 / size as f64);
        let cube = Blocks::new([size; 3]).ghosts([1; 3]).periodic([true; 3]);
        let mut u = DistributedArray::<f64, 3>::zeros(comm, "u", cube)?;
        let mut next = DistributedArray::zeros(comm, "next", cube)?;
        let (owned, start) = (u.owned(), u.local_mut());
        q.parallel_for("start", owned.clone(), kernel!(|at| start[at] = wave(at, spacing)))?;

        for _ in 0..steps {
            let new = next.local_mut();
            u.exchange_overlapping(|u, cells| {
                let diffuse = kernel!(|[i, j, k]: [isize; 3]| {
                    let around = u[[i - 1, j, k]] + u[[i + 1, j, k]] + u[[i, j - 1, k]] + u[[i, j + 1, k]];
                    let around = around + u[[i, j, k - 1]] + u[[i, j, k + 1]];
                    new[[i, j, k]] = u[[i, j, k]] + COURANT * (around - 6.0 * u[[i, j, k]]);
                });
                q.parallel_for("diffuse", cells, diffuse)
            })?;
            std::mem::swap(&mut u, &mut next);
        }

        let (u, time) = (u.local(), f64::from(steps) * COURANT * spacing * spacing);
        // The scheme is of second order.
        let (amplitude, tolerance) = ((-3.0 * TAU * TAU * time).exp(), 3.0 * spacing * spacing);
        let inspect = kernel!(|at| ((u[at] - amplitude * wave(at, spacing)).abs() < tolerance, fingerprint(u[at], at)));
        let (is_right, checksum) = comm.parallel_reduce("inspect", owned, (All, Sum), inspect)?;
        if !is_right {
            return Err(format!("the field is more than {tolerance:.1e} from the analytic solution").into());
        } else if comm.rank() == 0 {
            println!("checksum {checksum:016x}");
        }
        Ok(())
    });
}
