//! Makes the IR of a kernel, with the checks and the merges that lowering gives Rust.

use super::program::{self, Cell, Exchange, Expr, Function, Home, Indices, Label, NUMBERS, Name, Reducer, Stmt};
use granum_ir::ir::{
    self, Access, AccessId, Accumulation, Analysis, ArrayId, BinaryOp, Builder, Effect, Func, Kernel, Local, Location,
    Message, Position, Reduction, Scalar, Site, SiteId, Source, UnaryOp, Val, verify,
};
use granum_ir::source::view_words;
use std::collections::HashMap;

const SOMEWHERE: Location = Location { file: "random.rs", line: 1 };

struct Lowerer<'a> {
    b: &'a Builder<Effect>,
    source: &'a program::Kernel,
    numbers: [Scalar; NUMBERS],
    for_derivatives: bool,
    kernel: Kernel,
    words: Vec<u64>,
    /// The word of each captured integer.
    integers: HashMap<usize, Val>,
    names: Vec<Val>,
    locals: Vec<Local>,
    labels: HashMap<Label, ir::Label>,
    /// That of each element.
    accesses: HashMap<Val, AccessId>,
}

/// The words begin with the numbers. Those and the views are left zero.
pub fn lower(source: &program::Kernel, numbers: [Scalar; NUMBERS], for_derivatives: bool) -> (Kernel, Vec<u64>) {
    let b = &Builder::default();
    b.go_to(SOMEWHERE);
    let mut lowerer = Lowerer {
        b,
        source,
        numbers,
        for_derivatives,
        kernel: Kernel::empty(SOMEWHERE),
        words: vec![0; NUMBERS],
        integers: HashMap::new(),
        names: vec![Val::FALSE; source.names],
        locals: source.locals.iter().map(|&(ty, len)| b.local(ty, len)).collect(),
        labels: HashMap::new(),
        accesses: HashMap::new(),
    };
    lowerer.arrays();
    let pattern = &source.pattern;
    let body = lowerer.of_indices(&pattern.body, None);
    let output = pattern.output.as_ref().map(|output| lowerer.of_indices(output, pattern.reducer.as_ref()));
    let reduction = pattern.reducer.as_ref().map(|reducer| lowerer.reduction(reducer));
    let finish = source.target.map(|view| lowerer.finish(view));
    // The later stages of many reductions then have the same code, which is compiled once.
    lowerer.words.resize(lowerer.words.len().next_multiple_of(64), 0);
    let locals = b.locals();
    let mut kernel = Kernel {
        body,
        is_team: matches!(source.indices, Indices::Teams { .. }),
        reduction,
        output,
        finish,
        words: lowerer.words.len(),
        stack_bytes: 8 * (locals.iter().map(|local| local.len).sum::<usize>() + lowerer.words.len()),
        locals,
        definitions: b.definitions(),
        locations: b.locations(),
        ..lowerer.kernel
    };
    verify::after("generating", &kernel, verify::kernel);
    kernel.analysis = Analysis::of(&kernel, kernel.is_team.then_some(SOMEWHERE));
    (kernel, lowerer.words)
}

fn real(ty: Scalar, value: f64) -> Val {
    Val::bits(ty, ty.bits_of_float(value))
}

impl Lowerer<'_> {
    fn arrays(&mut self) {
        for view in &self.source.views {
            let home = match view.home {
                Home::Scratch { per_thread } => {
                    ir::Home::Scratch { shape: vec![Val::size(view.shape[0])], per_thread, location: SOMEWHERE }
                }
                Home::Array(_) => {
                    let first = self.words.len();
                    self.words.resize(first + view_words::count(view.shape.len()), 0);
                    ir::Home::Captured(first)
                }
            };
            let fields = view.element.0;
            self.kernel.arrays.push(ir::Array {
                home,
                element_size: view.element.size(),
                narrowest_scalar: fields.iter().map(|field| field.1.bytes()).min().expect("it has a field"),
                floats: fields.iter().copied().filter(|field| self.for_derivatives && field.1.is_float()).collect(),
                rank: view.shape.len(),
                written: false,
            });
        }
    }

    fn site(&mut self, message: Message, words: usize) -> SiteId {
        self.kernel.sites.push(Site { location: SOMEWHERE, message, words })
    }

    fn meeting(&mut self) -> SiteId {
        self.site(Message::DivergentBarrier, 0)
    }

    fn check(&mut self, condition: Val, message: Message, words: Vec<Val>) {
        let b = self.b;
        b.when(b.not(condition), || b.effect(Effect::Fault { site: self.site(message, words.len()), words }));
    }

    fn registers(&self, ty: Scalar, count: usize) -> Vec<Val> {
        (0..count).map(|_| self.b.register(ty)).collect()
    }

    fn define(&mut self, names: &[Name], values: &[Val]) {
        assert_eq!(names.len(), values.len());
        names.iter().zip(values).for_each(|(name, &value)| self.names[name.0] = value);
    }

    /// A function of an index of the launch, and of a prefix if there is a reducer.
    fn of_indices(&mut self, function: &Function, reducer: Option<&Reducer>) -> Func {
        let b = self.b;
        let Indices::Box { ref ranges, ty, bias } = self.source.indices else {
            let positions = Position::OF_TEAMS.map(|at| Val { ty: Scalar::U64, source: Source::Position(at) });
            return Func { parameters: Vec::new(), ..self.function(function, positions.to_vec()) };
        };
        let index = self.registers(ty, ranges.len());
        let prefix = reducer.map_or(Vec::new(), |reducer| self.registers(reducer.ty, reducer.identity.len()));
        let (body, results) = b.capture(|| {
            let unbiased = index.iter().map(|&at| b.cast(b.add(at, at.like(bias as i128)), Scalar::U64));
            self.call(function, &Vec::from_iter(unbiased.chain(prefix.iter().copied())))
        });
        Func { parameters: [index, prefix].concat(), body, results }
    }

    fn function(&mut self, function: &Function, parameters: Vec<Val>) -> Func {
        let (body, results) = self.b.capture(|| self.call(function, &parameters));
        Func { parameters, body, results }
    }

    fn call(&mut self, function: &Function, arguments: &[Val]) -> Vec<Val> {
        self.define(&function.parameters, arguments);
        self.statements(&function.body);
        self.all(&function.results)
    }

    fn reduction(&mut self, reducer: &Reducer) -> Reduction {
        let results: Vec<_> = reducer.identity.iter().map(|&value| real(reducer.ty, value)).collect();
        let mut reduction = Reduction {
            join: self.function(&reducer.join, self.registers(reducer.ty, 2 * results.len())),
            adds: vec![reducer.says_that_it_adds; results.len()],
            identity: Func { parameters: Vec::new(), body: Vec::new(), results },
            is_cascaded: false,
            is_exact: false,
        };
        reduction.is_cascaded = reducer.says_that_it_adds && reduction.rounds_f32();
        reduction
    }

    fn finish(&mut self, view: usize) -> Func {
        let b = self.b;
        let fields = self.source.views[view].element.0;
        let parameters = self.registers(fields[0].1, fields.len());
        let (body, ()) = b.capture(|| {
            let element = self.locate(view, Vec::new());
            self.cells(view, element).zip(&parameters).for_each(|(cell, &value)| b.effect(Effect::Store(cell, value)));
        });
        Func { parameters, body, results: Vec::new() }
    }

    fn extent(&self, view: usize, axis: usize) -> Val {
        match &self.kernel.arrays[ArrayId::new(view)].home {
            ir::Home::Captured(first) => Val::word(Scalar::U64, first + view_words::extent(axis)),
            ir::Home::Scratch { shape, .. } => shape[axis],
        }
    }

    fn locate(&mut self, view: usize, index: Vec<Val>) -> Val {
        let array = ArrayId::new(view);
        let site = self.site(Message::Index { array }, 2 * index.len());
        let access = self.kernel.accesses.push(Access { array, site, starts: Vec::new(), is_distinct: false });
        let element = self.b.register(Scalar::U64);
        let shape = (0..index.len()).map(|axis| self.extent(view, axis)).collect();
        self.b.effect(Effect::Locate { element, access, index: index.clone(), shape, root: index });
        self.accesses.insert(element, access);
        element
    }

    /// A position in a local array.
    fn below(&mut self, at: &Expr, len: usize) -> Val {
        let at = self.value(at);
        self.check(self.b.lt(at, Val::size(len)), Message::LocalIndex, vec![at, Val::size(len)]);
        self.b.cast(at, Scalar::U32)
    }

    fn cell(&mut self, cell: &Cell) -> ir::Cell {
        let fields = self.source.views[cell.view].element.0;
        let element = self.value(&cell.element);
        let field = self.b.cast(self.below(&cell.field, fields.len()), Scalar::U64);
        let offset = match field.constant() {
            Some(field) => Val::size(fields[field as usize].0),
            None => self.b.mul(field, Val::size(cell.ty.bytes())),
        };
        ir::Cell { array: ArrayId::new(cell.view), element, offset }
    }

    fn written(&mut self, view: usize) -> ArrayId {
        let array = ArrayId::new(view);
        self.kernel.arrays[array].written = true;
        array
    }

    /// All those of an element that is written.
    fn cells(&mut self, view: usize, element: Val) -> impl Iterator<Item = ir::Cell> + use<> {
        let array = self.written(view);
        self.source.views[view].element.0.iter().map(move |field| ir::Cell {
            array,
            element,
            offset: Val::size(field.0),
        })
    }

    fn statements(&mut self, statements: &[Stmt]) {
        statements.iter().for_each(|stmt| self.statement(stmt));
    }

    fn statement(&mut self, stmt: &Stmt) {
        let b = self.b;
        match stmt {
            Stmt::Let(name, expr) => self.names[name.0] = self.value(expr),
            Stmt::Set(local, at, value) => {
                let local = self.locals[*local];
                b.push(ir::Stmt::Set(local, self.below(at, local.len), self.value(value)));
            }
            Stmt::Store(cell, value) => {
                let value = self.value(value);
                self.written(cell.view);
                b.effect(Effect::Store(self.cell(cell), value));
            }
            &Stmt::Accumulate(ref cell, op, ref value) => {
                let value = self.value(value);
                self.written(cell.view);
                let cell = self.cell(cell);
                let access = self.accesses[&cell.element];
                b.effect(Effect::Accumulate(Accumulation {
                    access,
                    cell,
                    op,
                    value,
                    overflow: None,
                    was_atomic: false,
                }));
            }
            Stmt::Scatter(view, element, reducer, values) => {
                let values = self.all(values);
                let element = self.value(element);
                b.effect(Effect::Scatter(self.cells(*view, element).zip(values).collect(), self.reduction(reducer)));
            }
            // Not `branch`, which would drop an arm that defines a name for the dead code behind it.
            Stmt::If(condition, then, otherwise) => {
                let condition = self.value(condition);
                let [then, otherwise] = [then, otherwise].map(|arm| b.capture(|| self.statements(arm)).0);
                b.push(ir::Stmt::If(condition, then, otherwise));
            }
            Stmt::For(name, count, body) => b.count(self.value(count), |counter| {
                self.names[name.0] = counter;
                self.statements(body);
            }),
            Stmt::Loop(body) => b.push(ir::Stmt::Loop(b.capture(|| self.statements(body)).0)),
            Stmt::Block(label, body) => b.block(|own| {
                self.labels.insert(*label, own);
                self.statements(body);
            }),
            Stmt::Break(label) => b.push(ir::Stmt::Break(self.labels[label])),
            Stmt::Barrier => b.effect(Effect::Barrier { site: self.meeting() }),
            Stmt::Clear(view) => b.effect(Effect::Clear { array: self.written(*view), site: self.meeting() }),
            Stmt::Nested(nested) => self.nested(nested),
            Stmt::Collective(exchange, values, names) => self.collective(exchange, values, names),
        }
    }

    fn results(&mut self, names: &[Name], like: &[Val]) -> Vec<Val> {
        let results: Vec<_> = like.iter().map(|value| self.b.register(value.ty)).collect();
        self.define(names, &results);
        results
    }

    fn nested(&mut self, nested: &program::Nested) {
        let pattern = &nested.pattern;
        let rank = nested.lower.len();
        let counts = self.all(&nested.counts);
        let body = self.function(&pattern.body, self.registers(Scalar::U64, rank));
        let output = pattern.output.as_ref().map(|output| {
            let prefix = self.registers(body.results[0].ty, body.results.len());
            self.function(output, [self.registers(Scalar::U64, rank), prefix].concat())
        });
        self.b.effect(Effect::Nested(Box::new(ir::Nested {
            site: self.meeting(),
            level: nested.level,
            lower: nested.lower.iter().map(|&lower| Val::size(lower)).collect(),
            counts,
            reduction: pattern.reducer.as_ref().map(|reducer| self.reduction(reducer)),
            output,
            results: self.results(&nested.results, &body.results),
            body,
        })));
    }

    fn collective(&mut self, exchange: &Exchange, values: &[Expr], names: &[Name]) {
        let values = self.all(values);
        let exchange = match exchange {
            Exchange::Reduce(reducer) => ir::Exchange::Reduce(self.reduction(reducer)),
            Exchange::Scan(reducer) => ir::Exchange::Scan(self.reduction(reducer)),
            Exchange::Broadcast(from) => ir::Exchange::Broadcast(self.value(from)),
            Exchange::Single(function) => ir::Exchange::Single(self.function(function, Vec::new())),
            Exchange::Shuffle { width, from } => ir::Exchange::Shuffle { width: *width, from: self.value(from) },
        };
        let like = if let ir::Exchange::Single(function) = &exchange { &function.results } else { &values };
        let results = self.results(names, like);
        self.b.effect(Effect::Collective { site: self.meeting(), exchange, values, results });
    }

    fn all(&mut self, exprs: &[Expr]) -> Vec<Val> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn binary(&mut self, op: BinaryOp, left: Val, right: Val) -> Val {
        let b = self.b;
        match op {
            BinaryOp::Carry if !self.for_derivatives => return left,
            _ if left.ty.is_float() => {}
            BinaryOp::Div | BinaryOp::Rem => self.check(b.ne(right, right.like(0)), Message::Text("zero"), Vec::new()),
            BinaryOp::Mul if left.register().is_some() => {
                let site = self.site(Message::Text("overflow"), 0);
                b.effect(Effect::Overflow { op, left, right, when: Val::TRUE, site });
            }
            _ => {}
        }
        b.binary(op, left, right)
    }

    fn value(&mut self, expr: &Expr) -> Val {
        let b = self.b;
        match expr {
            Expr::Integer(integer) => Val::size(*integer),
            Expr::Word(integer) => *self.integers.entry(*integer).or_insert_with(|| {
                self.words.push(*integer as u64);
                Val::word(Scalar::U64, self.words.len() - 1)
            }),
            Expr::Extent(view, axis) => self.extent(*view, *axis),
            Expr::Constant(ty, value) => real(*ty, *value),
            Expr::Number(number) => Val::word(self.numbers[*number], *number),
            Expr::Name(name) => self.names[name.0],
            Expr::Neg(x) => b.neg(self.value(x)),
            Expr::Math(function, x) => b.unary(UnaryOp::Math(*function), self.value(x)),
            Expr::Binary(op, operands) => {
                let [left, right] = operands.each_ref().map(|operand| self.value(operand));
                self.binary(*op, left, right)
            }
            Expr::Fma(operands) => {
                let [x, y, z] = operands.each_ref().map(|operand| self.value(operand));
                b.compute(x.ty, ir::Expr::Fma(x, y, z))
            }
            Expr::Select(operands) => {
                let [condition, then, otherwise] = operands.each_ref().map(|operand| self.value(operand));
                b.select(condition, then, otherwise)
            }
            Expr::Branch(operands) => {
                let mut merged = None;
                b.branch(self.value(&operands[0]), |holds| {
                    let value = self.value(&operands[if holds { 1 } else { 2 }]);
                    b.set(*merged.get_or_insert_with(|| b.local(value.ty, 1)), value);
                });
                b.get(merged.expect("an arm has been made"))
            }
            Expr::Pick(at, options) => {
                let options = self.all(options);
                b.compute(options[0].ty, ir::Expr::Pick(self.below(at, options.len()), options))
            }
            Expr::Cast(ty, x) => b.cast(self.value(x), *ty),
            Expr::Within(range, x) => {
                let x = self.value(x);
                let ratio = b.div(x, b.add(b.mul(x, x), x.like(1)));
                b.add(b.mul(ratio, real(x.ty, range.end - range.start)), real(x.ty, range.start.midpoint(range.end)))
            }
            Expr::Get(local, at) => {
                let local = self.locals[*local];
                b.compute(local.ty, ir::Expr::Get(local, self.below(at, local.len)))
            }
            Expr::Locate(view, index) => {
                let index = self.all(index);
                self.locate(*view, index)
            }
            Expr::Load(cell) => {
                let loaded = b.register(cell.ty);
                b.effect(Effect::Load(loaded, self.cell(cell)));
                loaded
            }
        }
    }
}
