//! Random kernels, made of the statements that lowering emits.

use super::Launch;
use crate::ir::{BinaryOp::*, Scalar::*, *};

const ARRAYS: usize = 3;
/// The captured integers. The extents follow them.
const CAPTURES: usize = 3;

/// Each access has extents of its own, so that each can be made to fit exactly.
pub(super) fn extent_word(access: AccessId, axis: usize) -> usize {
    CAPTURES + 2 * access.index() + axis
}

fn site() -> Site {
    Site { location: Location { file: "", line: 0 }, message: Message::LocalIndex, words: 0 }
}

struct Generator<'a> {
    b: &'a Builder<Effect>,
    random: fastrand::Rng,
    /// Decides what is done with elements, and where barriers and lanes are.
    uses: fastrand::Rng,
    may_have_lanes: bool,
    /// The integers in scope, and among them the indices that tell owners apart.
    values: Vec<Val>,
    owners: Vec<Val>,
    exits: Vec<Label>,
    accesses: Table<AccessId, Access>,
    /// The first is that of every access. Each other statement has its own.
    sites: Table<SiteId, Site>,
    may_share: bool,
    /// Whether indices are made of the quotients and the remainders of the owners, and by what.
    radix: Option<i128>,
}

pub(super) fn launch(seed: u64) -> Launch {
    let b = Builder::default();
    let mut random = fastrand::Rng::with_seed(seed);
    let is_team = random.u8(..3) == 0;
    let mut domain = Domain { rank: if is_team { 1 } else { random.usize(1..3) }, ..Domain::default() };
    let ty = random.choice([I8, U8, U64]).unwrap();
    let team_size = if is_team { random.usize(1..4) } else { 1 };
    for axis in 0..domain.rank {
        let lower = if is_team { 0 } else { random.choice([0, 0, 1, 120, if ty == I8 { -2 } else { 248 }]).unwrap() };
        (domain.lower[axis], domain.extents[axis]) = (lower as u64, random.u64(1..7));
    }

    let parameters: Vec<_> = (0..domain.rank).filter(|_| !is_team).map(|_| b.register(ty)).collect();
    let position = |position| Val { ty: U64, source: Source::Position(position) };
    let owners = if is_team { vec![position(Position::LeagueRank)] } else { parameters.clone() };
    let mut values = [&owners[..], &[Val::word(U8, 0), Val::word(I8, 1), Val::word(U64, 2)]].concat();
    if is_team {
        values.extend([Position::LeagueSize, Position::TeamRank, Position::TeamSize].map(position));
    }
    let mut words = vec![random.u64(..9), random.i8(-3..6) as u8 as u64];
    words.push(random.choice([0, 1, 2, 5, 255, 1 << 31, 1 << 63, u64::MAX]).unwrap());

    let radix = random.choice([None, None, None, None, Some(2), Some(3)]).unwrap();
    let sites = [site()].into_iter().collect();
    let mut g = Generator {
        sites,
        b: &b,
        random,
        uses: fastrand::Rng::with_seed(seed ^ 1 << 63),
        may_have_lanes: is_team,
        values,
        owners,
        exits: vec![],
        accesses: Table::new(),
        may_share: is_team,
        radix,
    };
    let body = Func { parameters, body: b.capture(|| g.block(3)).0, results: Vec::new() };
    words.resize(extent_word(AccessId::new(g.accesses.len()), 0), u64::MAX);
    let array = |number| Array {
        home: Home::Captured(0),
        element_size: 2,
        narrowest_scalar: 1,
        floats: Vec::new(),
        rank: 2,
        written: number + 1 < ARRAYS,
    };
    let mut kernel = Kernel {
        body,
        is_team,
        reduction: None,
        output: None,
        finish: None,
        fast_math: false,
        words: words.len(),
        stack_bytes: 0,
        arrays: (0..ARRAYS).map(array).collect(),
        accesses: g.accesses,
        sites: g.sites,
        tallies: Vec::new(),
        uploads: Vec::new(),
        steps: Vec::new(),
        pins_written: false,
        locals: b.locals(),
        definitions: b.definitions(),
        start: Location { file: "", line: 0 },
        locations: b.locations(),
        analysis: Analysis::default(),
    };
    let mut sees_team_size = None;
    walk_deep(&kernel.body.body, &mut |stmt| {
        let tells = |input: &Val| matches!(input.source, Source::Position(Position::TeamRank | Position::TeamSize));
        sees_team_size = sees_team_size.or(stmt.inputs().iter().any(tells).then_some(kernel.start));
    });
    kernel.analysis = Analysis::of(&kernel, sees_team_size);
    Launch { kernel, words, domain, team_size }
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())]
    }

    fn ty(&mut self) -> Scalar {
        self.pick(&[U8, U8, U8, I8, I8, I16, U64, U64, I64])
    }

    fn fault_if(&mut self, condition: Val) {
        let site = self.sites.push(site());
        self.b.when(condition, || self.b.effect(Effect::Fault { site, words: Vec::new() }));
    }

    fn integer(&mut self, ty: Scalar, depth: usize) -> Val {
        let b = self.b;
        let inner = |g: &mut Self| g.integer(ty, depth - 1);
        match self.random.u8(..if depth == 0 { 6 } else { 26 }) {
            0 | 1 => Val::number(ty, self.pick(&[0, 1, 1, 2, 3, 4, 7, 16, 100, -1, -3])),
            2 => b.cast(*self.values.last().unwrap(), ty),
            3..=7 => b.cast(self.pick(&self.values.clone()), ty),
            8 | 9 => {
                let other = self.ty();
                b.cast(self.integer(other, depth - 1), ty)
            }
            10 | 11 => b.select(self.condition(depth - 1), inner(self), inner(self)),
            12..=14 => b.binary(self.pick(&[Div, Rem, Shl, Shr]), inner(self), Val::number(ty, self.random.i128(1..7))),
            15 => {
                let dividend = inner(self);
                let divisor = inner(self);
                self.fault_if(b.or(b.is(divisor, 0), b.and(b.is(divisor, -1), b.is(dividend, ty.min()))));
                b.binary(self.pick(&[Div, Rem]), dividend, divisor)
            }
            16 => {
                use UnaryOp::*;
                b.unary(self.pick(&[Neg, Not, Neg, Not, CountOnes, LeadingZeros]), inner(self))
            }
            17 => match self.random.u8(..4) {
                0 => b.cast(self.condition(depth - 1), ty),
                1 => b.cast(b.cast(inner(self), F32), ty),
                2 => b.binary(self.pick(&[Shl, Shr]), inner(self), b.and(inner(self), Val::number(ty, 3))),
                _ => {
                    let at = b.and(self.integer(U32, 0), Val::u32(1));
                    b.compute(ty, Expr::Pick(at, vec![inner(self), inner(self)]))
                }
            },
            _ => {
                let op = self.pick(&[Add, Add, Add, Sub, Sub, Mul, Mul, Min, Min, Max, And, Or, Xor]);
                b.binary(op, inner(self), inner(self))
            }
        }
    }

    fn condition(&mut self, depth: usize) -> Val {
        match self.random.u8(..7) {
            0 if depth > 0 => self.b.binary(self.pick(&[And, Or]), self.condition(depth - 1), self.condition(0)),
            1 => self.b.not(self.condition(depth)),
            _ => {
                let ty = self.ty();
                let op = self.pick(&[Eq, Ne, Lt, Lt, Le]);
                let sides = [self.integer(ty, depth), self.integer(ty, 0)];
                let first = self.random.usize(..2);
                self.b.binary(op, sides[first], sides[1 - first])
            }
        }
    }

    /// Often a multiple of each owner plus a little, which is where proofs about races are close.
    fn index(&mut self) -> Val {
        let b = self.b;
        let ty = self.ty();
        if self.random.bool() {
            return b.cast(self.integer(ty, 2), U64);
        }
        let spread = Val::number(ty, self.pick(&[1, 1, 2, 3]));
        let mut sum = b.rem(self.integer(ty, 0), spread);
        for mut owner in self.owners.clone() {
            if let Some(radix) = self.radix.map(|radix| owner.like(radix)) {
                let high = b.div(owner, radix);
                let low = b.rem(owner, radix);
                owner = self.pick(&[high, high, low, low, b.add(high, b.mul(low, owner.like(2)))]);
            }
            sum = b.add(sum, b.mul(b.cast(owner, ty), Val::number(ty, self.pick(&[0, 1, 1, 2, 3, 6, -1, 128]))));
        }
        b.cast(sum, U64)
    }

    fn check_overflow(&mut self) {
        let ty = self.ty();
        let op = self.pick(&[Add, Sub, Mul]);
        let left = self.integer(ty, 1);
        // The ends of the type put the result just within it, or just outside.
        let end = Val::number(ty, self.pick(&[ty.min(), ty.max()]) + self.random.i128(-6..=6));
        let right = if self.random.u8(..3) == 0 { end } else { self.integer(ty, 1) };
        let when = if self.random.bool() { Val::TRUE } else { self.condition(0) };
        let site = self.sites.push(site());
        self.b.effect(Effect::Overflow { op, left, right, when, site });
    }

    fn access(&mut self) {
        if self.random.u8(..3) == 0 {
            self.check_overflow();
        }
        let b = self.b;
        let array = ArrayId::new(self.pick(&[0, 0, 0, 0, 1, ARRAYS - 1]));
        let access = self.accesses.push(Access { array, site: SiteId::new(0), starts: Vec::new(), is_distinct: false });
        let mut shape: Vec<_> = (0..2).map(|axis| Val::word(U64, extent_word(access, axis))).collect();
        let index = vec![self.index(), if self.random.bool() { self.index() } else { Val::size(0) }];
        let mut root = index.clone();
        if self.random.u8(..5) == 0 {
            // A slice.
            (shape[0], root[0]) = (b.cast(self.integer(U8, 1), U64), b.add(index[0], self.index()));
        }
        let element = b.register(U64);
        b.effect(Effect::Locate { element, access, index, shape, root });
        if array.index() + 1 < ARRAYS {
            let cell = Cell { array, element, offset: Val::size(usize::from(self.uses.u8(..8) == 0)) };
            self.use_cell(access, cell);
        }
    }

    fn use_cell(&mut self, access: AccessId, cell: Cell) {
        let b = self.b;
        let value = b.cast(self.uses.choice(&self.values).copied().unwrap(), U8);
        match self.uses.u8(..6) {
            0 => b.effect(Effect::Store(cell, value)),
            1 => {
                let old = b.register(U8);
                b.effect(Effect::Load(old, cell));
                b.effect(Effect::Store(cell, b.xor(old, value)));
            }
            _ => b.effect(Effect::Accumulate(Accumulation {
                access,
                cell,
                op: Add,
                value,
                overflow: None,
                was_atomic: false,
            })),
        }
    }

    fn maybe_barrier(&mut self) {
        if self.may_share && self.uses.u8(..4) == 0 {
            self.b.effect(Effect::Barrier { site: self.sites.push(site()) });
        }
    }

    /// The first integer of a random range, and its length.
    fn range(&mut self) -> (Val, Val) {
        let b = self.b;
        let ty = self.ty();
        let depth = self.random.usize(..2);
        let start = if self.random.bool() { Val::number(ty, 0) } else { self.integer(ty, depth) };
        let end = self.integer(ty, depth);
        let last = b.to_word(b.sub(b.sub(end, start), start.like(1)));
        (start, b.select(b.lt(start, end), b.add(last, Val::size(1)), Val::size(0)))
    }

    fn nested(&mut self, depth: usize) {
        let shares = self.may_share && self.random.u8(..4) > 0;
        let b = self.b;
        let level = if shares { self.pick(&[Level::Grid, Level::Grid, Level::Threads]) } else { Level::Simd };
        let (lower, counts): (Vec<_>, Vec<_>) = (0..self.pick(&[1, 1, 2])).map(|_| self.range()).unzip();
        if level == Level::Grid && self.random.u8(..4) == 0 {
            // The same body over a shorter range gives an element to another team.
            let random = self.random.clone();
            self.nest(level, lower.clone(), counts.iter().map(|&count| b.div(count, Val::size(2))).collect(), depth);
            self.random = random;
        }
        self.nest(level, lower, counts, depth);
    }

    fn nest(&mut self, level: Level, lower: Vec<Val>, counts: Vec<Val>, depth: usize) {
        let b = self.b;
        let level = match level {
            Level::Simd if self.may_have_lanes => Level::Lanes,
            Level::Threads if self.uses.bool() => Level::All,
            level => level,
        };
        let had_lanes = self.may_have_lanes;
        self.may_have_lanes &= matches!(level, Level::Threads | Level::Grid);
        let parameters: Vec<_> = lower.iter().map(|start| b.register(start.ty)).collect();
        let outer = (self.owners.clone(), std::mem::take(&mut self.exits), std::mem::take(&mut self.may_share));
        if level == Level::Grid {
            self.owners = parameters.clone();
        }
        let body = self.with(&parameters, |g| b.capture(|| g.block(depth)).0);
        (self.owners, self.exits, self.may_share) = outer;
        let body = Func { parameters, body, results: Vec::new() };
        let results = Vec::new();
        self.may_have_lanes = had_lanes;
        let nested = Nested {
            site: self.sites.push(site()),
            level,
            lower,
            counts,
            body,
            reduction: None,
            output: None,
            results,
        };
        b.effect(Effect::Nested(Box::new(nested)));
        self.maybe_barrier();
    }

    fn with<R>(&mut self, values: &[Val], build: impl FnOnce(&mut Self) -> R) -> R {
        let scope = self.values.len();
        self.values.extend(values);
        let result = build(self);
        self.values.truncate(scope);
        result
    }

    fn block(&mut self, depth: usize) {
        self.b.block(|exit| {
            self.exits.push(exit);
            self.statements(depth);
            self.exits.pop();
        });
    }

    fn statements(&mut self, depth: usize) {
        self.maybe_barrier();
        let Some(depth) = depth.checked_sub(1) else { return self.access() };
        let b = self.b;
        let ty = self.ty();
        match self.random.u8(..14) {
            0 | 1 => return self.access(),
            2 => self.access(),
            3 => b.branch(self.condition(1), |_| self.statements(depth)),
            4 => return b.when(self.condition(1), || self.statements(depth)),
            5 => b.leave_if(self.condition(1), self.pick(&self.exits.clone())),
            6 => {
                let condition = self.condition(1);
                self.fault_if(condition);
            }
            7 => self.block(depth),
            8 => {
                let (start, count) = self.range();
                b.count(count, |at| self.with(&[b.add(start, b.cast(at, start.ty))], |g| g.statements(depth)));
                if self.random.bool() {
                    return;
                }
            }
            9 | 10 => {
                self.nested(depth);
                if self.random.bool() {
                    return;
                }
            }
            11 => {
                // A `while` loop over a variable, about which the prover knows only what the body tests.
                let variable = b.variable(self.integer(ty, 0));
                let turns = b.variable(Val::u32(0));
                return b.repeat(|exit| {
                    b.leave_if(b.is(b.get(turns), 3), exit);
                    b.set(turns, b.add(b.get(turns), Val::u32(1)));
                    self.with(&[b.get(variable)], |g| {
                        b.leave_if(g.condition(0), exit);
                        g.statements(depth);
                        b.set(variable, g.integer(ty, 1));
                    });
                });
            }
            12 => {
                let loaded = b.register(ty);
                let cell = Cell { array: ArrayId::new(0), element: Val::size(0), offset: Val::size(0) };
                b.effect(Effect::Load(loaded, cell));
                return self.with(&[loaded], |g| g.statements(depth));
            }
            _ => {
                let shared = self.integer(ty, 2);
                return self.with(&[shared], |g| g.statements(depth));
            }
        }
        self.statements(depth);
    }
}
