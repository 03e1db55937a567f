//! The first step of every collective, in which the ranks check that they do the same thing and that none has failed.

use crate::error::invalid;
use crate::progress;
use crate::signature::Signature;
use crate::wire::{Channel, Requests, Span};
use granum::{Element, Error, ErrorKind, Result};
use std::mem::MaybeUninit;

/// A kind travels as its position here. If several ranks fail, the first kind is reported: it may mean that data is
/// lost.
const KINDS: [ErrorKind; 10] = {
    use ErrorKind::*;
    [Driver, Fault, Race, InvalidInput, Unavailable, OutOfMemory, Unsupported, Io, Interrupted, Numerical]
};

/// What each rank tells all others.
#[derive(Clone, Copy)]
#[repr(C)]
struct Vote {
    /// That of the signature, or 0 for a failure.
    hash: u64,
    /// A value that fits needs no second step. A failure has its kind and the length of its text here.
    room: MaybeUninit<[usize; 3]>,
}

impl Vote {
    fn new<V: Copy>(hash: u64, value: V) -> Vote {
        let mut room = MaybeUninit::<[usize; 3]>::zeroed();
        if Vote::holds::<V>() {
            // SAFETY: it fits.
            unsafe { room.as_mut_ptr().cast::<V>().write_unaligned(value) };
        }
        Vote { hash, room }
    }

    fn holds<V>() -> bool {
        size_of::<V>() <= size_of::<[usize; 3]>()
    }

    /// # Safety
    /// The vote must have been made with such a value, and hold it.
    unsafe fn value<V>(&self) -> V {
        // SAFETY: as the caller promises.
        unsafe { self.room.as_ptr().cast::<V>().read_unaligned() }
    }
}

impl Channel {
    /// Returns what this rank has prepared, if all ranks have the signature and have prepared without an error.
    /// Otherwise they all fail alike.
    pub fn agree<P>(&self, signature: Signature, prepared: Result<P>) -> Result<P> {
        self.vote(signature, prepared.as_ref().map(|_| ())).and(prepared)
    }

    /// As [`agree`](Self::agree), but also returns the value of each rank.
    pub fn share<P, V: Element>(&self, signature: Signature, prepared: Result<(P, V)>) -> Result<(P, Vec<V>)> {
        let signature = signature.and::<V>();
        let votes = self.vote(signature, prepared.as_ref().map(|(_, value)| *value))?;
        let (prepared, value) = prepared?;
        // SAFETY: the signatures match, so all ranks are here with a value of this layout.
        Ok((prepared, unsafe {
            if Vote::holds::<V>() { votes.iter().map(|vote| vote.value()).collect() } else { self.collect(value) }
        }))
    }

    fn vote<V: Copy>(&self, signature: Signature, value: Result<V, &Error>) -> Result<Vec<Vote>> {
        let text = value.err().map(Error::to_string).unwrap_or_default();
        let mine = match value {
            Ok(value) => Vote::new(signature.hash, value),
            Err(error) => Vote::new(0, [KINDS.iter().position(|&kind| kind == error.kind()).unwrap_or(0), text.len()]),
        };
        // SAFETY: every collective on the channel begins with this. All ranks get the same votes, and so take one
        // branch.
        unsafe {
            let votes = self.collect(mine);
            let failures = votes.iter().enumerate().filter(|(_, vote)| vote.hash == 0);
            let failures = failures.map(|(rank, vote)| (rank, vote.value::<[usize; 2]>()));
            if let Some((rank, [kind, len])) = failures.min_by_key(|&(_, [kind, _])| kind) {
                let mut text = text.into_bytes();
                text.resize(len, 0);
                self.broadcast(rank, Span::new(text.as_mut_ptr(), len));
                return Err(Error::new(KINDS[kind], format!("on rank {rank}: {}", String::from_utf8_lossy(&text))));
            }
            let Some(rank) = votes.iter().position(|vote| vote.hash != votes[0].hash) else { return Ok(votes) };
            let signatures = self.collect(signature);
            let difference = format!("rank 0 is at {}, but rank {rank} is at {}", signatures[0], signatures[rank]);
            Err(invalid(format!("{difference}; all ranks must make the same collective calls, with the same shapes")))
        }
    }

    /// # Safety
    /// All ranks must be about to call this, with one type.
    unsafe fn collect<V: Copy>(&self, mine: V) -> Vec<V> {
        let mut all = Vec::<V>::with_capacity(self.size());
        let mut requests = Requests::default();
        // SAFETY: both outlast the wait, after which each rank's value is there.
        unsafe {
            self.start_all_gather(Span::new(&mine, 1), all.as_mut_ptr().cast(), &mut requests);
            progress::wait(&mut requests);
            all.set_len(self.size());
        }
        all
    }
}
