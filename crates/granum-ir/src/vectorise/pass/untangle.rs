//! Turns early returns and `continue` into plain branches, which can become selects and need no mask of their own.
//!
//! `block L { if c { a; break L } b }` becomes `if c { a } else { b }`. Where an arm jumps further or faults, the other
//! arm moves out behind the branch.

use crate::ir::{Body, Label, Stmt};
use crate::vectorise::routine::{Op, any, diverges};
use std::collections::VecDeque;

pub fn untangle(body: Body<Op>) -> Body<Op> {
    within(body, &[])
}

/// `ending` are the blocks that end where these statements do.
fn within(body: Body<Op>, ending: &[Label]) -> Body<Op> {
    let mut rest = VecDeque::from(body);
    let mut done = Vec::new();
    while let Some(mut stmt) = rest.pop_front() {
        match &mut stmt {
            Stmt::Break(label) if ending.contains(label) => break,
            Stmt::Break(_) | Stmt::Do(Op::Fault(..)) => rest.clear(),
            Stmt::If(_, then, otherwise) => {
                let ends_here =
                    |arm: &Body<Op>| matches!(arm.last(), Some(Stmt::Break(label)) if ending.contains(label));
                if ends_here(then) {
                    otherwise.extend(rest.drain(..));
                } else if ends_here(otherwise) {
                    then.extend(rest.drain(..));
                } else if diverges(then) {
                    otherwise.drain(..).rev().for_each(|stmt| rest.push_front(stmt));
                } else if diverges(otherwise) {
                    then.drain(..).rev().for_each(|stmt| rest.push_front(stmt));
                }
                for arm in [then, otherwise] {
                    *arm = within(std::mem::take(arm), if rest.is_empty() { ending } else { &[] });
                }
            }
            Stmt::Block(label, inner) => {
                let outer = if rest.is_empty() { ending } else { &[] };
                *inner = within(std::mem::take(inner), &[outer, &[*label]].concat());
                if !any(inner, &|stmt| matches!(stmt, Stmt::Break(target) if target == label)) {
                    done.append(inner);
                    continue;
                }
            }
            _ => stmt.inner_mut().into_iter().for_each(|inner| *inner = untangle(std::mem::take(inner))),
        }
        done.push(stmt);
    }
    done
}
