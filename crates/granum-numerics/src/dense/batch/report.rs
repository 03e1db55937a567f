//! Finds the first failure of a batch, as the minimum of numbers that each hold one.

use crate::dense::small::{Cause, Failure};
use crate::error::numerical;
use granum::{Result, device};

/// For `MinLoc`: the number of a system that has failed, and how.
pub(super) type Report = (usize, usize);

pub(super) const SUCCESS: Report = (usize::MAX, usize::MAX);

/// Marks a system whose matrix is in order, and whose solution is not. It loses against any pivot.
const SOLUTION: usize = usize::MAX / 2;

#[device]
pub(super) fn of_pivots(system: usize, outcome: std::result::Result<(), Failure>) -> Report {
    match outcome {
        Ok(()) => SUCCESS,
        Err(failure) => (system, 2 * failure.index as usize + usize::from(failure.cause == Cause::Singular)),
    }
}

#[device]
pub(super) fn of_solution(system: usize, is_finite: bool) -> Report {
    if is_finite { SUCCESS } else { (system, SOLUTION) }
}

pub(super) fn conclude((system, code): Report, label: &str) -> Result<()> {
    if (system, code) == SUCCESS {
        return Ok(());
    }
    let failure = if code == SOLUTION {
        "its solution has NaN or an infinity, from the input or from an overflow".to_string()
    } else {
        Failure { cause: if code % 2 == 1 { Cause::Singular } else { Cause::NotFinite }, index: (code / 2) as u32 }
            .to_string()
    };
    Err(numerical(format!("matrix {system} of {label:?} is the first that fails: {failure}; mend it or leave it out")))
}
