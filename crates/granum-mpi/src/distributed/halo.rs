//! The messages of a halo exchange: one for each neighbour, each way.

use super::Blocks;
use super::neighbours::{Cells, Routes};
use super::packing::{Packing, len_of};
use crate::wire::{Channel, Extent, MOST_COUNTED, Requests, Runs, Span};
use crate::{Comm, progress};
use granum::__private::messages::is_host;
use granum::{Array, Element, OffsetArray, Result, View};
use std::rc::Rc;

/// On the host, MPI reads and writes runs of this many bytes in the array faster than they can be packed.
const LONG_RUN: usize = 64;

pub struct Halo<T, const N: usize> {
    /// Messages that are always packed, to send and to receive.
    packed: [Batch<T, N>; 2],
    /// Those that MPI can take from the array itself.
    direct: [Batch<T, N>; 2],
    /// The cells that wrap around to their own rank, and their ghosts.
    own: [Batch<T, N>; 2],
}

/// Messages that share a buffer.
struct Batch<T, const N: usize> {
    messages: Vec<Message>,
    packing: Packing<N>,
    buffer: Array<T, 1>,
}

struct Message {
    peer: usize,
    /// The first byte in the buffer, and their number.
    place: (usize, usize),
    /// From the start of the local array.
    in_array: Option<Extent>,
}

/// The channel of one array's halo, and its tag. Nothing else has both, so a receive matches only a message of its
/// size.
pub type Line = (Rc<Channel>, u16);

/// Messages in flight. MPI has the addresses of borrowed memory, so even a panic waits for them.
pub struct Flight(Requests);

pub type Meanwhile<'a, T, const N: usize> = dyn FnMut(&OffsetArray<T, N>, &mut Flight) -> Result<()> + 'a;

impl Flight {
    pub fn has_landed(&mut self) -> bool {
        self.0.test()
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        progress::wait(&mut self.0);
    }
}

impl<T: Element, const N: usize> Halo<T, N> {
    pub fn new(comm: &Comm, blocks: &Blocks<N>, local: &View<T, N>) -> Result<Self> {
        let batches = |mut routes: Routes<N>| {
            let own = routes.remove_entry(&comm.rank()).into_iter().collect();
            let (direct, packed) = routes.into_iter().partition(|(_, boxes)| is_direct(comm, boxes, size_of::<T>()));
            let batch = |routes, is_direct| Batch::new(comm, routes, local, is_direct);
            Result::Ok([batch(packed, false)?, batch(direct, true)?, batch(own, false)?])
        };
        let [packed, direct, own] = batches(blocks.sends(comm.rank()))?;
        let [to_unpack, in_place, ghosts] = batches(blocks.receives(comm.rank()))?;
        Ok(Halo { packed: [packed, to_unpack], direct: [direct, in_place], own: [own, ghosts] })
    }

    /// Fills the ghost cells. `meanwhile` runs while the messages travel, once the rank's own cells have wrapped
    /// around. It could read any cell, so MPI then writes none itself.
    ///
    /// # Safety
    /// The array must have the device, the shape and the strides of that given to `new`.
    pub unsafe fn exchange(
        &mut self,
        comm: &Comm,
        (channel, tag): &Line,
        local: &mut OffsetArray<T, N>,
        meanwhile: Option<&mut Meanwhile<T, N>>,
    ) -> Result<()> {
        let (q, staging) = (comm.queue(), &comm.staging);
        let Halo { packed: [outgoing, incoming], direct: [direct_out, direct_in], own: [own, own_ghosts] } = self;
        // Nothing that can fail stands between the first message and the last.
        outgoing.packing.pack(q, &mut outgoing.buffer, local.array_mut())?;
        let source = outgoing.span(|buffer| staging.source(buffer))?;
        // SAFETY: a buffer is unpacked after all its messages have arrived.
        let target = |batch: &mut Batch<T, N>| batch.span(|buffer| unsafe { staging.target(buffer) });
        let (target, direct_target) = (target(incoming)?, if meanwhile.is_some() { target(direct_in)? } else { None });

        let (mut flight, start) = (Flight(Requests::default()), local.array_mut().as_ptr().cast_mut().cast());
        // SAFETY: the flight ends within the borrows. Until then the owned cells are only read, and each ghost cell has
        // one writer. Both ends of a message derive its size from blocks that they have agreed on.
        unsafe {
            for (batch, buffer) in [(&*direct_in, direct_target), (incoming, target)] {
                batch.each(start, buffer, |from, at, extent| {
                    channel.start_receive(from, *tag, at, extent, &mut flight.0)
                });
            }
            for (batch, buffer) in [(&*direct_out, None), (outgoing, source)] {
                batch.each(start, buffer, |to, at, extent| channel.start_send(to, *tag, at, extent, &mut flight.0));
            }
        }
        own.packing.copy(q, &own_ghosts.packing, local.array_mut(), &mut own.buffer)?;
        meanwhile.map_or(Ok(()), |work| work(local, &mut flight))?;
        drop(flight);
        incoming.packing.unpack(q, local.array_mut(), &incoming.buffer)?;
        direct_target.map_or(Ok(()), |_| direct_in.packing.unpack(q, local.array_mut(), &direct_in.buffer))
    }
}

fn is_direct<const N: usize>(comm: &Comm, boxes: &[Cells<N>], element_size: usize) -> bool {
    let bytes = boxes.iter().map(len_of).sum::<usize>() * element_size;
    let runs: usize = boxes.iter().map(|cells| len_of(cells) / cells[N - 1].len()).sum();
    is_host(comm.queue()) && (runs * LONG_RUN..=MOST_COUNTED).contains(&bytes)
}

impl<T: Element, const N: usize> Batch<T, N> {
    fn new(comm: &Comm, routes: Routes<N>, local: &View<T, N>, is_direct: bool) -> Result<Self> {
        let label = format!("halo of {}", local.label());
        let packing = Packing::new(comm.queue(), &label, routes.values().flatten(), comm.order)?;
        let mut end = 0;
        let message = |(&peer, boxes): (&usize, &Vec<Cells<N>>)| {
            let bytes = boxes.iter().map(len_of).sum::<usize>() * size_of::<T>();
            let runs = boxes.iter().map(|cells| runs_of(&local.slice(cells.clone()), local));
            end += bytes;
            let in_array = is_direct.then(|| Extent::boxes(&runs.collect::<Vec<_>>()));
            Message { peer, place: (end - bytes, bytes), in_array }
        };
        let buffer = Array::zeros(comm.queue(), &label, [packing.len()])?;
        Ok(Batch { messages: routes.iter().map(message).collect(), packing, buffer })
    }

    /// Without messages there is nothing to wait for.
    fn span(&mut self, lend: impl FnOnce(&mut Array<T, 1>) -> Result<Span>) -> Result<Option<Span>> {
        (!self.messages.is_empty()).then(|| lend(&mut self.buffer)).transpose()
    }

    /// Visits the peer and the memory of each message: in the buffer if that is given, and otherwise in the local
    /// array.
    fn each(&self, array: *mut u8, buffer: Option<Span>, mut visit: impl FnMut(usize, *mut u8, &Extent)) {
        for &Message { peer, place: (first, bytes), ref in_array } in &self.messages {
            match buffer {
                Some(buffer) => visit(peer, buffer.part(first, bytes).start, &Extent::contiguous(bytes)),
                None => visit(peer, array, in_array.as_ref().expect("only direct messages go without a buffer")),
            }
        }
    }
}

/// Where there is a CPU the order is row-major.
fn runs_of<T: Element, const N: usize>(part: &View<T, N>, whole: &View<T, N>) -> Runs {
    let axes = (0..N - 1).rev().map(|axis| (part.extent(axis), part.strides()[axis] * size_of::<T>()));
    let offset = part.as_ptr().addr() - whole.as_ptr().addr();
    Runs { offset, bytes: part.extent(N - 1) * size_of::<T>(), axes: axes.collect() }
}
