//! The errors that this crate makes itself.

pub(crate) fn invalid(text: String) -> granum::Error {
    granum::Error::new(granum::ErrorKind::InvalidInput, text)
}
