//! Why a read failed.

use std::error::Error;
use std::fmt;

use anyhow::anyhow;

/// Why a source gave no answer. It quotes no argument and no data.
///
/// With `?` it goes to the log, and the model reads `<tool> failed`. Only an argument that cannot be
/// part of a URL's path is explained to the model.
///
/// ```
/// # use mcp_gateway::{ToolError, sources::SourceError};
/// fn explained(error: SourceError) -> ToolError {
///     if error.is_too_large() { ToolError::for_model("too many orders; narrow the dates") } else { error.into() }
/// }
/// ```
#[derive(Debug)]
pub struct SourceError {
    source: String,
    cause: Cause,
}

#[derive(Debug)]
pub(crate) struct Cause {
    kind: Kind,
    error: anyhow::Error,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    TooLarge,
    TimedOut,
    NotFound,
    /// The model can correct its call, and this tells it how.
    #[cfg(feature = "http")]
    BadArgument(&'static str),
    Other,
}

impl SourceError {
    /// Whether the answer was past the source's bound on bytes, rows or entries.
    #[must_use]
    pub fn is_too_large(&self) -> bool {
        self.cause.kind == Kind::TooLarge
    }

    /// Whether the source's own timeout, or the tool's, ran out.
    #[must_use]
    pub fn is_timeout(&self) -> bool {
        self.cause.kind == Kind::TimedOut
    }

    /// Whether there is no such file, the service answered 404, or `select` leads nowhere.
    #[must_use]
    pub fn is_not_found(&self) -> bool {
        self.cause.kind == Kind::NotFound
    }

    #[cfg(feature = "http")]
    pub(crate) fn model_message(&self) -> Option<&'static str> {
        if let Kind::BadArgument(message) = self.cause.kind { Some(message) } else { None }
    }
}

impl Cause {
    pub(crate) fn of(self, source: &str) -> SourceError {
        SourceError { source: source.into(), cause: self }
    }

    /// `setting` is the key that sets the bound.
    pub(crate) fn too_large(setting: &str, bound: usize) -> Self {
        Self {
            kind: Kind::TooLarge,
            error: anyhow!(
                "the answer exceeds `{setting}`, which is {bound}, so none of it is returned"
            ),
        }
    }

    pub(crate) fn timed_out() -> Self {
        Self {
            kind: Kind::TimedOut,
            error: anyhow!(
                "the backend did not answer within the source's `timeout`, or the tool's"
            ),
        }
    }

    #[cfg(feature = "http")]
    pub(crate) fn bad_argument(message: &'static str) -> Self {
        Self { kind: Kind::BadArgument(message), error: anyhow!(message) }
    }

    #[cfg(any(feature = "dir", feature = "http", feature = "upstream"))]
    pub(crate) fn not_found(error: impl Into<anyhow::Error>) -> Self {
        Self { kind: Kind::NotFound, error: error.into() }
    }
}

impl<E: Into<anyhow::Error>> From<E> for Cause {
    fn from(error: E) -> Self {
        Self { kind: Kind::Other, error: error.into() }
    }
}

impl fmt::Display for SourceError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "source `{}`: {:#}", self.source, self.cause.error)
    }
}

impl Error for SourceError {}
