//! Appends statements, folding constants on the way.

use super::{
    BinaryOp, Body, Expr, Label, Local, LocalId, Location, Register, Scalar, Source, Stmt, Table, UnaryOp, Val,
};
use std::cell::{Cell, Ref, RefCell};

/// Its methods take `&self`, so that calls nest as the expressions do.
pub struct Builder<E> {
    body: RefCell<Body<E>>,
    /// For each register, the expression that gives its value, unless an effect or a loop does.
    definitions: RefCell<Table<Register, Option<Expr>>>,
    /// For each register, the line of the source that it was made for.
    locations: RefCell<Table<Register, Option<Location>>>,
    at: Cell<Option<Location>>,
    locals: RefCell<Table<LocalId, Local>>,
    labels: Cell<usize>,
    statements: Cell<usize>,
}

impl<E> Default for Builder<E> {
    fn default() -> Self {
        Builder {
            body: RefCell::default(),
            definitions: RefCell::default(),
            locations: RefCell::default(),
            at: Cell::default(),
            locals: RefCell::default(),
            labels: Cell::new(0),
            statements: Cell::new(0),
        }
    }
}

macro_rules! binary {
    ($($method:ident $op:ident),*) => {$(
        pub fn $method(&self, a: Val, b: Val) -> Val {
            self.binary(BinaryOp::$op, a, b)
        }
    )*};
}

impl<E> Builder<E> {
    pub fn push(&self, stmt: Stmt<E>) {
        self.statements.set(self.statements.get() + 1);
        self.body.borrow_mut().push(stmt);
    }

    pub fn effect(&self, effect: E) {
        self.push(Stmt::Do(effect));
    }

    /// Appends what [`Self::capture`] returned.
    pub fn splice(&self, body: Body<E>) {
        self.body.borrow_mut().extend(body);
    }

    /// Returns the statements that `build` emits instead of appending them.
    pub fn capture<R>(&self, build: impl FnOnce() -> R) -> (Body<E>, R) {
        let outer = self.exchange(Vec::new());
        let result = build();
        (self.exchange(outer), result)
    }

    /// Inlined, it would be compiled again for each of some hundred closures.
    #[inline(never)]
    fn exchange(&self, body: Body<E>) -> Body<E> {
        self.body.replace(body)
    }

    /// The statements so far of the innermost open block.
    pub fn block_so_far(&self) -> Ref<'_, Body<E>> {
        self.body.borrow()
    }

    /// How many statements have been emitted.
    pub fn statements(&self) -> usize {
        self.statements.get()
    }

    pub fn definition(&self, value: Val) -> Option<Expr> {
        self.definitions.borrow()[value.register()?].clone()
    }

    pub fn definitions(&self) -> Table<Register, Option<Expr>> {
        self.definitions.borrow().clone()
    }

    /// Sets the location of the registers that follow.
    pub fn go_to(&self, location: Location) {
        self.at.set(Some(location));
    }

    pub fn locations(&self) -> Table<Register, Option<Location>> {
        self.locations.borrow().clone()
    }

    pub fn locals(&self) -> Table<LocalId, Local> {
        self.locals.borrow().clone()
    }

    pub fn register_count(&self) -> usize {
        self.definitions.borrow().len()
    }

    pub fn local_count(&self) -> usize {
        self.locals.borrow().len()
    }

    /// A register for an effect, a loop or a caller to assign.
    pub fn register(&self, ty: Scalar) -> Val {
        self.define(ty, None)
    }

    /// As [`Self::register`], with a location of its own.
    pub fn register_at(&self, ty: Scalar, location: Option<Location>) -> Val {
        let outer = self.at.replace(location);
        let register = self.register(ty);
        self.at.set(outer);
        register
    }

    pub fn location(&self, value: Val) -> Option<Location> {
        self.locations.borrow()[value.register()?]
    }

    fn define(&self, ty: Scalar, definition: Option<Expr>) -> Val {
        let register = self.definitions.borrow_mut().push(definition);
        self.locations.borrow_mut().push(self.at.get());
        Val { ty, source: Source::Register(register) }
    }

    pub fn label(&self) -> Label {
        Label(self.labels.replace(self.labels.get() + 1))
    }

    pub fn local(&self, ty: Scalar, len: usize) -> Local {
        let local = Local { id: LocalId::new(self.local_count()), ty, len };
        self.locals.borrow_mut().push(local);
        local
    }

    /// A local of one element.
    pub fn variable(&self, initial: Val) -> Local {
        let local = self.local(initial.ty, 1);
        self.set(local, initial);
        local
    }

    pub fn get(&self, local: Local) -> Val {
        self.compute(local.ty, Expr::Get(local, Val::u32(0)))
    }

    pub fn set(&self, local: Local, value: Val) {
        self.push(Stmt::Set(local, Val::u32(0), value));
    }

    pub fn compute(&self, ty: Scalar, expr: Expr) -> Val {
        // The prover trusts constants, so only results that every compiler must agree on become one.
        let is_certain = |&bits: &u64| !ty.is_float() || (expr.is_exact() && !ty.float(bits).is_nan());
        if let Some(bits) = expr.evaluate(ty, Val::constant).filter(is_certain) {
            return Val::bits(ty, bits);
        }
        if let Some(value) = simplified(ty, &expr) {
            return value;
        }
        let register = self.define(ty, Some(expr.clone()));
        self.push(Stmt::Let(register, expr));
        register
    }

    pub fn unary(&self, op: UnaryOp, a: Val) -> Val {
        self.compute(a.ty, Expr::Unary(op, a))
    }

    pub fn binary(&self, op: BinaryOp, a: Val, b: Val) -> Val {
        assert_eq!(a.ty, b.ty, "the operands of {op:?} differ in type");
        let (a, b) = self.in_either_order(op, a, b).unwrap_or((a, b));
        self.compute(if op.is_comparison() { Scalar::Bool } else { a.ty }, Expr::Binary(op, a, b))
    }

    /// The two values of which `a` and `b` are one each, if a condition only decides an order that `op` ignores. So a warp
    /// that keeps the order for any reducer pays nothing for that in a sum.
    fn in_either_order(&self, op: BinaryOp, a: Val, b: Val) -> Option<(Val, Val)> {
        use BinaryOp::*;
        if !(matches!(op, Add | Mul | And | Or | Xor) || matches!(op, Min | Max) && !a.ty.is_float()) {
            return None;
        }
        let definitions = self.definitions.borrow();
        let arms = |value: Val| match definitions[value.register()?] {
            Some(Expr::Select(condition, then, otherwise)) => Some((condition, then, otherwise)),
            _ => None,
        };
        let (condition, first, second) = arms(a)?;
        (arms(b)? == (condition, second, first)).then_some((first, second))
    }

    binary!(add Add, sub Sub, mul Mul, div Div, rem Rem, and And, or Or, xor Xor, shl Shl, shr Shr);
    binary!(min Min, max Max, eq Eq, ne Ne, lt Lt, le Le);

    pub fn not(&self, a: Val) -> Val {
        self.unary(UnaryOp::Not, a)
    }

    pub fn neg(&self, a: Val) -> Val {
        self.unary(UnaryOp::Neg, a)
    }

    /// Whether `a` equals the integer `value`.
    pub fn is(&self, a: Val, value: i128) -> Val {
        self.eq(a, a.like(value))
    }

    pub fn all(&self, conditions: impl IntoIterator<Item = Val>) -> Val {
        conditions.into_iter().fold(Val::TRUE, |all, condition| self.and(all, condition))
    }

    pub fn select(&self, condition: Val, a: Val, b: Val) -> Val {
        self.compute(a.ty, Expr::Select(condition, a, b))
    }

    pub fn cast(&self, a: Val, ty: Scalar) -> Val {
        self.compute(ty, Expr::Cast(a))
    }

    pub fn bitcast(&self, a: Val, ty: Scalar) -> Val {
        self.compute(ty, Expr::Bitcast(a))
    }

    /// The bits of `a`, zero-extended to a word.
    pub fn to_word(&self, a: Val) -> Val {
        let bits = if a.ty.is_float() { self.bitcast(a, a.ty.unsigned()) } else { self.cast(a, a.ty.unsigned()) };
        self.cast(bits, Scalar::U64)
    }

    /// The inverse of [`Self::to_word`].
    pub fn of_word(&self, word: Val, ty: Scalar) -> Val {
        self.bitcast(self.cast(word, ty.unsigned()), ty)
    }

    /// Leaves the block `label` if the condition holds.
    pub fn leave_if(&self, condition: Val, label: Label) {
        self.when(condition, || self.push(Stmt::Break(label)));
    }

    pub fn when(&self, condition: Val, then: impl FnOnce()) {
        match condition.constant() {
            Some(0) => {}
            Some(_) => then(),
            None => self.push(Stmt::If(condition, self.capture(then).0, Vec::new())),
        }
    }

    /// Calls `arm(true)` for the branch in which the condition holds, and `arm(false)` for the other.
    pub fn branch(&self, condition: Val, mut arm: impl FnMut(bool)) {
        match condition.constant() {
            Some(holds) => arm(holds != 0),
            None => self.push(Stmt::If(condition, self.capture(|| arm(true)).0, self.capture(|| arm(false)).0)),
        }
    }

    pub fn block<R>(&self, build: impl FnOnce(Label) -> R) -> R {
        let label = self.label();
        let (body, result) = self.capture(|| build(label));
        self.push(Stmt::Block(label, body));
        result
    }

    /// Repeats the body until it leaves the label that it is given.
    pub fn repeat(&self, body: impl FnOnce(Label)) {
        self.block(|exit| self.push(Stmt::Loop(self.capture(|| body(exit)).0)));
    }

    pub fn count<R>(&self, count: Val, body: impl FnOnce(Val) -> R) -> R {
        let counter = self.register(count.ty);
        let (body, result) = self.capture(|| body(counter));
        self.push(Stmt::For(counter, count, body));
        result
    }
}

/// An existing operand that equals `expr`.
fn simplified(ty: Scalar, expr: &Expr) -> Option<Val> {
    use BinaryOp::*;
    match *expr {
        Expr::Cast(a) | Expr::Bitcast(a) if a.ty == ty => Some(a),
        Expr::Select(_, a, b) if a == b => Some(a),
        Expr::Select(condition, Val::TRUE, Val::FALSE) => Some(condition),
        Expr::Select(condition, a, b) => condition.constant().map(|holds| if holds != 0 { a } else { b }),
        Expr::Pick(at, ref options) => options.get(at.constant()? as usize).copied(),
        Expr::Binary(op, a, b) if !a.ty.is_float() => match (op, a.constant(), b.constant()) {
            (Add | Or | Xor, Some(0), _) | (Mul, Some(1), _) | (Mul | And, _, Some(0)) => Some(b),
            (Add | Sub | Or | Xor | Shl | Shr, _, Some(0)) | (Mul | Div, _, Some(1)) | (Mul | And, Some(0), _) => {
                Some(a)
            }
            (Rem, _, Some(1)) => Some(a.like(0)),
            (And | Or, Some(ones), _) if ones == ty.mask() => Some(if op == And { b } else { a }),
            (And | Or, _, Some(ones)) if ones == ty.mask() => Some(if op == And { a } else { b }),
            _ => None,
        },
        _ => None,
    }
}
