//! A bounding-volume hierarchy over points, and its search within a radius.
//!
//! The points are sorted along a Hilbert curve. Each block of 16 is a leaf, and each 16 consecutive leaves or nodes are
//! the children of a node. So the tree is balanced whatever the points are, and needs no links: the root is number 0,
//! the children of `n` are `16 n + 1` to `16 n + 16`, and the leaves are numbered behind the nodes.

use super::blocks::{Block, Blocks, WIDTH, for_each_place, mask_of};
use super::coordinate::{Bounds, Coordinate, assert_valid, squared_length};
use super::curve::{key, order_within, spatial_order};
use crate::error::invalid;
use granum::math::without_derivative;
use granum::{Dynamic, Ragged, Result, device, prelude::*};

/// Enough levels of nodes for the most points, and a power of two.
pub(super) const MOST_LEVELS: usize = 8;

/// The low and the high corners of the boxes around a node's children. A child without points is infinitely far.
type Node<T, const D: usize> = [Block<T, D>; 2];

/// A tree of boxes over a copy of some points, which finds those within a radius and the nearest ones.
///
/// ```
/// # use granum::prelude::*;
/// # use granum_numerics::neighbours::Tree;
/// # let q = Queue::auto()?;
/// let points = Array::from_slice(&q, "points", [3], &[[0.0, 0.0], [3.0, 4.0], [9.0, 9.0]])?;
/// let queries = Array::from_slice(&q, "queries", [1], &[[8.0, 8.0]])?;
/// let tree = Tree::new(&q, &points)?;
/// assert_eq!(tree.within(&q, &queries, 2.0)?.to_vecs()?, [[2]]);
/// assert_eq!(tree.nearest(&q, &queries, 2)?.indices.to_vec()?, [2, 1]);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias("BVH", "KDTree"))]
#[derive(Debug, DeviceType)]
pub struct Tree<T: Coordinate, const D: usize> {
    pub(super) leaves: Blocks<T, D>,
    pub(super) nodes: Array<Node<T, D>, 1>,
    /// For each node and leaf, the least index of a point in it.
    pub(super) least_index: Array<u32, 1>,
    pub(super) first_leaf: u32,
    bounds: Bounds<T, D>,
    /// How far along the curve each leaf begins.
    keys: Array<u32, 1>,
}

/// For the host. These wait.
impl<T: Coordinate, const D: usize> Tree<T, D> {
    /// Builds the tree.
    ///
    /// # Errors
    /// If a coordinate is NaN or beyond [`Coordinate::LIMIT`], or there are over 2^31 points.
    pub fn new(q: &Queue, points: &View<[T; D], 1>) -> Result<Self> {
        let bounds = Bounds::of(q, points)?;
        let leaves = Blocks::new(q, points, order_within(q, points, bounds)?)?;
        let leaf_count = leaves.coordinates.len();
        let mut first_leaf = 1;
        while (WIDTH - 1) * first_leaf + 1 < leaf_count {
            first_leaf = WIDTH * first_leaf + 1;
        }
        let node_count = first_leaf / WIDTH + leaf_count.div_ceil(WIDTH).max(1);
        let empty = [f64::INFINITY, f64::NEG_INFINITY].map(|x| [[T::of(x); WIDTH]; D]);
        let mut tree = Tree {
            keys: Array::from_fn(
                q,
                "tree: keys",
                [leaf_count],
                kernel!(|[leaf]| key(bounds, leaves.point(WIDTH * leaf))),
            )?,
            bounds,
            leaves,
            nodes: Array::full(q, "tree: nodes", [node_count], empty)?,
            least_index: Array::full(q, "tree: least indices", [WIDTH * node_count + 1], u32::MAX)?,
            first_leaf: first_leaf as u32,
        };
        tree.bound_leaves(q)?;
        let mut first = first_leaf / WIDTH;
        let mut count = leaf_count.div_ceil(WIDTH);
        while first > 0 {
            tree.bound_nodes(q, first, count)?;
            first /= WIDTH;
            count = count.div_ceil(WIDTH);
        }
        Ok(tree)
    }

    fn bound_leaves(&mut self, q: &Queue) -> Result<()> {
        let Tree { ref leaves, ref mut nodes, ref mut least_index, first_leaf, .. } = *self;
        let first_leaf = first_leaf as usize;
        let bound = kernel!(|leaf: usize| {
            let parent = first_leaf / WIDTH + leaf / WIDTH;
            // `min` and `max` pass over the NaN in the last block.
            for (axis, row) in leaves.coordinates[leaf].into_iter().enumerate() {
                nodes[parent][0][axis][leaf % WIDTH] = row.into_iter().fold(T::LIMIT, |low, x| low.min(x));
                nodes[parent][1][axis][leaf % WIDTH] = row.into_iter().fold(-T::LIMIT, |high, x| high.max(x));
            }
            let places = WIDTH * leaf..leaves.order.len().min(WIDTH * (leaf + 1));
            least_index[first_leaf + leaf] = places.fold(u32::MAX, |least, place| least.min(leaves.order[place]));
        });
        q.parallel_for("tree: bound leaves", 0..leaves.coordinates.len(), bound)
    }

    /// Tells their parents of the nodes of one level.
    fn bound_nodes(&mut self, q: &Queue, first: usize, count: usize) -> Result<()> {
        let (mut parents, level) = self.nodes.split_at_mut(0, first);
        let (mut least_index, below) = self.least_index.split_at_mut(0, WIDTH * first + 1);
        let bound = kernel!(|node: usize| {
            let parent = first / WIDTH + node / WIDTH;
            for axis in 0..D {
                let low = level[node][0][axis].into_iter().fold(T::LIMIT, |low, x| low.min(x));
                let high = level[node][1][axis].into_iter().fold(-T::LIMIT, |high, x| high.max(x));
                parents[parent][0][axis][node % WIDTH] = low;
                parents[parent][1][axis][node % WIDTH] = high;
            }
            least_index[first + node] = (0..WIDTH).fold(u32::MAX, |least, lane| least.min(below[WIDTH * node + lane]));
        });
        q.parallel_for("tree: bound nodes", 0..count, bound)
    }

    /// For each query, the indices of the points that are at most `radius` from it. A row is in the
    /// [tree's order](Self::order), and [`Queue::sort_rows`] makes it ascend.
    ///
    /// # Errors
    /// If the radius is negative or NaN, or the queries would not do as points.
    pub fn within(&self, q: &Queue, queries: &View<[T; D], 1>, radius: T) -> Result<Ragged<u32>> {
        if radius.is_nan() || radius < T::ZERO {
            return Err(invalid(format!("the radius around {:?} is {radius}; use 0 or more", queries.label())));
        }
        // Queries that run side by side then take the same paths.
        let order = spatial_order(q, queries)?;
        let len = order.len();
        let mut counts = Array::<u32, 1>::zeros(q, "tree: counts", [len])?;
        let count = kernel!(|turn: usize| {
            let query = order[turn] as usize;
            let mut found = 0;
            self.for_each_leaf_within(queries[query], radius, |_, mask| found += mask.count_ones());
            counts[query] = found;
        });
        q.parallel_for("tree: count", Dynamic::new(0..len), count)?;

        let mut rows = Ragged::zeros(q, "neighbours", len, kernel!(|query| counts[query] as usize))?;
        let list = kernel!(|turn: usize| {
            let query = order[turn] as usize;
            let mut next = rows.offsets()[query];
            self.for_each_leaf_within(queries[query], radius, |leaf, mask| {
                for_each_place(leaf, mask, |place| {
                    rows.values_mut()[next] = self.leaves.order[place];
                    next += 1;
                });
            });
        });
        q.parallel_for("tree: list", Dynamic::new(0..len), list)?;
        Ok(rows)
    }
}

/// For kernels. The host may call those that read no element.
#[device]
impl<T: Coordinate, const D: usize> Tree<T, D> {
    /// The index of each point, in the order of the leaves. Searches around the points are fastest in this order.
    pub fn order(&self) -> &View<u32, 1> {
        &self.leaves.order
    }

    /// Visits the index and the squared distance of each point that is at most `radius` from this one, in the
    /// [tree's order](Self::order).
    ///
    /// The search has its own copy of the points, so a tape refuses derivatives through the distances. Compute those from
    /// the index and your array.
    ///
    /// # Panics
    /// It is a fault if the radius is negative or NaN, or a coordinate is NaN or beyond [`Coordinate::LIMIT`].
    pub fn for_each_within(&self, point: [T; D], radius: T, mut visit: impl FnMut(usize, T)) {
        assert_valid(point);
        let point = point.map(|coordinate| without_derivative(coordinate, []));
        assert!(radius >= T::ZERO, "the radius around {point:?} is {radius}; use 0 or more");
        self.for_each_leaf_within(point, radius, |leaf, mask| {
            for_each_place(leaf, mask, |place| {
                visit(self.leaves.order[place] as usize, self.squared_distance(point, place));
            });
        });
    }

    /// Visits each leaf that the ball touches, with the mask of its points that are in the ball.
    fn for_each_leaf_within(&self, point: [T; D], radius: T, mut visit: impl FnMut(usize, u32)) {
        // An infinite radius must not reach the children that have no points.
        let reach = (radius * radius).min(T::LARGEST_FINITE);
        let mut node = 0u32;
        // The mask of its children that are still to be visited, and those of the nodes above it.
        let mut pending = 0u32;
        let mut above = [0u32; MOST_LEVELS];
        let mut depth = 0;
        // The node or leaf to visit next.
        let mut next = 0u32;
        loop {
            // The threads of a GPU meet behind this loop, and test their leaves together.
            loop {
                if next < self.first_leaf {
                    above[depth] = pending;
                    depth += 1;
                    node = next;
                    let parent = node as usize;
                    pending = mask_of(|lane| self.squared_gap(point, parent, lane) <= reach);
                }
                while (pending == 0) & (depth > 0) {
                    depth -= 1;
                    pending = above[depth];
                    node = node.saturating_sub(1) / WIDTH as u32;
                }
                if pending == 0 {
                    return;
                }
                next = WIDTH as u32 * node + 1 + pending.trailing_zeros();
                pending &= pending - 1;
                if next >= self.first_leaf {
                    break;
                }
            }
            let leaf = (next - self.first_leaf) as usize;
            visit(leaf, self.mask_within(point, leaf, reach));
        }
    }

    /// The leaf in which a point would lie on the curve. There must be one.
    pub(super) fn home_leaf(&self, point: [T; D]) -> usize {
        let own = key(self.bounds, point);
        self.keys.partition_point(|other| other < own).saturating_sub(1)
    }

    /// The points of a leaf whose squared distance is at most `reach`.
    pub(super) fn mask_within(&self, point: [T; D], leaf: usize, reach: T) -> u32 {
        mask_of(|lane| squared_length::<T, D>(|axis| self.leaves.coordinates[leaf][axis][lane] - point[axis]) <= reach)
    }

    pub(super) fn squared_distance(&self, point: [T; D], place: usize) -> T {
        let other = self.leaves.point(place);
        squared_length::<T, D>(|axis| other[axis] - point[axis])
    }

    /// The squared distance to the box of a child. Rounding keeps order, so no point in the box can seem nearer.
    pub(super) fn squared_gap(&self, point: [T; D], node: usize, lane: usize) -> T {
        squared_length::<T, D>(|axis| {
            let x = point[axis];
            let low = self.nodes[node][0][axis][lane];
            let high = self.nodes[node][1][axis][lane];
            // Unlike `clamp`, `min` and `max`, a comparison and a choice are one instruction on a CPU.
            let above_low = if low > x { low } else { x };
            (if high < above_low { high } else { above_low }) - x
        })
    }
}
