//! The user's own `impl`s of std's traits, and traits with the names of std's.

use super::observed;
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::item::{BINARY, DEVICE};
use crate::fuzz::generate::types::{Ty, U32};

impl Generator {
    /// An `impl` of `PartialEq` that does not compare the parts, reached directly or through another type's.
    pub(super) fn odd_equality(&mut self) -> String {
        let is_same = self.one_in(3);
        let own = match is_same || self.one_in(3) {
            true => self.own_type("Clone, Copy"),
            false => self.enumeration("Clone, Copy, PartialEq", false),
        };
        let other = match self.random.u8(..5) {
            _ if is_same => own.clone(),
            0 => self.enumeration("Clone, Copy, PartialEq", false),
            1 => Ty::Bool,
            _ => Ty::number(&mut self.random),
        };
        let (left, right) = if self.one_in(3) { (other, own) } else { (own, other) };
        let mut members = String::new();
        for name in &["eq", "ne"][..if self.one_in(5) { 2 } else { 1 }] {
            let body = self.distinct_body(&["self", "other"], &Ty::Bool);
            members += &format!("fn {name}(&self, other: &{right}) -> bool {body}\n");
        }
        let mark = self.pick(&["", DEVICE]);
        let name = self.trait_name("std::cmp", "PartialEq", &["Equal", "Add"]);
        self.add_item(&format!("{mark}impl {name}<{right}> for {left} {{ {members} }}"));

        let mut forms = vec!["x # y", "x # y", "x # y", "&x # &y", "[x, x] # [y, y]", "x.eq(&y)"];
        if is_same {
            forms.extend(["Some(x) # Some(y)", "(x, 1) # (y, 1)", "(x..y) # (y..y)"]);
        }
        let comparison = self.pick(&forms).replace('#', self.pick(&["==", "!="]));
        self.operands(&left, &right) + &observed(&comparison)
    }

    /// An operator that is unmarked or renamed, or that stands beside a trait or a method of its name.
    pub(super) fn odd_operator(&mut self) -> String {
        let own = self.own_type("Clone, Copy");
        let other = if self.random.bool() { own.clone() } else { Ty::number(&mut self.random) };
        let (left, right) = if self.one_in(4) { (other, own) } else { (own, other) };
        let (real, symbol) = self.pick(&BINARY);
        let method = real.to_lowercase();
        let function = |g: &mut Generator| {
            format!("fn {method}(self, other: {right}) -> u32 {}", g.distinct_body(&["self", "other"], &U32))
        };
        let mut forms = vec![format!("x {symbol} y"), format!("x {symbol} y")];
        let name = match self.random.u8(..4) {
            0 | 1 => {
                let [output, defined] = self.pick(&[["", ""], ["type Output;", "type Output = u32;"]]);
                let mark = self.mark();
                let rival = function(self);
                self.add_item(&format!(
                    "{mark}trait {real}<R> {{ {output} fn {method}(self, other: R) -> u32; }}\n\
                     {mark}impl {real}<{right}> for {left} {{ {defined} {rival} }}"
                ));
                forms.extend([format!("x.{method}(y)"), format!("{real}::{method}(x, y)")]);
                format!("std::ops::{real}")
            }
            2 if matches!(left, Ty::Own(_)) => {
                let mark = self.mark();
                let rival = function(self);
                self.add_item(&format!("{mark}impl {left} {{ {rival} }}"));
                forms.push(format!("x.{method}(y)"));
                format!("std::ops::{real}")
            }
            _ => {
                let name = self.trait_name("std::ops", real, &["Plus", "Add", "Sub", "Mul", "PartialEq"]);
                forms.push(format!("{name}::{method}(x, y)"));
                name
            }
        };
        let mark = self.mark();
        let function = function(self);
        self.add_item(&format!("{mark}impl {name}<{right}> for {left} {{ type Output = u32; {function} }}"));
        self.operands(&left, &right) + &observed(&self.pick(&forms))
    }

    /// The path of a trait, or one of these names, under which it is then imported.
    fn trait_name(&mut self, module: &str, real: &str, names: &[&str]) -> String {
        if self.one_in(2) {
            return format!("{module}::{real}");
        }
        let name = self.pick(names);
        self.add_item(&format!("use {module}::{real} as {name};"));
        name.into()
    }

    /// An `impl` that Rust calls where the code does not name it, as `into` calls `From`.
    pub(super) fn own_std_impl(&mut self) -> String {
        let (text, forms) = self.pick(STD_IMPLS);
        let own = self.own_type("Clone, Copy");
        let mark = if self.one_in(8) { DEVICE } else { "" };
        let mut text = format!("{mark}{text}").replace("Own", &own.to_string());
        for (hole, ty) in [("$own", &own), ("$u32", &U32)] {
            text = text.replace(hole, &self.distinct_body(&["input"], ty));
        }
        self.add_item(&text);
        let form = self.pick(forms).replace("Own", &own.to_string());
        self.operands(&own, &own) + &observed(&form)
    }
}

/// An `impl` for the type `Own`, and expressions that reach it. `$own` and `$u32` stand for values of those types that
/// depend on `input`.
const STD_IMPLS: &[(&str, &[&str])] = &[
    (
        "impl From<Own> for u32 { fn from(input: Own) -> u32 $u32 }",
        &["u32::from(x)", "{ let number: u32 = x.into(); number }", "<u32 as From<Own>>::from(x)"],
    ),
    (
        "impl From<u32> for Own { fn from(input: u32) -> Own $own }",
        &["Own::from(a as u32)", "{ let own: Own = (a as u32).into(); own }"],
    ),
    ("impl Into<u32> for Own { fn into(self) -> u32 { let input = self; $u32 } }", &["Into::<u32>::into(x)"]),
    (
        "impl Ord for Own {
            fn cmp(&self, other: &Own) -> std::cmp::Ordering { other.digest().cmp(&self.digest()) }
        }
        impl PartialOrd for Own {
            fn partial_cmp(&self, other: &Own) -> Option<std::cmp::Ordering> { Some(self.cmp(other)) }
        }
        impl PartialEq for Own { fn eq(&self, other: &Own) -> bool { self.digest() == other.digest() } }
        impl Eq for Own {}",
        &["x < y", "x.max(y)", "std::cmp::min(x, y)", "(x..y).is_empty()", "(x..=y).contains(&x)"],
    ),
    (
        "impl std::iter::Sum<u32> for Own {
            fn sum<I: Iterator<Item = u32>>(all: I) -> Own { let input = all.count(); $own }
        }",
        &["[a as u32, 2].into_iter().sum::<Own>()", "(0..a as u32 % 4).sum::<Own>()"],
    ),
    (
        "impl std::iter::Sum<Own> for u32 {
            fn sum<I: Iterator<Item = Own>>(all: I) -> u32 { let input = all.count(); $u32 }
        }",
        &["[x, y].into_iter().sum::<u32>()"],
    ),
    (
        "impl IntoIterator for Own { type Item = u32; type IntoIter = std::ops::Range<u32>;
        fn into_iter(self) -> Self::IntoIter { let input = self; 1..($u32) % 5 } }",
        &["{ let mut n = 0; for k in x { n += k; } n }", "(0..3u32).zip(x).fold(0, |n, (_, k)| n + k)"],
    ),
    (
        "impl std::ops::Index<Own> for [u32; 2] { type Output = u32;
        fn index(&self, at: Own) -> &u32 { if at.digest() & 1 == 0 { &7 } else { &9 } } }",
        &["[a as u32, 2][x]"],
    ),
    ("impl std::ops::Not for Own { type Output = u32; fn not(self) -> u32 { let input = self; $u32 } }", &["!x"]),
];
