//! Writing a run. It fails closed: without a record there is no reply.

mod chain;
mod files;
mod floods;
mod memory;
mod pending;
mod stream;
mod trail;
mod writer;

pub(crate) use chain::Sink;
pub(crate) use files::Files;
pub(crate) use memory::Memory;
pub(crate) use pending::{PendingCall, Watcher};
pub(crate) use stream::Stream;
pub(crate) use trail::{Recorded, Trail};

/// The trail is not taking writes. The cause is in the log.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Unrecorded;

impl Unrecorded {
    fn because(error: &std::io::Error) -> Self {
        tracing::error!(%error, "cannot write the audit trail; no tool runs until it takes writes again");
        Self
    }
}

#[cfg(test)]
mod tests;
