//! Molecular dynamics of a Lennard-Jones fluid, whose atoms migrate between the ranks.
//!
//! A crystal melts in a periodic box. The program checks that no atom is lost or doubled and that the energy is
//! conserved, and prints a hash of all atoms. That is the same on every device and with any number of ranks, because
//! the forces on an atom are added in fixed point, and the energy exactly.
//!
//! The units are the mass of an atom, and the depth and the diameter of the potential.

use clap::Parser;
use granum::{Bins, Result, prelude::*};
use granum_mpi::{Comm, DistributedSoa, Particle, Space};
use std::array::from_fn;

const DENSITY: f64 = 0.8;
const TEMPERATURE: f64 = 2.0;
const TIME_STEP: f64 = 0.004;
const CUTOFF: f64 = 2.5;
/// Ghosts reach this much further. They serve until some atom has moved by half of it.
const SKIN: f64 = 0.3;
/// Forces are rounded to multiples of the inverse of this.
const FIXED_POINT: f64 = (1u64 << 40) as f64;
/// How far the energy of an atom may drift.
const TOLERANCE: f64 = 2e-3;

/// Simulates a Lennard-Jones fluid
#[derive(Parser)]
struct Options {
    /// The cells of the crystal along an edge, each of which has four atoms
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(2..=1000))]
    cells: u16,
    /// The time steps
    #[arg(long, default_value_t = 500)]
    steps: u32,
}

#[derive(Clone, Copy, Element, Row)]
struct Atom {
    id: u64,
    position: [f64; 3],
    velocity: [f64; 3],
    /// Since the last migration.
    displacement: [f64; 3],
}

#[granum::device]
impl Particle<3> for Atom {
    fn position(&self) -> [f64; 3] {
        self.position
    }

    fn set_position(&mut self, position: [f64; 3]) {
        self.position = position;
    }
}

type Atoms<'c> = DistributedSoa<'c, Atom, 3>;

#[granum::device]
fn squared(vector: [f64; 3]) -> f64 {
    vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]
}

/// The potential and the force between two atoms. Both are shifted, so that they end at the cutoff without a jump.
#[granum::device]
fn interaction(distance: f64) -> (f64, f64) {
    let plain = |r: f64| {
        let sixth = r.powi(-6);
        (4.0 * sixth * (sixth - 1.0), 24.0 * sixth * (2.0 * sixth - 1.0) / r)
    };
    let (potential, force) = plain(distance);
    let (last_potential, last_force) = plain(CUTOFF);
    (potential - last_potential + (distance - CUTOFF) * last_force, force - last_force)
}

/// Cells over a rank's block and its ghosts, so wide that an atom interacts only with those of the 27 around its own.
#[derive(Clone, Copy, DeviceType)]
struct Cells {
    corner: [f64; 3],
    counts: [usize; 3],
}

#[granum::device]
impl Cells {
    fn of(self, position: [f64; 3]) -> [usize; 3] {
        from_fn(|axis| (((position[axis] - self.corner[axis]) / CUTOFF) as usize).min(self.counts[axis] - 1))
    }

    fn number(self, [i, j, k]: [usize; 3]) -> usize {
        (i * self.counts[1] + j) * self.counts[2] + k
    }

    fn each_near(self, bins: &Bins, position: [f64; 3], mut visit: impl FnMut(usize)) {
        let own = self.of(position);
        let around = |axis: usize| own[axis].saturating_sub(1)..(own[axis] + 2).min(self.counts[axis]);
        for i in around(0) {
            for j in around(1) {
                for k in around(2) {
                    bins.row(self.number([i, j, k])).iter().for_each(|&atom| visit(atom as usize));
                }
            }
        }
    }
}

/// The force on each of the rank's own atoms, and its half of the potential.
fn forces(q: &Queue, atoms: &Atoms) -> Result<Array<([f64; 3], f64), 1>> {
    let bounds = atoms.bounds();
    let corner = bounds.each_ref().map(|range| range.start - CUTOFF);
    let cells = Cells { corner, counts: bounds.map(|range| ((range.end - range.start) / CUTOFF) as usize + 3) };
    let local = atoms.local();
    let cell = kernel!(|i: usize| cells.number(cells.of(local.get(i).position)));
    let bins = q.bin("cells", local.len(), cells.counts.iter().product(), cell)?;
    let force = kernel!(|[i]: [usize; 1]| {
        let here = local.get(i).position;
        let mut sums = [0i64; 4];
        cells.each_near(&bins, here, |j| {
            let there = local.get(j).position;
            let apart = from_fn(|axis| here[axis] - there[axis]);
            if j != i && squared(apart) < CUTOFF * CUTOFF {
                let distance = squared(apart).sqrt();
                let (potential, force) = interaction(distance);
                let [x, y, z] = apart.map(|part| force * part / distance);
                sums.iter_mut()
                    .zip([x, y, z, potential / 2.0])
                    .for_each(|(sum, term)| *sum += (term * FIXED_POINT).round() as i64);
            }
        });
        let [x, y, z, potential] = sums.map(|sum| sum as f64 / FIXED_POINT);
        ([x, y, z], potential)
    });
    Array::from_fn(q, "forces", [atoms.owned().len()], force)
}

/// Each rank makes a share of a face-centred cubic crystal, wherever those atoms lie.
fn crystal(comm: &Comm, cells: usize) -> Result<Atoms<'_>> {
    let edge = (4.0 / DENSITY).cbrt();
    let ids = (comm.rank()..4 * cells.pow(3)).step_by(comm.size());
    let size = comm.size();
    let mut own = Soa::<Atom>::zeros(comm.queue(), "atoms", ids.len())?;
    let place = kernel!(|id: usize| {
        let cell = [id / 4 / cells / cells, id / 4 / cells % cells, id / 4 % cells];
        let offset = |axis: usize| if id % 4 == 3 || id % 4 == axis { 0.25 } else { 0.75 };
        let mut rng = Rng::new(7, [0, id as u64]);
        let velocity = from_fn(|_| TEMPERATURE.sqrt() * rng.normal::<f64>());
        let position = from_fn(|axis| (cell[axis] as f64 + offset(axis)) * edge);
        own.set(id / size, Atom { id: id as u64, position, velocity, displacement: [0.0; 3] });
    });
    comm.queue().parallel_for("crystal", ids, place)?;
    let space = Space::new(from_fn(|_| 0.0..cells as f64 * edge)).periodic([true; 3]).ghosts(CUTOFF + SKIN);
    DistributedSoa::new(comm, space, &own)
}

/// Adds half a step's acceleration, and moves the atoms for this long.
fn kick(q: &Queue, atoms: &mut Atoms, forces: &View<([f64; 3], f64), 1>, time: f64) -> Result<()> {
    let owned = atoms.owned();
    let mut columns = atoms.local_mut().columns_mut();
    let kernel = kernel!(|[axis, i]: [usize; 2]| {
        columns.velocity[[axis, i]] += TIME_STEP / 2.0 * forces[i].0[axis];
        columns.position[[axis, i]] += time * columns.velocity[[axis, i]];
        columns.displacement[[axis, i]] += time * columns.velocity[[axis, i]];
    });
    q.parallel_for("kick", [0..3, owned], kernel)
}

/// Brings the ghosts up to date. Returns whether the atoms had to migrate for that.
fn refresh(comm: &Comm, atoms: &mut Atoms) -> Result<bool> {
    let local = atoms.local();
    let farthest =
        comm.parallel_reduce("farthest", atoms.owned(), Max, kernel!(|i| squared(local.get(i).displacement)))?;
    if farthest.sqrt() < SKIN / 2.0 {
        return atoms.exchange().map(|()| false);
    }
    atoms.local_mut().columns_mut().displacement.fill(0.0)?;
    atoms.migrate().map(|()| true)
}

fn energy(comm: &Comm, atoms: &Atoms, forces: &View<([f64; 3], f64), 1>) -> Result<f64> {
    let local = atoms.local();
    comm.parallel_reduce(
        "energy",
        atoms.owned(),
        ExactSum,
        kernel!(|i| squared(local.get(i).velocity) / 2.0 + forces[i].1),
    )
}

/// The number of atoms, a hash of their names, and one of their states. None depends on their order.
fn census(comm: &Comm, atoms: &Atoms) -> Result<[u64; 3]> {
    let local = atoms.local();
    let hashes = kernel!(|i: usize| {
        let Atom { id, position, velocity, .. } = local.get(i);
        let mix = |hash: u64, number: f64| Rng::new(hash, [id, number.to_bits()]).next_u64();
        [1, mix(0, 0.0), position.into_iter().chain(velocity).fold(0, mix)]
    });
    comm.parallel_reduce("census", atoms.owned(), Sum, hashes)
}

fn main() {
    let options = Options::parse();
    granum_mpi::run(|comm| {
        let q = comm.queue();
        let mut atoms = crystal(comm, options.cells.into())?;
        let mut force = forces(q, &atoms)?;
        let first_energy = energy(comm, &atoms, &force)?;
        let [count, names, _] = census(comm, &atoms)?;
        assert_eq!(count, 4 * u64::from(options.cells).pow(3));

        let mut migrations = 0;
        for _ in 0..options.steps {
            kick(q, &mut atoms, &force, TIME_STEP)?;
            migrations += u32::from(refresh(comm, &mut atoms)?);
            force = forces(q, &atoms)?;
            kick(q, &mut atoms, &force, 0.0)?;
        }

        let [last_count, last_names, hash] = census(comm, &atoms)?;
        assert_eq!([last_count, last_names], [count, names], "atoms were lost or doubled");
        let [first, last] = [first_energy, energy(comm, &atoms, &force)?].map(|energy| energy / count as f64);
        assert!((last - first).abs() < TOLERANCE, "the energy of an atom went from {first} to {last}");
        if comm.rank() == 0 {
            println!(
                "{count} atoms, {migrations} migrations\nenergy {first:.6} to {last:.6} an atom\nhash {hash:016x}"
            );
        }
        Ok(())
    });
}
