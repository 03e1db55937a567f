//! Stencils, each in many spellings. How a stencil is spelt should not change its time.

mod access;
mod edges;
mod idioms;
mod laplace;
mod neighbours;
pub mod trial;

use granum::Result;

use self::trial::{Grid, Verdicts};

/// A stencil with all its spellings.
pub struct Stencil {
    pub name: &'static str,
    pub run: fn(&Grid) -> Result<Verdicts>,
}

pub const ALL: &[Stencil] = &[
    Stencil { name: "laplace", run: laplace::laplace },
    Stencil { name: "periodic", run: edges::periodic },
    Stencil { name: "clamped", run: edges::clamped },
    Stencil { name: "corners", run: neighbours::corners },
    Stencil { name: "divergence", run: neighbours::divergence },
    Stencil { name: "difference", run: neighbours::difference },
    Stencil { name: "upwind", run: neighbours::upwind },
    Stencil { name: "root", run: access::root },
    Stencil { name: "root_variants", run: access::root_variants },
    Stencil { name: "block", run: idioms::block },
    Stencil { name: "peak", run: idioms::peak },
    Stencil { name: "search", run: idioms::search },
    Stencil { name: "roughness", run: idioms::roughness },
    Stencil { name: "polynomial", run: idioms::polynomial },
];

/// The index of a cell.
type At = [usize; 2];

/// The cell that lies `by` steps from `at` along an axis.
#[granum::device]
fn shift(mut at: At, axis: usize, by: isize) -> At {
    at[axis] = at[axis].wrapping_add_signed(by);
    at
}
