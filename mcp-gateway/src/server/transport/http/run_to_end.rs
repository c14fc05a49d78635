//! Lets a request finish after its client has disconnected, without spawning a task for every request.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use tokio::runtime::Handle;

/// A wrapper that polls a future in place, and spawns it on the runtime if dropped unfinished.
pub(super) struct RunToEnd<T: Send + 'static>(Option<Pin<Box<dyn Future<Output = T> + Send>>>);

impl<T: Send> RunToEnd<T> {
    pub(super) fn new(future: impl Future<Output = T> + Send + 'static) -> Self {
        Self(Some(Box::pin(future)))
    }
}

impl<T: Send> Future for RunToEnd<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        // The future is taken out while it is polled, so that `drop` does not spawn it after a panic.
        let mut future = self.0.take().expect("a finished future is not polled again");
        let poll = future.as_mut().poll(context);
        self.0 = poll.is_pending().then_some(future);
        poll
    }
}

impl<T: Send> Drop for RunToEnd<T> {
    fn drop(&mut self) {
        if let (Some(future), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn(future);
        }
    }
}

/// Polls a future once if it is dropped before its first poll.
///
/// A router calls its handler only when it is polled, and hyper drops the future unpolled if the client
/// has already left. That request would otherwise have no audit record.
pub(crate) struct AlwaysStarted<F: Future + Unpin> {
    future: F,
    is_started: bool,
}

impl<F: Future + Unpin> AlwaysStarted<F> {
    pub(crate) fn new(future: F) -> Self {
        Self { future, is_started: false }
    }
}

impl<F: Future + Unpin> Future for AlwaysStarted<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        self.is_started = true;
        self.future.poll_unpin(context)
    }
}

impl<F: Future + Unpin> Drop for AlwaysStarted<F> {
    fn drop(&mut self) {
        if !self.is_started && Handle::try_current().is_ok() {
            (&mut self.future).now_or_never();
        }
    }
}
