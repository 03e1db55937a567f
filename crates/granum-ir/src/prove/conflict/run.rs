//! Runs a kernel for one index without its data, and lists the uses of arrays that are certain to happen.
//!
//! Whatever depends on data is skipped, and so is the middle of a long loop. A check that might fail does not
//! make the rest uncertain: the launch would then be an error anyway.

use super::Suspects;
use super::paths::Path;
use super::trace::{Comparison, Element, Identity, Item, Point, Trace, Use};
use super::value::{Sources, Value};
use crate::ir::{
    AccessId, ArrayId, BinaryOp, Cell, Domain, Effect, Exchange, Expr, Func, Kernel, Label, Level, LocalId, MAX_RANK,
    Nested, Position, Register, Scalar, Source, Stmt, Table, Usage, Val, walk_deep,
};

/// The trips that are run of a loop that has no more, and at the start of a longer one.
const ALL_TRIPS: u64 = 8;
const FIRST_TRIPS: u64 = 3;
/// The most statements of one run.
const FUEL: usize = 4000;

/// How the statements that follow are to be treated.
enum Leave {
    Break(Label),
    /// They may have been jumped over, up to the ends of all these blocks.
    Unsure(Vec<Label>),
    End,
}

type Flow = Result<(), Leave>;

pub(super) struct Runner<'a> {
    pub kernel: &'a Kernel,
    pub domain: &'a Domain,
    words: &'a [u64],
    pub suspects: &'a Suspects,
    /// Whether an index of a `grid` can tell which team runs it.
    sees_league: bool,
    point: Point,
    path: Path,
    registers: Table<Register, Value>,
    elements: Vec<(Val, AccessId, Option<Element>)>,
    locals: Table<LocalId, Vec<Value>>,
    /// For each array, whether this run may have changed it.
    is_changed: Table<ArrayId, bool>,
    sources: Sources,
    trips: u64,
    barriers: Option<usize>,
    ranges: usize,
    items: [Option<Item>; 2],
    is_critical: bool,
    fuel: usize,
    trace: Trace,
}

impl<'a> Runner<'a> {
    pub fn new(kernel: &'a Kernel, words: &'a [u64], domain: &'a Domain, suspects: &'a Suspects) -> Self {
        let mut sees_league = false;
        if kernel.is_team {
            let is_league = |input: &Val| input.source == Source::Position(Position::LeagueRank);
            walk_deep(&kernel.body.body, &mut |stmt| sees_league |= stmt.inputs().iter().any(is_league));
        }
        Runner {
            kernel,
            domain,
            words,
            suspects,
            sees_league,
            point: Point::default(),
            path: Path::default(),
            registers: Table::new(),
            elements: Vec::new(),
            locals: Table::new(),
            is_changed: Table::new(),
            sources: Sources::default(),
            trips: 0,
            barriers: None,
            ranges: 0,
            items: [None; 2],
            is_critical: false,
            fuel: 0,
            trace: Trace::default(),
        }
    }

    pub fn run(&mut self, point: Point, path: Path) -> (Trace, Path) {
        let kernel = self.kernel;
        self.point = point;
        self.path = path;
        self.registers = Table::filled(Value::default(), kernel.definitions.len());
        self.locals = Table::filled(Vec::new(), kernel.locals.len());
        self.is_changed = Table::filled(false, kernel.arrays.len());
        self.elements.clear();
        self.sources = Sources::default();
        self.trips = 0;
        self.barriers = Some(0);
        self.ranges = 0;
        self.items = [None; 2];
        self.fuel = FUEL;
        let index: Vec<_> =
            (0..kernel.body.parameters.len()).map(|axis| self.domain.lower[axis].wrapping_add(point[axis])).collect();
        [&kernel.body].into_iter().chain(&kernel.output).try_for_each(|function| self.call(function, &index)).ok();
        (std::mem::take(&mut self.trace), std::mem::take(&mut self.path))
    }

    fn call(&mut self, function: &Func, index: &[u64]) -> Flow {
        for (&parameter, &bits) in function.parameters.iter().zip(index) {
            self.assign(parameter, Value::known(bits & parameter.ty.mask()));
        }
        self.body(&function.body)?;
        function.results.iter().for_each(|&result| self.count(result));
        Ok(())
    }

    fn value(&self, value: Val) -> Value {
        match value.source {
            Source::Const(bits) => Value::known(bits),
            Source::Word(word) if self.kernel.analysis.proof_words.binary_search(&word).is_ok() => {
                Value::known(self.words[word] & value.ty.mask())
            }
            Source::Word(word) => Value::of(Some(Identity::term(word, []))),
            Source::Register(register) => self.registers[register],
            Source::Position(Position::LeagueRank) => Value::known(self.point[0]),
            Source::Position(Position::LeagueSize) => Value::known(self.domain.extents[0]),
            Source::Position(Position::TeamRank) => Value::known(self.point[1]),
            Source::Position(_) => self.domain.team_size.map_or_else(Value::default, |size| Value::known(size as u64)),
        }
    }

    fn assign(&mut self, register: Val, value: Value) {
        self.registers[register.register().expect("results are registers")] = value;
    }

    fn count(&mut self, value: Val) {
        self.sources.count(self.value(value), &mut self.trace.uses);
    }

    fn body(&mut self, body: &[Stmt<Effect>]) -> Flow {
        for (position, stmt) in body.iter().enumerate() {
            self.fuel = self.fuel.checked_sub(1).ok_or(Leave::End)?;
            match self.statement(stmt) {
                Err(Leave::Unsure(labels)) => return self.skip(&body[position + 1..], labels),
                other => other?,
            }
        }
        Ok(())
    }

    /// Passes over statements that may or may not run. `labels` are those to which control may already have jumped.
    fn skip(&mut self, body: &[Stmt<Effect>], mut labels: Vec<Label>) -> Flow {
        let mut inner = Vec::new();
        walk_deep(body, &mut |stmt| {
            self.fuel = self.fuel.saturating_sub(1);
            match stmt {
                Stmt::Let(to, _) | Stmt::For(to, ..) | Stmt::Do(Effect::Load(to, _)) => {
                    self.assign(*to, Value::default())
                }
                Stmt::Do(Effect::Locate { element, .. }) => self.elements.retain(|located| located.0 != *element),
                Stmt::Set(local, ..) => self.locals[local.id].clear(),
                Stmt::Do(effect) if let Some(cell) = effect.cell() => self.is_changed[cell.array] = true,
                Stmt::Block(label, _) => inner.push(*label),
                Stmt::Break(label) if !inner.contains(label) => labels.push(*label),
                Stmt::Do(effect) if effect.is_barrier(&self.kernel.arrays) => self.barriers = None,
                _ => {}
            }
        });
        if labels.is_empty() { Ok(()) } else { Err(Leave::Unsure(labels)) }
    }

    fn statement(&mut self, stmt: &Stmt<Effect>) -> Flow {
        match stmt {
            Stmt::Let(to, expr) => {
                let value = self.evaluate(*to, expr);
                self.assign(*to, value);
            }
            Stmt::Set(local, at, value) => {
                let value = self.value(*value);
                let position = self.value(*at).bits();
                let held = &mut self.locals[local.id];
                match position.map(|position| position as usize).filter(|&position| position < local.len) {
                    Some(position) => {
                        held.resize(held.len().max(position + 1), Value::default());
                        held[position] = value;
                    }
                    None => held.clear(),
                }
            }
            Stmt::If(condition, then, otherwise) => {
                self.count(*condition);
                let condition = self.value(*condition);
                if let Some(position) = condition.comparison {
                    self.trace.last_branch = Some(self.trace.comparisons[position]);
                }
                let is_fork = !then.is_empty() && !otherwise.is_empty();
                return match condition.bits().map(|bits| bits != 0).or_else(|| is_fork.then(|| self.path.fork())?) {
                    Some(holds) => self.body(if holds { then } else { otherwise }),
                    None => self.skip(std::slice::from_ref(stmt), Vec::new()),
                };
            }
            Stmt::Loop(body) => return self.repeat(body, None, u64::MAX, ALL_TRIPS),
            Stmt::For(counter, count, body) => {
                self.count(*count);
                let trips = self.value(*count).bits();
                let run = trips.map_or(0, |trips| if trips <= ALL_TRIPS { trips } else { FIRST_TRIPS });
                self.repeat(body, Some(*counter), trips.unwrap_or(u64::MAX), run)?;
                // The last trip is where the shares of two indices meet.
                if let Some(trips) = trips.filter(|&trips| trips > run) {
                    return self.trip(body, Some((*counter, trips - 1)), run);
                }
            }
            Stmt::Block(own, body) => {
                return match self.body(body) {
                    Err(Leave::Break(label)) if label == *own => Ok(()),
                    Err(Leave::Unsure(mut labels)) => {
                        labels.retain(|label| label != own);
                        self.skip(&[], labels)
                    }
                    other => other,
                };
            }
            Stmt::Break(label) => return Err(Leave::Break(*label)),
            Stmt::Do(effect) => {
                self.effect(stmt, effect)?;
                if let Some(cell) = effect.cell().filter(|_| !matches!(effect, Effect::Load(..))) {
                    self.is_changed[cell.array] = true;
                }
                if effect.is_barrier(&self.kernel.arrays) {
                    self.barriers = self.barriers.map(|barriers| barriers + 1);
                }
            }
        }
        Ok(())
    }

    /// `number` counts the trips that are run.
    fn trip(&mut self, body: &[Stmt<Effect>], counter: Option<(Val, u64)>, number: u64) -> Flow {
        let outer = self.trips;
        self.trips = outer.wrapping_mul(ALL_TRIPS + 1).wrapping_add(number + 1);
        counter.into_iter().for_each(|(counter, trip)| self.assign(counter, Value::known(trip)));
        let flow = self.body(body);
        self.trips = outer;
        flow
    }

    /// Runs the first `run` of a loop's `trips`, and skips the others.
    fn repeat(&mut self, body: &[Stmt<Effect>], counter: Option<Val>, trips: u64, run: u64) -> Flow {
        let flow = (0..run).try_for_each(|trip| self.trip(body, counter.map(|counter| (counter, trip)), trip));
        let labels = match flow {
            Ok(()) if run < trips => Vec::new(),
            Err(Leave::Unsure(labels)) => labels,
            other => return other,
        };
        counter.into_iter().for_each(|counter| self.assign(counter, Value::default()));
        // What the first trips have summed still counts, if the sum has an effect.
        let mut sums = Vec::new();
        walk_deep(body, &mut |stmt| {
            if let Stmt::Set(local, ..) = stmt {
                sums.push((local.id, self.locals[local.id].clone()));
            }
        });
        let flow = self.skip(body, labels);
        for (local, values) in sums {
            self.locals[local] = values.into_iter().map(|value| self.sources.derive(&[value], &[value])).collect();
        }
        flow
    }

    fn evaluate(&mut self, to: Val, expr: &Expr) -> Value {
        if let Expr::Select(condition, a, b) = *expr
            && self.value(condition).bits().is_none()
            && (self.value(a).has_origin() || self.value(b).has_origin())
            && let Some(holds) = self.path.fork()
        {
            return self.value(if holds { a } else { b });
        }
        let bits = |value| self.value(value).bits();
        let chosen = match *expr {
            Expr::Get(local, at) => {
                return bits(at).and_then(|at| self.locals[local.id].get(at as usize).copied()).unwrap_or_default();
            }
            Expr::Select(condition, a, b) => bits(condition).map(|holds| if holds != 0 { a } else { b }),
            Expr::Pick(at, ref options) => bits(at).and_then(|at| options.get(at as usize).copied()),
            _ => None,
        };
        if let Some(chosen) = chosen {
            return self.value(chosen);
        } else if let Some(result) = expr.evaluate(to.ty, bits).filter(|_| expr.is_exact()) {
            let mut known = Value::known(result);
            known.comparison = self.comparison(to, expr, result);
            return known;
        }
        let operands: Vec<_> = expr.operands().into_iter().map(|operand| self.value(operand)).collect();
        let identities: Option<Vec<_>> = operands.iter().map(|operand| operand.identity).collect();
        let operation = match *expr {
            Expr::Unary(op, _) => (Some(op), None),
            Expr::Binary(op, ..) => (None, Some(op)),
            _ => (None, None),
        };
        let mut result = match expr {
            // Only the choice itself is certain to matter.
            Expr::Select(..) | Expr::Pick(..) => self.sources.derive(&operands[..1], &operands[1..]),
            Expr::Binary(BinaryOp::Min | BinaryOp::Max, ..) => self.sources.derive(&operands, &operands),
            _ => self.sources.derive(&operands, &[]),
        };
        result.identity = identities.map(|identities| Identity::term((operation, to.ty), identities));
        result
    }

    /// Notes a comparison. For any other known result, finds the comparison that decides it.
    fn comparison(&mut self, to: Val, expr: &Expr, result: u64) -> Option<usize> {
        if to.ty != Scalar::Bool || self.trips != 0 {
            return None;
        } else if let Expr::Binary(op, a, b) = *expr
            && a.ty.is_integer()
        {
            let difference = a.ty.integer(self.value(a).bits()?) - b.ty.integer(self.value(b).bits()?);
            self.trace.comparisons.push(Comparison::new(to.register()?, op, difference)?);
            return Some(self.trace.comparisons.len() - 1);
        }
        let operands = expr.operands().into_iter().map(|operand| self.value(operand));
        let conditions = operands.filter(|operand| operand.comparison.is_some());
        conditions.min_by_key(|operand| operand.bits() != Some(result))?.comparison
    }

    fn effect(&mut self, stmt: &Stmt<Effect>, effect: &Effect) -> Flow {
        match effect {
            Effect::Locate { element, access, index, shape, root } => {
                root.iter().for_each(|&value| self.count(value));
                return self.locate(*element, *access, index, shape, root);
            }
            Effect::Load(to, cell) => {
                let value = self.load(cell);
                self.assign(*to, value);
            }
            Effect::Store(cell, value) => self.store(cell, *value),
            Effect::Accumulate(accumulation) => {
                self.count(accumulation.value);
                self.accumulate(accumulation.access, &accumulation.cell);
            }
            Effect::Critical(critical) => {
                let outer = std::mem::replace(&mut self.is_critical, true);
                let flow = self.body(&critical.body.body);
                self.is_critical = outer;
                return flow;
            }
            Effect::Atomic(.., cell, value) => {
                self.count(*value);
                self.note(self.used(cell, Usage::Atomic));
            }
            Effect::Fault { .. } => return Err(Leave::End),
            Effect::Nested(nested) => return self.nested(stmt, nested),
            Effect::Collective { exchange: Exchange::Single(function), .. } if self.point[1] == 0 => {
                return self.call(function, &[]);
            }
            Effect::Overflow { .. } => {}
            _ => stmt.inputs().into_iter().for_each(|input| self.count(input)),
        }
        Ok(())
    }

    fn locate(&mut self, element: Val, access: AccessId, index: &[Val], shape: &[Val], root: &[Val]) -> Flow {
        let bits = |&value: &Val| self.value(value).bits();
        if index.iter().zip(shape).any(|(index, extent)| bits(index).zip(bits(extent)).is_some_and(|(i, n)| i >= n)) {
            return Err(Leave::End);
        }
        let mut at = Element::default();
        let known = root.iter().zip(&mut at).try_for_each(|(value, position)| bits(value).map(|bits| *position = bits));
        self.elements.retain(|located| located.0 != element);
        self.elements.push((element, access, known.map(|()| at)));
        Ok(())
    }

    /// `None` unless the scalar is known.
    fn used(&self, cell: &Cell, usage: Usage) -> Option<Use> {
        let &(_, access, element) = self.elements.iter().rfind(|located| located.0 == cell.element)?;
        let offset = self.value(cell.offset).bits()?;
        let Runner { trips, barriers, items, .. } = *self;
        let is_locked = self.is_critical && !self.kernel.accesses[access].is_distinct;
        let usage = if is_locked { Usage::Atomic } else { usage };
        Some(Use { access, usage, element: element?, offset, value: None, may_keep: false, trips, barriers, items })
    }

    fn note(&mut self, used: Option<Use>) {
        self.trace.uses.extend(used.filter(|used| self.suspects.arrays[self.kernel.accesses[used.access].array]));
    }

    /// What the scalar held before the launch.
    fn content(array: ArrayId, used: &Use) -> Identity {
        Identity::term((array, used.element, used.offset), [])
    }

    fn load(&mut self, cell: &Cell) -> Value {
        let Some(read) = self.used(cell, Usage::Read) else { return Value::default() };
        let content = Self::content(cell.array, &read);
        let mut value =
            if self.suspects.arrays[cell.array] { self.sources.read(read, content) } else { Value::default() };
        value.identity = Some(content).filter(|_| !self.is_changed[cell.array]);
        value
    }

    fn store(&mut self, cell: &Cell, value: Val) {
        let stored = self.value(value);
        let Some(write) = self.used(cell, Usage::Write) else { return self.count(value) };
        let content = Self::content(cell.array, &write);
        if stored.identity != Some(content) {
            self.count(value);
            let may_keep = self.sources.may_be_copy(stored, content);
            self.note(Some(Use { value: stored.identity, may_keep, ..write }));
        }
    }

    fn accumulate(&mut self, access: AccessId, cell: &Cell) {
        if self.kernel.accesses[access].is_distinct {
            self.note(self.used(cell, Usage::Read));
            self.note(self.used(cell, Usage::Write));
        } else {
            self.note(self.used(cell, Usage::Atomic));
        }
    }

    /// Runs the first index of the range, its neighbours and the last.
    fn nested(&mut self, stmt: &Stmt<Effect>, nested: &Nested) -> Flow {
        let known = |values: &[Val]| values.iter().map(|&value| self.value(value).bits()).collect::<Option<Vec<_>>>();
        // Which thread takes an index differs between devices, and so may what a kernel does that can tell.
        let is_alike = match nested.level {
            Level::Lanes | Level::Simd => true,
            level => self.kernel.analysis.sees_team_size.is_none() && !(level == Level::Grid && self.sees_league),
        };
        let range = known(&nested.lower).zip(known(&nested.counts));
        if let Some((lower, counts)) = range.filter(|(_, counts)| is_alike && !counts.contains(&0)) {
            let step = |axis| (0..lower.len()).map(|own| u64::from(own == axis).min(counts[own] - 1)).collect();
            let mut offsets: Vec<Vec<u64>> = (0..=lower.len()).map(step).collect();
            offsets.push(counts.iter().map(|count| count - 1).collect());
            offsets.sort_unstable();
            offsets.dedup();
            let outer = (self.items, self.trips);
            let range = (nested.site, self.ranges);
            self.ranges += 1;
            for (number, offsets) in offsets.iter().enumerate() {
                let index: Vec<_> =
                    lower.iter().zip(offsets).map(|(lower, &offset)| lower.wrapping_add(offset)).collect();
                let mut item = Item { level: nested.level, range, rank: index.len(), index: [0; MAX_RANK] };
                for (axis, lower) in nested.lower.iter().enumerate() {
                    item.index[axis] = lower.ty.integer(index[axis] & lower.ty.mask());
                }
                if nested.level != Level::Simd {
                    self.items[usize::from(nested.level == Level::Lanes)] = Some(item);
                }
                self.trips = outer.1.wrapping_mul(ALL_TRIPS + 1).wrapping_add(number as u64 + 1);
                // A closure may assign the thread's variables, and other indices run in between.
                self.skip(&nested.body.body, Vec::new())?;
                [&nested.body]
                    .into_iter()
                    .chain(&nested.output)
                    .try_for_each(|function| self.call(function, &index))?;
            }
            (self.items, self.trips) = outer;
        }
        let barriers = self.barriers;
        let flow = self.skip(std::slice::from_ref(stmt), Vec::new());
        self.barriers = barriers;
        flow
    }
}
