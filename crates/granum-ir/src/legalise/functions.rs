//! The pass that replaces the functions of floats by their formulas, so that a GPU gives the bits of the CPU.

use super::rewrite;
use crate::ir::{Expr, Program, UnaryOp};
use crate::pass::elementary;

/// Under `fast_math` a function stays if the vendor has it.
pub fn expand(program: Program) -> Program {
    let fast_math = program.fast_math;
    rewrite::expressions(program, |b, expr| {
        let (ty, vendor_has_it) = match *expr {
            Expr::Unary(UnaryOp::Math(function), x) => (x.ty, function.c_name().is_some()),
            Expr::Binary(_, x, _) => (x.ty, true),
            _ => return None,
        };
        if fast_math && vendor_has_it { None } else { elementary::expand(b, ty, expr) }
    })
}
