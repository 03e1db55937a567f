//! The collectives that move data without joining it.

use crate::comm::Comm;
use crate::error::invalid;
use crate::progress;
use crate::signature::Signature;
use crate::staging::unpack;
use crate::wire::Requests;
use granum::{Array, Element, Result, View, region, row_major};

/// These are [collective](Comm).
impl Comm {
    /// Waits for this rank's queue, and then until all ranks have got here.
    #[doc(alias = "MPI_Barrier")]
    pub fn barrier(&self) -> Result<()> {
        let _region = region("barrier");
        self.collectives.agree(Signature::new(format_args!("`barrier`")), self.queue().fence())
    }

    /// Copies the view of the rank `root` to those of the others.
    #[doc(alias = "MPI_Bcast")]
    pub fn broadcast<T: Element, const N: usize>(&self, root: usize, view: &mut View<T, N>) -> Result<()> {
        let _region = region("broadcast");
        let is_root = self.rank() == root;
        let signature =
            Signature::of::<T>(format_args!("`broadcast` from rank {root} of the shape {:?}", view.shape()));
        // SAFETY: the buffer is read after the broadcast.
        let lent = if is_root { self.staging.lend(view) } else { unsafe { self.staging.lend_mut(view) } };
        // A fault would skip the unpacking, when the others can no longer be told.
        let lent = lent.and_then(|lent| self.staging.queue_near(view).fence().map(|()| lent));
        let (span, buffer) = self.collectives.agree(signature, lent)?;
        self.check_rank(root)?;
        // SAFETY: the ranks have agreed on the size, and the span is still lent.
        unsafe { self.collectives.broadcast(root, span) };
        buffer.filter(|_| !is_root).map_or(Ok(()), |buffer| unpack(view, &buffer))
    }

    /// Gives the rank `root` the views of all ranks, one after another along axis 0, in a new row-major array on its
    /// queue. The others get `None`. The views may differ in their extent on that axis.
    #[doc(alias = "MPI_Gather", alias = "MPI_Gatherv")]
    pub fn gather<T: Element, const N: usize>(&self, root: usize, view: &View<T, N>) -> Result<Option<Array<T, N>>> {
        const { assert!(N > 0, "a view of rank 0 has no axis to gather along; use `all_gather_value`") };
        let _region = region("gather");
        let mut shape = view.shape();
        let rest: String = shape[1..].iter().map(|extent| format!(", {extent}")).collect();
        let signature = Signature::of::<T>(format_args!("`gather` to rank {root} of the shape [_{rest}]"));
        let prepared = self.staging.lend(view).map(|lent| (lent, [shape[0], view.len()]));
        let ((mine, _buffer), parts) = self.collectives.share(signature, prepared)?;
        self.check_rank(root)?;
        let rows = parts.iter().try_fold(0usize, |sum, [rows, _]| sum.checked_add(*rows));
        shape[0] = rows.ok_or_else(|| invalid(format!("the views have over {} rows; gather fewer", usize::MAX)))?;

        let room = (self.rank() == root).then(|| {
            let whole = Array::zeros(self.queue(), view.label(), row_major(shape))?;
            // SAFETY: the buffer is read after all its parts have been received.
            Ok((unsafe { self.staging.room(self.queue(), view.label(), whole.len()) }?, whole))
        });
        let room = self.collectives.agree(signature, room.transpose())?;
        let mut requests = Requests::default();
        let mut first = 0;
        // SAFETY: each rank has told its size, and the spans outlast the wait.
        unsafe {
            if let Some(((all, _), _)) = &room {
                for (rank, bytes) in parts.iter().map(|[_, len]| len * size_of::<T>()).enumerate() {
                    self.collectives.start_receive_span(rank, 0, all.part(first, bytes), &mut requests);
                    first += bytes;
                }
            }
            self.collectives.start_send_span(root, 0, mine, &mut requests);
        }
        progress::wait(&mut requests);
        room.map(|((_, buffer), mut whole)| unpack(&mut whole, &buffer).map(|()| whole)).transpose()
    }

    /// The values of all ranks, in the order of the ranks.
    #[doc(alias = "MPI_Allgather")]
    pub fn all_gather_value<T: Element>(&self, value: T) -> Result<Vec<T>> {
        let _region = region("all_gather");
        let signature = Signature::of::<T>(format_args!("`all_gather_value`"));
        self.collectives.share(signature, Ok(((), value))).map(|((), values)| values)
    }
}
