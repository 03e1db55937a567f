//! Moves a store with which both arms of a branch end behind the branch, so that one plain store replaces two masked ones.

use crate::ir::{Body, Builder, Expr, Stmt, Val};
use crate::vectorise::routine::{Address, Op};
use std::collections::HashMap;

/// How many definitions deep two offsets are compared.
const DEPTH: usize = 8;

pub fn sink_stores(b: &Builder<Op>, body: Body<Op>) -> Body<Op> {
    let emit = |mut stmt: Stmt<Op>| {
        stmt.inner_mut().into_iter().for_each(|inner| *inner = sink_stores(b, std::mem::take(inner)));
        let mut sunk = Vec::new();
        while let Stmt::If(_, then, otherwise) = &mut stmt
            && let Some((first, at, first_value)) = last_store(then)
            && let Some((second, other, second_value)) = last_store(otherwise)
            && (at.memory, first_value.ty) == (other.memory, second_value.ty)
            && let (offset_code, Some(offset)) = b.capture(|| common(b, at.offset, other.offset, DEPTH))
        {
            let local = b.local(first_value.ty, 1);
            then[first] = Stmt::Set(local, Val::u32(0), first_value);
            otherwise[second] = Stmt::Set(local, Val::u32(0), second_value);
            sunk.push((offset_code, Address { offset, ..at }, local));
        }
        b.push(stmt);
        for (offset_code, at, local) in sunk.into_iter().rev() {
            b.splice(offset_code);
            b.effect(Op::Store(at, vec![b.get(local)]));
        }
    };
    b.capture(|| body.into_iter().for_each(emit)).0
}

/// The position, the address and the value of a store after which nothing touches memory or jumps.
fn last_store(arm: &[Stmt<Op>]) -> Option<(usize, Address, Val)> {
    let position = arm.iter().rposition(|stmt| !matches!(stmt, Stmt::Let(..) | Stmt::Set(..)))?;
    match &arm[position] {
        Stmt::Do(Op::Store(at, values)) if values.len() == 1 => Some((position, *at, values[0])),
        _ => None,
    }
}

/// Computes again what each arm has computed in the same way.
fn common(b: &Builder<Op>, first: Val, second: Val, depth: usize) -> Option<Val> {
    if first == second {
        return Some(first);
    }
    let expr = b.definition(first).filter(|expr| !matches!(expr, Expr::Get(..)))?;
    let other = b.definition(second)?;
    let bare = |expr: &Expr| expr.map(|operand| operand.like(0), |local| local);
    if first.ty != second.ty || bare(&expr) != bare(&other) {
        return None;
    }
    let pairs = expr.operands().into_iter().zip(other.operands());
    let operands = pairs.map(|(own, other)| Some((own, common(b, own, other, depth.checked_sub(1)?)?)));
    let operands: HashMap<_, _> = operands.collect::<Option<_>>()?;
    Some(b.compute(first.ty, expr.map(|operand| operands[&operand], |local| local)))
}
