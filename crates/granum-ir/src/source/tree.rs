//! The syntax tree. The macros write it out as a constant, with names resolved and sugar removed.

pub type Line = u32;
/// A local variable, numbered within its function.
pub type Var = usize;
/// A loop, labelled block or function body that can be left early.
pub type Target = u32;
/// A position in [`super::Def::facts`].
pub type FactId = usize;
type Sub = &'static Expr;

/// A function or a closure. A kernel's first parameter is its captures, as nested pairs.
pub struct Function {
    pub line: Line,
    pub parameters: &'static [Pat],
    /// What `return` leaves.
    pub target: Target,
    pub body: Expr,
}

/// A variant's name in the tree is empty unless the path named its enum too, since `use` can rename a variant.
pub enum Expr {
    Var(Var),
    Capture(usize),
    Const(FactId),
    Field(Sub, &'static str),
    Index(Line, FactId, Reach, Sub, Sub),
    Borrow(Sub),
    BorrowMut(Sub),
    /// The fact is the number of references in the type of the result. Without it there are none.
    Deref(Option<FactId>, Sub),
    Unary(Line, Operator, FactId, Sub),
    Binary(Line, Operator, FactId, Sub, Sub),
    And(Sub, Sub),
    Or(Sub, Sub),
    Assign(Line, Sub, Sub),
    /// A compound assignment.
    Update(Line, Operator, FactId, Sub, Sub),
    Cast(FactId, Sub),
    Tuple(&'static [Expr]),
    Array(&'static [Expr]),
    Repeat(Sub, FactId),
    /// A struct or an enum variant: its type, its name, its fields and the `..base`.
    Construct(FactId, &'static str, &'static [(&'static str, Expr)], Option<Sub>),
    /// The start, the end, and whether the end is included.
    Range(Option<Sub>, Option<Sub>, bool),
    Call(Line, FactId, &'static [Expr]),
    /// A call whose first argument is a receiver, to be borrowed or dereferenced as the callee asks.
    Method(Line, FactId, &'static [Expr]),
    /// A call of a closure.
    Apply(Line, Sub, &'static [Expr]),
    /// A closure, the variables that it uses, and whether it moves them.
    Closure(&'static Function, &'static [Var], bool),
    Block(&'static [Stmt], Sub),
    Labelled(Target, Sub),
    /// `let` in a condition.
    Is(&'static Pat, Sub),
    If(Sub, Sub, Sub),
    Match(Sub, &'static [Arm]),
    Loop(Target, Sub),
    For(Line, Option<FactId>, Target, &'static Pat, Sub, Sub),
    Break(Target, Sub),
    Continue(Target),
    Print(Line, Stream, FactId, &'static [Expr]),
    Panic(Line, FactId, &'static [Expr]),
}

/// How the native copy reaches an element of a view.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It works on a copy, which it loads and stores with atomics.
    Copied,
    /// It has a plain reference, which may outlive the statement.
    Pinned,
}

pub enum Stmt {
    Let(Line, Pat, Expr),
    /// A `let` without a value.
    Declare(&'static [Var]),
    Expr(Line, Expr),
}

pub struct Arm {
    pub pattern: Pat,
    pub guard: Option<Expr>,
    pub body: Expr,
}

pub enum Pat {
    Wild,
    /// A binding, and the pattern after its `@`.
    Bind(Var, Binding, &'static Pat),
    Equals(Literal),
    /// The start, the end, and whether the end is included.
    Range(Option<Literal>, Option<Literal>, bool),
    Deref(&'static Pat),
    Or(&'static [Pat]),
    /// The elements of a tuple, an array or a tuple variant: its name if it has one, the patterns before `..`, the
    /// pattern for what that skips if there is a `..`, and those after it.
    Sequence(&'static str, &'static [Pat], Option<&'static Pat>, &'static [Pat]),
    /// The fields of a struct or a variant.
    Fields(&'static str, &'static [(&'static str, Pat)]),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    Value,
    Mutable,
    Reference,
    MutableReference,
}

/// A constant in a pattern. Numbers take their type from what they are matched against.
pub enum Literal {
    Integer(i128),
    Float(f32, f64),
    Named(FactId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Neg,
    Not,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}
