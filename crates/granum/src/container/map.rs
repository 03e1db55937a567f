//! A hash map with open addressing. A key is claimed by one atomic, so no thread waits for another.

use crate::array::{Array, View, cell};
use crate::error::Result;
use crate::language::{Element, Integer};
use crate::pattern::{Loan, Owner};
use crate::queue::Queue;
use crate::reducer::Any;
use granum_macros::{DeviceType, device, kernel};

/// Bounds the work of a search in a map that is filling up. With half the slots free, a run of this length has a chance
/// of about 10^-21.
const MOST_PROBES: usize = 256;

/// A map from integers to elements, into which all threads of a kernel may insert at once.
///
/// Each key has a *slot*: a position in [`values`](Self::values), which stays until the map grows. A full map says so,
/// and the host then makes it grow. Pack a key of several parts into a `u64`.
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
pub struct HashMap<K: Integer, V: Element> {
    /// A power of two of slots, in which 0 means none. One more slot is for the key 0, and holds 1 if that is there.
    keys: Array<K, 1>,
    values: Array<V, 1>,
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
impl<K: Integer, V: Element> HashMap<K, V> {
    /// An empty map with room for at least `capacity` keys. It has two to four slots for each.
    pub fn new(q: &Queue, label: &str, capacity: usize) -> Result<Self> {
        let slots = capacity.max(1).saturating_mul(2).checked_next_power_of_two().map_or(usize::MAX, |slots| slots + 1);
        Ok(HashMap { keys: Array::zeros(q, label, [slots])?, values: Array::zeros(q, label, [slots])? })
    }

    /// Makes room for at least `capacity` keys, which may change their slots. If this fails, the map stays as it was.
    pub fn grow(&mut self, mut capacity: usize) -> Result<()> {
        while capacity > self.capacity() {
            let q = self.keys.queue();
            let label = self.keys.label();
            let mut larger = HashMap::new(q, label, capacity)?;
            let is_refused = kernel!(|slot: usize| {
                self.key(slot).is_some_and(|key| larger.insert(key, self.values[slot]) == Insertion::Full)
            });
            match q.parallel_reduce(label, 0..self.keys.len(), Any, is_refused)? {
                true => capacity *= 2,
                false => *self = larger,
            }
        }
        Ok(())
    }

    /// Removes every key, and zeroes the values.
    pub fn clear(&mut self) -> Result<()> {
        self.keys.fill(K::ZERO).and_then(|()| self.values.fill(cell::zeroed()))
    }

    /// The number of keys. It waits.
    pub fn count(&self) -> Result<usize> {
        self.keys.queue().count(self.keys.label(), 0..self.keys.len(), kernel!(|slot| self.keys[slot] != K::ZERO))
    }

    /// The keys with their values, in ascending order of the keys.
    pub fn to_vec(&self) -> Result<Vec<(K, V)>> {
        let mut pairs: Vec<_> = self.keys.to_vec()?.into_iter().zip(self.values.to_vec()?).collect();
        let zero = pairs.pop().filter(|pair| pair.0 != K::ZERO).map(|pair| (K::ZERO, pair.1));
        pairs.retain(|pair| pair.0 != K::ZERO);
        pairs.extend(zero);
        pairs.sort_unstable_by_key(|pair| pair.0);
        Ok(pairs)
    }
}

/// For kernels. The host may call those that read no element. In a kernel that inserts, only [`insert`](Self::insert)
/// and [`claim`](Self::claim) may look at the keys: `get`, `slot` and `key` would be a race.
#[device]
impl<K: Integer, V: Element> HashMap<K, V> {
    /// How many keys are sure to fit. More usually do.
    pub fn capacity(&self) -> usize {
        self.keys.len() / 2
    }

    /// Adds the key with its value, unless the key is already there.
    pub fn insert(&mut self, key: K, value: V) -> Insertion {
        let insertion = self.claim(key);
        if let Insertion::New(slot) = insertion {
            self.values[slot] = value;
        }
        insertion
    }

    /// Adds the key and writes no value. A new key's is zero, so threads can accumulate in it with atomics.
    pub fn claim(&mut self, key: K) -> Insertion {
        let places = self.places(key);
        let mark = if key == K::ZERO { K::ONE } else { key };
        for probe in 0..places.count {
            let slot = places.slot(probe);
            match self.keys.atomic_compare_exchange(slot, K::ZERO, mark) {
                Ok(_) => return Insertion::New(slot),
                Err(other) if other == mark => return Insertion::Present(slot),
                Err(_) => {}
            }
        }
        Insertion::Full
    }

    /// The value of a key.
    pub fn get(&self, key: K) -> Option<V> {
        self.slot(key).map(|slot| self.values[slot])
    }

    /// The slot of a key.
    pub fn slot(&self, key: K) -> Option<usize> {
        let places = self.places(key);
        for probe in 0..places.count {
            let found = self.keys[places.slot(probe)];
            if found == K::ZERO {
                break;
            } else if found == key || key == K::ZERO {
                return Some(places.slot(probe));
            }
        }
        None
    }

    /// The key of a slot, if it has one. A launch over `0..map.values().len()` visits all keys with this.
    pub fn key(&self, slot: usize) -> Option<K> {
        let found = self.keys[slot];
        (found != K::ZERO).then_some(if slot + 1 == self.keys.len() { K::ZERO } else { found })
    }

    /// The value of each slot.
    pub fn values(&self) -> &View<V, 1> {
        &self.values
    }

    /// As [`values`](Self::values), but mutably.
    pub fn values_mut(&mut self) -> &mut View<V, 1> {
        &mut self.values
    }

    fn places(&self, key: K) -> Places {
        let slots = self.keys.len() - 1;
        match key == K::ZERO {
            true => Places { first: slots, mask: usize::MAX, count: 1 },
            false => Places { first: mix(key.to_sort_bits()) as usize, mask: slots - 1, count: slots.min(MOST_PROBES) },
        }
    }
}

/// The slots that a key may have.
#[derive(Clone, Copy, DeviceType)]
struct Places {
    first: usize,
    mask: usize,
    count: usize,
}

#[device]
impl Places {
    fn slot(self, probe: usize) -> usize {
        self.first.wrapping_add(probe) & self.mask
    }
}

/// Makes each bit depend on all, with the multipliers of SplitMix64. Keys on a grid would otherwise crowd together.
#[device]
fn mix(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

impl<K: Integer, V: Element> Owner for HashMap<K, V> {
    fn allocations<'a>(&'a self, visit: &mut dyn FnMut(Loan<'a>)) {
        self.keys.allocations(visit);
        self.values.allocations(visit);
    }
}
