//! What a tape refuses, because a derivative would be wrong.

use super::Line;
use crate::support::{Source, assert_holds, assert_invalid, each_device, error_of, upload, wait_for_error};
use granum::{Error, ErrorKind, Result, Tape, prelude::*};

const SOURCE: Source = Source { file: file!(), text: include_str!("refusals.rs") };

#[track_caller]
fn assert_refused(error: &Error, phrases: &[&str]) {
    let has_all = phrases.iter().all(|phrase| error.to_string().contains(phrase));
    assert!(error.kind() == ErrorKind::Unsupported && has_all, "{error:?} should be a refusal, with {phrases:?}");
}

#[test]
fn what_has_no_derivative_is_an_error_with_its_line() {
    type Step = fn(&mut Tape, &mut Line, &Line) -> Result<()>;
    let steps: [(&str, Step); 5] = [
        ("bits", |tape, y, x| {
            tape.parallel_for("step", 0..3, kernel!(|i| y[i] = f64::from_bits(x[i].to_bits() ^ 1))) // site: bits
        }),
        ("maximum", |tape, y, x| {
            tape.parallel_for("step", 0..3, kernel!(|i| _ = y.atomic_max(0, x[i]))) // site: maximum
        }),
        ("append", |tape, y, x| {
            let mut len = Array::<usize, 1>::zeros(tape.queue(), "len", [1])?;
            tape.parallel_for("step", 0..3, kernel!(|i| y[len.atomic_add(0, 1)] = x[i])) // site: append
        }),
        ("scatter", |tape, y, x| {
            let mut largest = Scatter::new(y, Max);
            tape.parallel_for("step", 0..3, kernel!(|i| largest.add(0, x[i]))) // site: scatter
        }),
        ("option", |tape, y, x| {
            let mut found = Array::<Option<f64>, 1>::zeros(tape.queue(), "found", [3])?;
            tape.parallel_for("find", 0..3, kernel!(|i| found[i] = Some(x[i])))?;
            tape.parallel_for("step", 0..3, kernel!(|i| y[i] = found[i].unwrap_or(0.0))) // site: option
        }),
    ];
    each_device(|q| {
        for (site, step) in steps {
            let x = upload(q, "x", &[1.0, 2.0, 3.0])?;
            let mut y = Line::zeros(q, "y", [3])?;
            let mut tape = Tape::new(q);
            step(&mut tape, &mut y, &x)?;
            let phrases = ["\"step\" cannot be differentiated", &SOURCE.locate(site)];
            assert_refused(&error_of(tape.backward_from(&y, &x)?.of(&x)), &phrases);
            assert_refused(&error_of(tape.forward(&x, &x)?.of(&y)), &phrases);
            // It does no harm to a result that does not depend on it.
            tape.parallel_reduce("loss", 0..3, Sum, kernel!(|i| x[i] * x[i]))?;
            assert_holds(&tape.backward()?.of(&x)?, &[2.0, 4.0, 6.0]);
        }
        Ok(())
    });
}

#[test]
fn a_change_behind_the_back_of_the_tape_is_an_error() {
    type Change = fn(&Queue, &mut Line) -> Result<()>;
    let changes: [Change; 7] = [
        |q, x| q.parallel_for("outside", 0..3, kernel!(|i| x[i] = 0.0)),
        |q, x| q.fused(|q| q.parallel_for("outside", 0..3, kernel!(|i| x[i] = 0.0))),
        |_, x| x.fill(0.0),
        |_, x| x.copy_from_slice(&[0.0; 3]),
        |_, x| x.copy_within(0..2, 1..3),
        |_, x| x.host_mut().map(|mut x| x[1] = 0.0),
        |q, x| q.sort(x),
    ];
    each_device(|q| {
        for change in changes {
            let mut x = upload(q, "x", &[3.0, 2.0, 1.0])?;
            let mut tape = Tape::new(q);
            let loss = |tape: &mut Tape, x: &Line| tape.parallel_reduce("loss", 0..3, Sum, kernel!(|i| x[i] * x[i]));
            loss(&mut tape, &x)?;
            assert_eq!(x.host()?[0], 3.0);
            assert_holds(&tape.backward()?.of(&x)?, &[6.0, 4.0, 2.0]);
            change(q, &mut x)?;
            assert_invalid(&error_of(tape.backward()?.of(&x)), &["\"x\" has been changed outside the tape"]);
            assert_invalid(&error_of(loss(&mut tape, &x)), &["\"x\" has been changed outside the tape"]);
        }
        Ok(())
    });
}

#[test]
fn a_total_that_returns_through_the_host_is_refused() {
    each_device(|q| {
        let x = upload(q, "x", &[3.0f64, 4.0])?;
        let mut tape = Tape::new(q);
        let norm = tape.parallel_reduce("norm", 0..2, Sum, kernel!(|i| x[i] * x[i]))?.sqrt();
        tape.parallel_reduce("loss", 0..2, Sum, kernel!(|i| x[i] / norm))?;
        assert_refused(
            &error_of(tape.backward()?.of(&x)),
            &["\"loss\" at", "captures the number 5", "\"norm\"", "parallel_reduce_into"],
        );
        Ok(())
    });
}

#[test]
fn bad_questions_are_errors_that_name_the_remedy() {
    each_device(|q| {
        let x = upload(q, "x", &[3.0, 4.0])?;
        let other = upload(q, "other", &[1.0; 3])?;
        let counts = upload(q, "counts", &[1u32, 2])?;
        let (watched, unwatched, unused) = (2.0, 3.0, 5.0);
        let mut tape = Tape::new(q);
        tape.watch(&watched)?;
        tape.watch(&unused)?;
        assert_invalid(&error_of(tape.backward()), &["no reduction"]);
        let copy = watched;
        let loss = kernel!(|i| x[i] * watched * copy * unwatched * f64::from(counts[i]));
        tape.parallel_reduce("loss", 0..2, Sum, loss)?;
        let gradients = tape.backward()?;
        assert_invalid(&error_of(gradients.of(&other)), &["has not seen \"other\""]);
        assert_invalid(&error_of(gradients.of(&counts)), &["\"counts\"", "`u32`"]);
        assert_invalid(&error_of(gradients.of(&watched)), &["\"loss\" at", "captures the same value"]);
        assert_invalid(&error_of(gradients.of(&unwatched)), &["call `watch`"]);
        assert_invalid(&error_of(gradients.of(&unused)), &["no kernel on the tape captures"]);
        assert_invalid(&error_of(tape.forward(&x, &other)), &["[2]", "[3]"]);
        assert_invalid(&error_of(tape.watch(&unwatched)), &["already captured 3"]);
        tape.parallel_reduce("pair", 0..2, Sum, kernel!(|i| [x[i], x[i]]))?;
        assert_invalid(&error_of(tape.backward()), &["\"pair\" has 2 floats"]);

        let fault = tape.parallel_reduce("overrun", 0..3, Sum, kernel!(|i| x[i]));
        assert_eq!(wait_for_error(q, fault).kind(), ErrorKind::Fault);
        assert_invalid(&error_of(tape.forward(&x, &x)?.of(&x)), &["a step of the tape has failed", "\"overrun\""]);
        Ok(())
    });
}

#[test]
fn a_slice_hides_neither_a_total_nor_a_watched_number() {
    each_device(|q| {
        let x = upload(q, "x", &[3.0f64, 4.0])?;
        let parameters = Vec::from([2.0f64, 7.0]);
        let first = &parameters[0];
        let mut tape = Tape::new(q);
        tape.watch(first)?;
        let totals = Vec::from([tape.parallel_reduce("sum", 0..2, Sum, kernel!(|i| x[i] * *first))?]);
        tape.parallel_reduce("loss", 0..2, Sum, kernel!(|i| x[i] * parameters[i] / totals[0]))?;
        assert_refused(&error_of(tape.backward()?.of(&x)), &["captures a slice", "\"sum\""]);
        assert_invalid(&error_of(tape.backward()?.of(first)), &["the same value in a slice"]);
        Ok(())
    });
}
