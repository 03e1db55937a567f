//! The two-stream instability, by an electrostatic particle-in-cell method in one periodic dimension.
//!
//! Two cold beams of electrons pass through each other and through fixed ions. The program compares the growth of a
//! ripple with theory, and prints a hash of all particles and the field.
//!
//! The system is chaotic, so one different bit would change that hash. It is the same on every device and with any
//! number of threads or ranks, because each sum is exact and `sin` has the same bits everywhere.
//!
//! The units are the plasma frequency and the speed of the beams.

use clap::Parser;
use granum::{ExactTotal, prelude::*};
use granum_mpi::Comm;
use std::{f64::consts::TAU, path::PathBuf};

const TIME_STEP: f64 = 0.05;
/// The square of the wave number that grows fastest. The box holds one such wave.
const WAVE_NUMBER_SQUARED: f64 = 3.0 / 8.0;
/// How far the particles are displaced at first.
const RIPPLE: f64 = 1e-7;
/// Between these steps the growing mode is far above the others, and still small.
const LINEAR_PHASE: [u32; 2] = [300, 600];
/// The relative error that the growth rate may have.
const TOLERANCE: f64 = 0.02;

/// Simulates the two-stream instability
#[derive(Parser)]
struct Options {
    /// The cells of the grid
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u32).range(32..))]
    cells: u32,
    /// The particles of each beam in a cell
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    per_cell: u32,
    /// The time steps
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(i64::from(LINEAR_PHASE[1])..))]
    steps: u32,
    /// A folder in which each rank saves its particles' last positions and velocities, as `rank_N.npy`
    #[arg(long)]
    save: Option<PathBuf>,
}

#[derive(Clone, Copy, Element)]
struct Particle {
    position: f64,
    velocity: f64,
}

#[derive(Clone, Copy, DeviceType)]
struct Grid {
    cells: usize,
    spacing: f64,
}

#[granum::device]
impl Grid {
    fn length(self) -> f64 {
        self.cells as f64 * self.spacing
    }

    /// The two nodes around a position, each with its share of a particle there.
    fn cloud(self, position: f64) -> [(usize, f64); 2] {
        let place = position / self.spacing;
        let left = place as usize;
        [(left % self.cells, 1.0 - place.fract()), ((left + 1) % self.cells, place.fract())]
    }
}

/// Each rank has a share of the particles, and the whole grid.
struct Plasma {
    grid: Grid,
    /// The charge of a particle, without its sign.
    weight: f64,
    /// The number of this rank's first particle.
    first: usize,
    particles: Array<Particle, 1>,
    electrons: Array<ExactTotal, 1>,
    /// The charge around each node, with that of the ions.
    charge: Array<f64, 1>,
    field: Array<f64, 1>,
}

impl Plasma {
    fn new(comm: &Comm, cells: usize, per_cell: usize) -> granum::Result<Plasma> {
        let q = comm.queue();
        let wave_number = WAVE_NUMBER_SQUARED.sqrt();
        let grid = Grid { cells, spacing: TAU / wave_number / cells as f64 };
        let count = 2 * cells * per_cell;
        let [first, end] = [comm.rank(), comm.rank() + 1].map(|rank| count * rank / comm.size());
        let load = kernel!(|[own]: [usize; 1]| {
            let number = first + own;
            let even = ((number / 2) as f64 + 0.5) * grid.spacing / per_cell as f64;
            let velocity = if number % 2 == 0 { 1.0 } else { -1.0 };
            Particle { position: even + RIPPLE * (wave_number * even).sin(), velocity }
        });
        Ok(Plasma {
            grid,
            weight: grid.length() / count as f64,
            first,
            particles: Array::from_fn(q, "particles", [end - first], load)?,
            electrons: Array::zeros(q, "electrons", [cells])?,
            charge: Array::zeros(q, "charge", [cells])?,
            field: Array::zeros(q, "field", [cells])?,
        })
    }

    /// Finds the field from Gauss's law.
    fn solve(&mut self, comm: &Comm) -> granum::Result<()> {
        let q = comm.queue();
        let Plasma { grid, weight, particles, electrons, charge, field, .. } = self;
        let nodes = 0..grid.cells;
        electrons.fill(ExactTotal::ZERO)?;
        let deposit = kernel!(|p: usize| {
            for (node, share) in grid.cloud(particles[p].position) {
                electrons[node] += share;
            }
        });
        q.parallel_for("deposit", 0..particles.len(), deposit)?;
        comm.all_reduce(ExactSum, electrons)?;
        q.parallel_for(
            "charge",
            nodes.clone(),
            kernel!(|j| charge[j] = grid.spacing - *weight * electrons[j].rounded()),
        )?;

        let integrate = kernel!(|j: usize, before: f64| field[j] = before + 0.5 * charge[j]);
        q.parallel_scan("field", nodes.clone(), ExactSum, kernel!(|j| charge[j]), integrate)?;
        let mean = q.parallel_reduce("mean", nodes.clone(), ExactSum, kernel!(|j| field[j]))? / grid.cells as f64;
        q.parallel_for("centre", nodes, kernel!(|j| field[j] -= mean))
    }

    /// A leapfrog step.
    fn push(&mut self, q: &Queue) -> granum::Result<()> {
        let Plasma { grid, particles, field, .. } = self;
        let count = particles.len();
        let push = kernel!(|p: usize| {
            let Particle { position, velocity } = particles[p];
            let [left, right] = grid.cloud(position).map(|(node, share)| share * field[node]);
            let velocity = velocity - TIME_STEP * (left + right);
            particles[p] = Particle { position: (position + TIME_STEP * velocity).rem_euclid(grid.length()), velocity };
        });
        q.parallel_for("push", 0..count, push)
    }

    fn field_energy(&self, q: &Queue) -> granum::Result<f64> {
        let Plasma { grid, field, .. } = self;
        q.parallel_reduce("energy", 0..grid.cells, ExactSum, kernel!(|j| 0.5 * grid.spacing * field[j] * field[j]))
    }

    fn hash(&self, comm: &Comm) -> granum::Result<u64> {
        let Plasma { first, particles, field, .. } = self;
        let of_particle =
            kernel!(|p: usize| mix(mix((*first + p) as u64, particles[p].position), particles[p].velocity));
        let of_particles = comm.parallel_reduce("hash", 0..particles.len(), Sum, of_particle)?;
        Ok(field.to_vec()?.into_iter().fold(of_particles, mix))
    }
}

/// Takes a number into a hash.
#[granum::device]
fn mix(hash: u64, value: f64) -> u64 {
    let product = (hash.rotate_left(23) ^ value.to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 29)
}

/// From the dispersion relation of two cold beams, `2 = 1 / (ω - k)² + 1 / (ω + k)²`.
fn theoretical_growth_rate() -> f64 {
    (0.5 * (1.0 + 8.0 * WAVE_NUMBER_SQUARED).sqrt() - WAVE_NUMBER_SQUARED - 0.5).sqrt()
}

fn main() {
    let Options { cells, per_cell, steps, save } = Options::parse();
    granum_mpi::run(|comm| {
        let q = comm.queue();
        let mut plasma = Plasma::new(comm, cells as usize, per_cell as usize)?;
        let mut energies = Vec::new();
        for step in 1..=steps {
            plasma.solve(comm)?;
            plasma.push(q)?;
            if LINEAR_PHASE.contains(&step) {
                energies.push(plasma.field_energy(q)?);
            }
        }
        if let Some(folder) = &save {
            let particles = &plasma.particles;
            let coordinate = kernel!(|[p, k]: [usize; 2]| [particles[p].position, particles[p].velocity][k]);
            let table = Array::from_fn(q, "phase space", [particles.len(), 2], coordinate)?;
            table.write_npy(folder.join(format!("rank_{}.npy", comm.rank())))?;
        }

        // The energy grows twice as fast as the field.
        let duration = f64::from(LINEAR_PHASE[1] - LINEAR_PHASE[0]) * TIME_STEP;
        let rate = (energies[1] / energies[0]).ln() / (2.0 * duration);
        let expected = theoretical_growth_rate();
        let hash = plasma.hash(comm)?;
        let is_right = (rate / expected - 1.0).abs() < TOLERANCE;
        if !is_right {
            return Err(format!("the growth rate is {rate:.4}, and theory gives {expected:.4}").into());
        } else if comm.rank() == 0 {
            println!("growth rate {rate:.4}, and in theory {expected:.4}");
            println!("hash {hash:016x}");
        }
        Ok(())
    });
}
