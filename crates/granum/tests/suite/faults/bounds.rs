//! Checks may be left out only where they cannot fail. These launches lie just on either side of that line.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};

const SOURCE: Source = Source { file: file!(), text: include_str!("bounds.rs") };
const MARGIN: usize = 300;
const UNTOUCHED: u32 = 0xdead_beef;

/// Launches on `n` zeros in the middle of a larger array, and checks that the rest of that array stays as it was.
/// Returns what the launch wrote, or `None` after a fault or a race.
fn fenced(q: &Queue, n: usize, launch: impl FnOnce(&mut View<u32, 1>) -> Result<()>) -> Result<Option<Vec<u32>>> {
    let mut whole = Array::full(q, "y", [n + 2 * MARGIN], UNTOUCHED)?;
    let mut middle = whole.slice_mut(MARGIN..MARGIN + n);
    middle.fill(0)?;
    let written = match launch(&mut middle).and_then(|()| middle.to_vec()) {
        Err(error) if matches!(error.kind(), ErrorKind::Fault | ErrorKind::Race) => None,
        other => Some(other?),
    };
    assert_filled(&whole.slice(..MARGIN), UNTOUCHED);
    assert_filled(&whole.slice(MARGIN + n..), UNTOUCHED);
    Ok(written)
}

/// What storing ones at `indices` leaves in `n` zeros, or `None` if an index is out of range.
fn ones_at(n: usize, indices: impl IntoIterator<Item = i64>) -> Option<Vec<u32>> {
    let mut values = vec![0; n];
    for index in indices {
        *values.get_mut(index as usize)? = 1;
    }
    Some(values)
}

#[test]
fn a_launch_that_was_in_range_is_checked_again_when_it_goes_one_further() {
    each_device(|q| {
        let x = Array::full(q, "x", [1000], 1.0f32)?;
        let mut y = Array::<f32, 1>::zeros(q, "y", [1001])?;
        let mut copy = |x: &View<f32, 1>, n: usize, shift: usize| {
            let kernel = kernel!(|i: usize| y[i] = x[i + shift]); // site: copy
            q.parallel_for("copy", 0..n, kernel).and_then(|()| q.fence())
        };
        for (extent, n, shift) in [(1000, 1001, 0), (1000, 1000, 1), (999, 1000, 0)] {
            (0..40).try_for_each(|_| copy(&x, 1000, 0))?;
            let what = format!(r#"index {extent} is out of bounds for "x", whose extent is {extent}"#);
            SOURCE.assert_fault(&error_of(copy(&x.slice(..extent), n, shift)), "copy", "copy", &what);
        }
        Ok(())
    });
}

#[test]
fn random_affine_indices_fault_exactly_when_they_leave_the_array() {
    each_device(|q| {
        let mut random = Random::new(15);
        for _ in 0..150 {
            let (start, scale) = (random.within(-9..9), [-3, -1, 1, 2][random.below(4)]);
            let end = start + random.within(0..40);
            let (limit, form) = (random.within(start..end + 2), random.below(3));
            let indices = |shift: i64| -> Vec<i64> {
                let each = (start..end).map(|i| (i, scale * i + shift));
                match form {
                    0 => each.map(|(_, at)| at).collect(),
                    1 => each.filter(|&(i, _)| i < limit).map(|(_, at)| at).collect(),
                    _ => each.filter(|&(i, _)| i >= limit && i != end - 1).map(|(_, at)| at).collect(),
                }
            };
            // The array's two ends are each within one of the extreme indices.
            let shift = random.within(-1..2) - indices(0).into_iter().min().unwrap_or(0);
            let n = (indices(shift).into_iter().max().unwrap_or(0) + random.within(0..3)).max(0) as usize;
            let written = fenced(q, n, |y| match form {
                0 => q.parallel_for("plain", start..end, kernel!(|i| y[(scale * i + shift) as usize] = 1)),
                1 => q.parallel_for(
                    "guarded",
                    start..end,
                    kernel!(|i| {
                        if i < limit {
                            y[(shift + i * scale) as usize] = 1;
                        }
                    }),
                ),
                _ => q.parallel_for(
                    "early return",
                    start..end,
                    kernel!(|i| {
                        if i < limit || i == end - 1 {
                            return;
                        }
                        y[(scale * i + shift) as usize] = 1;
                    }),
                ),
            })?;
            let case = format!("form {form}: {scale} i + {shift} for {start}..{end}, limit {limit}, extent {n}");
            assert_eq!(written, ones_at(n, indices(shift)), "{case}");
        }
        Ok(())
    });
}

#[test]
fn chunks_cut_by_min_fault_exactly_when_they_leave_the_array() {
    each_device(|q| {
        for (n, limit) in [(100, 100), (100, 101), (112, 500), (111, 500), (0, 0), (0, 1)] {
            let by_loop = fenced(q, n, |y| {
                let kernel = kernel!(|chunk: usize| {
                    for i in 16 * chunk..(16 * chunk + 16).min(limit) {
                        y[i] = 1;
                    }
                });
                q.parallel_for("loop", 0..7, kernel)
            })?;
            let by_team = fenced(q, n, |y| {
                let kernel = kernel!(|team: Team| {
                    let first = 16 * team.league_rank();
                    team.threads(first..limit.min(first + 16)).for_each(|i| y[i] = 1);
                });
                q.parallel_for("teams", Teams::new(7), kernel)
            })?;
            let expected = ones_at(n, 0..limit.min(112) as i64);
            assert_eq!((&by_loop, &by_team), (&expected, &expected), "extent {n}, limit {limit}");
        }
        Ok(())
    });
}

#[test]
fn arithmetic_that_wraps_does_not_get_past_the_checks() {
    each_device(|q| {
        let (far, near_the_end) = (1usize << 63, usize::MAX - 3);
        let scaled = fenced(q, 10, |y| q.parallel_for("scaled", 0..3, kernel!(|i| y[i * far] = 1)))?;
        let narrowed = fenced(q, 200, |y| q.parallel_for("narrowed", 0..200, kernel!(|i| y[i as i8 as usize] = 1)))?;
        let guarded = fenced(q, 10, |y| {
            let kernel = kernel!(|i: usize| {
                if i + near_the_end < 10 {
                    y[i] = 1;
                }
            });
            q.parallel_for("guarded", 0..20, kernel)
        })?;
        let remainder =
            fenced(q, 10, |y| q.parallel_for("remainder", -1..5i32, kernel!(|i| y[(i % 10) as usize] = 1)))?;
        assert_eq!([scaled, narrowed, guarded, remainder], [None, None, None, None]);
        Ok(())
    });
}

#[granum::device]
fn mark(y: &mut View<u32, 1>, at: usize) {
    y[at] = 1;
}

#[test]
fn a_helper_called_with_a_safe_index_still_checks_one_from_data() {
    each_device(|q| {
        for last in [7, 8, -1] {
            let targets = [4, 5, 6, last];
            let target = upload(q, "target", &targets)?;
            let written = fenced(q, 8, |y| {
                let kernel = kernel!(|i: usize| {
                    mark(y, i);
                    mark(y, target[i] as usize);
                });
                q.parallel_for("helper", 0..4, kernel)
            })?;
            assert_eq!(written, ones_at(8, (0..4).chain(targets)));
        }
        Ok(())
    });
}

#[test]
fn racing_stores_leave_one_of_the_values_stored() {
    each_device(|q| {
        let n = affordable(q, 100_000, 1000);
        // A race that does not depend on data would be refused.
        let zero = upload(q, "zero", &[0usize])?;
        let launches = [
            fenced(q, 1, |y| q.parallel_for("one cell", 0..n, kernel!(|i| y[i * zero[0]] = i as u32 + 1)))?,
            fenced(q, 256, |y| {
                q.parallel_for("byte", 0..n, kernel!(|i| y[i as u8 as usize + zero[0]] = i as u32 + 1))
            })?,
        ];
        for values in launches {
            // The interpreter reports the race.
            let Some(values) = values else {
                assert!(is_check(q));
                continue;
            };
            let stored = |(at, &value): (usize, &u32)| {
                (1..=n as u32).contains(&value) && (value as usize - 1) % values.len() == at
            };
            assert!(values.iter().enumerate().all(stored), "{values:?}");
        }
        Ok(())
    });
}

#[test]
fn an_index_that_changes_under_a_race_is_used_as_it_was_checked() {
    each_device(|q| {
        let n = affordable(q, 200_000, 1000);
        let zero = upload(q, "zero", &[0usize])?;
        for _ in 0..5 {
            let mut shared = Array::full(q, "shared", [1], 1usize)?;
            let written = fenced(q, 8, |y| {
                let kernel = kernel!(|i: usize| {
                    shared[zero[0]] = [1, 8 + MARGIN / 2, 0, 7][i % 4];
                    let at = &shared[0];
                    if *at < 8 && *at != 0 {
                        y[*at] = (7 / *at) as u32;
                    }
                });
                q.parallel_for("race", 0..n, kernel)
            })?;
            match written {
                Some(y) => assert!([0, 7].contains(&y[1]) && y[7] <= 1 && y[0] == 0 && y[2..7] == [0; 5], "{y:?}"),
                None => assert!(is_check(q), "the value changed between its test and its use"),
            }
        }
        Ok(())
    });
}

#[test]
fn an_index_that_a_condition_chose_faults_exactly_when_it_leaves_the_array() {
    each_device(|q| {
        let x = Array::from_fn(q, "x", [200], kernel!(|[i]| i as u32))?;
        for (n, first, last, beyond) in [
            (200, 0, 199, 0),
            (200, 1, 199, 0),
            (200, 0, 200, 0),
            (200, 0, 199, 200),
            (199, 0, 199, 200),
            (201, 0, 199, 0),
        ] {
            let around =
                |i: usize| [if i == first { last } else { i.wrapping_sub(1) }, if i < last { i + 1 } else { beyond }];
            let sum = |i| around(i).iter().map(|&at| (at < 200).then_some(at as u32)).sum();
            let expected: Option<Vec<u32>> = (0..n).map(sum).collect();
            let written = fenced(q, n, |y| {
                let kernel = kernel!(|i: usize| {
                    let around = [if i == first { last } else { i - 1 }, if i < last { i + 1 } else { beyond }];
                    y[i] = (0..2).map(|side| x[around[side]]).sum();
                });
                q.parallel_for("ring", 0..n, kernel)
            })?;
            assert_eq!(written, expected, "{n} indices, which wrap from {first} to {last} and on to {beyond}");
        }
        Ok(())
    });
}
