//! What tells the routines of one kernel apart, and how a launch's numbers decide that.

use crate::ir::{
    ArrayId, BinaryOp, Domain, Effect, Expr, Home, Kernel, LocalId, MAX_RANK, Source, Stmt, Val, walk_deep,
};
use crate::prove::Proof;
use crate::source::view_words;
use std::collections::HashMap;
use std::sync::Arc;

/// The most elements of a *record*: the innermost axes of an array, as the three components in `x[[i, d]]`. Their
/// extents and strides become constants, so that loops over them unroll and their loads merge.
const LARGEST_RECORD: u64 = 64;
/// The largest stride along the lanes that becomes a constant, where it is not that of a record.
const LARGEST_STEP: u64 = 4;
/// A word that chooses becomes a constant up to this value, if the choice is this few steps from it.
const LARGEST_SELECTOR: u64 = 3;
const SELECTOR_DEPTH: usize = 4;
/// A thread's private copy of an array must stay in the cache to be worth filling and merging.
pub const LARGEST_COPY: u64 = 1 << 20;
/// A contended atomic takes as long as filling and merging this many bytes of a copy, or longer.
const BYTES_PER_ATOMIC: u64 = 16;

/// Everything that a routine assumes about its launches.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// Lets checks go that cannot fail.
    pub proof: Option<Arc<Proof>>,
    /// Words that are known, each with its value.
    pub constants: Vec<(usize, u64)>,
    pub rank: usize,
    pub first_fastest: bool,
    pub team_size: usize,
    /// Whether one thread runs the whole launch, which makes atomics plain. It is set only if there are any.
    pub is_alone: bool,
    /// See [`Sharing`].
    pub has_short_rows: bool,
    pub unrolled_row: Option<Row>,
    /// The targets of `Scatter`s and of shared accumulations, of which each thread has a private copy.
    pub copied: Vec<ArrayId>,
}

impl Variant {
    /// What a thread needs for its copy of an array. That of accumulations is followed by its base.
    pub fn copy_bytes(&self, kernel: &Kernel, array: ArrayId, words: &[u64]) -> Option<u64> {
        let parts = if kernel.analysis.treatments[array].accumulates { 2 } else { 1 };
        self.copied.contains(&array).then(|| parts * kernel.span(array, words))
    }
}

/// How the threads divide a launch.
#[derive(Clone, Copy, PartialEq)]
pub struct Sharing {
    pub threads: usize,
    /// Whether a call gets so few indices in a row that most lanes would be idle.
    pub has_short_rows: bool,
    /// A fastest axis that is so short that each position runs all of it. The lanes then go along the next.
    pub unrolled_row: Option<Row>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    /// The bits of the first index.
    pub lower: u64,
    pub extent: u64,
}

/// What an index is computed from. Bit `k` is axis `k` of the launch, and [`NESTED`] any nested range.
#[derive(Clone, Copy, Default, PartialEq)]
struct Dependence {
    /// Those with which it advances in small steps.
    direct: u16,
    all: u16,
}

const NESTED: u16 = 1 << MAX_RANK;

impl Dependence {
    fn on(bits: u16) -> Dependence {
        Dependence { direct: bits, all: bits }
    }

    fn with(self, other: Dependence) -> Dependence {
        Dependence { direct: self.direct | other.direct, all: self.all | other.all }
    }
}

/// How a kernel moves through its arrays, whatever the launch. It is a guess, on which only speed depends.
pub struct Traversal {
    views: Vec<View>,
    /// The captured targets of `Scatter`s.
    scattered: Vec<ArrayId>,
    has_atomics: bool,
    /// The words that choose an element of a local array or one of several values, as an axis does in `at[axis] += 1`.
    selectors: Vec<usize>,
}

struct View {
    first_word: usize,
    is_written: bool,
    /// For each axis.
    indices: Vec<Dependence>,
}

impl View {
    fn extent(&self, axis: usize) -> usize {
        self.first_word + view_words::extent(axis)
    }

    fn stride(&self, axis: usize) -> usize {
        self.first_word + view_words::stride(self.indices.len(), axis)
    }

    /// Grows with the distance in memory from one index of the launch to the next along `axis`.
    fn cost_along(&self, axis: usize, words: &[u64]) -> u32 {
        const FAR: u32 = 5;
        let cost = |(own, index): (usize, &Dependence)| match (index.all >> axis & 1, index.direct >> axis & 1) {
            (0, _) => 0,
            (_, 0) => FAR,
            _ => words[self.stride(own)].max(1).ilog2().min(FAR),
        };
        let farthest = self.indices.iter().enumerate().map(cost).max().unwrap_or(0);
        if self.is_written { 2 * farthest } else { farthest }
    }
}

impl Traversal {
    pub fn of(kernel: &Kernel) -> Traversal {
        let mut tracer = Tracer::default();
        let mut indices: Vec<_> = kernel.arrays.iter().map(|array| vec![Dependence::default(); array.rank]).collect();
        let mut scattered = Vec::new();
        let mut has_atomics = false;
        let mut selectors = Vec::new();
        for function in [&kernel.body].into_iter().chain(&kernel.output) {
            for (axis, &index) in function.parameters.iter().enumerate().take(kernel.body.parameters.len()) {
                tracer.registers.insert(index, Dependence::on(1 << axis));
            }
            walk_deep(&function.body, &mut |stmt| {
                tracer.trace(stmt);
                match stmt {
                    Stmt::Do(Effect::Locate { access, root, .. }) => {
                        let axes = &mut indices[kernel.accesses[*access].array.index()];
                        axes.iter_mut().zip(root).for_each(|(axis, &index)| *axis = axis.with(tracer.of(index)));
                    }
                    Stmt::Do(Effect::Scatter(cells, _)) => scattered.extend(cells.first().map(|cell| cell.0.array)),
                    Stmt::Do(Effect::Atomic(..)) => has_atomics = true,
                    Stmt::Let(_, Expr::Get(_, at) | Expr::Pick(at, _)) | Stmt::Set(_, at, _) => {
                        selectors.extend(words_of(kernel, *at, SELECTOR_DEPTH).into_iter().flatten());
                    }
                    _ => {}
                }
            });
        }
        scattered.sort_unstable();
        scattered.dedup();
        selectors.sort_unstable();
        selectors.dedup();
        let views = kernel.arrays.iter().zip(indices).filter_map(|(array, indices)| match array.home {
            Home::Captured(first_word) => Some(View { first_word, is_written: array.written, indices }),
            Home::Scratch { .. } => None,
        });
        Traversal { views: views.collect(), has_atomics: has_atomics || !scattered.is_empty(), scattered, selectors }
    }

    /// Whether the arrays are best passed with the first index of the box varying fastest.
    pub fn prefers_first_fastest(&self, domain: &Domain, words: &[u64]) -> bool {
        let cost = |axis| self.views.iter().map(|view| view.cost_along(axis, words)).sum::<u32>();
        domain.rank > 1 && domain.extents[0] > 1 && cost(0) < cost(domain.rank - 1)
    }

    /// The words that [`variant`](Self::variant) reads.
    pub fn words(&self) -> impl Iterator<Item = usize> {
        let shapes = self.views.iter().flat_map(|view| view.extent(0)..view.stride(view.indices.len()));
        shapes.chain(self.selectors.iter().copied())
    }

    /// Without a proof it assumes at most that all arrays are contiguous, so that a kernel cannot come to have many.
    pub fn variant(
        &self,
        kernel: &Kernel,
        domain: &Domain,
        words: &[u64],
        proof: Option<Arc<Proof>>,
        Sharing { threads, has_short_rows, unrolled_row }: Sharing,
    ) -> Variant {
        let first_fastest = domain.first_fastest == Some(true);
        let lanes = NESTED | 1 << lane_axis(domain.rank, first_fastest, unrolled_row);
        let mut known = Vec::new();
        for view in self.views.iter().filter(|_| proof.is_some()) {
            let mut axes: Vec<_> = (0..view.indices.len()).collect();
            axes.sort_by_key(|&axis| (words[view.stride(axis)], words[view.extent(axis)]));
            known.extend(axes.iter().map(|&axis| view.stride(axis)).filter(|&stride| words[stride] == 1));
            if let Some(count) = axes.iter().position(|&axis| view.indices[axis].all & lanes != 0) {
                let stride = view.stride(axes[count]);
                let record = &axes[..count];
                let is_small = |&axis: &usize| words[view.extent(axis)] <= LARGEST_RECORD;
                let largest = if record.is_empty() { LARGEST_STEP } else { LARGEST_RECORD };
                if words[stride] <= largest && record.iter().all(is_small) {
                    known.push(stride);
                    known.extend(record.iter().flat_map(|&axis| [view.extent(axis), view.stride(axis)]));
                }
            }
        }
        if proof.is_none() {
            let fastest = |view: &View| view.stride(if first_fastest { 0 } else { view.indices.len() - 1 });
            known.extend(self.views.iter().filter(|view| !view.indices.is_empty()).map(fastest));
            if known.iter().any(|&stride| words[stride] != 1) {
                known.clear();
            }
        } else {
            known.extend(self.selectors.iter().filter(|&&word| words[word] <= LARGEST_SELECTOR));
        }
        known.sort_unstable();
        known.dedup();
        let is_alone = threads == 1;
        let is_shared = |array: ArrayId| {
            kernel.analysis.treatments[array].accumulates && proof.as_ref().is_none_or(|p| p.is_shared(kernel, array))
        };
        let contributions = kernel.analysis.contributions(domain.count().unwrap_or(u64::MAX));
        let repays_copies = |array: ArrayId| {
            let can_merge = kernel.analysis.treatments[array].merge.is_some() && is_shared(array);
            let is_captured = matches!(kernel.arrays[array].home, Home::Captured(_));
            let bytes = || kernel.span(array, words).saturating_mul(threads as u64);
            can_merge && is_captured && (1..=contributions.saturating_mul(BYTES_PER_ATOMIC)).contains(&bytes())
        };
        let is_copied = |&array: &ArrayId| {
            !is_alone
                && (self.scattered.contains(&array) || repays_copies(array))
                && kernel.span(array, words) <= LARGEST_COPY
        };
        Variant {
            is_alone: is_alone && (self.has_atomics || kernel.arrays.ids().any(is_shared)),
            copied: kernel.arrays.ids().filter(is_copied).collect(),
            proof,
            constants: known.into_iter().map(|word| (word, words[word])).collect(),
            rank: domain.rank,
            first_fastest,
            team_size: domain.team_size.unwrap_or(1),
            has_short_rows,
            unrolled_row,
        }
    }
}

/// The axis of a launch that may get lanes.
pub fn lane_axis(rank: usize, first_fastest: bool, unrolled_row: Option<Row>) -> usize {
    let skipped = usize::from(unrolled_row.is_some());
    if first_fastest { skipped } else { rank - 1 - skipped }
}

/// The words that a value is computed from, unless it takes anything else, or more than `depth` steps.
fn words_of(kernel: &Kernel, value: Val, depth: usize) -> Option<Vec<usize>> {
    match value.source {
        Source::Const(_) => Some(Vec::new()),
        Source::Word(word) => Some(vec![word]),
        Source::Position(_) => None,
        Source::Register(register) => {
            let expr =
                kernel.definitions[register].as_ref().filter(|expr| !matches!(expr, Expr::Get(..) | Expr::Pick(..)))?;
            let words = expr.operands().into_iter().map(|operand| words_of(kernel, operand, depth.checked_sub(1)?));
            Some(words.collect::<Option<Vec<_>>>()?.concat())
        }
    }
}

#[derive(Default)]
struct Tracer {
    registers: HashMap<Val, Dependence>,
    locals: HashMap<LocalId, Dependence>,
}

impl Tracer {
    fn of(&self, value: Val) -> Dependence {
        self.registers.get(&value).copied().unwrap_or_default()
    }

    fn of_all(&self, values: &[Val]) -> Dependence {
        values.iter().fold(Dependence::default(), |all, &value| all.with(self.of(value)))
    }

    fn trace(&mut self, stmt: &Stmt<Effect>) {
        let scaled = |dependence| Dependence { direct: 0, ..dependence };
        let (register, dependence) = match *stmt {
            Stmt::Let(to, Expr::Get(local, _)) => (to, self.locals.get(&local.id).copied().unwrap_or_default()),
            Stmt::Let(to, Expr::Binary(BinaryOp::Mul, a, b)) if a.constant().or(b.constant()).is_none() => {
                (to, scaled(self.of_all(&[a, b])))
            }
            Stmt::Let(to, ref expr) => (to, self.of_all(&expr.operands())),
            Stmt::Do(Effect::Locate { element, ref root, .. }) => (element, scaled(self.of_all(root))),
            Stmt::Do(Effect::Load(to, cell)) => (to, self.of(cell.element)),
            Stmt::Set(local, _, value) => {
                let assigned = self.of(value);
                let held = self.locals.entry(local.id).or_default();
                *held = held.with(assigned);
                return;
            }
            Stmt::Do(Effect::Nested(ref nested)) => {
                for function in [&nested.body].into_iter().chain(&nested.output) {
                    self.registers.insert(function.parameters[nested.lower.len() - 1], Dependence::on(NESTED));
                }
                return;
            }
            _ => return,
        };
        if dependence != Dependence::default() {
            self.registers.insert(register, dependence);
        }
    }
}
