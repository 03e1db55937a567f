//! Items that exist for the wording of compile errors.
//!
//! Where rustc finds a method only in an `impl` whose bound fails, it prints the message of that bound. It does so for
//! every type of receiver only if the method takes `&mut self`. It prints none for a type parameter, or for a path to a
//! type that is not yet inferred, so there the name of a twin has to say what is missing.

use super::caller::Caller;
use super::method::{ByValue, Method, OfType};
use super::witness::{Call, Slot, never, slot};
use granum_ir::source::Def;
use std::collections;

/// Stands in for the twin of a free function that has none. rustc checks an alias only where it is used, and then
/// quotes no definition.
pub type Unmarked = <fn() as DeviceFunction>::Missing;

#[diagnostic::on_unimplemented(
    message = "this function cannot be called from device code",
    label = "not a device function",
    note = "if it is your function, put `#[granum::device]` on it",
    note = "if it is a closure, define it inside the kernel",
    note = "if it is a parameter, take a `Kernel<A, R, impl Body<A, R>>`, pass a `kernel!(..)`, and write `f.call(x)`",
    note = "the manual's language.md lists what device code has of `std`"
)]
pub trait DeviceFunction {
    type Missing;
}

/// After that error the alias is an unknown type. This gives it a twin of unknown type, whose call rustc drops silently.
pub trait MissingTwin<Unknown> {
    #[expect(non_upper_case_globals, reason = "it stands in for a function")]
    const twin: Unknown = panic!("a function without a twin does not compile");
}

impl<T, Unknown> MissingTwin<Unknown> for T {}

/// No type has this. Each body declares a trait with the twins of the methods that it calls, for the types that do.
#[diagnostic::on_unimplemented(
    message = "this function cannot be called from device code",
    label = "not a device function",
    note = "put `#[granum::device]` on its `impl`, and on its trait if it has one",
    note = "the manual's language.md lists what device code has of `std`"
)]
pub trait DeviceMethod {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be made in device code",
    label = "kernels have no heap",
    note = "use a plain value or an array, as from `std::array::from_fn`, or make an `Array` on the host and capture it"
)]
pub trait DeviceHeap {}

/// What the twin of a function of `S` returns if that makes an `R` on the heap.
type Allocated<R, S> = Call<R, Method<fn() -> Def, OfType, ByValue, S>>;

// These twins cannot be called. rustc quotes their bounds, so each signature stays on one line.

#[rustfmt::skip]
pub trait MissingCollection: Sized {
    fn new_marked_granum_device(_: Caller) -> Allocated<Self, Self> where Self: DeviceHeap {
        never()
    }

    fn with_capacity_marked_granum_device(_: usize, _: Caller) -> Allocated<Self, Self> where Self: DeviceHeap {
        never()
    }
}

#[rustfmt::skip]
pub trait MissingPointer<T>: Sized {
    fn new_marked_granum_device(_: T, _: Caller) -> Allocated<Self, Self> where Self: DeviceHeap {
        never()
    }
}

pub trait NoCollecting: Sized {
    fn collect_marked_granum_device<Collection: DeviceHeap>(self, _: Caller) -> Allocated<Collection, Self> {
        never()
    }
}

impl MissingCollection for String {}
impl<T> MissingCollection for Vec<T> {}
impl<T> MissingCollection for collections::BinaryHeap<T> {}
impl<T> MissingCollection for collections::BTreeSet<T> {}
impl<T> MissingCollection for collections::HashSet<T> {}
impl<T> MissingCollection for collections::VecDeque<T> {}
impl<K, V> MissingCollection for collections::BTreeMap<K, V> {}
impl<K, V> MissingCollection for collections::HashMap<K, V> {}
impl<T> MissingPointer<T> for Box<T> {}
impl<T> MissingPointer<T> for std::rc::Rc<T> {}
impl<T> MissingPointer<T> for std::sync::Arc<T> {}
impl<I: Iterator> NoCollecting for I {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be indexed in device code",
    label = "neither a view nor an array",
    note = "put `#[granum::device]` on its `impl Index`, and on its `impl IndexMut`"
)]
pub trait DeviceIndex {}

/// Never applies.
pub trait MissingIndex {
    fn device_index(&mut self) {}
    fn device_read(&mut self) {}
    fn device_change(&mut self) {}
    fn device_replace(&mut self) {}
}

impl<T: DeviceIndex + ?Sized> MissingIndex for T {}

/// Every type has this function and no module does. A module could export a variant under the name of another.
pub trait NamesVariants: Sized {
    fn device_code_needs_a_variant_named_with_its_enum() -> Slot<Self> {
        slot()
    }
}

impl<T> NamesVariants for T {}
