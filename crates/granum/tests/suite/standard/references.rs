//! Variables that hold references, views and closures.

use super::lists;
use crate::support::*;
use granum::prelude::*;

const SOURCE: Source = Source { file: file!(), text: include_str!("references.rs") };

#[test]
fn a_variable_can_be_pointed_elsewhere() {
    agree!(lists(), |(a, m, n)| {
        let mut best = &a[0];
        let mut rest = &a[1..];
        while let [first, others @ ..] = rest {
            if first > best {
                best = first;
            }
            rest = others;
        }
        let (mut even, mut odd) = (a, [0; 7]);
        let (mut old, mut new) = (&mut even, &mut odd);
        for _ in 0..m % 4 {
            for k in 0..7 {
                new[k] = old[k] + old[(k + 1) % 7];
            }
            std::mem::swap(&mut old, &mut new);
        }
        old[0] = 99;
        let (mut x, mut y) = (1, 2);
        let mut unused = [&mut x, &mut y].into_iter();
        let mut target: Option<&mut i32> = None;
        for k in 0..n {
            if let Some(earlier) = &mut target {
                **earlier += k as i32;
            }
            if k % 3 == 1 {
                target = unused.next();
            }
        }
        if let Some(last) = target {
            *last *= 7;
        }
        drop(unused);
        let mut pair = (&a[m % 7], Some(0));
        let before = pair.0;
        let (first, _) = &mut pair;
        *first = &a[n % 7];
        if let (_, Some(ref mut count)) = pair {
            *count += 1;
        }
        (*best, even, odd, (x, y), (*before, *pair.0, pair.1))
    });
}

#[granum::device]
fn larger<'a>(x: &'a View<i32, 1>, y: &'a View<i32, 1>, i: usize) -> &'a i32 {
    if x[i] < y[i] { &y[i] } else { &x[i] }
}

#[test]
fn a_reference_to_an_element_outlives_its_statement() {
    each_device(|q| {
        let x = upload(q, "x", &[4, 1, 7, 2, 9, 3])?;
        let y = upload(q, "y", &[5, 0, 6, 8, 1, 3])?;
        let kernel = kernel!(|[i]: [usize; 1]| {
            let mut source = &x;
            let mut least = larger(&x, &y, i);
            let mut window = x.slice(..1);
            for k in 0..i {
                if source[k] < *least {
                    least = &source[k];
                    window = source.slice(k..);
                }
                source = if k % 2 == 0 { &y } else { &x };
            }
            (*least, window.len(), window[0], (0..i).map(|k| &y[k]).max().copied())
        });
        let expected = [
            (5, 1, 4, None),
            (1, 1, 4, Some(5)),
            (0, 5, 0, Some(5)),
            (0, 5, 0, Some(6)),
            (0, 5, 0, Some(8)),
            (0, 5, 0, Some(8)),
        ];
        assert_holds(&Array::from_fn(q, "least", [6], kernel)?, &expected);
        Ok(())
    });
}

#[test]
fn a_reference_to_an_element_that_is_written_may_not_cross_a_barrier() {
    each_device(|q| {
        let mut y = Array::<u32, 1>::zeros(q, "y", [4])?;
        let kernel = kernel!(|team: Team| {
            let mut tile = team.scratch::<u32, 1>([4]);
            tile[team.rank()] = team.rank() as u32;
            team.barrier();
            let total: u32 = tile.iter().sum();
            team.barrier();
            y[team.rank()] = total;
        });
        q.parallel_for("apart", Teams::new(1).size(4), kernel)?;
        assert_filled(&y, 6);
        let kernel = kernel!(|team: Team| {
            y[team.rank()] = 1;
            let first = y.iter().next().unwrap();
            for _ in 0..2 {
                assert!(*first < 99); // site: across
                team.barrier();
            }
        });
        SOURCE.assert_refusal(&error_of(q.parallel_for("across", Teams::new(1).size(4), kernel)), "across", "across");
        Ok(())
    });
}

#[test]
fn mutable_references_pass_through_iterators() {
    agree!(lists(), |(a, m, n)| {
        let mut a = a;
        let (mut x, mut y) = (1, 2);
        for target in [&mut x, &mut y].into_iter().skip(m % 2) {
            *target += n as i32;
        }
        if let Some(least) = a.iter_mut().filter(|item| **item > 0).min_by_key(|item| **item) {
            *least = 50;
        }
        *a.iter_mut().max().unwrap() += 1;
        *a.iter_mut().min().unwrap() -= 1;
        *(&mut x).max(&mut y) *= 3;
        (a, x, y)
    });
}

#[derive(granum::DeviceType)]
struct Owned(i32);

#[test]
fn a_closure_never_sees_a_later_value_of_what_it_has_taken() {
    each_device(|q| {
        macro_rules! refused {
            (|$i:ident| $($body:block)*) => {$(
                let error = error_of(q.parallel_reduce("stale", 0..4, Sum, kernel!(|$i: i32| $body)));
                assert!(error.to_string().contains("gets a new value after the closure is made"), "{error}");
            )*};
        }
        refused!(|i| {
            let mut owned = (Owned(1), 2);
            let take = || {
                let taken = owned.0;
                taken.0
            };
            owned.0 = Owned(i);
            take() + owned.0.0
        } {
            let (first, second) = ([1, 2], [i, i]);
            let mut row = &first;
            let items = (0..2).flat_map(|_| (0..2).map(|k| row[k]));
            row = &second;
            items.sum::<i32>() + row[0]
        } {
            let values = [1, 2, 3, 4];
            let mut current = &values[0];
            if i > 1 {
                current = &values[i as usize];
            }
            let read = || *current;
            let mut total = 0;
            for k in 0..i as usize {
                total += read();
                current = &values[k];
            }
            total + current
        });
        Ok(())
    });
    agree!(lists(), |(a, m, n)| {
        let mut state = (Some(1), Some(2));
        let first = |other: &Option<i32>| state.0.unwrap() + other.unwrap();
        state.1 = Some(m as i32);
        let mut row = &a[1..];
        let old = move || row[0];
        row = &a[n % 7..];
        (first(&Some(3)), old(), row[0], state)
    });
}
