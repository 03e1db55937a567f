//! `impl`s of the operators and of `PartialEq`.

use super::{DEVICE, Hole, ITEM_FUEL};
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::place::Access;
use crate::fuzz::generate::types::Ty;

/// The trait and the symbol. The method is the trait in lower case.
#[rustfmt::skip]
pub(in crate::fuzz::generate) const BINARY: [(&str, &str); 10] = [
    ("Add", "+"), ("Sub", "-"), ("Mul", "*"), ("Div", "/"), ("Rem", "%"), ("BitAnd", "&"), ("BitOr", "|"),
    ("BitXor", "^"), ("Shl", "<<"), ("Shr", ">>"),
];

impl Generator {
    pub(super) fn operator(&mut self) {
        let own = self.pick(&self.types.clone());
        let other = match self.random.u8(..3) {
            0 => self.pick(&self.types.clone()),
            _ => Ty::number(&mut self.random),
        };
        match (self.random.u8(..7), self.one_in(4)) {
            (0 | 1, false) => self.binary_operator(&own, &other),
            (0 | 1, true) => self.binary_operator(&other, &own),
            (2, _) => self.assigning_operator(&own, &other),
            (3, _) => self.unary_operator(&own),
            (_, false) => self.equality(&own, &other),
            (_, true) => self.equality(&other, &own),
        }
    }

    /// Adds an `impl` and returns `true`, unless one with this head is there already.
    pub(super) fn add_impl(&mut self, head: &str, members: &str) -> bool {
        let head = format!("{DEVICE}impl {head} {{");
        let is_new = !self.items.contains(&head);
        if is_new {
            self.add_item(&format!("{head}\n{members}\n}}"));
        }
        is_new
    }

    fn binary_operator(&mut self, left: &Ty, right: &Ty) {
        let (name, symbol) = self.pick(&BINARY);
        let result = self.any_type();
        let opening = self.salted_word(&["self", "other"]);
        let variables = [("self", left, Access::Read), ("other", right, Access::Read)];
        let body = self.item_body(&opening, &variables, &result, ITEM_FUEL);
        let borrow = self.pick(&["", "", "&"]);
        let method = name.to_lowercase();
        let members = format!(
            "type Output = {result};\nfn {method}(self, other: {borrow}{right}) -> Self::Output \
             {{ let other: {right} = {}other; {body} }}",
            borrow.replace('&', "*")
        );
        if self.add_impl(&format!("std::ops::{name}<{borrow}{right}> for {left}"), &members) {
            let holes = [Hole::Value(left.clone()), Hole::Value(right.clone())];
            self.offer(format!("(# {symbol} {borrow}#)"), &holes, &result);
        }
    }

    fn assigning_operator(&mut self, left: &Ty, right: &Ty) {
        let (name, symbol) = self.pick(&BINARY);
        let members = format!(
            "fn {}_assign(&mut self, other: {right}) {{ {} *self = {}; }}",
            name.to_lowercase(),
            self.salted_word(&["self", "other"]),
            self.made_from("word", left)
        );
        if self.add_impl(&format!("std::ops::{name}Assign<{right}> for {left}"), &members) {
            let holes = [Hole::Borrowed(left.clone(), Access::Write), Hole::Value(right.clone())];
            self.offer(format!("({{ # {symbol}= #; true }})"), &holes, &Ty::Bool);
        }
    }

    fn unary_operator(&mut self, own: &Ty) {
        let (name, symbol) = self.pick(&[("Neg", "-"), ("Not", "!")]);
        let result = self.any_type();
        let opening = self.salted_word(&["self"]);
        let body = self.item_body(&opening, &[("self", own, Access::Read)], &result, ITEM_FUEL);
        let members = format!("type Output = {result};\nfn {}(self) -> {result} {body}", name.to_lowercase());
        if self.add_impl(&format!("std::ops::{name} for {own}"), &members) {
            // In `-{ x }` rustc takes the result to have the type of the block.
            self.offer(format!("({{ let operand = #; {symbol}operand }})"), &[Hole::Value(own.clone())], &result);
        }
    }

    fn equality(&mut self, left: &Ty, right: &Ty) {
        let opening = self.salted_word(&["self", "other"]);
        let members = format!("fn eq(&self, other: &{right}) -> bool {{ {opening} word & 64 == 0 }}");
        if self.add_impl(&format!("PartialEq<{right}> for {left}"), &members) {
            let holes = [Hole::Borrowed(left.clone(), Access::Read), Hole::Value(right.clone())];
            let template = format!("(# {} #)", self.pick(&["==", "!="]));
            self.offer(template, &holes, &Ty::Bool);
        }
    }
}
