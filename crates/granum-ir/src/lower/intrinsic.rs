//! The intrinsics, on which the kernel's `std` is written.

use super::value::{Mutability, Place, Value};
use super::{HALF_BITS, Lowered, Lowerer};
use crate::ir::{BinaryOp, Effect, Expr, Scalar, Val};
use crate::source::{Fact, Intrinsic, Kind, Method, Type};

impl Lowerer<'_> {
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, facts: &[Fact], arguments: Vec<Value>) -> Lowered {
        use Intrinsic::*;
        let b = self.b;
        let first = arguments.first().cloned().unwrap_or(Value::Undefined);
        match intrinsic {
            Same | Undefined => Ok(first),
            IsDifferentiated => Ok(Value::Scalar(if self.for_derivatives { Val::TRUE } else { Val::FALSE })),
            Rarely => {
                b.effect(Effect::Rare);
                Ok(Value::unit())
            }
            Fence => {
                let flags = self.flatten(Value::tuple(arguments))?;
                let [acquires, releases, is_device_wide] = [0, 1, 2].map(|position| flags[position] != Val::FALSE);
                b.effect(Effect::Fence(crate::ir::Fence { acquires, releases, is_device_wide }));
                Ok(Value::unit())
            }
            Unary(_) | Binary(_) | MulAdd | Carry | Underived | Overflowing(_) | Power | CastLike | BitcastLike
            | Unsigned => {
                let operands = arguments.into_iter().map(|argument| self.scalar(argument));
                let operands = operands.collect::<Lowered<Vec<_>>>()?;
                Ok(self.on_scalars(intrinsic, &operands))
            }
            IsScalar => {
                let (place, reference) = self.follow(Place::Value(first));
                let is_scalar = reference != Some(Mutability::Unique) && self.are_numbers(&[place]);
                Ok(Value::Scalar(if is_scalar { Val::TRUE } else { Val::FALSE }))
            }
            HasNan => self.has_nan(&first).map(Value::Scalar),
            WordOf | FromWords => {
                let [Fact::Type(ty)] = facts else { unreachable!("the fact is the type") };
                if let WordOf = intrinsic {
                    self.word_of(ty, first, arguments[1].clone())
                } else {
                    self.of_words(ty, &first)
                }
            }
            Compare(method) => {
                let outcome = self.compare(method, first, arguments[1].clone())?;
                Ok(self.ordering(method, outcome))
            }
            Clone => self.clone_of(Place::Value(first)),
            Default | Zero | IsOverloaded(_) | Overloaded(_) => self.overloaded(intrinsic, &facts[0], arguments),
            OfIterator(method) => self.of_iterator(method, arguments),
            Presence => self.presence(first),
            IsStateless => {
                let (closure, _) = self.follow(Place::Value(first));
                Ok(Value::Scalar(if matches!(closure.kind(), Some(Kind::Closure)) { Val::FALSE } else { Val::TRUE }))
            }
            Count => {
                let count = self.scalar(first)?;
                self.count_while(count, &arguments[1])
            }
            Length | Item | Part | Moved | IsWithin | Start => self.on_sequence(intrinsic, first, &arguments[1..]),
            Flattened => self.each_place(Place::Value(first), &mut |l, rows| l.flattened(&rows)),
            FromFn => {
                let [Fact::Constant(_, len)] = facts else { unreachable!("the fact is the length") };
                let items = (0..len[0] as usize).map(|k| self.apply(&first, &[Value::Scalar(Val::size(k))]));
                Ok(Value::array(items.collect::<Lowered<Vec<_>>>()?))
            }
        }
    }

    fn on_scalars(&mut self, intrinsic: Intrinsic, operands: &[Val]) -> Value {
        let b = self.b;
        Value::Scalar(match (intrinsic, operands) {
            (Intrinsic::Unary(op), &[x]) => b.unary(op, x),
            (Intrinsic::Carry, &[x, y]) if self.for_derivatives => b.binary(BinaryOp::Carry, x, y),
            (Intrinsic::Underived, &[x, y]) if self.for_derivatives => b.binary(BinaryOp::Underived, x, y),
            (Intrinsic::Carry | Intrinsic::Underived, &[x, _]) => x,
            (Intrinsic::Binary(op), &[x, y]) => b.binary(op, x, y),
            (Intrinsic::MulAdd, &[x, y, z]) => b.compute(x.ty, Expr::Fma(x, y, z)),
            (Intrinsic::Overflowing(op), &[x, y]) => {
                return Value::tuple(<[Val; 2]>::from(b.overflowing(op, x, y)).map(Value::Scalar));
            }
            (Intrinsic::Power, &[base, exponent]) => self.power(base, exponent),
            (Intrinsic::CastLike, &[x, like]) => b.cast(x, like.ty),
            (Intrinsic::BitcastLike, &[x, like]) => b.bitcast(x, like.ty),
            (Intrinsic::Unsigned, &[x]) => b.cast(x, x.ty.unsigned()),
            _ => unreachable!("{intrinsic:?} with {} operands", operands.len()),
        })
    }

    /// Squares and multiplies from the lowest bit up, as Rust does, so that floats round alike.
    fn power(&mut self, base: Val, exponent: Val) -> Val {
        let b = self.b;
        if let Some(exponent) = exponent.constant() {
            let mut result = None;
            let mut square = base;
            for bit in 0..u64::BITS - exponent.leading_zeros() {
                square = if bit == 0 { base } else { self.arithmetic(BinaryOp::Mul, square, square) };
                if exponent >> bit & 1 == 1 {
                    result = Some(result.map_or(square, |result| self.arithmetic(BinaryOp::Mul, result, square)));
                }
            }
            return result.unwrap_or(base.like(1));
        }
        let result = b.variable(base.like(1));
        let square = b.variable(base);
        let rest = b.variable(exponent);
        b.repeat(|done| {
            let factor = b.get(square);
            let bits = b.get(rest);
            b.leave_if(b.is(bits, 0), done);
            let is_odd = b.is(b.and(bits, bits.like(1)), 1);
            b.when(is_odd, || b.set(result, self.arithmetic(BinaryOp::Mul, b.get(result), factor)));
            // The square after the highest bit is never used.
            self.check_arithmetic(BinaryOp::Mul, factor, factor, |b| b.lt(bits.like(1), bits));
            b.set(square, b.mul(factor, factor));
            b.set(rest, b.shr(bits, bits.like(1)));
        });
        b.get(result)
    }

    /// The scalars of a value, and the floats among them as values, which may be half floats.
    fn leaves(&mut self, value: Value) -> Lowered<Vec<(Val, Option<Value>)>> {
        match self.plain(value)? {
            Value::Scalar(scalar) => Ok(vec![(scalar, scalar.ty.is_float().then_some(Value::Scalar(scalar)))]),
            half if let Some(&Value::Scalar(bits)) = half.field(HALF_BITS) => Ok(vec![(bits, Some(half))]),
            whole @ Value::Aggregate(Kind::Array | Kind::Tuple | Kind::Struct(_), _) => {
                Ok(whole.parts().map(|part| self.leaves(part.clone())).collect::<Lowered<Vec<_>>>()?.concat())
            }
            other => {
                let scalars = self.flatten(other)?;
                self.leaves(Value::scalars(&scalars))
            }
        }
    }

    fn has_nan(&mut self, value: &Value) -> Lowered<Val> {
        let floats = self.leaves(value.clone())?.into_iter().filter_map(|(_, float)| float);
        let are_numbers = floats.map(|float| self.equal(float.clone(), float)).collect::<Lowered<Vec<_>>>()?;
        Ok(self.b.not(self.b.all(are_numbers)))
    }

    /// The scalars of a value, with the bits of each float: none for either zero, and all for a NaN.
    fn canonical(&mut self, value: Value) -> Lowered<Vec<Val>> {
        let b = self.b;
        let leaves = self.leaves(value)?;
        let canonical = |(scalar, float): (Val, Option<Value>)| {
            let Some(float) = float else { return Ok(scalar) };
            let bits = b.bitcast(scalar, scalar.ty.unsigned());
            let unless_nan = b.select(b.is(b.shl(bits, bits.like(1)), 0), bits.like(0), bits);
            Ok(b.select(self.equal(float.clone(), float)?, unless_nan, Val::bits(bits.ty, bits.ty.mask())))
        };
        leaves.into_iter().map(canonical).collect()
    }

    fn word_of(&mut self, ty: &Type, element: Value, number: Value) -> Lowered {
        let b = self.b;
        let number = self.scalar(number)?;
        let mut word = Val::bits(Scalar::U64, 0);
        for ((offset, _), scalar) in ty.scalars().into_iter().flatten().zip(self.canonical(element)?) {
            let placed = b.shl(b.to_word(scalar), Val::size(offset % 8 * 8));
            word = b.or(word, b.select(b.eq(number, Val::size(offset / 8)), placed, word.like(0)));
        }
        Ok(Value::Scalar(word))
    }

    fn of_words(&mut self, ty: &Type, word: &Value) -> Lowered {
        let b = self.b;
        let mut scalars = Vec::new();
        for (offset, scalar) in ty.scalars().into_iter().flatten() {
            let word = self.apply(word, &[Value::Scalar(Val::size(offset / 8))])?;
            let bits = b.shr(self.scalar(word)?, Val::size(offset % 8 * 8));
            scalars.push(if scalar == Scalar::Bool {
                b.is(b.and(bits, bits.like(1)), 1)
            } else {
                b.of_word(bits, scalar)
            });
        }
        Ok(Value::assemble(ty, &scalars))
    }

    fn overloaded(&mut self, intrinsic: Intrinsic, fact: &Fact, mut arguments: Vec<Value>) -> Lowered {
        let overload = self.overload_in(fact).expect("the intrinsic names its types");
        let method = match intrinsic {
            Intrinsic::Overloaded(Method::From) => return self.convert(&overload, arguments.remove(0)),
            Intrinsic::Overloaded(Method::IntoIter) => return self.iterator(&overload, arguments.remove(0)),
            Intrinsic::Overloaded(method) | Intrinsic::IsOverloaded(method) => method,
            Intrinsic::Zero => return self.zero_of(overload.subject, overload.right),
            _ => return self.default_of(overload.subject),
        };
        match (intrinsic, self.find(method, overload.subject, overload.right)) {
            (Intrinsic::IsOverloaded(_), found) => Ok(Value::Scalar(if found.is_some() { Val::TRUE } else { Val::FALSE })),
            (_, Some(describe)) => self.invoke(describe(), arguments),
            (_, None) if method == Method::Call => self.refuse(
                "Rust calls a function without `#[granum::device]` here; put that on it, or on its `impl` and its trait",
            ),
            (_, None) => self.refuse_unmarked(overload.subject, &format!("{method:?}")),
        }
    }

    fn presence(&mut self, optional: Value) -> Lowered {
        let (place, reference) = self.follow(Place::Value(optional));
        let is_result = place.layout().is_some_and(|layout| layout.1.contains(&"Ok"));
        let (is_present, fields) = self.variant(&place, if is_result { "Ok" } else { "Some" })?;
        let payload = self.part(&fields, Val::size(0));
        let value = match reference {
            Some(mutability) => self.lend(payload, mutability),
            None => self.read(&payload)?,
        };
        Ok(Value::tuple([Value::Scalar(is_present), value]))
    }

    fn count_while(&mut self, count: Val, body: &Value) -> Lowered {
        self.breakable(|l, exit| {
            l.count(count, &mut |l, position| {
                let goes_on = l.apply(body, &[Value::Scalar(position)])?;
                let goes_on = l.scalar(goes_on)?;
                l.branch(goes_on, &mut |l, goes_on| {
                    if goes_on { Ok(Value::unit()) } else { l.leave(exit, Value::Scalar(Val::FALSE)) }
                })
            })?;
            Ok(Value::Scalar(Val::TRUE))
        })
    }

    fn flattened(&mut self, rows: &Place) -> Lowered {
        let Some(count) = self.length_of(rows)?.constant() else {
            return self.refuse("`as_flattened` needs a slice whose length is a constant; write `iter().flatten()`");
        };
        let mut items = Vec::new();
        for position in 0..count as usize {
            let row = self.item(rows, Val::size(position))?;
            items.extend(self.read(&row)?.parts().cloned());
        }
        Ok(Value::array(items).lent())
    }

    fn on_sequence(&mut self, intrinsic: Intrinsic, sequence: Value, arguments: &[Value]) -> Lowered {
        let (sequence, mutability) = self.follow(Place::Value(sequence));
        let part = match (intrinsic, arguments) {
            (Intrinsic::Item, [position]) => {
                let position = self.scalar(position.clone())?;
                self.item(&sequence, position)?
            }
            (Intrinsic::Moved, [position]) => {
                let position = self.scalar(position.clone())?;
                let item = self.item(&sequence, position)?;
                return self.read(&item);
            }
            (Intrinsic::Part, [start, len]) => {
                let start = self.scalar(start.clone())?;
                let len = self.scalar(len.clone())?;
                self.window(&sequence, start, len)?
            }
            (_, selectors) => {
                let len = self.length_of(&sequence)?;
                let [selector] = selectors else { return Ok(Value::Scalar(len)) };
                let selector = self.plain(selector.clone())?;
                let span = self.span(&selector, len)?;
                return Ok(Value::Scalar(if let Intrinsic::Start = intrinsic { span.start } else { span.is_within }));
            }
        };
        Ok(self.lend(part, mutability.unwrap_or(Mutability::Shared)))
    }
}
