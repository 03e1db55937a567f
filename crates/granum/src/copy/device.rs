//! Copies within the memory of a GPU. They are kernels, so a fault skips them as it does any other.

use super::route::{Axis, FROM, Route, TO};
use crate::array::View;
use crate::array::allocation::Allocation;
use crate::array::raw::{Raw, Space};
use crate::error::Result;
use crate::language::Element;
use crate::order::Order;
use crate::pattern::Teams;
use crate::policy::MdRange;
use crate::queue::Queue;
use crate::team::Team;
use granum_ir::ir::MAX_RANK;
use granum_macros::kernel;
use std::array::from_fn;

/// An axis that is shorter than this would leave most threads of a tile idle.
const LEAST_TILED: usize = 16;
const TILE_THREADS: usize = 256;

/// The allocations at the two ends.
pub(super) type Ends<'a> = [&'a Allocation; 2];

/// # Safety
/// The ends of the route must be apart, lie in these allocations, and be borrowed: the target mutably.
pub(super) unsafe fn copy(q: &Queue, ends: Ends, route: Route) -> Result<()> {
    let strides = route.axes().iter().flat_map(|axis| [TO, FROM].map(|end| axis.distance(end)));
    let alignment = strides.fold(route.starts[TO] as usize | route.starts[FROM] as usize, |bits, stride| bits | stride);
    // SAFETY: each part is one of the route, and each unit divides the addresses, the strides and the run.
    unsafe {
        match (alignment | route.run).trailing_zeros() {
            _ if route.run == 0 => Ok(()),
            4.. if route.run == 16 && !route.axes().is_empty() => in_units::<[u64; 2]>(q, ends, route),
            3.. => in_units::<u64>(q, ends, route),
            _ if route.axes().is_empty() && route.run > 1 << 20 && alignment.is_multiple_of(8) => {
                let words = route.run / 8 * 8;
                copy(q, ends, Route::new(route.starts, words, &[]))?;
                copy(q, ends, Route::new(route.starts.map(|start| start + words as u64), route.run - words, &[]))
            }
            2 => in_units::<u32>(q, ends, route),
            1 => in_units::<u16>(q, ends, route),
            _ => in_units::<u8>(q, ends, route),
        }
    }
}

/// # Safety
/// As for [`copy`], and the size of `U` must divide the addresses, the strides and the run.
unsafe fn in_units<U: Element>(q: &Queue, ends: Ends, route: Route) -> Result<()> {
    let unit = size_of::<U>();
    let mut axes = route.axes().to_vec();
    let mut is_tiled = false;
    if let Some(across) = route.fastest(FROM).filter(|&axis| axis > 0) {
        // Neighbouring threads cover the fastest axes of both ends, the shorter first.
        axes[1..=across].rotate_right(1);
        is_tiled = route.run == unit && axes[..2].iter().all(|axis| axis.extent >= LEAST_TILED);
        if !is_tiled && axes[1].extent < axes[0].extent {
            axes.swap(0, 1);
        }
    }
    if route.run > unit || axes.is_empty() {
        axes.insert(0, Axis { extent: route.run / unit, strides: [unit as isize; 2] });
    }
    // Few ranks mean few kernels to compile.
    macro_rules! with_rank {
        ($rank:literal) => {{
            let [mut to, from] = views::<U, $rank>(ends, &route, &axes);
            let to = View::of_mut(&mut to);
            let from = View::of(&from);
            if $rank > 1 && is_tiled && q.backend().largest_team() >= TILE_THREADS {
                transpose(q, to, from)
            } else {
                in_order(q, to, from)
            }
        }};
    }
    match axes.len() {
        1 => with_rank!(1),
        2 => with_rank!(2),
        3..=4 => with_rank!(4),
        5..=MAX_RANK => with_rank!(8),
        _ => {
            let halves = route.halves(route.slowest(TO));
            // SAFETY: the halves are parts of the route.
            halves.into_iter().try_for_each(|half| unsafe { copy(q, ends, half) })
        }
    }
}

fn views<U, const N: usize>(ends: Ends, route: &Route, axes: &[Axis]) -> [Raw<U, N>; 2] {
    let axes: [Axis; N] = from_fn(|axis| axes.get(axis).copied().unwrap_or(Axis::SINGLE));
    [TO, FROM].map(|end| Raw {
        start: route.starts[end] as *mut U,
        shape: axes.map(|axis| axis.extent),
        strides: axes.map(|axis| (axis.strides[end] / size_of::<U>() as isize).cast_unsigned()),
        origin: ends[end],
        space: Space::Device,
    })
}

fn in_order<U: Element, const N: usize>(q: &Queue, to: &mut View<U, N>, from: &View<U, N>) -> Result<()> {
    q.for_each_on_gpu("copy", MdRange::new(to.indices()).order(Order::Left), kernel!(|at| to[at] = from[at]))
}

/// A team reads a tile along axis 1, which is the source's fastest, and writes it along axis 0.
fn transpose<U: Element, const N: usize>(q: &Queue, to: &mut View<U, N>, from: &View<U, N>) -> Result<()> {
    struct Tile<U>(U);
    impl<U> Tile<U> {
        const EDGE: usize = if size_of::<U>() > 8 { 32 } else { 64 };
    }
    let shape = to.shape();
    let counts: [usize; N] = from_fn(|axis| if axis < 2 { shape[axis].div_ceil(Tile::<U>::EDGE) } else { shape[axis] });
    let periods: [usize; N] = from_fn(|axis| counts[..axis].iter().product());
    let kernel = kernel!(|team: Team| {
        let edge = Tile::<U>::EDGE;
        let rows = TILE_THREADS / Tile::<U>::EDGE;
        // The extra column spreads each column over the banks of the chip's memory.
        let mut tile = team.scratch::<U, 2>([edge, edge + 1]);
        let number: [usize; N] = from_fn(|axis| team.league_rank() / periods[axis] % counts[axis]);
        let index = |a: usize, b: usize| -> [usize; N] {
            from_fn(|axis| if axis < 2 { number[axis] * edge + if axis == 0 { a } else { b } } else { number[axis] })
        };
        let column = team.rank() % edge;
        let row = team.rank() / edge;
        for step in 0..edge / rows {
            // Without a branch, all of a thread's loads are in flight at once.
            let at = index(step * rows + row, column);
            tile[[step * rows + row, column]] = from[from_fn::<usize, N, _>(|axis| at[axis].min(shape[axis] - 1))];
        }
        team.barrier();
        for step in 0..edge / rows {
            let at = index(column, step * rows + row);
            if at[0] < shape[0] && at[1] < shape[1] {
                to[at] = tile[[column, step * rows + row]];
            }
        }
    });
    q.for_each_on_gpu("copy", Teams::new(counts.iter().product()).size(TILE_THREADS), kernel)
}
