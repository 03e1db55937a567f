//! What a rank is about to do, in a form that others can compare with their own and show.

use granum::__private::messages;
use granum::Element;
use std::fmt::{self, Arguments};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::io::Write;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Signature {
    /// Of the whole text, and of the layout of the elements. It is never 0.
    pub hash: u64,
    /// Padded with zeroes, or cut short.
    text: [u8; 240],
}

impl Signature {
    pub const BLANK: Signature = Signature { hash: 0, text: [0; _] };

    pub fn new(text: Arguments) -> Signature {
        Signature::with_remark(text, format_args!(""))
    }

    /// Elements match if they have the same scalars and tags in one layout, so the ranks may be different programs.
    pub fn of<T: Element>(text: Arguments) -> Signature {
        Signature::with_remark(text, format_args!(" with elements `{}`", std::any::type_name::<T>())).and::<T>()
    }

    /// As [`of`](Self::of), and shows a label, in which the ranks may differ.
    pub fn labelled<T: Element>(text: Arguments, label: &str) -> Signature {
        Signature::with_remark(text, format_args!(" on {label:?} with elements `{}`", std::any::type_name::<T>()))
            .and::<T>()
    }

    /// Adds the layout of a type to what must match.
    pub fn and<T: Element>(self) -> Signature {
        let mut hasher = DefaultHasher::new();
        (self.hash, size_of::<T>()).hash(&mut hasher);
        messages::hash_layout::<T>(&mut hasher);
        Signature { hash: hasher.finish().max(1), ..self }
    }

    fn with_remark(text: Arguments, remark: Arguments) -> Signature {
        let text = text.to_string();
        let mut signature = Signature::BLANK;
        write!(&mut signature.text[..], "{text}{remark}").ok();
        Signature { hash: hash_of(text).max(1), ..signature }
    }
}

/// The same in every process of a program.
pub fn hash_of(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(String::from_utf8_lossy(&self.text).trim_end_matches('\0'))
    }
}
