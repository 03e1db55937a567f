//! Typed handles for the things that the IR numbers, and the table that a handle indexes.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A position in a [`Table`].
pub trait Handle: Copy {
    /// What precedes the number in the text form: `r` for the register `r7`.
    const PREFIX: &'static str;

    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident $prefix:literal)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            #[inline]
            pub const fn new(index: usize) -> $name {
                assert!(index <= u32::MAX as usize, "a handle has 32 bits");
                $name(index as u32)
            }

            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Handle for $name {
            const PREFIX: &'static str = $prefix;

            #[inline]
            fn new(index: usize) -> $name {
                $name::new(index)
            }

            #[inline]
            fn index(self) -> usize {
                $name::index(self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }
    )*};
}

handles! {
    /// A scalar that one statement assigns.
    Register "r"
    /// A mutable array of scalars that belongs to one thread.
    LocalId "l"
    /// A captured view, or scratch.
    ArrayId "array"
    /// A place in the inlined code that indexes an array.
    AccessId "access"
    /// A place that can fault or print.
    SiteId "site"
}

/// A list that only handles of the type `Id` can index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table<Id, T> {
    entries: Vec<T>,
    id: PhantomData<fn(Id)>,
}

impl<Id: Handle, T> Table<Id, T> {
    pub fn new() -> Self {
        Table { entries: Vec::new(), id: PhantomData }
    }

    /// A table of `len` copies of `value`.
    pub fn filled(value: T, len: usize) -> Self
    where
        T: Clone,
    {
        Table { entries: vec![value; len], id: PhantomData }
    }

    /// Appends an entry, and returns its handle.
    pub fn push(&mut self, entry: T) -> Id {
        self.entries.push(entry);
        Id::new(self.entries.len() - 1)
    }

    pub fn truncate(&mut self, len: usize) {
        self.entries.truncate(len);
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn get(&self, id: Id) -> Option<&T> {
        self.entries.get(id.index())
    }

    pub fn get_mut(&mut self, id: Id) -> Option<&mut T> {
        self.entries.get_mut(id.index())
    }

    /// The entries, in order.
    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.entries.iter()
    }

    /// The handles of all entries, in order.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + Clone + use<Id, T> {
        (0..self.entries.len()).map(Id::new)
    }

    /// Each entry with its handle.
    pub fn enumerate(&self) -> impl Iterator<Item = (Id, &T)> {
        self.ids().zip(&self.entries)
    }
}

impl<Id: Handle, T> Default for Table<Id, T> {
    fn default() -> Self {
        Table::new()
    }
}

impl<Id: Handle, T> Index<Id> for Table<Id, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id) -> &T {
        &self.entries[id.index()]
    }
}

impl<Id: Handle, T> IndexMut<Id> for Table<Id, T> {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut T {
        &mut self.entries[id.index()]
    }
}

impl<Id, T> FromIterator<T> for Table<Id, T> {
    fn from_iter<I: IntoIterator<Item = T>>(entries: I) -> Self {
        Table { entries: entries.into_iter().collect(), id: PhantomData }
    }
}

impl<'a, Id, T> IntoIterator for &'a Table<Id, T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.iter()
    }
}
