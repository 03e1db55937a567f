//! Long chains of operators, methods and `else if`, and long matches, as programs that write programs make them.

use super::Generator;
use super::item::DEVICE;
use super::place::Access;
use super::types::{Ty, U32};

#[rustfmt::skip]
const INTEGER_METHODS: &[&str] = &[
    ".wrapping_add(#)", ".wrapping_mul(# | 1)", ".wrapping_sub(#)", ".rotate_left(3)", ".swap_bytes()",
    ".wrapping_neg()",
];
const FLOAT_METHODS: &[&str] = &[".mul_add(0.75, #)", ".mul_add(-0.5, #)", ".abs()", ".to_radians()", ".to_degrees()"];

impl Generator {
    /// Statements that declare the result of one chain.
    pub(super) fn chain(&mut self) -> String {
        let ty = Ty::number(&mut self.random);
        let longest = self.pick(&[12, 80, 80, 150, 320]);
        let links = self.random.usize(longest / 2..longest);
        let (result, value) = match self.random.u8(..10) {
            0 => (ty.clone(), self.operators(&ty, links)),
            1 => (ty.clone(), self.methods(&ty, links / 2)),
            2 => (Ty::Bool, self.conditions(links)),
            3 => (ty.clone(), self.else_ifs(&ty, links)),
            4 => (ty.clone(), self.literals(&ty, links)),
            5 => (Ty::Point, self.points(links / 2)),
            6 => (ty.clone(), self.adaptors(&ty, links.min(45))),
            7 => (ty.clone(), self.updates(&ty, links / 2)),
            8 => (ty.clone(), self.jumps(&ty, links)),
            _ => (ty.clone(), self.long_match(&ty, links)),
        };
        let mut text = format!("let word = mix(hash, i as u64); let key = (word >> 20) as u32 % {links};\n");
        for name in ["left", "right", "mut changing"] {
            text += &format!("let {name} = {};\n", self.made_from("word", &ty));
        }
        self.declare("changing", ty, Access::Read);
        self.declare("steps", U32, Access::Read);
        self.declare("chained", result.clone(), Access::Read);
        text + &format!("let mut steps = 0u32;\nlet chained: {result} = {value};\n")
    }

    /// A short operand. A few change a variable, so that the order of evaluation shows.
    fn term(&mut self, ty: &Ty) -> String {
        match self.random.u8(..20) {
            0 => "({ changing += right; changing })".into(),
            1..4 => "changing".into(),
            4..8 => self.random.u8(1..100).to_string() + if matches!(ty, Ty::Float(_)) { ".3" } else { "" },
            _ => self.pick(&["left", "right"]).into(),
        }
    }

    /// A short condition that seldom holds.
    fn test(&mut self, links: usize) -> String {
        let key = if self.one_in(10) { "({ steps += 1; key })" } else { "key" };
        format!("{key} == {}", self.random.usize(..links))
    }

    fn operators(&mut self, ty: &Ty, links: usize) -> String {
        let operators: &[&str] = match ty {
            _ if self.one_in(3) => &["+"],
            Ty::Float(_) => &["+", "+", "-", "-", "*", "/"],
            _ => &["+", "+", "-", "-", "*", "^"],
        };
        let links: String = (0..links).map(|_| format!(" {} {}", self.pick(operators), self.term(ty))).collect();
        format!("left{links}")
    }

    fn methods(&mut self, ty: &Ty, links: usize) -> String {
        let methods = if matches!(ty, Ty::Float(_)) { FLOAT_METHODS } else { INTEGER_METHODS };
        let links: String = (0..links).map(|_| self.pick(methods).replace('#', &self.term(ty))).collect();
        format!("left{links}")
    }

    /// Only the context gives these a type.
    fn literals(&mut self, ty: &Ty, links: usize) -> String {
        let fraction = if matches!(ty, Ty::Float(_)) { ".1" } else { "" };
        let link = |_| format!(" {} {}{fraction}", self.pick(&["+", "+", "-", "*"]), self.random.u8(1..100));
        let chain = format!("1{fraction}{}", (0..links).map(link).collect::<String>());
        self.pick(&["#", "# + left", "(#) as $"]).replace('#', &chain).replace('$', &ty.to_string())
    }

    /// Operators that are calls.
    fn points(&mut self, links: usize) -> String {
        let link = |_| self.pick(&[" + w.item.at", " + -w.p[i].at", " + Point(key as i16, 0.1)"]);
        format!("w.item.at{}", (0..links).map(link).collect::<String>())
    }

    /// The iterator borrows a temporary array until the chain ends.
    fn adaptors(&mut self, ty: &Ty, links: usize) -> String {
        let link = |_| self.pick(&[".map(|x| x + right)", ".map(|x| left - x)", ".rev()"]);
        format!("[left, right].iter().copied(){}.sum::<{ty}>()", (0..links).map(link).collect::<String>())
    }

    /// Each method passes on its borrow of the variable.
    fn updates(&mut self, ty: &Ty, links: usize) -> String {
        self.add_item(&format!(
            "{DEVICE}trait Update {{ fn update(&mut self, by: {ty}) -> &mut Self; }}
            {DEVICE}impl Update for {ty} {{
                fn update(&mut self, by: {ty}) -> &mut Self {{ *self = by - *self; self }}
            }}"
        ));
        let link = |_| self.pick(&[".update(left)", ".update(right)"]);
        format!("*changing{}", (0..links).map(link).collect::<String>())
    }

    /// A chain of `else if` without a value, whose branches leave a loop.
    fn jumps(&mut self, ty: &Ty, links: usize) -> String {
        let link = |_| {
            let condition = match self.one_in(8) {
                true => format!("let Some(less) = key.checked_sub(turn) && less == {}", self.random.usize(..links)),
                false => self.test(links),
            };
            let jump = self.pick(&["", "", "break", "continue"]);
            format!("if {condition} {{ let term: {ty} = {}; total += term; {jump} }}\n", self.term(ty))
        };
        let chain = (0..links).map(link).collect::<Vec<_>>().join("else ");
        format!("{{ let mut total = left; for turn in 0..3u32 {{ {chain} total += right; }} total }}")
    }

    fn conditions(&mut self, links: usize) -> String {
        let link = |_| match self.random.u8(..4) {
            0 => format!(" && !({})", self.test(links)),
            _ => format!(" || {}", self.test(links)),
        };
        format!("key == 0{}", (0..links).map(link).collect::<String>())
    }

    fn else_ifs(&mut self, ty: &Ty, links: usize) -> String {
        let link = |_| match self.random.u8(..10) {
            0 => format!("if let {} = key {{ {} }} else\n", self.random.usize(..links), self.term(ty)),
            _ => format!("if {} {{ {} }} else\n", self.test(links), self.term(ty)),
        };
        (0..links).map(link).collect::<String>() + "{ left }"
    }

    fn long_match(&mut self, ty: &Ty, links: usize) -> String {
        let arm = |_| {
            let key = self.random.usize(..links);
            let pattern = match self.random.u8(..12) {
                0 => format!("{key}..={}", key + 2),
                1 => format!("{key} | {}", self.random.usize(..links)),
                2 => format!("{key}.. if {}", self.test(links)),
                _ => key.to_string(),
            };
            format!("{pattern} => {},\n", self.term(ty))
        };
        format!("match key {{\n{}_ => left }}", (0..links).map(arm).collect::<String>())
    }
}
