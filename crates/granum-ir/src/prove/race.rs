//! Shows that no element is reached by two *owners*: the indices of a policy, its teams, or the indices of a `grid`.
//!
//! A team runs on one thread of the host, so its own threads cannot race there.

use super::linear::{Interval, Knowledge, Linear};

/// One access to a written array, in terms of the owner that makes it.
pub(super) struct Footprint {
    /// The range of each coordinate of an owner. Footprints are comparable only if these agree.
    space: Vec<Interval>,
    /// The part of each range from which the access can be made.
    reach: Vec<Interval>,
    /// For each axis of the array, the coefficients of the coordinates and the range of what is added to them.
    axes: Vec<Option<(Vec<i128>, Interval)>>,
}

impl Footprint {
    /// Each owner is a variable that counts from zero, and the range that it stands for.
    pub fn new(known: &Knowledge, owners: &[(usize, Interval)], root: &[Linear]) -> Footprint {
        let axis = |index: &Linear| {
            let mut rest = index.clone();
            rest.terms.retain(|term| owners.iter().all(|owner| owner.0 != term.0));
            Some((owners.iter().map(|owner| index.coefficient(owner.0)).collect(), known.bounds(&rest)?))
        };
        let reach = |&(variable, (low, high))| known.bounds(&Linear::variable(variable)).unwrap_or((0, high - low));
        Footprint {
            space: owners.iter().map(|owner| owner.1).collect(),
            reach: owners.iter().map(reach).collect(),
            axes: root.iter().map(axis).collect(),
        }
    }
}

fn width(intervals: impl Iterator<Item = Interval>) -> Option<i128> {
    let (low, high) = intervals.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    high.checked_sub(low)
}

/// Whether two accesses to one element must come from one owner.
pub(super) fn are_exclusive(footprints: &[&Footprint]) -> bool {
    let Some(first) = footprints.first() else { return true };
    if footprints.iter().any(|footprint| footprint.space != first.space) {
        return false;
    }
    // How far apart each coordinate of two such owners could still be.
    let reach = |owner: usize| width(footprints.iter().map(|footprint| footprint.reach[owner])).unwrap_or(i128::MAX);
    let mut apart: Vec<_> = (0..first.space.len()).map(reach).collect();
    while let Some(owner) = (0..first.axes.len()).find_map(|axis| identified(footprints, axis, &apart)) {
        apart[owner] = 0;
    }
    apart.iter().all(|&distance| distance <= 0)
}

/// A coordinate whose step along `axis` is more than everything else there can make up for.
fn identified(footprints: &[&Footprint], axis: usize, apart: &[i128]) -> Option<usize> {
    let axes: Vec<_> = footprints.iter().map(|footprint| footprint.axes[axis].as_ref()).collect::<Option<_>>()?;
    let steps = &axes[0].0;
    let open = || (0..apart.len()).filter(|&owner| apart[owner] > 0);
    let owner = open().max_by_key(|&owner| steps[owner].unsigned_abs())?;
    let mut slack = width(axes.iter().map(|axis| axis.1))?;
    for other in open().filter(|&other| other != owner) {
        slack = slack.checked_add(steps[other].checked_abs()?.checked_mul(apart[other])?)?;
    }
    (axes.iter().all(|axis| axis.0 == *steps) && steps[owner].checked_abs()? > slack.max(0)).then_some(owner)
}
