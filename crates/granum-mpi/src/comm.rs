//! `Comm`. Its messages are in [`crate::point`], and its collectives in [`crate::collective`] and [`crate::reduce`].

use crate::error::invalid;
use crate::placement::{self, Choice, Place};
use crate::progress::{self, Mail};
use crate::signature::Signature;
use crate::staging::Staging;
use crate::wire::{self, Channel, TAGS};
use granum::__private::messages::is_host;
use granum::{Element, Order, Queue, Result};
use mpi::topology::Communicator;
use std::cell::{Cell, RefCell};
use std::{fmt, rc::Rc};

/// One rank's way to the others, and its queue. [`run`](crate::run) and [`run_on`](crate::run_on) lend one.
///
/// Views may have any strides and be on any device, and each call waits for the kernels that write its view.
///
/// A *collective* is a call that all ranks make, in the same order. It first checks that they do, with the same shapes,
/// elements, reducer and root. If not, or if one of them has failed so far, all get the same error and can go on.
pub struct Comm {
    pub(crate) collectives: Channel,
    pub(crate) mail: Rc<Mail>,
    pub(crate) staging: Staging,
    /// The layout of distributed arrays, which is the same on all ranks.
    pub(crate) order: Order,
    /// Of the messages sent, less those received: their number, and the sum of the hashes of their addresses.
    pub(crate) balance: Cell<[u64; 2]>,
    /// The channel for new halos, and its first unused tag.
    halos: RefCell<Option<(Rc<Channel>, u16)>>,
    /// How many [`Links`](crate::links::Links) have been made.
    pub(crate) links: Cell<u64>,
    /// Whether the other ranks are waiting for this one to return from a closure.
    pub(crate) is_alone: Cell<bool>,
    queue: Queue,
    node_rank: usize,
}

/// What each rank tells the others of its device.
#[derive(Clone, Copy, Element)]
struct Introduction {
    choice: Choice,
    is_host: bool,
}

impl Comm {
    pub(crate) fn new(communicator: &(impl Communicator + ?Sized), queue: Option<&Queue>) -> Result<Comm> {
        // What follows blocks, and a rank may first need a receive of an outer `Comm` to advance.
        progress::wait(&mut wire::start_barrier(communicator));
        let collectives = Channel::like(communicator);
        let mail = Rc::new(Mail { headers: collectives.duplicate(), data: collectives.duplicate() });
        let place = Place::on(&collectives.node());
        let prepare = || {
            let is_given = queue.is_some();
            let queue = queue.map_or_else(|| Queue::new(&place.device()?), |queue| Ok(queue.clone()))?;
            let mine = Introduction { choice: placement::choice(queue.device(), is_given), is_host: is_host(&queue) };
            Ok(((Staging::new(&queue)?, queue), mine))
        };
        let ((staging, queue), ranks) =
            collectives.share(Signature::new(format_args!("the start of `run`")), prepare())?;
        placement::check_alike(ranks.iter().map(|rank| rank.choice))?;
        let order = if ranks.iter().any(|rank| rank.is_host) { Order::Right } else { Order::Left };
        let (balance, halos, links, is_alone) = Default::default();
        Ok(Comm { collectives, mail, staging, order, balance, halos, links, is_alone, queue, node_rank: place.rank })
    }

    /// Collects the queue's faults, and completes the messages that nobody waited for.
    pub(crate) fn finish(&self) -> Result<()> {
        self.queue.fence()?;
        let signature = Signature::new(format_args!("the end of `run`"));
        let share = || self.collectives.share(signature, Ok(((), self.balance.get())));
        let ((), balances) = progress::discarding(&self.mail, share)?;
        let [count, hashes] = [0, 1].map(|part| balances.iter().fold(0u64, |sum, own| sum.wrapping_add(own[part])));
        let problem = match count as i64 {
            0 if hashes == 0 => {
                progress::drain(&self.mail);
                return Ok(());
            }
            0 => "some sends and receives differ in their ranks or tags".into(),
            excess @ 1.. => format!("the sends outnumber the receives by {excess}"),
            excess => format!("the receives outnumber the sends by {}", -excess),
        };
        Err(invalid(format!("at the end of `run`, {problem}; match each send with one receive")))
    }

    /// For calls that wait for other ranks without first agreeing with them.
    pub(crate) fn refuse_if_alone(&self) -> Result<()> {
        if self.is_alone.get() {
            let problem =
                "the closure of `save` or `load`, which rank 0 runs alone, cannot exchange ghosts or messages";
            return Err(invalid(format!("{problem}; do that before or after the call")));
        }
        Ok(())
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.collectives.rank()
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.collectives.size()
    }

    /// This rank's number among those on its node, from 0.
    #[doc(alias = "local_rank")]
    pub fn node_rank(&self) -> usize {
        self.node_rank
    }

    /// This rank's queue.
    ///
    /// Its device is of the kind that [`Queue::auto`] picks. A node's GPUs go to its ranks in turn. On the CPU a rank
    /// has a thread for each core that the launcher gave it, and ranks that were given the same cores divide them,
    /// unless `OMP_NUM_THREADS` or `KOKKOS_NUM_THREADS` is set. A name with a number in `GRANUM_DEVICE`, such as
    /// `cuda:0` or `cpu:4`, overrides all that.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// A channel and a tag that no other halo ever has. This must directly follow an agreement.
    pub(crate) fn halo_tag(&self) -> (Rc<Channel>, u16) {
        let halos = &mut *self.halos.borrow_mut();
        halos.take_if(|(_, next)| *next == TAGS);
        let (channel, next) = halos.get_or_insert_with(|| (Rc::new(self.collectives.duplicate()), 0));
        *next += 1;
        (channel.clone(), *next - 1)
    }

    pub(crate) fn check_rank(&self, rank: usize) -> Result<()> {
        if rank < self.size() {
            return Ok(());
        }
        Err(invalid(format!("there is no rank {rank}; use one from 0 to {}", self.size() - 1)))
    }
}

impl fmt::Debug for Comm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Comm(rank {} of {} on {})", self.rank(), self.size(), self.queue.device())
    }
}
