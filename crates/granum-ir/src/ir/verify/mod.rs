//! The verifier. With debug assertions it runs after lowering and after every pass, so the whole suite exercises it.
//!
//! For statements with any kind of effect:
//!
//! - Each register is in range, is assigned by one statement, and is read with the type that it was assigned.
//! - A register is assigned on every path to each of its uses. [`Dominance`] has the two exceptions.
//! - A constant has no bits outside its type. A word is one of the launch's.
//! - An operation has operands of the types that it is defined for, and gives the type of its register.
//! - A condition is a `bool`. The counter and the count of a loop have one unsigned type.
//! - A local is declared, with the type and the length that its uses state.
//! - No two blocks have the same label. A `break` names a block around it, in the same function.
//!
//! For a [`Kernel`](super::Kernel):
//!
//! - Handles are in range, and the table of definitions agrees with the statements.
//! - An index has as many axes as its shape, and a root index as many as its array. All are `u64`.
//! - The element of a cell was located in the same array. Only an array that is marked as written is changed.
//! - A fault or a message has as many words as its site.
//! - A function takes and gives the types that its caller needs.
//! - Only a team kernel has positions, collectives and ranges that threads share.
//!
//! For a [`Program`](super::Program):
//!
//! - It has only the positions of a GPU.
//! - An offset is a `u64` in device memory, and a `u32` on the chip.
//! - The width of a group is a power of two, and at most a warp.
//! - Once it has a list of parameters it is finished. The list then holds each word that it reads, as a value or as an
//!   address, and no pseudo-instruction is left.
//!
//! Another kind of effect needs only [`Verify`].

mod flow;
mod kernel;
mod program;
mod statement;

pub use kernel::kernel;
pub use program::program;
pub(crate) use statement::atomic;
pub use statement::{Dominance, Verifier, Verify};

use super::text::{Text, to_text};
use std::fmt;

/// The first invariant that was found broken.
#[derive(Debug)]
pub struct Violation(pub String);

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Violation {}

pub type Verified = Result<(), Violation>;

/// Fails with the text of `problem`, unless the condition holds.
pub fn require(condition: bool, problem: impl FnOnce() -> String) -> Verified {
    if condition { Ok(()) } else { Err(Violation(problem())) }
}

/// Verifies what a pass has made, if debug assertions are on.
///
/// # Panics
/// If `verify` finds a violation. The message has the text of the IR.
pub fn after<T: Text>(pass: &str, ir: &T, verify: impl FnOnce(&T) -> Verified) {
    if cfg!(debug_assertions)
        && let Err(violation) = verify(ir)
    {
        panic!("a bug in Granum: the IR is broken after {pass}: {violation}\n{}", to_text(ir));
    }
}
