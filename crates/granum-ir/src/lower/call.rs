//! Calls of functions, methods and closures.

use super::value::{Mutability, Place, Value};
use super::{Frame, Lowered, Lowerer, MAX_CALL_DEPTH};
use crate::ir::{Location, Val};
use crate::source::tree::{Expr, FactId, Function, Line, Pat, Target, Var};
use crate::source::{Def, Fact, Family, Implementation, Kind, Receiver};
use std::rc::Rc;

#[derive(Clone)]
pub(super) struct Closure {
    function: &'static Function,
    /// It has only the variables that the closure uses, and does not own.
    pub frame: Frame,
    /// The mutable variables that it owns. They follow it in an aggregate, which is where they change.
    owned: Rc<[Var]>,
}

impl Closure {
    pub fn has_code_of(&self, other: &Closure) -> bool {
        std::ptr::eq(self.function, other.function) && self.owned == other.owned
    }
}

pub(super) struct LoopBody {
    pub pattern: &'static Pat,
    pub body: &'static Expr,
    pub target: Target,
    /// The position in `exits` of the loop's `break`.
    pub exit: usize,
    pub frame: Frame,
}

impl Lowerer<'_> {
    pub(super) fn call(&mut self, line: Line, fact: FactId, arguments: &[Expr], is_method: bool) -> Lowered {
        let Fact::Callee(describe) = self.frame.facts[fact] else { unreachable!("the macro recorded a callee") };
        let def = describe();
        let mut values = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            let is_receiver = is_method && position == 0;
            values.push(if is_receiver { self.receiver(argument, def.receiver)? } else { self.value(argument)? });
        }
        self.go_to(line);
        self.invoke(def, values)
    }

    fn receiver(&mut self, expr: &Expr, receiver: Receiver) -> Lowered {
        let place = match receiver {
            Receiver::Mutable => self.mutable_place(expr)?,
            Receiver::Exhausted if expr.is_place() => self.mutable_place(expr)?,
            _ => self.place(expr, Mutability::Shared)?,
        };
        let (place, reference) = self.follow(place);
        match receiver {
            Receiver::Value => self.read(&place),
            Receiver::Exhausted if !expr.is_place() && reference.is_none() => self.read(&place),
            Receiver::Shared if reference.is_some() => Ok(place.reference(Mutability::Shared)),
            Receiver::Shared => self.borrow(place),
            Receiver::Mutable | Receiver::Exhausted => self.borrow_mut(place),
        }
    }

    pub(super) fn invoke(&mut self, def: Def, arguments: Vec<Value>) -> Lowered {
        for fact in &def.facts {
            match fact {
                Fact::Evidence(entries) => self.lookup.add(*entries),
                Fact::Type(ty) | Fact::Constant(ty, _) => self.meet(ty),
                _ => {}
            }
        }
        let frame = |facts: Vec<Fact>, file, user_checks, checks_overflow| Frame {
            facts: facts.into(),
            file,
            user_checks,
            checks_overflow,
            has_own_lines: false,
            variables: Vec::new(),
            targets: Vec::new(),
            loan: None,
        };
        match def.body {
            Implementation::Source { tree, file, checks_overflow, tracks_caller } => {
                let frame = frame(def.facts, Some(file), checks_overflow, checks_overflow);
                self.inline(tree, Frame { has_own_lines: !tracks_caller, ..frame }, &arguments)
            }
            Implementation::Library { tree, inherits_checks } => {
                let user_checks = self.frame.user_checks;
                self.inline(tree, frame(def.facts, None, user_checks, inherits_checks && user_checks), &arguments)
            }
            Implementation::Intrinsic(intrinsic) => self.intrinsic(intrinsic, &def.facts, arguments),
            Implementation::Builtin(family, name) => match family {
                Family::View => {
                    self.each(arguments[0].clone(), &mut |l, view| l.view_method(name, view, &arguments[1..]))
                }
                Family::Soa => self.soa_method(name, &def.facts, &arguments),
                Family::Team => self.team_method(name, &def.facts, &arguments),
                Family::Nested => self.nested_method(name, &def.facts, &arguments),
            },
            Implementation::Refused(reason) => self.refuse(reason),
        }
    }

    pub(super) fn closure(&mut self, function: &'static Function, used: &[Var], moves: bool) -> Lowered {
        let mut frame = Frame {
            variables: Vec::new(),
            targets: Vec::new(),
            facts: self.frame.facts.clone(),
            loan: None,
            has_own_lines: self.frame.file.is_some(),
            ..self.frame
        };
        let mut owned = Vec::new();
        let mut state = Vec::new();
        for &var in used {
            match self.frame.variables.get(var).cloned().flatten() {
                Some(place @ Place::Local(..)) if moves => {
                    owned.push(var);
                    state.push(self.read(&place)?);
                }
                place => frame.define(var, place),
            }
        }
        frame.loan = self.loan(&frame);
        let closure = Value::Closure(Rc::new(Closure { function, frame, owned: owned.into() }));
        if state.is_empty() {
            return Ok(closure);
        }
        Ok(Value::Aggregate(Kind::Closure, [closure].into_iter().chain(state).map(|part| ("", part)).collect()))
    }

    /// Calls a closure that the code names. One that is not in a mutable variable is called once, or changes nothing.
    pub(super) fn call_closure(&mut self, closure: Place, arguments: &[Value]) -> Lowered {
        self.each_place(closure, &mut |l, closure| {
            let closure = match closure {
                Place::Value(owner @ Value::Aggregate(..)) => l.variable(owner)?,
                other => other,
            };
            l.apply(&closure.reference(Mutability::Unique), arguments)
        })
    }

    pub(super) fn apply(&mut self, closure: &Value, arguments: &[Value]) -> Lowered {
        self.each_place(Place::Value(closure.clone()), &mut |l, place| {
            let code = if place.layout().is_some() { l.part(&place, Val::size(0)) } else { place.clone() };
            l.each_place(code, &mut |l, code| match code {
                Place::Value(Value::Closure(closure)) => {
                    let mut frame = closure.frame.clone();
                    for (position, &var) in (1..).zip(closure.owned.iter()) {
                        frame.define(var, Some(l.part(&place, Val::size(position))));
                    }
                    l.on_loan(closure.frame.loan.as_ref(), |l| l.inline(closure.function, frame, arguments))
                }
                Place::Value(Value::LoopBody(body)) => l.within(body.frame.clone(), l.at.line, |l| {
                    l.bind(body.pattern, Place::Value(arguments[0].clone()))?;
                    l.iteration(body.target, body.exit, body.body).map(|_| Value::Scalar(Val::TRUE))
                }),
                _ => {
                    l.refuse("only a closure written in device code can be called here; wrap a function in `|x| f(x)`")
                }
            })
        })
    }

    fn inline(&mut self, function: &Function, frame: Frame, arguments: &[Value]) -> Lowered {
        if self.depth == MAX_CALL_DEPTH {
            return self.refuse(format!(
                "calls nest over {MAX_CALL_DEPTH} deep; device code cannot be recursive, so use a loop"
            ));
        }
        let level = usize::from(frame.file.is_some());
        self.depth += level;
        let result = self.within(frame, function.line, |l| {
            for (pattern, value) in function.parameters.iter().zip(arguments) {
                l.bind(pattern, Place::Value(value.clone()))?;
            }
            l.labelled(function.target, &function.body)
        });
        self.depth -= level;
        result
    }

    /// Lowers code of another frame, which begins at `line`.
    fn within(&mut self, frame: Frame, line: Line, lower: impl FnOnce(&mut Self) -> Lowered) -> Lowered {
        let at = self.at;
        self.move_to(frame.file.filter(|_| frame.has_own_lines).map_or(at, |file| Location { file, line }));
        let caller = std::mem::replace(&mut self.frame, frame);
        let borrows = self.element_borrows;
        let result = lower(self);
        (self.frame, self.element_borrows) = (caller, borrows);
        self.move_to(at);
        result
    }
}
