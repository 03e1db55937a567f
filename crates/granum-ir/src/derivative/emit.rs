//! Makes a kernel of a tree. Each memory becomes an array of its own, whose accesses are all checked.

use super::tree::{Branch, Memory, Op, Owner, Pattern, Place, Repeat, visit};
use super::{Operand, SLOT, View, word};
use crate::ir::{
    Access, AccessId, Accumulation, Analysis, Array, ArrayId, AtomicOp, BinaryOp, Builder, Cell, Effect, Exchange,
    Expr, Func, Home, Kernel, Local, Location, Message, Reduction, Scalar, Site, SiteId, Stmt, Table, Val, verify,
};
use crate::lower::Refusal;
use crate::source::view_words;
use std::collections::{HashMap, HashSet};

struct Emitter<'a> {
    b: &'a Builder<Effect>,
    /// That of the tree.
    old: &'a Builder<Op>,
    source: &'a Kernel,
    names: HashMap<Val, Val>,
    locals: HashMap<Memory, Local>,
    ids: HashMap<Memory, ArrayId>,
    /// The memory on which something other than an addition is done.
    is_plain: HashSet<Memory>,
    /// The elements that are in scope.
    located: Vec<(ArrayId, Vec<Val>, Val, AccessId)>,
    words: usize,
    views: Vec<View>,
    arrays: Table<ArrayId, Array>,
    accesses: Table<AccessId, Access>,
    sites: Table<SiteId, Site>,
    widest_warp: usize,
    at: Location,
}

/// The kernel's words are those of `source`, then those of [`word`], then the views.
pub(super) fn emit(
    old: &Builder<Op>,
    source: &Kernel,
    index: &[Val],
    tree: &[Stmt<Op>],
) -> Result<(Kernel, Vec<View>), Refusal> {
    let b = &Builder::default();
    b.go_to(source.start);
    let parameters: Vec<_> = index.iter().map(|at| b.register(at.ty)).collect();
    let mut emitter = Emitter {
        b,
        old,
        source,
        names: index.iter().copied().zip(parameters.iter().copied()).collect(),
        locals: HashMap::new(),
        ids: HashMap::new(),
        is_plain: HashSet::new(),
        located: Vec::new(),
        words: word::first_view(source),
        views: Vec::new(),
        arrays: Table::new(),
        accesses: Table::new(),
        sites: Table::new(),
        widest_warp: 0,
        at: source.start,
    };
    let (body, outcome) = b.capture(|| {
        visit(tree, &mut |stmt| emitter.declare(stmt));
        emitter.statements(tree)
    });
    outcome?;
    let locals = b.locals();
    let mut kernel = Kernel {
        is_team: index.is_empty(),
        body: Func { parameters, body, results: Vec::new() },
        fast_math: source.fast_math,
        words: emitter.words,
        stack_bytes: locals.iter().map(|local| local.len * local.ty.bytes()).sum::<usize>() + 8 * emitter.words,
        arrays: emitter.arrays,
        accesses: emitter.accesses,
        sites: emitter.sites,
        steps: source.steps.clone(),
        locals,
        definitions: b.definitions(),
        locations: b.locations(),
        ..Kernel::empty(source.start)
    };
    verify::after("differentiating", &kernel, verify::kernel);
    kernel.analysis = Analysis::of(&kernel, kernel.is_team.then_some(source.start));
    kernel.analysis.widest_warp = emitter.widest_warp;
    Ok((kernel, emitter.views))
}

impl Operand {
    /// The array, with no home yet unless it is one of the kernel's.
    pub fn array(self, source: &Kernel) -> Array {
        let slots = |rank, types: Vec<Scalar>| Array {
            home: Home::Captured(0),
            element_size: SLOT * types.len(),
            narrowest_scalar: types.iter().map(|ty| ty.bytes()).min().unwrap_or(1),
            floats: types
                .into_iter()
                .enumerate()
                .filter(|slot| slot.1.is_float())
                .map(|(k, ty)| (k * SLOT, ty))
                .collect(),
            rank,
            written: false,
        };
        let value = || source.reduction.iter().flat_map(Reduction::types).collect();
        match self {
            Operand::Array(array) => source.arrays[array].clone(),
            Operand::Number(_, ty) => Array { element_size: ty.bytes(), ..slots(0, vec![ty]) },
            Operand::Total => slots(0, value()),
            Operand::Level | Operand::Prefixes | Operand::Target => slots(1, value()),
            Operand::Stack => slots(2, vec![Scalar::U8]),
            Operand::Depths => slots(1, vec![Scalar::U64]),
        }
    }
}

impl Emitter<'_> {
    fn declare(&mut self, stmt: &Stmt<Op>) {
        let memory = match stmt {
            Stmt::Do(Op::Load(_, place)) => place.memory,
            _ if let Some(memory) = stmt.changed() => memory,
            _ => return,
        };
        if !matches!(stmt, Stmt::Do(Op::Update(_, BinaryOp::Add, _))) {
            self.is_plain.insert(memory);
        }
        let operand = match memory.owner {
            Owner::Operand(operand) => operand,
            Owner::Local(local) => {
                self.locals.entry(memory).or_insert_with(|| self.b.local(local.ty, local.len));
                return;
            }
        };
        if !self.ids.contains_key(&memory) {
            let mut array = Array { written: false, ..operand.array(self.source) };
            match &mut array.home {
                Home::Scratch { shape, .. } => shape.iter_mut().for_each(|extent| *extent = self.of_words(*extent)),
                Home::Captured(first) => {
                    *first = self.words;
                    self.words += view_words::count(array.rank);
                    self.views.push(View {
                        operand,
                        role: memory.role,
                        first_word: *first,
                        is_written: false,
                        is_overwritten: false,
                    });
                }
            }
            self.ids.insert(memory, self.arrays.push(array));
        }
        if stmt.changed().is_some() {
            self.arrays[self.ids[&memory]].written = true;
            self.views
                .iter_mut()
                .filter(|view| (view.operand, view.role) == (operand, memory.role))
                .for_each(|view| view.is_written = true);
        }
    }

    /// Computes again an operand of the source that follows from the words and the team's size.
    fn of_words(&self, value: Val) -> Val {
        let Some(register) = value.register() else { return value };
        let expr = self.source.definitions[register].as_ref().expect("lowering admits no other shape");
        self.b.compute(value.ty, expr.map(|operand| self.of_words(operand), |local| local))
    }

    fn value(&self, old: Val) -> Val {
        if old.register().is_some() { self.names[&old] } else { old }
    }

    fn site(&mut self, message: Message, words: usize) -> SiteId {
        self.sites.push(Site { location: self.at, message, words })
    }

    fn cell(&mut self, place: &Place) -> (Cell, AccessId) {
        let array = self.ids[&place.memory];
        let Place { index, offset, .. } = place.map(|value| self.value(value));
        if let Some(&(.., element, access)) = self.located.iter().rfind(|known| known.0 == array && known.1 == index) {
            return (Cell { array, element, offset }, access);
        }
        let shape = match &self.arrays[array].home {
            Home::Scratch { shape, .. } => shape.clone(),
            Home::Captured(first) => {
                (0..index.len()).map(|axis| Val::word(Scalar::U64, first + view_words::extent(axis))).collect()
            }
        };
        let site = self.site(Message::Index { array }, 2 * index.len());
        let access = self.accesses.push(Access { array, site, starts: Vec::new(), is_distinct: false });
        let element = self.b.register(Scalar::U64);
        self.b.effect(Effect::Locate { element, access, index: index.clone(), shape, root: index.clone() });
        self.located.push((array, index, element, access));
        (Cell { array, element, offset }, access)
    }

    fn statements(&mut self, tree: &[Stmt<Op>]) -> Result<(), Refusal> {
        let outer = self.located.len();
        for stmt in tree {
            self.at = stmt
                .results()
                .into_iter()
                .chain(stmt.operands())
                .find_map(|value| self.old.location(value))
                .unwrap_or(self.at);
            self.b.go_to(self.at);
            let results = match stmt {
                Stmt::Let(_, Expr::Binary(BinaryOp::Carry | BinaryOp::Underived, value, _)) => vec![self.value(*value)],
                Stmt::Let(to, expr) => vec![self.b.compute(to.ty, expr.map(|value| self.value(value), |local| local))],
                Stmt::Do(Op::Branch(branch)) => self.branch(branch)?,
                Stmt::Do(Op::Repeat(repeat)) => self.repeat(repeat)?,
                Stmt::Do(Op::Opaque(.., refusal)) => return Err(refusal.clone()),
                Stmt::Do(op) => Vec::from_iter(self.on_local(op).unwrap_or_else(|| self.effect(op))),
                _ => unreachable!("a tree has no other statement"),
            };
            self.names.extend(stmt.results().into_iter().zip(results));
        }
        self.located.truncate(outer);
        Ok(())
    }

    /// `None` unless it concerns a local.
    fn on_local(&self, op: &Op) -> Option<Option<Val>> {
        let b = self.b;
        let find = |place: &Place| Some((*self.locals.get(&place.memory)?, self.value(place.index[0])));
        let (local, at, value) = match op {
            Op::Load(to, place) => return find(place).map(|(local, at)| Some(b.compute(to.ty, Expr::Get(local, at)))),
            Op::Clear(memory) => {
                let local = *self.locals.get(memory)?;
                b.count(Val::size(local.len), |at| b.push(Stmt::Set(local, at, Val::bits(local.ty, 0))));
                return Some(None);
            }
            Op::Store(place, value) => find(place).map(|(local, at)| (local, at, self.value(*value)))?,
            Op::Update(place, op, value) => {
                let (local, at) = find(place)?;
                (local, at, b.binary(*op, b.compute(local.ty, Expr::Get(local, at)), self.value(*value)))
            }
            _ => return None,
        };
        b.push(Stmt::Set(local, at, value));
        Some(None)
    }

    fn effect(&mut self, op: &Op) -> Option<Val> {
        let b = self.b;
        let mut result = None;
        let mut register = |like: &Val| *result.insert(b.register(like.ty));
        let effect = match op {
            Op::Load(to, place) => {
                let (cell, _) = self.cell(place);
                Effect::Load(register(to), cell)
            }
            Op::Take(to, place) => {
                let (cell, _) = self.cell(place);
                Effect::Atomic(register(to), AtomicOp::Swap, cell, to.like(0))
            }
            Op::Store(place, value) => Effect::Store(self.cell(place).0, self.value(*value)),
            // All indices add to this one number, whose rounding a `Scatter` makes up for.
            Op::Update(place, _, value)
                if value.ty == Scalar::F32 && place.index.is_empty() && !self.is_plain.contains(&place.memory) =>
            {
                Effect::Scatter(vec![(self.cell(place).0, self.value(*value))], reduction(b, BinaryOp::Add, value.ty))
            }
            &Op::Update(ref place, op, value) => {
                let (cell, access) = self.cell(place);
                Effect::Accumulate(Accumulation {
                    access,
                    cell,
                    op,
                    value: self.value(value),
                    overflow: None,
                    was_atomic: false,
                })
            }
            Op::Clear(memory) => {
                Effect::Clear { array: self.ids[memory], site: self.site(Message::DivergentBarrier, 0) }
            }
            Op::Barrier => Effect::Barrier { site: self.site(Message::DivergentBarrier, 0) },
            Op::Exchange(to, pattern, value) => {
                let exchange = match pattern.map(|from| self.value(from)) {
                    Pattern::Join(op) => Exchange::Reduce(reduction(b, op, to.ty)),
                    Pattern::Broadcast(from) => Exchange::Broadcast(from),
                    Pattern::Shuffle { width, from } => {
                        self.widest_warp = self.widest_warp.max(width);
                        Exchange::Shuffle { width, from }
                    }
                };
                let site = self.site(Message::DivergentBarrier, 0);
                Effect::Collective { site, exchange, values: vec![self.value(*value)], results: vec![register(to)] }
            }
            Op::Branch(_) | Op::Repeat(_) | Op::Opaque(..) => unreachable!("they are no effects"),
        };
        b.effect(effect);
        result
    }

    fn branch(&mut self, Branch { condition, arms, results }: &Branch) -> Result<Vec<Val>, Refusal> {
        let b = self.b;
        let variables: Vec<_> = results.iter().map(|result| b.local(result.ty, 1)).collect();
        let mut outcome = Ok(());
        b.branch(self.value(*condition), |holds| {
            let arm = &arms[usize::from(!holds)];
            outcome = outcome.clone().and_then(|()| self.statements(&arm.body)).map(|()| {
                variables.iter().zip(&arm.yields).for_each(|(&variable, &value)| b.set(variable, self.value(value)));
            });
        });
        outcome.map(|()| variables.into_iter().map(|variable| b.get(variable)).collect())
    }

    fn repeat(&mut self, repeat: &Repeat) -> Result<Vec<Val>, Refusal> {
        let b = self.b;
        let variables: Vec<_> = repeat.carried.iter().map(|one| b.variable(self.value(one.initial))).collect();
        let count = repeat.count.map(|count| self.value(count));
        let whole_count = count.filter(|_| repeat.stop == Val::FALSE);
        let trips = whole_count.is_none().then(|| b.variable(repeat.trips.like(0)));
        let mut trip = |counter: Val, exit: Option<_>| {
            self.names.insert(repeat.counter, counter);
            self.names
                .extend(repeat.carried.iter().zip(&variables).map(|(one, &variable)| (one.inner, b.get(variable))));
            self.statements(&repeat.body.body)?;
            variables.iter().zip(&repeat.body.yields).for_each(|(&variable, &next)| b.set(variable, self.value(next)));
            trips.inspect(|&trips| b.set(trips, b.add(counter, counter.like(1))));
            exit.inspect(|&exit| b.leave_if(self.value(repeat.stop), exit));
            Ok(())
        };
        let mut outcome = Ok(());
        match (count, trips) {
            (Some(count), None) => outcome = b.count(count, |counter| trip(counter, None)),
            (Some(count), Some(_)) => outcome = b.block(|exit| b.count(count, |counter| trip(counter, Some(exit)))),
            (None, _) => b.repeat(|exit| outcome = trip(b.get(trips.expect("it counts its trips")), Some(exit))),
        }
        outcome
            .map(|()| variables.into_iter().chain(trips).map(|variable| b.get(variable)).chain(whole_count).collect())
    }
}

/// The reducer that joins one scalar with `op`.
fn reduction(b: &Builder<Effect>, op: BinaryOp, ty: Scalar) -> Reduction {
    let identity = match op {
        BinaryOp::Min | BinaryOp::Max if ty.is_float() => {
            Val::bits(ty, ty.bits_of_float(if op == BinaryOp::Min { f64::INFINITY } else { f64::NEG_INFINITY }))
        }
        BinaryOp::Min => Val::number(ty, Scalar::max(ty)),
        BinaryOp::Max => Val::number(ty, Scalar::min(ty)),
        _ => op.neutral(ty),
    };
    let parameters = vec![b.register(ty), b.register(ty)];
    let (body, result) = b.capture(|| b.binary(op, parameters[0], parameters[1]));
    Reduction {
        identity: Func { parameters: Vec::new(), body: Vec::new(), results: vec![identity] },
        join: Func { parameters, body, results: vec![result] },
        is_cascaded: false,
        is_exact: false,
        adds: vec![op == BinaryOp::Add],
    }
}
