//! Distributed arrays.

use crate::support::*;
use granum::{ErrorKind, ExactTotal, OffsetArray, Result, prelude::*};
use granum_mpi::{Blocks, Comm, DistributedArray};
use std::{array::from_fn, ops::Range};

fn number<const N: usize>(prefix: i64, at: [isize; N]) -> i64 {
    at.into_iter().fold(prefix, |number, i| 100 * number + i as i64)
}

/// The prefix of the numbers that a rank's cells have before any exchange.
fn untouched(comm: &Comm) -> i64 {
    -2 - comm.rank() as i64
}

/// In row-major order.
fn points<const N: usize>(cells: &[Range<isize>; N]) -> impl Iterator<Item = [isize; N]> {
    let (lens, starts) = (cells.clone().map(|range| range.len()), cells.clone().map(|range| range.start));
    let digit = move |number: usize, axis: usize| number / lens[axis + 1..].iter().product::<usize>() % lens[axis];
    (0..lens.iter().product()).map(move |number| from_fn(|axis| starts[axis] + digit(number, axis) as isize))
}

#[derive(Clone, Copy, Debug)]
struct Case<const N: usize> {
    shape: [usize; N],
    ghosts: [usize; N],
    periodic: [bool; N],
    ranks: [usize; N],
}

impl<const N: usize> Case<N> {
    /// Some have blocks of one cell, ghosts wider than the whole, or rows long enough to be sent in place.
    fn random(random: &mut fastrand::Rng, size: usize) -> Self {
        let mut ranks = [1; N];
        [2, 3]
            .into_iter()
            .filter(|&factor| size.is_multiple_of(factor))
            .for_each(|factor| ranks[random.usize(..N)] *= factor);
        let shape = from_fn(|axis| {
            ranks[axis] + if axis == N - 1 && random.bool() { random.usize(30..50) } else { random.usize(..6) }
        });
        let ghosts = from_fn(|_| random.choice([0, 1, 1, 2, 3, 14 / N]).unwrap());
        Case { shape, ghosts, periodic: from_fn(|_| random.bool()), ranks: if random.bool() { ranks } else { [0; N] } }
    }

    fn zeros<'c>(&self, comm: &'c Comm) -> Result<DistributedArray<'c, i64, N>> {
        let blocks = Blocks::new(self.shape).ghosts(self.ghosts).periodic(self.periodic).ranks(self.ranks);
        DistributedArray::zeros(comm, "u", blocks)
    }

    /// What a cell or its ghost holds after an exchange, unless it is beyond an end.
    fn value(&self, at: [isize; N], round: i64) -> Option<i64> {
        let exists = (0..N).all(|axis| self.periodic[axis] || (0..self.shape[axis] as isize).contains(&at[axis]));
        exists.then(|| number::<N>(round, from_fn(|axis| at[axis].rem_euclid(self.shape[axis] as isize))))
    }

    fn whole(&self, round: i64) -> Vec<i64> {
        points(&self.shape.map(|extent| 0..extent as isize)).map(|at| number(round, at)).collect()
    }

    #[track_caller]
    fn assert_current(&self, comm: &Comm, local: &OffsetArray<i64, N>, cells: &[Range<isize>; N], round: i64) {
        let (host, starts) = (local.array().host().unwrap(), local.indices().map(|range| range.start));
        for at in points(cells) {
            let position = from_fn(|axis| (at[axis] - starts[axis]) as usize);
            let expected = self.value(at, round).unwrap_or_else(|| number(untouched(comm), at));
            assert_eq!(host[position], expected, "at {at:?} in {cells:?} of {self:?}");
        }
    }

    fn check_exchanges(&self, comm: &Comm, rounds: i64) -> Result<()> {
        let (q, mut u) = (comm.queue(), self.zeros(comm)?);
        let owned = u.owned();
        let widened = |cells: &[Range<isize>; N]| -> [_; N] {
            from_fn(|axis| cells[axis].start - self.ghosts[axis] as isize..cells[axis].end + self.ghosts[axis] as isize)
        };
        assert_eq!((u.shape(), u.local().indices()), (self.shape, widened(&owned)));
        let write = |local: &mut OffsetArray<i64, N>, cells: [Range<isize>; N], prefix: i64| {
            let digits =
                kernel!(|at: [isize; N]| local[at] = at.into_iter().fold(prefix, |sum, i| 100 * sum + i as i64));
            q.parallel_for("number", cells, digits)
        };
        write(u.local_mut(), widened(&owned), untouched(comm))?;
        for round in 1..=rounds {
            write(u.local_mut(), owned.clone(), round)?;
            if round % 2 == 1 {
                u.exchange()?;
            } else {
                let mut visited = Vec::new();
                u.exchange_overlapping(|local, cells| {
                    self.assert_current(comm, local, &widened(&cells), round);
                    visited.extend(points(&cells));
                    Ok(())
                })?;
                visited.sort();
                assert_eq!(visited, points(&owned).collect::<Vec<_>>(), "{self:?}");
            }
            self.assert_current(comm, u.local(), &u.local().indices(), round);
        }
        Ok(())
    }

    /// Every rank's cells and ghosts begin with their own numbers.
    fn check_sums(&self, comm: &Comm) -> Result<()> {
        let mut u = self.zeros(comm)?;
        let local = u.local().indices();
        let extents = comm.all_gather_value(local.clone().map(|range| [range.start, range.end]))?;
        let mut sums = std::collections::HashMap::<_, i64>::new();
        for (rank, extent) in (1..).zip(extents) {
            for at in points(&extent.map(|[start, end]| start..end)) {
                *sums.entry(self.value(at, 0)).or_default() += number(rank, at);
            }
        }
        let given: Vec<_> = points(&local).map(|at| number(comm.rank() as i64 + 1, at)).collect();
        u.local_mut().array_mut().copy_from_slice(&given)?;
        let owned = u.owned();
        let expected = points(&local).zip(given).map(|(at, given)| match self.value(at, 0) {
            None => given,
            cell if (0..N).all(|axis| owned[axis].contains(&at[axis])) => sums[&cell],
            Some(_) => 0,
        });
        let expected: Vec<_> = expected.collect();
        for _ in 0..2 {
            u.sum_ghosts()?;
            assert_eq!(u.local().array().to_vec()?, expected, "{self:?}");
        }
        Ok(())
    }

    fn check_gather_and_scatter(&self, comm: &Comm, root: usize) -> Result<()> {
        let (mut u, values) = (self.zeros(comm)?, self.whole(1));
        let whole =
            (comm.rank() == root).then(|| Array::from_slice(comm.queue(), "whole", column_major(self.shape), &values));
        u.scatter(root, whole.transpose()?.as_deref())?;
        self.assert_current(comm, u.local(), &u.owned(), 1);
        let (local, sum) = (u.local(), values.iter().sum::<i64>());
        // The ghosts are still zero.
        let totals =
            comm.parallel_reduce("sum", local.indices(), Sum, kernel!(|at| [local[at], i64::from(local[at] != 0)]))?;
        assert_eq!(totals, [sum, values.len() as i64], "{self:?}");
        u.exchange()?;
        let gathered = u.gather(root)?.map(|whole| (whole.shape(), whole.to_vec().unwrap()));
        assert_eq!(gathered, (comm.rank() == root).then_some((self.shape, values)), "{self:?}");
        Ok(())
    }
}

#[test]
fn every_ghost_gets_the_cell_that_it_stands_for() {
    on_ranks(|comm| {
        let random = &mut fastrand::Rng::with_seed(comm.size() as u64);
        for _ in 0..8 {
            Case::<1>::random(random, comm.size()).check_exchanges(comm, 4)?;
            Case::<2>::random(random, comm.size()).check_exchanges(comm, 4)?;
            Case::<3>::random(random, comm.size()).check_exchanges(comm, 4)?;
        }
        // Its faces are too large to be sent at once.
        let (shape, ranks) = ([2 * comm.size() + 1, 30, 40], [comm.size(), 1, 1]);
        Case { shape, ghosts: [1; 3], periodic: [true; 3], ranks }.check_exchanges(comm, 4)
    });
}

#[test]
fn faces_that_travel_in_whole_rows_spare_the_boundary_conditions() {
    on(&[2, 6], |comm| {
        let across = comm.size() / 2;
        let (shape, ranks) = ([3, 64 * across + 1, 64], [2, across, 1]);
        Case { shape, ghosts: [1; 3], periodic: [true; 3], ranks }.check_exchanges(comm, 2)?;
        Case { shape, ghosts: [1; 3], periodic: [false; 3], ranks }.check_exchanges(comm, 2)?;
        Case { shape, ghosts: [2, 1, 3], periodic: [true, true, false], ranks }.check_exchanges(comm, 2)
    });
}

#[test]
fn scatter_and_gather_move_each_cell_once() {
    on_ranks(|comm| {
        let random = &mut fastrand::Rng::with_seed(10 + comm.size() as u64);
        for root in [0, comm.size() / 2, comm.size() - 1] {
            Case::<1>::random(random, comm.size()).check_gather_and_scatter(comm, root)?;
            Case::<2>::random(random, comm.size()).check_gather_and_scatter(comm, root)?;
            Case::<3>::random(random, comm.size()).check_gather_and_scatter(comm, root)?;
        }
        let owned = DistributedArray::<u8, 1>::zeros(comm, "u", Blocks::new([5 * comm.size() + 1]))?.owned();
        let (rank, extra) = (comm.rank() as isize, isize::from(comm.rank() > 0));
        assert_eq!(owned[0], 5 * rank + extra..5 * rank + 6);
        Ok(())
    });
}

#[test]
fn the_interior_is_done_before_the_neighbour_has_begun() {
    on(&[2], |comm| {
        let mut u = DistributedArray::<u8, 2>::zeros(comm, "u", Blocks::new([40, 4]).ghosts([2, 1]).ranks([2, 1]))?;
        let mut signal = Array::<u8, 0>::zeros(comm.queue(), "signal", [])?;
        if comm.rank() == 1 {
            return comm.receive(0, 0, &mut signal).and_then(|()| u.exchange());
        }
        let mut rows = 0;
        u.exchange_overlapping(|_, [down, _]| {
            rows += down.len();
            if rows == 18 { comm.send(1, 0, &signal) } else { Ok(()) }
        })?;
        assert_eq!(rows, 20);
        Ok(())
    });
}

#[test]
fn shapes_that_cannot_be_divided_or_do_not_match_are_errors() {
    on(&[3, 6], |comm| {
        let (q, size) = (comm.queue(), comm.size());
        let zeros = |blocks| DistributedArray::<u32, 2>::zeros(comm, "u", blocks);
        let blocks = Blocks::new([6, 7]);
        assert_invalid(zeros(Blocks::new([1, 2])), &["\"u\" of shape [1, 2]", &format!("2 cells for {size} ranks")]);
        assert_invalid(zeros(Blocks::new([9, 0])), &["0 cells"]);
        assert_invalid(zeros(Blocks::new([2, 9]).ranks([size, 0])), &["more ranks than cells on an axis"]);
        assert_invalid(zeros(blocks.ranks([4, 0])), &["[4, 0]", &format!("product must be {size}")]);
        assert_invalid(zeros(blocks.ghosts([0, usize::MAX / 2])), &["ghosts", &isize::MAX.to_string()]);
        assert_error(zeros(blocks.ghosts([1 << 24; 2])), ErrorKind::OutOfMemory, &["on rank 0", "\"u\""]);
        let odd = |other| zeros(if comm.rank() == 2 { other } else { blocks });
        assert_invalid(odd(Blocks::new([0, 7])), &["rank 0", "[6, 7]", "rank 2", "[0, 7]"]);
        assert_invalid(odd(blocks.periodic([true, false])), &["[false, false]", "[true, false]"]);

        let (mut u, other) = (zeros(blocks.ghosts([1, 1]))?, zeros(Blocks::new([7, 7]))?);
        let wrong = Array::zeros(q, "wrong", [7, 6])?;
        assert_invalid(u.scatter(1, Some(&wrong)), &["on rank 1", "\"wrong\" of shape [7, 6]", "[6, 7]"]);
        assert_invalid(u.scatter(0, None), &["on rank 0", "`None`"]);
        assert_invalid(u.scatter(9, None), &["no rank 9"]);
        assert_invalid(u.gather(9), &["no rank 9"]);
        assert_invalid(if comm.rank() == 0 { &u } else { &other }.gather(0), &["[6, 7]", "[7, 7]"]);

        let old = std::mem::replace(u.local_mut(), OffsetArray::new(wrong, [0, 0])?);
        assert_invalid(u.exchange(), &["\"wrong\" has the indices [0..7, 0..6]"]);
        assert_invalid(u.gather(0), &["\"wrong\""]);
        *u.local_mut() = old;
        // An error of the work leaves the ranks in step.
        assert_invalid(u.exchange_overlapping(|_, _| open("nothing").map(drop)), &["`nothing`"]);
        u.exchange()
    });
}

#[test]
fn more_arrays_than_tags_keep_their_halos_apart() {
    on(&[2], |comm| {
        let new = |blocks| DistributedArray::<u8, 1>::zeros(comm, "u", blocks);
        let mut first = new(Blocks::new([4]).ghosts([1]))?;
        // Nothing here depends on the device, and a GPU would take long.
        if comm.all_reduce_value(All, comm.queue().device().to_string() == "serial")? {
            (1..1 << 15).try_for_each(|_| new(Blocks::new([2])).map(drop))?;
        }
        let mut second = new(Blocks::new([4]).ghosts([1]))?;
        first.local_mut().array_mut().fill(10 + comm.rank() as u8)?;
        second.local_mut().array_mut().fill(20 + comm.rank() as u8)?;
        // The ranks begin the two exchanges in opposite orders.
        let (outer, inner) = if comm.rank() == 0 { (&mut first, &mut second) } else { (&mut second, &mut first) };
        let mut inner = Some(inner);
        outer.exchange_overlapping(|_, _| inner.take().map_or(Ok(()), DistributedArray::exchange))?;
        for (u, base) in [(first, 10), (second, 20)] {
            let expected = if comm.rank() == 0 { [0, 0, 0, 1] } else { [0, 1, 1, 1] };
            assert_eq!(u.local().array().to_vec()?, expected.map(|rank| base + rank));
        }
        Ok(())
    });
}

#[test]
fn each_ghost_is_summed_into_its_cell_once() {
    on_ranks(|comm| {
        let random = &mut fastrand::Rng::with_seed(comm.size() as u64);
        for _ in 0..3 {
            Case::<1>::random(random, comm.size()).check_sums(comm)?;
            Case::<3>::random(random, comm.size()).check_sums(comm)?;
        }
        let mut totals = DistributedArray::<ExactTotal, 1>::zeros(
            comm,
            "totals",
            Blocks::new([comm.size()]).ghosts([1]).periodic([true]),
        )?;
        let own = comm.rank() as isize;
        let local = totals.local_mut();
        comm.queue().parallel_for(
            "deposit",
            0..3,
            kernel!(|k: usize| local[own + k as isize - 1] += [1e100, 1.0, -1e100][k]),
        )?;
        totals.sum_ghosts()?;
        assert_eq!(totals.local().array().host()?[1].rounded(), 1.0);

        let case = Case { shape: [12], ghosts: [1], periodic: [true], ranks: [0] };
        let mut arrays = [case.zeros(comm)?, case.zeros(comm)?];
        if comm.size() > 1 {
            assert_invalid(arrays[comm.rank() % 2].sum_ghosts(), &["`sum_ghosts`", "same collective calls"]);
        }
        Ok(())
    });
}

#[test]
fn large_faces_across_the_last_axis_travel_in_pairs() {
    on(&[2, 3], |comm| {
        for (periodic, ghosts) in [([false, false], [0, 1]), ([true, true], [1, 2])] {
            let case = Case { shape: [1030, 7], ghosts, periodic, ranks: [1, comm.size()] };
            case.check_exchanges(comm, 2)?;
            case.check_sums(comm)?;
        }
        Ok(())
    });
}
