//! Checks the prover against brute force, on random kernels of 8-bit integers, in which wrapping is common.

use super::prove;
use crate::ir::*;
use std::collections::HashMap;

struct Generator<'a> {
    b: &'a Builder<Effect>,
    state: u64,
    values: Vec<Val>,
    accesses: Vec<Access>,
    exit: Label,
}

impl Generator<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % limit
    }

    fn integer(&mut self, ty: Scalar, depth: usize) -> Val {
        use BinaryOp::*;
        let (b, choice) = (self.b, self.below(if depth == 0 { 3 } else { 12 }));
        match choice {
            0 => Val::number(ty, [0, 1, 1, 2, 3, 4, 7, 16, 100, -1, -3][self.below(11)]),
            1..=3 => {
                let at = self.below(self.values.len());
                b.cast(self.values[at], ty)
            }
            4 => {
                let other = [Scalar::U8, Scalar::I8, Scalar::U64][self.below(3)];
                b.cast(self.integer(other, depth - 1), ty)
            }
            5 => b.select(self.condition(depth - 1), self.integer(ty, depth - 1), self.integer(ty, depth - 1)),
            6 => {
                let by = Val::number(ty, 1 + self.below(6) as i128);
                b.binary([Div, Rem, Shl, Shr][self.below(4)], self.integer(ty, depth - 1), by)
            }
            7 => b.unary([UnaryOp::Neg, UnaryOp::Not][self.below(2)], self.integer(ty, depth - 1)),
            _ => {
                let op = [Add, Add, Sub, Mul, Min, Max, And][self.below(7)];
                b.binary(op, self.integer(ty, depth - 1), self.integer(ty, depth - 1))
            }
        }
    }

    fn condition(&mut self, depth: usize) -> Val {
        use BinaryOp::*;
        match self.below(6) {
            0 if depth > 0 => self.b.binary([And, Or][self.below(2)], self.condition(depth - 1), self.condition(0)),
            1 => self.b.not(self.condition(depth)),
            _ => {
                let (ty, op) = ([Scalar::U8, Scalar::I8][self.below(2)], [Eq, Ne, Lt, Le][self.below(4)]);
                self.b.binary(op, self.integer(ty, depth), self.integer(ty, 0))
            }
        }
    }

    fn statement(&mut self, depth: usize) {
        let (b, scope) = (self.b, self.values.len());
        match self.below(if depth == 0 { 1 } else { 5 }) {
            0 => {
                let index = [Scalar::U8, Scalar::I8].map(|ty| b.cast(self.integer(ty, 2), Scalar::U64)).to_vec();
                let (shape, access) = (vec![Val::word(Scalar::U64, 0); 2], self.accesses.len());
                self.accesses.push(Access { array: 0, site: 0, guarded: false, writes: true });
                b.effect(Effect::Locate {
                    element: b.register(Scalar::U64),
                    access,
                    root: index.clone(),
                    index,
                    shape,
                });
                return;
            }
            1 => b.branch(self.condition(1), |_| self.statement(depth - 1)),
            2 => b.leave_if(self.condition(1), self.exit),
            3 => {
                let (start, end) = (self.integer(Scalar::I8, 1), self.integer(Scalar::I8, 1));
                let last = b.to_word(b.sub(b.sub(end, start), start.like(1)));
                b.count(b.select(b.lt(start, end), b.add(last, Val::size(1)), Val::size(0)), |position| {
                    self.values.push(b.add(start, b.cast(position, Scalar::I8)));
                    self.statement(0);
                });
                return self.values.truncate(scope);
            }
            _ => {
                let shared = self.integer(Scalar::U8, 2);
                self.values.push(shared);
            }
        }
        self.statement(depth - 1);
        self.values.truncate(scope);
    }
}

fn random_launch(seed: u64) -> (Kernel, [u64; 2], Domain) {
    let b = Builder::default();
    let parameters = vec![b.register(Scalar::I8), b.register(Scalar::I8)];
    let values = [&parameters[..], &[Val::word(Scalar::U8, 1)]].concat();
    let mut g = Generator { b: &b, state: seed, values, accesses: Vec::new(), exit: b.label() };
    let body = vec![Stmt::Block(g.exit, b.capture(|| g.statement(2)).0)];
    let mut domain = Domain { rank: 2, ..Domain::default() };
    for axis in 0..2 {
        domain.lower[axis] = [0, 0, 1, -2, 120][g.below(5)] as u64;
        domain.extents[axis] = 1 + g.below(6) as u64;
    }
    let words = [[4, 20, 256][g.below(3)], g.below(9) as u64];
    let kernel = Kernel {
        body: Func { parameters, body, results: Vec::new() },
        is_team: false,
        reduction: None,
        output: None,
        finish: None,
        fast_math: false,
        words: 2,
        stack_bytes: 0,
        arrays: vec![Array {
            home: Home::Captured(0),
            element_size: 1,
            narrowest_scalar: 1,
            rank: 2,
            written: true,
            inner_axes: 0,
        }],
        accesses: g.accesses,
        sites: vec![Site { location: Location { file: "", line: 0 }, message: Message::LocalIndex, words: 0 }],
        locals: Vec::new(),
        definitions: b.definitions(),
        analysis: Analysis::default(),
    };
    (kernel, words, domain)
}

/// Runs a body and lists its accesses. Returns `None` once it has left the kernel.
fn run(body: &[Stmt<Effect>], words: &[u64], registers: &mut [u64], seen: &mut Vec<(usize, [u64; 2])>) -> Option<()> {
    for stmt in body {
        let read = |value: Val| match value.source {
            Source::Register(register) => Some(registers[register]),
            Source::Word(word) => Some(words[word]),
            _ => value.constant(),
        };
        match stmt {
            Stmt::Let(to, expr) => registers[to.register()?] = expr.evaluate(to.ty, read).unwrap(),
            Stmt::If(test, then, other) => run(if read(*test)? != 0 { then } else { other }, words, registers, seen)?,
            Stmt::For(counter, count, body) => (0..read(*count)?).try_for_each(|position| {
                registers[counter.register()?] = position;
                run(body, words, registers, seen)
            })?,
            Stmt::Block(_, body) => run(body, words, registers, seen)?,
            Stmt::Do(Effect::Locate { access, index, .. }) => seen.push((*access, [read(index[0])?, read(index[1])?])),
            _ => return None,
        }
    }
    Some(())
}

#[test]
fn what_is_proved_is_true() {
    let (mut bounded, mut exclusive) = (0, 0);
    let seeds = 60_000;
    for seed in 0..seeds {
        let (kernel, words, domain) = random_launch(seed);
        let proof = prove(&kernel, &words, &domain, 1);
        let mut owners = HashMap::new();
        for owner in 0..domain.count().unwrap() {
            let (mut registers, mut seen) = (vec![0; kernel.definitions.len()], Vec::new());
            registers[0] = domain.lower[0].wrapping_add(owner % domain.extents[0]) & 0xff;
            registers[1] = domain.lower[1].wrapping_add(owner / domain.extents[0]) & 0xff;
            run(&kernel.body.body, &words, &mut registers, &mut seen);
            for (access, index) in seen {
                if index.iter().all(|&i| i < words[0]) {
                    let first = *owners.entry(index).or_insert(owner);
                    assert!(first == owner || proof.racy.is_some(), "seed {seed}: {index:?} has two owners");
                } else {
                    assert!(!proof.in_bounds[access], "seed {seed}: {index:?} is out of bounds");
                }
            }
        }
        bounded += u64::from(proof.unbounded.is_none() && owners.len() > 1);
        exclusive += u64::from(proof.racy.is_none() && owners.len() > 1);
    }
    assert!(bounded > seeds / 20 && exclusive > seeds / 100, "proved only {bounded} in bounds, {exclusive} exclusive");
}
