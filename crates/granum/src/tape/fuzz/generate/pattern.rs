//! Random reducers, and the functions of loops, reductions and scans.

use super::super::program::{Expr, Function, Name, Pattern, Reducer};
use super::{Choices, Generator, Kind, Owner, Right};
use granum_ir::ir::{BinaryOp, Scalar};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Join {
    Sum,
    Product,
    Min,
    Max,
    ComplexProduct,
    /// Composes maps `a * x + b`, which do not commute.
    Affine,
}

impl Generator<'_> {
    fn fresh_names(&mut self, count: usize) -> Vec<Name> {
        (0..count).map(|_| self.name()).collect()
    }

    pub(super) fn reducer(&mut self, join: Join, ty: Scalar, width: usize) -> Reducer {
        let parameters = self.fresh_names(2 * width);
        let left = |k: usize| Expr::Name(parameters[k]);
        let right = |k: usize| Expr::Name(parameters[width + k]);
        let each = |op, identity| (vec![identity; width], (0..width).map(|k| left(k).with(op, right(k))).collect());
        let (identity, results) = match join {
            Join::Sum => each(BinaryOp::Add, 0.0),
            Join::Product => each(BinaryOp::Mul, 1.0),
            Join::Min => each(BinaryOp::Min, f64::INFINITY),
            Join::Max => each(BinaryOp::Max, f64::NEG_INFINITY),
            Join::ComplexProduct => {
                let real = left(0) * right(0) - left(1) * right(1);
                (vec![1.0, 0.0], vec![real, left(0) * right(1) + left(1) * right(0)])
            }
            Join::Affine => (vec![1.0, 0.0], vec![left(0) * right(0), left(1) * right(0) + right(1)]),
        };
        let says_that_it_adds = join == Join::Sum && !self.random.one_in(4);
        Reducer { ty, identity, join: Function { parameters, body: Vec::new(), results }, says_that_it_adds }
    }

    pub(super) fn reducer_of_one(&mut self) -> Reducer {
        let join = self.random.pick(&[Join::Sum, Join::Sum, Join::Sum, Join::Sum, Join::Product, Join::Min, Join::Max]);
        let ty = self.float_type();
        self.reducer(join, ty, 1)
    }

    pub(super) fn any_reducer(&mut self, keeps_order: bool) -> Reducer {
        let ty = self.float_type();
        match self.random.u8(..10) {
            0 | 1 if keeps_order => self.reducer(Join::Affine, ty, 2),
            2 => self.reducer(Join::Sum, ty, 2),
            3 => self.reducer(Join::ComplexProduct, ty, 2),
            _ => self.reducer_of_one(),
        }
    }

    /// A value of which many can be joined, without growing large or tying.
    pub(super) fn operands(&mut self, reducer: &Reducer) -> Vec<Expr> {
        let ty = reducer.ty;
        let operand = |&identity: &f64| match identity.is_finite() {
            true => self.outcome(ty).within(identity - 0.25..identity + 0.25),
            false => self.outcome(ty) + self.integer().cast(ty) * Expr::Constant(ty, 0.015625),
        };
        reducer.identity.iter().map(operand).collect()
    }

    /// The same, after some statements and writes.
    pub(super) fn contribution(&mut self, reducer: &Reducer) -> Vec<Expr> {
        self.work();
        self.operands(reducer)
    }

    /// Some statements, and then a write to each view that may have one.
    pub(super) fn work(&mut self) {
        self.some_statements();
        if self.functions > 0 {
            let ty = self.float_type();
            let value = self.function_call(ty, 0);
            self.mix(value);
        }
        self.writable().into_iter().for_each(|view| self.write(view));
    }

    /// Names for a value of the reducer.
    pub(super) fn receivers(&mut self, reducer: &Reducer) -> Vec<Name> {
        self.fresh_names(reducer.identity.len())
    }

    /// Uses a total or a prefix, which is infinite if it is the extremum of nothing.
    pub(super) fn receive(&mut self, ty: Scalar, names: &[Name]) {
        for &name in names {
            let limit = f64::from(3.0 + self.random.f32());
            let above = Expr::Name(name).with(BinaryOp::Max, Expr::Constant(ty, -limit));
            let value = self.bind(ty, above.with(BinaryOp::Min, Expr::Constant(ty, limit)));
            self.mix(value);
        }
    }

    pub(super) fn forbid_writes(&mut self) {
        self.writable().into_iter().for_each(|view| self.scope.rights[view] = Right::Nothing);
    }

    /// A function of an index, and of a prefix if there is a reducer. `enter` adapts the scope to the index.
    pub(super) fn function(
        &mut self,
        rank: usize,
        prefix: Option<&Reducer>,
        enter: &dyn Fn(&mut Self, &[Name]),
        make: impl FnOnce(&mut Self) -> Vec<Expr>,
    ) -> Function {
        let index = self.fresh_names(rank);
        let before = prefix.map_or(Vec::new(), |reducer| self.receivers(reducer));
        let mut results = Vec::new();
        let body = self.block(|g| {
            g.scope.owner = Owner::Function(g.name().0);
            g.scope.exits.clear();
            index.iter().for_each(|&name| g.admit(Kind::Name(name), Scalar::U64));
            enter(g, &index);
            g.begin_mixture();
            prefix.inspect(|reducer| g.receive(reducer.ty, &before));
            results = make(g);
        });
        Function { parameters: [index, before].concat(), body, results }
    }

    pub(super) fn pattern(
        &mut self,
        rank: usize,
        reducer: Option<Reducer>,
        is_scan: bool,
        enter: &dyn Fn(&mut Self, &[Name]),
    ) -> Pattern {
        let effects = |g: &mut Self| {
            g.work();
            Vec::new()
        };
        let enter_first = |g: &mut Self, index: &[Name]| {
            enter(g, index);
            if is_scan {
                g.forbid_writes();
            }
        };
        let body = match &reducer {
            Some(reducer) => self.function(rank, None, &enter_first, |g| g.contribution(reducer)),
            None => self.function(rank, None, enter, effects),
        };
        let output = is_scan.then(|| self.function(rank, reducer.as_ref(), enter, effects));
        Pattern { body, reducer, output }
    }
}
