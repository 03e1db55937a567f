//! Each kind of fault, and its message.

use crate::support::*;
use granum::prelude::*;

const SOURCE: Source = Source { file: file!(), text: include_str!("kinds.rs") };

#[granum::device]
fn element(values: &View<i32, 1>, at: usize) -> i32 {
    values[at] // site: helper
}

#[test]
fn a_bad_index_names_the_array_the_index_and_the_extent() {
    let rank_one = r#"index 10 is out of bounds for "x", whose extent is 10"#;
    let cases = [
        ("load", rank_one),
        ("unused load", rank_one),
        ("helper", rank_one),
        ("wide", r#"index 4294967297 is out of bounds for "x", whose extent is 10"#),
        ("negative", r#"index 18446744073709551615 is out of bounds for "x", whose extent is 10"#),
        ("store", r#"index [3, 9] is out of bounds for "a", whose shape is [4, 5]"#),
        ("inside the allocation", r#"index [0, 5] is out of bounds for "a", whose shape is [4, 5]"#),
        ("atomic", r#"index [4, 0] is out of bounds for "a", whose shape is [4, 5]"#),
        ("slice", r#"index 3 is out of bounds for "x", whose extent is 3"#),
        ("slicing", r#"range 2..11 is out of bounds for axis 0 of "x", whose extent is 10"#),
        ("empty", r#"index 0 is out of bounds for "none", whose extent is 0"#),
        ("scatter", r#"index 10 is out of bounds for "bins", whose extent is 4"#),
    ];
    each_device(|q| {
        let (x, none) = (Array::full(q, "x", [10], 1)?, Array::<i32, 1>::zeros(q, "none", [0])?);
        let (mut a, mut bins) = (Array::<i32, 2>::zeros(q, "a", [4, 5])?, Array::<i32, 1>::zeros(q, "bins", [4])?);
        let mut sums = Scatter::new(&mut bins, Sum);
        for (mistake, (site, what)) in cases.into_iter().enumerate() {
            let kernel = kernel!(|i: usize| {
                if i != 10 {
                    return;
                }
                let mut value = 0;
                match mistake {
                    0 => value = x[i], // site: load
                    1 => {
                        let _unused = x[i]; // site: unused load
                    }
                    2 => value = element(&x, i),
                    3 => value = x[(1 << 32) + i - 9],        // site: wide
                    4 => value = x[(9 - i as i32) as usize],  // site: negative
                    5 => a[[3, i - 1]] = 1,                   // site: store
                    6 => a[[0, i / 2]] += 1,                  // site: inside the allocation
                    7 => value = a.atomic_add([i - 6, 0], 1), // site: atomic
                    8 => value = x.slice(2..5)[i - 7],        // site: slice
                    9 => value = x.slice(2..i + 1)[0],        // site: slicing
                    10 => value = none[i - 10],               // site: empty
                    _ => sums.add(i, 1),                      // site: scatter
                }
                a[[0, 0]] = value;
            });
            let error = wait_for_error(q, q.parallel_for("index", 0..300, kernel));
            SOURCE.assert_fault(&error, "index", site, what);
        }
        Ok(())
    });
}

#[test]
fn arithmetic_that_panics_in_rust_is_a_fault_in_every_build() {
    let cases = [
        ("divide", "attempt to divide by zero"),
        ("remainder", "attempt to calculate the remainder with a divisor of zero"),
        ("quotient overflow", "attempt to divide with overflow"),
        ("remainder overflow", "attempt to calculate the remainder with overflow"),
        ("byte overflow", "attempt to divide with overflow"),
        ("euclid", "zero"),
        ("logarithm", "argument of integer logarithm must be positive"),
        ("clamp", "min"),
        ("step", "step"),
    ];
    each_device(|q| {
        for (mistake, (site, what)) in cases.into_iter().enumerate() {
            let kernel = kernel!(|i: i32| {
                // Zero at one index, and positive at the others.
                let k = (i - 77).abs();
                let minus_one = 2 * k - 1;
                match mistake {
                    0 => 100 / k,                                   // site: divide
                    1 => (7 % k as u64) as i32,                     // site: remainder
                    2 => i32::MIN / minus_one,                      // site: quotient overflow
                    3 => (i64::MIN % minus_one as i64) as i32,      // site: remainder overflow
                    4 => (i8::MIN / minus_one.min(9) as i8) as i32, // site: byte overflow
                    5 => i.rem_euclid(k),                           // site: euclid
                    6 => k.ilog2() as i32,                          // site: logarithm
                    7 => i.clamp(1, k),                             // site: clamp
                    _ => (0..9).step_by(k as usize).sum::<i32>(),   // site: step
                }
            });
            SOURCE.assert_fault(&error_of(q.parallel_reduce("divide", 0..200, Max, kernel)), "divide", site, what);
        }
        Ok(())
    });
}

#[test]
fn assertions_and_panics_carry_rusts_message() {
    let cases = [
        ("assert", "assertion failed: i != 41"),
        ("message", "41 is more than 2.50"),
        ("equal", "assertion `left == right` failed\n  left: 1\n right: 0"),
        ("unequal", "assertion `left != right` failed: at 41"),
        ("panic", "100% wrong at 41"),
        ("unreachable", "internal error: entered unreachable code"),
        ("unwrap", "called `Option::unwrap()` on a `None` value"),
        ("local load", "index out of bounds: the len is 3 but the index is 41"),
        ("local store", "index out of bounds: the len is 3 but the index is 41"),
        ("field", "index out of bounds: the len is 2 but the index is 41"),
        ("debug", "assertion failed: i < 41"),
    ];
    each_device(|q| {
        let mut pairs = Array::<[usize; 2], 1>::zeros(q, "pairs", [42])?;
        for (mistake, (site, what)) in cases.into_iter().enumerate() {
            let kernel = kernel!(|i: usize| {
                let (mut local, at) = ([1, 2, 3], i / 41 * 41);
                match mistake {
                    0 => assert!(i != 41),                               // site: assert
                    1 => assert!(i < 41, "{i} is more than {:.2}", 2.5), // site: message
                    2 => assert_eq!(i / 41, 0),                          // site: equal
                    3 => assert_ne!(i, 41, "at {}", i),                  // site: unequal
                    4 if i == 41 => panic!("100% wrong at {i}"),         // site: panic
                    5 if i == 41 => unreachable!(),                      // site: unreachable
                    6 => local[0] = 40usize.checked_sub(i).unwrap(),     // site: unwrap
                    7 => local[0] = local[at],                           // site: local load
                    8 => local[at] = 5,                                  // site: local store
                    9 => pairs[i][at] = 5,                               // site: field
                    10 => debug_assert!(i < 41),                         // site: debug
                    _ => {}
                }
                pairs[i][1] = local[0];
            });
            let launch = q.parallel_for("panic", 0..42, kernel);
            if site == "debug" && !cfg!(debug_assertions) {
                launch?;
            } else {
                SOURCE.assert_fault(&wait_for_error(q, launch), "panic", site, what);
            }
        }
        Ok(())
    });
}
