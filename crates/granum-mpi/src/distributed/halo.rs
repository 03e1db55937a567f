//! The messages of a halo exchange: one for each neighbour, each way, after any [sheets](super::sheets).

use super::Blocks;
use super::neighbours::{Cells, Routes};
use super::packing::{Packing, len_of};
use super::sheets::Sheets;
use crate::comm::Comm;
use crate::progress;
use crate::wire::{Channel, Extent, MOST_COUNTED, Requests, Runs, Span};
use granum::__private::messages::{begin_write, is_host};
use granum::{Array, Element, OffsetArray, Result, View};
use std::{iter::repeat, rc::Rc};

/// On the host, MPI reads and writes runs of this many bytes in the array faster than they can be packed.
const LONG_RUN: usize = 64;

pub struct Halo<T, const N: usize> {
    /// Messages that are always packed, to send and to receive.
    packed: [Batch<T, N>; 2],
    /// Those that MPI can take from the array itself, and put there: the peer, and the bytes from the array's start.
    direct: [Vec<(usize, Extent)>; 2],
    /// Receives the direct ones instead, while a stencil reads the array.
    detour: Batch<T, N>,
    /// The cells that wrap around to their own rank, and their ghosts.
    own: [Packing<N>; 2],
    /// The ghosts that messages overwrite on their way, and room to keep them meanwhile.
    kept: (Packing<N>, Array<T, 1>),
}

/// The peer and the boxes of each message. Both ends list those between them in one order, in which MPI matches them.
type Messages<const N: usize> = Vec<(usize, Vec<Cells<N>>)>;

/// Messages that follow each other in a buffer.
struct Batch<T, const N: usize> {
    /// The peer and the number of bytes of each.
    messages: Vec<(usize, usize)>,
    packing: Packing<N>,
    buffer: Array<T, 1>,
}

/// The channel of one array's halo, and its tag. Nothing else has both, so a receive matches only a message of its
/// size.
pub type Line = (Rc<Channel>, u16);

/// Messages in flight. MPI has the addresses of borrowed memory, so even a panic waits for them.
pub struct Flight(Requests);

pub type Meanwhile<'a, L> = dyn FnMut(&L, &mut Flight) -> Result<()> + 'a;

/// A rank's block with its ghosts: the local array, or what a tape keeps in its place.
pub trait Local<T, const N: usize> {
    fn view(&mut self) -> &mut View<T, N>;
}

impl<T: Element, const N: usize> Local<T, N> for OffsetArray<T, N> {
    fn view(&mut self) -> &mut View<T, N> {
        self.array_mut()
    }
}

impl<T, const N: usize> Local<T, N> for View<T, N> {
    fn view(&mut self) -> &mut View<T, N> {
        self
    }
}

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
        let label = &format!("halo of {}", local.label());
        let rank = comm.rank();
        let sheets = Sheets::of::<T>(*blocks, comm.order);
        let messages = |routes: Routes<N>| -> Messages<N> {
            let split = |boxes| if let Some(sheets) = &sheets { sheets.messages(boxes) } else { vec![boxes] };
            routes.into_iter().flat_map(|(peer, boxes)| repeat(peer).zip(split(boxes))).collect()
        };
        let [(packed_out, direct_out, own), (packed_in, direct_in, own_ghosts)] = [Blocks::sends, Blocks::receives]
            .map(|find| {
                let mut routes = find(blocks, rank);
                let own = routes.remove(&rank).unwrap_or_default();
                let routes = sheets.as_ref().map_or(routes, |sheets| sheets.routes(find, rank));
                let (direct, packed) = routes.into_iter().partition(|(_, boxes)| is_direct::<T, N>(comm, boxes));
                (messages(packed), messages(direct), own)
            });
        let batch = |messages| Batch::new(comm, label, messages);
        let packing = |boxes: &[Cells<N>]| Packing::new(comm.queue(), label, boxes.iter(), comm.order);
        let in_array =
            |messages: &Messages<N>| messages.iter().map(|(peer, boxes)| (*peer, extent_of(boxes, local))).collect();
        let kept = packing(&sheets.as_ref().map_or(Vec::new(), |sheets| sheets.overwritten(rank)))?;
        let room = Array::zeros(comm.queue(), label, [kept.len()])?;
        Ok(Halo {
            packed: [batch(&packed_out)?, batch(&packed_in)?],
            direct: [in_array(&direct_out), in_array(&direct_in)],
            detour: batch(&direct_in)?,
            own: [packing(&own)?, packing(&own_ghosts)?],
            kept: (kept, room),
        })
    }

    /// Fills the ghost cells. `meanwhile` runs while the messages travel, once the rank's own cells have wrapped
    /// around. It could read any cell, so MPI then writes none itself.
    ///
    /// # Safety
    /// The array must have the device, the shape and the strides of that given to `new`.
    pub unsafe fn exchange<L: Local<T, N> + ?Sized>(
        &mut self,
        comm: &Comm,
        (channel, tag): &Line,
        local: &mut L,
        meanwhile: Option<&mut Meanwhile<L>>,
    ) -> Result<()> {
        let q = comm.queue();
        let staging = &comm.staging;
        let Halo { packed: [outgoing, incoming], direct: [direct_out, direct_in], detour, .. } = self;
        let ([own, own_ghosts], (kept, room)) = (&self.own, &mut self.kept);
        if !direct_in.is_empty() {
            begin_write(local.view())?;
        }
        // Whole rows take the ghosts at their ends along.
        own.copy(q, own_ghosts, local.view())?;
        kept.pack(q, room, local.view())?;
        // Nothing that can fail stands between the first message and the last.
        outgoing.packing.pack(q, &mut outgoing.buffer, local.view())?;
        let source = outgoing.span(|buffer| staging.source(buffer))?;
        // SAFETY: a buffer is unpacked after all its messages have arrived.
        let target = |batch: &mut Batch<T, N>| batch.span(|buffer| unsafe { staging.target(buffer) });
        let (target, detour_target) = (target(incoming)?, if meanwhile.is_some() { target(detour)? } else { None });

        let mut flight = Flight(Requests::default());
        let start = local.view().as_ptr().cast_mut().cast();
        // SAFETY: the flight ends within the borrows. Until then what is sent is only read, and each cell received
        // has one writer. Both ends of a message derive its size from blocks that they have agreed on.
        unsafe {
            let mut receive = |from, at, extent: &Extent| channel.start_receive(from, *tag, at, extent, &mut flight.0);
            match detour_target {
                Some(_) => detour.each(detour_target, &mut receive),
                None => direct_in.iter().for_each(|(from, extent)| receive(*from, start, extent)),
            }
            incoming.each(target, receive);
            let mut send = |to, at, extent: &Extent| channel.start_send(to, *tag, at, extent, &mut flight.0);
            direct_out.iter().for_each(|(to, extent)| send(*to, start, extent));
            outgoing.each(source, send);
        }
        meanwhile.map_or(Ok(()), |work| work(local, &mut flight))?;
        drop(flight);
        incoming.packing.unpack(q, local.view(), &incoming.buffer)?;
        detour_target.map_or(Ok(()), |_| detour.packing.unpack(q, local.view(), &detour.buffer))?;
        kept.unpack(q, local.view(), room)
    }
}

fn bytes_of<T, const N: usize>(boxes: &[Cells<N>]) -> usize {
    boxes.iter().map(len_of).sum::<usize>() * size_of::<T>()
}

fn is_direct<T, const N: usize>(comm: &Comm, boxes: &[Cells<N>]) -> bool {
    let runs: usize = boxes.iter().map(|cells| len_of(cells) / cells[N - 1].len()).sum();
    is_host(comm.queue()) && (runs * LONG_RUN..=MOST_COUNTED).contains(&bytes_of::<T, N>(boxes))
}

impl<T: Element, const N: usize> Batch<T, N> {
    fn new(comm: &Comm, label: &str, messages: &Messages<N>) -> Result<Self> {
        let packing = Packing::new(comm.queue(), label, messages.iter().flat_map(|(_, boxes)| boxes), comm.order)?;
        let messages = messages.iter().map(|(peer, boxes)| (*peer, bytes_of::<T, N>(boxes))).collect();
        // SAFETY: an exchange packs or receives all of the buffer before it reads any.
        let buffer = unsafe { comm.staging.buffer(comm.queue(), label, packing.len()) }?;
        Ok(Batch { messages, buffer, packing })
    }

    /// Without messages there is nothing to wait for.
    fn span(&mut self, lend: impl FnOnce(&mut Array<T, 1>) -> Result<Span>) -> Result<Option<Span>> {
        (!self.messages.is_empty()).then(|| lend(&mut self.buffer)).transpose()
    }

    /// Visits the peer and the memory of each message, given what [`span`](Self::span) returned.
    fn each(&self, buffer: Option<Span>, mut visit: impl FnMut(usize, *mut u8, &Extent)) {
        let (Some(buffer), mut first) = (buffer, 0) else { return };
        for &(peer, bytes) in &self.messages {
            visit(peer, buffer.part(first, bytes).start, &Extent::contiguous(bytes));
            first += bytes;
        }
    }
}

/// Where the boxes lie in a CPU's local array, which is row-major.
fn extent_of<T: Element, const N: usize>(boxes: &[Cells<N>], local: &View<T, N>) -> Extent {
    let runs = |cells: &Cells<N>| {
        let part = local.slice(cells.clone());
        let axes = (0..N - 1).rev().map(|axis| (part.extent(axis), part.strides()[axis] * size_of::<T>()));
        let offset = part.as_ptr().addr() - local.as_ptr().addr();
        Runs { offset, bytes: part.extent(N - 1) * size_of::<T>(), axes: axes.collect() }
    };
    Extent::boxes(&boxes.iter().map(runs).collect::<Vec<_>>())
}
