//! Calls of functions, methods and closures.

use super::value::{Place, Value};
use super::{Frame, Lowered, Lowerer, MAX_CALL_DEPTH};
use crate::ir::Location;
use crate::source::tree::{Expr, FactId, Function, Line};
use crate::source::{Def, Fact, Family, Implementation, Receiver};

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
        let place = if receiver == Receiver::Mutable { self.mutable_place(expr) } else { self.place(expr) }?.target();
        match receiver {
            Receiver::Value => self.read(&place),
            Receiver::Shared => self.borrow(place),
            Receiver::Mutable => self.borrow_mut(place),
        }
    }

    pub(super) fn invoke(&mut self, def: Def, arguments: Vec<Value>) -> Lowered {
        match def.body {
            Implementation::Source { tree, file, checks_overflow } => {
                let facts = def.facts.into();
                let frame = Frame { facts, file, checks_overflow, variables: Vec::new(), targets: Vec::new() };
                self.inline(tree, frame, &arguments)
            }
            Implementation::Builtin(family, name) => match family {
                Family::Number => self.number_method(name, &def.facts, arguments),
                Family::Library => self.library_function(name, &def.facts, &arguments),
                Family::Iterator => self.iterator_method(name, &def.facts, &arguments),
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

    pub(super) fn apply(&mut self, closure: &Value, arguments: &[Value]) -> Lowered {
        self.each(closure.clone(), &mut |l, closure| match closure {
            Value::Closure(closure) => l.inline(closure.0, closure.1.clone(), arguments),
            _ => l.refuse("only a closure written in device code can be called here; wrap a function in `|x| f(x)`"),
        })
    }

    fn inline(&mut self, function: &Function, frame: Frame, arguments: &[Value]) -> Lowered {
        if self.depth == MAX_CALL_DEPTH {
            return self.refuse(format!(
                "calls nest over {MAX_CALL_DEPTH} deep; device code cannot be recursive, so use a loop"
            ));
        }
        let at = self.at;
        self.move_to(Location { file: frame.file, line: function.line });
        let caller = std::mem::replace(&mut self.frame, frame);
        let borrows = self.element_borrows;
        self.depth += 1;
        let mut parameters = function.parameters.iter().zip(arguments);
        let bound =
            parameters.try_for_each(|(pattern, value)| self.bind(pattern, Place::Value(value.clone())).map(drop));
        let result = bound.and_then(|()| self.labelled(function.target, &function.body));
        self.depth -= 1;
        (self.frame, self.element_borrows) = (caller, borrows);
        self.move_to(at);
        result
    }
}
