//! Random loads and writes, within the rights of the scope.

use super::super::program::{Cell, Expr, Stmt};
use super::pattern::Join;
use super::{Choices, Generator, Right};
use granum_ir::ir::{BinaryOp, Scalar};
use std::ops::Range;

impl Generator<'_> {
    fn views_where(&self, holds: impl Fn(usize, &Right) -> bool) -> Vec<usize> {
        (0..self.views.len()).filter(|&view| holds(view, &self.scope.rights[view])).collect()
    }

    /// A position near `at`, which lies in `range`. It is within the view if the guards that it adds hold.
    fn near(&mut self, (at, range): (Expr, Range<usize>), view: usize, axis: usize, guards: &mut Vec<Expr>) -> Expr {
        use BinaryOp::*;
        let len = self.views[view].shape[axis];
        let extent = if self.random.one_in(4) { Expr::Integer(len) } else { Expr::Extent(view, axis) };
        let last = extent.clone() - Expr::Integer(1);
        let distance = self.random.pick(&[0, 0, 1, 1, 1, 2]).min(len);
        let by = if self.random.one_in(8) { Expr::Word(distance) } else { Expr::Integer(distance) };
        let is_left = self.random.bool();
        let shifted = at.clone().with(if is_left { Sub } else { Add }, by.clone());
        if if is_left { range.start >= distance && range.end - distance <= len } else { range.end + distance <= len } {
            return shifted;
        }
        match self.random.u8(..4) {
            0 if is_left => (at + extent.clone() - by) % extent,
            0 => shifted % extent,
            1 if is_left && distance == 1 && range.end <= len => {
                Expr::Branch(Box::new([at.with(Eq, Expr::Integer(0)), last, shifted]))
            }
            1 | 2 if is_left => (at.with(Max, by.clone()) - by).with(Min, last),
            1 | 2 => shifted.with(Min, last),
            _ => {
                guards.extend(is_left.then(|| by.with(Le, at)));
                guards.push(shifted.clone().with(Lt, extent));
                shifted
            }
        }
    }

    /// An element, and the conditions for using it, each of which needs those before it.
    fn element(&mut self, view: usize) -> (Expr, Vec<Expr>) {
        let shape = self.views[view].shape.clone();
        let components = self.views[view].components;
        let axes: Vec<_> = (0..shape.len()).filter(|&axis| Some(axis) != components).collect();
        let is_near = axes.len() == self.scope.centre.len() && (self.is_stencil || self.random.bool());
        let mut guards = Vec::new();
        let mut index = match &self.scope.rights[view] {
            Right::Own(index) => index.clone(),
            _ if is_near => {
                let mut centre = self.scope.centre.clone();
                // A stencil is transposed for all uses of a view, or for none.
                if (self.is_stencil && view == 2) || (!self.is_stencil && self.random.one_in(6)) {
                    centre.reverse();
                }
                centre.into_iter().zip(axes).map(|(at, axis)| self.near(at, view, axis, &mut guards)).collect()
            }
            _ => axes.into_iter().map(|axis| self.position(shape[axis])).collect(),
        };
        if let Some(axis) = components {
            let component = self.random.usize(..shape[axis]);
            index.insert(axis, if self.is_stencil { self.known(component) } else { self.position(shape[axis]) });
        }
        (Expr::Locate(view, index), guards)
    }

    fn cell(&mut self, view: usize, element: Expr, is_float: bool) -> Cell {
        let layout = self.views[view].element;
        let fitting: Vec<_> = (0..layout.0.len()).filter(|&k| layout.0[k].1.is_float() == is_float).collect();
        let field = self.random.pick(&fitting);
        let is_dynamic = layout.only_type().is_some() && !self.is_stencil && self.random.one_in(3);
        let ty = layout.0[field].1;
        Cell { view, element, field: if is_dynamic { self.position(fitting.len()) } else { Expr::Integer(field) }, ty }
    }

    fn readable(&mut self, is_float: bool) -> Option<usize> {
        let views = self.views_where(|view, right| {
            matches!(right, Right::Read | Right::Own(_) | Right::Private)
                && self.views[view].element.0.iter().any(|field| field.1.is_float() == is_float)
        });
        self.random.choice(views)
    }

    pub(super) fn load(&mut self, is_float: bool) -> Option<Expr> {
        let view = self.readable(is_float)?;
        // The index may load too, but that must end.
        let right = self.scope.rights[view].clone();
        if !matches!(right, Right::Own(_)) {
            self.scope.rights[view] = Right::Nothing;
        }
        let (element, guards) = self.element(view);
        let cell = self.cell(view, element, is_float);
        self.scope.rights[view] = right;
        let outside = if is_float { self.constant(cell.ty) } else { Expr::Integer(1).cast(cell.ty) };
        let guard = |inner, guard| Expr::Branch(Box::new([guard, inner, outside.clone()]));
        Some(guards.into_iter().rfold(Expr::Load(Box::new(cell)), guard))
    }

    /// `*(if c { &x[i] } else { &y[j] })`, whose elements are used outside the arms that locate them.
    pub(super) fn load_through_reference(&mut self, ty: Scalar) -> Option<Expr> {
        let flag = self.local(Scalar::U64, 1);
        let mut arm = |number| {
            let view = self.readable(true)?;
            let (element, guards) = self.element(view);
            let name = self.name();
            let locates = vec![Stmt::Let(name, element), Stmt::Set(flag, Expr::Integer(0), Expr::Integer(number))];
            guards.is_empty().then(|| (locates, Expr::Load(Box::new(self.cell(view, Expr::Name(name), true))).cast(ty)))
        };
        let (then, first) = arm(0)?;
        let (otherwise, second) = arm(1)?;
        let condition = self.condition();
        self.push(Stmt::If(condition, then, otherwise));
        let is_first = Expr::variable(flag).with(BinaryOp::Eq, Expr::Integer(0));
        Some(Expr::Branch(Box::new([is_first, first, second])))
    }

    pub(super) fn writable(&self) -> Vec<usize> {
        self.views_where(|_, right| !matches!(right, Right::Nothing | Right::Read))
    }

    pub(super) fn write(&mut self, view: usize) {
        let (element, guards) = self.element(view);
        let stmt = match self.scope.rights[view] {
            Right::Scatter => {
                let fields = self.views[view].element.0;
                let values = fields.iter().map(|field| self.outcome(field.1)).collect();
                Stmt::Scatter(view, element, self.reducer(Join::Sum, fields[0].1, fields.len()), values)
            }
            Right::Own(_) | Right::Private if !self.random.one_in(4) => {
                let cell = self.cell(view, element, true);
                let value = if self.random.one_in(12) { self.constant(cell.ty) } else { self.outcome(cell.ty) };
                Stmt::Store(cell, value)
            }
            _ => {
                let cell = self.cell(view, element, true);
                let value = self.outcome(cell.ty);
                Stmt::Accumulate(cell, self.random.pick(&[BinaryOp::Add, BinaryOp::Add, BinaryOp::Sub]), value)
            }
        };
        self.push(guards.into_iter().rfold(stmt, |inner, guard| Stmt::If(guard, vec![inner], Vec::new())));
    }
}
