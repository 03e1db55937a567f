//! Translates the operands, statements and effects of a kernel, for a thread that runs them by itself.

use super::batch::Trip;
use super::{Distributor, Exit};
use crate::ir::{
    AtomicOp, BinaryOp, Effect, Expr, Func, Home, Position, Pseudo, Scalar, SiteId, Source, Stmt, Usage, Val, walk,
};
use crate::legalise::layout::word;
use crate::prove::Proof;
use crate::source::view_words;

impl Distributor<'_> {
    pub(super) fn value(&self, value: Val) -> Val {
        let b = self.b;
        match value.source {
            Source::Register(register) => self.values[register],
            Source::Position(Position::LeagueRank) => self.league_rank,
            Source::Position(Position::LeagueSize) => self.word(word::EXTENT),
            Source::Position(Position::TeamRank) => b.cast(self.team_rank(), Scalar::U64),
            Source::Position(_) => Val::size(self.variant.size),
            Source::Word(word) if let Some(bits) = self.variant.small_words.get(self.kernel, word) => {
                Val::bits(value.ty, bits)
            }
            // Lets the compiler see that comparing with an extent takes 32 bits.
            Source::Word(word) if self.variant.narrow && self.is_extent(word) => {
                b.cast(b.cast(value, Scalar::U32), Scalar::U64)
            }
            Source::Word(_) | Source::Const(_) => value,
        }
    }

    /// The bits of an operand that is the same in every launch of the variant, whether it has been emitted or not.
    pub(super) fn known(&self, value: Val) -> Option<u64> {
        let word = |word| self.variant.small_words.get(self.kernel, word);
        self.kernel.is_formula(value).then(|| self.kernel.evaluate_with(value, &word, 0))?
    }

    pub(super) fn cannot_fail(&self, site: SiteId) -> bool {
        self.variant.proof.as_ref().is_some_and(|proof| proof.cannot_fail[site])
    }

    fn is_extent(&self, word: usize) -> bool {
        self.kernel.arrays.iter().any(|array| match array.home {
            Home::Captured(first) => {
                (first + view_words::extent(0)..first + view_words::extent(array.rank)).contains(&word)
            }
            Home::Scratch { .. } => false,
        })
    }

    pub(super) fn all_values(&self, values: &[Val]) -> Vec<Val> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    pub(super) fn assign(&mut self, registers: &[Val], values: &[Val]) {
        for (register, &value) in registers.iter().zip(values) {
            self.values[register.register().expect("results are registers")] = value;
        }
    }

    pub(super) fn inline(&mut self, function: &Func, arguments: &[Val]) -> Vec<Val> {
        self.assign(&function.parameters, arguments);
        self.body(&function.body);
        self.all_values(&function.results)
    }

    pub(super) fn go_to(&self, stmt: &Stmt<Effect>) {
        self.kernel.location(stmt).into_iter().for_each(|location| self.b.go_to(location));
    }

    pub(super) fn statement(&mut self, stmt: &Stmt<Effect>) {
        let b = self.b;
        match stmt {
            &Stmt::Let(to, Expr::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), dividend, divisor))
                if to.ty.is_integer() =>
            {
                let is_listed =
                    |proof: &Proof| proof.short_divisions.binary_search(&to.register().expect("a result")).is_ok();
                let is_short = self.variant.proof.as_deref().is_some_and(is_listed);
                self.assign(&[to], &[self.divide(op, self.value(dividend), self.value(divisor), divisor, is_short)]);
            }
            Stmt::Let(to, expr) => {
                let expr = expr.map(|value| self.value(value), |local| self.locals[local.id]);
                self.assign(&[*to], &[b.compute(to.ty, expr)]);
            }
            Stmt::Set(local, at, value) => {
                b.push(Stmt::Set(self.locals[local.id], self.value(*at), self.value(*value)))
            }
            Stmt::If(condition, then, otherwise) => {
                // Both arms are emitted even if the condition has become constant, to define their registers.
                let condition = self.value(*condition);
                let is_rare = matches!(then[..], [Stmt::Do(Effect::Rare), ..]);
                let [then, otherwise] = [then, otherwise].map(|arm| b.capture(|| self.body(arm)).0);
                if is_rare {
                    walk(&then, &mut |stmt| {
                        if let Stmt::For(counter, ..) = stmt {
                            self.rolled.push(*counter);
                        }
                    });
                }
                b.push(Stmt::If(condition, then, otherwise));
            }
            Stmt::Loop(body) => self.endless_loop(body),
            Stmt::For(counter, count, body) => {
                let folds = self.folds_when_unrolled(*counter, *count, body);
                let enter = &|d: &mut Self, k| {
                    d.unrolled.extend(folds.then_some(k));
                    d.assign(&[*counter], &[b.cast(k, counter.ty)]);
                };
                let trips = b.cast(self.value(*count), self.loop_type(*counter));
                let trip = Trip { counter: Some(*counter), enter, body, run: &|d, _, body| d.body(body) };
                self.within_loop(body, |d| d.repeat(trips, &[*count], trip));
            }
            Stmt::Block(label, body) => b.block(|exit| {
                self.labels.insert(*label, Exit::Direct(exit));
                self.body(body);
            }),
            Stmt::Break(label) => match self.labels[label] {
                Exit::Direct(exit) => b.push(Stmt::Break(exit)),
                Exit::Deferred(code) => self.suspend(code),
                Exit::Noted { way, number, end } => {
                    b.set(way, number);
                    b.push(Stmt::Break(end));
                }
            },
            Stmt::Do(effect) => self.effect(effect),
        }
    }

    /// The type of the counter of a loop, which its first variable names.
    pub(super) fn loop_type(&self, name: Val) -> Scalar {
        match (&self.variant.proof, name.register()) {
            (Some(proof), Some(register)) if proof.short_loops.binary_search(&register).is_ok() => Scalar::U32,
            _ => Scalar::U64,
        }
    }

    fn effect(&mut self, effect: &Effect) {
        match effect {
            Effect::Locate { element, access, index, shape, root } => {
                self.check(*access, index, shape);
                self.place(*element, *access, self.all_values(root));
            }
            Effect::Load(to, cell) => {
                let value = self.load_cell(*to, cell);
                self.assign(&[*to], &[value]);
            }
            Effect::Store(cell, value) => self.once(|d| {
                d.watch(cell, Usage::Write, Some(d.value(*value)));
                d.b.store(d.address(cell), d.value(*value));
            }),
            Effect::Atomic(to, op, cell, value) => {
                let old = self.once_for_all(to.ty, |d| {
                    let op = match *op {
                        AtomicOp::CompareExchange(expected) => AtomicOp::CompareExchange(d.value(expected)),
                        op => op,
                    };
                    d.watch_atomic(cell, |d| d.b.atomic(op, d.address(cell), d.value(*value)))
                });
                self.assign(&[*to], &[old]);
            }
            Effect::Accumulate(accumulation) => self.accumulation(accumulation),
            Effect::Critical(critical) => self.critical(critical),
            Effect::Scatter(cells, reduction) => self.once_apart(|d| d.scatter(cells, reduction)),
            Effect::Clear { array, .. } => self.clear_own(*array),
            &Effect::Overflow { op, left, right, when, site } => {
                if !self.cannot_fail(site) {
                    let b = self.b;
                    let overflows = b.overflows(op, self.value(left), self.value(right), self.value(when));
                    b.when(overflows, || self.fault(site, &[]));
                }
            }
            Effect::Rare => {}
            Effect::Fence(fence) => self.fence(*fence),
            Effect::Fault { site, words } => self.fault(*site, &self.all_values(words)),
            Effect::Print { site, words } => self.once(|d| {
                d.b.pseudo(Pseudo::Print {
                    site: *site,
                    location: d.kernel.sites[*site].location,
                    words: d.all_values(words),
                })
            }),
            Effect::Nested(nested) => self.nested(nested),
            Effect::Barrier { .. } | Effect::Collective { .. } => unreachable!("collectives run in lockstep"),
        }
    }
}
