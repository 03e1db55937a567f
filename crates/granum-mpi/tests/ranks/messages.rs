//! Messages from one rank to another.

use crate::support::*;
use granum::{Result, prelude::*};
use granum_mpi::Comm;
use granum_mpi::mpi::{topology::*, traits::*};

/// Above what Open MPI sends without waiting for the receiver.
const LONG: usize = 5000;

/// The ranks before and after this one, in a ring.
fn ring(comm: &Comm) -> (usize, usize) {
    ((comm.rank() + comm.size() - 1) % comm.size(), (comm.rank() + 1) % comm.size())
}

fn numbers(rank: usize, len: usize) -> Vec<u64> {
    table(len, |i| (1_000_000 * rank + i) as u64)
}

fn line(comm: &Comm, len: usize) -> Result<Array<u64, 1>> {
    Array::from_slice(comm.queue(), "line", [len], &numbers(comm.rank(), len))
}

#[test]
fn strided_views_arrive_in_other_layouts_and_leave_the_gaps_alone() {
    on_ranks(|comm| {
        let (q, (before, after)) = (comm.queue(), ring(comm));
        let from = Array::from_slice(q, "from", column_major([5, 8]), &numbers(comm.rank(), 40))?;
        let mut to = Array::full(q, "to", row_major([4, 3, 4]), 7u64)?;
        let sending = comm.start_send(after, 3, &from.slice((1..4, (1..8).step_by(2))))?;
        comm.receive(before, 3, &mut to.slice_mut((1.., 1, ..)))?;
        sending.wait();
        let expected = |at: usize| match (at / 12, at / 4 % 3, at % 4) {
            (i @ 1.., 1, k) => numbers(before, 40)[8 * i + 2 * k + 1],
            _ => 7,
        };
        assert_eq!(to.to_vec()?, table(48, expected));

        // The host's copies, which are sent and received in place, and views without elements or axes.
        let (mine, mut theirs) = (line(comm, LONG)?, Array::<u64, 1>::zeros(q, "theirs", [LONG])?);
        let mut host = theirs.host_mut()?;
        let mut tail = host.slice_mut(2..);
        let receiving = comm.start_receive(before, 0, &mut tail)?;
        comm.send(after, 0, &mine.host()?.slice(2..))?;
        receiving.wait()?;
        comm.start_send(after, 0, &mine.slice(0..0))?;
        comm.start_send(after, 0, &mine.slice(1))?;
        comm.start_send(after, 0, &mine.slice(..1))?;
        comm.receive(before, 0, &mut host.slice_mut(4..4))?;
        comm.receive(before, 0, &mut host.slice_mut(1))?;
        comm.receive(before, 0, &mut host.slice_mut(..1))?;
        assert_eq!(
            q.parallel_reduce("sum", 0..LONG, Sum, kernel!(|i| theirs[i]))?,
            numbers(before, LONG).iter().sum::<u64>()
        );
        assert_eq!(theirs.to_vec()?, numbers(before, LONG));
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, Element, PartialEq)]
struct Hit {
    is_real: bool,
    charge: f64,
    pad: u16,
}

#[test]
fn messages_keep_their_order_within_a_tag_and_hold_what_was_there_when_they_began() {
    on_ranks(|comm| {
        let (q, (before, after)) = (comm.queue(), ring(comm));
        let hit =
            |rank: usize, number: usize| Hit { is_real: number % 2 == 1, charge: rank as f64, pad: number as u16 };
        let len = |number: usize| [1, 300, 2][number % 3];
        let mut source = Array::<Hit, 1>::zeros(q, "source", [300])?;
        for number in 0..12 {
            source.fill(hit(comm.rank(), number))?;
            comm.start_send(after, [32767, 0][number / 6], &source.slice(..len(number)))?;
        }
        let mut targets =
            (0..12).map(|number| Array::<Hit, 1>::zeros(q, "target", [len(number)])).collect::<Result<Vec<_>>>()?;
        let (early, late) = targets.split_at_mut(6);
        let tagged = late.iter_mut().map(|target| (0, target)).chain(early.iter_mut().map(|target| (32767, target)));
        let pending =
            tagged.map(|(tag, target)| comm.start_receive(before, tag, target)).collect::<Result<Vec<_>>>()?;
        while !pending[7].is_done() {}
        pending.into_iter().rev().try_for_each(|receive| receive.wait())?;
        for (number, target) in targets.iter().enumerate() {
            assert_eq!(target.to_vec()?, vec![hit(before, number); len(number)]);
        }
        Ok(())
    });
}

#[test]
fn a_receive_advances_in_collectives_and_may_be_dropped_or_forgotten() {
    on_ranks(|comm| {
        let ((before, after), mine) = (ring(comm), line(comm, LONG)?);
        let mut theirs = Array::<u64, 1>::zeros(comm.queue(), "theirs", [LONG])?;
        // Each rank's send can end only while the next rank is in a barrier.
        let receiving = comm.start_receive(before, 0, &mut theirs)?;
        for turn in 0..comm.size() {
            if turn == comm.rank() {
                comm.send(after, 0, &mine)?;
            }
            comm.barrier()?;
        }
        receiving.wait()?;
        assert_eq!(theirs.to_vec()?, numbers(before, LONG));

        theirs.fill(0)?;
        drop(comm.start_receive(before, 1, &mut theirs)?);
        std::mem::forget(comm.start_receive(before, 1, &mut theirs)?);
        comm.send(after, 1, &mine)?;
        std::mem::forget(comm.start_send(after, 1, &mine)?);
        comm.barrier()?;
        assert_eq!(theirs.to_vec()?, [0; LONG]);
        Ok(())
    });
}

#[test]
fn a_message_of_another_shape_or_type_is_refused_and_the_next_one_arrives() {
    on_ranks(|comm| {
        let (q, (before, after)) = (comm.queue(), ring(comm));
        let mine = line(comm, 2 * LONG)?;
        comm.start_send(after, 0, &mine)?;
        comm.start_send(after, 0, &mine.slice(..3))?;
        comm.start_send(after, 0, &Array::<u64, 2>::zeros(q, "wide", [2, 3])?)?;
        comm.start_send(after, 0, &Array::full(q, "bytes", [4], 2u8)?)?;
        comm.start_send(after, 0, &mine)?;

        let mut theirs = Array::full(q, "theirs", [2 * LONG], 7u64)?;
        let source = format!("from rank {before} with tag 0");
        let too_long = comm.receive(before, 0, &mut theirs.slice_mut(..LONG));
        assert_invalid(
            too_long,
            &[&source, "has the shape [10000] with elements `u64`", "\"theirs\" has the shape [5000]"],
        );
        assert_invalid(comm.start_receive(before, 0, &mut theirs)?.wait(), &["[3]", "[10000]"]);
        assert_invalid(comm.receive(before, 0, &mut Array::<u64, 2>::zeros(q, "tall", [3, 2])?), &["[2, 3]", "[3, 2]"]);
        assert_invalid(comm.receive(before, 0, &mut Array::<bool, 1>::zeros(q, "flags", [4])?), &["`u8`", "`bool`"]);
        assert_eq!(theirs.to_vec()?, [7; 2 * LONG]);

        let (size, last) = (comm.size().to_string(), format!("0 to {}", comm.size() - 1));
        assert_invalid(comm.send(comm.size(), 0, &mine), &[&size, &last]);
        assert_invalid(comm.start_receive(usize::MAX, 0, &mut theirs), &["no rank", &last]);
        assert_invalid(comm.start_send(0, 32768, &mine), &["32768", "32767"]);
        comm.receive(before, 0, &mut theirs)?;
        assert_eq!(theirs.to_vec()?, numbers(before, 2 * LONG));
        Ok(())
    });
}

#[test]
fn the_users_communicator_keeps_its_ranks_and_its_own_messages() {
    on_ranks(|comm| {
        let world = SimpleCommunicator::world();
        let half = world.split_by_color_with_key(Color::with_value(world.rank() % 2), -world.rank()).unwrap();
        let members = granum_mpi::run_on(&half, Some(comm.queue()), |inner| {
            let ((before, after), mine) = (ring(inner), line(inner, 3)?);
            let mut theirs = Array::<u64, 1>::zeros(inner.queue(), "theirs", [3])?;
            let mut own = -1;
            granum_mpi::mpi::request::scope(|scope| {
                let own = half.any_process().immediate_receive_into(scope, &mut own);
                inner.start_send(after, 0, &mine).and_then(|_| inner.receive(before, 0, &mut theirs)).unwrap();
                inner.barrier().unwrap();
                half.process_at_rank(after as i32).send(&half.rank());
                own.wait();
            });
            assert_eq!((own as usize, theirs.to_vec()?), (before, numbers(before, 3)));
            Ok(inner.all_gather_value(comm.rank())?)
        });
        assert_eq!(members, (0..comm.size()).rev().filter(|rank| rank % 2 == comm.rank() % 2).collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
#[ignore = "it needs 16 GB and an optimised build"]
fn messages_and_collectives_may_exceed_what_mpi_counts() {
    on(&[2], |comm| {
        let (q, len) = (comm.queue(), (1usize << 28) + 5);
        let rank = comm.rank();
        let mut x = Array::from_fn(q, "x", [len], kernel!(|[i]| i * (rank + 1)))?;
        let is_times =
            |x: &View<usize, 1>, k: usize| q.parallel_reduce("check", 0..len, All, kernel!(|i| x[i] == i * k));
        if rank == 0 {
            comm.receive(1, 0, &mut x)?
        } else {
            comm.send(0, 0, &x)?
        }
        assert!(is_times(&x, 2)?);
        comm.all_reduce(Sum, &mut x)?;
        assert!(is_times(&x, 4)?);
        if rank == 1 {
            x.fill(0)?;
        }
        comm.broadcast(0, &mut x)?;
        assert!(is_times(&x, 4)?);
        Ok(())
    });
}
