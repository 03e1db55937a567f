//! Cuts a loop into *stretches* in which its indices are linear and its conditions do not change.
//!
//! `(k + 1) % n`, `k.min(n - 1)`, `if k == 0 { n - 1 } else { k - 1 }` and `k as usize` all advance in equal steps, but for
//! a few places. Before each stretch, scalar code computes these values at its start, and how far it is to the next such
//! place. Within the stretch, accesses are then contiguous, and divisions, edge tests and bounds checks are gone.
//!
//! A stretch that does not fit the pattern runs a *general* copy of the loop, which has not been changed. A loop inside
//! the kernel may be short. If it has only checks to take out, it is one stretch, and runs one copy or the other.

use crate::ir::{BinaryOp, Body, Builder, Expr, Scalar, Stmt, UnaryOp, Val};
use crate::vectorise::routine::{Op, Parallel, Purpose, always_faults, visit};
use std::collections::{HashMap, HashSet};

/// A value that changes faster than this from one trip to the next would leave only short stretches.
const STEEPEST: u64 = 16;
/// A constant divisor must be this many steps away, since vectors can divide by constants.
const LEAST_PERIOD: u64 = 64;
/// After this many stretches in a row of fewer than [`SHORT`] trips, the general copy takes [`BURST`] at once.
const SHORT_STRETCHES: i128 = 12;
const SHORT: i128 = 4;
const BURST: i128 = 256;
/// How many definitions deep a value is followed, which bounds the stack.
const MAX_DEPTH: usize = 200;

/// A loop in stretches.
pub struct Split {
    /// Computes `length` and `is_regular` for the stretch that begins at `first`.
    prologue: Body<Op>,
    first: Val,
    length: Val,
    is_regular: Val,
    may_be_short: bool,
    is_one_stretch: bool,
}

/// Within a stretch, a value is `start` plus `stride` for each trip, modulo its type.
#[derive(Clone, Copy)]
struct Line {
    start: Val,
    stride: i64,
}

struct Splitter<'a> {
    b: &'a Builder<Op>,
    /// The registers that the loop assigns, with their expressions.
    inside: HashMap<Val, Option<&'a Expr>>,
    lines: HashMap<Val, Option<Line>>,
    /// The registers whose lines say more than the shapes of their operands do.
    replaced: HashMap<Val, Line>,
    explored: HashSet<Val>,
    /// One less than the length of the stretch, so that it cannot overflow.
    last: Val,
    cuts: usize,
    /// The conditions that only decide on a fault.
    checks: HashSet<Val>,
    /// Those without which a stretch is not regular, such as `index < extent`.
    required: HashSet<Val>,
    /// Whether a stretch may end for another reason than a fault or an integer that wraps.
    has_edges: bool,
    /// Holds unless a check that has been taken out fails.
    passes_checks: Val,
    /// Holds if the lines are right beyond the first trip.
    goes_straight: Val,
    may_be_short: bool,
    depth: usize,
}

/// Also returns the body for a regular stretch. `None` if there is nothing to gain.
pub fn split(b: &Builder<Op>, parallel: &Parallel) -> Option<(Split, Body<Op>)> {
    let mut inside = HashMap::new();
    visit(&parallel.body, &mut |stmt| {
        let expr = if let Stmt::Let(_, expr) = stmt { Some(expr) } else { None };
        inside.extend(stmt.outputs().iter().map(|&output| (output, expr)));
    });
    let first = b.register(Scalar::U64);
    let (prologue, (splitter, length, is_regular)) = b.capture(|| {
        let mut splitter = Splitter {
            b,
            inside,
            lines: HashMap::from([(parallel.counter, Some(Line { start: first, stride: 1 }))]),
            replaced: HashMap::new(),
            explored: HashSet::new(),
            last: b.sub(b.sub(parallel.end, first), first.like(1)),
            cuts: 0,
            checks: HashSet::new(),
            required: HashSet::new(),
            has_edges: false,
            passes_checks: Val::TRUE,
            goes_straight: Val::TRUE,
            may_be_short: false,
            depth: 0,
        };
        visit(&parallel.body, &mut |stmt| splitter.look_at(stmt));
        let is_regular = b.and(splitter.passes_checks, b.or(splitter.goes_straight, b.is(splitter.last, 0)));
        let length = b.add(splitter.last, first.like(1));
        (splitter, length, is_regular)
    });
    let is_one_stretch = !splitter.has_edges && matches!(parallel.purpose, Purpose::Nested(_) | Purpose::Loop(_));
    (splitter.cuts > 0).then(|| {
        let (body, ()) =
            b.capture(|| splitter.rewrite(&parallel.body, b.sub(parallel.counter, first), &mut HashMap::new()));
        (Split { prologue, first, length, is_regular, may_be_short: splitter.may_be_short, is_one_stretch }, body)
    })
}

impl Split {
    /// A guess at the time to begin a stretch.
    pub fn cycles(&self) -> f64 {
        2.0 + 0.2 * self.prologue.len() as f64
    }

    /// Emits the loop over the stretches. `general` is the loop as it was.
    pub fn emit(self, b: &Builder<Op>, usual: &Parallel, general: &Parallel, emit_usual: &dyn Fn(Parallel)) {
        let Split { prologue, first, mut length, mut is_regular, may_be_short, is_one_stretch } = self;
        let emit_stretch = |is_regular, start, end| {
            b.branch(is_regular, |is_regular| match is_regular {
                true => emit_usual(Parallel { start, end, ..usual.clone() }),
                false => b.effect(Op::Parallel(Box::new(Parallel { start, end, is_cold: true, ..general.clone() }))),
            });
        };
        if is_one_stretch {
            b.push(Stmt::Let(first, Expr::Cast(general.start)));
            b.splice(prologue);
            let is_whole = b.eq(b.add(first, length), general.end);
            return emit_stretch(b.and(is_regular, is_whole), general.start, general.end);
        }
        let next = b.variable(general.start);
        let short_stretches = b.variable(Val::u32(0));
        b.repeat(|done| {
            b.push(Stmt::Let(first, Expr::Get(next, Val::u32(0))));
            b.leave_if(b.eq(first, general.end), done);
            b.splice(prologue);
            if may_be_short {
                let so_far = b.get(short_stretches);
                let count = b.select(b.lt(length, length.like(SHORT)), b.add(so_far, so_far.like(1)), so_far.like(0));
                let is_burst = b.lt(count.like(SHORT_STRETCHES), count);
                b.set(short_stretches, b.min(count, count.like(SHORT_STRETCHES)));
                length = b.select(is_burst, b.min(b.sub(general.end, first), length.like(BURST)), length);
                is_regular = b.and(is_regular, b.not(is_burst));
            }
            let end = b.add(first, length);
            emit_stretch(is_regular, first, end);
            b.set(next, end);
        });
    }
}

/// `stride` modulo the type, nearest to zero.
pub fn wrapped(ty: Scalar, stride: i64) -> i64 {
    let unused = 64 - ty.width();
    stride << unused >> unused
}

/// The stride of an expression whose operands are linear, if wrapping arithmetic keeps it so.
pub fn stride_of(ty: Scalar, expr: &Expr, stride: impl Fn(Val) -> i64) -> Option<i64> {
    use BinaryOp::*;
    let stride = match *expr {
        _ if expr.operands().into_iter().all(|operand| stride(operand) == 0) => 0,
        _ if !ty.is_integer() => return None,
        Expr::Binary(Add, a, b) => stride(a).wrapping_add(stride(b)),
        Expr::Binary(Sub, a, b) => stride(a).wrapping_sub(stride(b)),
        Expr::Binary(Mul, a, b) if let Some(factor) = b.constant() => stride(a).wrapping_mul(factor as i64),
        Expr::Binary(Mul, a, b) => stride(b).wrapping_mul(a.constant()? as i64),
        Expr::Binary(Shl, a, by) => stride(a).wrapping_shl(by.constant()? as u32),
        Expr::Unary(UnaryOp::Neg | UnaryOp::Not, a) => stride(a).wrapping_neg(),
        Expr::Cast(a) | Expr::Bitcast(a) if a.ty.width() >= ty.width() => stride(a),
        Expr::Select(condition, a, b) if stride(condition) == 0 && stride(a) == stride(b) => stride(a),
        _ => return None,
    };
    Some(wrapped(ty, stride))
}

impl Splitter<'_> {
    fn look_at(&mut self, stmt: &Stmt<Op>) {
        match stmt {
            Stmt::If(condition, then, otherwise) => {
                let fails = [then, otherwise].map(|arm| always_faults(arm));
                if fails[0] != fails[1] {
                    self.note_check(*condition);
                }
                if let (Some(Some(Expr::Unary(UnaryOp::Not, required))), [true, false]) =
                    (self.inside.get(condition), fails)
                {
                    self.required.insert(*required);
                }
                self.explore(*condition);
                if let Some(Line { start, .. }) = self.line(*condition)
                    && fails[0] != fails[1]
                    && self.inside.contains_key(condition)
                {
                    let passing = if fails[0] { Val::FALSE } else { Val::TRUE };
                    self.passes_checks = self.b.and(self.passes_checks, self.b.eq(start, passing));
                    self.replaced.insert(*condition, Line { start: passing, stride: 0 });
                }
            }
            Stmt::Let(to, Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..)) => self.explore(*to),
            Stmt::For(_, count, _) => self.explore(*count),
            Stmt::Do(Op::Load(_, at) | Op::Store(at, _) | Op::Accumulate { at, .. }) => self.explore(at.offset),
            _ => {}
        }
    }

    fn note_check(&mut self, condition: Val) {
        let mut pending = vec![condition];
        while let Some(value) = pending.pop() {
            if value.ty == Scalar::Bool && self.checks.insert(value) {
                pending.extend(self.inside.get(&value).copied().flatten().into_iter().flat_map(Expr::operands));
            }
        }
    }

    /// Finds the lines among the integers that a value is computed from.
    fn explore(&mut self, value: Val) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            if !value.ty.is_float() && self.explored.insert(value) && self.line(value).is_none() {
                pending.extend(self.inside.get(&value).copied().flatten().into_iter().flat_map(Expr::operands));
            }
        }
    }

    fn line(&mut self, value: Val) -> Option<Line> {
        if let Some(&known) = self.lines.get(&value) {
            return known;
        }
        let Some(&expr) = self.inside.get(&value) else { return Some(Line { start: value, stride: 0 }) };
        let expr = expr.filter(|expr| !value.ty.is_float() && !matches!(expr, Expr::Get(..)) && self.depth < MAX_DEPTH);
        self.depth += 1;
        let line = expr.and_then(|expr| self.derive(value, expr));
        self.depth -= 1;
        self.lines.insert(value, line);
        line
    }

    fn derive(&mut self, value: Val, expr: &Expr) -> Option<Line> {
        let operands = expr.operands().into_iter().map(|operand| Some((operand, self.line(operand)?)));
        let lines: HashMap<_, _> = operands.collect::<Option<_>>()?;
        let plain = stride_of(value.ty, expr, |operand| lines[&operand].stride);
        let stride = match plain {
            Some(stride) => stride,
            None if lines.values().any(|line| line.stride.unsigned_abs() > STEEPEST) => return None,
            None => {
                let stride = self.cut(value, expr, &lines)?;
                self.cuts += 1;
                self.has_edges |= !matches!(expr, Expr::Cast(_)) && !self.checks.contains(&value);
                stride
            }
        };
        let line =
            Line { start: self.at_start(value.ty, expr.map(|operand| lines[&operand].start, |local| local)), stride };
        if plain.is_none() || stride == 0 {
            self.replaced.insert(value, line);
        }
        Some(line)
    }

    /// The prologue runs before the checks, so it must not divide by zero. If the divisor is bad, the value is not used.
    fn at_start(&self, ty: Scalar, expr: Expr) -> Val {
        let b = self.b;
        let Expr::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), dividend, divisor) = expr else {
            return b.compute(ty, expr);
        };
        let overflows = if ty.is_signed() { b.and(b.is(divisor, -1), b.is(dividend, ty.min())) } else { Val::FALSE };
        b.binary(op, dividend, b.select(b.or(b.is(divisor, 0), overflows), divisor.like(1), divisor))
    }

    /// Ends the stretch before the expression stops being linear, and returns its stride until then.
    fn cut(&mut self, value: Val, expr: &Expr, lines: &HashMap<Val, Line>) -> Option<i64> {
        use BinaryOp::*;
        let b = self.b;
        let ty = value.ty;
        let line = |operand: Val| lines[&operand];
        match *expr {
            Expr::Cast(narrow) if ty.is_integer() && narrow.ty.bytes() > 1 => {
                self.stop_before_wrap(line(narrow));
                Some(line(narrow).stride)
            }
            // If this does not hold at the start, the general copy runs, and may go any distance.
            Expr::Binary(Lt, index, end)
                if self.required.contains(&value) && line(index).stride > 0 && line(end).stride == 0 =>
            {
                self.passes_checks = b.and(self.passes_checks, b.lt(line(index).start, line(end).start));
                let gap = b.sub(self.height(line(end).start), self.height(line(index).start));
                self.stop_within(b.sub(gap, gap.like(1)), line(index).stride);
                Some(0)
            }
            Expr::Binary(Lt, low, high) | Expr::Binary(Le, high, low) => {
                self.stop_before_crossing(line(low), line(high));
                Some(0)
            }
            Expr::Binary(Eq | Ne, left, right) => {
                let unsigned = left.ty.unsigned();
                let gap = b.cast(b.sub(line(left).start, line(right).start), unsigned);
                let stride = line(left).stride - line(right).stride;
                if stride != 0 {
                    // What is left of the way to zero, which the gap approaches from below or from above.
                    let room = b.to_word(if stride > 0 { b.not(gap) } else { b.sub(gap, gap.like(1)) });
                    self.stop_within(b.select(b.is(gap, 0), room.like(0), room), stride);
                }
                Some(0)
            }
            Expr::Binary(op @ (Min | Max), left, right) => {
                let is_less = self.stop_before_crossing(line(left), line(right));
                let takes_left = if op == Min { is_less } else { b.not(is_less) };
                Some(self.choose(takes_left, line(left), line(right)))
            }
            Expr::Select(condition, left, right) => Some(self.choose(line(condition).start, line(left), line(right))),
            Expr::Binary(op @ (Div | Rem), dividend, divisor) if line(divisor).stride == 0 => {
                self.stop_before_multiple(line(dividend), line(divisor).start)?;
                Some(if op == Div { 0 } else { line(dividend).stride })
            }
            Expr::Binary(Shr, dividend, by) if !ty.is_signed() && line(by).stride == 0 => {
                self.stop_before_multiple(line(dividend), b.shl(by.like(1), line(by).start)).map(|()| 0)
            }
            Expr::Binary(And, dividend, mask) if line(mask).stride == 0 => {
                // Only a mask of low bits takes a remainder.
                let [start, mask] = [dividend, mask].map(|operand| b.cast(line(operand).start, ty.unsigned()));
                let period = b.add(mask, mask.like(1));
                let is_remainder = b.and(b.is(b.and(mask, period), 0), b.not(b.is(period, 0)));
                let dividend = Line { start, ..line(dividend) };
                (is_remainder != Val::FALSE).then(|| self.stop_before_multiple(dividend, period))??;
                self.goes_straight = b.and(self.goes_straight, is_remainder);
                Some(dividend.stride)
            }
            _ => None,
        }
    }

    /// Lets a value with this stride cover no more than `room`.
    fn stop_within(&mut self, room: Val, stride: i64) {
        self.last = self.b.min(self.last, self.b.div(room, room.like(stride.unsigned_abs().into())));
    }

    /// How far a value is above the least of its type.
    fn height(&self, value: Val) -> Val {
        self.b.to_word(self.b.sub(value, value.like(value.ty.min())))
    }

    fn stop_before_wrap(&mut self, Line { start, stride }: Line) {
        if stride != 0 {
            let height = self.height(start);
            let greatest = Val::bits(Scalar::U64, start.ty.mask());
            self.stop_within(if stride > 0 { self.b.sub(greatest, height) } else { height }, stride);
        }
    }

    /// Keeps `left < right` as it is, and returns it.
    fn stop_before_crossing(&mut self, left: Line, right: Line) -> Val {
        let b = self.b;
        self.stop_before_wrap(left);
        self.stop_before_wrap(right);
        let is_less = b.lt(left.start, right.start);
        let lead = b.sub(self.height(left.start), self.height(right.start));
        let gain = left.stride - right.stride;
        if gain > 0 {
            self.stop_within(b.select(is_less, b.not(lead), lead.like(-1)), gain);
        } else if gain < 0 {
            self.stop_within(b.select(is_less, lead.like(-1), lead), gain);
        }
        is_less
    }

    /// Keeps the quotient as it is, unless the divisor is known to be too small for that.
    fn stop_before_multiple(&mut self, dividend: Line, divisor: Val) -> Option<()> {
        let b = self.b;
        let Line { start, stride } = dividend;
        if divisor.constant().is_some_and(|divisor| divisor < LEAST_PERIOD * stride.unsigned_abs()) {
            return None;
        }
        self.stop_before_wrap(dividend);
        let remainder = self.at_start(start.ty, Expr::Binary(BinaryOp::Rem, start, divisor));
        let room = b.to_word(if stride > 0 { b.sub(b.sub(divisor, remainder), start.like(1)) } else { remainder });
        let is_positive = b.and(b.le(start.like(0), start), b.lt(start.like(0), divisor));
        self.stop_within(b.select(is_positive, room, room.like(0)), stride);
        self.may_be_short = true;
        Some(())
    }

    /// The stride of a choice. If the two differ, the one that advances is taken for the rule, and the other for an edge.
    fn choose(&mut self, takes_left: Val, left: Line, right: Line) -> i64 {
        let b = self.b;
        let rank = |line: Line| (line.stride > 0, line.stride != 0);
        let (usual, is_usual) = if rank(left) > rank(right) { (left, takes_left) } else { (right, b.not(takes_left)) };
        if left.stride != right.stride {
            self.goes_straight = b.and(self.goes_straight, is_usual);
        }
        usual.stride
    }

    /// Emits a copy of the statements in which the lines stand for their registers.
    fn rewrite(&self, body: &[Stmt<Op>], trips: Val, values: &mut HashMap<Val, Val>) {
        let b = self.b;
        for stmt in body {
            if let Stmt::Let(to, _) = stmt
                && let Some(&Line { start, stride }) = self.replaced.get(to)
            {
                let advanced = || b.add(start, b.mul(b.cast(trips, to.ty), to.like(stride.into())));
                values.insert(*to, if stride == 0 { start } else { advanced() });
                continue;
            }
            let mut copy = stmt.clone();
            copy.replace_inputs(&|input| values.get(&input).copied().unwrap_or(input));
            for inner in copy.inner_mut() {
                *inner = b.capture(|| self.rewrite(inner, trips, values)).0;
            }
            b.push(copy);
        }
    }
}
