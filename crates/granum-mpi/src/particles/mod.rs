//! `DistributedSoa`.

mod space;

pub use space::Space;

use crate::comm::Comm;
use crate::links::{Direction, Links};
use crate::mesh::IndexHalo;
use crate::signature::Signature;
use granum::{Array, Bins, Element, Ragged, Result, Row, Soa, SoaView, device, kernel, region};
use std::{fmt, ops::Range};

/// A row that has a position in `N` dimensions. Put `#[granum::device]` on the `impl`.
#[device]
pub trait Particle<const N: usize>: Row {
    /// Where it is.
    fn position(&self) -> [f64; N];

    /// Moves it across a periodic end.
    fn set_position(&mut self, position: [f64; N]);
}

/// Particles of which each rank owns those in its block of a [`Space`], and keeps ghosts of those nearby.
///
/// The rank's [`local`](Self::local) rows are its own, and then the ghosts. A ghost from across a periodic end has the
/// position at which this rank sees it, so a kernel takes plain differences.
pub struct DistributedSoa<'c, R: Particle<N>, const N: usize, S: Element = ()> {
    space: Space<N>,
    local: Soa<R, S>,
    halo: IndexHalo<'c>,
    /// For each ghost that this rank sends, the block that it is for.
    blocks: Array<[isize; N], 1>,
}

impl<'c, R: Particle<N>, const N: usize, S: Element> DistributedSoa<'c, R, N, S> {
    /// Sends copies of this rank's particles, which may lie anywhere, to their owners. Each rank keeps its scalars.
    /// This is [collective](Comm).
    ///
    /// # Errors
    /// If the ranks differ in their space, or that cannot be cut as it asks; and as [`migrate`](Self::migrate).
    pub fn new(comm: &'c Comm, space: Space<N>, particles: &SoaView<R, S>) -> Result<Self> {
        comm.collectives.agree(Signature::of::<R>(format_args!("`DistributedSoa::new` of {space:?}")), Ok(()))?;
        Self::distribute(comm, "`DistributedSoa::new`", space.resolve(comm.size())?, particles, particles.len())
    }

    /// This rank's own particles, and then its ghosts.
    pub fn local(&self) -> &SoaView<R, S> {
        &self.local
    }

    /// As [`local`](Self::local), but mutably.
    pub fn local_mut(&mut self) -> &mut SoaView<R, S> {
        &mut self.local
    }

    /// A copy of this rank's own particles and its scalars, for output or to change their number.
    pub fn to_soa(&self) -> Result<Soa<R, S>> {
        let mut copy = Soa::zeros(self.halo.links.comm.queue(), self.local.label(), self.local.len())?;
        copy.copy_from(&self.local)?;
        copy.resize(self.owned().end).map(|()| copy)
    }

    /// The rows of this rank's own particles.
    pub fn owned(&self) -> Range<usize> {
        self.halo.owned()
    }

    /// This rank's block. Rounding may leave a particle just outside it.
    pub fn bounds(&self) -> [Range<f64>; N] {
        self.space.bounds_of(self.halo.links.comm.rank())
    }

    /// The number of blocks along each axis.
    pub fn ranks(&self) -> [usize; N] {
        self.space.ranks
    }

    /// The halo of arrays that have an element for each local row, such as forces. It changes when the particles
    /// migrate.
    pub fn halo(&self) -> &IndexHalo<'c> {
        &self.halo
    }

    /// Wraps the particles around the periodic axes, sends each to the rank whose block it is in, however far away, and
    /// picks the ghosts anew. Those that stay keep their order, and the others follow in that of the ranks. This is
    /// [collective](Comm).
    ///
    /// # Errors
    /// A position that is not finite, or beyond an end that is not periodic, is a fault. After any error all ranks have
    /// the particles that they had.
    pub fn migrate(&mut self) -> Result<()> {
        let name = format!("`migrate` of the particles with plan {}", self.halo.links.number);
        *self = Self::distribute(self.halo.links.comm, &name, self.space, &self.local, self.owned().end)?;
        Ok(())
    }

    /// Copies each particle to its ghosts again, without picking others. This is [collective](Comm).
    ///
    /// It is much cheaper than [`migrate`](Self::migrate), and will do while the particles have moved less than the
    /// ghosts reach beyond what you need.
    pub fn exchange(&mut self) -> Result<()> {
        let _region = region("exchange");
        let DistributedSoa { space, local, halo, blocks } = self;
        let q = halo.links.comm.queue();
        let sources = &halo.sources;
        let incoming = halo.links.carry("`exchange` of particles", local.label(), Direction::Forwards, |buffer| {
            let pack = kernel!(|k: usize| {
                let mut particle = local.get(sources[k]);
                particle.set_position(space.seen_from(blocks[k], particle.position()));
                buffer[k] = particle;
            });
            q.parallel_for("pack", 0..sources.len(), pack)
        })?;
        let first = halo.ghosts().start;
        q.parallel_for("unpack", 0..incoming.len(), kernel!(|k| local.set(first + k, incoming[k])))
    }

    /// Each step that may fail on one rank is followed by an agreement.
    fn distribute(comm: &'c Comm, name: &str, space: Space<N>, old: &SoaView<R, S>, owned: usize) -> Result<Self> {
        let _region = region("migrate");
        let q = comm.queue();
        let signature = Signature::of::<R>(format_args!("{name}"));
        let mut local = comm.collectives.agree(signature, send_to_owners(comm, name, space, old, owned)?)?;

        let owned = local.len();
        let ((sources, blocks), links) = Links::new(comm, name, pick_ghosts(comm, space, &local))?;
        let ghosts = links.arrivals();
        let targets =
            local.resize(owned + ghosts).and_then(|()| Array::from_fn(q, "halo", [ghosts], kernel!(|[k]| owned + k)));
        let halo = IndexHalo::with(links, owned, sources, comm.collectives.agree(signature, targets)?);

        let mut particles = DistributedSoa { space, local, halo, blocks };
        let outcome = particles.exchange().and_then(|()| q.fence());
        comm.collectives.agree(signature, outcome.map(|()| particles))
    }
}

/// The particles that this rank now owns. The outer error is that of all ranks, and the inner one this rank's alone.
fn send_to_owners<R: Particle<N>, const N: usize, S: Element>(
    comm: &Comm,
    name: &str,
    space: Space<N>,
    old: &SoaView<R, S>,
    owned: usize,
) -> Result<Result<Soa<R, S>>> {
    let q = comm.queue();
    let rank = comm.rank();
    let size = comm.size();
    // Those that stay come last.
    let destination = kernel!(|row: usize| {
        let owner = space.rank_of(space.home(wrapped(&space, old.get(row)).position()));
        if owner == rank { size } else { owner }
    });
    let sorted = q.bin("migrate", owned, size + 1, destination).and_then(|bins| Ok((counts(&bins, size)?, bins)));
    let sorted = sorted.map(|(counts, bins)| ((bins.order, counts.iter().sum::<usize>()), counts));
    let ((order, leaving), links) = Links::new(comm, name, sorted)?;
    let arrivals = links.carry(name, old.label(), Direction::Forwards, |buffer| {
        q.parallel_for("pack", 0..leaving, kernel!(|k| buffer[k] = wrapped(&space, old.get(order[k] as usize))))
    })?;

    let staying = owned - leaving;
    Ok(Soa::zeros(q, old.label(), staying + arrivals.len()).and_then(|mut new| {
        let rows = 0..new.len();
        let fill = kernel!(|row: usize| {
            let particle = if row < staying {
                wrapped(&space, old.get(order[leaving + row] as usize))
            } else {
                arrivals[row - staying]
            };
            new.set(row, particle);
        });
        q.parallel_for("unpack", rows, fill)?;
        q.copy(&mut new.scalars_view_mut(), &old.scalars_view()).map(|()| new)
    }))
}

#[device]
fn wrapped<R: Particle<N>, const N: usize>(space: &Space<N>, mut particle: R) -> R {
    particle.set_position(space.wrapped(particle.position()));
    particle
}

/// The row of each ghost that this rank sends, and the block that it is for.
type Picked<const N: usize> = (Array<usize, 1>, Array<[isize; N], 1>);

/// Also gives how many go to each rank.
fn pick_ghosts<R: Particle<N>, const N: usize, S: Element>(
    comm: &Comm,
    space: Space<N>,
    particles: &SoaView<R, S>,
) -> Result<(Picked<N>, Vec<usize>)> {
    let q = comm.queue();
    let count = kernel!(|row: usize| {
        let mut count = 0;
        space.each_neighbour(particles.get(row).position(), |_| count += 1);
        count
    });
    let mut ghosts = Ragged::<(usize, [isize; N])>::zeros(q, "ghosts", particles.len(), count)?;
    let list = kernel!(|row: usize| {
        let mut own = ghosts.row_mut(row);
        let mut count = 0;
        space.each_neighbour(particles.get(row).position(), |block| {
            own[count] = (row, block);
            count += 1;
        });
    });
    q.parallel_for("ghosts", 0..particles.len(), list)?;

    let ghosts = ghosts.values();
    let bins = q.bin("ghosts", ghosts.len(), comm.size(), kernel!(|k| space.rank_of(ghosts[k].1)))?;
    let order = &bins.order;
    let rows = Array::from_fn(q, "halo", ghosts.shape(), kernel!(|at| ghosts[order[at] as usize].0))?;
    let blocks = Array::from_fn(q, "halo", ghosts.shape(), kernel!(|at| ghosts[order[at] as usize].1))?;
    Ok(((rows, blocks), counts(&bins, comm.size())?))
}

/// The sizes of the first bins.
fn counts(bins: &Bins, len: usize) -> Result<Vec<usize>> {
    Ok(bins.offsets.to_vec()?.windows(2).take(len).map(|ends| (ends[1] - ends[0]) as usize).collect())
}

impl<R: Particle<N>, const N: usize, S: Element> fmt::Debug for DistributedSoa<'_, R, N, S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("DistributedSoa");
        fields.field("label", &self.local.label()).field("space", &self.space).field("halo", &self.halo).finish()
    }
}
