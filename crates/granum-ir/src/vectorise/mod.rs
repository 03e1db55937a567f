//! Vectorising: turns a [`Kernel`] into the [`Routine`] that a thread of the CPU runs, and that into LLVM's IR.
//!
//! ```text
//! Kernel --schedule--> loops and addresses --passes--> --choose--> loops with lanes --llvm--> text
//! ```
//!
//! A *lane* is one trip of a parallel loop, of which a vector holds several. Lanes run the same statements under a
//! *mask*, as in ISPC. An inactive lane neither faults nor has effects, and what could do harm runs only if some lane is active.

mod access;
pub mod choose;
mod cost;
pub mod frame;
pub mod grouping;
pub mod llvm;
pub mod machine;
pub mod obstacle;
pub mod pass;
pub mod report;
pub mod routine;
pub mod schedule;
mod shape;
mod text;
pub mod variant;
pub mod verify;
mod width;

use crate::ir::verify::after;
use crate::ir::{Body, Builder, Kernel};
use choose::{Choice, choose};
use machine::Machine;
use pass::{close::close, dead::remove_dead, expand::Expander, scalars::split_arrays};
use pass::{offer::offer_loops, simplify::simplify, sink::sink_stores, untangle::untangle};
use routine::{Op, Routine};
use variant::Variant;

/// Also tells what has become of each of the kernel's parallel loops.
pub fn vectorise(kernel: &Kernel, variant: &Variant, machine: Machine) -> (Routine, Vec<Choice>) {
    let b = &Builder::default();
    let body = schedule::schedule(b, kernel, variant);
    run_passes(b, Routine { body, kernel_words: kernel.words, constants: Vec::new() }, machine, kernel.fast_math)
}

/// All that follows scheduling. `b` must have built the routine.
pub fn run_passes(b: &Builder<Op>, mut routine: Routine, machine: Machine, fast_math: bool) -> (Routine, Vec<Choice>) {
    after("schedule", &routine, verify::routine);
    let mut expander = Expander::new(b, machine.instructions, fast_math);
    let mut choices = Vec::new();
    let mut run = |name: &str, pass: &mut dyn FnMut(Body<Op>) -> Body<Op>| {
        routine.body = pass(std::mem::take(&mut routine.body));
        after(name, &routine, verify::closed_routine);
    };
    let tidy = |body: Body<Op>, unrolls| remove_dead(simplify(b, &body, unrolls), &|_| false);
    run("untangle", &mut |body| close(b, untangle(body)));
    run("simplify", &mut |body| tidy(body, true));
    // Unrolling has left constant indices and jumps in plain view.
    run("scalars", &mut |body| split_arrays(b, body));
    run("untangle", &mut |body| close(b, untangle(body)));
    run("simplify", &mut |body| tidy(body, true));
    run("sink", &mut |body| tidy(sink_stores(b, body), false));
    run("expand", &mut |body| expander.expand(body));
    run("offer", &mut |body| offer_loops(b, body));
    run("simplify", &mut |body| tidy(body, false));
    // The copies of a loop share their registers until they are simplified.
    run("choose", &mut |body| tidy(choose(b, machine, body, &mut choices), false));
    (Routine { constants: expander.constants, ..routine }, choices)
}
