//! Expressions, as values and as places.

use super::value::{Mutability, Place, Value};
use super::{Lowered, Lowerer, MAX_LOCAL_BYTES, MAX_MESSAGE_WORDS, MAX_STATEMENTS};
use crate::ir::{Effect, Location, Message, Val};
use crate::source::tree::{Expr, FactId, Line, Stream};
use crate::source::{Fact, Kind, Type};

impl Expr {
    pub(super) fn is_place(&self) -> bool {
        matches!(self, Expr::Var(_) | Expr::Capture(_) | Expr::Deref(..) | Expr::Index(..) | Expr::Field(..))
    }
}

impl Lowerer<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Lowered {
        if self.b.statements() - self.overflow_statements > MAX_STATEMENTS {
            return self.refuse(format!(
                "it has over {MAX_STATEMENTS} operations after inlining; use loops in place of repeated calls, and \
                 borrow large arrays instead of copying them"
            ));
        }
        match *expr {
            Expr::Var(_) | Expr::Capture(_) | Expr::Field(..) | Expr::Index(..) | Expr::Deref(..) => {
                let place = self.place(expr, Mutability::Shared)?;
                self.read(&place)
            }
            Expr::Const(fact) => Ok(self.constant(fact)),
            Expr::Borrow(operand) => {
                let place = self.place(operand, Mutability::Shared)?;
                self.borrow(place)
            }
            Expr::BorrowMut(operand) => {
                let place = self.mutable_place(operand)?;
                self.borrow_mut(place)
            }
            Expr::Unary(line, operator, fact, operand) => self.operation(line, operator, fact, &[operand]),
            Expr::Binary(line, operator, fact, left, right) => self.operation(line, operator, fact, &[left, right]),
            Expr::And(left, right) => self.logical(true, left, right),
            Expr::Or(left, right) => self.logical(false, left, right),
            Expr::Assign(line, target, value) => self.assign(line, target, value),
            Expr::Update(line, operator, fact, target, value) => self.update(line, operator, fact, target, value),
            Expr::Cast(fact, operand) => self.cast(fact, operand),
            Expr::Tuple(items) => Ok(Value::tuple(self.values(items)?)),
            Expr::Array(items) => Ok(Value::array(self.values(items)?)),
            Expr::Repeat(item, len) => self.repeat(item, len),
            Expr::Construct(fact, name, fields, base) => self.construct(fact, name, fields, base),
            Expr::Range(start, end, inclusive) => {
                let start = start.map(|start| self.value(start)).transpose()?;
                Ok(Value::range(start, end.map(|end| self.value(end)).transpose()?, inclusive))
            }
            Expr::Call(line, fact, arguments) => self.call(line, fact, arguments, false),
            Expr::Method(line, fact, arguments) => self.call(line, fact, arguments, true),
            Expr::Apply(line, closure, arguments) => {
                let closure = self.place(closure, Mutability::Shared)?;
                let arguments = self.values(arguments)?;
                self.go_to(line);
                self.call_closure(closure, &arguments)
            }
            Expr::Closure(function, used, moves) => self.closure(function, used, moves),
            Expr::Block(statements, value) => self.block(statements, value),
            Expr::Labelled(target, body) => self.labelled(target, body),
            Expr::Is(pattern, scrutinee) => {
                let place = self.scrutinee(scrutinee)?;
                self.bind(pattern, place).map(Value::Scalar)
            }
            Expr::If(condition, then, otherwise) => {
                let condition = self.condition(condition)?;
                self.branch(condition, &mut |l, holds| l.value(if holds { then } else { otherwise }))
            }
            Expr::Match(scrutinee, arms) => {
                let place = self.scrutinee(scrutinee)?;
                self.arms(&place, arms)
            }
            Expr::Loop(target, body) => self.endless_loop(target, body),
            Expr::For(line, fact, target, pattern, over, body) => {
                self.for_loop((line, fact, target), pattern, over, body)
            }
            Expr::Break(target, value) => {
                let value = self.value(value)?;
                self.leave(self.exits_of(target).0, value)
            }
            Expr::Continue(target) => self.leave(self.exits_of(target).1, Value::unit()),
            Expr::Print(line, stream, fact, arguments) => self.message(line, Some(stream), fact, arguments),
            Expr::Panic(line, fact, arguments) => self.message(line, None, fact, arguments),
        }
    }

    pub(super) fn values(&mut self, exprs: &[Expr]) -> Lowered<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Lowered<Val> {
        let value = self.value(expr)?;
        self.scalar(value)
    }

    /// `mutability` chooses between a user's `Index` and `IndexMut`.
    pub(super) fn place(&mut self, expr: &Expr, mutability: Mutability) -> Lowered<Place> {
        match *expr {
            // Only code that never runs can name a variable that has not been declared.
            Expr::Var(var) => self.frame.variables.get(var).cloned().flatten().map_or_else(|| self.unreachable(), Ok),
            Expr::Capture(position) => {
                let captures = self.place(&Expr::Var(0), mutability)?;
                let rest = (0..position).try_fold(captures, |pair, _| self.field(pair, "1"))?;
                self.field(rest, "0")
            }
            Expr::Field(base, name) => {
                let base = self.base(base, mutability)?;
                self.field(base, name)
            }
            Expr::Index(line, fact, reach, base, index) => {
                let base = self.base(base, mutability)?;
                let index = self.value(index)?;
                self.go_to(line);
                match self.overload(fact) {
                    Some(overload) => self.index_by(&overload, base, index, mutability),
                    None => self.index(base, index, reach),
                }
            }
            Expr::Deref(fact, reference) => {
                let place = self.place(reference, mutability)?;
                let depth = fact.map_or(Ok(0), |fact| self.number(fact))?;
                Ok(self.dereference(place, depth))
            }
            _ => self.value(expr).map(Place::Value),
        }
    }

    fn base(&mut self, expr: &Expr, mutability: Mutability) -> Lowered<Place> {
        if mutability == Mutability::Unique { self.mutable_place(expr) } else { self.place(expr, mutability) }
    }

    /// A place, or a new variable for a temporary.
    pub(super) fn mutable_place(&mut self, expr: &Expr) -> Lowered<Place> {
        match self.place(expr, Mutability::Unique)? {
            Place::Value(temporary) if !expr.is_place() => self.variable(temporary),
            place => Ok(place),
        }
    }

    pub(super) fn go_to(&mut self, line: Line) {
        if self.frame.has_own_lines {
            self.move_to(Location { line, ..self.at });
        }
    }

    pub(super) fn move_to(&mut self, location: Location) {
        self.at = location;
        self.b.go_to(location);
    }

    pub(super) fn constant(&self, fact: FactId) -> Value {
        let Fact::Constant(ty, words) = &self.frame.facts[fact] else { unreachable!("the macro recorded a constant") };
        let mut words = words.iter();
        Value::build(ty, &mut |leaf| match *leaf {
            Type::Scalar(ty) => Value::Scalar(Val::bits(ty, words.next().copied().unwrap_or_default())),
            // A constant can hold a view only in a variant that it is not, and its slices have become arrays.
            _ => {
                words.nth(leaf.words() - 1);
                Value::Undefined
            }
        })
    }

    fn number(&mut self, fact: FactId) -> Lowered<usize> {
        Ok(self.scalar(self.constant(fact))?.constant().unwrap_or_default() as usize)
    }

    fn assign(&mut self, line: Line, target: &Expr, value: &Expr) -> Lowered {
        let value = self.value(value)?;
        let place = self.mutable_place(target)?;
        self.go_to(line);
        self.renew(&place, value).map(|()| Value::unit())
    }

    /// `left && right` if `is_and`, else `left || right`.
    fn logical(&mut self, is_and: bool, left: &Expr, right: &Expr) -> Lowered {
        let left = self.condition(left)?;
        self.short_circuit(is_and, left, &mut |l| l.condition(right)).map(Value::Scalar)
    }

    fn cast(&mut self, fact: FactId, operand: &Expr) -> Lowered {
        let value = self.value(operand)?;
        let value = self.plain(value)?;
        let facts = self.frame.facts.clone();
        match (&facts[fact], &value) {
            (Fact::Type(Type::Scalar(ty)), Value::Scalar(scalar)) => Ok(Value::Scalar(self.b.cast(*scalar, *ty))),
            // For an enum the fact holds the result for each variant.
            (Fact::Constant(..), value) if let Some(tag) = value.field("") => {
                let tag = self.scalar(tag.clone())?;
                Ok(self.pick(tag, &self.constant(fact).parts().collect::<Vec<_>>()))
            }
            (_, Value::Undefined) => self.unreachable(),
            _ => self.refuse("only numbers, `bool` and enums without fields can be cast in device code"),
        }
    }

    fn repeat(&mut self, item: &Expr, len: FactId) -> Lowered {
        let item = self.value(item)?;
        let len = self.number(len)?;
        match len.saturating_mul(item.bytes().max(1)) {
            bytes @ ..=MAX_LOCAL_BYTES => self.copy_bytes(bytes).map(|()| Value::array(vec![item; len])),
            bytes => {
                self.refuse(format!("an array of {bytes} bytes exceeds the limit of {MAX_LOCAL_BYTES}; use scratch"))
            }
        }
    }

    fn construct(&mut self, fact: FactId, name: &str, fields: &[(&str, Expr)], base: Option<&Expr>) -> Lowered {
        let given: Vec<_> = fields.iter().map(|(name, expr)| Ok((*name, self.value(expr)?))).collect::<Lowered<_>>()?;
        let base = base.map(|base| self.value(base)).transpose()?;
        let Fact::Type(ty @ Type::Record(kind, members)) = &self.frame.facts[fact] else {
            return self.refuse("this type cannot be built in device code");
        };
        let fill = |blank: &Value| {
            let Value::Aggregate(kind, fields) = blank else { unreachable!("a record is an aggregate") };
            let field = |(name, old): &(&'static str, Value)| {
                (*name, given.iter().find(|field| field.0 == *name).map_or(old, |field| &field.1).clone())
            };
            Value::Aggregate(*kind, fields.iter().map(field).collect())
        };
        let blank = base.unwrap_or_else(|| Value::zeroed(ty));
        if !matches!(kind, Kind::Enum(_)) {
            return Ok(fill(&blank));
        }
        let position = 1 + self.variant_position(members.iter().map(|member| member.name), name)?;
        let parts = members.iter().zip(blank.parts()).enumerate().map(|(k, (member, part))| match k {
            0 => (member.name, Value::Scalar(Val::u32(position - 1))),
            _ => (member.name, if k == position { fill(part) } else { part.clone() }),
        });
        Ok(Value::Aggregate(*kind, parts.collect()))
    }

    /// Prints to a stream, or panics.
    fn message(&mut self, line: Line, stream: Option<Stream>, fact: FactId, arguments: &[Expr]) -> Lowered {
        let arguments = Value::tuple(self.values(arguments)?);
        self.go_to(line);
        let facts = self.frame.facts.clone();
        let (formatter, words) = match &facts[fact] {
            Fact::Format(formatter, types) => (*formatter, self.flatten_as(types, arguments)?),
            Fact::Refusal(reason) => return self.refuse(*reason),
            _ => unreachable!("the macro recorded a format"),
        };
        if words.len() > MAX_MESSAGE_WORDS {
            let count = words.len();
            return self
                .refuse(format!("a message of {count} numbers exceeds the limit of {MAX_MESSAGE_WORDS}; split it"));
        }
        match stream {
            Some(stream) => {
                self.admit_effect("print")?;
                let site = self.site(Message::Print(stream, formatter), words.len());
                self.b.effect(Effect::Print { site, words });
            }
            None => self.check(Val::FALSE, Message::Panic(formatter), &words)?,
        }
        Ok(Value::unit())
    }
}
