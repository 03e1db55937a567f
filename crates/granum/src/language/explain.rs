//! Items that exist for the wording of compile errors.
//!
//! Where rustc finds a method only in an `impl` whose bound fails, it prints the message of that bound. It does so for
//! every type of receiver only if the method takes `&mut self`. It prints none for a type parameter, or for a path to a
//! type that is not yet inferred, so there the name of a twin has to say what is missing.

use super::witness::{Slot, slot};
use std::collections;

/// Stands in for the twin of a free function that has none.
pub struct Unmarked;

#[diagnostic::on_unimplemented(
    message = "this function cannot be called from device code",
    label = "not a device function",
    note = "put `#[granum::device]` on its definition: on the function, or on its `impl` and its trait",
    note = "a kernel cannot capture a closure: define that inside the kernel, or make it a function",
    note = "the manual's language.md lists what device code has of `std`"
)]
pub trait DeviceFunction {}

/// Never applies. Each body declares a trait like it for the methods that it calls.
pub trait MissingTwin {
    fn twin() {}
}

impl<F: DeviceFunction> MissingTwin for F {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be made in device code",
    label = "kernels have no heap",
    note = "use a plain value or an array `[T; N]`, or make an `Array` on the host and capture it"
)]
pub trait DeviceHeap {}

/// The twins of the constructors of types on the heap. They cannot be called.
pub trait MissingHeap {
    fn new_marked_granum_device()
    where
        Self: DeviceHeap,
    {
    }
    fn with_capacity_marked_granum_device()
    where
        Self: DeviceHeap,
    {
    }
}

impl MissingHeap for String {}
impl<T> MissingHeap for Box<T> {}
impl<T> MissingHeap for Vec<T> {}
impl<T> MissingHeap for std::rc::Rc<T> {}
impl<T> MissingHeap for std::sync::Arc<T> {}
impl<T> MissingHeap for collections::BinaryHeap<T> {}
impl<T> MissingHeap for collections::BTreeSet<T> {}
impl<T> MissingHeap for collections::HashSet<T> {}
impl<T> MissingHeap for collections::VecDeque<T> {}
impl<K, V> MissingHeap for collections::BTreeMap<K, V> {}
impl<K, V> MissingHeap for collections::HashMap<K, V> {}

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
