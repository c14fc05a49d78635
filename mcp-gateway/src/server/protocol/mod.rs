//! JSON-RPC and MCP: bytes in, bytes out. This module does no I/O.
//!
//! [`Work::read`] checks what was sent, and [`Work::answer`] acts on it. Between the two, a
//! transport asks whether to stream, and says what cancels a call.

mod batch;
mod content;
mod cursor;
mod endpoint;
mod envelope;
mod error;
mod id;
mod message;
mod mirrors;
mod notifications;
mod plan;
mod response;
mod results;
mod revision;
mod work;

pub(crate) use content::{CallResult, call_result};
pub(crate) use endpoint::Endpoint;
pub(crate) use envelope::Envelope;
pub(crate) use id::Id;
pub(crate) use message::{MAX_REQUEST, is_only_notifications};
pub(crate) use notifications::Notifications;
pub(crate) use response::{Response, Status};
pub(crate) use revision::Revision;
pub(crate) use work::Work;
