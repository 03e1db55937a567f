//! Shows that no element is reached by two *owners*: the indices of a policy, its teams, or the indices of a `grid`.
//! Within one team, the owners are its threads or the indices of a nested range.

use super::linear::{Interval, Knowledge, Linear};

/// One access to a written array, in terms of the owner that makes it.
pub(super) struct Footprint {
    /// The range of each coordinate of an owner. Footprints are comparable only if these agree.
    space: Vec<Interval>,
    /// The part of each range from which the access can be made.
    reach: Vec<Interval>,
    /// For each axis of the array, what it has in common with others and the range of what is added to that.
    axes: Vec<Option<(Steps, Interval)>>,
}

#[derive(PartialEq)]
struct Steps {
    /// For each coordinate of an owner.
    coefficients: Vec<i128>,
    /// The terms whose variables are the same for both owners.
    fixed: Vec<(usize, i128)>,
}

/// An index of a nested range, or the rank of a thread: `origin + variable`.
#[derive(Clone)]
pub(super) struct Coordinate {
    pub variable: usize,
    pub origin: Linear,
}

impl Footprint {
    /// Each owner is a variable that counts from zero, and the range that it stands for.
    pub fn new(known: &Knowledge, owners: &[(usize, Interval)], root: &[Linear]) -> Footprint {
        let axis = |index: &Linear| {
            let mut rest = index.clone();
            rest.terms.retain(|term| owners.iter().all(|owner| owner.0 != term.0));
            let coefficients = owners.iter().map(|owner| index.coefficient(owner.0)).collect();
            Some((Steps { coefficients, fixed: Vec::new() }, known.bounds(&rest)?))
        };
        let reach = |&(variable, (low, high))| known.bounds(&Linear::variable(variable)).unwrap_or((0, high - low));
        Footprint {
            space: owners.iter().map(|owner| owner.1).collect(),
            reach: owners.iter().map(reach).collect(),
            axes: root.iter().map(axis).collect(),
        }
    }

    /// For owners within one team, which agree on the variables below `fixed`.
    pub fn within(known: &Knowledge, owners: &[Coordinate], fixed: usize, root: &[Linear]) -> Footprint {
        let value = |owner: &Coordinate| owner.origin.plus(1, &Linear::variable(owner.variable));
        let axis = |index: &Linear| {
            let coefficients: Vec<_> = owners.iter().map(|owner| index.coefficient(owner.variable)).collect();
            let mut rest = index.clone();
            for (owner, &coefficient) in owners.iter().zip(&coefficients) {
                rest = rest.plus(-coefficient, &value(owner)?)?;
            }
            let fixed = rest.terms.extract_if(.., |term| term.0 < fixed).collect();
            Some((Steps { coefficients, fixed }, known.bounds(&rest)?))
        };
        let reach = |owner| value(owner).and_then(|value| known.bounds(&value)).unwrap_or((i128::MIN, i128::MAX));
        Footprint {
            space: vec![(0, 0); owners.len()],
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
    let common = &axes[0].0;
    let steps = &common.coefficients;
    let open = || (0..apart.len()).filter(|&owner| apart[owner] > 0);
    let owner = open().max_by_key(|&owner| steps[owner].unsigned_abs())?;
    let mut slack = width(axes.iter().map(|axis| axis.1))?;
    for other in open().filter(|&other| other != owner) {
        slack = slack.checked_add(steps[other].checked_abs()?.checked_mul(apart[other])?)?;
    }
    (axes.iter().all(|axis| axis.0 == *common) && steps[owner].checked_abs()? > slack.max(0)).then_some(owner)
}
