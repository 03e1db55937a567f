//! Makes one kernel of two, in which each index runs the first and then the second.
//!
//! That is the same as two launches if no index uses what another writes, which the prover must show for the new
//! kernel. An array that both capture becomes one, so a compiler sees what was stored, and passes it on in a register.

use crate::ir::{
    Access, AccessId, Accumulation, Analysis, Array, ArrayId, AtomicOp, Body, Cell, Critical, Effect, Expr, Func, Home,
    Kernel, Label, Local, LocalId, Message, Nested, Reduction, Register, Site, SiteId, Source, Stmt, Table, Val,
    verify, walk_deep,
};
use crate::source::view_words;
use std::collections::HashMap;

/// Why a kernel cannot be fused with any other, as the end of a sentence that begins with its name.
pub fn obstacle(kernel: &Kernel) -> Option<&'static str> {
    Some(match () {
        () if kernel.is_team => "has teams",
        () if kernel.output.is_some() => "is a scan",
        () if kernel.analysis.has_fences => "has fences",
        () if kernel.analysis.prints => "prints",
        () if !kernel.analysis.traversal.scattered.is_empty() || !kernel.tallies.is_empty() => "has a `Scatter`",
        () if !kernel.uploads.is_empty() => "captures a slice or a `Vec`",
        // A product of one kernel could be fused with a sum of the next.
        () if kernel.fast_math => "has `fast_math`, and might round otherwise",
        () => return None,
    })
}

/// The words of the result are those of `first`, then those of `second`. `shared` has, for each array of `second`, the
/// one of `first` with the same words. Neither kernel may have an [`obstacle`], and only `second` a reduction.
pub fn fuse(first: &Kernel, second: &'static Kernel, shared: &Table<ArrayId, Option<ArrayId>>) -> Kernel {
    let mut arrays = first.arrays.clone();
    let mut renamer = Renamer::after(first);
    for (own, array) in second.arrays.enumerate() {
        let start = second.first_word(own);
        let id = shared[own]
            .unwrap_or_else(|| arrays.push(Array { home: Home::Captured(first.words + start), ..array.clone() }));
        arrays[id].written |= array.written;
        renamer.arrays.push(id);
        if shared[own].is_some() {
            renamer.shared_words.extend((start..).zip(first.first_word(id)..).take(view_words::count(array.rank)));
        }
    }
    renamer.indices.extend(second.body.parameters.iter().copied().zip(first.body.parameters.iter().copied()));

    let r = &renamer;
    let own = r.function(&second.body);
    let site = |site: &Site| Site { message: r.message(site.message), ..*site };
    let access = |old: &Access| Access {
        array: r.arrays[old.array],
        site: r.site(old.site),
        starts: r.values(&old.starts),
        ..*old
    };
    let definition = |expr: &Option<Expr>| expr.as_ref().map(|expr| r.expr(expr));
    let mut kernel = Kernel {
        body: Func { body: [&first.body.body[..], &own.body].concat(), ..own },
        is_team: false,
        reduction: second.reduction.as_ref().map(|reduction| r.reduction(reduction)),
        output: None,
        finish: second.finish.as_ref().map(|finish| r.function(finish)),
        fast_math: false,
        words: first.words + second.words,
        stack_bytes: first.stack_bytes + second.stack_bytes,
        arrays,
        accesses: first.accesses.iter().cloned().chain(second.accesses.iter().map(access)).collect(),
        sites: first.sites.iter().copied().chain(second.sites.iter().map(site)).collect(),
        tallies: Vec::new(),
        uploads: Vec::new(),
        steps: first.steps.iter().copied().chain(second.steps.iter().map(|word| first.words + word)).collect(),
        pins_written: false,
        locals: first.locals.iter().copied().chain(second.locals.iter().map(|&local| r.local(local))).collect(),
        definitions: first.definitions.iter().cloned().chain(second.definitions.iter().map(definition)).collect(),
        start: first.start,
        locations: first.locations.iter().chain(&second.locations).copied().collect(),
        analysis: Analysis::default(),
    };
    verify::after("fusing", &kernel, verify::kernel);
    kernel.analysis = Analysis::of(&kernel, None);
    kernel.analysis.leader = second.reduction.is_some().then_some((second, first.words));
    kernel
}

/// Numbers all that the second kernel names after what the first one has.
struct Renamer<'a> {
    first: &'a Kernel,
    labels: usize,
    arrays: Table<ArrayId, ArrayId>,
    shared_words: HashMap<usize, usize>,
    indices: HashMap<Val, Val>,
}

impl<'a> Renamer<'a> {
    fn after(first: &'a Kernel) -> Self {
        let mut labels = 0;
        walk_deep(&first.body.body, &mut |stmt| {
            if let Stmt::Block(label, _) = stmt {
                labels = labels.max(label.0 + 1);
            }
        });
        Renamer { first, labels, arrays: Table::new(), shared_words: HashMap::new(), indices: HashMap::new() }
    }

    fn value(&self, value: Val) -> Val {
        let source = match value.source {
            _ if let Some(&index) = self.indices.get(&value) => return index,
            Source::Register(register) => {
                Source::Register(Register::new(self.first.definitions.len() + register.index()))
            }
            Source::Word(word) => {
                Source::Word(self.shared_words.get(&word).copied().unwrap_or(self.first.words + word))
            }
            Source::Const(_) | Source::Position(_) => value.source,
        };
        Val { source, ..value }
    }

    fn values(&self, values: &[Val]) -> Vec<Val> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn local(&self, local: Local) -> Local {
        Local { id: LocalId::new(self.first.locals.len() + local.id.index()), ..local }
    }

    fn site(&self, site: SiteId) -> SiteId {
        SiteId::new(self.first.sites.len() + site.index())
    }

    fn access(&self, access: AccessId) -> AccessId {
        AccessId::new(self.first.accesses.len() + access.index())
    }

    fn cell(&self, Cell { array, element, offset }: Cell) -> Cell {
        Cell { array: self.arrays[array], element: self.value(element), offset: self.value(offset) }
    }

    fn message(&self, mut message: Message) -> Message {
        if let Message::Index { array } | Message::OffsetIndex { array } | Message::Slice { array } = &mut message {
            *array = self.arrays[*array];
        }
        message
    }

    fn expr(&self, expr: &Expr) -> Expr {
        expr.map(|value| self.value(value), |local| self.local(local))
    }

    fn function(&self, Func { parameters, body, results }: &Func) -> Func {
        Func { parameters: self.values(parameters), body: self.body(body), results: self.values(results) }
    }

    fn reduction(&self, old: &Reduction) -> Reduction {
        Reduction {
            identity: self.function(&old.identity),
            join: self.function(&old.join),
            adds: old.adds.clone(),
            ..*old
        }
    }

    fn body(&self, body: &[Stmt<Effect>]) -> Body<Effect> {
        let label = |label: &Label| Label(self.labels + label.0);
        let statement = |stmt: &Stmt<Effect>| match stmt {
            Stmt::Let(to, expr) => Stmt::Let(self.value(*to), self.expr(expr)),
            Stmt::Set(local, at, value) => Stmt::Set(self.local(*local), self.value(*at), self.value(*value)),
            Stmt::If(condition, then, otherwise) => {
                Stmt::If(self.value(*condition), self.body(then), self.body(otherwise))
            }
            Stmt::Loop(body) => Stmt::Loop(self.body(body)),
            Stmt::For(counter, count, body) => Stmt::For(self.value(*counter), self.value(*count), self.body(body)),
            Stmt::Block(own, body) => Stmt::Block(label(own), self.body(body)),
            Stmt::Break(target) => Stmt::Break(label(target)),
            Stmt::Do(effect) => Stmt::Do(self.effect(effect)),
        };
        body.iter().map(statement).collect()
    }

    fn effect(&self, effect: &Effect) -> Effect {
        let v = |value| self.value(value);
        match *effect {
            Effect::Locate { element, access, ref index, ref shape, ref root } => {
                let [index, shape, root] = [index, shape, root].map(|axes| self.values(axes));
                Effect::Locate { element: v(element), access: self.access(access), index, shape, root }
            }
            Effect::Load(to, cell) => Effect::Load(v(to), self.cell(cell)),
            Effect::Store(cell, value) => Effect::Store(self.cell(cell), v(value)),
            Effect::Accumulate(Accumulation { access, cell, op, value, overflow, was_atomic }) => {
                Effect::Accumulate(Accumulation {
                    access: self.access(access),
                    cell: self.cell(cell),
                    op,
                    value: v(value),
                    overflow: overflow.map(|site| self.site(site)),
                    was_atomic,
                })
            }
            Effect::Critical(ref old) => Effect::Critical(Box::new(Critical {
                access: self.access(old.access),
                element: v(old.element),
                body: self.function(&old.body),
            })),
            Effect::Atomic(old, op, cell, value) => {
                let op = if let AtomicOp::CompareExchange(expected) = op {
                    AtomicOp::CompareExchange(v(expected))
                } else {
                    op
                };
                Effect::Atomic(v(old), op, self.cell(cell), v(value))
            }
            Effect::Overflow { op, left, right, when, site } => {
                Effect::Overflow { op, left: v(left), right: v(right), when: v(when), site: self.site(site) }
            }
            Effect::Rare => Effect::Rare,
            Effect::Fault { site, ref words } => Effect::Fault { site: self.site(site), words: self.values(words) },
            Effect::Nested(ref old) => Effect::Nested(Box::new(Nested {
                site: self.site(old.site),
                level: old.level,
                lower: self.values(&old.lower),
                counts: self.values(&old.counts),
                body: self.function(&old.body),
                reduction: old.reduction.as_ref().map(|reduction| self.reduction(reduction)),
                output: old.output.as_ref().map(|output| self.function(output)),
                results: self.values(&old.results),
            })),
            Effect::Scatter(..)
            | Effect::Clear { .. }
            | Effect::Fence(_)
            | Effect::Print { .. }
            | Effect::Barrier { .. }
            | Effect::Collective { .. } => {
                unreachable!("such a kernel has an obstacle")
            }
        }
    }
}
