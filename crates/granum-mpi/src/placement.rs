//! Which device each rank of a node gets.

use crate::error::invalid;
use granum::__private::{Cores, messages, settings};
use granum::{Device, Result};
use mpi::topology::{Communicator, SimpleCommunicator};
use mpi::traits::CommunicatorCollectives;

/// For each core, the number of processes that may run on it.
type Users = [u32; 1024];

/// This rank's part of a node.
pub struct Place {
    /// Among the ranks of the node.
    pub rank: usize,
    threads: usize,
}

impl Place {
    /// This is collective.
    pub fn on(node: &SimpleCommunicator) -> Place {
        let cores = Cores::of_process();
        let mine: Users = std::array::from_fn(|core| cores.numbers.contains(&core).into());
        let mut users: Users = [0; _];
        node.all_reduce_into(&mine[..], &mut users[..], mpi::collective::SystemOperation::sum());
        Place { rank: node.rank() as usize, threads: threads(&mine, &users, cores.parallelism, node.size() as usize) }
    }

    /// The device of `Queue::auto`, but by what MPI knows of the node, which is more than a launcher's variables tell.
    pub fn device(&self) -> Result<Device> {
        let device = messages::device_of_rank(self.rank)?;
        if device != "cpu".parse()? {
            return Ok(device);
        }
        format!("cpu:{}", settings::threads()?.unwrap_or(self.threads)).parse()
    }
}

/// The kind of device that Granum chose for a rank, in a form that can be sent. It is all zeroes if the user chose.
pub type Choice = [u8; 8];

pub fn choice(device: &Device, is_given: bool) -> Choice {
    let family = if is_given || settings::device().is_some() { "" } else { messages::family(device) };
    std::array::from_fn(|position| family.as_bytes().get(position).copied().unwrap_or(0))
}

/// A rank whose GPU fails to start would otherwise run on its CPU, and hold up all the others.
pub fn check_alike(choices: impl Iterator<Item = Choice>) -> Result<()> {
    let mut automatic = choices.enumerate().filter(|(_, choice)| choice[0] != 0);
    let Some(first) = automatic.next() else { return Ok(()) };
    let Some(other) = automatic.find(|other| other.1 != first.1) else { return Ok(()) };
    let [first, other] = [first, other]
        .map(|(rank, family)| format!("`{}` on rank {rank}", String::from_utf8_lossy(&family).trim_end_matches('\0')));
    let remedy = "mend the node that has no working GPU, or set GRANUM_DEVICE on each rank to mix them on purpose";
    Err(invalid(format!("the ranks found different kinds of device: {first}, but {other}; {remedy}")))
}

/// A core counts for each of its users in equal parts. Workers spin, so more threads than cores would be very slow.
fn threads(mine: &Users, users: &Users, available: usize, ranks: usize) -> usize {
    let parts = mine.iter().zip(users).filter(|(is_mine, _)| **is_mine == 1).map(|(_, &users)| 1.0 / f64::from(users));
    let cores = parts.clone().count();
    let share = (parts.sum::<f64>() + 1e-6) as usize;
    let threads = match cores {
        0 => available / ranks,
        // A container's quota, which the ranks share.
        _ if available < cores => share.min(available / ranks),
        _ => share,
    };
    threads.max(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{array::from_fn, ops::Range};

    fn dealt(bindings: &[Range<usize>], quota: usize) -> Vec<usize> {
        let users = from_fn(|core| bindings.iter().filter(|cores| cores.contains(&core)).count() as u32);
        let of = |cores: &Range<usize>| {
            let available = if cores.is_empty() { quota } else { quota.min(cores.len()) };
            threads(&from_fn(|core| cores.contains(&core).into()), &users, available, bindings.len())
        };
        bindings.iter().map(of).collect()
    }

    #[test]
    fn ranks_share_the_cores_that_they_have_in_common() {
        assert_eq!(dealt(&[0..4, 4..6, 6..7], 64), [4, 2, 1]);
        assert_eq!(dealt(&[0..12, 12..24, 0..12, 0..12], 64), [4, 12, 4, 4]);
        assert_eq!(dealt(&vec![0..30; 10], 64), [3; 10]);
        assert_eq!(dealt(&vec![0..2; 6], 64), [1; 6]);
    }

    #[test]
    fn ranks_share_a_quota_or_a_node_whose_cores_are_unknown() {
        assert_eq!(dealt(&[0..96, 96..192, 0..96, 96..192], 16), [4; 4]);
        assert_eq!(dealt(&[0..0, 0..0], 16), [8, 8]);
    }
}
