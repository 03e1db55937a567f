//! Warps that are narrower and wider than the device's.

use crate::support::*;
use granum::{Result, prelude::*};

const SOURCE: Source = Source { file: file!(), text: include_str!("warps.rs") };

type Map = (u32, u32);

/// Every third warp stays away.
fn exchange<const WIDTH: usize>(q: &Queue, size: usize, lanes: usize) -> Result<()> {
    let maps = affine_maps(3 * size);
    let given = upload(q, "maps", &maps)?;
    let mut received = Array::<([Map; 6], u64, [bool; 2]), 1>::zeros(q, "received", [maps.len()])?;
    let kernel = kernel!(|team: Team| {
        let warp = team.warp::<WIDTH>();
        let me = team.league_rank() * team.size() + warp.number() * WIDTH + warp.rank();
        let own = given[me];
        let pick = team.lanes(0..3).sum(|k: usize| k * own.1 as usize) % WIDTH;
        if me / WIDTH % 3 != 1 {
            let moved = [
                warp.shuffle(own, pick),
                warp.shuffle_xor(own, WIDTH / 2),
                warp.shuffle_up(own, 1),
                warp.shuffle_down(own, 3),
            ];
            let all = [moved[0], moved[1], moved[2], moved[3], warp.reduce(Compose, own), warp.scan(Compose, own)];
            received[me] = (all, warp.ballot(own.1 % 2 == 1), [warp.any(own.1 % 16 == 0), warp.all(own.1 % 16 != 1)]);
        }
    });
    q.parallel_for("exchange", Teams::new(3).size(size).lanes(lanes), kernel)?;
    let expected = table(maps.len(), |me| {
        let warp = &maps[me / WIDTH * WIDTH..][..WIDTH];
        let rank = me % WIDTH;
        let (prefixes, total) = compose_in_order(warp);
        let below = if rank + 3 < WIDTH { rank + 3 } else { rank };
        let [a, b, c, d] = [3 * warp[rank].1 as usize % WIDTH, rank ^ (WIDTH / 2), rank.saturating_sub(1), below]
            .map(|from| warp[from]);
        let ballot = warp.iter().rev().fold(0, |bits, map| bits << 1 | u64::from(map.1 % 2));
        let votes = [warp.iter().any(|map| map.1 % 16 == 0), warp.iter().all(|map| map.1 % 16 != 1)];
        if me / WIDTH % 3 == 1 { Default::default() } else { ([a, b, c, d, total, prefixes[rank]], ballot, votes) }
    });
    assert_holds(&received, &expected);
    Ok(())
}

#[test]
fn every_exchange_means_the_same_at_any_width() {
    each_device(|q| {
        case("1", || exchange::<1>(q, 1, 1));
        case("4", || exchange::<4>(q, 12, 1));
        case("4 with lanes", || exchange::<4>(q, 20, 8));
        case("32", || exchange::<32>(q, 96, 1));
        case("64 with lanes", || exchange::<64>(q, 128, 2));
        Ok(())
    });
}

#[test]
fn warps_loop_apart_and_nest_in_a_team_of_the_default_size() {
    each_device(|q| {
        let kernel = kernel!(|team: Team| {
            let wide = team.warp::<8>();
            let mut value = wide.rank();
            for _ in 0..wide.number() % 3 + 8 {
                value = wide.shuffle(value, (wide.rank() + 1) % 8);
            }
            let pairs = wide.reduce(Sum, team.warp::<2>().broadcast(wide.rank(), 1));
            team.barrier();
            value == (wide.rank() + wide.number() % 3) % 8 && pairs == 32
        });
        assert!(q.team_sizes(&Teams::new(2), &kernel)?.recommended.is_multiple_of(8));
        assert!(q.parallel_reduce("rotate", Teams::new(2), All, kernel)?);
        Ok(())
    });
}

#[test]
fn a_partial_warp_and_a_bad_rank_are_faults_at_the_users_line() {
    each_device(|q| {
        let run = |size: usize, absent: usize, from: usize| {
            let kernel = kernel!(|team: Team| {
                let warp = team.warp::<8>(); // site: size
                if team.rank() == absent { 0 } else { warp.shuffle(1, from) } // site: shuffle
            });
            q.parallel_reduce("warps", Teams::new(2).size(size), Sum, kernel)
        };
        SOURCE.assert_fault(&error_of(run(12, 99, 0)), "warps", "size", "a team of 12 threads has no warps of 8");
        SOURCE.assert_fault(&error_of(run(16, 99, 8)), "warps", "shuffle", "has no rank 8");
        for absent in [0, 7, 11] {
            SOURCE.assert_fault(&error_of(run(16, absent, 1)), "warps", "shuffle", "");
        }
        assert_eq!(run(16, 99, 7)?, 32);
        Ok(())
    });
}
