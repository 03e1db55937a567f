//! Finds the first failure of a batch, as the minimum of numbers that each hold one.

use crate::dense::small::{Cause, Failure};
use crate::error::numerical;
use granum::{Result, device, prelude::*};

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

/// For the outcome of `small::lu_solve`.
#[device]
pub(super) fn of_solve(system: usize, outcome: std::result::Result<(), Failure>) -> Report {
    match outcome {
        Err(failure) if failure.cause == Cause::NotFinite => of_solution(system, false),
        _ => of_pivots(system, outcome),
    }
}

/// The report that `MinLoc` would choose.
#[device]
pub(super) fn earlier(a: Report, b: Report) -> Report {
    if (a.0 < b.0) | ((a.0 == b.0) & (a.1 < b.1)) { a } else { b }
}

/// Asks for a [`review`]. It names a system beyond the batch, and so loses against any failure.
#[device]
pub(super) fn of_suspicion(count: usize, is_suspect: bool) -> Report {
    of_solution(count, !is_suspect)
}

/// Replaces any suspicion in `report` by what `judge` finds. A long test that few systems need is a kernel of its own,
/// so that it takes no registers from the solver.
pub(super) fn review(
    q: &Queue,
    report: Report,
    count: usize,
    judge: Kernel<usize, Report, impl Body<usize, Report>>,
) -> Result<Report> {
    if report == SUCCESS {
        return Ok(report);
    }
    let verdict = q.parallel_reduce("review solutions", 0..count, MinLoc, judge)?;
    Ok(if report.0 < count { report.min(verdict) } else { verdict })
}

/// What a reduction with `MinLoc` would give, for orders below 128. A reduction joins a result from every team, while
/// here only a system that has failed costs anything.
pub(super) fn first_of_teams(
    q: &Queue,
    label: &str,
    teams: Teams,
    mut work: Kernel<Team, Report, impl Body<Team, Report>>,
) -> Result<Report> {
    const CODES: usize = 256;
    let mut first = Array::full(q, "first failure", [1], usize::MAX)?;
    let note = kernel!(|team: Team| {
        let (system, code) = work.call(team);
        if system != usize::MAX {
            first.atomic_min(0, system * CODES + code.min(CODES - 1));
        }
    });
    q.parallel_for(label, teams, note)?;
    Ok(match first.to_vec()?[0] {
        usize::MAX => SUCCESS,
        packed if packed % CODES == CODES - 1 => (packed / CODES, SOLUTION),
        packed => (packed / CODES, packed % CODES),
    })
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
