//! The invariants of a [`Kernel`].

use super::statement::{atomic, has_type};
use super::{Verified, Verifier, Verify, Violation, require};
use crate::ir::{
    AccessId, Accumulation, Array, ArrayId, BinaryOp, Cell, Effect, Exchange, Func, Handle, Home, Kernel, Level,
    MAX_RANK, Message, Nested, Position, Reduction, Scalar, SiteId, Stmt, Table, Val, walk_deep,
};
use crate::source::view_words;
use std::collections::HashMap;

pub struct Context<'a> {
    kernel: &'a Kernel,
    /// The array of each element that has been located.
    located: HashMap<Val, ArrayId>,
}

pub fn kernel(kernel: &Kernel) -> Verified {
    tables(kernel)?;
    let v = &mut Verifier::new(kernel.definitions.len(), &kernel.locals);
    v.words = kernel.words;
    v.forbidden_positions.extend(Position::OF_GPUS);
    if !kernel.is_team {
        v.forbidden_positions.extend(Position::OF_TEAMS);
    }
    let context = &mut Context { kernel, located: HashMap::new() };

    let index = types(&kernel.body.parameters);
    let is_index = index.is_empty() == kernel.is_team && index.iter().all(|ty| ty.is_integer());
    require(is_index, || "a kernel takes integers, and a team kernel nothing".into())?;
    let value = context.pattern(v, &index, &kernel.body, &kernel.reduction, &kernel.output)?;
    if let Some(finish) = &kernel.finish {
        context.function(v, "`finish`", finish, &value, &[])?;
    }
    definitions(kernel)
}

fn entry<Id: Handle, T>(table: &Table<Id, T>, id: Id) -> Result<&T, Violation> {
    table.get(id).ok_or_else(|| Violation(format!("{}{} is out of range", Id::PREFIX, id.index())))
}

fn types(values: &[Val]) -> Vec<Scalar> {
    values.iter().map(|value| value.ty).collect()
}

/// `what` says which values these are.
fn have_types(values: &[Val], expected: &[Scalar], what: impl FnOnce() -> String) -> Verified {
    let list = |types: &[Scalar]| types.iter().map(|ty| ty.keyword()).collect::<Vec<_>>().join(", ");
    let found = types(values);
    require(found == expected, || format!("{} are ({}), not ({})", what(), list(&found), list(expected)))
}

fn tables(kernel: &Kernel) -> Verified {
    for (id, array) in kernel.arrays.enumerate() {
        require(array.rank <= MAX_RANK, || format!("the rank of {id} is above {MAX_RANK}"))?;
        match &array.home {
            Home::Captured(first) => {
                let is_captured = first + view_words::count(array.rank) <= kernel.words;
                require(is_captured, || format!("the words of {id} are not among the kernel's"))?;
            }
            Home::Scratch { shape, .. } => {
                have_types(shape, &vec![Scalar::U64; array.rank], || format!("the extents of {id}"))?;
            }
        }
    }
    for access in &kernel.accesses {
        entry(&kernel.arrays, access.array)?;
        entry(&kernel.sites, access.site)?;
    }
    for site in &kernel.sites {
        if let Message::Index { array } | Message::OffsetIndex { array } | Message::Slice { array } = site.message {
            entry(&kernel.arrays, array)?;
        }
    }
    for (id, local) in kernel.locals.enumerate() {
        require(local.id == id, || format!("{} is declared in the place of {id}", local.id))?;
    }
    require(kernel.locations.len() == kernel.definitions.len(), || "not every register has a location".into())
}

/// The prover reads the table and not the statements, so a stale entry would make it prove something else.
fn definitions(kernel: &Kernel) -> Verified {
    let mut stale = None;
    for function in kernel.functions() {
        walk_deep(&function.body, &mut |stmt| {
            if let Stmt::Let(to, expr) = stmt
                && to.register().is_some_and(|register| kernel.definitions[register].as_ref() != Some(expr))
            {
                stale.get_or_insert(*to);
            }
        });
    }
    stale.map_or(Ok(()), |to| Err(Violation(format!("the table of definitions has another expression for {to}"))))
}

impl Context<'_> {
    fn function(
        &mut self,
        v: &mut Verifier,
        name: &str,
        function: &Func,
        takes: &[Scalar],
        gives: &[Scalar],
    ) -> Verified {
        have_types(&function.parameters, takes, || format!("the parameters of {name}"))?;
        have_types(&function.results, gives, || format!("the results of {name}"))?;
        v.function(|v| {
            v.assign_all(&function.parameters)?;
            v.body(&function.body, self)?;
            v.read_all(&function.results)
        })
    }

    fn reduction(&mut self, v: &mut Verifier, reduction: &Reduction, value: &[Scalar]) -> Verified {
        require(reduction.adds.len() == value.len(), || {
            "a reduction does not say of each scalar whether it adds".into()
        })?;
        self.function(v, "an identity", &reduction.identity, &[], value)?;
        self.function(v, "a join", &reduction.join, &value.repeat(2), value)
    }

    /// A loop, a reduction or a scan, of a launch or of a nested range. Returns the types of its total.
    fn pattern(
        &mut self,
        v: &mut Verifier,
        index: &[Scalar],
        body: &Func,
        reduction: &Option<Reduction>,
        output: &Option<Func>,
    ) -> Result<Vec<Scalar>, Violation> {
        let value: Vec<_> = reduction.iter().flat_map(Reduction::types).collect();
        // Without a reduction the results are ignored: asking for the sizes of teams lowers any kernel that way.
        let results = if reduction.is_some() { value.clone() } else { types(&body.results) };
        self.function(v, "a body", body, index, &results)?;
        if let Some(reduction) = reduction {
            self.reduction(v, reduction, &value)?;
        }
        if let Some(output) = output {
            require(reduction.is_some(), || "a scan has no reduction".into())?;
            self.function(v, "an output", output, &[index, &value].concat(), &[])?;
        }
        Ok(value)
    }

    fn locate(&mut self, v: &Verifier, access: AccessId, index: &[Val], shape: &[Val], root: &[Val]) -> Verified {
        let entry = entry(&self.kernel.accesses, access)?;
        [index, shape, root].into_iter().flatten().try_for_each(|&value| v.read_as(value, Scalar::U64))?;
        let is_whole = index.len() == shape.len() && root.len() == self.kernel.arrays[entry.array].rank;
        require(is_whole, || format!("{access} has the wrong number of axes"))?;
        self.message(v, entry.site, &[index, shape, &entry.starts].concat())
    }

    fn cell(&self, v: &Verifier, cell: &Cell) -> Result<&Array, Violation> {
        let array = entry(&self.kernel.arrays, cell.array)?;
        v.read(cell.element)?;
        v.read_as(cell.offset, Scalar::U64)?;
        let is_located = self.located.get(&cell.element) == Some(&cell.array);
        require(is_located, || format!("{} was not located in {}", cell.element, cell.array))?;
        Ok(array)
    }

    fn changed_cell(&self, v: &Verifier, cell: &Cell) -> Verified {
        require(self.cell(v, cell)?.written, || format!("{} is changed, but not marked as written", cell.array))
    }

    fn accumulation(
        &self,
        v: &Verifier,
        &Accumulation { access, cell, op, value, overflow, .. }: &Accumulation,
    ) -> Verified {
        self.changed_cell(v, &cell)?;
        v.read(value)?;
        require(entry(&self.kernel.accesses, access)?.array == cell.array, || format!("{access} is of another array"))?;
        let is_sum = matches!(op, BinaryOp::Add | BinaryOp::Sub);
        let suits_type = if is_sum { value.ty != Scalar::Bool } else { !value.ty.is_float() };
        require(Accumulation::OPS.contains(&op) && suits_type, || format!("{op:?} cannot accumulate {value}"))?;
        let Some(site) = overflow else { return Ok(()) };
        require(is_sum && value.ty.is_integer(), || format!("{site} checks no sum or difference of integers"))?;
        self.message(v, site, &[])
    }

    fn message(&self, v: &Verifier, site: SiteId, words: &[Val]) -> Verified {
        let expected = entry(&self.kernel.sites, site)?.words;
        require(words.len() == expected, || format!("{site} takes {expected} words, not {}", words.len()))?;
        v.read_all(words)
    }

    /// A place where the threads of a team meet.
    fn meeting(&self, site: SiteId) -> Verified {
        entry(&self.kernel.sites, site)?;
        require(self.kernel.is_team, || format!("{site} needs a team"))
    }

    fn nested(&mut self, v: &mut Verifier, nested: &Nested) -> Verified {
        let Nested { site, level, lower, counts, body, reduction, output, results } = nested;
        entry(&self.kernel.sites, *site)?;
        if *level != Level::Simd {
            self.meeting(*site)?;
        }
        v.read_all(lower)?;
        v.read_all(counts)?;
        have_types(counts, &vec![Scalar::U64; lower.len()], || format!("the counts at {site}"))?;
        let value = self.pattern(v, &types(lower), body, reduction, output)?;
        have_types(results, &value, || format!("the results at {site}"))?;
        v.assign_all(results)
    }

    fn exchange(&mut self, v: &mut Verifier, exchange: &Exchange, values: &[Val], results: &[Val]) -> Verified {
        let value = types(results);
        match exchange {
            Exchange::Single(body) => return self.function(v, "a `single`", body, &[], &value),
            Exchange::Reduce(reduction) | Exchange::Scan(reduction) => self.reduction(v, reduction, &value)?,
            Exchange::Broadcast(rank) | Exchange::Shuffle { from: rank, .. } => v.read_as(*rank, Scalar::U64)?,
        }
        have_types(values, &value, || "the operands of a collective".into())
    }
}

impl Verify for Effect {
    type Context<'a> = Context<'a>;

    fn verify(&self, v: &mut Verifier, context: &mut Context) -> Verified {
        match self {
            Effect::Locate { element, access, index, shape, root } => {
                context.locate(v, *access, index, shape, root)?;
                context.located.insert(*element, context.kernel.accesses[*access].array);
                has_type(*element, Scalar::U64)?;
                v.assign(*element)
            }
            Effect::Load(to, cell) => {
                context.cell(v, cell)?;
                v.assign(*to)
            }
            Effect::Store(cell, value) => {
                context.changed_cell(v, cell)?;
                v.read(*value)
            }
            Effect::Accumulate(accumulation) => context.accumulation(v, accumulation),
            Effect::Critical(critical) => {
                let array = entry(&context.kernel.accesses, critical.access)?.array;
                context.changed_cell(v, &Cell { array, element: critical.element, offset: Val::size(0) })?;
                context.function(v, "a critical section", &critical.body, &[], &[])
            }
            Effect::Atomic(old, op, cell, value) => {
                context.changed_cell(v, cell)?;
                atomic(v, *old, *op, *value)
            }
            Effect::Scatter(cells, reduction) => {
                cells.iter().try_for_each(|(cell, _)| context.changed_cell(v, cell))?;
                let values: Vec<_> = cells.iter().map(|&(_, value)| value).collect();
                v.read_all(&values)?;
                context.reduction(v, reduction, &types(&values))
            }
            Effect::Clear { array, site } => {
                context.meeting(*site)?;
                match &entry(&context.kernel.arrays, *array)?.home {
                    Home::Scratch { shape, .. } => v.read_all(shape),
                    Home::Captured(_) => Err(Violation(format!("{array} is cleared, but is not scratch"))),
                }
            }
            &Effect::Overflow { op, left, right, when, site } => {
                let can_overflow = matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul) && left.ty.is_integer();
                require(can_overflow, || format!("{site} checks no sum, difference or product of integers"))?;
                v.read(left)?;
                v.read_as(right, left.ty)?;
                v.read_as(when, Scalar::Bool)?;
                context.message(v, site, &[])
            }
            Effect::Fault { site, words } => {
                context.message(v, *site, words)?;
                v.diverge();
                Ok(())
            }
            Effect::Rare | Effect::Fence(_) => Ok(()),
            Effect::Print { site, words } => context.message(v, *site, words),
            Effect::Barrier { site } => context.meeting(*site),
            Effect::Nested(nested) => context.nested(v, nested),
            Effect::Collective { site, exchange, values, results } => {
                context.meeting(*site)?;
                v.read_all(values)?;
                context.exchange(v, exchange, values, results)?;
                v.assign_all(results)
            }
        }
    }
}
