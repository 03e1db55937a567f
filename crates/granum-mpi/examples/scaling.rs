//! Times a halo exchange beside plain MPI, and a stencil beside triad, with a cube of one size on each rank.
//!
//! Run `mpirun -n RANKS scaling` with more and more ranks. Constant times are perfect weak scaling.

use clap::Parser;
use granum::{OffsetArray, Result, prelude::*};
use granum_mpi::mpi::{self, topology::SimpleCommunicator, traits::*};
use granum_mpi::{Blocks, Comm, DistributedArray};
use std::{array::from_fn, collections::BTreeMap, ops::Range, time::Instant};

const ROUNDS: usize = 15;
const ROUND_SECONDS: f64 = 0.03;

/// Prints one line of times, in microseconds
#[derive(Parser)]
struct Options {
    /// The cells along each edge of a rank's block
    #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u16).range(1..))]
    size: u16,
    /// The blocks along each axis; 0 leaves the choice to Granum
    #[arg(long, num_args = 3, default_values_t = [0; 3])]
    ranks: Vec<usize>,
}

/// Starts all ranks together, and returns this one's seconds.
fn timed(q: &Queue, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    q.fence()?;
    SimpleCommunicator::world().barrier();
    let start = Instant::now();
    work().and_then(|()| q.fence()).map(|()| start.elapsed().as_secs_f64())
}

/// Runs the contenders in turn, and returns the median over the rounds of the slowest rank's time for each.
fn race<const K: usize>(comm: &Comm, mut contenders: [&mut dyn FnMut() -> Result<f64>; K]) -> Result<[f64; K]> {
    let time = |work: &mut dyn FnMut() -> Result<f64>, repeats: u32| {
        let seconds = (0..repeats).map(|_| work()).sum::<Result<f64>>()?;
        comm.all_reduce_value(Max, seconds / f64::from(repeats))
    };
    let mut times = [(); K].map(|()| Vec::new());
    // The first two rounds compile, and find the number of repeats.
    for _ in 0..ROUNDS + 2 {
        for (work, times) in contenders.iter_mut().zip(&mut times) {
            let repeats = times.last().map_or(1, |last: &f64| (ROUND_SECONDS / last).clamp(1.0, 1e4) as u32);
            times.push(time(work, repeats)?);
        }
    }
    Ok(times.map(|mut times| *times[2..].select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1 * 1e6))
}

/// The cells that go to each neighbour, and come from it, if the axes that are cut are periodic.
fn message_sizes(rank: usize, ranks: [usize; 3], size: usize) -> BTreeMap<usize, usize> {
    let position = [rank / ranks[2] / ranks[1], rank / ranks[2] % ranks[1], rank % ranks[2]];
    let mut sizes = BTreeMap::new();
    for direction in (0..27).map(|number| [number / 9, number / 3 % 3, number % 3]) {
        if direction != [1; 3] && (0..3).all(|axis| direction[axis] == 1 || ranks[axis] > 1) {
            let step = |axis: usize| (position[axis] + ranks[axis] + direction[axis] - 1) % ranks[axis];
            let cells: usize = direction.map(|side| if side == 1 { size } else { 1 }).iter().product();
            *sizes.entry((step(0) * ranks[1] + step(1)) * ranks[2] + step(2)).or_default() += cells;
        }
    }
    sizes
}

/// Each message is a rank, and host buffers for it and from it that are already packed.
fn exchange_plainly(messages: &mut [(usize, Vec<f64>, Vec<f64>)]) -> Result<()> {
    let world = SimpleCommunicator::world();
    mpi::request::scope(|scope| {
        let (mut receives, mut sends) = (Vec::new(), Vec::new());
        for (rank, outgoing, incoming) in messages {
            let peer = world.process_at_rank(*rank as i32);
            receives.push(peer.immediate_receive_into(scope, &mut incoming[..]));
            sends.push(peer.immediate_send(scope, &outgoing[..]));
        }
        receives.into_iter().chain(sends).for_each(|request| request.wait_without_status());
    });
    Ok(())
}

fn rewrite_faces(u: &mut DistributedArray<f64, 3>, size: usize) -> Result<()> {
    let ranks = u.ranks();
    for (axis, side) in (0..3).filter(|&axis| ranks[axis] > 1).flat_map(|axis| [(axis, 1), (axis, size)]) {
        let face: [_; 3] = from_fn(|other| if other == axis { side..side + 1 } else { 1..size + 1 });
        u.local_mut().array_mut().slice_mut(face).fill(1.0)?;
    }
    Ok(())
}

fn smooth(q: &Queue, next: &mut OffsetArray<f64, 3>, u: &OffsetArray<f64, 3>, cells: [Range<isize>; 3]) -> Result<()> {
    let mean = kernel!(|[i, j, k]: [isize; 3]| {
        let around = u[[i - 1, j, k]] + u[[i + 1, j, k]] + u[[i, j - 1, k]] + u[[i, j + 1, k]];
        next[[i, j, k]] = 0.125 * (around + u[[i, j, k - 1]] + u[[i, j, k + 1]] + 2.0 * u[[i, j, k]]);
    });
    q.parallel_for("smooth", cells, mean)
}

fn main() {
    let options = Options::parse();
    let (size, wanted) = (usize::from(options.size), from_fn(|axis| options.ranks[axis]));
    granum_mpi::run(|comm| {
        let q = comm.queue();
        // The blocks that a cube would get.
        let ranks =
            DistributedArray::<u8, 3>::zeros(comm, "cube", Blocks::new([comm.size(); 3]).ranks(wanted))?.ranks();
        let blocks = Blocks::new(ranks.map(|count| count * size)).ranks(ranks);
        let blocks = blocks.ghosts([1; 3]).periodic(ranks.map(|count| count > 1));
        let field = |label| {
            let mut field = DistributedArray::<f64, 3>::zeros(comm, label, blocks)?;
            field.local_mut().array_mut().fill(1.0).map(|()| field)
        };
        let (mut u, mut next) = (field("u")?, field("next")?);

        let sizes = message_sizes(comm.rank(), ranks, size).into_iter();
        let mut messages: Vec<_> = sizes.map(|(rank, cells)| (rank, vec![1.0; cells], vec![0.0; cells])).collect();
        // A program sends what it has just written. Unchanged buffers would stay in the receiver's cache.
        let mut plain = || {
            messages.iter_mut().for_each(|(_, outgoing, _)| outgoing.fill(1.0));
            timed(q, || exchange_plainly(&mut messages))
        };
        let mut exchange = || rewrite_faces(&mut u, size).and_then(|()| timed(q, || u.exchange()));
        let [exchange, plain] = race(comm, [&mut exchange, &mut plain])?;

        let vector = |label| Array::full(q, label, [size.pow(3)], 1.0);
        let (mut a, b, c) = (vector("a")?, vector("b")?, vector("c")?);
        let mut triad = || timed(q, || q.parallel_for("triad", 0..a.len(), kernel!(|i| a[i] = b[i] + 0.5 * c[i])));
        let mut step = || timed(q, || u.exchange_overlapping(|u, cells| smooth(q, next.local_mut(), u, cells)));
        let [step, triad] = race(comm, [&mut step, &mut triad])?;

        let (owned, next) = (next.owned(), next.local());
        assert!(comm.parallel_reduce("check", owned, All, kernel!(|at| next[at] == 1.0))?, "the stencil is wrong");
        if comm.rank() == 0 {
            let times = format!("exchange {exchange:.1}, plain MPI {plain:.1}, step {step:.1}, triad {triad:.1}");
            println!("{ranks:?} blocks of {size}^3 on {}: {times}", q.device());
        }
        Ok(())
    });
}
