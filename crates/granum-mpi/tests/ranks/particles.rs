//! Particles that migrate, and their ghosts. All coordinates are multiples of 1/64, so nothing rounds.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};
use granum_mpi::{Comm, DistributedSoa, Particle, Space};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Element, Row)]
struct Grain {
    id: u32,
    at: [f64; 2],
}

#[granum::device]
impl Particle<2> for Grain {
    fn position(&self) -> [f64; 2] {
        self.at
    }

    fn set_position(&mut self, position: [f64; 2]) {
        self.at = position;
    }
}

type Grains<'c> = DistributedSoa<'c, Grain, 2, u32>;

/// Axis 0 is periodic.
fn space() -> Space<2> {
    Space::new([-3.0..3.0, 0.0..12.0]).periodic([true, false])
}

fn distribute<'c>(comm: &'c Comm, space: Space<2>, grains: &[Grain]) -> Result<Grains<'c>> {
    let mut own = Soa::<Grain, u32>::from_slice(comm.queue(), "grains", grains)?;
    own.scalars_view_mut().fill(comm.rank() as u32)?;
    DistributedSoa::new(comm, space, &own)
}

/// The rank's own particles and its ghosts.
fn local(comm: &Comm, grains: &Grains) -> Result<[Vec<Grain>; 2]> {
    let mut copy = Soa::<Grain, u32>::zeros(comm.queue(), "copy", grains.local().len())?;
    copy.copy_from(grains.local())?;
    assert_eq!(copy.scalars_view().get()?, comm.rank() as u32);
    let mut own = copy.to_vec()?;
    let ghosts = own.split_off(grains.owned().end);
    assert_eq!(grains.to_soa()?.to_vec()?, own);
    Ok([own, ghosts].map(sorted))
}

fn sorted(mut grains: Vec<Grain>) -> Vec<Grain> {
    grains.sort_by(|a, b| a.partial_cmp(b).unwrap());
    grains
}

fn moved(grain: &Grain, distance: f64) -> Grain {
    Grain { at: [grain.at[0] + distance, grain.at[1]], ..*grain }
}

/// With AVX-512, LLVM 22 gets the choice of ghosts wrong unless Granum steers around its folding of masks.
#[test]
fn each_particle_has_one_owner_and_a_ghost_wherever_it_is_near() {
    on_ranks(|comm| {
        let random = &mut fastrand::Rng::with_seed(5);
        for (count, reach, ranks) in
            [(150, 0.5, [0, 0]), (40, 4.0, [comm.size(), 1]), (40, 0.0, [1, 0]), (0, 1.0, [0, 0])]
        {
            let mut draw = |id| Grain {
                id: id as u32,
                at: [random.i32(-999..999), random.i32(0..768)].map(|k| f64::from(k) / 64.0),
            };
            let mut all = table(count, &mut draw);
            let own = if comm.rank() == comm.size() / 2 { &all[..] } else { &[] };
            let mut grains = distribute(comm, space().ghosts(reach).ranks(ranks), own)?;
            let bounds = grains.bounds();
            let is_within = |grain: &Grain, reach: f64| {
                (0..2).all(|axis| (bounds[axis].start - reach..bounds[axis].end + reach).contains(&grain.at[axis]))
            };
            for jump in [0.25, -20.5] {
                all.iter_mut().for_each(|grain| grain.at[0] = (grain.at[0] + 3.0).rem_euclid(6.0) - 3.0);
                let images = all.iter().flat_map(|grain| [-6.0, 0.0, 6.0].map(|lap| moved(grain, lap)));
                let (own, ghosts) =
                    images.filter(|image| is_within(image, reach)).partition(|image| is_within(image, 0.0));
                let expected = [own, ghosts].map(sorted);
                assert_eq!(local(comm, &grains)?, expected, "ghosts of {reach} in {bounds:?}");

                let mut copies = Array::full(comm.queue(), "copies", [grains.local().len()], 1)?;
                grains.halo().sum_ghosts(&mut copies)?;
                let total = comm.parallel_reduce("copies", grains.owned(), Sum, kernel!(|i| copies[i]))?;
                assert_eq!(total, comm.all_reduce_value(Sum, grains.local().len())?);

                let owned = grains.owned();
                let rows = grains.local_mut();
                let shift = kernel!(|i: usize| {
                    let mut grain = rows.get(i);
                    grain.at[0] += jump;
                    rows.set(i, grain);
                });
                comm.queue().parallel_for("shift", owned, shift)?;
                grains.exchange()?;
                assert_eq!(
                    local(comm, &grains)?,
                    expected.map(|list| list.iter().map(|grain| moved(grain, jump)).collect::<Vec<_>>())
                );
                all.iter_mut().for_each(|grain| *grain = moved(grain, jump));
                grains.migrate()?;
            }
        }
        Ok(())
    });
}

#[test]
fn a_stray_particle_or_a_bad_space_fails_on_all_ranks_and_loses_nothing() {
    on(&[1, 3], |comm| {
        let own = [Grain { id: comm.rank() as u32, at: [-1e-300 - 3.0, 12.0 - 5.0 * comm.rank() as f64] }];
        let mut grains = distribute(comm, space().ghosts(1.0), &own)?;
        for (axis, stray, text) in [(1, 12.5, "at 12.5 on axis 1, outside 0..12"), (0, f64::NAN, "at NaN on axis 0")] {
            let before = grains.local().columns().at.to_vec()?;
            if comm.rank() == 0 {
                grains.local_mut().columns_mut().at.slice_mut((axis, 0)).fill(stray)?;
            }
            assert_error(grains.migrate(), ErrorKind::Fault, &["on rank 0", text]);
            grains.local_mut().columns_mut().at.copy_from_slice(&before)?;
            grains.migrate()?;
            assert_eq!(comm.all_reduce_value(Sum, grains.owned().len())?, comm.size());
        }
        assert_invalid(distribute(comm, space().ghosts(7.0), &own), &["reach 7", "at most 6"]);
        assert_invalid(distribute(comm, space().ghosts(f64::NAN), &own), &["reach NaN"]);
        assert_invalid(distribute(comm, space().ranks([2, 0]), &own), &["[2, 0] blocks"]);
        assert_invalid(distribute(comm, Space::new([0.0..1.0, 2.0..2.0]), &own), &["axis 1", "2.0..2.0"]);
        if comm.size() > 1 {
            assert_invalid(distribute(comm, space().ghosts(comm.rank() as f64), &own), &["same collective calls"]);
            assert_invalid(
                if comm.rank() == 0 { grains.migrate() } else { grains.exchange() },
                &["`migrate`", "`exchange`"],
            );
        }
        Ok(())
    });
}
