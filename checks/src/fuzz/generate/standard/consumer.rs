//! What takes the items of an iterator: a method, a loop, or several steps in turn.

use super::iterator::Pipeline;
use crate::fuzz::generate::place::Access;
use crate::fuzz::generate::types::{Ty, U64};
use crate::fuzz::generate::{Exit, Generator};

// The methods in these tables take the iterator by value.

#[rustfmt::skip]
const WHOLE: &[&str] = &[
    "fold(bits, |total, item| item.onto(total))", "count()", "last()",
    "reduce(|first, second| if first.onto(second.digest()) % 2 == 0 { first } else { second })",
    "min_by_key(@k)", "max_by_key(@k)", "min_by(|first, second| (first.digest() % 3).cmp(&(second.digest() % 3)))",
    "max_by(|first, second| (first.digest() % 3).cmp(&(second.digest() % 3)))", "is_sorted_by_key(@k)",
    "map(Digest::digest).fold(bits, mix)", "map(Digest::digest).sum::<u64>()",
];

const WHOLE_FROM_BACK: &[&str] = &["rfold(bits, |total, item| item.onto(total))"];
const OF_NUMBERS: &[&str] = &["sum::<$T>()", "product::<$T>()", "reduce(std::ops::Sub::sub)", "lt([$t, $t])"];
const OF_INTEGERS: &[&str] = &["fold($t, $T::wrapping_sub)", "reduce($T::max)", "try_fold($t, $T::checked_add)"];
const OF_ORDERED: &[&str] = &["min()", "max()", "is_sorted()", "eq([$t])", "cmp([$t, $t]).is_le()", "min_by(Ord::cmp)"];

// Those in these leave the rest of it.

#[rustfmt::skip]
const STEPS: &[&str] = &[
    "next()", "next()", "nth(@n)", "find(@p)", "position(@p)", "any(@p)", "all(@p)", "find_map(@o)",
    "try_fold(bits, |total, item| (item.onto(total) % 4 != 0).then(|| item.onto(total)))",
    "try_for_each(|item| if item.onto(bits) % 3 == 0 { Err(item) } else { Ok(()) }).err()",
    "by_ref().take(@n).fold(bits, |total, item| item.onto(total))", "by_ref().take_while(@p).count()",
];

const STEPS_FROM_BACK: &[&str] = &["next_back()", "next_back()", "nth_back(@n)", "rfind(@p)"];
const STEPS_OF_EXACT: &[&str] = &["len()", "size_hint()"];
const STEPS_OF_PEEKABLE: &[&str] = &["peek().copied()", "peek().copied()", "next_if(@p)"];

impl Generator {
    /// Statements, and a `u64`.
    pub(super) fn consumed_pipeline(&mut self) -> String {
        let is_loop = self.one_in(4);
        let is_counting = self.one_in(3);
        let adapters = self.random.u8(1..5);
        let mut pipeline = self.scoped(|g| {
            g.freeze();
            // The body of a loop may change any variable, so the closures borrow none.
            if is_loop {
                (0..g.variables.len()).for_each(|variable| g.restrict(variable, Access::Hidden));
            }
            g.pipeline(adapters, is_counting)
        });
        self.own_items(&mut pipeline);
        let consumer = if is_loop {
            self.loop_over(&pipeline)
        } else {
            self.freeze();
            if self.one_in(3) { self.in_steps(&pipeline) } else { self.at_once(&pipeline, &pipeline.text) }
        };
        format!("{}let mut calls = 0u64; let mut total = 0u64;\n{{ {consumer} }} mix(total, calls)", pipeline.opening)
    }

    fn loop_over(&mut self, pipeline: &Pipeline) -> String {
        let label = self.fresh("'items");
        let item = self.fresh("item");
        let head = match self.one_in(4) {
            true => format!("let mut items = {}; {label}: while let Some({item}) = items.next()", pipeline.text),
            false => format!("{label}: for {item} in {}", pipeline.text),
        };
        self.scoped(|g| {
            g.declare(&item, pipeline.item.clone(), Access::Read);
            let jump = format!("if {item}.onto(bits) % 4 == 0 {{ {} {label}; }}", g.pick(&["break", "continue"]));
            let jump = if g.random.bool() { jump } else { String::new() };
            g.context.exits.push(Exit { label, value: None, is_loop: true });
            format!("{head} {{ {jump} total = {item}.onto(total); {} }}", g.body())
        })
    }

    fn at_once(&mut self, pipeline: &Pipeline, items: &str) -> String {
        let item = &pipeline.item;
        let methods = available(&[
            (true, WHOLE),
            (true, &STEPS[2..10]),
            (pipeline.is_double_ended, WHOLE_FROM_BACK),
            (pipeline.is_double_ended && pipeline.is_exact, &["rposition(@p)"]),
            (item.is_number(), OF_NUMBERS),
            (matches!(item, Ty::Integer(_)), OF_INTEGERS),
            (item.is_ordered(), OF_ORDERED),
        ]);
        // Only this one depends on every item and on their order.
        let method = if self.one_in(3) { WHOLE[0] } else { self.pick(&methods) };
        format!("let found = {items}.{}; total = found.onto(total);\n", self.fill_standard(method, item))
    }

    fn in_steps(&mut self, pipeline: &Pipeline) -> String {
        let is_peekable = self.one_in(4);
        let steps = available(&[
            (true, STEPS),
            (pipeline.is_double_ended, STEPS_FROM_BACK),
            (pipeline.is_exact, STEPS_OF_EXACT),
            (is_peekable, STEPS_OF_PEEKABLE),
            (is_peekable, STEPS_OF_PEEKABLE),
            (pipeline.is_clone, &["clone().count()"]),
        ]);
        let mut text = format!("let mut items = {}{};\n", pipeline.text, if is_peekable { ".peekable()" } else { "" });
        for _ in 0..self.random.u8(1..4) {
            let step = self.pick(&steps);
            let step = format!("let found = items.{}; total = found.onto(total);", self.fill_standard(step, &U64));
            text += &if self.one_in(4) { format!("if {} > 1 {{ {step} }}\n", self.small(5)) } else { step + "\n" };
        }
        text + &self.at_once(pipeline, "items")
    }
}

pub(super) fn available(tables: &[(bool, &[&'static str])]) -> Vec<&'static str> {
    tables.iter().filter(|(is_available, _)| *is_available).flat_map(|(_, table)| table.iter().copied()).collect()
}
