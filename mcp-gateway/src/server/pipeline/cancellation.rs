//! How a transport tells the pipeline that nobody wants a call's answer any more.

use std::convert::Infallible;

use tokio::sync::oneshot;

/// Held for as long as the answer is wanted. Dropping it cancels the call.
pub(crate) struct Interest {
    _held: oneshot::Sender<Infallible>,
}

/// The default never comes.
#[derive(Default)]
pub(crate) struct Cancellation(Option<oneshot::Receiver<Infallible>>);

impl Cancellation {
    pub(crate) fn new() -> (Interest, Self) {
        let (held, dropped) = oneshot::channel();
        (Interest { _held: held }, Self(Some(dropped)))
    }

    pub(super) async fn comes(&mut self) {
        match self.0.take() {
            Some(dropped) => drop(dropped.await),
            None => std::future::pending().await,
        }
    }
}
