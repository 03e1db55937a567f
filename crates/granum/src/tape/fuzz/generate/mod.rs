//! Makes random programs. They have no races, stay within their arrays, and mostly keep their values moderate.

mod access;
mod expression;
mod launch;
mod pattern;
mod statement;
mod team;

pub use launch::program;

use super::program::{Expr, Label, NUMBERS, Name, Stmt, View};
use fastrand::Rng;
use granum_ir::ir::Scalar;
use std::ops::Range;

/// Makes one kernel.
struct Generator<'a> {
    random: &'a mut Rng,
    numbers: [Scalar; NUMBERS],
    has_singles: bool,
    /// Whether it keeps to what makes an adjoint a gather: reads near the index, and no loops but short ones.
    is_stencil: bool,
    /// Whether it has fewer and simpler statements.
    is_small: bool,
    /// How many more statements may have others inside them.
    fuel: i32,
    /// How many more maths functions it is to call. They take long to compile.
    functions: u32,
    names: usize,
    labels: usize,
    views: Vec<View>,
    locals: Vec<(Scalar, usize)>,
    scope: Scope,
    /// The open list of statements.
    statements: Vec<Stmt>,
}

/// What the code that is being made may do with a view.
#[derive(Clone)]
enum Right {
    Nothing,
    Read,
    /// Anything, at this index and with any component.
    Own(Vec<Expr>),
    /// Anything, anywhere.
    Private,
    Accumulate,
    Scatter,
}

/// The code that may assign a variable.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    /// All threads of a team, in the same way.
    Team,
    /// One of them. The code of the team does not see such a variable.
    Thread,
    /// The function that began with this many names.
    Function(usize),
}

#[derive(Clone)]
struct Variable {
    kind: Kind,
    ty: Scalar,
    owner: Owner,
}

#[derive(Clone, Copy)]
enum Kind {
    Name(Name),
    Local(usize),
}

#[derive(Clone)]
struct Scope {
    owner: Owner,
    sees_threads: bool,
    variables: Vec<Variable>,
    /// The local into which values are mixed, so that they matter.
    mixture: usize,
    exits: Vec<Label>,
    /// For each view.
    rights: Vec<Right>,
    /// The index around which stencils lie, with the range of each axis.
    centre: Vec<(Expr, Range<usize>)>,
    /// How often the code may run for one index, roughly.
    trips: usize,
    /// Whether its results may come back as its operands, and so must be bounded.
    feeds_back: bool,
    has_lanes: bool,
}

trait Choices {
    fn pick<T: Clone>(&mut self, options: &[T]) -> T;
    fn one_in(&mut self, n: u32) -> bool;
}

impl Choices for Rng {
    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.usize(..options.len())].clone()
    }

    fn one_in(&mut self, n: u32) -> bool {
        self.u32(..n) == 0
    }
}

impl Generator<'_> {
    fn float_type(&mut self) -> Scalar {
        if self.has_singles && !self.random.one_in(4) { Scalar::F32 } else { Scalar::F64 }
    }

    fn name(&mut self) -> Name {
        self.names += 1;
        Name(self.names - 1)
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    fn push(&mut self, stmt: Stmt) {
        self.statements.push(stmt);
    }

    /// Lets the code that follows use a variable.
    fn admit(&mut self, kind: Kind, ty: Scalar) {
        self.scope.variables.push(Variable { kind, ty, owner: self.scope.owner });
    }

    /// A name for the value, which only the caller knows.
    fn hidden(&mut self, value: Expr) -> Name {
        let name = self.name();
        self.push(Stmt::Let(name, value));
        name
    }

    fn bind(&mut self, ty: Scalar, value: Expr) -> Expr {
        let name = self.hidden(value);
        self.admit(Kind::Name(name), ty);
        Expr::Name(name)
    }

    fn local(&mut self, ty: Scalar, len: usize) -> usize {
        self.locals.push((ty, len));
        self.locals.len() - 1
    }

    /// Returns the statements that `make` pushes. What they declare stays in scope.
    fn open_block(&mut self, make: impl FnOnce(&mut Self)) -> Vec<Stmt> {
        let outer = std::mem::take(&mut self.statements);
        make(self);
        std::mem::replace(&mut self.statements, outer)
    }

    fn block(&mut self, make: impl FnOnce(&mut Self)) -> Vec<Stmt> {
        let outer = self.scope.clone();
        let statements = self.open_block(make);
        self.scope = outer;
        statements
    }
}
