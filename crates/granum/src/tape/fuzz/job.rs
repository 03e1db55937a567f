//! The host's part of a launch whose kernel exists only as IR.

use crate::backend::cpu::Part;
use crate::backend::{Job, Joining};
use granum_ir::ir::{Kernel, Reduction, Stmt, Val};
use granum_ir::lower::Request;
use granum_ir::source::view_words;
use std::alloc::Layout;
use std::cell::Cell;
use std::collections::HashMap;

/// The words of a reducer's value, which has one scalar or two.
type Total = [u64; 2];

pub struct RandomJob {
    reduction: Option<&'static Reduction>,
    /// The address of the element that receives the total.
    target: Option<u64>,
    total: Cell<Total>,
}

impl RandomJob {
    pub fn new(kernel: &'static Kernel, words: &[u64]) -> RandomJob {
        let target = kernel.target().map(|array| words[kernel.first_word(array) + view_words::ADDRESS]);
        RandomJob { reduction: kernel.reduction.as_ref(), target, total: Cell::default() }
    }

    /// The total, unless that has stayed on the device.
    pub fn received(&self) -> Vec<f64> {
        let types = self.reduction.into_iter().flat_map(Reduction::types);
        types.zip(self.total.get()).map(|(ty, bits)| ty.float(bits)).collect()
    }

    fn reduction(&self) -> &Reduction {
        self.reduction.expect("the launch has a total")
    }

    fn joined(&self, left: Total, right: Total) -> Total {
        let join = &self.reduction().join;
        let operands = [left, right].into_iter().flat_map(|value| value.into_iter().take(join.results.len()));
        let mut known: HashMap<Val, u64> = join.parameters.iter().copied().zip(operands).collect();
        for stmt in &join.body {
            let Stmt::Let(to, expr) = stmt else { unreachable!("a join only computes") };
            let read = |value: Val| value.constant().or_else(|| known.get(&value).copied());
            known.insert(*to, expr.evaluate(to.ty, read).expect("its operands are known"));
        }
        total_of(join.results.iter().map(|result| &known[result]))
    }
}

fn total_of<'w>(words: impl IntoIterator<Item = &'w u64>) -> Total {
    let mut total = Total::default();
    total.iter_mut().zip(words).for_each(|(to, word)| *to = *word);
    total
}

impl Job for RandomJob {
    fn request(&self) -> fn() -> Request {
        unreachable!("the kernel has been lowered")
    }

    fn encode(&self, _: &mut [u64]) {
        unreachable!("the words are made")
    }

    fn total(&self) -> Option<&dyn Joining> {
        self.reduction.map(|_| self as _)
    }

    unsafe fn run(&self, _: &Part) {
        unreachable!("the kernel has no native copy")
    }
}

impl Joining for RandomJob {
    fn layout(&self) -> Layout {
        Layout::new::<Total>()
    }

    unsafe fn set_identity(&self, value: *mut u8) {
        let words: Vec<_> = self.reduction().identity.results.iter().filter_map(|result| result.constant()).collect();
        // SAFETY: the caller gives room for a total.
        unsafe { self.decode(&words, value) };
    }

    unsafe fn join(&self, total: *mut u8, value: *const u8) {
        // SAFETY: the caller gives two totals.
        unsafe { self.join_words(total, &value.cast::<Total>().read()) };
    }

    unsafe fn encode(&self, value: *const u8, words: &mut [u64]) {
        // SAFETY: the caller gives a total.
        let total = unsafe { value.cast::<Total>().read() };
        words.iter_mut().zip(total).for_each(|(to, word)| *to = word);
    }

    unsafe fn decode(&self, words: &[u64], value: *mut u8) {
        // SAFETY: the caller gives room for a total.
        unsafe { value.cast::<Total>().write(total_of(words)) };
    }

    unsafe fn join_words(&self, total: *mut u8, words: &[u64]) {
        // SAFETY: the caller gives a total.
        unsafe { *total.cast() = self.joined(*total.cast(), total_of(words)) };
    }

    unsafe fn finish(&self, total: *const u8) {
        // SAFETY: the caller gives a total.
        let total = unsafe { total.cast::<Total>().read() };
        let Some(target) = self.target else { return self.total.set(total) };
        for (k, ty) in self.reduction().types().enumerate() {
            // SAFETY: the target is an element in the host's memory, with a field for each scalar.
            unsafe {
                match ty.bytes() {
                    4 => (target as *mut u32).add(k).write(total[k] as u32),
                    _ => (target as *mut u64).add(k).write(total[k]),
                }
            }
        }
    }

    fn receive(&self, words: &[u64]) {
        self.total.set(total_of(words));
    }
}
