//! Replaces the expressions that a processor has no instruction for, and those that `fast_math` lets it do faster.
//!
//! Fusing is decided here and not by LLVM, so that a result cannot depend on the lanes that compute it.

use crate::ir::{BinaryOp, Body, Builder, Expr, Math, Scalar, Source, Stmt, UnaryOp, Val};
use crate::pass::elementary;
use crate::vectorise::machine::Instructions;
use crate::vectorise::routine::{Address, Memory, Op};
use std::collections::HashMap;

/// A pick of up to this many operands is a chain of selects. Longer ones are loads, if their operands are in memory.
const SHORT_PICK: usize = 4;
/// Likewise, if the operands would have to be stored first.
const SHORT_PICK_OF_REGISTERS: usize = 16;

pub struct Expander<'a> {
    b: &'a Builder<Op>,
    instructions: Instructions,
    fast_math: bool,
    values: HashMap<Val, Val>,
    /// What [`Memory::Constants`] must hold.
    pub constants: Vec<u8>,
    tables: HashMap<Vec<Val>, usize>,
}

impl<'a> Expander<'a> {
    pub fn new(b: &'a Builder<Op>, instructions: Instructions, fast_math: bool) -> Self {
        Expander { b, instructions, fast_math, values: HashMap::new(), constants: Vec::new(), tables: HashMap::new() }
    }

    pub fn expand(&mut self, body: Body<Op>) -> Body<Op> {
        let b = self.b;
        let emit = |mut stmt: Stmt<Op>| {
            if let Stmt::Let(to, expr) = &stmt
                && let Some(value) = self.replacement(to.ty, expr)
            {
                self.values.insert(*to, value);
                return;
            }
            stmt.replace_inputs(&|input| self.value(input));
            stmt.inner_mut().into_iter().for_each(|inner| *inner = self.expand(std::mem::take(inner)));
            b.push(stmt);
        };
        b.capture(|| body.into_iter().for_each(emit)).0
    }

    fn value(&self, value: Val) -> Val {
        self.values.get(&value).copied().unwrap_or(value)
    }

    fn replacement(&mut self, ty: Scalar, expr: &Expr) -> Option<Val> {
        match expr.map(|operand| self.value(operand), |local| local) {
            Expr::Pick(at, options) => Some(self.pick(ty, at, options)),
            // A processor has no shorter way for these.
            Expr::Unary(UnaryOp::Math(Math::ModerateRecip), x) => Some(self.b.div(x.like(1), x)),
            Expr::Unary(UnaryOp::Math(Math::ModerateSqrt), x) => Some(self.b.unary(UnaryOp::Math(Math::Sqrt), x)),
            renamed if !renamed.is_exact() => {
                let (mut formula, result) = self.b.capture(|| elementary::expand(self.b, ty, &renamed));
                // A formula branches only for its less usual arguments.
                for stmt in &mut formula {
                    if let Stmt::If(_, extreme, _) = stmt {
                        extreme.insert(0, Stmt::Do(Op::Rare));
                    }
                }
                // A formula may have picks, and relies on each of its roundings.
                let fast_math = std::mem::take(&mut self.fast_math);
                self.b.splice(self.expand(formula));
                self.fast_math = fast_math;
                result.map(|result| self.value(result))
            }
            _ if self.fast_math && ty.is_float() => self.approximated(expr),
            _ => None,
        }
    }

    fn pick(&mut self, ty: Scalar, at: Val, options: Vec<Val>) -> Val {
        let b = self.b;
        let word_of = |option: &Val| if let Source::Word(word) = option.source { Some(word) } else { None };
        let position = b.cast(at, Scalar::U64);
        if options.len() > SHORT_PICK && options.iter().all(|option| option.constant().is_some()) {
            return self.look_up(position, options);
        } else if options.len() > SHORT_PICK
            && let Some(words) = options.iter().map(word_of).collect::<Option<Vec<_>>>()
        {
            let step = words[1].wrapping_sub(words[0]);
            let word = match words.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == step) {
                true => b.add(b.mul(position, Val::size(step)), Val::size(words[0])),
                false => self.look_up(position, words.into_iter().map(Val::size).collect()),
            };
            return b.of_word(self.load(Scalar::U64, Memory::Words, b.mul(word, Val::size(size_of::<u64>()))), ty);
        } else if options.len() > SHORT_PICK_OF_REGISTERS {
            let list = b.local(ty, options.len());
            options
                .iter()
                .enumerate()
                .for_each(|(position, &option)| b.push(Stmt::Set(list, Val::u32(position), option)));
            return b.compute(ty, Expr::Get(list, b.cast(at, Scalar::U32)));
        }
        let choose = |so_far, (position, &option): (usize, &Val)| b.select(b.is(at, position as i128), option, so_far);
        options.iter().enumerate().skip(1).fold(options[0], choose)
    }

    fn look_up(&mut self, position: Val, table: Vec<Val>) -> Val {
        let b = self.b;
        let ty = table[0].ty;
        let start = *self.tables.entry(table).or_insert_with_key(|table| {
            let start = self.constants.len().next_multiple_of(ty.bytes());
            self.constants.resize(start, 0);
            for bits in table.iter().filter_map(|entry| entry.constant()) {
                self.constants.extend(&bits.to_le_bytes()[..ty.bytes()]);
            }
            start
        });
        self.load(ty, Memory::Constants, b.add(b.mul(position, Val::size(ty.bytes())), Val::size(start)))
    }

    fn load(&self, ty: Scalar, memory: Memory, offset: Val) -> Val {
        let to = self.b.register(ty);
        self.b.effect(Op::Load(vec![to], Address { memory, offset, access: None }));
        to
    }

    /// Looks at the operands as the kernel has them, so that nothing is fused with the inside of a function.
    fn approximated(&self, expr: &Expr) -> Option<Val> {
        let b = self.b;
        let Expr::Binary(op, left, right) = *expr else { return None };
        let factors = |product| match b.definition(product) {
            Some(Expr::Binary(BinaryOp::Mul, x, y)) if self.instructions.has_fma() => {
                Some([x, y].map(|v| self.value(v)))
            }
            _ => None,
        };
        let negated_if_sub = |value| if op == BinaryOp::Sub { b.neg(value) } else { value };
        match op {
            BinaryOp::Add | BinaryOp::Sub => Some(match (factors(left), factors(right)) {
                (_, Some([x, y])) => b.compute(left.ty, Expr::Fma(negated_if_sub(x), y, self.value(left))),
                (Some([x, y]), _) => b.compute(left.ty, Expr::Fma(x, y, negated_if_sub(self.value(right)))),
                (None, None) => return None,
            }),
            BinaryOp::Div if let Some(bits) = right.constant() => {
                let is_moderate = (1e-30..1e30).contains(&right.ty.float(bits).abs());
                is_moderate.then(|| b.mul(self.value(left), b.div(right.like(1), right)))
            }
            BinaryOp::Div if let Some(Expr::Unary(UnaryOp::Math(Math::Sqrt), x)) = b.definition(right) => {
                let inverse = self.inverse_root(self.value(x))?;
                Some(if left == left.like(1) { inverse } else { b.mul(self.value(left), inverse) })
            }
            _ => None,
        }
    }

    /// The processor's estimate of `1 / x.sqrt()`, refined by Newton's method.
    fn inverse_root(&self, x: Val) -> Option<Val> {
        let b = self.b;
        let estimate = |x| b.unary(UnaryOp::InverseRoot, x);
        let (estimate, steps) = match (self.instructions, x.ty) {
            (Instructions::Avx512, Scalar::F32) => (estimate(x), 1),
            (Instructions::Avx512, _) => (estimate(x), 2),
            (Instructions::Avx2, Scalar::F32) => {
                // This estimate takes a subnormal for zero. Scaling changes no digit.
                let least_normal = Val::bits(x.ty, f32::MIN_POSITIVE.to_bits().into());
                let scale = b.select(b.lt(x, least_normal), x.like(1 << 12), x.like(1));
                (b.mul(estimate(b.mul(b.mul(x, scale), scale)), scale), 1)
            }
            _ => return None,
        };
        let fma = |x: Val, y, z| b.compute(x.ty, Expr::Fma(x, y, z));
        let half = Val::bits(x.ty, x.ty.bits_of_float(0.5));
        let refined = (0..steps).fold(estimate, |y, _| fma(b.mul(half, y), fma(b.neg(b.mul(x, y)), y, x.like(1)), y));
        // At zero and infinity the estimate is exact, and a step gives NaN.
        Some(b.select(b.eq(refined, refined), refined, estimate))
    }
}
