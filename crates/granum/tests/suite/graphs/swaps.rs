//! A graph follows arrays that change places between its runs.

use super::record_addition;
use crate::support::*;
use granum::{Graph, OffsetArray, Result, prelude::*};
use std::mem::swap;

fn record_step(graph: &mut Graph, new: &mut View<u32, 1>, old: &View<u32, 1>) -> Result<()> {
    graph.parallel_for("step", 0..2, kernel!(|i| new[i] = old[i] + 1))
}

fn stepping(q: &Queue) -> Result<(Graph, Array<u32, 1>, Array<u32, 1>)> {
    let old = upload(q, "a", &[0; 2])?;
    let mut new = upload(q, "b", &[100; 2])?;
    let mut graph = Graph::new(q);
    record_step(&mut graph, &mut new, &old).map(|()| (graph, old, new))
}

#[test]
fn ten_steps_with_swaps_are_ten() {
    each_device(|q| {
        let (mut graph, mut old, mut new) = stepping(q)?;
        for _ in 0..10 {
            graph.run((&mut old, &mut new))?;
            swap(&mut old, &mut new);
        }
        assert_filled(&old, 10);

        // Another call follows the variables, in whatever order it lists them.
        graph.run((&mut new, &old))?;
        assert_filled(&new, 11);

        let (mut from, mut to) = (&mut old, &mut new);
        for _ in 0..5 {
            graph.run((&mut *from, &mut *to))?;
            swap(&mut from, &mut to);
        }
        assert_filled(from, 15);
        Ok(())
    });
}

#[test]
fn a_swap_before_the_first_run_counts_and_swaps_within_the_recording_do_not() {
    each_device(|q| {
        let mut old = upload(q, "a", &[100, 100, 7])?;
        let mut new = upload(q, "b", &[0, 0, 7])?;
        let mut graph = Graph::new(q);
        record_step(&mut graph, &mut new.slice_mut(..2), &old)?;
        for _ in 0..3 {
            swap(&mut old, &mut new);
            graph.run((&old, &mut new))?;
        }
        assert_holds(&new, &[3, 3, 7]);

        let mut three_steps = Graph::new(q);
        for _ in 0..3 {
            swap(&mut old, &mut new);
            record_step(&mut three_steps, &mut new, &old)?;
        }
        three_steps.run((&mut old, &mut new))?;
        assert_holds(&new, &[6, 6, 7]);
        Ok(())
    });
}

#[test]
fn a_launch_that_is_recorded_after_a_swap_follows_its_variables() {
    each_device(|q| {
        let (mut graph, mut old, mut new) = stepping(q)?;
        graph.run((&mut old, &mut new))?;
        swap(&mut old, &mut new);
        record_addition(&mut graph, "add", &mut new, &old, 2)?;
        for _ in 0..2 {
            graph.run((&mut old, &mut new))?;
            swap(&mut old, &mut new);
        }
        assert_filled(&old, 7);
        Ok(())
    });
}

#[test]
fn slices_reductions_and_scatters_follow_a_rotation_and_new_arrays() {
    each_device(|q| {
        let mut expected = [[0u32, 1, 2, 3], [4, 5, 6, 7], [9; 4]];
        let mut levels = [upload(q, "a", &expected[0])?, upload(q, "b", &expected[1])?, upload(q, "c", &expected[2])?];
        let mut sum = Array::zeros(q, "sum", [])?;
        let mut graph = Graph::new(q);
        let [before, now, next] = &mut levels;
        record_step(&mut graph, &mut next.slice_mut(1..3), &before.slice(2..))?;
        graph.parallel_reduce_into("sum", 0..4, Sum, &mut sum, kernel!(|i| now[i]))?;
        let mut bins = Scatter::new(next, Sum);
        graph.parallel_for("scatter", 0..4, kernel!(|i| bins.add(i / 2, now[i] % 5 + sum[[]] % 3)))?;

        // There are more combinations of arrays than a graph keeps.
        for round in 0..60 {
            let [before, now, next] = &mut levels;
            graph.run((&*before, &*now, next, &mut sum))?;
            let [before, now, next] = &mut expected;
            let total: u32 = now.iter().sum();
            (1..3).for_each(|i| next[i] = before[i + 1] + 1);
            (0..4).for_each(|i| next[i / 2] += now[i] % 5 + total % 3);
            if round % 7 == 0 {
                assert_eq!(std::mem::replace(&mut sum, Array::zeros(q, "another sum", [])?).get()?, total);
            }
            levels.rotate_left(1);
            expected.rotate_left(1);
        }
        levels.iter().zip(expected).for_each(|(level, expected)| assert_holds(level, &expected));
        Ok(())
    });
}

#[test]
fn structures_of_arrays_and_containers_follow_a_swap() {
    #[derive(Clone, Copy, Debug, PartialEq, Element, Row)]
    struct Point(u8, [f64; 2]);

    each_device(|q| {
        let mut old = Soa::<Point, u32>::zeros(q, "old", 3)?;
        let mut new = Soa::<Point, u32>::zeros(q, "new", 3)?;
        let field = |start: isize| OffsetArray::new(Array::<u32, 1>::zeros(q, "field", [3])?, [start]);
        let mut fields = [field(-1)?, field(-1)?];
        let mut graph = Graph::new(q);
        let [u, v] = &mut fields;
        let step = kernel!(|i: usize| {
            let Point(count, [a, b]) = old.get(i);
            new.set(i, Point(count + 1, [b, a + 2.0]));
            v[i as isize - 1] = u[i as isize - 1] + 3;
            if i == 0 {
                *new.scalars_mut() = old.scalars() + 5;
            }
        });
        graph.parallel_for("step", 0..3, step)?;
        let mut run = |[u, v]: &mut [OffsetArray<u32, 1>; 2]| {
            graph.run((&old, &mut new, &*u, v)).map(|()| swap(&mut old, &mut new))
        };
        for _ in 0..5 {
            run(&mut fields)?;
            fields.swap(0, 1);
        }
        assert_filled(fields[0].array(), 15);
        fields[0] = field(0)?;
        assert_invalid(&error_of(run(&mut fields)), &["first indices, capacity or shapes are [0], not [-1]"]);
        assert_eq!(old.to_vec()?, [Point(5, [4.0, 6.0]); 3]);
        assert_eq!(old.host()?.scalars(), 25);
        Ok(())
    });
}

#[test]
fn an_array_that_cannot_serve_is_an_error_that_says_why_and_nothing_runs() {
    each_device(|q| {
        let from = Array::full(q, "from", row_major([2, 3]), 1u8)?;
        let mut to = Array::zeros(q, "to", [2, 3])?;
        let mut graph = Graph::new(q);
        graph.parallel_for("add", [0..2, 0..3], kernel!(|at| to[at] += from[at]))?;
        let mut run = |from: &Array<u8, 2>| graph.run((&mut to, from));
        run(&from)?;
        let unfit = [
            (Array::zeros(q, "other", row_major([1, 3]))?, "its shape is [1, 3], not [2, 3]"),
            (Array::zeros(q, "other", column_major([2, 3]))?, "it is column-major, not row-major"),
            (Array::zeros(&elsewhere(q)?, "other", row_major([2, 3]))?, "\"other\" is on"),
        ];
        for (other, why) in unfit {
            assert_invalid(&error_of(run(&other)), &["\"other\" cannot take the place that \"from\" had", why]);
        }
        run(&from)?;
        let signed = Array::<i8, 2>::zeros(q, "signed", row_major([2, 3]))?;
        assert_invalid(&error_of(graph.run((&mut to, &signed))), &["reads \"from\""]);
        assert_filled(&to, 2);
        Ok(())
    });
}

#[test]
fn one_recorded_array_cannot_become_two() {
    each_device(|q| {
        let (mut graph, old, mut new) = stepping(q)?;
        let other = upload(q, "other", &[7_u32; 2])?;
        graph.run((&old, &old, &mut new))?;
        assert_invalid(&error_of(graph.run((&old, &other, &mut new))), &["\"a\" and \"other\"", "two arrays"]);
        Ok(())
    });
}

#[test]
fn another_order_in_another_call_is_refused_if_it_could_mean_a_swap() {
    each_device(|q| {
        let (mut graph, mut old, mut new) = stepping(q)?;
        graph.run((&mut old, &mut new))?;
        assert_invalid(&error_of(graph.run((&mut new, &mut old))), &["another order", "std::mem::swap"]);

        // Here the borrows leave one meaning.
        graph.run((&old, &mut new))?;
        graph.run((&new, &mut old))?;
        assert_filled(&old, 2);
        Ok(())
    });
}

#[test]
fn a_fault_names_the_array_that_was_swapped_in() {
    each_device(|q| {
        let ones = upload(q, "ones", &[1; 5])?;
        let mut short = upload(q, "first", &[0; 4])?;
        let mut graph = Graph::new(q);
        record_addition(&mut graph, "add", &mut short, &ones, 5)?;
        for label in ["second", "third"] {
            short = upload(q, label, &[0; 4])?;
            let error = wait_for_error(q, graph.run((&mut short, &ones)));
            assert!(error.to_string().contains(&format!("out of bounds for {label:?}")), "{error}");
        }
        Ok(())
    });
}
