//! Legalising: turns a [`Kernel`] into the [`Program`]s that a GPU runs.
//!
//! [`configure`] chooses a [`Variant`] for each launch. The first launch of a variant then runs these passes, each a
//! function from IR to IR with tests on text in `tests/files/legalise`:
//!
//! | Pass | What it does |
//! |---|---|
//! | [`distribute`] | Maps the pattern to blocks, threads and lanes. It leaves [pseudo-instructions](crate::ir::Pseudo). |
//! | [`postpone`] | Moves stores behind the loads that follow them |
//! | [`offset`] | Computes the offsets of elements in views |
//! | [`roots`] | Finds `1.0 / x.sqrt()` |
//! | [`functions`] | Replaces the functions of floats by their formulas |
//! | [`table`] | Turns long picks into loads |
//! | [`residue`] | Makes up for the rounding of `f32` sums in a `Scatter` |
//! | [`atomic`] | Emulates the atomics that the target lacks |
//! | [`report`] | Writes faults and messages to memory |
//! | [`dead_code`] | Removes what cannot affect memory |
//! | [`widen`] | Moves neighbouring scalars with one instruction |
//! | [`parameters`] | Lists the words that the program reads |

pub mod atomic;
pub mod dead_code;
pub mod distribute;
mod emit;
pub mod functions;
mod geometry;
pub mod layout;
pub mod offset;
pub mod parameters;
pub mod postpone;
pub mod report;
pub mod residue;
mod rewrite;
pub mod roots;
pub mod table;
mod target;
mod variant;
pub mod widen;

pub use geometry::{Geometry, configure, team_shape};
pub use target::{Feature, MAX_THREADS, Target};
pub use variant::{SmallWords, Variant};

use crate::ir::{Kernel, Program, Role, verify};

type Pass<'a> = &'a dyn Fn(Program) -> Program;

/// The programs of a launch over an index space of this rank, in the order in which they run. With a label
/// they have an [`Origin`](crate::ir::Origin).
pub fn legalise(kernel: &Kernel, target: &Target, variant: &Variant, rank: usize, label: Option<&str>) -> Vec<Program> {
    // `residue` makes atomics, so it precedes `atomic`. Every pass before `dead_code` leaves unused values behind.
    let passes: [(&str, Pass); _] = [
        ("postpone", &|program| postpone::stores(program, &|word| parameters::role(kernel, word) == Role::Exclusive)),
        ("offset", &|program| offset::expand(program, variant.narrow)),
        ("roots", &roots::fuse),
        // The interpreter runs the same formulas as compiled code, many times as fast as it would their steps.
        ("functions", &|program| if target.watches_for_races { program } else { functions::expand(program) }),
        ("table", &table::look_up),
        ("residue", &residue::compensate),
        ("atomic", &|program| atomic::emulate(program, target.adds_floats)),
        ("report", &report::expand),
        ("dead_code", &dead_code::remove),
        ("widen", &|program| widen::widen(program, &|word| variant.word_alignment(kernel, word))),
        ("parameters", &|program| parameters::list(program, |word| parameters::role(kernel, word))),
    ];
    let run_passes = |mut program: Program| {
        verify::after("distribute", &program, verify::program);
        for (name, pass) in passes {
            program = pass(program);
            verify::after(name, &program, verify::program);
        }
        program
    };
    distribute::programs(kernel, target, variant, rank, label).into_iter().map(run_passes).collect()
}

/// Whether a legal program has a way to report a fault.
pub fn can_fault(program: &Program) -> bool {
    program.reads(program.kernel_words + layout::word::REPORT)
}
