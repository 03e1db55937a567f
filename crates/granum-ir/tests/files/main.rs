//! File tests: IR in, the name of a pass, IR out. Each `*.ir` file in this folder or below it has cases like this:
//!
//! ```text
//! test NAME option=value flag
//! ; What the case shows.
//! THE INPUT
//! expect
//! THE OUTPUT
//! ```
//!
//! `GRANUM_BLESS=1 cargo test -p granum-ir --test files` rewrites the outputs. Read the difference before you commit it.

mod case;
mod derivative;
mod harness;
mod legalise;
mod vectorise;
mod verifier;

use case::{Case, Outcome};
use granum_ir::ir::Role;
use granum_ir::legalise::{
    atomic, dead_code, functions, offset, parameters, postpone, report, residue, roots, table, widen,
};
use granum_ir::vectorise::pass::{close::close, dead::remove_dead, scalars::split_arrays};
use granum_ir::vectorise::pass::{simplify::simplify, sink::sink_stores, untangle::untangle};

/// Turns the input of a case into its output.
type Pass = fn(&Case) -> Outcome;

const PASSES: &[(&str, Pass)] = &[
    ("kernel", |case| case.on_kernel(|kernel| kernel)),
    ("program", |case| case.on_program(|program| program)),
    ("reject", verifier::reject),
    ("derivative", derivative::passes),
    ("legalise", legalise::whole),
    ("distribute", legalise::distribute),
    ("postpone", |case| {
        let shared = case.list("shared")?;
        case.on_program(|program| postpone::stores(program, &|word| !shared.contains(&word)))
    }),
    ("geometry", legalise::geometry),
    ("offset", |case| case.on_program(|program| offset::expand(program, case.flag("narrow")))),
    ("roots", |case| case.on_program(roots::fuse)),
    ("functions", |case| case.on_program(functions::expand)),
    ("table", |case| case.on_program(table::look_up)),
    ("residue", |case| case.on_program(residue::compensate)),
    ("atomic", |case| case.on_program(|program| atomic::emulate(program, !case.flag("no_float_atomics")))),
    ("report", |case| case.on_program(report::expand)),
    ("widen", |case| {
        let alignment = case.option("alignment")?.unwrap_or(16);
        case.on_program(|program| widen::widen(program, &|_| alignment))
    }),
    ("dead_code", |case| case.on_program(dead_code::remove)),
    ("parameters", |case| case.on_program(|program| parameters::list(program, |_| Role::Shared))),
    ("vectorise", vectorise::whole),
    ("schedule", vectorise::schedule),
    ("reject_routine", vectorise::reject),
    ("untangle", |case| vectorise::on_routine(case, |b, body| close(b, untangle(body)))),
    ("close", |case| vectorise::on_routine(case, close)),
    ("simplify", |case| vectorise::on_routine(case, |b, body| simplify(b, &body, !case.flag("rolled")))),
    ("dead", |case| vectorise::on_routine(case, |_, body| remove_dead(body, &|_| false))),
    ("scalars", |case| vectorise::on_routine(case, split_arrays)),
    ("sink", |case| vectorise::on_routine(case, |b, body| sink_stores(b, simplify(b, &body, false)))),
    ("expand", vectorise::expand),
    ("choose", vectorise::choose),
];

#[test]
fn every_case_gives_its_expected_output() {
    harness::run_folder(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files").as_ref(), PASSES);
}
