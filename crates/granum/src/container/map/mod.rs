//! A hash map with open addressing.

mod key;

use crate::array::{Array, View, cell, row_major};
use crate::error::Result;
use crate::language::Element;
use crate::pattern::{Loan, Owner};
use crate::queue::Queue;
use crate::reducer::Any;
use granum_macros::{DeviceType, device, kernel};
use key::{Key, REMOVED};
use std::marker::PhantomData;

/// Bounds the work of a search in a map that is filling up. With half the slots free, a run of this length has a chance
/// of about 10^-21.
const MOST_PROBES: usize = 256;

/// A map into which all threads of a kernel may insert at once.
///
/// A key is any element without enums, such as `u64` or `[i32; 3]`. Two are the same if all their numbers are, where -0
/// is +0 and all NaNs are one. Each key has a *slot*: a position in [`values`](Self::values), which stays until the map
/// grows. A full map says so, and the host then makes it grow.
///
/// ```
/// # use granum::{HashMap, Insertion, prelude::*};
/// # let q = Queue::auto()?;
/// let mut roots = HashMap::new(&q, "roots", 10)?;
/// while q.parallel_reduce("fill", 0..100u32, Any, kernel!(|i| roots.insert(i * i, i) == Insertion::Full))? {
///     roots.grow(2 * roots.capacity())?;
/// }
/// assert_eq!(q.parallel_reduce("find", 40..50u32, Sum, kernel!(|i| roots.get(i).unwrap_or(0)))?, 7);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias = "UnorderedMap")]
#[derive(Debug, DeviceType)]
pub struct HashMap<K: Element, V: Element> {
    /// The cells of each slot. There is a power of two of slots.
    keys: Array<u64, 2>,
    values: Array<V, 1>,
    key: PhantomData<K>,
}

/// What became of a key that was inserted into a [`HashMap`].
#[derive(Clone, Copy, Debug, DeviceType)]
#[must_use = "the map may be full"]
pub enum Insertion {
    /// The key is new, and has this slot. Of several threads that insert one key, one gets this.
    New(usize),
    /// The key already had this slot.
    Present(usize),
    /// There was no room for the key.
    Full,
}

#[device]
impl Insertion {
    /// The key's slot, unless the map was full.
    pub fn slot(self) -> Option<usize> {
        match self {
            Insertion::New(slot) => Some(slot),
            Insertion::Present(slot) => Some(slot),
            Insertion::Full => None,
        }
    }
}

#[device]
impl PartialEq for Insertion {
    fn eq(&self, other: &Insertion) -> bool {
        match (*self, *other) {
            (Insertion::New(a), Insertion::New(b)) => a == b,
            (Insertion::Present(a), Insertion::Present(b)) => a == b,
            (a, b) => matches!((a, b), (Insertion::Full, Insertion::Full)),
        }
    }
}

impl Eq for Insertion {}

/// For the host. They run on the queue that made the map.
impl<K: Element, V: Element> HashMap<K, V> {
    /// An empty map with room for at least `capacity` keys. It has two to four slots for each.
    pub fn new(q: &Queue, label: &str, capacity: usize) -> Result<Self> {
        let slots = capacity.max(1).saturating_mul(2).checked_next_power_of_two().unwrap_or(usize::MAX);
        let keys = Array::zeros(q, label, row_major([slots, Key::<K>::CELLS]))?;
        Ok(HashMap { keys, values: Array::zeros(q, label, [slots])?, key: PhantomData })
    }

    /// Makes room for at least `capacity` keys, and frees the slots of those that were removed. The others may change
    /// their slots. If this fails, the map stays as it was.
    #[doc(alias = "rehash")]
    pub fn grow(&mut self, capacity: usize) -> Result<()> {
        let q = self.keys.queue();
        let label = self.keys.label();
        let is_removed = kernel!(|slot: usize| self.keys[[slot, Key::<K>::CELLS - 1]] & REMOVED != 0);
        if capacity <= self.capacity() && !q.parallel_reduce(label, self.slots(), Any, is_removed)? {
            return Ok(());
        }
        let mut capacity = capacity.max(self.capacity());
        loop {
            let mut larger = HashMap::new(q, label, capacity)?;
            let is_refused = kernel!(|slot: usize| {
                self.entry(slot).is_some_and(|(key, value)| larger.insert(key, value) == Insertion::Full)
            });
            if !q.parallel_reduce(label, self.slots(), Any, is_refused)? {
                *self = larger;
                return Ok(());
            }
            capacity *= 2;
        }
    }

    /// Removes every key, and zeroes the values.
    pub fn clear(&mut self) -> Result<()> {
        self.keys.fill(0).and_then(|()| self.values.fill(cell::zeroed()))
    }

    /// The number of keys. It waits.
    pub fn count(&self) -> Result<usize> {
        self.keys.queue().count(self.keys.label(), self.slots(), kernel!(|slot| self.key(slot).is_some()))
    }

    /// The keys with their values, in the order of their slots, which may differ from run to run. It waits.
    pub fn iter(&self) -> Result<impl Iterator<Item = (K, V)>> {
        let keys = self.keys.host()?;
        let values = self.values.host()?;
        Ok(self.slots().filter_map(move |slot| Some((Key::at(&keys, slot)?, values[slot]))))
    }

    /// The keys with their values, in ascending order of the keys.
    pub fn to_vec(&self) -> Result<Vec<(K, V)>>
    where
        K: Ord,
    {
        let mut pairs: Vec<_> = self.iter()?.collect();
        pairs.sort_unstable_by_key(|pair| pair.0);
        Ok(pairs)
    }
}

/// For kernels. The host may call those that read no element. In a kernel that inserts or removes, only the methods
/// that take `&mut self` may look at the keys: the others would be a race. So is inserting a key that the kernel also
/// removes.
#[device]
impl<K: Element, V: Element> HashMap<K, V> {
    /// How many keys are sure to fit, those that were removed since the map last grew included. More usually do.
    pub fn capacity(&self) -> usize {
        self.values.len() / 2
    }

    /// All slots. A launch over them visits each key with [`key`](Self::key) or [`entry`](Self::entry).
    pub fn slots(&self) -> std::ops::Range<usize> {
        0..self.values.len()
    }

    /// Adds the key with its value, unless the key is already there.
    #[track_caller]
    pub fn insert(&mut self, key: K, value: V) -> Insertion {
        let insertion = self.claim(key);
        if let Insertion::New(slot) = insertion {
            self.values[slot] = value;
        }
        insertion
    }

    /// Adds the key and writes no value. A new key's is zero, so threads can accumulate in it with atomics.
    #[track_caller]
    pub fn claim(&mut self, key: K) -> Insertion {
        let last = Key::<K>::CELLS - 1;
        let hash = Key::hash(key);
        'slots: for probe in 0..self.values.len().min(MOST_PROBES) {
            let slot = hash.wrapping_add(probe) & (self.values.len() - 1);
            for number in 0..last {
                let own = Key::cell(key, number);
                if self.keys.atomic_compare_exchange([slot, number], 0, own).is_err_and(|other| other != own) {
                    continue 'slots;
                }
            }
            let own = Key::cell(key, last);
            match self.keys.atomic_compare_exchange([slot, last], 0, own) {
                Ok(_) => return Insertion::New(slot),
                Err(other) if other == own => return Insertion::Present(slot),
                Err(other) if other == own | REMOVED => {
                    let is_first = self.keys.atomic_swap([slot, last], own) != own;
                    return if is_first { Insertion::New(slot) } else { Insertion::Present(slot) };
                }
                Err(_) => {}
            }
        }
        Insertion::Full
    }

    /// Takes the key out, and gives its value. Of several threads that remove one key, one gets that. The slot stays
    /// reserved for this key until the map [grows](Self::grow).
    #[doc(alias = "erase")]
    #[track_caller]
    pub fn remove(&mut self, key: K) -> Option<V> {
        let slots = self.values.len();
        let (slot, _) = search(key, slots, |at| self.keys.atomic_load(at))?;
        if self.keys.atomic_or([slot, Key::<K>::CELLS - 1], REMOVED) & REMOVED != 0 {
            return None;
        }
        Some(std::mem::replace(&mut self.values[slot], V::BLANK_ELEMENT))
    }

    /// Takes out the key of a slot, if it has one. It looks at no other slot, so a launch over the
    /// [`slots`](Self::slots) may first ask for each one's [`entry`](Self::entry).
    #[track_caller]
    pub fn remove_at(&mut self, slot: usize) -> Option<(K, V)> {
        let entry = self.entry(slot)?;
        self.keys[[slot, Key::<K>::CELLS - 1]] |= REMOVED;
        self.values[slot] = V::BLANK_ELEMENT;
        Some(entry)
    }

    /// Whether the key is there.
    #[doc(alias = "exists")]
    #[track_caller]
    pub fn contains_key(&self, key: K) -> bool {
        self.slot(key).is_some()
    }

    /// The value of a key.
    #[track_caller]
    pub fn get(&self, key: K) -> Option<V> {
        Some(self.values[self.slot(key)?])
    }

    /// The slot of a key.
    #[track_caller]
    pub fn slot(&self, key: K) -> Option<usize> {
        let (slot, is_removed) = search(key, self.values.len(), |at| self.keys[at])?;
        (!is_removed).then_some(slot)
    }

    /// The key of a slot, if it has one.
    #[track_caller]
    pub fn key(&self, slot: usize) -> Option<K> {
        Key::at(&self.keys, slot)
    }

    /// The key and the value of a slot, if it has a key.
    #[track_caller]
    pub fn entry(&self, slot: usize) -> Option<(K, V)> {
        Some((self.key(slot)?, self.values[slot]))
    }

    /// The value of each slot.
    pub fn values(&self) -> &View<V, 1> {
        &self.values
    }

    /// As [`values`](Self::values), but mutably.
    pub fn values_mut(&mut self) -> &mut View<V, 1> {
        &mut self.values
    }
}

/// The slot that a key has or had, and whether it has been removed.
#[device]
fn search<K: Element>(key: K, slots: usize, mut read: impl FnMut([usize; 2]) -> u64) -> Option<(usize, bool)> {
    let hash = Key::hash(key);
    'slots: for probe in 0..slots.min(MOST_PROBES) {
        let slot = hash.wrapping_add(probe) & (slots - 1);
        let mut found = 0;
        for number in 0..Key::<K>::CELLS {
            found = read([slot, number]);
            if found == 0 {
                return None;
            } else if found & !REMOVED != Key::cell(key, number) {
                continue 'slots;
            }
        }
        return Some((slot, found & REMOVED != 0));
    }
    None
}

impl<K: Element, V: Element> Owner for HashMap<K, V> {
    fn allocations<'a>(&'a self, visit: &mut dyn FnMut(Loan<'a>)) {
        self.keys.allocations(visit);
        self.values.allocations(visit);
    }
}
