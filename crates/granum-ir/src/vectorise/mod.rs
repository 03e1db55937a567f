//! Vectorising: turns a [`Kernel`] into the [`Routine`] that a thread of the CPU runs, and that into LLVM's IR.
//!
//! ```text
//! Kernel --schedule--> loops and addresses --passes--> --choose--> loops with lanes --llvm--> text
//! ```
//!
//! A *lane* is one trip of a parallel loop, of which a vector holds several. Lanes run the same statements under a
//! *mask*, as in ISPC. A statement runs only if some lane is active, and an inactive lane neither faults nor has effects.

mod access;
pub mod choose;
mod cost;
pub mod frame;
pub mod grouping;
pub mod llvm;
pub mod machine;
pub mod pass;
pub mod report;
pub mod routine;
mod schedule;
mod shape;
pub mod variant;

use crate::ir::{Builder, Kernel};
use choose::{Choice, choose};
use machine::Machine;
use pass::untangle::untangle;
use pass::{close::close, dead::remove_dead, expand::Expander, scalars::split_arrays, simplify::simplify};
use routine::Routine;
use variant::Variant;

/// Also tells what has become of each of the kernel's parallel loops.
pub fn vectorise(kernel: &Kernel, variant: &Variant, machine: Machine) -> (Routine, Vec<Choice>) {
    let b = &Builder::default();
    let tidy = |body: Vec<_>, unrolls| remove_dead(simplify(b, &body, unrolls), &|_| false);
    let body = schedule::schedule(b, kernel, variant);
    let body = tidy(close(b, untangle(body)), true);
    // Unrolling has left constant indices and jumps in plain view.
    let body = tidy(close(b, untangle(split_arrays(b, body))), true);
    let mut expander = Expander::new(b, machine.instructions, kernel.fast_math);
    let body = tidy(expander.expand(body), false);
    let (body, choices) = choose(b, machine, body);
    (Routine { body: tidy(body, false), kernel_words: kernel.words, constants: expander.constants }, choices)
}
