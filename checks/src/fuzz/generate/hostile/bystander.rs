//! Items that the kernel never names, but that the output of a macro might take for its own.

use super::observed;
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::item::DEVICE;

/// Each with the number of its arguments.
#[rustfmt::skip]
const METHODS: [(&str, usize); 14] = [
    ("result", 0), ("get", 0), ("get", 1), ("call", 0), ("argument", 3), ("flatten", 0), ("into_iter", 0), ("next", 0),
    ("clone", 0), ("into", 0), ("len", 0), ("index", 1), ("eq", 1), ("to_string", 0),
];

#[rustfmt::skip]
const ITEMS: [&str; 14] = [
    "struct Expr;", "struct Pat;", "struct Caller;", "struct Option;", "struct Vec;", "trait Sized {}", "trait Copy {}",
    "trait FnOnce {}", "trait IntoIterator {}", "const None: u8 = 0;", "fn Some<T>(_: T) {}", "fn drop<T>(_: T) {}",
    "mod core {}", "mod std {}",
];

/// Between them they have the forms of syntax that the macros rewrite.
const FORMS: [&str; 7] = [
    "{ let mut total = b; for k in 0..a % 4 { total = mix(total, k); } total }",
    "{ let mut list = [a, b, 3]; list[a as usize % 3] += 1; for item in &mut list { *item ^= b; } list }",
    "{ let (mut x, mut y) = (a, b); (x, y) = (y, x + 1); (x, y) }",
    "{ let step = |x: u64| x.checked_sub(b)?.checked_sub(1); step(a) }",
    "{ assert_ne!(a % 4, 1, \"one {}\", b); a }",
    "(matches!(a % 8, 1 | 3..=5), (a == b, LIMIT))",
    "w.a[a as usize % ROWS] + w.item.weight() as i64",
];

impl Generator {
    pub(super) fn bystanders(&mut self) -> String {
        for (name, count) in self.random.choose_multiple(METHODS, 2) {
            let rival = self.fresh("Rival");
            let parameters = ", _: impl ::std::marker::Sized".repeat(count);
            // A method that takes `self` by value comes before every one that takes a reference.
            self.add_item(&format!(
                "trait {rival}: ::std::marker::Sized {{ fn {name}<R>(self{parameters}) -> R {{ ::std::panic!() }} }}\n\
                 impl<T> {rival} for T {{}}"
            ));
        }
        let item = self.pick(&ITEMS);
        self.add_item(item);
        self.add_item(&format!("{DEVICE}fn same(word: u64) -> u64 {{ word }}"));
        observed("same(a)") + &observed(self.pick(&FORMS))
    }
}
