//! Collectives in which each rank sends its own number of elements to each other.

use crate::comm::Comm;
use crate::progress;
use crate::signature::Signature;
use crate::wire::{Requests, Span};
use granum::{Array, Element, Queue, Result};

/// How many elements go to each rank and come from it. A buffer has those of one rank after another.
pub struct Links<'c> {
    pub comm: &'c Comm,
    /// The same on all ranks, and on no other links of the `Comm`. So ranks that agree on it agree on every size.
    pub number: u64,
    sends: Shares,
    receives: Shares,
}

/// The rank and the number of elements of each message.
type Shares = Vec<(usize, usize)>;

#[derive(Clone, Copy)]
pub enum Direction {
    Forwards,
    /// From the receivers to the senders.
    Backwards,
}

impl<'c> Links<'c> {
    /// `prepared` ends with the count for each rank. This is collective.
    pub fn new<P>(comm: &'c Comm, name: &str, prepared: Result<(P, Vec<usize>)>) -> Result<(P, Links<'c>)> {
        let (prepared, sends) = comm.collectives.agree(Signature::new(format_args!("{name}")), prepared)?;
        let size = comm.size();
        assert_eq!(sends.len(), size, "there is a count for each rank");
        let mut receives = vec![0usize; size];
        // SAFETY: all ranks are here, and both lists have a count for each.
        unsafe { comm.collectives.all_to_all(Span::new(sends.as_ptr(), size), Span::new(receives.as_mut_ptr(), size)) };
        let [sends, receives] =
            [sends, receives].map(|counts| counts.into_iter().enumerate().filter(|share| share.1 > 0).collect());
        let number = comm.links.replace(comm.links.get() + 1);
        Ok((prepared, Links { comm, number, sends, receives }))
    }

    /// The number of elements that come forwards.
    pub fn arrivals(&self) -> usize {
        total(&self.receives)
    }

    /// Sends the buffer that `pack` fills, and returns what has come, on the rank's queue. `pack` must write every
    /// element. This is collective.
    pub fn carry<T: Element>(
        &self,
        name: &str,
        label: &str,
        direction: Direction,
        pack: impl FnOnce(&mut Array<T, 1>) -> Result<()>,
    ) -> Result<Array<T, 1>> {
        self.carry_on(self.comm.queue(), name, label, direction, pack)
    }

    fn carry_on<T: Element>(
        &self,
        q: &Queue,
        name: &str,
        label: &str,
        direction: Direction,
        pack: impl FnOnce(&mut Array<T, 1>) -> Result<()>,
    ) -> Result<Array<T, 1>> {
        let Comm { collectives, staging, .. } = self.comm;
        let (sends, receives) = match direction {
            Direction::Forwards => (&self.sends, &self.receives),
            Direction::Backwards => (&self.receives, &self.sends),
        };
        // SAFETY: one buffer is read after `pack`, and the other after all its messages have come.
        let prepare = || unsafe {
            let mut outgoing = staging.buffer(q, label, total(sends))?;
            pack(&mut outgoing)?;
            Ok(((staging.source(&outgoing)?, outgoing), staging.room(q, label, total(receives))?))
        };
        let way = if matches!(direction, Direction::Forwards) { "along" } else { "back along" };
        let signature = Signature::labelled::<T>(format_args!("{name} {way} plan {}", self.number), label);
        let ((source, _outgoing), (target, incoming)) = collectives.agree(signature, prepare())?;
        let mut requests = Requests::default();
        // SAFETY: the ranks have agreed on the links, the direction and the element. The buffers outlast the wait.
        unsafe {
            parts::<T>(receives, target)
                .for_each(|(from, part)| collectives.start_receive_span(from, 0, part, &mut requests));
            parts::<T>(sends, source).for_each(|(to, part)| collectives.start_send_span(to, 0, part, &mut requests));
        }
        progress::wait(&mut requests);
        Ok(incoming)
    }
}

/// Sends one list of the host's to each rank, and returns the one from each. This is collective.
pub fn deal<T: Element>(comm: &Comm, name: &str, lists: Result<Vec<Vec<T>>>) -> Result<Vec<Vec<T>>> {
    let counted = lists.map(|lists| (lists.concat(), lists.iter().map(Vec::len).collect()));
    let (outgoing, links) = Links::new(comm, name, counted)?;
    let incoming = links
        .carry_on(&comm.staging.host, name, "lists", Direction::Forwards, |buffer| buffer.copy_from_slice(&outgoing))?;
    let mut incoming = comm.collectives.agree(Signature::new(format_args!("{name}")), incoming.to_vec())?.into_iter();
    let mut lists = vec![Vec::new(); comm.size()];
    links.receives.iter().for_each(|&(rank, count)| lists[rank].extend(incoming.by_ref().take(count)));
    Ok(lists)
}

fn total(shares: &Shares) -> usize {
    shares.iter().map(|share| share.1).sum()
}

/// The rank and the memory of each message.
fn parts<T>(shares: &Shares, buffer: Span) -> impl Iterator<Item = (usize, Span)> {
    shares.iter().scan(0, move |first, &(rank, count)| {
        let part = buffer.part(*first, count * size_of::<T>());
        *first += part.bytes;
        Some((rank, part))
    })
}
