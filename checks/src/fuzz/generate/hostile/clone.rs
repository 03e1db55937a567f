//! A `Copy` type whose `clone` is not a copy.

use super::observed;
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::item::{DEVICE, DEVICE_TYPE};

/// An item, if one is needed, and an expression that may reach `clone`.
#[rustfmt::skip]
const FORMS: &[(&str, &str)] = &[
    ("", "x.clone()"),
    ("", "x.clone()"),
    ("", "(&x).clone()"),
    ("", "Own::clone(&x)"),
    ("", "Some(x).clone()"),
    ("", "(x, 1u8).clone()"),
    ("", "[x, y].clone()"),
    ("", "(x..y).clone().start"),
    ("", "[x; 2]"),
    ("", "[x, y].iter().copied().fold(y, |_, item| item)"),
    ("fn duplicate<T: Copy>(value: &T) -> T { value.clone() }", "duplicate(&x)"),
    ("#[derive(Clone, Copy)] struct Outer(Own);", "Outer(x).clone().0"),
    ("#[derive(Clone, Copy)] struct Outer<T>(T);", "Outer(x).clone().0"),
    ("#[derive(Clone)] struct Outer(Own); impl Copy for Outer {}", "Outer(x).clone().0"),
];

impl Generator {
    pub(super) fn own_clone(&mut self) -> String {
        let (item, form) = self.pick(FORMS);
        let own = if !item.contains("Clone") && self.one_in(4) {
            // This looks derived.
            self.add_item("use std::fmt::Debug as Clone;");
            self.enumeration("self::Clone, Copy", false)
        } else {
            self.own_type("Copy")
        };
        let mark = if self.one_in(8) { DEVICE } else { "" };
        let body = self.distinct_body(&["self"], &own);
        self.add_item(&format!("{mark}impl std::clone::Clone for {own} {{ fn clone(&self) -> {own} {body} }}"));
        if !item.is_empty() {
            let mark = if item.starts_with("fn") { DEVICE } else { DEVICE_TYPE };
            self.add_item(&format!("{mark}{}", item.replace("Own", &own.to_string())));
        }
        self.operands(&own, &own) + &observed(&form.replace("Own", &own.to_string()))
    }
}
