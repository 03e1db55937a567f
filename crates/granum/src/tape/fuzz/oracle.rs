//! Runs a program on dual numbers, one index after another. The threads of a team go in step wherever they meet.

use super::arithmetic::{Arithmetic, Value};
use super::dual::Dual;
use super::program::{
    Cell, Exchange, Expr, Function, Home, Indices, Kernel, Label, NUMBERS, Name, Nested, Pattern, Program, Reducer,
    Stmt,
};
use granum_ir::ir::{BinaryOp, Level};
use std::ops::{ControlFlow, Range};

#[derive(Clone)]
pub struct State {
    /// The fields of each element in turn.
    pub arrays: Vec<Vec<Value>>,
    pub numbers: [Dual; NUMBERS],
    /// Of the last launch.
    pub total: Vec<Value>,
}

/// `None` if the program comes close to a kink or a tie.
pub fn evaluate(program: &Program, mut state: State, mut arithmetic: Arithmetic) -> Option<State> {
    for number in program.loops.iter().flat_map(|(kernels, steps)| (0..*steps).flat_map(|_| kernels.clone())) {
        let kernel = &program.kernels[number];
        let scratch = vec![Vec::new(); kernel.views.len()];
        Launch { kernel, number, state: &mut state, arithmetic: &mut arithmetic, scratch }.run();
    }
    (!arithmetic.has_met_kink).then_some(state)
}

struct Launch<'a> {
    kernel: &'a Kernel,
    number: usize,
    state: &'a mut State,
    arithmetic: &'a mut Arithmetic,
    /// For each view.
    scratch: Vec<Vec<Value>>,
}

#[derive(Clone)]
struct Thread {
    names: Vec<Value>,
    locals: Vec<Vec<Value>>,
    /// For each view.
    scratch: Vec<Vec<Value>>,
}

impl Thread {
    fn define(&mut self, names: &[Name], values: &[Value]) {
        assert_eq!(names.len(), values.len());
        names.iter().zip(values).for_each(|(name, &value)| self.names[name.0] = value);
    }
}

/// With the last axis fastest.
fn points(ranges: &[Range<usize>]) -> Vec<Vec<Value>> {
    let Some((last, others)) = ranges.split_last() else { return vec![Vec::new()] };
    let row = |start: Vec<Value>| last.clone().map(move |at| [&start[..], &[Value::Integer(at)]].concat());
    points(others).into_iter().flat_map(row).collect()
}

fn identity(reducer: &Reducer) -> Vec<Value> {
    reducer.identity.iter().map(|&value| Value::Real(value.into())).collect()
}

/// Whether all threads of a team come to the statement together.
fn meets(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::If(_, then, otherwise) => then.iter().chain(otherwise).any(meets),
        Stmt::For(.., body) | Stmt::Loop(body) | Stmt::Block(_, body) => body.iter().any(meets),
        Stmt::Nested(nested) => !matches!(nested.level, Level::Lanes | Level::Simd),
        _ => matches!(stmt, Stmt::Barrier | Stmt::Clear(_) | Stmt::Collective(..)),
    }
}

impl Launch<'_> {
    fn run(&mut self) {
        let kernel = self.kernel;
        let Pattern { body, reducer, .. } = &kernel.pattern;
        let thread = &mut Thread {
            names: vec![Value::Integer(0); kernel.names],
            locals: kernel.locals.iter().map(|local| vec![Value::Integer(0); local.1]).collect(),
            scratch: self.scratch.clone(),
        };
        let mut total = reducer.as_ref().map_or(Vec::new(), identity);
        match kernel.indices {
            Indices::Box { ref ranges, .. } => total = self.pattern(&kernel.pattern, ranges, thread),
            // A range of the whole grid is all that its kernel has.
            Indices::Teams { .. } if let [Stmt::Nested(nested)] = &body.body[..] => _ = self.nested(nested, thread),
            Indices::Teams { league, size, .. } => {
                for team in 0..league {
                    let mut threads = vec![thread.clone(); size];
                    for (rank, thread) in threads.iter_mut().enumerate() {
                        thread.define(&body.parameters, &[team, league, rank, size].map(Value::Integer));
                    }
                    assert!(self.statements(&body.body, &mut threads).is_continue());
                    let Some(reducer) = reducer else { continue };
                    for thread in &mut threads {
                        let value = self.all(&body.results, thread);
                        total = self.join(reducer, &total, &value, thread);
                    }
                }
            }
        }
        self.state.total = total.into_iter().map(|value| self.marked(value)).collect();
        if let Some(Home::Array(array)) = kernel.target.map(|view| kernel.views[view].home) {
            self.state.arrays[array] = self.state.total.clone();
        }
    }

    /// A value that leaves the kernel.
    fn marked(&self, value: Value) -> Value {
        let real = value.real();
        Value::Real(Dual { kernels: if real.varies() { real.kernels | 1 << self.number } else { 0 }, ..real })
    }

    fn pattern(&mut self, pattern: &Pattern, ranges: &[Range<usize>], thread: &mut Thread) -> Vec<Value> {
        let mut total = pattern.reducer.as_ref().map_or(Vec::new(), identity);
        for index in points(ranges) {
            let value = self.call(&pattern.body, &index, thread);
            if let Some(output) = &pattern.output {
                self.call(output, &[&index[..], &total].concat(), thread);
            }
            if let Some(reducer) = &pattern.reducer {
                total = self.join(reducer, &total, &value, thread);
            }
        }
        total
    }

    fn nested(&mut self, nested: &Nested, thread: &mut Thread) -> Vec<Value> {
        let counts = self.all(&nested.counts, thread);
        let ranges = nested.lower.iter().zip(counts).map(|(&lower, count)| lower..lower + count.integer());
        self.pattern(&nested.pattern, &Vec::from_iter(ranges), thread)
    }

    fn join(&mut self, reducer: &Reducer, left: &[Value], right: &[Value], thread: &mut Thread) -> Vec<Value> {
        self.call(&reducer.join, &[left, right].concat(), thread)
    }

    fn call(&mut self, function: &Function, arguments: &[Value], thread: &mut Thread) -> Vec<Value> {
        thread.define(&function.parameters, arguments);
        assert!(self.statements(&function.body, std::slice::from_mut(thread)).is_continue());
        self.all(&function.results, thread)
    }

    fn statements(&mut self, statements: &[Stmt], threads: &mut [Thread]) -> ControlFlow<Label> {
        for stmt in statements {
            let together = if threads.len() > 1 && meets(stmt) { threads.len() } else { 1 };
            let flows: Vec<_> = threads.chunks_mut(together).map(|some| self.statement(stmt, some)).collect();
            assert!(flows.iter().all(|flow| *flow == flows[0]), "the threads part");
            flows[0]?;
        }
        ControlFlow::Continue(())
    }

    fn statement(&mut self, stmt: &Stmt, threads: &mut [Thread]) -> ControlFlow<Label> {
        let thread = &mut threads[0];
        match stmt {
            Stmt::Let(name, expr) => thread.names[name.0] = self.value(expr, thread),
            Stmt::Set(local, at, value) => {
                let at = self.value(at, thread).integer();
                thread.locals[*local][at] = self.value(value, thread);
            }
            Stmt::Store(cell, value) => {
                let value = self.value(value, thread);
                let position = self.position(cell, thread);
                self.store(cell.view, position, value, thread);
            }
            Stmt::Accumulate(cell, op, value) => {
                let position = self.position(cell, thread);
                self.accumulate(cell.view, position, *op, value, thread);
            }
            Stmt::Scatter(view, element, _, values) => {
                let first = self.value(element, thread).integer();
                (first..).zip(values).for_each(|(at, value)| self.accumulate(*view, at, BinaryOp::Add, value, thread));
            }
            Stmt::If(condition, then, otherwise) => {
                let holds = self.value(condition, thread).integer() != 0;
                self.statements(if holds { then } else { otherwise }, threads)?;
            }
            Stmt::For(counter, count, body) => {
                for trip in 0..self.value(count, thread).integer() {
                    threads.iter_mut().for_each(|thread| thread.names[counter.0] = Value::Integer(trip));
                    self.statements(body, threads)?;
                }
            }
            Stmt::Loop(body) => loop {
                self.statements(body, threads)?;
            },
            Stmt::Block(label, body) => match self.statements(body, threads) {
                ControlFlow::Break(target) if target == *label => {}
                flow => flow?,
            },
            Stmt::Break(label) => return ControlFlow::Break(*label),
            Stmt::Barrier => {}
            &Stmt::Clear(view) => {
                let scalars = self.kernel.views[view].shape[0] * self.kernel.views[view].element.0.len();
                threads
                    .iter_mut()
                    .for_each(|thread| *self.memory(view, thread) = vec![Value::Real(0.0.into()); scalars]);
            }
            Stmt::Nested(nested) => {
                let total = self.nested(nested, thread);
                threads.iter_mut().for_each(|thread| thread.define(&nested.results, &total));
            }
            Stmt::Collective(exchange, values, results) => self.collective(exchange, values, results, threads),
        }
        ControlFlow::Continue(())
    }

    fn collective(&mut self, exchange: &Exchange, values: &[Expr], results: &[Name], threads: &mut [Thread]) {
        let given: Vec<_> = threads.iter_mut().map(|thread| self.all(values, thread)).collect();
        // The join of the values before each thread, and then of all.
        let mut joins = Vec::new();
        match exchange {
            Exchange::Reduce(reducer) | Exchange::Scan(reducer) => {
                joins.push(identity(reducer));
                for (rank, value) in given.iter().enumerate() {
                    joins.push(self.join(reducer, &joins[rank], value, &mut threads[0]));
                }
            }
            Exchange::Single(function) => joins.push(self.call(function, &[], &mut threads[0])),
            Exchange::Broadcast(_) | Exchange::Shuffle { .. } => {}
        }
        for (rank, thread) in threads.iter_mut().enumerate() {
            let received = match exchange {
                Exchange::Reduce(_) | Exchange::Single(_) => &joins[joins.len() - 1],
                Exchange::Scan(_) => &joins[rank],
                Exchange::Broadcast(from) => &given[self.value(from, thread).integer()],
                Exchange::Shuffle { width, from } => &given[rank / width * width + self.value(from, thread).integer()],
            };
            thread.define(results, received);
        }
    }

    fn memory<'m>(&'m mut self, view: usize, thread: &'m mut Thread) -> &'m mut Vec<Value> {
        match self.kernel.views[view].home {
            Home::Array(array) => &mut self.state.arrays[array],
            Home::Scratch { per_thread: false } => &mut self.scratch[view],
            Home::Scratch { per_thread: true } => &mut thread.scratch[view],
        }
    }

    fn position(&mut self, cell: &Cell, thread: &mut Thread) -> usize {
        self.value(&cell.element, thread).integer() + self.value(&cell.field, thread).integer()
    }

    fn store(&mut self, view: usize, position: usize, value: Value, thread: &mut Thread) {
        self.memory(view, thread)[position] = self.marked(value);
    }

    fn accumulate(&mut self, view: usize, position: usize, op: BinaryOp, value: &Expr, thread: &mut Thread) {
        let value = self.value(value, thread);
        let old = self.memory(view, thread)[position];
        let new = self.arithmetic.binary(op, old, value);
        self.store(view, position, new, thread);
    }

    fn all(&mut self, exprs: &[Expr], thread: &mut Thread) -> Vec<Value> {
        exprs.iter().map(|expr| self.value(expr, thread)).collect()
    }

    fn value(&mut self, expr: &Expr, thread: &mut Thread) -> Value {
        match expr {
            Expr::Integer(integer) | Expr::Word(integer) => Value::Integer(*integer),
            Expr::Extent(view, axis) => Value::Integer(self.kernel.views[*view].shape[*axis]),
            Expr::Constant(_, value) => Value::Real((*value).into()),
            Expr::Number(number) => Value::Real(self.state.numbers[*number]),
            Expr::Name(name) => thread.names[name.0],
            Expr::Neg(x) => Value::Real(self.value(x, thread).real() * -1.0),
            Expr::Math(function, x) => {
                let x = self.value(x, thread).real();
                self.arithmetic.math(*function, x)
            }
            Expr::Binary(op, operands) => {
                let [left, right] = operands.each_ref().map(|operand| self.value(operand, thread));
                self.arithmetic.binary(*op, left, right)
            }
            Expr::Fma(operands) => {
                let [x, y, z] = operands.each_ref().map(|operand| self.value(operand, thread).real());
                self.arithmetic.rounded(x * y + z)
            }
            Expr::Select(operands) | Expr::Branch(operands) => {
                let holds = self.value(&operands[0], thread).integer() != 0;
                self.value(&operands[if holds { 1 } else { 2 }], thread)
            }
            Expr::Pick(at, options) => {
                let at = self.value(at, thread).integer();
                self.value(&options[at], thread)
            }
            Expr::Cast(ty, x) => match (self.value(x, thread), ty.is_float()) {
                (Value::Integer(integer), true) => Value::Real((integer as f64).into()),
                (Value::Real(real), false) => Value::Integer(self.arithmetic.truncate(real.value) as usize),
                (same, _) => same,
            },
            Expr::Within(range, x) => {
                let x = self.value(x, thread).real();
                let ratio = self.arithmetic.rounded(x / (x * x + 1.0.into())).real();
                self.arithmetic.rounded(ratio * (range.end - range.start) + range.start.midpoint(range.end).into())
            }
            Expr::Get(local, at) => {
                let at = self.value(at, thread).integer();
                thread.locals[*local][at]
            }
            Expr::Locate(view, index) => {
                let view = &self.kernel.views[*view];
                let mut position = view.first.cast_signed();
                for (axis, at) in index.iter().enumerate() {
                    let at = self.value(at, thread).integer();
                    assert!(at < view.shape[axis], "{at} is out of bounds on axis {axis} of {view:?}");
                    position += at.cast_signed() * view.strides[axis];
                }
                Value::Integer(position.cast_unsigned() * view.element.0.len())
            }
            Expr::Load(cell) => {
                let position = self.position(cell, thread);
                self.memory(cell.view, thread)[position]
            }
        }
    }
}
