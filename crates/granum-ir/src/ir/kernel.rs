//! A kernel as its author meant it: independent of the device, with arrays, teams and faults.

use super::{
    AccessId, Accumulation, Analysis, ArrayId, BinaryOp, Body, Critical, Expr, Local, LocalId, Position, Register,
    Scalar, SiteId, Source, Stmt, Table, Val,
};
use crate::source::{Formatter, tree::Stream, view_words};
use std::{fmt, ops::Range};

/// The greatest rank of an array or an index space.
pub const MAX_RANK: usize = 8;

/// Everything that one call of a pattern runs.
pub struct Kernel {
    /// Maps an index (nothing, for teams) to the scalars of the result.
    pub body: Func,
    pub is_team: bool,
    pub reduction: Option<Reduction>,
    /// A scan's second kernel, of the index and the scalars of the prefix.
    pub output: Option<Func>,
    /// Stores the result of a reduction that stays on the device.
    pub finish: Option<Func>,
    pub fast_math: bool,
    /// How many words the captures take.
    pub words: usize,
    /// The bytes of the values that native code may hold on its stack, once each.
    pub stack_bytes: usize,
    pub arrays: Table<ArrayId, Array>,
    pub accesses: Table<AccessId, Access>,
    pub sites: Table<SiteId, Site>,
    pub tallies: Vec<Tallies>,
    /// The captured slices, which lie in the host's memory until a launch uploads them.
    pub uploads: Vec<ArrayId>,
    /// For each axis of a stepped policy, the word of its step, which follows that of its first index. The body's
    /// parameters count from that index by ones.
    pub steps: Vec<usize>,
    /// Whether the native copy has plain references to elements of an array that the kernel writes.
    pub pins_written: bool,
    pub locals: Table<LocalId, Local>,
    /// For each register, the expression that gives its value, unless an effect, a loop or a caller does.
    pub definitions: Table<Register, Option<Expr>>,
    /// Where the closure begins.
    pub start: Location,
    /// For each register, the line that it was made for.
    pub locations: Table<Register, Option<Location>>,
    pub analysis: Analysis,
}

/// Code that legalising inlines, perhaps several times.
#[derive(Clone, Debug)]
pub struct Func {
    pub parameters: Vec<Val>,
    pub body: Body<Effect>,
    pub results: Vec<Val>,
}

#[derive(Clone, Debug)]
pub struct Reduction {
    pub identity: Func,
    /// Takes the scalars of the left operand, then those of the right.
    pub join: Func,
    /// Whether the reducer says that it may round an `f32`. The CPU then joins a long series in levels.
    pub is_cascaded: bool,
    /// Whether a value is followed by the accumulators of exact sums.
    pub is_exact: bool,
    /// For each scalar of a value, whether the reducer says that `join` only adds there.
    pub adds: Vec<bool>,
}

/// The exact sums of a `Scatter`. The host provides the limbs, and afterwards rounds them into the target.
pub struct Tallies {
    pub target: ArrayId,
    pub limbs: ArrayId,
    /// The offset in an element and the type of each float, in the order of their limbs.
    pub scalars: Vec<(usize, Scalar)>,
}

#[derive(Clone)]
pub struct Array {
    pub home: Home,
    pub element_size: usize,
    /// In bytes.
    pub narrowest_scalar: usize,
    /// The offset in an element and the type of each float. Only a kernel that is lowered for derivatives lists them.
    pub floats: Vec<(usize, Scalar)>,
    pub rank: usize,
    pub written: bool,
}

impl Array {
    pub fn is_scratch(&self) -> bool {
        matches!(self.home, Home::Scratch { .. })
    }
}

#[derive(Clone)]
pub enum Home {
    /// A view that begins at this word of the captures.
    Captured(usize),
    /// Row-major scratch, whose shape depends on the words and the team size alone.
    Scratch { shape: Vec<Val>, per_thread: bool, location: Location },
}

/// One place in the inlined code that indexes an array.
#[derive(Clone)]
pub struct Access {
    pub array: ArrayId,
    pub site: SiteId,
    /// What was taken from the user's index, if the array does not start at 0. Only a fault's message needs it.
    pub starts: Vec<Val>,
    /// Whether the user says that no one else accumulates into the element.
    pub is_distinct: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location {
    pub file: &'static str,
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A place that can fault or print. What it says is made on the host, from a few words.
#[derive(Clone, Copy)]
pub struct Site {
    pub location: Location,
    pub message: Message,
    pub words: usize,
}

#[derive(Clone, Copy)]
pub enum Message {
    Text(&'static str),
    Panic(Formatter),
    Print(Stream, Formatter),
    /// The words are the index, then the shape.
    Index {
        array: ArrayId,
    },
    /// The words are those of `Index`, then the access's `starts`.
    OffsetIndex {
        array: ArrayId,
    },
    /// The words are the axis, the start, the end and the extent.
    Slice {
        array: ArrayId,
    },
    /// The words are the index and the length.
    LocalIndex,
    DivergentBarrier,
}

/// A scalar of an array element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    pub array: ArrayId,
    /// The result of an [`Effect::Locate`].
    pub element: Val,
    /// In bytes, within the element.
    pub offset: Val,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AtomicOp {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Swap,
    /// Stores if the bits equal those of this operand.
    CompareExchange(Val),
}

impl AtomicOp {
    pub const ARITHMETIC: [(AtomicOp, BinaryOp); 6] = [
        (AtomicOp::Add, BinaryOp::Add),
        (AtomicOp::Min, BinaryOp::Min),
        (AtomicOp::Max, BinaryOp::Max),
        (AtomicOp::And, BinaryOp::And),
        (AtomicOp::Or, BinaryOp::Or),
        (AtomicOp::Xor, BinaryOp::Xor),
    ];

    /// The atomic that applies `op`, if there is one.
    pub fn of(op: BinaryOp) -> Option<AtomicOp> {
        Self::ARITHMETIC.iter().find(|pair| pair.1 == op).map(|pair| pair.0)
    }

    /// The operation that gives the new value, unless that is the operand itself.
    pub fn arithmetic(self) -> Option<BinaryOp> {
        Self::ARITHMETIC.iter().find(|pair| pair.0 == self).map(|pair| pair.1)
    }
}

/// Who shares a nested range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Threads,
    Lanes,
    /// The lanes of all threads of a team.
    All,
    /// The threads of all teams.
    Grid,
    /// One thread, or one lane.
    Simd,
}

#[derive(Clone, Debug)]
pub enum Effect {
    /// Faults unless `index < shape`, which are those of a slice of the array. `root` is the index in the array itself.
    Locate {
        element: Val,
        access: AccessId,
        index: Vec<Val>,
        shape: Vec<Val>,
        root: Vec<Val>,
    },
    Load(Val, Cell),
    Store(Cell, Val),
    Accumulate(Accumulation),
    /// Excludes the other accumulations into its element.
    Critical(Box<Critical>),
    /// Assigns the old value to the first operand.
    Atomic(Val, AtomicOp, Cell, Val),
    /// Joins the operands into the cells of one element, as if atomically.
    Scatter(Vec<(Cell, Val)>, Reduction),
    /// Zeroes a scratch array. For team scratch it is a barrier.
    Clear {
        array: ArrayId,
        site: SiteId,
    },
    /// Faults if `when` holds and `op`, which is `Add`, `Sub` or `Mul` on integers, overflows. It assigns nothing, and
    /// no other statement may rely on it. Its site has no words, and belongs to it alone.
    Overflow {
        op: BinaryOp,
        left: Val,
        right: Val,
        when: Val,
        site: SiteId,
    },
    /// Does nothing. It begins an arm that is hardly ever taken, whose code should be short rather than fast.
    Rare,
    Fence(Fence),
    /// Ends the thread.
    Fault {
        site: SiteId,
        words: Vec<Val>,
    },
    Print {
        site: SiteId,
        words: Vec<Val>,
    },
    Barrier {
        site: SiteId,
    },
    Nested(Box<Nested>),
    /// An exchange among the threads of a team, which is also a barrier unless it is a shuffle.
    Collective {
        site: SiteId,
        exchange: Exchange,
        values: Vec<Val>,
        results: Vec<Val>,
    },
}

#[derive(Clone, Debug)]
pub enum Exchange {
    Reduce(Reduction),
    Scan(Reduction),
    /// Everyone receives the values of the thread of this rank.
    Broadcast(Val),
    /// Everyone receives the results of a function that the first thread runs.
    Single(Func),
    /// Each run of `width` threads meets by itself, and each receives the values of the one at position `from` in its
    /// run. The width is a power of two that divides the team's size, and `from` is below it.
    Shuffle {
        width: usize,
        from: Val,
    },
}

/// Orders a thread's accesses with those of the threads that it reaches through atomics. Every device runs it as the
/// strongest of its kind, so only the race detector tells the fields apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fence {
    pub acquires: bool,
    pub releases: bool,
    /// Otherwise it holds within a team.
    pub is_device_wide: bool,
}

/// A loop over the box that begins at `lower`. A scan has the last axis fastest.
#[derive(Clone, Debug)]
pub struct Nested {
    pub site: SiteId,
    pub level: Level,
    pub lower: Vec<Val>,
    pub counts: Vec<Val>,
    pub body: Func,
    pub reduction: Option<Reduction>,
    /// A scan's second closure.
    pub output: Option<Func>,
    /// Receive the total.
    pub results: Vec<Val>,
}

impl Effect {
    /// The functions that the effect runs.
    pub fn functions(&self) -> Vec<&Func> {
        match self {
            Effect::Scatter(_, reduction)
            | Effect::Collective { exchange: Exchange::Reduce(reduction) | Exchange::Scan(reduction), .. } => {
                reduction.functions().collect()
            }
            Effect::Collective { exchange: Exchange::Single(body), .. } => vec![body],
            Effect::Critical(critical) => vec![&critical.body],
            Effect::Nested(nested) => {
                let reduction = nested.reduction.iter().flat_map(Reduction::functions);
                [&nested.body].into_iter().chain(&nested.output).chain(reduction).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The one scalar of an array that the effect reads or changes, if there is just one.
    pub fn cell(&self) -> Option<Cell> {
        match *self {
            Effect::Load(_, cell) | Effect::Store(cell, _) | Effect::Atomic(_, _, cell, _) => Some(cell),
            Effect::Accumulate(Accumulation { cell, .. }) => Some(cell),
            _ => None,
        }
    }

    /// Whether it separates what the threads of a team do before it from what they do after.
    pub fn is_barrier(&self, arrays: &Table<ArrayId, Array>) -> bool {
        self.is_collective(arrays) && !matches!(self, Effect::Collective { exchange: Exchange::Shuffle { .. }, .. })
    }

    /// Whether threads wait for each other here.
    pub fn is_collective(&self, arrays: &Table<ArrayId, Array>) -> bool {
        match self {
            Effect::Barrier { .. } | Effect::Collective { .. } => true,
            Effect::Clear { array, .. } => matches!(arrays[*array].home, Home::Scratch { per_thread: false, .. }),
            Effect::Nested(nested) => nested.reduction.is_some() && matches!(nested.level, Level::Threads | Level::All),
            _ => false,
        }
    }
}

impl Stmt<Effect> {
    /// The scalars of arrays that the statement itself reads or changes.
    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        let (only, scattered) = match self {
            Stmt::Do(Effect::Scatter(cells, _)) => (None, &cells[..]),
            Stmt::Do(effect) => (effect.cell(), &[][..]),
            _ => (None, &[][..]),
        };
        only.into_iter().chain(scattered.iter().map(|(cell, _)| *cell))
    }

    /// What the statement itself reads, apart from the results of `Locate`, which no expression defines.
    pub fn inputs(&self) -> Vec<Val> {
        let effect = match self {
            Stmt::Let(_, expr) => return expr.operands(),
            Stmt::Set(_, at, value) => return vec![*at, *value],
            Stmt::If(value, ..) | Stmt::For(_, value, _) => return vec![*value],
            Stmt::Loop(_) | Stmt::Block(..) | Stmt::Break(_) => return Vec::new(),
            Stmt::Do(effect) => effect,
        };
        let mut inputs = match effect {
            Effect::Locate { index, shape, root, .. } => [&index[..], shape, root].concat(),
            Effect::Atomic(_, AtomicOp::CompareExchange(expected), _, value) => vec![*expected, *value],
            Effect::Store(_, value) | Effect::Atomic(.., value) => vec![*value],
            Effect::Accumulate(accumulation) => vec![accumulation.value],
            Effect::Scatter(cells, _) => cells.iter().flat_map(|(cell, value)| [cell.offset, *value]).collect(),
            Effect::Overflow { left, right, when, .. } => vec![*left, *right, *when],
            Effect::Fault { words, .. } | Effect::Print { words, .. } => words.clone(),
            Effect::Nested(nested) => [&nested.lower[..], &nested.counts].concat(),
            Effect::Collective {
                exchange: Exchange::Broadcast(rank) | Exchange::Shuffle { from: rank, .. },
                values,
                ..
            } => [&[*rank], &values[..]].concat(),
            Effect::Collective { values, .. } => values.clone(),
            Effect::Load(..)
            | Effect::Critical(_)
            | Effect::Rare
            | Effect::Fence(_)
            | Effect::Clear { .. }
            | Effect::Barrier { .. } => Vec::new(),
        };
        inputs.extend(effect.cell().map(|cell| cell.offset));
        inputs.extend(effect.functions().into_iter().flat_map(|function| &function.results));
        inputs
    }
}

impl Reduction {
    pub fn functions(&self) -> impl Iterator<Item = &Func> {
        [&self.identity, &self.join].into_iter()
    }

    pub fn types(&self) -> impl Iterator<Item = Scalar> {
        self.identity.results.iter().map(|value| value.ty)
    }
}

/// Visits every statement in order, those of effects included.
pub fn walk_deep<'a>(body: &'a [Stmt<Effect>], visit: &mut dyn FnMut(&'a Stmt<Effect>)) {
    super::walk(body, &mut |stmt| {
        visit(stmt);
        if let Stmt::Do(effect) = stmt {
            effect.functions().into_iter().for_each(|function| walk_deep(&function.body, visit));
        }
    });
}

impl Kernel {
    /// One that does nothing.
    pub fn empty(start: Location) -> Kernel {
        Kernel {
            body: Func { parameters: Vec::new(), body: Vec::new(), results: Vec::new() },
            is_team: false,
            reduction: None,
            output: None,
            finish: None,
            fast_math: false,
            words: 0,
            stack_bytes: 0,
            arrays: Table::new(),
            accesses: Table::new(),
            sites: Table::new(),
            tallies: Vec::new(),
            uploads: Vec::new(),
            steps: Vec::new(),
            pins_written: false,
            locals: Table::new(),
            definitions: Table::new(),
            start,
            locations: Table::new(),
            analysis: Analysis::default(),
        }
    }

    pub fn functions(&self) -> impl Iterator<Item = &Func> {
        let reduction = self.reduction.iter().flat_map(Reduction::functions);
        [&self.body].into_iter().chain(&self.output).chain(&self.finish).chain(reduction)
    }

    /// The line that a statement was made for, if that is known.
    pub fn location(&self, stmt: &Stmt<Effect>) -> Option<Location> {
        use Effect::*;
        match *stmt {
            Stmt::Let(value, _)
            | Stmt::For(value, ..)
            | Stmt::Do(Load(value, _) | Atomic(value, ..) | Locate { element: value, .. })
            | Stmt::Do(Store(Cell { element: value, .. }, _)) => self.locations[value.register()?],
            Stmt::Do(Accumulate(Accumulation { cell, .. })) => self.locations[cell.element.register()?],
            Stmt::Do(Clear { site, .. } | Overflow { site, .. } | Fault { site, .. } | Print { site, .. })
            | Stmt::Do(Barrier { site } | Collective { site, .. }) => Some(self.sites[site].location),
            Stmt::Do(Nested(ref nested)) => Some(self.sites[nested.site].location),
            _ => None,
        }
    }

    /// The kernel that decides the order of this one's reduction, and its words. That is the kernel itself unless it is
    /// fused.
    pub fn leader<'w>(&self, words: &'w [u64]) -> (&Kernel, &'w [u64]) {
        self.analysis.leader.map_or((self, words), |(leader, first_word)| (leader, &words[first_word..]))
    }

    /// The array that receives the total of a reduction or a scan.
    pub fn target(&self) -> Option<ArrayId> {
        self.finish.as_ref()?.body.iter().find_map(|stmt| match *stmt {
            Stmt::Do(Effect::Locate { access, .. }) => Some(self.accesses[access].array),
            _ => None,
        })
    }

    /// The captured views, each with its words in a launch.
    pub fn views<'a>(&'a self, words: &'a [u64]) -> impl Iterator<Item = (&'a Array, &'a [u64])> {
        self.arrays.iter().filter_map(move |array| match array.home {
            Home::Captured(first) => Some((array, &words[first..first + view_words::count(array.rank)])),
            Home::Scratch { .. } => None,
        })
    }

    /// Where the words of a captured view begin.
    pub fn first_word(&self, array: ArrayId) -> usize {
        let Home::Captured(first) = self.arrays[array].home else { unreachable!("scratch has no words") };
        first
    }

    /// The addresses from the lowest element of a captured view to the end of its highest.
    pub fn addresses(&self, array: ArrayId, words: &[u64]) -> Range<u64> {
        let Array { rank, element_size, .. } = self.arrays[array];
        let view = &words[self.first_word(array)..];
        view_words::addresses(view[view_words::ADDRESS], element_size, view_words::axes(rank, view))
    }

    /// The bytes that a private copy of a captured view takes, which begins at the first element. If an axis is
    /// reversed, they are more than any memory has.
    pub fn span(&self, array: ArrayId, words: &[u64]) -> u64 {
        let first = self.first_word(array);
        let array = &self.arrays[array];
        let extent = |axis| words[first + view_words::extent(axis)];
        if (0..array.rank).any(|axis| extent(axis) == 0) {
            return 0;
        }
        let reach = |axis| (extent(axis) - 1).saturating_mul(words[first + view_words::stride(array.rank, axis)]);
        (0..array.rank).map(reach).fold(1, u64::saturating_add).saturating_mul(array.element_size as u64)
    }

    /// The bytes that a team needs for `array`, which are none unless it is scratch. `None` means an overflow, or that
    /// they depend on a word that is not given.
    pub fn scratch_bytes(&self, array: &Array, words: &[u64], team_size: usize) -> Option<u64> {
        let Home::Scratch { shape, per_thread, .. } = &array.home else { return Some(0) };
        let copies = if *per_thread { team_size as u64 } else { 1 };
        let mut extents = shape.iter().map(|&extent| self.evaluate(extent, words, team_size));
        extents.try_fold(copies * array.element_size as u64, |bytes, extent| bytes.checked_mul(extent?))
    }

    /// The value of an operand that depends on the words and the team size alone.
    pub(crate) fn evaluate(&self, value: Val, words: &[u64], team_size: usize) -> Option<u64> {
        self.evaluate_with(value, &|word| words.get(word).copied(), team_size)
    }

    pub(crate) fn evaluate_with(
        &self,
        value: Val,
        word: &dyn Fn(usize) -> Option<u64>,
        team_size: usize,
    ) -> Option<u64> {
        match value.source {
            Source::Const(bits) => Some(bits),
            Source::Word(number) => word(number),
            Source::Position(position) => (position == Position::TeamSize).then_some(team_size as u64),
            Source::Register(register) => {
                let read = |input| self.evaluate_with(input, word, team_size);
                self.definitions[register].as_ref().filter(|expr| expr.is_defined(read))?.evaluate(value.ty, read)
            }
        }
    }
}

/// The indices of one launch. For teams there is one axis, the league.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Domain {
    pub rank: usize,
    /// The bits of the first index.
    pub lower: [u64; MAX_RANK],
    pub extents: [u64; MAX_RANK],
    /// Zero where the caller gave none.
    pub tile: [u64; MAX_RANK],
    /// Whether the first index should vary fastest, if the caller said.
    pub first_fastest: Option<bool>,
    pub team_size: Option<usize>,
    pub lanes: Option<usize>,
    /// How many indices a thread of a CPU takes at a time, if the caller said.
    pub chunk: Option<u64>,
}

impl Domain {
    /// The number of indices, or `None` if it exceeds a `u64`.
    #[inline]
    pub fn count(&self) -> Option<u64> {
        match &self.extents[..self.rank] {
            &[extent] => Some(extent),
            extents if extents.contains(&0) => Some(0),
            extents => extents.iter().try_fold(1u64, |count, &extent| count.checked_mul(extent)),
        }
    }
}
