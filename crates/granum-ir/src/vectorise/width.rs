//! How many lanes a loop gets, if it gets any.

use super::machine::{Instructions, MAX_LANES, Machine};
use super::obstacle::Obstacle;
use super::routine::{Op, Parallel, Purpose, any, visit};
use super::shape::{Shape, Shapes};
use crate::ir::{BinaryOp, Expr, Math, Scalar, Stmt, UnaryOp};
use std::collections::HashMap;

/// The most bytes of variables that all lanes together may have.
const MOST_LOCAL_BYTES: usize = 256 << 10;

/// Enough to fill a register with the size of scalar that most of the work has, or a few registers.
pub fn lanes(machine: Machine, parallel: &Parallel, shapes: &Shapes) -> Result<usize, Obstacle> {
    let mut bytes_by_size = [0; 4];
    let mut varying = 0;
    let has_loops = any(&parallel.body, &Stmt::is_loop);
    let is_gather = |stmt: &Stmt<Op>| {
        let Stmt::Do(Op::Load(values, at) | Op::Store(at, values)) = stmt else { return false };
        !matches!(shapes.of(at.offset), Shape::Linear(stride) if stride.unsigned_abs() <= values[0].ty.bytes() as u64)
    };
    // Only the loops matter, if there are any.
    let gathers_in_loop = |stmt: &Stmt<Op>| stmt.is_loop() && any(std::slice::from_ref(stmt), &is_gather);
    let gathers = if has_loops { any(&parallel.body, &gathers_in_loop) } else { any(&parallel.body, &is_gather) };
    let mut divisions = 0;
    let mut local_bytes = HashMap::new();
    visit(&parallel.body, &mut |stmt| {
        if let Stmt::Let(to, Expr::Binary(BinaryOp::Div, ..) | Expr::Unary(UnaryOp::Math(Math::Sqrt), _)) = stmt {
            divisions += usize::from(to.ty.is_float() && shapes.of(*to) == Shape::Varying);
        }
        local_bytes.extend(stmt.slot().map(|(local, _)| (local.id, local.len * local.ty.bytes())));
        let mut data = stmt.outputs().iter().filter(|&&value| shapes.of(value) == Shape::Varying);
        if let Stmt::Do(Op::Load(values, _) | Op::Store(_, values)) = stmt {
            let bytes = values[0].ty.bytes();
            bytes_by_size[bytes.ilog2() as usize] += bytes;
        }
        if let Some(value) = data.next().filter(|value| value.ty != Scalar::Bool) {
            varying += 1;
            // Wide integers mostly compute addresses, which say nothing about the data.
            let bytes = if value.ty.is_integer() && value.ty.bytes() == 8 { 1 } else { value.ty.bytes() };
            bytes_by_size[value.ty.bytes().ilog2() as usize] += bytes;
        }
    });
    let usual_bytes = 1 << (0..4).max_by_key(|&size| bytes_by_size[size]).expect("there are sizes");
    // More lanes than a register holds hide the latency of a chain from one trip to the next, while registers last.
    let registers = match varying {
        _ if parallel.purpose == Purpose::Upkeep && parallel.trips().is_some() => MAX_LANES,
        ..=128 if !has_loops && !gathers && parallel.trips().is_some() => 4,
        _ if !has_loops && parallel.partials.is_none() => 1,
        // The divider is busy as it is, and more lanes would only wait longer for the slowest.
        _ if 12 * divisions >= varying && varying > 0 => 1,
        ..=16 if !gathers => 4,
        ..=64 if has_loops || !gathers => 2,
        ..=300 if has_loops && !gathers && machine.instructions == Instructions::Avx512 => 2,
        _ => 1,
    };
    let wanted = registers * machine.instructions.register_bytes() / usual_bytes;
    let lane_bytes: usize = parallel.private.iter().filter_map(|local| local_bytes.get(local)).sum();
    let room = MOST_LOCAL_BYTES / lane_bytes.max(1);
    let trips = parallel.trips().map_or(MAX_LANES, |trips| (trips.min(MAX_LANES as u64) as usize).next_power_of_two());
    match machine.lanes.unwrap_or(wanted).min(trips).min(parallel.partials.unwrap_or(MAX_LANES)) {
        _ if machine.lanes == Some(1) => Err(Obstacle::Unwanted),
        ..=1 => Err(Obstacle::Slower),
        lanes if lanes > room => Err(Obstacle::TooLarge),
        lanes => Ok(lanes),
    }
}
