//! Broadcasts, gathers and reductions.

use crate::support::*;
use granum::{ErrorKind, ExactTotal, prelude::*};
use granum_mpi::{Blocks, DistributedArray, mpi::topology::SimpleCommunicator};

#[test]
fn broadcast_and_gather_take_strided_views_and_any_root() {
    on_ranks(|comm| {
        let (q, value) = (comm.queue(), |rank: usize, at: usize| (100 * rank + at) as i32);
        for root in [0, comm.size() - 1] {
            let mut a = Array::from_slice(q, "a", column_major([6, 5]), &table(30, |at| value(comm.rank(), at)))?;
            // Rank 0 has no rows.
            let gathered = comm.gather(root, &a.slice((..comm.rank(), (0..5).step_by(2))))?;
            let rows =
                (0..comm.size()).flat_map(|rank| table(3 * rank, move |at| value(rank, at / 3 * 5 + at % 3 * 2)));
            let expected = Some(([rows.clone().count() / 3, 3], rows.collect())).filter(|_| comm.rank() == root);
            assert_eq!(gathered.map(|whole| (whole.shape(), whole.to_vec().unwrap())), expected);

            comm.broadcast(root, &mut a.slice_mut((.., 1..3)))?;
            let owner = |at: usize| if (1..3).contains(&(at % 5)) { root } else { comm.rank() };
            assert_eq!(a.to_vec()?, table(30, |at| value(owner(at), at)));
            let mut flags = Array::full(q, "flags", [9000], comm.rank() == root)?;
            comm.broadcast(root, &mut flags)?;
            assert_eq!(flags.to_vec()?, [true; 9000]);
        }
        assert_eq!(comm.all_gather_value((comm.rank() as u8, true))?, table(comm.size(), |rank| (rank as u8, true)));
        assert_eq!(comm.all_gather_value([comm.rank(); 9])?, table(comm.size(), |rank| [rank; 9]));
        Ok(())
    });
}

/// The rounding of their sum depends on its order.
fn term(rank: usize, at: usize) -> f64 {
    10f64.powi((rank * 7 + at) as i32 % 17) / (3 + rank + at) as f64
}

#[test]
fn all_reduce_joins_in_the_order_of_the_ranks() {
    on_ranks(|comm| {
        let (q, sum) = (comm.queue(), |at: usize| (0..comm.size()).map(|rank| term(rank, at)).sum::<f64>());
        // The last has shares of different lengths.
        for rows in [0, 1, 5, 4099] {
            let mut a = Array::from_slice(q, "a", [rows, 3], &table(3 * rows, |at| term(comm.rank(), at)))?;
            comm.all_reduce(Sum, &mut a.slice_mut((.., (0..3).step_by(2))))?;
            assert_eq!(a.to_vec()?, table(3 * rows, |at| if at % 3 == 1 { term(comm.rank(), at) } else { sum(at) }));
        }
        // The last of six ranks has no share of this.
        let mut wide = Array::full(q, "wide", [25], [comm.rank() as u64; 56])?;
        comm.all_reduce(Max, &mut wide)?;
        assert_eq!(wide.to_vec()?, [[comm.size() as u64 - 1; 56]; 25]);
        let mut single = Array::full(q, "single", [], comm.rank())?;
        comm.all_reduce(Max, &mut single)?;
        assert_eq!(single.get()?, comm.size() - 1);

        assert_eq!(comm.all_reduce_value(Sum, term(comm.rank(), 2))?, sum(2));
        let mine = ((f32::from(comm.rank() < 2), comm.rank()), comm.rank() != 4, [1u64 << comm.rank(); 4]);
        let least = if comm.size() > 2 { (0.0, 2) } else { (1.0, 0) };
        let expected = (least, comm.size() < 5, [(1 << comm.size()) - 1; 4]);
        assert_eq!(comm.all_reduce_value((MinLoc, All, BitOr), mine)?, expected);
        Ok(())
    });
}

#[test]
fn exact_sums_round_once_over_all_ranks() {
    on_ranks(|comm| {
        let q = comm.queue();
        let ranks = comm.size();
        // Each rank's huge term is cancelled by the next rank, so rounding within a rank would lose the ones.
        let huge = |rank: usize| 1e100 * 4f64.powi((rank % ranks) as i32);
        let terms = Array::from_slice(q, "terms", [3], &[huge(comm.rank()), 1.0, -huge(comm.rank() + 1)])?;
        assert_eq!(comm.parallel_reduce("sum", 0..3, ExactSum, kernel!(|i| terms[i]))?, ranks as f64);

        let mut totals = Array::<ExactTotal, 1>::zeros(q, "totals", [2])?;
        q.parallel_for("add", 0..3, kernel!(|i| totals[1] += terms[i]))?;
        comm.all_reduce(ExactSum, &mut totals)?;
        assert_eq!(totals.to_vec()?.iter().map(ExactTotal::rounded).collect::<Vec<_>>(), [0.0, ranks as f64]);

        let mine = if comm.rank() == 0 { 2f32.powi(24) } else { 1.0 };
        let expected = ((1 << 24) + ranks - 1) as f32;
        assert_eq!(comm.all_reduce_value(ExactSum, mine)?, expected);
        let mut values = Array::full(q, "values", [5], mine)?;
        comm.all_reduce(ExactSum, &mut values)?;
        assert_eq!(values.to_vec()?, [expected; 5]);
        Ok(())
    });
}

/// Multiplies modulo a number that lies on the device.
#[derive(Clone, Copy, DeviceType)]
struct ProductModulo<'a>(&'a View<u64, 1>);

#[granum::device]
impl Reducer<u64> for ProductModulo<'_> {
    fn identity(&self) -> u64 {
        1
    }

    fn join(&self, a: u64, b: u64) -> u64 {
        a * b % self.0[0]
    }
}

#[test]
fn a_users_reducer_may_read_arrays() {
    on_ranks(|comm| {
        let (q, first) = (comm.queue(), 10 * comm.rank() as u64 + 1);
        let modulus = Array::full(q, "modulus", [1], 1009)?;
        let product = |numbers: &mut dyn Iterator<Item = u64>| numbers.fold(1, |product, i| product * i % 1009);
        let (reducer, end) = (ProductModulo(&modulus), 10 * comm.size() as u64 + 1);
        assert_eq!(
            comm.parallel_reduce("factorial", first..first + 10, reducer, kernel!(|i| i))?,
            product(&mut (1..end))
        );
        assert_eq!(comm.all_reduce_value(reducer, first)?, product(&mut (1..end).step_by(10)));
        let mut a = Array::from_slice(q, "a", [2], &[first, first + 1])?;
        comm.all_reduce(reducer, &mut a)?;
        assert_eq!(a.to_vec()?, [1, 2].map(|start| product(&mut (start..end).step_by(10))));
        Ok(())
    });
}

#[test]
fn all_ranks_get_one_error_if_they_differ_or_one_has_failed_and_can_go_on() {
    on(&[2, 3, 6], |comm| {
        let (q, last) = (comm.queue(), comm.size() - 1);
        let (is_odd_one, odd_one) = (comm.rank() == last, format!("rank {last}"));
        let mut a = Array::full(q, "a", if is_odd_one { [3, 2] } else { [2, 3] }, 1u32)?;
        assert_invalid(comm.broadcast(0, &mut a), &["rank 0 is at `broadcast`", "[2, 3]", &odd_one, "[3, 2]"]);
        assert_invalid(comm.all_reduce(Sum, &mut a), &["`all_reduce`", "[2, 3]", &odd_one, "[3, 2]"]);
        assert_invalid(comm.gather(0, &a), &["`gather`", "[_, 3]", &odd_one, "[_, 2]"]);
        assert_eq!(a.to_vec()?, [1; 6]);

        let mut x = Array::full(q, "x", [4], 1u32)?;
        assert_invalid(comm.broadcast(if is_odd_one { 9 } else { 0 }, &mut x), &["from rank 0", "from rank 9"]);
        assert_invalid(comm.broadcast(9, &mut x), &["no rank 9"]);
        assert_invalid(comm.gather(9, &x), &["no rank 9"]);
        assert_invalid(
            if is_odd_one { comm.barrier() } else { comm.all_reduce(Sum, &mut x) },
            &["`barrier`", "`all_reduce`"],
        );
        let typed =
            if is_odd_one { comm.all_gather_value([2u8; 99]).map(drop) } else { comm.all_gather_value(true).map(drop) };
        assert_invalid(typed, &["`bool`", "`[u8; 99]`"]);

        let joined = if is_odd_one { comm.all_reduce_value(Min, 1) } else { comm.all_reduce_value(Sum, 1) };
        assert_invalid(joined, &["Sum`", "Min`"]);
        let joined = if is_odd_one { comm.all_reduce(Min, &mut x) } else { comm.all_reduce(Sum, &mut x) };
        assert_invalid(joined, &["Sum`", "Min`"]);

        // A fault counts for more than a lower rank's mistake.
        let teams = Teams::new(1).size(usize::from(comm.rank() > 0));
        let both = comm.parallel_reduce("both", teams, Sum, kernel!(|_| x[4 * usize::from(is_odd_one)]));
        assert_error(both, ErrorKind::Fault, &[&odd_one]);

        let faulty = comm.parallel_reduce("too far", 0..4 + usize::from(is_odd_one), Sum, kernel!(|i| x[i]));
        assert_error(faulty, ErrorKind::Fault, &[&format!("on {odd_one}: kernel \"too far\""), "index 4"]);
        comm.all_reduce(Sum, &mut x)?;
        assert_eq!(x.to_vec()?, [comm.size() as u32; 4]);
        Ok(())
    });
}

#[test]
fn a_late_fault_on_a_rank_that_only_receives_reaches_all() {
    on(&[2], |comm| {
        // Its faults always come late.
        let q = open("check")?;
        granum_mpi::run_on(&SimpleCommunicator::world(), Some(&q), |comm| {
            let (mut x, modulus) = (Array::full(&q, "x", [4], 1u32)?, Array::full(&q, "modulus", [1], 7)?);
            let mut u = DistributedArray::<u32, 1>::zeros(comm, "u", Blocks::new([4]))?;
            for call in 0..3 {
                if comm.rank() == 1 {
                    overrun(&q, &mut Array::zeros(&q, "other", [1])?)?;
                }
                let outcome = match call {
                    0 => comm.broadcast(0, &mut x),
                    1 => u.scatter(0, Some(&x)),
                    _ => comm.all_reduce_value(ProductModulo(&modulus), 3).map(drop),
                };
                assert_error(outcome, ErrorKind::Fault, &["on rank 1", "\"overrun\""]);
            }
            Ok(())
        });
        comm.barrier()
    });
}
