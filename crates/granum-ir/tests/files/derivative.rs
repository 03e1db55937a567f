//! Cases that differentiate a loop by its first array, and want its last. Each element is one `f32`.
//!
//! `forward` selects that mode. `gather` lets the adjoint be one, and `blank` says that the shadow has no memory yet.

use crate::case::{Case, Outcome, show};
use granum_ir::derivative::{Mode, Operand, Stage, Subject, Wish};
use granum_ir::ir::{ArrayId, Kernel, Scalar, verify};

pub fn passes(case: &Case) -> Outcome {
    let mut kernel: Kernel = case.parse(verify::kernel)?;
    kernel.arrays.ids().for_each(|array| kernel.arrays[array].floats = vec![(0, Scalar::F32)]);
    let [input, output] = [0, kernel.arrays.len() - 1].map(ArrayId::new);
    let mode = if case.flag("forward") { Mode::Forward } else { Mode::Reverse };
    let wish = Wish {
        gathered: Vec::from_iter(case.flag("gather").then(|| vec![input])),
        blank: Vec::from_iter(case.flag("blank").then_some(input)),
        ..Wish::new(mode, vec![Operand::Array(input)], vec![Operand::Array(output)])
    };
    let passes = Subject { kernel: &kernel, stage: Stage::Body, numbers: &[], shares_in_runs: false }
        .passes(&wish)
        .map_err(|refusal| refusal.reason)?;
    let mut text = String::new();
    for pass in passes {
        let views: Vec<_> = pass.views.iter().map(|view| format!("{:?} of {:?}", view.role, view.operand)).collect();
        text += &format!("; {:?}: {}\n{}", pass.indices, views.join(", "), show(&pass.kernel, verify::kernel)?);
    }
    Ok(text)
}
