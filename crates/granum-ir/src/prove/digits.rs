//! The index of a launch, written in a mixed radix.
//!
//! To begin with each axis is one digit. If a kernel takes `i / n` and `i % n`, as it must to tile a matrix with a
//! league, both are linear in the digits of `i = n q + r`.

use super::linear::{Interval, Knowledge, Linear};
use crate::ir::Domain;

pub(super) struct Digits(Vec<Digit>);

#[derive(Clone, Copy)]
struct Digit {
    axis: usize,
    weight: i128,
    /// It is at least zero, and less than this. Every index has digits, but not all digits make an index.
    count: i128,
}

impl Digits {
    pub fn of(domain: &Domain) -> Digits {
        let digit = |axis: usize| Digit { axis, weight: 1, count: domain.extents[axis].max(1).into() };
        Digits((0..domain.rank).map(digit).collect())
    }

    /// Whether the variable is a digit, and this would make two of it.
    pub fn can_split(&self, variable: usize, radix: i128) -> bool {
        self.0.get(variable).is_some_and(|digit| (2..digit.count).contains(&radix))
    }

    pub fn split(&mut self, number: usize, radix: i128) {
        let whole = self.0[number];
        self.0[number] = Digit { weight: whole.weight * radix, count: (whole.count - 1) / radix + 1, ..whole };
        self.0.push(Digit { count: radix, ..whole });
    }

    /// Makes the digits the first variables. Returns them with their ranges, and the distance of the index from the
    /// first on each axis.
    pub fn declare(&self, known: &mut Knowledge) -> (Vec<(usize, Interval)>, Vec<Linear>) {
        let mut owners = Vec::new();
        let mut indices = Vec::<Linear>::new();
        for (variable, &Digit { axis, weight, count }) in self.0.iter().enumerate() {
            let range = (0, count - 1);
            known.fresh(range);
            owners.push((variable, range));
            indices.resize_with(indices.len().max(axis + 1), Linear::default);
            indices[axis].terms.push((variable, weight));
        }
        (owners, indices)
    }
}
