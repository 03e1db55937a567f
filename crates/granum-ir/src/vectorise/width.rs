//! How many lanes a loop gets, if it gets any.

use super::machine::{MAX_LANES, Machine};
use super::obstacle::Obstacle;
use super::routine::{Op, Parallel, Purpose, visit};
use super::shape::{Shape, Shapes};
use crate::ir::{Scalar, Stmt};
use std::collections::HashMap;

/// The most bytes of variables that all lanes together may have.
const MOST_LOCAL_BYTES: usize = 256 << 10;

/// Enough to fill a register with the size of scalar that most of the work has, or a few registers.
pub fn lanes(machine: Machine, parallel: &Parallel, shapes: &Shapes) -> Result<usize, Obstacle> {
    let mut bytes_by_size = [0; 4];
    let mut varying = 0;
    let mut has_loops = false;
    let mut gathers = false;
    let mut local_bytes = HashMap::new();
    visit(&parallel.body, &mut |stmt| {
        has_loops |= stmt.is_loop();
        local_bytes.extend(stmt.slot().map(|(local, _)| (local.id, local.len * local.ty.bytes())));
        let mut data = stmt.outputs().iter().filter(|&&value| shapes.of(value) == Shape::Varying);
        if let Stmt::Do(Op::Load(values, at) | Op::Store(at, values)) = stmt {
            let bytes = values[0].ty.bytes();
            gathers |= !matches!(shapes.of(at.offset), Shape::Linear(stride) if stride.unsigned_abs() <= bytes as u64);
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
        ..=16 if !gathers => 4,
        ..=64 if has_loops || !gathers => 2,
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
