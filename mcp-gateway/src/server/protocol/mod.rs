//! JSON-RPC and MCP: bytes in, bytes out. It does no I/O of its own.
//!
//! [`Endpoint::read`] checks what was sent, and [`Work::answer`] acts on it. Between the two a
//! transport learns what it must: whether to stream, and what cancels a call.

mod batch;
mod content;
mod cursor;
mod envelope;
mod error;
mod message;
mod mirrors;
mod notifications;
mod plan;
mod results;
mod revision;
mod work;

use std::sync::Arc;

pub(crate) use content::{CallResult, call_result};
pub(crate) use envelope::Envelope;
use error::RpcError;
pub(crate) use message::Id;
use message::{Body, Message};
pub(crate) use notifications::Notifications;
use plan::{Plan, Planner};
use results::Server;
pub(crate) use revision::Revision;
pub(crate) use work::Work;

use crate::audit::Unrecorded;
use crate::server::pipeline::{Pipeline, Sender};

/// The largest request that is served.
pub(crate) const MAX_REQUEST: usize = 1 << 20;

/// A gateway's tools, as MCP presents them.
pub(crate) struct Endpoint {
    pub(crate) pipeline: Arc<Pipeline>,
    server: Server,
    batch_replies: batch::Memory,
}

#[derive(Debug)]
pub(crate) struct Response {
    pub(crate) status: Status,
    /// A JSON-RPC response, or a batch of them, on one line.
    pub(crate) json: String,
    /// A transport keeps the whole response until it is sent.
    _share: Option<batch::Share>,
}

impl Response {
    fn new(status: Status, json: String) -> Self {
        Self { status, json, _share: None }
    }
}

impl AsRef<[u8]> for Response {
    fn as_ref(&self) -> &[u8] {
        self.json.as_bytes()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Answered,
    /// The message could not be taken up at all.
    Rejected,
    NoSuchMethod,
}

impl Endpoint {
    pub(crate) fn new(pipeline: Arc<Pipeline>) -> Self {
        Self {
            server: Server::of(&pipeline.catalog),
            batch_replies: batch::Memory::default(),
            pipeline,
        }
    }

    pub(crate) fn read(&self, sender: &Sender, envelope: Envelope<'_>, bytes: &[u8]) -> Work {
        let planner = Planner { pipeline: &self.pipeline, sender, envelope };
        let plan: Plan = if bytes.len() > MAX_REQUEST {
            // With its `id`, the client learns at once which request failed.
            let error = RpcError::invalid_request("the request is larger than 1 MiB");
            planner.refusal(Id::within(bytes), error)
        } else {
            planner.plan(bytes)
        };
        Work { plan, is_public: envelope.is_public(), is_on_a_stream: envelope.headers().is_none() }
    }

    /// `{"tools": [..]}` with all that the sender may call, or why it is not told.
    pub(crate) async fn all_tools(
        &self,
        sender: &Sender,
    ) -> Result<Result<String, String>, Unrecorded> {
        let listing = self.pipeline.list(sender, 0, usize::MAX).await?;
        Ok(self.server.listed(listing).map(|members| members.object()))
    }
}

/// Whether nothing at all may be said in reply to these bytes.
pub(crate) fn is_only_notifications(bytes: &[u8]) -> bool {
    let is_notification = |document| {
        !matches!(Message::read(document), Message::Request(_) | Message::Invalid { .. })
    };
    match message::parse_body(bytes) {
        Ok(Body::Single(document)) => is_notification(document),
        Ok(Body::Batch(members)) => members.into_iter().all(is_notification),
        Err(_) => false,
    }
}
