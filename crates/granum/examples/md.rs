//! Lennard-Jones dynamics in a periodic box, with cell lists and neighbour lists.
//!
//! Usage: `md [EDGE]`, for EDGE^3 atoms. It checks the potential energy against a sum over all pairs, and that the
//! total energy does not drift.

use granum::{Result, prelude::*};
use std::array::from_fn;

const SPACING: f64 = 1.1;
const CUTOFF: f64 = 2.0;
/// Neighbours are listed this far beyond the cutoff, so a list lasts until an atom has moved by half of it.
const SKIN: f64 = 0.3;
const DT: f64 = 0.002;
const STEPS: usize = 50;

type Vector = [f64; 3];

#[derive(Clone, Copy, DeviceType)]
struct Space {
    side: f64,
    /// Along each axis. There are at least three, none narrower than the reach of a list.
    cells: usize,
}

#[granum::device]
impl Space {
    fn cell(self, position: Vector) -> [usize; 3] {
        position.map(|x| ((x / self.side).rem_euclid(1.0) * self.cells as f64) as usize)
    }

    fn number(self, [i, j, k]: [usize; 3]) -> usize {
        (i % self.cells * self.cells + j % self.cells) * self.cells + k % self.cells
    }

    /// From the nearest image of `b` to `a`.
    fn separation(self, a: Vector, b: Vector) -> Vector {
        from_fn(|axis| a[axis] - b[axis] - self.side * ((a[axis] - b[axis]) / self.side).round_ties_even())
    }
}

#[granum::device]
fn square([x, y, z]: Vector) -> f64 {
    x * x + y * y + z * z
}

#[granum::device]
fn moved(from: Vector, direction: Vector, by: f64) -> Vector {
    from_fn(|axis| from[axis] + by * direction[axis])
}

/// The energy of a pair, which is shifted to end at 0, and its force over the distance.
#[granum::device]
fn pair(square: f64) -> (f64, f64) {
    let (sixth, last) = (square.powi(-3), CUTOFF.powi(-6));
    match square < CUTOFF * CUTOFF {
        true => (4.0 * (sixth * (sixth - 1.0) - last * (last - 1.0)), 48.0 * sixth * (sixth - 0.5) / square),
        false => (0.0, 0.0),
    }
}

struct System {
    q: Queue,
    space: Space,
    position: Array<Vector, 1>,
    velocity: Array<Vector, 1>,
    force: Array<Vector, 1>,
    /// Where each atom was when the lists were made.
    listed_at: Array<Vector, 1>,
    count: Array<usize, 1>,
    neighbours: Array<u32, 2>,
}

impl System {
    fn lattice(q: Queue, edge: usize) -> Result<System> {
        let (atoms, side) = (edge.pow(3), edge as f64 * SPACING);
        let site = kernel!(|[i]: [usize; 1]| [i / edge / edge, i / edge % edge, i % edge].map(|k| k as f64 * SPACING));
        let thermal = kernel!(|[i]: [usize; 1]| {
            let mut rng = Rng::new(7, [0, i as u64]);
            [rng.normal(), rng.normal(), rng.normal()]
        });
        Ok(System {
            space: Space { side, cells: (side / (CUTOFF + SKIN)) as usize },
            position: Array::from_fn(&q, "position", [atoms], site)?,
            velocity: Array::from_fn(&q, "velocity", [atoms], thermal)?,
            force: Array::zeros(&q, "force", [atoms])?,
            listed_at: Array::zeros(&q, "listed at", [atoms])?,
            count: Array::zeros(&q, "count", [atoms])?,
            neighbours: Array::zeros(&q, "neighbours", [atoms, 0])?,
            q,
        })
    }

    fn list_neighbours(&mut self) -> Result<()> {
        let System { ref q, space, ref position, ref mut count, ref mut neighbours, .. } = *self;
        let atoms = position.len();
        let bins = q.bin("cells", atoms, space.cells.pow(3), kernel!(|i| space.number(space.cell(position[i]))))?;
        loop {
            let search = kernel!(|i: usize| {
                let ([x, y, z], mut found) = (space.cell(position[i]).map(|cell| cell + space.cells - 1), 0);
                for around in 0..27 {
                    let cell = space.number([x + around / 9, y + around / 3 % 3, z + around % 3]);
                    for j in (bins.offsets[cell]..bins.offsets[cell + 1]).map(|at| bins.order[at as usize]) {
                        let distance = square(space.separation(position[i], position[j as usize]));
                        if j as usize != i && distance < (CUTOFF + SKIN).powi(2) {
                            if found < neighbours.extent(1) {
                                neighbours[[i, found]] = j;
                            }
                            found += 1;
                        }
                    }
                }
                count[i] = found;
                found
            });
            match q.parallel_reduce("neighbours", 0..atoms, Max, search)? {
                most if most > neighbours.extent(1) => neighbours.resize([atoms, most + most / 4])?,
                _ => return self.listed_at.copy_from(position),
            }
        }
    }

    /// Finds the forces, and adds their effect over this time. Returns the potential and the kinetic energy.
    fn kick(&mut self, time: f64) -> Result<[f64; 2]> {
        let kernel = kernel!(|i: usize| {
            let (mut force, mut potential) = ([0.0; 3], 0.0);
            for k in 0..self.count[i] {
                let apart = self.space.separation(self.position[i], self.position[self.neighbours[[i, k]] as usize]);
                let (energy, strength) = pair(square(apart));
                (force, potential) = (moved(force, apart, strength), potential + energy);
            }
            self.force[i] = force;
            self.velocity[i] = moved(self.velocity[i], force, time);
            [potential / 2.0, square(self.velocity[i]) / 2.0]
        });
        self.q.parallel_reduce("forces", 0..self.position.len(), Sum, kernel)
    }

    /// One step of velocity Verlet.
    fn step(&mut self) -> Result<[f64; 2]> {
        let atoms = self.position.len();
        let drift = kernel!(|i: usize| {
            self.velocity[i] = moved(self.velocity[i], self.force[i], DT / 2.0);
            self.position[i] = moved(self.position[i], self.velocity[i], DT);
            square(moved(self.position[i], self.listed_at[i], -1.0))
        });
        if self.q.parallel_reduce("drift", 0..atoms, Max, drift)?.sqrt() > SKIN / 2.0 {
            self.list_neighbours()?;
        }
        self.kick(DT / 2.0)
    }

    fn potential_of_all_pairs(&self) -> Result<f64> {
        let (space, position, atoms) = (self.space, &self.position, self.position.len());
        let energy = kernel!(|i: usize| simd(0..i).sum(|j| pair(square(space.separation(position[i], position[j]))).0));
        self.q.parallel_reduce("all pairs", 0..atoms, Sum, energy)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let edge = std::env::args().nth(1).map_or(Ok(24), |edge| edge.parse::<usize>());
    let edge = edge.ok().filter(|edge| (7..=100).contains(edge)).ok_or("the edge is a number from 7 to 100")?;
    let (mut system, atoms) = (System::lattice(Queue::auto()?, edge)?, edge.pow(3) as f64);
    system.list_neighbours()?;
    let first: f64 = system.kick(0.0)?.iter().sum();
    let [potential, kinetic] = (0..STEPS).try_fold([0.0; 2], |_, _| system.step())?;

    let (drift, device) = ((potential + kinetic - first) / atoms, system.q.device());
    println!(
        "{atoms} atoms on {device}: energy {:.5} each, which drifts by {drift:.1e} in {STEPS} steps",
        first / atoms
    );
    assert!((potential - system.potential_of_all_pairs()?).abs() < 1e-9 * atoms, "the lists miss some pairs");
    assert!(drift.abs() < 2e-3, "energy is not conserved");
    Ok(())
}
