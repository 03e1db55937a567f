//! Linear forms over integer variables, and their bounds under linear facts.

use std::cell::Cell;

/// `constant + sum(coefficient * variable)`. The terms are sorted by variable, and none is zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Linear {
    pub constant: i128,
    pub terms: Vec<(usize, i128)>,
}

impl Linear {
    pub fn constant(constant: i128) -> Linear {
        Linear { constant, terms: Vec::new() }
    }

    pub fn variable(variable: usize) -> Linear {
        Linear { constant: 0, terms: vec![(variable, 1)] }
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn coefficient(&self, variable: usize) -> i128 {
        self.terms.iter().find(|term| term.0 == variable).map_or(0, |term| term.1)
    }

    /// `self + factor * other`. Here and below, `None` means that an `i128` overflowed.
    pub fn plus(&self, factor: i128, other: &Linear) -> Option<Linear> {
        let mut sum = self.offset(other.constant.checked_mul(factor)?)?;
        for &(variable, coefficient) in &other.terms {
            let coefficient = coefficient.checked_mul(factor)?;
            match sum.terms.binary_search_by_key(&variable, |term| term.0) {
                Ok(at) => sum.terms[at].1 = sum.terms[at].1.checked_add(coefficient)?,
                Err(at) => sum.terms.insert(at, (variable, coefficient)),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        Some(sum)
    }

    pub fn times(&self, factor: i128) -> Option<Linear> {
        Linear::default().plus(factor, self)
    }

    pub fn offset(&self, by: i128) -> Option<Linear> {
        Some(Linear { constant: self.constant.checked_add(by)?, terms: self.terms.clone() })
    }
}

/// The least and the greatest value.
pub(super) type Interval = (i128, i128);

/// How many facts about one variable a search tries, newest first.
const FACTS_TRIED: usize = 4;
/// How many times one search may use a fact.
const SEARCH_STEPS: usize = 64;

/// What is known at one point of a kernel.
#[derive(Default)]
pub(super) struct Knowledge {
    intervals: Vec<Interval>,
    /// Forms that are at most zero.
    pub facts: Vec<Linear>,
}

impl Knowledge {
    pub fn fresh(&mut self, interval: Interval) -> Linear {
        self.intervals.push(interval);
        Linear::variable(self.intervals.len() - 1)
    }

    /// Records that `low + gap <= high`.
    pub fn order(&mut self, low: &Linear, gap: i128, high: &Linear) {
        self.facts.extend(low.plus(-1, high).and_then(|difference| difference.offset(gap)));
    }

    /// Whether `low + gap <= high` follows.
    pub fn is_ordered(&self, low: &Linear, gap: i128, high: &Linear) -> bool {
        low.plus(-1, high).and_then(|difference| self.greatest(&difference)).is_some_and(|most| most <= -gap)
    }

    pub fn bounds(&self, form: &Linear) -> Option<Interval> {
        Some((self.greatest(&form.times(-1)?)?.checked_neg()?, self.greatest(form)?))
    }

    fn greatest(&self, form: &Linear) -> Option<i128> {
        self.search(form, &Cell::new(SEARCH_STEPS))
    }

    /// Eliminates the newest variable, by its interval or by a fact in which it is the newest too.
    fn search(&self, form: &Linear, steps: &Cell<usize>) -> Option<i128> {
        let Some((&(variable, coefficient), older)) = form.terms.split_last() else { return Some(form.constant) };
        let limits = |fact: &&Linear| {
            fact.terms.last().is_some_and(|&(newest, by)| newest == variable && (by > 0) == (coefficient > 0))
        };
        let by_fact = |fact: &Linear| {
            steps.set(steps.get().checked_sub(1)?);
            let scale = fact.coefficient(variable).checked_abs()?;
            let relaxed = form.times(scale)?.plus(-coefficient.checked_abs()?, fact)?;
            Some(self.search(&relaxed, steps)?.div_euclid(scale))
        };
        let by_interval = || {
            let (low, high) = self.intervals[variable];
            let constant =
                form.constant.checked_add(coefficient.checked_mul(if coefficient > 0 { high } else { low })?)?;
            self.search(&Linear { constant, terms: older.to_vec() }, steps)
        };
        let by_facts = self.facts.iter().rev().filter(limits).take(FACTS_TRIED).filter_map(by_fact).min();
        by_facts.into_iter().chain(by_interval()).min()
    }
}
