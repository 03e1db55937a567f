//! Which device each rank of a node gets.

use granum::__private::{messages, settings};
use granum::{Device, Result};
use mpi::topology::{Communicator, SimpleCommunicator};
use mpi::traits::CommunicatorCollectives;
use std::num::NonZero;

/// More than any node has.
const MOST_CARDS: usize = 64;

/// Whether a process may run on each core, as 0 or 1.
type Cores = [u32; 1024];

/// This rank's part of a node.
pub struct Place {
    /// Among the ranks of the node.
    pub rank: usize,
    threads: usize,
}

impl Place {
    /// This is collective.
    pub fn on(node: &SimpleCommunicator) -> Place {
        let (mine, mut users) = (allowed_cores(), [0; size_of::<Cores>() / 4]);
        node.all_reduce_into(&mine[..], &mut users[..], mpi::collective::SystemOperation::sum());
        let available = std::thread::available_parallelism().map_or(1, NonZero::get);
        Place { rank: node.rank() as usize, threads: threads(&mine, &users, available, node.size() as usize) }
    }

    /// A name in `GRANUM_DEVICE` that has a number stands. Otherwise the rank gets its share of the best kind of
    /// device.
    pub fn device(&self) -> Result<Device> {
        let best = messages::automatic_device()?;
        if settings::device().is_some_and(|name| name.contains(':')) {
            return Ok(best);
        }
        match best.to_string().split_once(':') {
            Some((family, _)) => {
                let cards = (0..MOST_CARDS).filter_map(|number| format!("{family}:{number}").parse::<Device>().ok());
                let mut cards: Vec<_> = cards.filter(|card| card.is_gpu() == best.is_gpu()).collect();
                Ok(cards.swap_remove(self.rank % cards.len()))
            }
            None if best == "cpu".parse()? => format!("cpu:{}", self.threads).parse(),
            None => Ok(best),
        }
    }
}

/// A core counts for each of its users in equal parts. Workers spin, so more threads than cores would be very slow.
fn threads(mine: &Cores, users: &Cores, available: usize, ranks: usize) -> usize {
    let parts = mine.iter().zip(users).filter(|(is_mine, _)| **is_mine == 1).map(|(_, &users)| 1.0 / f64::from(users));
    let (cores, share) = (parts.clone().count(), (parts.sum::<f64>() + 1e-6) as usize);
    let threads = match cores {
        0 => available / ranks,
        // A container's quota, which the ranks share.
        _ if available < cores => share.min(available / ranks),
        _ => share,
    };
    threads.max(1)
}

/// None, if the system does not say.
fn allowed_cores() -> Cores {
    cfg_select! {
        target_os = "linux" => {
            // SAFETY: zeroes are an empty set, which a failure leaves as it is. It has a bit for each of these cores.
            unsafe {
                let mut set: libc::cpu_set_t = std::mem::zeroed();
                libc::sched_getaffinity(0, size_of_val(&set), &mut set);
                std::array::from_fn(|core| libc::CPU_ISSET(core, &set).into())
            }
        }
        _ => [0; _],
    }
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
