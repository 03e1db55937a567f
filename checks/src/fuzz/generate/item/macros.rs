//! Marked `macro_rules!`.

use super::{DEVICE, Hole};
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::types::{Ty, U64};

/// The rules of the macro `own`, and a call that gives a `u64`. Its holes are integers of one type.
const MACROS: [(&str, &str); 7] = [
    // An argument keeps its precedence, and runs as often as it is named.
    ("($x:expr, $y:expr) => { ($x * $y - $x) as u64 }", "own!(# + 1, # ^ 5)"),
    ("($x:expr) => { $x as u64 + 2 }", "(own!(#) * 3)"),
    ("() => { 1u64 }; ($first:expr $(, $rest:expr)*) => { $first.onto(own!($($rest),*)) }", "own!(#, #, #)"),
    ("($($x:expr);+) => {{ let mut running = 0u64; $(running = $x.onto(running);)+ running }}", "own![#; #]"),
    ("($x:expr) => {{ let salt = 7u64; $x.onto(salt) }}", "({ let outer = #; own!(outer) })"),
    ("($name:ident = $x:expr) => { let given = $x; let $name = given.onto(3); }", "({ own!(named = #); named })"),
    (
        "($x:expr, $pattern:pat => $body:block, $ty:ty) => { match $x as $ty { $pattern => $body, _ => 9u64 } }",
        "(own!(#, small @ 0..=99 => { small as u64 }, u8))",
    ),
];

impl Generator {
    pub(super) fn marked_macro(&mut self) {
        let name = self.fresh("rules");
        let (rules, call) = self.pick(&MACROS);
        let named = |text: &str| text.replace("own!", &format!("{name}!"));
        self.add_item(&format!("{DEVICE}macro_rules! {name} {{ {} }}", named(rules)));
        let holes = vec![Hole::Value(Ty::integer(&mut self.random)); call.matches('#').count()];
        self.offer(named(call), &holes, &U64);
    }
}
