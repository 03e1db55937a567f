//! Structures of arrays.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};

const SOURCE: Source = Source { file: file!(), text: include_str!("soa.rs") };

type Matrix = [[f32; 3]; 2];

/// The first field is not of rank 1, and the size of the pair's elements does not divide the alignment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Element, Row)]
pub struct Track {
    matrix: Matrix,
    id: u8,
    energy: f64,
    pair: [(u32, u32, u16); 2],
    is_good: bool,
    nothing: [u64; 0],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Summary {
    count: u32,
    total: f64,
}

twice! {
    #[cfg(test)]
    use super::Track;

    #[granum::device]
    pub fn track(i: usize) -> Track {
        let (f, u) = (i as f32, i as u32);
        let (matrix, pair) = ([[f, f + 0.5, -f], [1.0, 2.0 * f, 3.0]], [(u, 1, 2), (3, u + 1, 4)]);
        Track { matrix, id: i as u8, energy: 1.5 * i as f64, pair, is_good: i.is_multiple_of(3), nothing: [] }
    }
}

fn tracks(q: &Queue, rows: usize) -> Result<Soa<Track, Summary>> {
    let mut soa = Soa::<Track, Summary>::zeros(q, "tracks", rows)?;
    let kernel = kernel!(|team: Team| {
        if team.is_first() {
            soa.scalars_mut().count = soa.len() as u32 + u32::from(soa.is_empty());
        }
        team.grid(0..rows).for_each(|i| soa.set(i, marked::track(i)));
    });
    q.parallel_for("fill", Teams::new(rows / 64 + 1).size(64), kernel).map(|()| soa)
}

#[test]
fn rows_and_scalars_reach_the_host_for_any_number_of_rows() {
    each_device(|q| {
        for rows in [0, 1, 42, 128, affordable(q, 100_001, 129)] {
            assert_eq!(Soa::<Track>::zeros(q, "zeros", rows)?.to_vec()?, vec![Track::default(); rows]);
            let soa = tracks(q, rows)?;
            assert_eq!((soa.label(), soa.len(), soa.scalars_view().get()?.count), ("tracks", rows, rows.max(1) as u32));
            assert_eq!(soa.to_vec()?, table(rows, plain::track));
            assert_holds(&soa.columns().energy, &table(rows, |i| plain::track(i).energy));
            assert_holds(
                &soa.columns().matrix,
                &table(6 * rows, |at| plain::track(at % rows).matrix.as_flattened()[at / rows]),
            );
        }
        assert_invalid(
            &error_of(Soa::<Track>::zeros(q, "huge", usize::MAX)),
            &["\"huge\"", &usize::MAX.to_string(), "limit"],
        );
        Ok(())
    });
}

#[test]
fn every_lane_of_every_column_is_aligned_and_in_order() {
    fn lanes<T: Element, const N: usize>(column: &View<T, N>, count: usize) -> Vec<usize> {
        let stride = if N == 1 { 0 } else { column.strides()[N - 2] * size_of::<T>() };
        table(count, |lane| column.as_ptr().addr() + lane * stride)
    }
    each_device(|q| {
        let soa = Soa::<Track, Summary>::zeros(q, "tracks", 42)?;
        for view in [&*soa, &*soa.host()?] {
            let TrackColumns { matrix, id, energy, pair, is_good, nothing } = view.columns();
            assert_eq!((matrix.shape(), pair.shape(), nothing.shape()), ([2, 3, 42], [2, 42], [0, 42]));
            let scalars = vec![view.scalars_view().as_ptr().addr()];
            let starts =
                [lanes(&matrix, 6), lanes(&id, 1), lanes(&energy, 1), lanes(&pair, 2), lanes(&is_good, 1), scalars]
                    .concat();
            assert_eq!(starts[0] % 128, 0);
            let sizes: Vec<_> = starts.windows(2).map(|pair| pair[1] - pair[0]).collect();
            assert_eq!(sizes, [256, 256, 256, 256, 256, 256, 128, 384, 768, 768, 128]);
        }
        Ok(())
    });
}

#[granum::device]
fn doubled(soa: &SoaView<Track, Summary>, i: usize) -> Track {
    Track { energy: 2.0 * soa.columns().energy[i] + soa.scalars().total, ..soa.get(i) }
}

#[test]
fn kernels_use_rows_columns_and_scalars() {
    each_device(|q| {
        let n = affordable(q, 50_000, 70);
        let (mut soa, mut other) =
            (tracks(q, n)?, Soa::<_, Summary>::from_slice(q, "other", &table(n, |i| plain::track(i + 1)))?);
        other.host_mut()?.scalars_mut().total = 0.25;
        let mut pick = kernel!(|i: usize| {
            let source = if i.is_multiple_of(2) { &other } else { &soa };
            doubled(source, i)
        });
        let mut mixed = Soa::<Track>::zeros(q, "mixed", n)?;
        q.parallel_for("mix", 0..n, kernel!(|i| mixed.set(n - 1 - i, pick.call(i))))?;
        let expected = |i: usize| {
            let (row, extra) = if i.is_multiple_of(2) { (plain::track(i + 1), 0.25) } else { (plain::track(i), 0.0) };
            Track { energy: 2.0 * row.energy + extra, ..row }
        };
        assert_eq!(mixed.to_vec()?, table(n, |i| expected(n - 1 - i)));
        assert_eq!(doubled(&other.host()?, 2), expected(2));

        let mut c = soa.columns_mut();
        q.parallel_for("outside", 0..n, kernel!(|i| c.energy[i] += c.matrix[[1, 2, i]] as f64))?;
        let kernel = kernel!(|i: usize| {
            let mut c = soa.columns_mut();
            c.pair[[1, i]].2 += c.id[i] as u16;
            let is_good = c.is_good[i];
            soa.scalars_view_mut().atomic_add([], Summary { count: is_good.into(), total: 1.0 });
        });
        q.parallel_for("inside", 0..n, kernel)?;
        let mut expected = table(n, plain::track);
        expected.iter_mut().for_each(|row| (row.energy, row.pair[1].2) = (row.energy + 3.0, 4 + row.id as u16));
        assert_eq!(soa.to_vec()?, expected);
        assert_eq!(soa.host()?.scalars(), Summary { count: (n + n.div_ceil(3)) as u32, total: n as f64 });
        Ok(())
    });
}

#[test]
fn a_write_to_the_scalars_is_seen_after_a_barrier_and_cannot_be_held_across_one() {
    each_device(|q| {
        let mut soa = Soa::<Track, Summary>::zeros(q, "tracks", 0)?;
        let kernel = kernel!(|team: Team| {
            if team.rank() == 2 {
                let summary = soa.scalars_mut();
                summary.count = 5;
                summary.count += 1;
            } else if team.rank() == 1 {
                SoaView::scalars_mut(&mut soa).total = 0.5;
            }
            team.barrier();
            soa.scalars().count as f64 + soa.scalars().total
        });
        assert_eq!(q.parallel_reduce("share", Teams::new(1).size(4), Sum, kernel)?, 26.0);

        let kernel = kernel!(|team: Team| {
            let summary = soa.scalars_mut();
            team.barrier(); // site: held
            summary.count = 1;
        });
        SOURCE.assert_refusal(&error_of(q.parallel_for("hold", Teams::new(1), kernel)), "hold", "held");
        Ok(())
    });
}

#[test]
fn a_bad_row_is_a_fault_in_a_kernel_and_a_panic_on_the_host() {
    each_device(|q| {
        let mut soa = tracks(q, 5)?;
        let what = "index 5 is out of bounds for \"tracks\", whose extent is 5";
        let error = error_of(q.parallel_reduce("get", 0..6, Sum, kernel!(|i| soa.get(i).energy))); // site: get
        SOURCE.assert_fault(&error, "get", "get", what);
        let kernel = kernel!(|i: usize| soa.set(soa.get(i).id as usize + 1, marked::track(0))); // site: set
        SOURCE.assert_fault(&wait_for_error(q, q.parallel_for("set", 4..5, kernel)), "set", "set", what);

        assert!(panics(|| soa.get(0)) && panics(|| soa.scalars()) && panics(|| soa.scalars_mut().count));
        assert!(panics(|| soa.set(0, Track::default())) && panics(|| soa.columns().id[0]));
        let mut host = soa.host_mut()?;
        assert!(panics(|| host.get(5)) && panics(|| host.set(5, Track::default())));
        Ok(())
    });
}

#[test]
fn racing_rows_are_reported_by_check_and_harmless_elsewhere() {
    each_device(|q| {
        let mut soa = tracks(q, 3)?;
        let row = upload(q, "row", &[1usize])?;
        let outcome =
            q.parallel_for("race", 0..affordable(q, 100_000, 9), kernel!(|i| soa.set(row[0], marked::track(i))));
        assert_eq!(
            outcome.and_then(|()| q.fence()).err().map(|error| error.kind()),
            is_check(q).then_some(ErrorKind::Race)
        );
        assert_eq!([soa.host()?.get(0), soa.host()?.get(2)], [0, 2].map(plain::track));
        Ok(())
    });
}

#[test]
fn resizing_and_copying_keep_rows_and_scalars() {
    each_device(|q| {
        let (mut soa, mut expected) = (tracks(q, 70)?, table(70, plain::track));
        for rows in [200, 33, 34, 0, 5] {
            soa.resize(rows)?;
            expected.resize(rows, Track::default());
            let mut copy = Soa::zeros(&elsewhere(q)?, "copy", rows)?;
            copy.copy_from(&soa)?;
            assert_eq!((copy.to_vec()?, copy.host()?.scalars().count), (expected.clone(), 70));
        }
        assert_invalid(&error_of(soa.copy_from(&*tracks(q, 6)?)), &["[5]", "[6]"]);
        assert_invalid(&error_of(soa.resize(usize::MAX)), &["\"tracks\""]);
        assert_eq!(soa.len(), 5);
        Ok(())
    });
}

/// A column borrows its owner, so swapping two moves no memory from one owner to the other.
#[test]
fn columns_of_two_generic_owners_may_be_swapped() {
    #[derive(Clone, Copy, Debug, PartialEq, Element, Row)]
    struct Body<T: Real, const D: usize> {
        mass: T,
        position: [T; D],
    }

    fn weigh<T: Real, const D: usize>(q: &Queue, c: &mut BodyColumnsMut<T, D>) -> Result<()> {
        q.parallel_for("weigh", c.position.indices(), kernel!(|[axis, i]| c.position[[axis, i]] *= c.mass[i]))
    }

    each_device(|q| {
        let body = |mass| Body { mass, position: [1.0f32, 2.0] };
        let [mut a, mut b] = [Soa::<_>::from_slice(q, "a", &[body(2.0)])?, Soa::from_slice(q, "b", &[body(3.0)])?];
        let (mut ours, mut theirs) = (a.columns_mut(), b.columns_mut());
        std::mem::swap(&mut ours.mass, &mut theirs.mass);
        weigh(q, &mut ours)?;
        drop(b);
        assert_eq!(a.to_vec()?, [Body { mass: 2.0, position: [3.0, 6.0] }]);
        Ok(())
    });
}
