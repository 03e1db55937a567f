//! Cases of broken IR.

use crate::case::{Case, Outcome};
use granum_ir::ir::text::{Parser, from_text};
use granum_ir::ir::{Expr, Kernel, Local, Register, Scalar, Source, Stmt, Val, verify};

/// The output is what the parser or the verifier says about the input. If both accept it, the case fails.
pub fn reject(case: &Case) -> Outcome {
    let is_kernel = Parser::new(case.input).is_ok_and(|parser| parser.peek() == "kernel");
    let verdict = match is_kernel {
        true => from_text(case.input).map(|kernel| verify::kernel(&kernel)),
        false => from_text(case.input).map(|program| verify::program(&program)),
    };
    match verdict {
        Err(error) => Ok(format!("syntax: {error}")),
        Ok(Err(violation)) => Ok(violation.to_string()),
        Ok(Ok(())) => Err("the input was accepted".into()),
    }
}

#[test]
fn faults_that_the_text_cannot_express_are_found() {
    let violation = |damage: &dyn Fn(&mut Kernel)| {
        let text = "kernel words 0 local l0: u8 body (r0: u8) { r1: u8 = not r0  set l0, r1 }";
        let mut kernel: Kernel = from_text(text).unwrap();
        verify::kernel(&kernel).unwrap();
        damage(&mut kernel);
        verify::kernel(&kernel).unwrap_err().to_string()
    };
    let byte = |source| Val { ty: Scalar::U8, source };
    let assigning = |to: Val, from: Val| violation(&|kernel| kernel.body.body[0] = Stmt::Let(to, Expr::Cast(from)));
    let [r0, r1, r2] = [0, 1, 2].map(|number| byte(Source::Register(Register::new(number))));

    assert_eq!(assigning(r1, r0), "the table of definitions has another expression for r1");
    assert_eq!(assigning(r2, r0), "r2 is out of range");
    assert_eq!(assigning(byte(Source::Const(1)), r0), "1u8 is assigned, but is no register");
    assert_eq!(assigning(r1, byte(Source::Const(256))), "256u8 has bits outside its type, where r1 is assigned");
    let lengthened = |kernel: &mut Kernel| {
        kernel.locals = kernel.locals.iter().map(|&local| Local { len: 2, ..local }).collect();
    };
    assert_eq!(violation(&lengthened), "l0 is not declared as it is used");
}
