//! JSON-RPC and MCP: bytes in, bytes out. It does no I/O of its own.

mod error;
mod message;
mod methods;
mod results;
mod revision;

use error::RpcError;
use message::{Body, Id, Message};
pub(crate) use results::{CallResult, call_result, listed_tools, tool_list};
use revision::Revision;

use crate::audit::{Outcome, Recorded};
use crate::json::Document;
use crate::pipeline::{Pipeline, Sender};

/// The largest request that a transport may hand over.
pub(crate) const MAX_REQUEST: usize = 1 << 20;

/// What the transport knows of a request.
pub(crate) struct Exchange<'a> {
    pub(crate) pipeline: &'a Pipeline,
    pub(crate) sender: &'a Sender,
    /// The revision that the client names outside the message.
    pub(crate) version: Option<&'a str>,
}

#[derive(Debug)]
pub(crate) enum Response {
    /// Nothing is owed, as for a notification.
    None,
    Answered(String),
    /// A JSON-RPC error for a message that could not be taken up at all.
    Rejected(String),
}

impl Exchange<'_> {
    pub(crate) async fn answer(&self, bytes: &[u8]) -> Response {
        match message::parse_body(bytes) {
            Ok(Body::Single(document)) => self.message(document).await,
            Ok(Body::Batch(members)) => self.batch(members).await,
            Err(error) => self.reject(None, None, error),
        }
    }

    /// Members run in turn, so that a batch holds no more of a tool's slots than one call does.
    async fn batch(&self, members: Vec<Document>) -> Response {
        if !self.named_revision().is_some_and(Revision::has_batches) {
            return self.reject(
                None,
                None,
                RpcError::invalid_request("batches belong to revision 2025-03-26 alone"),
            );
        }
        let mut replies = Vec::new();
        for member in members {
            if let Response::Answered(reply) | Response::Rejected(reply) =
                self.message(member).await
            {
                replies.push(reply);
            }
        }
        if replies.is_empty() {
            Response::None
        } else {
            Response::Answered(format!("[{}]", replies.join(",")))
        }
    }

    async fn message(&self, document: Document) -> Response {
        match Message::read(document) {
            Message::Request(request) => match request.check_revision(self.version) {
                Ok(()) => self.request(request).await,
                Err(error) => self.reject(Some(&request.id), request.tool(), error),
            },
            Message::UnanswerableCall { tool } => {
                // A notification gets no response, even when its record cannot be written.
                let _ = self.pipeline.refuse(
                    self.sender.who(),
                    tool.as_deref(),
                    Outcome::Malformed,
                    (),
                );
                Response::None
            }
            Message::Unanswered => Response::None,
            Message::Invalid { id, error } => self.reject(id.as_ref(), None, error),
        }
    }

    /// Records a malformed request, and answers it.
    fn reject(&self, id: Option<&Id>, tool: Option<&str>, error: RpcError) -> Response {
        let recorded = self.pipeline.refuse(self.sender.who(), tool, Outcome::Malformed, error);
        self.error(id, &recorded.map_or_else(RpcError::from, Recorded::into_inner))
    }

    fn error(&self, id: Option<&Id>, error: &RpcError) -> Response {
        let is_null_left_out = self.named_revision().is_some_and(Revision::omits_unreadable_id);
        let reply = error.reply(id, is_null_left_out);
        if error.rejects_message() { Response::Rejected(reply) } else { Response::Answered(reply) }
    }

    /// `None` when the client names one that is not supported.
    fn named_revision(&self) -> Option<Revision> {
        self.version.map_or(Some(Revision::UNNAMED), Revision::named)
    }
}
