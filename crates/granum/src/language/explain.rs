//! Items that exist for the wording of compile errors.
//!
//! Where rustc finds a method only in an `impl` whose bound fails, it prints the message of that bound. It does so for
//! every type of receiver only if the method takes `&mut self`.

/// Stands in for the twin of a free function that has none.
pub struct Unmarked;

#[diagnostic::on_unimplemented(
    message = "this function cannot be called from device code",
    label = "not a device function",
    note = "put `#[granum::device]` on its definition: on the function, or on its `impl` and its trait",
    note = "the manual's language.md lists what device code has of `std`"
)]
pub trait DeviceFunction {}

/// Never applies. Each body declares a trait like it for the methods that it calls.
pub trait MissingTwin {
    fn twin() {}
}

impl<F: DeviceFunction> MissingTwin for F {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be indexed in device code",
    label = "neither a view nor an array",
    note = "call a `#[granum::device]` method instead"
)]
pub trait DeviceIndex {}

/// Never applies.
pub trait MissingIndex {
    fn device_read(&mut self) {}
    fn device_change(&mut self) {}
    fn device_replace(&mut self) {}
}

impl<T: DeviceIndex + ?Sized> MissingIndex for T {}

#[diagnostic::on_unimplemented(
    message = "`?` cannot be used on `{Self}` in device code",
    label = "not an `Option`",
    note = "use `match`, or `.ok()?`"
)]
pub trait Optional {
    type Value;
    fn into_option(self) -> Option<Self::Value>;
}

impl<T> Optional for Option<T> {
    type Value = T;

    #[inline(always)]
    fn into_option(self) -> Self {
        self
    }
}
