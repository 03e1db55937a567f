//! Enums of more than one scalar that other threads may be using, in native code.
//!
//! Which of their bytes are initialised depends on the tag, so they cannot be read one scalar at a time. Each is copied
//! as a whole, under a lock that its address selects.

use crate::fork::ForkSafe;
use crate::language::Element;
use crate::language::element::EnumVisitor;
use crate::sync::lock;
use std::sync::{Mutex, MutexGuard};

/// An enum of up to this many words is changed without an allocation.
const INLINE_WORDS: usize = 32;

fn lock_at<E>(at: *const E) -> MutexGuard<'static, ()> {
    static LOCKS: [ForkSafe<Mutex<()>>; 1021] = [const { ForkSafe::new(Mutex::new(())) }; 1021];
    lock(LOCKS[at.addr() % LOCKS.len()].get())
}

/// Copies the wide enums of a shared element to `to`.
///
/// # Safety
/// `from` must be a valid element whose wide enums others write only through this module, and `to` room for one.
#[inline(always)]
pub(super) unsafe fn load<T: Element>(from: *const T, to: *mut T) {
    struct Loader<T> {
        from: *const T,
        to: *mut T,
    }
    impl<T> EnumVisitor for Loader<T> {
        fn visit<E: Element>(&mut self, offset: usize) {
            let from = self.from.wrapping_byte_add(offset).cast::<E>();
            let _guard = lock_at(from);
            // SAFETY: both have an `E` at this offset, and the lock of the shared one is held.
            unsafe { self.to.byte_add(offset).cast::<E>().write(from.read()) };
        }
    }
    T::wide_enums(0, &mut Loader { from, to });
}

/// Stores what differs in the wide enums of `new` from those of `old`, or all of them.
///
/// # Safety
/// `to` must be room for an element, whose wide enums others use only through this module. `old` must have been
/// loaded from there.
#[inline(always)]
pub(super) unsafe fn store<T: Element>(to: *mut T, old: Option<&T>, new: &T) {
    struct Storer<'a, T> {
        to: *mut T,
        old: Option<&'a T>,
        new: &'a T,
    }
    impl<T> EnumVisitor for Storer<'_, T> {
        fn visit<E: Element>(&mut self, offset: usize) {
            // SAFETY: an element has an `E` at this offset.
            let part = |whole: &T| unsafe { std::ptr::from_ref(whole).byte_add(offset).cast::<E>().read() };
            let to = self.to.wrapping_byte_add(offset).cast::<E>();
            let new = part(self.new);
            let _guard = lock_at(to);
            match self.old.map(part) {
                // SAFETY: there is room for an `E` at this offset, and its lock is held.
                None => unsafe { to.write(new) },
                // SAFETY: as above, and `old` was loaded from there, so it holds a value.
                Some(old) => unsafe { apply_change(&mut *to, &old, &new) },
            }
        }
    }
    T::wide_enums(0, &mut Storer { to, old, new });
}

/// Gives `current` the scalars in which `new` differs from `old`. Another thread may have changed other fields of the
/// variant meanwhile, which in generated code is no race.
fn apply_change<E: Element>(current: &mut E, old: &E, new: &E) {
    let mut inline = [0; 3 * INLINE_WORDS];
    let mut spilled = vec![0; if E::WORDS > INLINE_WORDS { 3 * E::WORDS } else { 0 }];
    let words = if spilled.is_empty() { &mut inline[..] } else { &mut spilled };
    let (old_words, rest) = words.split_at_mut(E::WORDS);
    let (new_words, merged) = rest.split_at_mut(E::WORDS);
    old.encode(old_words);
    new.encode(new_words);
    if old_words != new_words {
        current.encode(merged);
        (0..E::WORDS).filter(|&k| old_words[k] != new_words[k]).for_each(|k| merged[k] = new_words[k]);
        *current = E::decode(merged).expect("each word is that of some value");
    }
}
