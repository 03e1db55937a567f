//! Goes through a range or a box row by row, so that a row can be a loop with lanes.

use super::Scheduler;
use crate::ir::{BinaryOp, Val};
use crate::vectorise::grouping::POLL_PERIOD;
use crate::vectorise::routine::{Op, Purpose};

/// Some of the indices of a box.
#[derive(Clone)]
pub(super) struct Points {
    pub lower: Vec<Val>,
    pub extents: Vec<Val>,
    /// The start and the end, counted in the order of traversal, unless all are meant.
    pub positions: Option<[Val; 2]>,
    pub first_fastest: bool,
    /// `None` if the indices must run in order.
    pub purpose: Option<Purpose>,
    pub is_nested: bool,
    /// Whether there may be so many that the thread must look for the faults of others in between.
    pub polls: bool,
}

impl Points {
    /// The axes, fastest first.
    fn axes(&self) -> Vec<usize> {
        let rank = self.lower.len();
        (0..rank).map(|k| if self.first_fastest { k } else { rank - 1 - k }).collect()
    }

    pub fn row_len(&self) -> Val {
        self.axes().first().map_or(Val::size(1), |&fastest| self.extents[fastest])
    }

    pub fn between(&self, start: Val, end: Val) -> Points {
        Points { positions: Some([start, end]), ..self.clone() }
    }
}

type Row<'r, S> = &'r mut dyn FnMut(&mut S, &[Val], Val);

impl Scheduler<'_> {
    /// The start and the end of the positions. A count that overflows saturates, since no one sees such a loop end.
    pub(super) fn positions(&self, points: &Points) -> [Val; 2] {
        let b = self.b;
        let times = |count: Val, &extent: &Val| {
            let fits = b.is(b.binary(BinaryOp::MulHigh, count, extent), 0);
            if count == Val::size(1) { extent } else { b.select(fits, b.mul(count, extent), count.like(-1)) }
        };
        points.positions.unwrap_or_else(|| [Val::size(0), points.extents.iter().fold(Val::size(1), times)])
    }

    /// One of `parts` consecutive shares, which differ in length by at most one.
    pub(super) fn share(&self, points: &Points, part: Val, parts: Val) -> Points {
        let b = self.b;
        if parts == Val::size(1) {
            return points.clone();
        }
        let [start, end] = self.positions(points);
        let each = b.div(b.sub(end, start), parts);
        let spare = b.rem(b.sub(end, start), parts);
        let first = b.add(start, b.add(b.mul(part, each), b.min(part, spare)));
        points.between(first, b.add(first, b.add(each, b.cast(b.lt(part, spare), each.ty))))
    }

    pub(super) fn each(&mut self, points: &Points, visit: &mut dyn FnMut(&mut Self, &[Val])) {
        self.each_with_step(points, None, &mut |s, index, _| visit(s, index));
    }

    /// Also passes how many steps each index is from the start of its row.
    pub(super) fn each_with_step(&mut self, points: &Points, partials: Option<usize>, visit: Row<Self>) {
        let b = self.b;
        let fastest = points.axes().first().copied();
        self.rows(points, &mut |s, first, len| {
            let body = &mut |s: &mut Self, step: Val| {
                let mut index = first.to_vec();
                if let Some(axis) = fastest {
                    index[axis] = b.add(first[axis], b.cast(step, first[axis].ty));
                }
                visit(s, &index, step);
            };
            if !points.polls {
                return s.counted([Val::size(0), len], points.purpose, partials, body);
            }
            s.pieces([Val::size(0), len], Val::size(POLL_PERIOD as usize), &mut |s, piece| {
                s.counted(piece, points.purpose, partials, body);
                b.effect(Op::Poll);
            });
        });
    }

    /// Cuts a range into pieces of at most `most`. An empty range has one.
    pub(super) fn pieces(&mut self, [start, end]: [Val; 2], most: Val, visit: &mut dyn FnMut(&mut Self, [Val; 2])) {
        let b = self.b;
        if b.le(b.sub(end, start), most) == Val::TRUE {
            return visit(self, [start, end]);
        }
        let next = b.variable(start);
        b.repeat(|done| {
            let from = b.get(next);
            let to = b.add(from, b.min(b.sub(end, from), most));
            visit(self, [from, to]);
            b.leave_if(b.eq(to, end), done);
            b.set(next, to);
        });
    }

    /// Visits the first index and the length of each row.
    fn rows(&mut self, points: &Points, row: Row<Self>) {
        let b = self.b;
        let axes = points.axes();
        let index = |digits: &[Val]| {
            let mut index = points.lower.clone();
            for (&axis, &digit) in axes.iter().zip(digits) {
                index[axis] = b.add(index[axis], b.cast(digit, index[axis].ty));
            }
            index
        };
        let radix: Vec<_> = axes.iter().map(|&axis| points.extents[axis]).collect();
        let [start, end] = match points.positions {
            None if axes.len() > 1 => {
                let digits = vec![Val::size(0); axes.len()];
                let is_inhabited = b.all(radix.iter().map(|&extent| b.not(b.is(extent, 0))));
                let visit = &mut |s: &mut Self, digits: &[Val]| row(s, &index(digits), radix[0]);
                return b.when(is_inhabited, || self.all_rows(&radix, digits, axes.len() - 1, visit));
            }
            _ => self.positions(points),
        };
        if axes.len() <= 1 {
            return row(self, &index(&[start]), b.sub(end, start));
        }
        b.when(b.lt(start, end), || {
            let mut before = start;
            let digit = |&extent: &Val| {
                let digit = b.rem(before, extent);
                before = b.div(before, extent);
                b.variable(digit)
            };
            let digits: Vec<_> = radix.iter().map(digit).collect();
            let left = b.variable(b.sub(end, start));
            b.repeat(|done| {
                let now = self.read(&digits, Val::u32(0));
                let len = b.min(b.get(left), b.sub(radix[0], now[0]));
                row(self, &index(&now), len);
                b.set(left, b.sub(b.get(left), len));
                b.leave_if(b.is(b.get(left), 0), done);
                b.set(digits[0], Val::size(0));
                b.block(|carried| {
                    for (&digit, &extent) in digits.iter().zip(&radix).skip(1) {
                        b.set(digit, b.add(b.get(digit), Val::size(1)));
                        b.leave_if(b.lt(b.get(digit), extent), carried);
                        b.set(digit, Val::size(0));
                    }
                });
            });
        });
    }

    /// Counts through the digits from `slowest` down to the second.
    fn all_rows(&mut self, radix: &[Val], digits: Vec<Val>, slowest: usize, visit: &mut dyn FnMut(&mut Self, &[Val])) {
        if slowest == 0 {
            return visit(self, &digits);
        }
        self.b.count(radix[slowest], |digit| {
            let mut digits = digits;
            digits[slowest] = digit;
            self.all_rows(radix, digits, slowest - 1, visit);
        });
    }
}
