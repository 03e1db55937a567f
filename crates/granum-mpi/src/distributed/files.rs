//! Lends distributed arrays to rank 0 as whole ones, which it writes to files or reads from them piece by piece.
//!
//! Rank 0 runs the user's closure. For each piece it announces a command, which all ranks then carry out together. The
//! others do nothing but wait for commands, whatever fails, until the last one says that the closure has returned.

use super::DistributedArray;
use crate::comm::Comm;
use crate::error::invalid;
use crate::progress;
use crate::signature::Signature;
use crate::wire::{Requests, Span};
use granum::{Element, Result, region};
use granum_io::{Description, FileElement, Piece, Sink, Source};
use std::{ops::Range, ptr};

const ROOT: usize = 0;

/// A [`DistributedArray`] of any rank whose elements a file can hold. This needs the feature `io`.
pub trait Distributed: Block {}

impl<T: FileElement, const N: usize> Distributed for DistributedArray<'_, T, N> {}

/// This seals [`Distributed`]. Its pieces have the indices of the whole array, and lie in this rank's block.
pub trait Block {
    fn check(&self, comm: &Comm) -> Result<()>;
    fn whole(&self) -> Description;
    fn cells_of(&self, rank: usize) -> Vec<Range<usize>>;
    fn read_own(&self, piece: &Piece, bytes: &mut [u8]) -> Result<()>;
    fn write_own(&mut self, piece: &Piece, bytes: &[u8]) -> Result<()>;
}

impl<T: FileElement, const N: usize> Block for DistributedArray<'_, T, N> {
    fn check(&self, comm: &Comm) -> Result<()> {
        if !ptr::eq(comm, self.comm) {
            let label = self.local.array().label();
            return Err(invalid(format!("{label:?} was made with another `Comm`; save or load it with that one")));
        }
        self.check_local()
    }

    fn whole(&self) -> Description {
        Description::of::<T>(&self.shape())
    }

    fn cells_of(&self, rank: usize) -> Vec<Range<usize>> {
        self.blocks.cells_of(rank).into()
    }

    fn read_own(&self, piece: &Piece, bytes: &mut [u8]) -> Result<()> {
        self.local.array().read_piece(&self.in_local_array(piece), bytes)
    }

    fn write_own(&mut self, piece: &Piece, bytes: &[u8]) -> Result<()> {
        let piece = self.in_local_array(piece);
        self.local.array_mut().write_piece(&piece, bytes)
    }
}

impl<T: Element, const N: usize> DistributedArray<'_, T, N> {
    fn in_local_array(&self, piece: &Piece) -> Piece {
        let shift = |(range, local): (&Range<usize>, Range<isize>)| {
            let start = (range.start as isize - local.start) as usize;
            start..start + range.len()
        };
        Piece { ranges: piece.ranges.iter().zip(self.local.indices()).map(shift).collect(), axes: piece.axes.clone() }
    }
}

/// These are [collective](Comm), and need the feature `io`. Only rank 0 runs the closure and touches the file, and no
/// rank holds more than a few of [`granum_io::Options`]'s buffers. An error of the closure is returned on all ranks.
///
/// The other ranks wait for the closure, so a collective, an exchange or a message in it is an error.
impl Comm {
    /// Gives `write` the whole of each array, without ghost cells, as a source for any format of [`granum_io`].
    ///
    #[cfg_attr(feature = "hdf5", doc = "```no_run")]
    #[cfg_attr(not(feature = "hdf5"), doc = "```ignore")]
    /// use granum_mpi::{Blocks, DistributedArray, granum_io::hdf5};
    ///
    /// granum_mpi::run(|comm| {
    ///     let mut u = DistributedArray::<f64, 2>::zeros(comm, "u", Blocks::new([60, 50]))?;
    ///     comm.save([&u], |[u]| hdf5::create("state.h5", |file| file.write("u", u)))?;
    ///     comm.load([&mut u], |[u]| hdf5::Reader::open("state.h5")?.read_into("u", u))?;
    ///     Ok(())
    /// });
    /// ```
    pub fn save<const K: usize>(
        &self,
        arrays: [&dyn Distributed; K],
        write: impl FnOnce([&dyn Source; K]) -> Result<()>,
    ) -> Result<()> {
        let _region = region("save");
        let wholes = numbered(self, arrays.map(Borrowed::Shared));
        self.lend("save", wholes, |wholes| write(wholes.each_ref().map(|whole| whole as &dyn Source)))
    }

    /// Gives `read` the whole of each array as a sink, and returns its result, such as the step and the time, on all
    /// ranks. The file may come from any number of ranks. Ghost cells keep their values until the next exchange.
    pub fn load<'a, R: Element, const K: usize>(
        &'a self,
        arrays: [&'a mut dyn Distributed; K],
        read: impl FnOnce([&mut dyn Sink; K]) -> Result<R>,
    ) -> Result<R> {
        let _region = region("load");
        let wholes = numbered(self, arrays.map(Borrowed::Mutable));
        self.lend("load", wholes, |wholes| read(wholes.each_mut().map(|whole| whole as &mut dyn Sink)))
    }

    fn lend<'a, R: Element, const K: usize>(
        &self,
        call: &str,
        mut wholes: [Whole<'a>; K],
        work: impl FnOnce(&mut [Whole<'a>; K]) -> Result<R>,
    ) -> Result<R> {
        // The first block tells how an array is cut.
        let arrays = wholes.each_ref().map(|whole| (whole.array().whole(), whole.array().cells_of(ROOT)));
        let signature = Signature::new(format_args!("`{call}` of {arrays:?}")).and::<R>();
        let checked = wholes.iter().try_for_each(|whole| whole.array().check(self));
        self.collectives.agree(signature, checked.and_then(|()| self.queue().fence()))?;
        let result = if self.rank() == ROOT {
            self.is_alone.set(true);
            let result = work(&mut wholes);
            self.is_alone.set(false);
            announce(self, Command::FINISH)?;
            result.map(Some)
        } else {
            serve(self, &mut wholes);
            Ok(None)
        };
        let ((), results) = self.collectives.share(signature, result.map(|value| ((), value)))?;
        Ok(results[ROOT].expect("the root has a result"))
    }
}

/// What rank 0 asks of the others. A distributed array has at most three axes.
#[derive(Clone, Copy, Element)]
struct Command {
    action: Action,
    array: usize,
    /// For each axis, the start and the end of the piece, and the entry of [`Piece::axes`].
    axes: [[usize; 3]; 3],
}

#[derive(Clone, Copy, PartialEq, Element)]
enum Action {
    Finish,
    Gather,
    Scatter,
}

impl Command {
    const FINISH: Command = Command { action: Action::Finish, array: 0, axes: [[0; 3]; 3] };

    fn new(action: Action, array: usize, piece: &Piece) -> Command {
        let mut axes = [[0; 3]; 3];
        for (axis, range) in piece.ranges.iter().enumerate() {
            axes[axis] = [range.start, range.end, piece.axes[axis]];
        }
        Command { action, array, axes }
    }

    fn piece(&self, rank: usize) -> Piece {
        let (ranges, axes) = self.axes[..rank].iter().map(|&[start, end, axis]| (start..end, axis)).unzip();
        Piece { ranges, axes }
    }
}

/// Gives all ranks the root's command.
fn announce(comm: &Comm, command: Command) -> Result<Command> {
    let signature = Signature::new(format_args!("the closure of `save` or `load`, which rank 0 runs alone"));
    comm.collectives.share(signature, Ok(((), command))).map(|((), commands)| commands[ROOT])
}

/// The root gets each error too, and its closure decides what follows from that.
fn serve(comm: &Comm, wholes: &mut [Whole]) {
    loop {
        let Ok(command) = announce(comm, Command::FINISH) else { continue };
        if command.action == Action::Finish {
            return;
        }
        let whole = &mut wholes[command.array];
        let piece = command.piece(whole.describe().shape.len());
        if command.action == Action::Gather { whole.gather(&piece, &mut []) } else { whole.scatter(&piece, &[]) }.ok();
    }
}

enum Borrowed<'a> {
    Shared(&'a dyn Distributed),
    Mutable(&'a mut dyn Distributed),
}

/// One array of the call. On the root it stands for the whole.
struct Whole<'a> {
    comm: &'a Comm,
    number: usize,
    array: Borrowed<'a>,
}

fn numbered<'a, const K: usize>(comm: &'a Comm, arrays: [Borrowed<'a>; K]) -> [Whole<'a>; K] {
    let mut numbers = 0..;
    arrays.map(|array| Whole { comm, number: numbers.next().expect("the range has no end"), array })
}

impl Whole<'_> {
    fn array(&self) -> &dyn Distributed {
        match &self.array {
            Borrowed::Shared(array) => *array,
            Borrowed::Mutable(array) => *array,
        }
    }

    /// The part of a piece that a rank owns, with a buffer for it, unless it is empty.
    fn share_of(&self, rank: usize, piece: &Piece) -> Option<(Piece, Vec<u8>)> {
        let cells = self.array().cells_of(rank);
        let overlaps = cells.iter().zip(&piece.ranges).map(|(own, all)| own.start.max(all.start)..own.end.min(all.end));
        let share = Piece { ranges: overlaps.collect(), axes: piece.axes.clone() };
        let bytes = vec![0; share.elements() * self.describe().element_size()];
        (!bytes.is_empty()).then_some((share, bytes))
    }

    /// Fills the root's `bytes`.
    fn gather(&self, piece: &Piece, bytes: &mut [u8]) -> Result<()> {
        let mut own = self.share_of(self.comm.rank(), piece);
        let copied = own.as_mut().map_or(Ok(()), |(share, buffer)| self.array().read_own(share, buffer));
        self.comm.collectives.agree(Signature::new(format_args!("a piece of `save`")), copied)?;
        if self.comm.rank() != ROOT {
            own.inspect(|(_, buffer)| self.send(ROOT, buffer));
            return Ok(());
        }
        let others = (1..self.comm.size())
            .filter_map(|rank| self.share_of(rank, piece).map(|(share, buffer)| (share, self.receive(rank, buffer))));
        for (share, buffer) in own.into_iter().chain(others) {
            for (in_piece, in_share) in rows(piece, &share, buffer.len()) {
                bytes[in_piece].copy_from_slice(&buffer[in_share]);
            }
        }
        Ok(())
    }

    /// Hands out the root's `bytes`.
    fn scatter(&mut self, piece: &Piece, bytes: &[u8]) -> Result<()> {
        let extract = |rank| {
            let (share, mut buffer) = self.share_of(rank, piece)?;
            for (in_piece, in_share) in rows(piece, &share, buffer.len()) {
                buffer[in_share].copy_from_slice(&bytes[in_piece]);
            }
            Some((share, buffer))
        };
        let own = if self.comm.rank() == ROOT {
            for rank in 1..self.comm.size() {
                extract(rank).inspect(|(_, buffer)| self.send(rank, buffer));
            }
            extract(ROOT)
        } else {
            self.share_of(self.comm.rank(), piece).map(|(share, buffer)| (share, self.receive(ROOT, buffer)))
        };
        let Borrowed::Mutable(array) = &mut self.array else { unreachable!("only `load` lends sinks") };
        let copied = own.map_or(Ok(()), |(share, buffer)| array.write_own(&share, &buffer));
        self.comm.collectives.agree(Signature::new(format_args!("a piece of `load`")), copied)
    }

    fn send(&self, to: usize, bytes: &[u8]) {
        let mut sending = Requests::default();
        // SAFETY: the bytes outlast the wait.
        unsafe { self.comm.collectives.start_send_span(to, 0, Span::new(bytes.as_ptr(), bytes.len()), &mut sending) };
        progress::wait(&mut sending);
    }

    fn receive(&self, from: usize, mut buffer: Vec<u8>) -> Vec<u8> {
        let mut receiving = Requests::default();
        let span = Span::new(buffer.as_mut_ptr(), buffer.len());
        // SAFETY: the buffer outlasts the wait. The ranks have agreed on the blocks and the piece, and so on its size.
        unsafe { self.comm.collectives.start_receive_span(from, 0, span, &mut receiving) };
        progress::wait(&mut receiving);
        buffer
    }
}

impl Source for Whole<'_> {
    fn describe(&self) -> Description {
        self.array().whole()
    }

    fn read_piece(&self, piece: &Piece, bytes: &mut [u8]) -> Result<()> {
        announce(self.comm, Command::new(Action::Gather, self.number, piece))?;
        self.gather(piece, bytes)
    }
}

impl Sink for Whole<'_> {
    fn write_piece(&mut self, piece: &Piece, bytes: &[u8]) -> Result<()> {
        announce(self.comm, Command::new(Action::Scatter, self.number, piece))?;
        self.scatter(piece, bytes)
    }
}

/// Where each run along the fastest axis of a share lies in the piece's buffer, and in its own of `share_bytes`.
fn rows(piece: &Piece, share: &Piece, share_bytes: usize) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let element_size = share_bytes / share.elements();
    let row_len = share.ranges[*share.axes.last().expect("a distributed array has an axis")].len();
    let row_bytes = row_len * element_size;
    (0..share_bytes / row_bytes).map(move |row| {
        let mut rest = row * row_len;
        let mut start = 0;
        let mut stride = element_size;
        for &axis in piece.axes.iter().rev() {
            let own = &share.ranges[axis];
            start += (own.start + rest % own.len() - piece.ranges[axis].start) * stride;
            rest /= own.len();
            stride *= piece.ranges[axis].len();
        }
        (start..start + row_bytes, row * row_bytes..(row + 1) * row_bytes)
    })
}
