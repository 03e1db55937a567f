//! The errors that this crate makes itself.

pub(crate) fn invalid(text: String) -> granum::Error {
    granum::__private::messages::error(granum::ErrorKind::InvalidInput, text)
}
