//! A map that can return to an earlier state, for what is known within a branch.

use std::collections::BTreeMap;
use std::ops::{RangeBounds, RangeInclusive};

pub(super) struct ScopedMap<K, V> {
    entries: BTreeMap<K, V>,
    /// Each key that has changed, with its value before.
    changes: Vec<(K, Option<V>)>,
}

impl<K, V> Default for ScopedMap<K, V> {
    fn default() -> Self {
        ScopedMap { entries: BTreeMap::new(), changes: Vec::new() }
    }
}

impl<K: Ord + Clone, V: Copy> ScopedMap<K, V> {
    pub fn get(&self, key: &K) -> Option<V> {
        self.entries.get(key).copied()
    }

    pub fn insert(&mut self, key: K, value: V) {
        let before = self.entries.insert(key.clone(), value);
        self.changes.push((key, before));
    }

    pub fn remove_range(&mut self, keys: RangeInclusive<K>) {
        self.remove_if(keys, |_| true);
    }

    pub fn remove_if(&mut self, keys: impl RangeBounds<K>, goes: impl Fn(&K) -> bool) {
        self.changes.extend(self.entries.extract_if(keys, |key, _| goes(key)).map(|(key, value)| (key, Some(value))));
    }

    pub fn mark(&self) -> usize {
        self.changes.len()
    }

    pub fn roll_back(&mut self, mark: usize) {
        for (key, before) in self.changes.drain(mark..).rev() {
            match before {
                Some(value) => self.entries.insert(key, value),
                None => self.entries.remove(&key),
            };
        }
    }
}
