//! Free functions, inherent methods, and traits with their `impl`s.

use super::{DEVICE, Hole};
use crate::fuzz::generate::place::Access;
use crate::fuzz::generate::types::{I64, Ty, U8};
use crate::fuzz::generate::{FUEL, Generator};
use crate::fuzz::marked::ROWS;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::fuzz::generate) enum Receiver {
    Value,
    Shared,
    Mutable,
}

impl Receiver {
    pub const ALL: [Receiver; 3] = [Receiver::Value, Receiver::Shared, Receiver::Mutable];

    /// What stands before `self`, a type or an argument.
    pub fn borrow(self) -> &'static str {
        match self {
            Receiver::Value => "",
            Receiver::Shared => "&",
            Receiver::Mutable => "&mut ",
        }
    }

    /// The value of `self` in a body.
    fn place(self) -> &'static str {
        if self == Receiver::Value { "self" } else { "(*self)" }
    }

    fn access(self) -> Access {
        if self == Receiver::Mutable { Access::Write } else { Access::Read }
    }
}

/// It takes `self` and `argument`.
struct Method {
    name: String,
    receiver: Receiver,
    argument: Ty,
    result: Ty,
}

impl Method {
    fn signature(&self) -> String {
        format!("fn {}({}self, argument: {}) -> {}", self.name, self.receiver.borrow(), self.argument, self.result)
    }
}

impl Generator {
    /// It takes a value, a mutable reference and a view.
    pub(super) fn free_function(&mut self) {
        let name = self.fresh("function");
        let [value, lent, result] = [(); 3].map(|()| self.any_type());
        let body = self.scoped(|g| {
            g.declare_view("view", "view[#]", I64, ROWS, Access::Read);
            let opening = g.salted_word(&["value", "lent"]);
            g.item_body(&opening, &[("value", &value, Access::Write), ("(*lent)", &lent, Access::Write)], &result, FUEL)
        });
        let parameters = format!("mut value: {value}, lent: &mut {lent}, view: &View<i64, 1>");
        let path = self.add_somewhere(&name, &format!("{DEVICE}pub fn {name}({parameters}) -> {result} {body}"));
        let holes = [Hole::Value(value), Hole::Borrowed(lent, Access::Write), Hole::View];
        self.offer(format!("{path}(#, &mut #, #)"), &holes, &result);
    }

    pub(super) fn inherent_methods(&mut self) {
        let own = self.pick(&self.types.clone());
        // The attribute goes on the `impl`, or on each method.
        let (outer, inner) = self.pick(&[(DEVICE, ""), (DEVICE, ""), ("", DEVICE)]);
        let mut members = String::new();
        for _ in 0..self.random.u8(1..3) {
            let method = self.method();
            if self.one_in(4) {
                let Method { name, argument, .. } = method;
                let opening = self.salted_word(&["argument"]);
                let body = self.item_body(&opening, &[("argument", &argument, Access::Read)], &own, super::ITEM_FUEL);
                members += &format!("{inner}pub fn {name}(argument: {argument}) -> Self {body}\n");
                self.offer(format!("{own}::{name}(#)"), &[Hole::Value(argument)], &own);
            } else {
                members +=
                    &format!("{inner}pub {} {}\n", method.signature(), self.method_body(&method, Some(&own), ""));
                self.offer_method(&method, &own, &[own.to_string()]);
            }
        }
        self.add_item(&format!("{outer}impl {own} {{\n{members}}}"));
    }

    /// A trait with a constant, a required method, and a default one that uses both.
    pub(super) fn device_trait(&mut self) {
        let name = self.fresh("Trait");
        let [required, default] = [(); 2].map(|()| self.method());
        let constant = Ty::number(&mut self.random);
        let call = format!(
            "let mut copy = {}; let inner = copy.{}({}); let word = inner.onto(copy.onto(Self::SCALE.onto(word)));",
            default.receiver.place(),
            required.name,
            self.made_from("word", &required.argument)
        );
        let members = format!(
            "const SCALE: {constant};\n{};\n{} {}",
            required.signature(),
            default.signature(),
            self.method_body(&default, None, &call)
        );
        let path = self.add_somewhere(&name, &format!("{DEVICE}pub trait {name}: Digest {{\n{members}\n}}"));
        // A call with a dot needs the trait in scope.
        self.add_item(&format!("use {path} as _;"));

        let implementors = self.implementors(&path);
        for Implementor { head, ty, is_generic, opening } in &implementors {
            let own = (!is_generic).then_some(ty);
            let opening =
                opening.replace('#', &format!("{}({})", required.name, self.made_from("word", &required.argument)));
            let mut members = format!("const SCALE: {constant} = {};\n", self.constant_value(&constant));
            members += &format!("{} {}\n", required.signature(), self.method_body(&required, own, &opening));
            if self.one_in(3) {
                members += &format!("{} {}\n", default.signature(), self.method_body(&default, own, ""));
            }
            self.add_item(&format!("{DEVICE}{head} {{\n{members}}}"));
        }
        for Implementor { ty, .. } in &implementors {
            let method = if self.one_in(3) { &required } else { &default };
            if self.one_in(4) {
                self.offer_through_bound(method, ty, &path);
            } else {
                self.offer_method(method, ty, &[path.clone(), format!("<{ty}>"), format!("<{ty} as {path}>")]);
            }
        }
    }

    fn implementors(&mut self, path: &str) -> Vec<Implementor> {
        let generic = |head, ty, opening| Implementor { head, ty, is_generic: true, opening };
        if self.one_in(5) {
            return vec![generic(format!("impl<T: Digest> {path} for T"), self.any_type(), "")];
        }
        let ty = if self.random.bool() { self.pick(&self.types.clone()) } else { Ty::any(&mut self.random, 0) };
        let second = match self.random.u8(..4) {
            0 => generic(
                format!("impl<T: Digest, const K: usize> {path} for [T; K]"),
                Ty::Array(Ty::number(&mut self.random).into(), self.random.usize(1..4)),
                "let word = K.onto(word);",
            ),
            1 => generic(format!("impl<T: Digest> {path} for Option<T>"), Ty::Option(ty.clone().into()), ""),
            2 => generic(
                format!("impl<T> {path} for (T, u8) where T: {path}"),
                Ty::Pair(ty.clone().into(), U8.into()),
                "let mut part = self.0; let word = part.#.onto(word);",
            ),
            _ => Implementor { head: format!("impl {path} for Item"), ty: Ty::Item, is_generic: false, opening: "" },
        };
        vec![Implementor { head: format!("impl {path} for {ty}"), ty, is_generic: false, opening: "" }, second]
    }

    fn method(&mut self) -> Method {
        let receiver = self.pick(&Receiver::ALL);
        Method { name: self.fresh("method"), receiver, argument: self.any_type(), result: self.any_type() }
    }

    /// `own` is the type of `self`, unless that is generic. `more` may use and replace `word`.
    fn method_body(&mut self, method: &Method, own: Option<&Ty>, more: &str) -> String {
        let place = method.receiver.place();
        let mut opening = self.salted_word(&[place, "argument"]) + more;
        let mut variables = vec![("argument", &method.argument, Access::Read)];
        if let Some(own) = own {
            variables.push((place, own, method.receiver.access()));
            if method.receiver == Receiver::Mutable {
                opening += &format!(" *self = {};", self.made_from("word", own));
            }
        }
        self.item_body(&opening, &variables, &method.result, super::ITEM_FUEL)
    }

    /// A call with a dot, or through one of these paths.
    fn offer_method(&mut self, method: &Method, ty: &Ty, paths: &[String]) {
        let Method { name, receiver, argument, result } = method;
        let template = match self.random.u8(..6) {
            0 | 1 => format!("{}::{name}({}#, #)", self.pick(paths), receiver.borrow()),
            2 if *receiver == Receiver::Mutable => format!("(&mut #).{name}(#)"),
            2 => format!("(&#).{name}(#)"),
            _ => format!("#.{name}(#)"),
        };
        self.offer(template, &[Hole::Borrowed(ty.clone(), receiver.access()), Hole::Value(argument.clone())], result);
    }

    /// A call of a generic function that calls the method.
    fn offer_through_bound(&mut self, method: &Method, ty: &Ty, bound: &str) {
        let Method { name, argument, result, .. } = method;
        let function = self.fresh("generic");
        let head = match self.random.bool() {
            true => format!("{function}<T: {bound}>(mut own: T"),
            false => format!("{function}(mut own: impl {bound}"),
        };
        let text = format!("{DEVICE}pub fn {head}, argument: {argument}) -> {result} {{ own.{name}(argument) }}");
        let path = self.add_somewhere(&function, &text);
        self.offer(format!("{path}(#, #)"), &[Hole::Value(ty.clone()), Hole::Value(argument.clone())], result);
    }
}

/// An `impl` of a trait.
struct Implementor {
    head: String,
    /// A type that it covers.
    ty: Ty,
    is_generic: bool,
    /// Statements for the required method, in which `#` is a call of that method without its receiver.
    opening: &'static str,
}
