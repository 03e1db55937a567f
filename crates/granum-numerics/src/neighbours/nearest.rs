//! The search for the nearest points in a tree.

use super::blocks::{WIDTH, for_each_place};
use super::coordinate::{Coordinate, assert_valid};
use super::curve::spatial_order;
use super::tree::{MOST_LEVELS, Tree};
use granum::math::without_derivative;
use granum::{Dynamic, Result, device, prelude::*};

/// Up to this many nearest points are kept in a thread's own variables.
const FEW: usize = 32;

/// The nearest points to each query: a row for each, which begins with the nearest.
#[derive(Debug, DeviceType)]
#[non_exhaustive]
pub struct Nearest<T: Coordinate> {
    /// The indices of the points.
    pub indices: Array<u32, 2>,
    /// The squares of their distances.
    pub squared_distances: Array<T, 2>,
}

#[derive(Clone, Copy, DeviceType)]
struct Candidate<T: Coordinate> {
    squared_distance: T,
    index: u32,
}

#[device]
impl<T: Coordinate> Candidate<T> {
    /// Every point beats this, and no child without points does.
    fn none() -> Self {
        Candidate { squared_distance: T::LARGEST_FINITE, index: u32::MAX }
    }

    fn beats(self, other: Self) -> bool {
        let is_tie = self.squared_distance == other.squared_distance;
        (self.squared_distance < other.squared_distance) | (is_tie & (self.index < other.index))
    }
}

/// A row serves as a heap during a search, with the worst candidate in the first column.
#[device]
impl<T: Coordinate> Nearest<T> {
    fn candidate(&self, row: usize, column: usize) -> Candidate<T> {
        Candidate { squared_distance: self.squared_distances[[row, column]], index: self.indices[[row, column]] }
    }

    fn store(&mut self, row: usize, column: usize, candidate: Candidate<T>) {
        self.squared_distances[[row, column]] = candidate.squared_distance;
        self.indices[[row, column]] = candidate.index;
    }

    /// The heap is the first `len` columns.
    fn replace_worst(&mut self, row: usize, len: usize, candidate: Candidate<T>) {
        let mut hole = 0;
        while 2 * hole + 1 < len {
            let left = 2 * hole + 1;
            let is_right_worse = left + 1 < len && self.candidate(row, left).beats(self.candidate(row, left + 1));
            let child = left + usize::from(is_right_worse);
            let worse = self.candidate(row, child);
            if !candidate.beats(worse) {
                break;
            }
            self.store(row, hole, worse);
            hole = child;
        }
        self.store(row, hole, candidate);
    }

    fn sort_heap(&mut self, row: usize) {
        for len in (1..self.indices.extent(1)).rev() {
            let last = self.candidate(row, len);
            let worst = self.candidate(row, 0);
            self.store(row, len, worst);
            self.replace_worst(row, len, last);
        }
    }
}

impl<T: Coordinate, const D: usize> Tree<T, D> {
    /// The `k` nearest points to each query, or all points if there are fewer. Of two at one distance, the lower index
    /// comes first. It waits.
    ///
    /// # Errors
    /// If the queries would not do as points.
    #[doc(alias = "knn")]
    pub fn nearest(&self, q: &Queue, queries: &View<[T; D], 1>, k: usize) -> Result<Nearest<T>> {
        let order = spatial_order(q, queries)?;
        let k = k.min(self.order().len());
        let shape = [order.len(), k];
        let mut nearest = Nearest {
            indices: Array::zeros(q, "nearest indices", row_major(shape))?,
            squared_distances: Array::zeros(q, "nearest squared distances", row_major(shape))?,
        };
        let turns = Dynamic::new(0..order.len());
        if k > FEW {
            let search = kernel!(|turn: usize| {
                let query = order[turn] as usize;
                (0..k).for_each(|column| nearest.store(query, column, Candidate::none()));
                self.search_nearest(queries[query], |candidate| {
                    nearest.replace_worst(query, k, candidate);
                    nearest.candidate(query, 0)
                });
                nearest.sort_heap(query);
            });
            q.parallel_for("tree: many nearest", turns, search)?;
        } else if k > 0 {
            let search = kernel!(|turn: usize| {
                let query = order[turn] as usize;
                self.for_each_of_few::<FEW>(queries[query], k, |column, found| nearest.store(query, column, found));
            });
            q.parallel_for("tree: nearest", turns, search)?;
        }
        Ok(nearest)
    }
}

#[device]
impl<T: Coordinate, const D: usize> Tree<T, D> {
    /// In a kernel, visits the index and the squared distance of the `K` nearest points, in the order of
    /// [`nearest`](Self::nearest). The time grows with the square of `K`, so this suits a few dozen.
    ///
    /// The search has its own copy of the points, so a tape refuses derivatives through the distances. Compute those from
    /// the index and your array.
    ///
    /// # Panics
    /// It is a fault if a coordinate is NaN or beyond [`Coordinate::LIMIT`].
    pub fn for_each_nearest<const K: usize>(&self, point: [T; D], mut visit: impl FnMut(usize, T)) {
        assert_valid(point);
        let point = point.map(|coordinate| without_derivative(coordinate, []));
        if K > 0 && !self.order().is_empty() {
            self.for_each_of_few::<K>(point, K, |_, found| visit(found.index as usize, found.squared_distance));
        }
    }

    /// `k` is from 1 to `ROOM`.
    fn for_each_of_few<const ROOM: usize>(&self, point: [T; D], k: usize, mut visit: impl FnMut(usize, Candidate<T>)) {
        let mut best = [Candidate::<T>::none(); ROOM];
        self.search_nearest(point, |candidate| {
            // Without a branch or an index that depends on data, a GPU can keep the list in registers.
            let mut is_placed = false;
            for slot in (1..k).rev() {
                let before = best[slot - 1];
                let goes_on = candidate.beats(before);
                let own = if is_placed { best[slot] } else { candidate };
                best[slot] = if goes_on { before } else { own };
                is_placed = !goes_on;
            }
            best[0] = if is_placed { best[0] } else { candidate };
            best[k - 1]
        });
        (0..k).filter(|&column| best[column].beats(Candidate::none())).for_each(|column| visit(column, best[column]));
    }

    /// Offers each point that beats the worst so far to `accept`, which gives the new worst. There must be points.
    ///
    /// It begins with the leaf at the query's place on the curve, since boxes overlap, and the first that holds the query
    /// may have only distant points. Then it visits the children of each node from the nearest on, until one is too far.
    fn search_nearest(&self, point: [T; D], mut accept: impl FnMut(Candidate<T>) -> Candidate<T>) {
        let lane_bits = WIDTH as u32 - 1;
        let mut worst = Candidate::<T>::none();
        let mut node = 0u32;
        let mut depth = 0;
        // A child's rank is the leading bits of its squared distance, and then its lane. Those below `floor` are done.
        let mut ranks = [[0u32; WIDTH]; MOST_LEVELS];
        let mut floor = 0u32;
        let mut is_new = true;
        let home = self.first_leaf + self.home_leaf(point) as u32;
        let mut child = home;
        let mut is_over = false;
        while !is_over {
            let leaf = (child - self.first_leaf) as usize;
            for_each_place(leaf, self.mask_within(point, leaf, worst.squared_distance), |place| {
                let squared_distance = self.squared_distance(point, place);
                let candidate = Candidate { squared_distance, index: self.leaves.order[place] };
                if candidate.beats(worst) {
                    worst = accept(candidate);
                }
            });
            let last_rank = worst.squared_distance.leading_bits() | lane_bits;
            // The threads of a GPU take different ways through this loop, so it decides with few branches.
            loop {
                if is_new {
                    let parent = node as usize;
                    // The remainder spares each lane a bounds check, which would keep their loads apart.
                    (0..WIDTH).for_each(|lane| {
                        let gap = self.squared_gap(point, parent, lane);
                        ranks[depth % MOST_LEVELS][lane] = gap.leading_bits() & !lane_bits | lane as u32;
                    });
                }
                // A rank below the floor wraps to a large number, so no test is needed.
                let rank =
                    floor.wrapping_add(simd(0..WIDTH).reduce(Min, |lane| ranks[depth][lane].wrapping_sub(floor)));
                let is_in_reach = (floor..=last_rank).contains(&rank);
                child = WIDTH as u32 * node + 1 + (rank & lane_bits);
                let mut is_wanted = is_in_reach & (child != home);
                // Without this, a search among equal points would visit them all, for the sake of their indices.
                if is_wanted & (rank | lane_bits == last_rank) {
                    is_wanted = self.best_case(point, child).beats(worst);
                }
                is_new = is_wanted & (child < self.first_leaf);
                is_over = !is_in_reach & (depth == 0);

                if is_new {
                    node = child;
                    depth += 1;
                    floor = 0;
                } else if is_in_reach {
                    floor = rank + 1;
                } else if depth > 0 {
                    depth -= 1;
                    floor = ranks[depth][((node - 1) & lane_bits) as usize] + 1;
                    node = (node - 1) / WIDTH as u32;
                }
                if is_over | (is_wanted & !is_new) {
                    break;
                }
            }
        }
    }

    /// No point of a node or a leaf beats this.
    fn best_case(&self, point: [T; D], child: u32) -> Candidate<T> {
        let slot = child as usize - 1;
        let squared_distance = self.squared_gap(point, slot / WIDTH, slot % WIDTH);
        Candidate { squared_distance, index: self.least_index[child as usize] }
    }
}
