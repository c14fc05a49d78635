//! Progress reports from long-running calls.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

/// Lets a tool report its progress. Reports are dropped if the client is not listening for them.
///
/// ```
/// # use mcp_gateway::{Progress, ToolError, tool};
/// /// Check every shelf.
/// #[tool(read_only)]
/// fn audit_shelves(progress: &Progress) -> Result<String, ToolError> {
///     for shelf in 1..=3 {
///         progress.report(shelf, Some(3));
///     }
///     Ok("All shelves are in order.".into())
/// }
///
/// // In a unit test:
/// assert!(audit_shelves(&Progress::default()).is_ok());
/// ```
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<Mutex<Option<Listener>>>>);

struct Listener {
    latest: Option<u64>,
    notify: Box<dyn FnMut(u64, Option<u64>) + Send>,
}

impl Progress {
    pub(crate) fn to(notify: impl FnMut(u64, Option<u64>) + Send + 'static) -> Self {
        let listener = Listener { latest: None, notify: Box::new(notify) };
        Self(Some(Arc::new(Mutex::new(Some(listener)))))
    }

    /// Drops the listener, because a plain `fn` may keep reporting after its timeout.
    pub(crate) fn end(&self) {
        if let Some(listener) = &self.0 {
            listener.lock().unwrap_or_else(PoisonError::into_inner).take();
        }
    }

    /// Reports that `done` steps are complete, out of `total` if that is known. MCP requires
    /// progress to increase, so a report that does not increase it is dropped.
    ///
    /// ```
    /// # let progress = mcp_gateway::Progress::default();
    /// progress.report(50, Some(100));
    /// ```
    pub fn report(&self, done: u64, total: Option<u64>) {
        let Some(listener) = &self.0 else { return };
        let mut listener = listener.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(listener) = listener.as_mut().filter(|listener| listener.latest < Some(done)) {
            listener.latest = Some(done);
            (listener.notify)(done, total);
        }
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Progress").finish_non_exhaustive()
    }
}
