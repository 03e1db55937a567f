//! A random program, as a tree. Of the IR it takes only the names of types and operations.

use granum_ir::ir::{BinaryOp, Level, Math, Scalar};
use std::ops::{Add, Mul, Range, Rem, Sub};

pub const MOST_ARRAYS: usize = 4;
/// Every kernel captures so many floats.
pub const NUMBERS: usize = 2;

pub struct Program {
    /// Up to [`MOST_ARRAYS`], and then those that receive totals.
    pub arrays: Vec<Storage>,
    pub kernels: Vec<Kernel>,
    /// Each run of kernels, and how often it is repeated.
    pub loops: Vec<(Range<usize>, usize)>,
    /// The first is an `f64`.
    pub numbers: [Scalar; NUMBERS],
    /// How many of them the tape watches.
    pub watched: usize,
    pub has_singles: bool,
    /// Whether the last kernel is a reduction whose total is differentiated too.
    pub has_loss: bool,
}

/// The offset and the type of each field. There are no gaps.
#[derive(Clone, Copy, Debug)]
pub struct Element(pub &'static [(usize, Scalar)]);

impl Element {
    pub fn size(self) -> usize {
        self.0.iter().map(|field| field.1.bytes()).sum()
    }

    /// The type that all fields have.
    pub fn only_type(self) -> Option<Scalar> {
        Some(self.0[0].1).filter(|&first| self.0.iter().all(|field| field.1 == first))
    }
}

#[derive(Debug)]
pub struct Storage {
    pub element: Element,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    /// An axis that no launch follows.
    pub components: Option<usize>,
    pub is_zero: bool,
    pub is_input: bool,
    pub is_output: bool,
}

impl Storage {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    Array(usize),
    Scratch { per_thread: bool },
}

#[derive(Clone, Debug)]
pub struct View {
    pub home: Home,
    pub element: Element,
    /// The position of the element whose index is all zeros.
    pub first: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    pub components: Option<usize>,
}

pub struct Kernel {
    pub indices: Indices,
    pub views: Vec<View>,
    /// The type and the length of each.
    pub locals: Vec<(Scalar, usize)>,
    pub names: usize,
    /// The body of a team takes the league's rank and size, and then the team's.
    pub pattern: Pattern,
    /// The view that receives the total.
    pub target: Option<usize>,
}

#[derive(Debug)]
pub enum Indices {
    /// The launch's own indices have this type, and are less by `bias`.
    Box {
        ranges: Vec<Range<usize>>,
        ty: Scalar,
        bias: usize,
    },
    Teams {
        league: usize,
        size: usize,
        lanes: usize,
    },
}

/// A loop, a reduction or a scan.
pub struct Pattern {
    pub body: Function,
    pub reducer: Option<Reducer>,
    /// Takes the index, and then the prefix.
    pub output: Option<Function>,
}

pub struct Function {
    pub parameters: Vec<Name>,
    pub body: Vec<Stmt>,
    pub results: Vec<Expr>,
}

pub struct Reducer {
    pub ty: Scalar,
    pub identity: Vec<f64>,
    /// It has no statements.
    pub join: Function,
    pub says_that_it_adds: bool,
}

#[derive(Clone, Copy)]
pub struct Name(pub usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(pub usize);

/// Integers are `u64`.
#[derive(Clone)]
pub enum Expr {
    Integer(usize),
    /// An integer that is captured.
    Word(usize),
    /// Of a view, on an axis.
    Extent(usize, usize),
    Constant(Scalar, f64),
    Number(usize),
    Name(Name),
    Neg(Box<Expr>),
    Math(Math, Box<Expr>),
    Binary(BinaryOp, Box<[Expr; 2]>),
    Fma(Box<[Expr; 3]>),
    Select(Box<[Expr; 3]>),
    /// As `Select`, but only one arm is computed.
    Branch(Box<[Expr; 3]>),
    Pick(Box<Expr>, Vec<Expr>),
    Cast(Scalar, Box<Expr>),
    /// The middle of the range, plus its length times `x / (1 + x * x)`. That lies within it.
    Within(Range<f64>, Box<Expr>),
    Get(usize, Box<Expr>),
    /// An element of a view.
    Locate(usize, Vec<Expr>),
    Load(Box<Cell>),
}

#[derive(Clone)]
pub struct Cell {
    pub view: usize,
    pub element: Expr,
    /// A constant, unless all fields have one type.
    pub field: Expr,
    pub ty: Scalar,
}

pub enum Stmt {
    Let(Name, Expr),
    /// A local, a position and a value.
    Set(usize, Expr, Expr),
    Store(Cell, Expr),
    Accumulate(Cell, BinaryOp, Expr),
    /// Adds a value to each field of an element of a view.
    Scatter(usize, Expr, Reducer, Vec<Expr>),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    For(Name, Expr, Vec<Stmt>),
    Loop(Vec<Stmt>),
    Block(Label, Vec<Stmt>),
    Break(Label),
    Barrier,
    Clear(usize),
    Nested(Box<Nested>),
    Collective(Exchange, Vec<Expr>, Vec<Name>),
}

/// What threads share depends on no thread's own values.
pub struct Nested {
    pub level: Level,
    pub lower: Vec<usize>,
    pub counts: Vec<Expr>,
    pub pattern: Pattern,
    pub results: Vec<Name>,
}

pub enum Exchange {
    Reduce(Reducer),
    Scan(Reducer),
    Broadcast(Expr),
    Single(Function),
    Shuffle { width: usize, from: Expr },
}

impl Expr {
    pub fn with(self, op: BinaryOp, other: Expr) -> Expr {
        Expr::Binary(op, Box::new([self, other]))
    }

    pub fn within(self, range: Range<f64>) -> Expr {
        Expr::Within(range, Box::new(self))
    }

    pub fn cast(self, ty: Scalar) -> Expr {
        Expr::Cast(ty, Box::new(self))
    }

    pub fn variable(local: usize) -> Expr {
        Expr::Get(local, Box::new(Expr::Integer(0)))
    }
}

macro_rules! operators {
    ($($op:ident $method:ident),*) => {$(
        impl $op for Expr {
            type Output = Expr;

            fn $method(self, other: Expr) -> Expr {
                self.with(BinaryOp::$op, other)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Rem rem);
