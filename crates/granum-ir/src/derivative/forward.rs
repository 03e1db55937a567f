//! Forward mode: beside each value that varies, its *tangent*.

use super::activity::Activity;
use super::rules::{Linear, refusal, slope};
use super::tree::{Branch, Memory, Op, Region, Repeat, Role, Tree};
use crate::ir::{Builder, Expr, Stmt, Val};
use std::collections::HashMap;

pub(super) fn tangents(b: &Builder<Op>, tree: &[Stmt<Op>], activity: &Activity) -> Tree {
    b.capture(|| Forward { b, activity, linear: Linear::new(b), tangents: HashMap::new() }.statements(tree)).0
}

struct Forward<'a> {
    b: &'a Builder<Op>,
    activity: &'a Activity,
    linear: Linear<'a>,
    tangents: HashMap<Val, Val>,
}

impl Forward<'_> {
    fn tangent(&self, value: Val) -> Val {
        self.tangents.get(&value).copied().unwrap_or(value.like(0))
    }

    fn statements(&mut self, tree: &[Stmt<Op>]) {
        for stmt in tree {
            self.b.go_to_line_of(stmt);
            match stmt {
                Stmt::Do(Op::Branch(branch)) => self.branch(branch),
                Stmt::Do(Op::Repeat(repeat)) => self.repeat(repeat),
                _ => {
                    self.b.push(stmt.clone());
                    self.plain(stmt);
                }
            }
        }
    }

    fn plain(&mut self, stmt: &Stmt<Op>) {
        let b = self.b;
        if let Some(memory) = stmt.changed().filter(|memory| self.activity.owners.contains(&memory.owner)) {
            match stmt {
                Stmt::Do(Op::Store(place, value)) if value.ty.is_float() => {
                    b.effect(Op::Store(place.clone().shadow(), self.tangent(*value)));
                }
                Stmt::Do(Op::Update(place, op, value)) if self.activity.has_derivative(*value) => {
                    b.effect(Op::Update(place.clone().shadow(), *op, self.tangent(*value)));
                }
                Stmt::Do(Op::Clear(_)) => b.effect(Op::Clear(Memory { role: Role::Shadow, ..memory })),
                _ => {}
            }
        }
        let Some(&result) = stmt.results().first().filter(|&&result| self.activity.has_derivative(result)) else {
            return;
        };
        let tangent = match stmt {
            Stmt::Let(_, expr) if let Some(refusal) = refusal(b, result, expr) => {
                b.opaque(result.ty, Vec::new(), refusal)
            }
            Stmt::Let(_, Expr::Select(condition, then, otherwise)) => {
                b.select(*condition, self.tangent(*then), self.tangent(*otherwise))
            }
            Stmt::Let(_, expr) => {
                let mut sum = None;
                for (position, operand) in expr.operands().into_iter().enumerate() {
                    if self.activity.has_derivative(operand)
                        && let Some(slope) = slope(b, result, expr, position, &mut |value| value)
                    {
                        let term = self.linear.apply(slope, self.tangent(operand), result.ty);
                        sum = Some(sum.map_or(term, |sum| self.linear.sum(sum, term)));
                    }
                }
                sum.unwrap_or(result.like(0))
            }
            Stmt::Do(Op::Load(_, place)) => b.load(result.ty, place.clone().shadow()),
            Stmt::Do(Op::Exchange(_, pattern, value)) => b.exchanged(*pattern, self.tangent(*value)),
            Stmt::Do(Op::Opaque(_, _, refusal)) => b.opaque(result.ty, Vec::new(), refusal.clone()),
            _ => unreachable!("nothing else in a kernel has one result"),
        };
        self.tangents.insert(result, tangent);
    }

    /// It also yields the tangents of the yields at these positions.
    fn region(&mut self, region: &Region, positions: &[usize]) -> Region {
        let b = self.b;
        b.region(|| {
            self.statements(&region.body);
            self.linear.leave_region();
            region.yields.iter().copied().chain(positions.iter().map(|&k| self.tangent(region.yields[k]))).collect()
        })
    }

    fn branch(&mut self, old: &Branch) {
        let positions: Vec<_> =
            (0..old.results.len()).filter(|&k| self.activity.has_derivative(old.results[k])).collect();
        let arms = old.arms.each_ref().map(|arm| self.region(arm, &positions));
        let mut results = old.results.clone();
        for result in positions.into_iter().map(|k| old.results[k]) {
            self.tangents.insert(result, *results.push_mut(self.b.register(result.ty)));
        }
        self.b.effect(Op::Branch(Branch { condition: old.condition, arms, results }));
    }

    fn repeat(&mut self, old: &Repeat) {
        let positions: Vec<_> =
            (0..old.carried.len()).filter(|&k| self.activity.has_derivative(old.carried[k].inner)).collect();
        let mut carried = old.carried.clone();
        for one in positions.iter().map(|&k| old.carried[k]) {
            let tangent = *carried.push_mut(self.b.carried(self.tangent(one.initial)));
            self.tangents.extend([(one.inner, tangent.inner), (one.result, tangent.result)]);
        }
        let body = self.region(&old.body, &positions);
        self.b.effect(Op::Repeat(Repeat { carried, body, ..*old }));
    }
}
