//! Guesses which indices the prover can follow. A wrong guess costs speed only.

use crate::syntax::peeled;
use syn::{BinOp, Block, Expr, ExprIf, Lit, Stmt};

/// What a value was computed from. The bits are those of `granum_ir::source::Mode`, which explains their use.
pub type Mask = u32;

/// The mask of a value that only running the kernel can tell.
pub const DATA: Mask = 1 << 1;

/// A number that a condition chose, such as `if i == 0 { n - 1 } else { i - 1 }`, or an array of such. The prover knows
/// only its bounds, which is enough to read an element. The bit has no effect on a `Mode`.
pub const CHOICE: Mask = 1;

/// With no more in an arm, lowering computes both arms and selects one. The prover cannot follow a real branch.
const MOST_OPERATORS: usize = 4;

pub fn argument_mask(position: u32) -> Mask {
    if position < 28 { 1 << (2 + position) } else { DATA }
}

/// The mask for a use that needs more than bounds: arithmetic, a call or a write.
pub fn settled(mask: Mask) -> Mask {
    if mask & CHOICE == 0 { mask } else { DATA }
}

/// Whether this compares two short sums, and gives one of two others.
pub fn is_choice(ExprIf { cond, then_branch, else_branch, .. }: &ExprIf) -> bool {
    let (Expr::Binary(comparison), Some(Expr::Block(otherwise))) =
        (peeled(cond), else_branch.as_ref().map(|(_, expr)| peeled(expr)))
    else {
        return false;
    };
    let (Some(first), Some(second)) = (sole_value(then_branch), sole_value(&otherwise.block)) else { return false };
    // Two bare names could be views.
    let is_number = [first, second].iter().any(|arm| matches!(peeled(arm), Expr::Binary(_) | Expr::Lit(_)));
    let is_short = |sum| operators_in(sum).is_some_and(|count| count <= MOST_OPERATORS);
    use BinOp::*;
    is_number
        && matches!(comparison.op, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
        && [&comparison.left, &comparison.right, first, second].into_iter().all(is_short)
}

fn sole_value(block: &Block) -> Option<&Expr> {
    if let [Stmt::Expr(value, None)] = &block.stmts[..] { Some(value) } else { None }
}

/// `None` unless this only adds and subtracts names and integers.
fn operators_in(sum: &Expr) -> Option<usize> {
    match peeled(sum) {
        Expr::Path(_) | Expr::Lit(syn::ExprLit { lit: Lit::Int(_), .. }) => Some(0),
        Expr::Field(field) => operators_in(&field.base),
        Expr::Binary(syn::ExprBinary { left, op: BinOp::Add(_) | BinOp::Sub(_), right, .. }) => {
            Some(1 + operators_in(left)? + operators_in(right)?)
        }
        _ => None,
    }
}
