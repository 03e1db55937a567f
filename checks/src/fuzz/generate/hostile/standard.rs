//! Methods and functions that hide those of std's traits, and iterators that override the methods which `std` provides.

use super::observed;
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::item::{DEVICE, DEVICE_TYPE};
use crate::fuzz::generate::types::U32;

/// A rival of a method that `Own` derives, and expressions that reach one of the two. `$own` and `$u32` stand for
/// values of those types that depend on `word`.
#[rustfmt::skip]
const OF_DERIVED: &[(&str, &[&str])] = &[
    (
        "fn clone(&self) -> Own { $own }",
        &["x.clone()", "Own::clone(&x)", "Clone::clone(&x)", "[x].iter().cloned().last()"],
    ),
    ("fn clone(self) -> Own { $own }", &["x.clone()", "(&x).clone()", "Some(x).clone()"]),
    (
        "fn max(self, _: Own) -> Own { $own }",
        &["x.max(y)", "Ord::max(x, y)", "[x, y].into_iter().reduce(Own::max)", "[x, y].into_iter().max()"],
    ),
    ("fn min(&self, _: Own) -> Own { $own }", &["x.min(y)", "std::cmp::min(x, y)"]),
    (
        "fn cmp(self, _: &Own) -> std::cmp::Ordering { ($u32).cmp(&(1 << 31)) }",
        &["x.cmp(&y) as i8", "(&x).cmp(&y) as i8", "x < y", "{ let mut list = [x, y]; list.sort(); list }"],
    ),
    (
        "fn cmp(&self, _: &Own) -> std::cmp::Ordering { ($u32).cmp(&(1 << 31)) }",
        &["x.cmp(&y) as i8", "[x, y].into_iter().min_by(Own::cmp)"],
    ),
    ("fn eq(self, _: &Own) -> bool { $u32 % 2 == 0 }", &["x.eq(&y)", "x == y", "[x].contains(&y)"]),
    ("fn lt(self, _: &Own) -> bool { $u32 % 2 == 0 }", &["x.lt(&y)", "x < y", "greater(x, y)"]),
    (
        "fn default() -> Own { $own }",
        &["Own::default()", "<Own as Default>::default()", "None::<Own>.unwrap_or_default()",
          "None::<Own>.unwrap_or_else(Own::default)", "{ std::mem::take(&mut x); x }"],
    ),
    ("fn from(_: Own) -> Own { $own }", &["Own::from(x)", "[x].map(Own::from)", "{ let own: Own = x.into(); own }"]),
    ("fn into(self) -> Own { $own }", &["{ let own: Own = x.into(); own }", "Into::<Own>::into(x)"]),
];

/// A method of `Iterator` that does something else, and what may reach it from an iterator `x` of `u32`s.
#[rustfmt::skip]
const OF_ITERATORS: &[(&str, &[&str])] = &[
    (
        "fn count(self) -> usize { $u32 as usize }",
        &["x.count()", "Iterator::count(x)", "x.by_ref().count()", "x.enumerate().count()", "x.chain(0..2).count()"],
    ),
    ("fn last(self) -> Option<u32> { Some($u32) }", &["x.last()", "x.fuse().last()", "x.map(|item| item + 1).last()"]),
    ("fn max(self) -> Option<u32> { Some($u32) }", &["x.max()", "x.take(2).max()"]),
    (
        "fn nth(&mut self, _: usize) -> Option<u32> { Some($u32) }",
        &["x.nth(1)", "x.skip(1).next()", "x.step_by(2).take(2).last()", "x.by_ref().nth(1)"],
    ),
    (
        "fn sum<S: std::iter::Sum<u32>>(self) -> S { [$u32].into_iter().sum() }",
        &["x.sum::<u32>()", "x.filter(|_| true).sum::<u32>()"],
    ),
    (
        "fn fold<B, F: FnMut(B, u32) -> B>(self, first: B, mut step: F) -> B { step(first, $u32) }",
        &["x.fold(1, |total, item| total ^ item)", "x.sum::<u32>()", "x.last()",
          "{ let mut total = 0; for item in x { total ^= item; } total }"],
    ),
    (
        "fn size_hint(&self) -> (usize, Option<usize>) { (1, Some(1)) }",
        &["x.size_hint()", "x.count()", "x.zip(0..9u8).last()", "x.take(3).last()"],
    ),
];

/// A method that a trait of the user's has for every type, and expressions that may reach it.
#[rustfmt::skip]
const OF_ALL: &[(&str, &[&str])] = &[
    ("fn sum(self) -> u32", &["[a, b].sum()", "Rival::sum(0..a % 4)"]),
    ("fn clone(self) -> u32", &["a.clone()", "(a, b).clone()"]),
    ("fn cmp(self, _: &u64) -> u32", &["a.cmp(&b)"]),
    ("fn total_cmp(self, _: &f64) -> u32", &["(a as f64).total_cmp(&1.0)"]),
    ("fn next(self) -> u32", &["(0..a % 4).next()", "{ let mut total = b; for k in 0..a % 4 { total ^= k; } total }"]),
    ("fn position(self, _: fn(u64) -> bool) -> u32", &["(0..a % 4).position(|k| k == 1)"]),
    ("fn contains(self, _: &u64) -> u32", &["[a, b].contains(&a)", "(&[a, b][..1]).contains(&a)"]),
    ("fn reverse(self) -> u32", &["{ let mut list = [a, b]; list.reverse(); list }"]),
    ("fn sort(&self) -> u32", &["{ let mut list = [a, b]; list.sort(); list }"]),
    ("fn first(self) -> u32", &["[a, b].first()"]),
    ("fn take(self) -> u32", &["{ let mut held = Some(a); held.take(); held }"]),
    ("fn branch(self) -> u32", &["{ let step = |x: u64| x.checked_sub(b)?.checked_sub(1); step(a) }"]),
];

impl Generator {
    pub(super) fn rival_of_derived(&mut self) -> String {
        let derives = "Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord";
        let own = self.own_type(derives);
        let (method, forms) = self.pick(OF_DERIVED);
        let method = self.with_random_word(method).replace("$own", &self.made_from("word", &own));
        // For these, `std` has a method at the same step, which makes a second trait an error.
        let is_ambiguous = ["&self", "max", "default", "from", "into"].iter().any(|part| method.contains(part));
        let item = self.rival_item("Own", &method, !is_ambiguous);
        self.add_item(&item.replace("Own", &own.to_string()));
        let form = self.pick(forms).replace("Own", &own.to_string());
        self.operands(&own, &own) + &observed(&form)
    }

    pub(super) fn odd_iterator(&mut self) -> String {
        let (method, forms) = self.pick(OF_ITERATORS);
        let method = self.with_random_word(method);
        let mark = self.pick(&[DEVICE, DEVICE, DEVICE, ""]);
        let is_override = self.random.bool();
        self.add_item(&format!(
            "{DEVICE_TYPE}struct Own(u32);\n{mark}impl Iterator for Own {{ type Item = u32;
            fn next(&mut self) -> Option<u32> {{ self.0 = self.0.checked_sub(1)?; Some(self.0) }}\n{} }}",
            if is_override { &method } else { "" }
        ));
        if !is_override {
            let item = self.rival_item("Own", &method, false);
            self.add_item(&item);
        }
        "let mut x = Own(a as u32 % 5);\n".to_owned() + &observed(self.pick(forms))
    }

    pub(super) fn blanket_rival(&mut self) -> String {
        let (signature, forms) = self.pick(OF_ALL);
        let mark = self.mark();
        let result = self.random.u32(..);
        self.add_item(&format!(
            "{mark}trait Rival: Sized {{ {signature} {{ {result} }} }}\n{mark}impl<T> Rival for T {{}}"
        ));
        observed(self.pick(forms))
    }

    /// Declares `word` in the body of a method, and fills its `$u32`.
    fn with_random_word(&mut self, method: &str) -> String {
        let opening = format!("{{ let word = {}u64;", self.random.u64(..));
        method.replacen('{', &opening, 1).replace("$u32", &self.made_from("word", &U32))
    }

    /// An inherent `impl` with this method, or a trait and its `impl`.
    fn rival_item(&mut self, ty: &str, method: &str, may_be_trait: bool) -> String {
        let mark = self.mark();
        if !may_be_trait || self.random.bool() {
            return format!("{mark}impl {ty} {{ {method} }}");
        }
        format!("{mark}trait Rival: Sized {{ {method} }}\n{mark}impl Rival for {ty} {{}}")
    }
}
