//! Messages from one rank to another.

use crate::comm::Comm;
use crate::error::invalid;
use crate::progress::{Address, Transfer};
use crate::signature::{Signature, hash_of};
use crate::staging::unpack;
use crate::wire::TAGS;
use granum::{Array, Element, Result, View, region};
use std::{fmt, marker::PhantomData, rc::Rc};

/// A message is the elements of a view. Those from one rank to another with one tag arrive in the order in which they
/// were sent, and each needs a receive into a view of its shape and element type. Types match if they have the same
/// numbers in the same places.
///
/// Each of these fails if the rank does not exist, if the tag is above 32767, or if work on the view has failed.
impl Comm {
    /// Sends the view's elements to a rank. This may wait until that rank receives them.
    #[doc(alias = "MPI_Send")]
    pub fn send<T: Element, const N: usize>(&self, to: usize, tag: u16, view: &View<T, N>) -> Result<()> {
        let _region = region("send");
        let to = self.address(to, tag)?;
        let (span, _buffer) = self.staging.lend(view)?;
        self.count_send(to);
        // SAFETY: the borrow and the buffer outlast the wait.
        unsafe { Transfer::send(&self.mail, to, signature(view), span, None) }.wait().ok();
        Ok(())
    }

    /// Waits for a message from a rank, and copies it into the view.
    ///
    /// # Errors
    /// Also if the message has another shape or element type. It is then discarded, and the view is unchanged.
    #[doc(alias = "MPI_Recv")]
    pub fn receive<T: Element, const N: usize>(&self, from: usize, tag: u16, view: &mut View<T, N>) -> Result<()> {
        let _region = region("receive");
        let from = self.address(from, tag)?;
        // SAFETY: the buffer is read only if the wait succeeds. It and the borrow outlast that.
        let (transfer, buffer) = unsafe {
            let (span, buffer) = self.staging.lend_mut(view)?;
            (Transfer::receive(&self.mail, from, signature(view), span, None), buffer)
        };
        self.count_receive(from);
        complete(transfer, from, view, buffer.as_ref())
    }

    /// As [`send`](Self::send), but does not wait for the other rank. It takes a copy, so the view is free at once.
    #[doc(alias = "MPI_Isend")]
    pub fn start_send<T: Element, const N: usize>(
        &self,
        to: usize,
        tag: u16,
        view: &View<T, N>,
    ) -> Result<PendingSend<'_>> {
        let _region = region("send");
        let to = self.address(to, tag)?;
        let buffer = self.staging.pack(view)?;
        let span = self.staging.source(&buffer)?;
        self.count_send(to);
        // SAFETY: nothing else has the buffer.
        let transfer = unsafe { Transfer::send(&self.mail, to, signature(view), span, Some(Rc::new(buffer))) };
        Ok(PendingSend { transfer, comm: PhantomData })
    }

    /// As [`receive`](Self::receive), but returns at once. The view gets the elements in [`PendingReceive::wait`].
    #[doc(alias = "MPI_Irecv")]
    pub fn start_receive<'a, T: Element, const N: usize>(
        &'a self,
        from: usize,
        tag: u16,
        view: &'a mut View<T, N>,
    ) -> Result<PendingReceive<'a, T, N>> {
        let from = self.address(from, tag)?;
        // SAFETY: only a wait that has succeeded reads the buffer.
        let (transfer, buffer) = unsafe {
            let (span, buffer) = self.staging.room(self.staging.queue_near(view), view.label(), view.len())?;
            let buffer = Rc::new(buffer);
            (Transfer::receive(&self.mail, from, signature(view), span, Some(buffer.clone())), buffer)
        };
        self.count_receive(from);
        Ok(PendingReceive { transfer, from, view, buffer })
    }

    fn address(&self, peer: usize, tag: u16) -> Result<Address> {
        self.refuse_if_alone()?;
        if tag >= TAGS {
            return Err(invalid(format!("MPI does not promise the tag {tag}; use one from 0 to {}", TAGS - 1)));
        }
        self.check_rank(peer).map(|()| Address { peer, tag })
    }

    fn count_send(&self, to: Address) {
        let hash = hash_of((self.rank(), to.peer, to.tag));
        self.balance.update(|[count, hashes]| [count.wrapping_add(1), hashes.wrapping_add(hash)]);
    }

    fn count_receive(&self, from: Address) {
        let hash = hash_of((from.peer, self.rank(), from.tag));
        self.balance.update(|[count, hashes]| [count.wrapping_sub(1), hashes.wrapping_sub(hash)]);
    }
}

fn signature<T: Element, const N: usize>(view: &View<T, N>) -> Signature {
    Signature::of::<T>(format_args!("the shape {:?}", view.shape()))
}

fn complete<T: Element, const N: usize>(
    transfer: Transfer,
    Address { peer, tag }: Address,
    view: &mut View<T, N>,
    buffer: Option<&Array<T, 1>>,
) -> Result<()> {
    transfer.wait().map_err(|sent| {
        let label = view.label();
        let expected = signature(view);
        let problem = format!("the message from rank {peer} with tag {tag} has {sent}, but {label:?} has {expected}");
        invalid(format!("{problem}; receive into a view like the one that was sent"))
    })?;
    buffer.map_or(Ok(()), |buffer| unpack(view, buffer))
}

/// A message on its way out, from [`Comm::start_send`]. If this is dropped, the message is still delivered.
pub struct PendingSend<'a> {
    transfer: Transfer,
    comm: PhantomData<&'a Comm>,
}

impl PendingSend<'_> {
    /// Lets all messages advance, and says whether [`wait`](Self::wait) would return at once.
    pub fn is_done(&self) -> bool {
        self.transfer.is_done()
    }

    /// Waits until the message has left, and frees the copy.
    pub fn wait(self) {
        let _region = region("send");
        self.transfer.wait().ok();
    }
}

/// A message on its way in, from [`Comm::start_receive`]. If this is dropped, the message is discarded.
///
/// It advances while this thread is in a call of this crate, but not in your own calls of MPI.
#[must_use = "the view gets the elements in `wait`"]
pub struct PendingReceive<'a, T: Element, const N: usize> {
    transfer: Transfer,
    from: Address,
    view: &'a mut View<T, N>,
    buffer: Rc<Array<T, 1>>,
}

impl<T: Element, const N: usize> PendingReceive<'_, T, N> {
    /// Lets all messages advance, and says whether this one is here.
    pub fn is_done(&self) -> bool {
        self.transfer.is_done()
    }

    /// Waits for the message, and copies it into the view.
    ///
    /// # Errors
    /// As [`Comm::receive`].
    pub fn wait(self) -> Result<()> {
        let _region = region("receive");
        complete(self.transfer, self.from, self.view, Some(&self.buffer))
    }
}

impl fmt::Debug for PendingSend<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("PendingSend").finish_non_exhaustive()
    }
}

impl<T: Element, const N: usize> fmt::Debug for PendingReceive<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("PendingReceive").field("view", &self.view).finish_non_exhaustive()
    }
}
