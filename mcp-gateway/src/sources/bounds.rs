//! The time and size limits that the built-in sources share.

use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::call;
use super::error::{Cause, SourceError};

pub(super) fn max_bytes() -> usize {
    4 << 20
}

#[cfg(any(feature = "dir", feature = "postgres", feature = "sqlite"))]
pub(super) fn max_rows() -> usize {
    10_000
}

/// A source's `timeout` setting, which is given in seconds.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Timeout(Duration);

impl Default for Timeout {
    fn default() -> Self {
        Self(Duration::from_secs(10))
    }
}

impl TryFrom<f64> for Timeout {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        (1.0..=300.0)
            .contains(&seconds)
            .then(|| Self(Duration::from_secs_f64(seconds)))
            .ok_or("must be 1 to 300 seconds")
    }
}

impl Timeout {
    /// Runs `read` with a deadline, and cancels it when that passes. The deadline is the earlier of
    /// the source's and the tool's.
    ///
    /// The future is boxed to prove `Send` here, because the compiler can fail to prove it inside a tool.
    pub(super) fn bound<'a, T, F>(
        self,
        source: &'a str,
        read: impl FnOnce(Instant) -> F,
    ) -> BoxFuture<'a, Result<T, SourceError>>
    where
        F: Future<Output = Result<T, Cause>> + Send + 'a,
    {
        let own = Instant::now() + self.0;
        let deadline = call::deadline().map_or(own, |of_tool| of_tool.min(own));
        let read = tokio::time::timeout_at(deadline.into(), read(deadline));
        Box::pin(async move {
            read.await.unwrap_or_else(|_| Err(Cause::timed_out())).map_err(|cause| cause.of(source))
        })
    }
}
