//! How a transport tells the pipeline that nobody wants a call's answer any more.

use std::convert::Infallible;

use tokio::sync::oneshot;

/// Held for as long as the answer is wanted. Dropping it cancels the call.
pub(crate) struct CancelOnDrop {
    _sender: oneshot::Sender<Infallible>,
}

/// `Cancellation::default()` never fires.
#[derive(Default)]
pub(crate) struct Cancellation(Option<oneshot::Receiver<Infallible>>);

impl Cancellation {
    pub(crate) fn new() -> (CancelOnDrop, Self) {
        let (sender, dropped) = oneshot::channel();
        (CancelOnDrop { _sender: sender }, Self(Some(dropped)))
    }

    pub(super) async fn cancelled(&mut self) {
        match self.0.take() {
            Some(dropped) => drop(dropped.await),
            None => std::future::pending().await,
        }
    }
}
