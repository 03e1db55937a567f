//! Launches that are recorded and run again.

mod algorithms;
mod branches;
mod fusion;
mod loops;
mod swaps;

use crate::support::*;
use granum::{ErrorKind, Graph, Result, prelude::*};

const SOURCE: Source = Source { file: file!(), text: include_str!("mod.rs") };

fn record_addition(
    graph: &mut Graph,
    label: &str,
    to: &mut View<u32, 1>,
    from: &View<u32, 1>,
    len: usize,
) -> Result<()> {
    graph.parallel_for(label, 0..len, kernel!(|i| to[i] += from[i])) // site: addition
}

#[test]
fn a_graph_does_what_its_launches_do_on_the_data_of_each_run() {
    each_device(|q| {
        let (n, other) = (affordable(q, 70_001, 700), Queue::new(q.device())?);
        let mut expected = table(n, |i| i as u32 % 5);
        let (mut x, mut sums) = (upload(q, "x", &expected)?, Array::<u32, 1>::zeros(q, "sums", [n])?);
        let (mut most, mut total) = (Array::zeros(q, "most", [])?, Array::zeros(q, "total", [])?);
        let mut graph = Graph::new(q);
        graph.run(())?;
        {
            // The graph copies the factor, which is gone before the first run.
            let factor = Box::new(3);
            let factor: &u32 = &factor;
            graph.parallel_reduce_into("most", 0..n, Max, &mut most, kernel!(|i| x[i]))?;
            let output = kernel!(|i: usize, before: u32| sums[i] = before);
            graph.parallel_scan_into("sums", 0..n, Sum, &mut total, kernel!(|i| x[i]), output)?;
            graph.parallel_for("mix", 0..n, kernel!(|i| x[i] = (*factor * sums[i] + most[[]] + total[[]]) % 101))?;
        }
        assert_holds(&x, &expected);
        for round in 0..4 {
            graph.run((&mut x, (&mut sums, &mut most), &mut total))?;
            let (greatest, all, mut before) = (*expected.iter().max().unwrap(), expected.iter().sum::<u32>(), 0);
            expected.iter_mut().for_each(|x| (*x, before) = ((3 * before + greatest + all) % 101, before + *x));
            match round {
                0 => increment(&other, &mut x).map(|()| expected.iter_mut().for_each(|x| *x += 1))?,
                1 => (x.host_mut()?[1], expected[1]) = (77, 77),
                // This needs more of the queue's memory for partial results.
                _ => assert_eq!(q.parallel_reduce("wide", 0..n, Sum, kernel!(|_| [1; 5]))?, [n; 5]),
            }
        }
        assert_holds(&x, &expected);
        Ok(())
    });
}

#[test]
fn a_run_needs_the_borrows_of_its_arrays() {
    each_device(|q| {
        let mut to = upload(q, "to", &[0; 4])?;
        let from = upload(q, "from", &[1; 4])?;
        let mut graph = Graph::new(q);
        record_addition(&mut graph, "add", &mut to, &from, 4)?;
        assert_invalid(&error_of(graph.run(&mut to)), &["reads \"from\"; pass a `&` to it"]);
        assert_invalid(&error_of(graph.run((&to, &from))), &["writes \"to\"; pass a `&mut` to it"]);
        let far = upload(&elsewhere(q)?, "far", &[1; 4])?;
        assert_invalid(&error_of(record_addition(&mut graph, "far", &mut to, &far, 4)), &["\"far\" is on"]);
        assert_invalid(&error_of(record_addition(&mut graph, "host", &mut to, &from.host()?, 4)), &["host's copy"]);
        graph.run((&mut to, &from))?;
        assert_filled(&to, 1);

        // The new array is likely to get the old one's addresses.
        drop(from);
        let again = upload(q, "from", &[1; 4])?;
        assert_invalid(&error_of(graph.run((&mut to, &again, &far))), &["record the graph again"]);
        assert_filled(&to, 1);
        Ok(())
    });
}

#[test]
fn a_view_stands_for_its_array_only_if_it_is_all_of_that() {
    each_device(|q| {
        let mut to = upload(q, "to", &[0; 4])?;
        let from = upload(q, "from", &[1; 4])?;
        let mut graph = Graph::new(q);
        record_addition(&mut graph, "add", &mut to, &from, 4)?;
        let mut run = |to: &mut View<u32, 1>, from: &View<u32, 1>| graph.run((to, from));
        run(&mut to, &from)?;
        run(&mut to.slice_mut(..), &from)?;
        assert_invalid(&error_of(run(&mut to.slice_mut(1..), &from)), &["not all of \"to\"", "pass the array"]);
        assert_invalid(&error_of(run(&mut to, &from.slice((0..4).rev()))), &["not all of \"from\""]);
        assert_invalid(&error_of(run(&mut to, &from.host()?)), &["not all of \"from\" on its device"]);
        assert_filled(&to, 2);
        Ok(())
    });
}

#[test]
fn a_graph_may_move_to_another_thread() {
    each_device(|q| {
        let (mut x, ones, mut graph) = (upload(q, "x", &[0; 4])?, upload(q, "ones", &[1; 4])?, Graph::new(q));
        record_addition(&mut graph, "add", &mut x, &ones, 4)?;
        graph.run((&mut x, &ones))?;
        let x = std::thread::spawn(move || graph.run((&mut x, &ones)).map(|()| x)).join().unwrap()?;
        assert_filled(&x, 2);
        Ok(())
    });
}

#[test]
fn each_fault_in_a_graph_is_named_and_skips_what_follows() {
    each_device(|q| {
        let (ones, mut graph) = (upload(q, "ones", &[1; 5])?, Graph::new(q));
        let [mut before, mut short, mut after] =
            [upload(q, "before", &[0; 4])?, upload(q, "short", &[0; 4])?, upload(q, "after", &[0; 4])?];
        record_addition(&mut graph, "first", &mut before, &ones, 4)?;
        record_addition(&mut graph, "second", &mut short, &ones, 5)?;
        record_addition(&mut graph, "third", &mut after, &ones, 4)?;
        for round in 1..3 {
            let mut run = || graph.run((&ones, &mut before, &mut short, &mut after));
            let error = wait_for_error(q, run().and_then(|()| run()));
            SOURCE.assert_fault(&error, "second", "addition", "index 4 is out of bounds for \"short\"");
            q.salvage((&before, &short, &after));
            assert_filled(&before, round);
            assert_filled(&after, 0);
        }
        let outcome = overrun(q, &mut short).and_then(|()| graph.run((&ones, &mut before, &mut short, &mut after)));
        let error = wait_for_error(q, outcome);
        assert!(error.kind() == ErrorKind::Fault && error.to_string().contains("\"overrun\""), "{error}");
        q.salvage(&before);
        assert_filled(&before, 2);
        Ok(())
    });
}

#[test]
fn a_long_scan_in_a_graph_runs_again_after_its_own_fault() {
    each_device(|q| {
        let (n, mut graph) = (long_scan(q), Graph::new(q));
        let (ones, mut at) = (upload(q, "ones", &[1usize])?, Array::<u8, 1>::zeros(q, "at", [n])?);
        let (mut before, mut total) = (Array::zeros(q, "before", [n])?, Array::zeros(q, "total", [])?);
        let value = kernel!(|i: usize| ones[at[i] as usize]); // site: scan
        graph.parallel_scan_into("scan", 0..n, Sum, &mut total, value, kernel!(|i, sum| before[i] = sum))?;
        for bad in [1, 0] {
            at.slice_mut(n / 2..).fill(bad)?;
            let runs = (0..3).try_for_each(|_| graph.run((&ones, &at, &mut before, &mut total)));
            if bad == 1 {
                SOURCE.assert_fault(&wait_for_error(q, runs), "scan", "scan", "index 1 is out of bounds");
            } else {
                assert_eq!(runs.and_then(|()| total.get())?, n);
            }
        }
        assert_holds(&before, &table(n, |i| i));
        Ok(())
    });
}

#[test]
fn a_graph_may_print_and_may_be_dropped_while_it_runs() -> Result<()> {
    if child_argument().is_some() {
        let q = Queue::auto()?;
        let (mut x, ones, mut graph) = (upload(&q, "x", &[0; 4])?, upload(&q, "ones", &[1; 4])?, Graph::new(&q));
        record_addition(&mut graph, "add", &mut x, &ones, 4)?;
        graph.run((&mut x, &ones))?;
        let (_outer, inner, _last) = (granum::region("outer"), granum::region("over"), granum::region("last"));
        drop(inner);
        graph.parallel_for("print", 0..1, kernel!(|i| println!("> {}", x[i])))?;
        return (0..2).try_for_each(|_| graph.run((&mut x, &ones)));
    }
    each_device(|q| {
        let child = Child::new("graphs::a_graph_may_print_and_may_be_dropped_while_it_runs", q);
        let output = child.env("GRANUM_EXPLAIN", "1").run();
        assert_eq!(output.lines(">"), ["> 2", "> 3"]);
        assert!(output.stderr.contains(r#"granum: "outer" > "last" > "print" on"#), "{}", output.stderr);
        Ok(())
    });
    Ok(())
}
