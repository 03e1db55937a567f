//! Makes each register visible only after its statement in the same list, and in the lists inside those.
//!
//! A register that is used further out goes through a local. So lanes that leave a loop at different times each keep
//! their own value, and all that later passes must know about merging paths is in the locals.

use crate::ir::{Body, Builder, Local, Stmt, Val};
use crate::vectorise::routine::Op;
use std::collections::{HashMap, HashSet};

pub fn close(b: &Builder<Op>, mut body: Body<Op>) -> Body<Op> {
    let mut closer = Closer { b, visible: HashSet::new(), escaping: HashMap::new() };
    closer.read_back(&mut body);
    if !closer.escaping.is_empty() {
        closer.save(&mut body, &[]);
    }
    body
}

struct Closer<'a> {
    b: &'a Builder<Op>,
    visible: HashSet<Val>,
    escaping: HashMap<Val, Local>,
}

impl Closer<'_> {
    /// Replaces each use of a register that is not visible by a read of its local.
    fn read_back(&mut self, body: &mut Body<Op>) {
        let b = self.b;
        let mut own = Vec::new();
        for mut stmt in std::mem::take(body) {
            for input in stmt.inputs() {
                if input.register().is_some() && !self.visible.contains(&input) {
                    let local = *self.escaping.entry(input).or_insert_with(|| b.local(input.ty, 1));
                    let (read, value) = b.capture(|| b.get(local));
                    body.extend(read);
                    stmt.replace_inputs(&|other| if other == input { value } else { other });
                }
            }
            let outputs = stmt.outputs().to_vec();
            self.visible.extend(&outputs);
            stmt.inner_mut().into_iter().for_each(|inner| self.read_back(inner));
            if stmt.is_loop() {
                outputs.iter().for_each(|counter| _ = self.visible.remove(counter));
            }
            own.extend(outputs);
            body.push(stmt);
        }
        own.iter().for_each(|register| _ = self.visible.remove(register));
    }

    /// Assigns those locals. `counters` are the registers of the loop that has this body.
    fn save(&self, body: &mut Body<Op>, counters: &[Val]) {
        let save = |register: &Val| self.escaping.get(register).map(|&local| Stmt::Set(local, Val::u32(0), *register));
        for mut stmt in std::mem::replace(body, counters.iter().filter_map(save).collect()) {
            let outputs = stmt.outputs().to_vec();
            let is_loop = stmt.is_loop();
            stmt.inner_mut().into_iter().for_each(|inner| self.save(inner, &outputs));
            body.push(stmt);
            body.extend(outputs.iter().filter(|_| !is_loop).filter_map(save));
        }
    }
}
