//! Loops that read arrays. A GPU runs several of their trips at once, which must not show.

use crate::support::*;
use granum::prelude::*;

const SOURCE: Source = Source { file: file!(), text: include_str!("loops.rs") };

/// Depends on the order of its steps.
#[granum::device]
fn mix(state: u32, value: u32) -> u32 {
    state.wrapping_mul(31).wrapping_add(value)
}

fn numbers(n: usize, below: usize) -> Vec<u32> {
    let mut random = Random::new(n as u64);
    table(n, |_| random.below(below) as u32)
}

#[test]
fn rows_of_any_length_are_walked_in_order_and_nothing_after_them_matters() {
    each_device(|q| {
        // Wild columns follow the odd rows, and the last row ends the array.
        let (x, mut columns, mut rows) = (numbers(50, 1000), Vec::new(), Vec::new());
        for len in (0..=70).chain([2]) {
            rows.push((columns.len() as u32, (columns.len() + len) as u32));
            columns.extend(numbers(len, 50).into_iter().chain(vec![u32::MAX; len % 2 * 9]));
        }
        let expected = table(rows.len(), |r| {
            let values = || (rows[r].0..rows[r].1).map(|p| x[columns[p as usize] as usize]);
            [values().fold(0, mix), values().sum()]
        });
        let (x, columns, rows) = (upload(q, "x", &x)?, upload(q, "columns", &columns)?, upload(q, "rows", &rows)?);
        for lanes in [1, 4] {
            let mut found = Array::<[u32; 2], 1>::zeros(q, "found", [rows.len()])?;
            let walk = kernel!(|team: Team| {
                team.threads(0..rows.len()).for_each(|r| {
                    let (row, mut state) = (rows[r].0 as usize..rows[r].1 as usize, 0);
                    for p in row.clone() {
                        state = mix(state, x[columns[p] as usize]);
                    }
                    found[r] = [state, team.lanes(row).sum(|p| x[columns[p] as usize])];
                });
            });
            q.parallel_for("walk", Teams::new(1).lanes(lanes), walk)?;
            assert_holds(&found, &expected);
        }
        Ok(())
    });
}

#[test]
fn a_row_may_be_a_slice_of_any_length_and_is_checked_as_one() {
    each_device(|q| {
        // Wild columns follow the odd rows, and the last row ends the array.
        let x = numbers(50, 1000);
        let mut columns = Vec::new();
        let mut rows = Vec::new();
        for len in (0..=13).chain([2]) {
            rows.push((columns.len(), len));
            columns.extend(numbers(len, 50).into_iter().chain(vec![u32::MAX; len % 2 * 3]));
        }
        let expected =
            table(rows.len(), |r| columns[rows[r].0..][..rows[r].1].iter().map(|&at| x[at as usize]).fold(0, mix));
        let x = upload(q, "x", &x)?;
        let columns = upload(q, "columns", &columns)?;
        let rows = upload(q, "rows", &rows)?;
        let walk = |row: usize, excess: usize| {
            let kernel = kernel!(|[r]: [usize; 1]| {
                let (start, len) = rows[r];
                let own = columns.slice(start..start + len);
                let trips = if r == row { len + excess } else { len };
                (0..trips).fold(0, |state, k| mix(state, x[own[k] as usize])) // site: past the row
            });
            Array::from_fn(q, "walk", [rows.len()], kernel)
        };
        assert_holds(&walk(0, 0)?, &expected);
        for row in [2, 4, 6] {
            let what = format!("index {row} is out of bounds");
            SOURCE.assert_fault(&wait_for_error(q, walk(row, 1)), "walk", "past the row", &what);
        }
        Ok(())
    });
}

#[test]
fn the_lanes_of_an_element_are_read_in_order_and_its_index_is_checked_each_time_it_changes() {
    each_device(|q| {
        let values = numbers(3 * 8, 1000);
        let blocks = upload(q, "blocks", values.as_chunks::<8>().0)?;
        let run = |picks: [usize; 2]| {
            let picks = upload(q, "picks", &picks)?;
            let kernel = kernel!(|[i]: [usize; 1]| {
                let mut at = picks[0];
                let mut state = 0;
                // An uneven loop, in which no check is deferred.
                while state < picks[i % 2] as u32 {
                    state += 1;
                }
                let mut sums = [0; 2];
                for sum in &mut sums {
                    let block = at;
                    *sum = simd(1..8usize).reduce(Sum, |lane| blocks[block][lane] << lane); // site: lane
                    at = picks[1];
                }
                [sums[0], sums[1], state]
            });
            Array::from_fn(q, "lanes", [1], kernel)
        };
        let sum = |block: usize| (1..8).map(|lane| values[8 * block + lane] << lane).sum();
        assert_holds(&run([2, 0])?, &[[sum(2), sum(0), 2]]);
        SOURCE.assert_fault(&wait_for_error(q, run([2, 3])), "lanes", "lane", "index 3 is out of bounds");
        Ok(())
    });
}

#[test]
fn a_fault_is_that_of_the_first_bad_trip() {
    each_device(|q| {
        let x = Array::full(q, "x", [10], 1u32)?;
        for (len, bad) in (0..11).map(|bad| (11, bad)).chain([(12, 11), (14, 14)]) {
            // Each later trip would fault too, and the fifteenth in the other array.
            let columns = upload(q, "columns", &table(14, |p| if p < bad { 0 } else { 100 + p }))?;
            let count = upload(q, "count", &[len + len / 14])?;
            let what = format!("index {} is out of bounds", if bad < 14 { 100 + bad } else { 14 });
            for from_data in [false, true] {
                let sum = kernel!(|_: u32| match from_data {
                    true => (0..count[0]).map(|p| x[columns[p]]).sum::<u32>(), // site: ragged
                    false => (0..len + len / 14).map(|p| x[columns[p]]).sum(), // site: even
                });
                let error = error_of(q.parallel_reduce("sum", 0..1, Sum, sum));
                SOURCE.assert_fault(&error, "sum", if from_data { "ragged" } else { "even" }, &what);
            }
        }
        Ok(())
    });
}

#[test]
fn a_trip_sees_the_writes_and_the_exits_of_those_before_it() {
    each_device(|q| {
        let data = numbers(23, 9);
        let expected = table(40, |n| {
            let sum = |len: usize| data.iter().take(len).sum::<u32>();
            let found = (0..n.min(23)).find(|&k| data[k] == 7).unwrap_or(99) as u32;
            let weighed = data.iter().zip([3, 5, 7, 11, 13, 17]).take(n).map(|(a, b)| a * b).sum();
            [sum(n.min(23)), sum(n), found, weighed]
        });
        let (x, counts) = (upload(q, "x", &data)?, upload(q, "counts", &table(40, |n| n))?);
        let mut running = Array::<u32, 2>::zeros(q, "running", [40, 24])?;
        let results = kernel!(|[i]: [usize; 1]| {
            let (n, mut guarded, mut found, mut weighed) = (counts[i], 0, 99, 0);
            for k in 0..n.min(23) {
                running[[i, k + 1]] = running[[i, k]] + x[k];
            }
            for k in 0..n {
                if k >= x.len() {
                    continue;
                }
                guarded += x[k];
            }
            for k in 0..n.min(23) {
                if x[k] == 7 {
                    found = k as u32;
                    break;
                }
            }
            let weights = [3, 5, 7, 11, 13, 17];
            for (k, weight) in (0..n).zip(weights) {
                weighed += x[k] * weight;
            }
            [running[[i, n.min(23)]], guarded, found, weighed]
        });
        assert_holds(&Array::from_fn(q, "results", [40], results)?, &expected);
        Ok(())
    });
}

#[granum::device]
fn find(team: Team, keys: &View<u32, 1>, key: u32, first: usize, meets: bool) -> usize {
    for k in first..keys.len() {
        if meets {
            team.barrier();
        }
        if keys[k] == key {
            return k;
        }
    }
    panic!("the key is absent")
}

/// The barrier makes a GPU's team walk the loop together, although nobody reaches it.
#[test]
fn a_thread_that_leaves_a_loop_early_keeps_its_position() {
    each_device(|q| {
        let (keys, meets) = (upload(q, "keys", &table(40, |k| k as u32))?, false);
        let mut found = Array::<[u32; 2], 1>::zeros(q, "found", [4])?;
        let search = kernel!(|team: Team| {
            let key = 1 + 10 * team.rank() as u32;
            found[team.rank()] = [keys[find(team, &keys, key, 0, meets)], keys[find(team, &keys, key, 1, meets)]];
        });
        q.parallel_for("search", Teams::new(1).size(4), search)?;
        assert_holds(&found, &[[1; 2], [11; 2], [21; 2], [31; 2]]);
        Ok(())
    });
}

#[test]
fn an_index_may_be_far_from_its_variable() {
    each_device(|q| {
        let data = numbers(600, 1000);
        let a = Array::from_slice(q, "a", [20, 30], &data)?;
        let far = kernel!(|[i, j]: [isize; 2]| {
            let (near, wide) = ((i + 1000) as usize, (j + (5 << 32)) as usize);
            [a[[near, wide]], a[[near + 1, 29 - wide]], a[[(2 * (i + 1001)) as usize - 2, (j as i32 + 1) as usize]]]
        });
        let found = q.parallel_reduce("far", [-1000..-990, -(5 << 32)..29 - (5 << 32)], Sum, far)?;
        let sum = |at: fn(usize, usize) -> usize| (0..290).map(|k| data[at(k / 29, k % 29)]).sum::<u32>();
        assert_eq!(found, [sum(|i, j| 30 * i + j), sum(|i, j| 30 * i + 59 - j), sum(|i, j| 60 * i + j + 1)]);
        Ok(())
    });
}

/// NVIDIA's compiler would drop trips of these loops, or their way out, or the wrapping of their sums.
#[test]
fn a_loop_may_end_on_the_order_of_related_integers() {
    macro_rules! check {
        ($q:ident, $($ty:ty),*) => {$(
            let edges = [0, 2, 9, <$ty>::MAX - 1, <$ty>::MAX, <$ty>::MIN, <$ty>::MIN + 2, !1, !0];
            let starts = upload($q, "starts", &edges)?;
            let trips = std::hint::black_box(5 as $ty);
            let mut seen = Array::<u64, 3>::zeros($q, "seen", [edges.len(), 4, 5])?;
            let walk = kernel!(|i: usize| {
                let a = starts[i];
                for j in 0..trips {
                    let Some(x) = a.checked_add(j) else { break };
                    seen[[i, 0, j as usize]] = x as u64 ^ 77;
                }
                for j in 0..trips {
                    let x = a.wrapping_sub(j);
                    if x > a.wrapping_add(1) {
                        break;
                    }
                    seen[[i, 1, j as usize]] = x as u64 ^ 77;
                }
                for j in 0..trips {
                    let x = a.wrapping_add(j);
                    if x < a.wrapping_sub(1) {
                        break;
                    }
                    seen[[i, 2, j as usize]] = x as u64 ^ 77;
                }
                let mut x = a;
                let mut j = 0;
                while j < trips && x <= a {
                    seen[[i, 3, j as usize]] = x as u64 ^ 77;
                    x = x.wrapping_sub(3);
                    j += 1;
                }
            });
            $q.parallel_for("walk", 0..edges.len(), walk)?;
            let mut expected = Vec::new();
            for a in edges {
                let mut row = |step: $ty, stays: &dyn Fn($ty) -> bool| {
                    let walked = (0..trips).map(|j| a.wrapping_add(j.wrapping_mul(step))).take_while(|&x| stays(x));
                    expected.extend(walked.map(|x| x as u64 ^ 77).chain([0; 5]).take(5));
                };
                row(1, &|x| x >= a);
                row(!0, &|x| x <= a.wrapping_add(1));
                row(1, &|x| x >= a.wrapping_sub(1));
                row(!2, &|x| x <= a);
            }
            assert_eq!(seen.to_vec()?, expected, "{}", stringify!($ty));
        )*};
    }
    each_device(|q| {
        check!(q, u8, i16, u32, i32, u64, i64);
        Ok(())
    });
}

/// An inner loop with every kind of way out. It notes where each leads.
#[granum::device]
fn wander(mut state: u32, steps: impl Fn(usize) -> u32) -> [u32; 2] {
    let mut trace = 0;
    'outer: for round in 0..20 {
        let found = 'middle: loop {
            let mut tries = 0;
            loop {
                state = state.wrapping_mul(0x9E37_79B9).wrapping_add(steps(state as usize >> 26));
                tries += 1;
                match state >> 26 {
                    0 => return [trace, state],
                    1 => break 'outer,
                    2..5 => continue 'outer,
                    5..12 => break 'middle state,
                    _ if tries > 5 => break 'middle tries,
                    12..24 => break,
                    24..40 => continue,
                    _ => trace = mix(trace, 1),
                }
            }
            trace = mix(trace, tries);
        };
        trace = mix(trace, found ^ round);
    }
    [trace, 0]
}

#[test]
fn each_way_out_of_an_inner_loop_leads_to_its_own_place() {
    each_device(|q| {
        let steps = numbers(64, 1 << 20);
        let expected = table(100, |i| wander(i as u32, |at| steps[at]));
        let steps = upload(q, "steps", &steps)?;
        assert_holds(&Array::from_fn(q, "found", [100], kernel!(|[i]| wander(i as u32, |at| steps[at])))?, &expected);

        // With a check the loops poll, and in a team a `return` passes a barrier.
        let mut found = Array::<[u32; 2], 1>::zeros(q, "found", [100])?;
        let run = |found: &mut View<[u32; 2], 1>, shift: usize| {
            let kernel = kernel!(|team: Team| {
                let i = team.league_rank();
                let own = wander(i as u32, |at| steps[at.pow(2).isqrt() + shift]); // site: wander
                for _ in 0..2 {
                    loop {
                        if own[1] == 0 {
                            found[i] = own;
                            return;
                        } else if own[1] > 0 {
                            break;
                        }
                    }
                }
                team.barrier();
                found[i] = own;
            });
            q.parallel_for("found", Teams::new(100).size(1), kernel)
        };
        run(&mut found, 0)?;
        assert_holds(&found, &expected);
        let error = wait_for_error(q, run(&mut found, 64));
        SOURCE.assert_fault(&error, "found", "wander", "index ");
        Ok(())
    });
}
