//! How a kernel moves through its arrays, and which of its words give its code a shape.
//!
//! All of it holds for any launch, and is a guess on which only speed depends.

use super::{ArrayId, BinaryOp, Domain, Effect, Expr, Home, Kernel, LocalId, MAX_RANK, Source, Stmt, Val, walk_deep};
use crate::source::view_words;
use std::cmp::Ordering;
use std::collections::HashMap;

/// A selector is at most this many steps from its words, and a count or a divisor this many.
const SELECTOR_DEPTH: usize = 4;
const FORMULA_DEPTH: usize = 7;

/// What an index is computed from. Bit `k` is axis `k` of the launch, and [`NESTED`] any nested range.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Dependence {
    pub all: u16,
    /// Those with which it advances in small steps.
    direct: u16,
    /// Those with which it may advance in odd steps.
    odd: u16,
    /// Whether it changes in a loop of the kernel's own.
    is_looped: bool,
}

pub const NESTED: u16 = 1 << MAX_RANK;

impl Dependence {
    fn on(bits: u16) -> Dependence {
        Dependence { all: bits, direct: bits, odd: bits, is_looped: false }
    }

    fn with(self, other: Dependence) -> Dependence {
        Dependence {
            all: self.all | other.all,
            direct: self.direct | other.direct,
            odd: self.odd | other.odd,
            is_looped: self.is_looped | other.is_looped,
        }
    }
}

#[derive(Default)]
pub struct Traversal {
    /// The captured arrays.
    pub views: Vec<TraversedView>,
    /// The captured targets of `Scatter`s.
    pub scattered: Vec<ArrayId>,
    pub has_atomics: bool,
    /// A bit for each axis of the launch along which an index reads the elements of its neighbours.
    pub stencil_axes: u16,
    /// Likewise, where all indices along the axis loop over the same elements, as in a product of matrices.
    pub shared_axes: u16,
    /// The words that choose an element of a local array or one of several values, as an axis does in `at[axis] += 1`.
    /// The steps of the policy are among them.
    pub selectors: Vec<usize>,
    /// The words that alone decide the length of some loop.
    pub bounds: Vec<usize>,
    /// The divisors that are computed from integer words alone, and so are the same for a whole launch.
    pub divisors: Vec<Val>,
}

pub struct TraversedView {
    pub array: ArrayId,
    pub first_word: usize,
    is_written: bool,
    /// For each axis.
    pub indices: Vec<Dependence>,
}

impl TraversedView {
    pub fn extent(&self, axis: usize) -> usize {
        self.first_word + view_words::extent(axis)
    }

    pub fn stride(&self, axis: usize) -> usize {
        self.first_word + view_words::stride(self.indices.len(), axis)
    }

    /// Whether one index has several neighbouring positions along `axis` to itself, as in `x[[i, d]]` and
    /// `x[4 * i + d]`.
    pub fn has_records_along(&self, axis: usize) -> bool {
        self.indices[axis].odd == 0
    }

    /// Grows with the distance in memory from one index of the launch to the next along `axis`.
    fn cost_along(&self, axis: usize, words: &[u64]) -> u32 {
        const FAR: u32 = 5;
        let cost = |(own, index): (usize, &Dependence)| match (index.all >> axis & 1, index.direct >> axis & 1) {
            (0, _) => 0,
            (_, 0) => FAR,
            _ => view_words::distance(words[self.stride(own)]).max(1).ilog2().min(FAR),
        };
        let farthest = self.indices.iter().enumerate().map(cost).max().unwrap_or(0);
        if self.is_written { 2 * farthest } else { farthest }
    }
}

impl Traversal {
    pub(super) fn of(kernel: &Kernel) -> Traversal {
        let mut traversal = Traversal { selectors: kernel.steps.clone(), ..Traversal::default() };
        let mut tracer = Tracer { steps: kernel.steps.clone(), ..Tracer::default() };
        let mut indices: Vec<_> = kernel.arrays.iter().map(|array| vec![Dependence::default(); array.rank]).collect();
        let mut first_indices = HashMap::new();
        for function in [&kernel.body].into_iter().chain(&kernel.output) {
            for (axis, &index) in function.parameters.iter().enumerate().take(kernel.body.parameters.len()) {
                tracer.registers.insert(index, Dependence::on(1 << axis));
            }
            walk_deep(&function.body, &mut |stmt| {
                tracer.trace(stmt);
                traversal.note(kernel, stmt);
                if let Stmt::Do(Effect::Locate { access, root, .. }) = stmt {
                    let array = kernel.accesses[*access].array;
                    if !kernel.arrays[array].written {
                        traversal.note_reuse(kernel, &tracer, root, first_indices.entry(array).or_insert(root));
                    }
                    let axes = &mut indices[array.index()];
                    axes.iter_mut().zip(root).for_each(|(axis, &index)| *axis = axis.with(tracer.of(index)));
                }
            });
        }
        let views = kernel.arrays.enumerate().zip(indices).filter_map(|((id, array), indices)| match array.home {
            Home::Captured(first_word) => {
                Some(TraversedView { array: id, first_word, is_written: array.written, indices })
            }
            Home::Scratch { .. } => None,
        });
        Traversal { views: views.collect(), ..traversal }
    }

    fn note(&mut self, kernel: &Kernel, stmt: &Stmt<Effect>) {
        fn add<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
            for item in items {
                if !list.contains(&item) {
                    list.push(item);
                }
            }
        }
        let words = |value, depth| words_of(kernel, value, depth).unwrap_or_default();
        let is_uniform = |&value: &Val| !words(value, FORMULA_DEPTH).is_empty();
        self.has_atomics |= matches!(stmt, Stmt::Do(Effect::Atomic(..) | Effect::Scatter(..)));
        match *stmt {
            Stmt::Do(Effect::Scatter(ref cells, _)) => add(&mut self.scattered, cells.first().map(|cell| cell.0.array)),
            Stmt::Let(_, Expr::Get(_, at) | Expr::Pick(at, _)) | Stmt::Set(_, at, _) => {
                add(&mut self.selectors, words(at, SELECTOR_DEPTH));
            }
            Stmt::For(_, count, _) => add(&mut self.bounds, words(count, FORMULA_DEPTH)),
            Stmt::Let(_, Expr::Binary(BinaryOp::Div | BinaryOp::Rem, _, by)) => {
                add(&mut self.divisors, Some(by).filter(is_uniform));
            }
            // A box is taken apart by its extents.
            Stmt::Do(Effect::Nested(ref nested)) if nested.counts.len() > 1 => {
                add(&mut self.divisors, nested.counts.iter().copied().filter(is_uniform));
            }
            _ => {}
        }
    }

    /// `first` is the index of the first access to the same array.
    fn note_reuse(&mut self, kernel: &Kernel, tracer: &Tracer, index: &[Val], first: &[Val]) {
        // No compiler sees which of the indices that wrap around are equal.
        let wraps = |value: Val| {
            let definition = value.register().and_then(|register| kernel.definitions[register].as_ref());
            matches!(definition, Some(Expr::Binary(BinaryOp::Rem, ..)))
        };
        for (&at, &first) in index.iter().zip(first) {
            if (at != first || tracer.of(at).is_looped) && !wraps(at) && !wraps(first) {
                self.stencil_axes |= tracer.of(at).all;
            }
        }
        let whole = tracer.of_all(index);
        if whole.is_looped && whole.all != 0 {
            self.shared_axes |= !whole.all;
        }
    }

    /// How far a step along the first axis of a box moves in memory, compared with one along the last.
    pub fn compare(&self, domain: &Domain, words: &[u64]) -> Ordering {
        let cost = |axis| self.views.iter().map(|view| view.cost_along(axis, words)).sum::<u32>();
        if domain.rank > 1 { cost(0).cmp(&cost(domain.rank - 1)) } else { Ordering::Equal }
    }
}

impl Kernel {
    /// Whether an operand is a few steps from integer words and constants.
    pub(crate) fn is_formula(&self, value: Val) -> bool {
        words_of(self, value, FORMULA_DEPTH).is_some()
    }
}

/// The words that a value is computed from, unless it takes a float, anything else, or more than `depth` steps.
fn words_of(kernel: &Kernel, value: Val, depth: usize) -> Option<Vec<usize>> {
    match value.source {
        _ if value.ty.is_float() => None,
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
    /// The words that are steps of the policy, which are taken to be small.
    steps: Vec<usize>,
}

impl Tracer {
    fn of(&self, value: Val) -> Dependence {
        self.registers.get(&value).copied().unwrap_or_default()
    }

    fn of_all(&self, values: &[Val]) -> Dependence {
        values.iter().fold(Dependence::default(), |all, &value| all.with(self.of(value)))
    }

    fn trace(&mut self, stmt: &Stmt<Effect>) {
        let scaled = |dependence: Dependence| Dependence { direct: 0, odd: dependence.all, ..dependence };
        let (register, dependence) = match *stmt {
            Stmt::Let(to, Expr::Get(local, _)) => (to, self.locals.get(&local.id).copied().unwrap_or_default()),
            Stmt::Let(to, Expr::Binary(BinaryOp::Mul, a, b)) => match a.constant().or(b.constant()) {
                None if self.steps.iter().any(|&step| b.source == Source::Word(step)) => (to, self.of(a)),
                None => (to, scaled(self.of_all(&[a, b]))),
                Some(factor) if factor % 2 == 0 => (to, Dependence { odd: 0, ..self.of_all(&[a, b]) }),
                Some(_) => (to, self.of_all(&[a, b])),
            },
            Stmt::Let(to, ref expr) => (to, self.of_all(&expr.operands())),
            Stmt::Do(Effect::Locate { element, ref root, .. }) => (element, scaled(self.of_all(root))),
            Stmt::For(counter, ..) => (counter, Dependence { is_looped: true, ..Dependence::default() }),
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
