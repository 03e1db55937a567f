//! Random statements of one thread.

use super::super::program::{Expr, Name, Nested, Stmt};
use super::{Choices, Generator, Kind};
use granum_ir::ir::{BinaryOp, Level, Scalar};

/// No loop begins in code that runs more often than this for one index.
const MOST_TRIPS: usize = 20;

impl Generator<'_> {
    /// Gives the code that follows a mixture of its own.
    pub(super) fn begin_mixture(&mut self) {
        let ty = self.float_type();
        let first = self.leaf(ty);
        self.scope.mixture = self.local(ty, 1);
        self.set(self.scope.mixture, first);
        self.admit(Kind::Local(self.scope.mixture), ty);
    }

    fn set(&mut self, local: usize, value: Expr) {
        self.push(Stmt::Set(local, Expr::Integer(0), value));
    }

    pub(super) fn mix(&mut self, value: Expr) {
        let mixture = self.scope.mixture;
        let ty = self.locals[mixture].0;
        let old = Expr::variable(mixture);
        let new = match self.random.u8(..3) {
            0 => old * value.cast(ty).within(0.5..1.25),
            1 if !self.scope.feeds_back => old + value.cast(ty),
            _ => (old - value.cast(ty)) * Expr::Constant(ty, 0.625),
        };
        self.set(mixture, new);
    }

    /// A value that depends on all that has been mixed.
    pub(super) fn outcome(&mut self, ty: Scalar) -> Expr {
        let mixture = Expr::variable(self.scope.mixture).cast(ty);
        let sum = if self.random.one_in(3) { mixture } else { mixture + self.real(ty, 1) };
        if self.scope.feeds_back || self.random.one_in(4) { sum.within(-1.0..1.25) } else { sum }
    }

    pub(super) fn some_statements(&mut self) {
        (0..self.random.u8(1..if self.is_small { 2 } else { 3 })).for_each(|_| self.statement());
    }

    fn statement(&mut self) {
        self.fuel -= 1;
        let ty = self.float_type();
        let may_loop = self.scope.trips <= MOST_TRIPS;
        match self.random.u8(..if self.fuel > 0 { 26 } else { 11 }) {
            0 => {
                let value = self.moderate(ty);
                let value = self.bind(ty, value);
                self.mix(value);
            }
            1..3 => self.assign(),
            3..6 if let Some(view) = self.random.choice(self.writable()) => self.write(view),
            6..9 if !self.scope.exits.is_empty() => self.leave(),
            9 if let Some(value) = self.load_through_reference(ty) => self.mix(value),
            11..14 if !self.is_stencil || self.random.one_in(3) => self.declare(),
            14..17 => self.branch(&mut Self::some_statements),
            17 => {
                let label = self.label();
                let body = self.block(|g| {
                    g.scope.exits.push(label);
                    g.some_statements();
                    g.leave();
                    g.statement();
                });
                self.push(Stmt::Block(label, body));
            }
            18 if !self.scope.exits.is_empty() => self.let_else(),
            19..23 if may_loop => self.counted_loop(true, &mut Self::some_statements),
            23..25 if may_loop && !self.is_stencil => self.while_loop(&mut Self::some_statements),
            25 if may_loop && !self.is_stencil => self.lanes(),
            _ => {
                let value = self.moderate(ty);
                self.mix(value);
            }
        }
    }

    fn anything(&mut self, ty: Scalar) -> Expr {
        if ty.is_float() { self.moderate(ty) } else { self.below(11) }
    }

    /// A variable, an array that falls apart into registers, or one that is too long for that.
    fn declare(&mut self) {
        let ty = if self.random.one_in(5) { Scalar::U64 } else { self.float_type() };
        let len = if self.scope.trips > 4 { self.random.pick(&[1, 3]) } else { self.random.pick(&[1, 2, 3, 17, 33]) };
        let local = self.local(ty, len);
        let counter = self.name();
        let fill = self.block(|g| {
            g.admit(Kind::Name(counter), Scalar::U64);
            let value = match len > 3 && ty.is_float() {
                true => Expr::Number(g.random.usize(..g.numbers.len())).cast(ty),
                false if ty.is_float() => g.leaf(ty),
                false => Expr::Name(counter),
            };
            g.push(Stmt::Set(local, Expr::Name(counter), value));
        });
        self.push(Stmt::For(counter, Expr::Integer(len), fill));
        self.admit(Kind::Local(local), ty);
        self.assign();
        self.statement();
        let at = self.slot(local);
        self.mix(Expr::Get(local, Box::new(at)).cast(self.locals[self.scope.mixture].0));
    }

    fn assign(&mut self) {
        let own = self.scope.variables.iter().filter(|variable| variable.owner == self.scope.owner);
        let locals: Vec<_> =
            own.filter_map(|one| if let Kind::Local(local) = one.kind { Some(local) } else { None }).collect();
        let local = if self.random.one_in(4) { self.random.pick(&locals) } else { locals[locals.len() - 1] };
        let value = self.anything(self.locals[local].0);
        if local == self.scope.mixture {
            return self.mix(value);
        }
        let at = self.slot(local);
        self.push(Stmt::Set(local, at, value));
    }

    pub(super) fn leave(&mut self) {
        let Some(&exit) = self.random.choice(&self.scope.exits) else { return };
        let condition = self.condition();
        let then = self.block(|g| {
            if g.random.one_in(3) {
                g.statement();
            }
            g.push(Stmt::Break(exit));
        });
        self.push(Stmt::If(condition, then, Vec::new()));
    }

    /// What the one arm declares outlives it, because the other leaves.
    fn let_else(&mut self) {
        let exit = self.random.pick(&self.scope.exits);
        let condition = self.condition();
        let then = self.open_block(|g| {
            let ty = g.float_type();
            let value = g.moderate(ty);
            g.bind(ty, value);
        });
        self.push(Stmt::If(condition, then, vec![Stmt::Break(exit)]));
        self.statement();
    }

    pub(super) fn branch(&mut self, arm: &mut dyn FnMut(&mut Self)) {
        let condition = self.condition();
        let then = self.block(&mut *arm);
        let otherwise = if self.random.bool() { self.block(arm) } else { Vec::new() };
        self.push(Stmt::If(condition, then, otherwise));
    }

    /// The body of a loop, in the block that `continue` leaves.
    fn trip(&mut self, counter: Name, trips: usize, body: &mut dyn FnMut(&mut Self)) {
        let again = self.label();
        let body = self.block(|g| {
            g.admit(Kind::Name(counter), Scalar::U64);
            g.scope.exits.push(again);
            g.scope.trips *= trips.max(1);
            g.scope.feeds_back = true;
            body(g);
        });
        self.push(Stmt::Block(again, body));
    }

    pub(super) fn counted_loop(&mut self, may_be_long: bool, body: &mut dyn FnMut(&mut Self)) {
        let (count, trips) = match self.random.u8(..if self.is_stencil { 2 } else { 8 }) {
            0 | 1 => (Expr::Integer(2), 2),
            // This is too long to be unrolled.
            2 if may_be_long && self.scope.trips == 1 => (Expr::Integer(33), 33),
            3 => (Expr::Word(3), 3),
            _ => (self.below(5), 4),
        };
        let done = self.label();
        let counter = self.name();
        let body = self.block(|g| {
            g.scope.exits.push(done);
            g.trip(counter, trips, body);
        });
        self.push(Stmt::Block(done, vec![Stmt::For(counter, count, body)]));
    }

    /// The value that it computes before its test outlives it, as that of `break value` does.
    pub(super) fn while_loop(&mut self, body: &mut dyn FnMut(&mut Self)) {
        let done = self.label();
        let trips = self.local(Scalar::U64, 1);
        self.set(trips, Expr::Integer(0));
        let mut last = None;
        let body = self.open_block(|g| {
            let counter = g.hidden(Expr::variable(trips));
            g.admit(Kind::Name(counter), Scalar::U64);
            let ty = g.float_type();
            let value = g.real(ty, 1).within(-1.0..1.5);
            let value = g.bind(ty, value);
            let is_over = g.known(3).with(BinaryOp::Le, Expr::Name(counter));
            let has_converged = value.clone().with(BinaryOp::Lt, g.constant(ty));
            g.push(Stmt::If(is_over.with(BinaryOp::Or, has_converged), vec![Stmt::Break(done)], Vec::new()));
            g.set(trips, Expr::Name(counter) + Expr::Integer(1));
            g.scope.exits.push(done);
            g.trip(counter, 3, body);
            g.scope.exits.pop();
            last = Some(value);
        });
        self.push(Stmt::Block(done, vec![Stmt::Loop(body)]));
        self.mix(last.expect("the body has been made"));
    }

    /// A reduction that one thread runs by itself, or with its lanes.
    fn lanes(&mut self) {
        let level = if self.scope.has_lanes { Level::Lanes } else { Level::Simd };
        let counts = vec![self.below(5)];
        let reducer = self.any_reducer(false);
        let results = self.receivers(&reducer);
        let ty = reducer.ty;
        let pattern = self.pattern(1, Some(reducer), false, &|g, _| {
            g.scope.trips *= 4;
            g.scope.has_lanes = false;
            g.forbid_writes();
        });
        self.push(Stmt::Nested(Box::new(Nested { level, lower: vec![1], counts, pattern, results: results.clone() })));
        self.receive(ty, &results);
    }
}
