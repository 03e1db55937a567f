//! The invariants of a [`Program`].

use super::statement::{atomic, has_type};
use super::{Dominance, Verified, Verifier, Verify, require};
use crate::ir::{Address, Base, Instruction, Position, Program, Pseudo, Role, Scalar, Val};

pub fn program(program: &Program) -> Verified {
    let mut v = Verifier::new(program.registers, &program.locals);
    v.forbidden_positions.extend(Position::OF_TEAMS);
    // Threads that wait for each other do not branch around a statement. They sit it out.
    if program.has(Instruction::is_collective) {
        v.dominance = Dominance::Textual;
    }
    v.body(&program.body, &mut &*program)?;
    if program.parameters.is_empty() { Ok(()) } else { parameters(program) }
}

fn parameters(program: &Program) -> Verified {
    let is_sorted = program.parameters.is_sorted_by(|earlier, later| earlier.word < later.word);
    require(is_sorted, || "the parameters are not in the order of their words".into())?;
    program.words().into_iter().try_for_each(|(word, is_address)| {
        let position = program.parameters.binary_search_by_key(&word, |parameter| parameter.word);
        let is_listed = position.is_ok_and(|position| (program.parameters[position].role != Role::Value) == is_address);
        require(is_listed, || {
            format!("w{word} is not among the parameters as {}", if is_address { "an address" } else { "a value" })
        })
    })
}

fn address(v: &Verifier, Address { base, offset }: Address) -> Verified {
    v.read_as(offset, if base == Base::Chip { Scalar::U32 } else { Scalar::U64 })
}

fn wide(values: &[Val]) -> Verified {
    let sizes: Vec<_> = values.iter().map(|value| value.ty.bytes()).collect();
    require(matches!(sizes[..], [4, 4] | [4, 4, 4, 4] | [8, 8]), || format!("no instruction moves {sizes:?} bytes"))
}

fn group(width: usize, program: &Program) -> Verified {
    let is_group = width.is_power_of_two() && width <= program.warp;
    require(is_group, || format!("a warp of {} threads has no groups of {width}", program.warp))
}

fn verify_pseudo(v: &mut Verifier, pseudo: &Pseudo) -> Verified {
    match pseudo {
        Pseudo::Offset { to, unit_axis, index, .. } => {
            index.iter().try_for_each(|&value| v.read_as(value, Scalar::U64))?;
            require(unit_axis.is_none_or(|axis| axis < index.len()), || {
                format!("the view of {to} lacks its unit axis")
            })?;
            has_type(*to, Scalar::U64)?;
            v.assign(*to)
        }
        Pseudo::Scatter { value, .. } | Pseudo::Accumulate { value, .. } => v.read(*value),
        Pseudo::NextIndex => Ok(()),
        Pseudo::Fault { words, .. } | Pseudo::Print { words, .. } => v.read_all(words),
    }
}

impl Verify for Instruction {
    type Context<'a> = &'a Program;

    fn verify(&self, v: &mut Verifier, program: &mut &Program) -> Verified {
        if let Some(at) = self.address() {
            address(v, at)?;
        }
        match *self {
            Instruction::Load { to, .. } => v.assign(to),
            Instruction::Store { value, .. } => v.read(value),
            Instruction::WideLoad { ref to, .. } => wide(to).and_then(|()| to.iter().try_for_each(|&to| v.assign(to))),
            Instruction::WideStore { ref values, .. } => wide(values).and_then(|()| v.read_all(values)),
            Instruction::Atomic { old, op, value, .. } => atomic(v, old, op, value),
            Instruction::Vote { any, condition } | Instruction::GroupVote { any, condition, .. } => {
                if let Instruction::GroupVote { width, .. } = *self {
                    group(width, program)?;
                }
                v.read_as(condition, Scalar::Bool)?;
                has_type(any, Scalar::Bool)?;
                v.assign(any)
            }
            Instruction::GroupBarrier { width } => group(width, program),
            Instruction::Shuffle { to, value, from, width } => {
                group(width, program)?;
                v.read_as(value, to.ty)?;
                v.read_as(from, Scalar::U32)?;
                v.assign(to)
            }
            Instruction::Combine { to, value, .. } => v.read_as(value, to.ty).and_then(|()| v.assign(to)),
            Instruction::Watch(ref watch) => v.read_all(watch.operands().iter().chain(&watch.loaded)),
            Instruction::WatchFence(..) => v.read_all(&self.operands()),
            Instruction::Pseudo(ref pseudo) => {
                require(program.parameters.is_empty(), || "a pseudo-instruction is left in a finished program".into())?;
                verify_pseudo(v, pseudo)
            }
            Instruction::Barrier | Instruction::Fence => Ok(()),
        }
    }
}
