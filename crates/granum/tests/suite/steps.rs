//! Policies with steps, and with dynamic scheduling.

use crate::support::*;
use granum::{Dynamic, ErrorKind, Graph, prelude::*};

#[test]
fn a_stepped_range_visits_what_its_iterator_does() {
    each_device(|q| {
        let ranges = [(-128, 127, 1), (-100, 100, 7), (-128, 127, 255), (5, 5, 1000), (9, 3, 2), (-3, 120, 41)];
        for (start, end, step) in ranges {
            let indices = (start..=end).step_by(step);
            let mut visits = Array::<u32, 1>::zeros(q, "visits", [256])?;
            q.parallel_for("visit", indices.clone(), kernel!(|i: i8| visits[i as u8 as usize] += 1))?;
            assert_holds(&visits, &table(256, |k| indices.clone().any(|i| i == k as i8).into()));
        }
        let len = affordable(q, 100_003, 3001);
        let maps = affine_maps(len);
        let list = upload(q, "maps", &maps)?;
        for step in [2, 3, 4, 5, 6, 1000] {
            let indices = (1..len).step_by(step);
            assert_eq!(
                q.parallel_reduce("sum", indices.clone(), Sum, kernel!(|i: usize| i))?,
                indices.clone().sum::<usize>()
            );
            let mut prefixes = Array::zeros(q, "prefixes", [len])?;
            let output = kernel!(|i, before| prefixes[i] = before);
            let total = q.parallel_scan("scan", indices.clone(), Compose, kernel!(|i| list[i]), output)?;
            let expected = compose_in_order(&indices.clone().map(|i| maps[i]).collect::<Vec<_>>());
            assert_eq!((prefixes.slice(indices).to_vec()?, total), expected);
        }
        Ok(())
    });
}

#[test]
fn each_axis_of_a_box_has_its_own_step_also_in_a_graph() {
    each_device(|q| {
        let mut a = Array::<usize, 2>::zeros(q, "a", [9, 40])?;
        let mut graph = Graph::new(q);
        graph.parallel_for("rows", ((1..9).step_by(3), 2..=38), kernel!(|[i, j]| a[[i, j]] += 1))?;
        graph.parallel_for("both", [(1..9).step_by(3), (2..39).step_by(1)], kernel!(|[i, j]| a[[i, j]] *= 5))?;
        // This one has the counters of those two, but not their indices.
        graph.parallel_for(
            "others",
            [(1..4).step_by(1), (2..39).step_by(1)],
            kernel!(|[i, j]| a[[i, j]] = 2 * a[[i, j]] + 2),
        )?;
        graph.run(&mut a)?;
        let expected = |i, j| {
            let first = if i % 3 == 1 { 5 } else { 0 };
            usize::from((2..39).contains(&j)) * if (1..4).contains(&i) { 2 * first + 2 } else { first }
        };
        assert_holds(&a, &table(360, |k| expected(k / 40, k % 40)));
        assert_eq!(q.parallel_reduce("inclusive", [1..=3, -1..=1], Sum, kernel!(|[i, j]: [i32; 2]| i * j * j))?, 12);
        Ok(())
    });
}

#[test]
fn a_race_is_judged_and_named_by_the_stepped_indices() {
    each_device(|q| {
        let mut x = upload(q, "x", &table(40, |k| k))?;
        let mut pull =
            |distance: usize| q.parallel_for("pull", (10..20).step_by(5), kernel!(|i| x[i] = x[i + distance]));
        pull(1)?;
        let error = error_of(pull(5));
        let text = error.to_string();
        assert!(error.kind() == ErrorKind::Race && text.contains("index 10") && text.contains("index 15"), "{text}");
        Ok(())
    });
}

#[test]
fn dynamic_chunks_visit_every_index_once() {
    each_device(|q| {
        for (len, chunk) in [(0, 1), (1, 5), (1000, 1), (1001, 64), (affordable(q, 300_000, 99), 2), (7, usize::MAX)] {
            let mut visits = Array::<u32, 2>::zeros(q, "visits", [len, 3])?;
            let policy = Dynamic::new(visits.indices()).chunk(chunk);
            q.parallel_for("visit", policy, kernel!(|at| _ = visits.atomic_add(at, 1)))?;
            assert_filled(&visits, 1);
            let evens = Dynamic::new((0..len).step_by(2));
            assert_eq!(
                q.parallel_reduce("sum", evens, Sum, kernel!(|i: usize| i))?,
                (0..len).step_by(2).sum::<usize>()
            );
            let league = Dynamic::new(Teams::new(len.min(1001)).size(2)).chunk(chunk);
            assert_eq!(q.parallel_reduce("teams", league, Sum, kernel!(|team: Team| team.rank()))?, len.min(1001));
        }
        let none = q.parallel_for("none", Dynamic::new(0..9).chunk(0), kernel!(|_: i32| {}));
        assert_invalid(&error_of(none), &["0 indices", "at least 1"]);
        Ok(())
    });
}
