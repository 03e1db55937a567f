//! Expressions, as values and as places.

use super::value::{Place, Value};
use super::{Lowered, Lowerer, MAX_LOCAL_BYTES, MAX_MESSAGE_WORDS, MAX_STATEMENTS, Stop};
use crate::ir::{Effect, Location, Message, Val};
use crate::source::tree::{Expr, FactId, Line, Stream, Var};
use crate::source::{Fact, Kind, Type};
use std::rc::Rc;

impl Expr {
    pub(super) fn is_place(&self) -> bool {
        match self {
            Expr::Var(_) | Expr::Capture(_) | Expr::Deref(_) | Expr::Index(..) => true,
            Expr::Field(base, _) => base.is_place(),
            _ => false,
        }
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
            Expr::Var(_) | Expr::Capture(_) | Expr::Field(..) | Expr::Index(..) | Expr::Deref(_) => {
                let place = self.place(expr)?;
                self.read(&place)
            }
            Expr::Const(fact) => Ok(self.constant(fact)),
            Expr::Borrow(operand) => {
                let place = self.place(operand)?;
                self.borrow(place)
            }
            Expr::BorrowMut(operand) => {
                let place = self.mutable_place(operand)?;
                self.borrow_mut(place)
            }
            Expr::Unary(line, operator, fact, operand) => self.operation(line, operator, fact, &[operand]),
            Expr::Binary(line, operator, fact, left, right) => self.operation(line, operator, fact, &[left, right]),
            Expr::And(left, right) => self.short_circuit(true, left, right),
            Expr::Or(left, right) => self.short_circuit(false, left, right),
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
                let closure = self.value(closure)?;
                let arguments = self.values(arguments)?;
                self.go_to(line);
                self.apply(&closure, &arguments)
            }
            Expr::Closure(function, moved) => {
                let mut frame = self.frame.clone();
                for &var in moved {
                    if let Some(place) = &mut frame.variables[var] {
                        *place = Place::Value(self.read(place)?);
                    }
                }
                Ok(Value::Closure(Rc::new((function, frame))))
            }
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
            Expr::For(line, target, pattern, over, body) => self.for_loop(line, target, pattern, over, body),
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

    pub(super) fn place(&mut self, expr: &Expr) -> Lowered<Place> {
        match *expr {
            // Only code that never runs can name a variable that has no value yet.
            Expr::Var(var) => self.frame.variables.get(var).cloned().flatten().ok_or(Stop::Diverged),
            Expr::Capture(position) => {
                let captures = self.place(&Expr::Var(0))?;
                let rest = (0..position).try_fold(captures, |pair, _| self.field(pair, "1"))?;
                self.field(rest, "0")
            }
            Expr::Field(base, name) => {
                let base = self.place(base)?;
                self.field(base, name)
            }
            Expr::Index(line, base, index) => {
                let base = self.place(base)?;
                let index = self.value(index)?;
                self.go_to(line);
                self.index(base, index)
            }
            Expr::Deref(reference) => Ok(self.place(reference)?.target()),
            _ => self.value(expr).map(Place::Value),
        }
    }

    /// A place, or a new variable for a temporary.
    pub(super) fn mutable_place(&mut self, expr: &Expr) -> Lowered<Place> {
        match self.place(expr)? {
            Place::Value(temporary) if !expr.is_place() => self.variable(temporary),
            place => Ok(place),
        }
    }

    pub(super) fn define(&mut self, var: Var, place: Option<Place>) {
        let variables = &mut self.frame.variables;
        variables.resize(variables.len().max(var + 1), None);
        variables[var] = place;
    }

    pub(super) fn go_to(&mut self, line: Line) {
        self.move_to(Location { line, ..self.at });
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
            // A constant can hold a view only in a variant that it is not.
            _ => {
                words.nth(leaf.words() - 1);
                Value::Undefined
            }
        })
    }

    fn assign(&mut self, line: Line, target: &Expr, value: &Expr) -> Lowered {
        let value = self.value(value)?;
        if let Expr::Var(var) = *target
            && self.frame.variables[var].is_none()
        {
            self.frame.variables[var] = Some(self.variable(value)?);
        } else {
            let place = self.mutable_place(target)?;
            self.go_to(line);
            self.write(&place, value)?;
        }
        Ok(Value::unit())
    }

    fn cast(&mut self, fact: FactId, operand: &Expr) -> Lowered {
        let value = self.value(operand)?;
        let facts = self.frame.facts.clone();
        match (&facts[fact], &value) {
            (Fact::Type(Type::Scalar(ty)), Value::Scalar(scalar)) => Ok(Value::Scalar(self.b.cast(*scalar, *ty))),
            // For an enum the fact holds the result for each variant.
            (Fact::Constant(..), value) if let Some(tag) = value.field("") => {
                let tag = self.scalar(tag.clone())?;
                Ok(self.pick(tag, &self.constant(fact).parts().collect::<Vec<_>>()))
            }
            _ => self.refuse("only numbers, `bool` and enums without fields can be cast in device code"),
        }
    }

    fn repeat(&mut self, item: &Expr, len: FactId) -> Lowered {
        let item = self.value(item)?;
        let len = self.constant(len);
        let len = self.scalar(len)?.constant().unwrap_or_default() as usize;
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
        if *kind != Kind::Enum {
            return Ok(fill(&blank));
        }
        let position = 1 + self.variant_position(members.iter().map(|member| member.name), name)?;
        let parts = members.iter().zip(blank.parts()).enumerate().map(|(k, (member, part))| match k {
            0 => (member.name, Value::Scalar(Val::u32(position - 1))),
            _ => (member.name, if k == position { fill(part) } else { part.clone() }),
        });
        Ok(Value::Aggregate(Kind::Enum, parts.collect()))
    }

    /// Prints to a stream, or panics.
    fn message(&mut self, line: Line, stream: Option<Stream>, fact: FactId, arguments: &[Expr]) -> Lowered {
        let arguments = Value::tuple(self.values(arguments)?);
        self.go_to(line);
        let words = self.flatten(arguments)?;
        let formatter = match self.frame.facts[fact] {
            Fact::Format(formatter) => formatter,
            Fact::Refusal(reason) => return self.refuse(reason),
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
