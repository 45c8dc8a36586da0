//! The ways in which a computation ends early.

/// Why a computation returned no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The caller cancelled the task, or one of its callbacks failed.
    #[error("cancelled")]
    Cancelled,
    /// The input has no answer; the text names the cause.
    #[error("{0}")]
    Invalid(String),
}

/// The result of every fallible computation in this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// An [`Error::Invalid`] with the given cause.
pub fn invalid(cause: impl ToString) -> Error {
    Error::Invalid(cause.to_string())
}
