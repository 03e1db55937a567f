//! Halos from lists of indices.

use crate::support::*;
use granum::{ErrorKind, prelude::*};
use granum_mpi::IndexHalo;

#[test]
fn ghosts_are_filled_from_their_owners_and_summed_into_them() {
    on_ranks(|comm| {
        let random = &mut fastrand::Rng::with_seed(3);
        let items = table(200, |_| random.u64(..));
        // With several ranks the last owns nothing. A ghost may be listed twice, or be the rank's own item.
        let owners = table(items.len(), |_| random.usize(..(comm.size() - 1).max(1)));
        let wanted =
            table(comm.size(), |rank| table(40 * (rank % 4 + 1) % 160, |_| items[random.usize(..items.len())]));
        let ghosts = &wanted[comm.rank()];
        let owned: Vec<_> = items.iter().zip(owners).filter(|pair| pair.1 == comm.rank()).map(|pair| *pair.0).collect();
        let halo = IndexHalo::new(comm, &owned, ghosts)?;
        let len = owned.len() + ghosts.len();
        assert_eq!([halo.owned(), halo.ghosts()], [0..owned.len(), owned.len()..len]);

        let mut names = Array::from_slice(comm.queue(), "names", [len], &table(len, |k| *owned.get(k).unwrap_or(&0)))?;
        halo.exchange(&mut names)?;
        assert_eq!(names.to_vec()?, [&owned[..], ghosts].concat());

        let mut weights = Array::full(comm.queue(), "weights", [len], [1.0, comm.rank() as f64])?;
        halo.sum_ghosts(&mut weights)?;
        let sum = |item: &u64| {
            let holders = wanted
                .iter()
                .enumerate()
                .flat_map(|(rank, list)| list.iter().filter(|ghost| *ghost == item).map(move |_| rank));
            holders.chain([comm.rank()]).fold([0.0; 2], |[count, sum], rank| [count + 1.0, sum + rank as f64])
        };
        assert_eq!(weights.to_vec()?, table(len, |k| owned.get(k).map_or([0.0; 2], sum)));
        Ok(())
    });
}

#[test]
fn a_mistake_of_one_rank_is_an_error_on_all() {
    on(&[2, 3], |comm| {
        let own = comm.rank() as u64;
        assert_invalid(IndexHalo::new(comm, &[own.max(1)], &[]), &["item 1 is owned by rank 0 and again by rank 1"]);
        assert_invalid(
            IndexHalo::new(comm, &[own], &[if own == 1 { 77 } else { 0 }]),
            &["item 77 is a ghost of rank 1"],
        );
        let halos = [IndexHalo::new(comm, &[own], &[0])?, IndexHalo::new(comm, &[own], &[1])?];
        let mut x = Array::from_slice(comm.queue(), "x", [2], &[own, 9])?;
        let differs = ["same collective calls"];
        assert_invalid(halos[comm.rank() % 2].exchange(&mut x), &differs);
        assert_invalid(if own == 0 { halos[0].sum_ghosts(&mut x) } else { halos[0].exchange(&mut x) }, &differs);
        assert_invalid(if own == 0 { comm.barrier() } else { halos[0].exchange(&mut x) }, &differs);
        let short = halos[0].exchange(&mut x.slice_mut(..if own == 1 { 1 } else { 2 }));
        assert_error(short, ErrorKind::InvalidInput, &["on rank 1", "\"x\" has 1 elements", "give it 2"]);
        halos[1].exchange(&mut x)?;
        assert_eq!(x.to_vec()?, [own, 1]);
        Ok(())
    });
}
