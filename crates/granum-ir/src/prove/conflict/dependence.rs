//! Shows that a launch has no conflict, in far less time than a search takes to find none.
//!
//! That matters where each launch has other words, as in the steps of an elimination or a wavefront.

use crate::ir::{AccessId, Domain, Effect, Kernel, Stmt, Table, Usage, walk_deep};
use crate::prove::digits::Digits;
use crate::prove::linear::{Interval, Knowledge, Linear};
use crate::prove::race::are_exclusive;
use crate::prove::survey;
use std::collections::HashMap;

/// With more accesses than this, they are not compared in pairs.
const MOST_ACCESSES: usize = 64;

/// For each access, the ways in which its element is used.
pub(super) fn usages(kernel: &Kernel) -> Table<AccessId, Vec<Usage>> {
    let mut usages = Table::filled(Vec::new(), kernel.accesses.len());
    let mut accesses = HashMap::new();
    for function in kernel.functions() {
        walk_deep(&function.body, &mut |stmt| {
            let Stmt::Do(effect) = stmt else { return };
            if let Effect::Locate { element, access, .. } = effect {
                accesses.insert(*element, *access);
            }
            let Some(&access) = effect.cell().and_then(|cell| accesses.get(&cell.element)) else { return };
            let usage = match effect {
                Effect::Load(..) => Usage::Read,
                Effect::Store(..) => Usage::Write,
                _ if kernel.accesses[access].is_distinct => Usage::Write,
                _ => Usage::Atomic,
            };
            if !usages[access].contains(&usage) {
                usages[access].push(usage);
            }
        });
    }
    usages
}

/// Whether no index of a launch without teams uses an element in a way that another's use could disturb.
pub(super) fn are_independent(
    kernel: &Kernel,
    usages: &Table<AccessId, Vec<Usage>>,
    words: &[u64],
    domain: &Domain,
) -> bool {
    let digits = Digits::of(domain);
    let prover = survey(kernel, words, domain, 1, &digits);
    let accesses: Vec<_> = prover.footprints.iter().zip(&prover.roots).collect();
    let may_clash = |a: AccessId, b: AccessId| {
        kernel.accesses[a].array == kernel.accesses[b].array
            && usages[a].iter().any(|&own| usages[b].iter().any(|&other| own != other || own == Usage::Write))
    };
    accesses.len() <= MOST_ACCESSES
        && accesses.iter().enumerate().all(|(position, ((a, of_a), root_a))| {
            accesses[position..].iter().all(|((b, of_b), root_b)| {
                !may_clash(*a, *b)
                    || are_exclusive(&[&of_a[0], &of_b[0]])
                    || projections(root_a).zip(projections(root_b)).any(|(a, b)| never_meet(&prover.known, a, b))
            })
        })
}

/// Each axis of an index, and the diagonals of the first two.
fn projections(root: &[Linear]) -> impl Iterator<Item = Option<Linear>> {
    let diagonals = [1, -1].into_iter().map(|sign| root.first()?.plus(sign, root.get(1)?));
    root.iter().cloned().map(Some).chain(diagonals)
}

/// Whether two forms differ for all values of the variables: outright, or modulo one of their steps.
fn never_meet(known: &Knowledge, a: Option<Linear>, b: Option<Linear>) -> bool {
    let Some((a, b)) = a.zip(b) else { return false };
    let difference = |modulus: i128| -> Option<Interval> {
        let [a, b] = [&a, &b].map(|form| {
            let mut rest = form.clone();
            rest.terms.retain(|term| term.1.checked_rem(modulus) != Some(0));
            known.bounds(&rest)
        });
        Some((a?.0.checked_sub(b?.1)?, a?.1.checked_sub(b?.0)?))
    };
    let has_no_multiple = |modulus: i128| {
        difference(modulus).is_some_and(|(low, high)| {
            low.rem_euclid(modulus) != 0 && low.div_euclid(modulus) == high.div_euclid(modulus)
        })
    };
    difference(0).is_some_and(|(low, high)| low > 0 || high < 0)
        || a.terms.iter().chain(&b.terms).filter_map(|term| term.1.checked_abs()).any(has_no_multiple)
}
