//! JSON-RPC errors.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use super::message::Id;
use super::revision::Revision;
use crate::audit::Unrecorded;
use crate::text;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const INTERNAL_ERROR: i32 = -32603;
const UNSUPPORTED_VERSION: i32 = -32022;
/// MCP assigns no code for this, so it lies outside the reserved range.
const RATE_LIMITED: i32 = 429;

#[derive(Debug, Serialize)]
pub(super) struct RpcError {
    code: i32,
    message: Cow<'static, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Value>,
}

impl RpcError {
    fn new(code: i32, message: impl Into<Cow<'static, str>>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub(super) fn parse(message: String) -> Self {
        Self::new(PARSE_ERROR, message)
    }

    pub(super) fn invalid_request(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(INVALID_REQUEST, message)
    }

    pub(super) fn rate_limited(message: String) -> Self {
        Self::new(RATE_LIMITED, message)
    }

    pub(super) fn method_not_found() -> Self {
        Self::new(METHOD_NOT_FOUND, "method not found; this server offers tools alone")
    }

    pub(super) fn invalid_params(message: &'static str) -> Self {
        Self::new(INVALID_PARAMS, message)
    }

    /// It names no tool, so it is the same for one that the caller may not see.
    pub(super) fn unknown_tool() -> Self {
        Self::invalid_params("unknown tool; tools/list names those that you may call")
    }

    pub(super) fn unsupported_version(requested: &str) -> Self {
        let data = json!({ "supported": Revision::ALL.map(Revision::name), "requested": text::bounded(requested, 64) });
        Self { data: Some(data), ..Self::new(UNSUPPORTED_VERSION, "unsupported protocol version") }
    }

    pub(super) fn rejects_message(&self) -> bool {
        matches!(self.code, PARSE_ERROR | INVALID_REQUEST | UNSUPPORTED_VERSION)
    }

    pub(super) fn reply(&self, id: Option<&Id>, is_null_left_out: bool) -> String {
        let error = json!(self);
        match id {
            Some(id) => format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#),
            None if is_null_left_out => format!(r#"{{"jsonrpc":"2.0","error":{error}}}"#),
            None => format!(r#"{{"jsonrpc":"2.0","id":null,"error":{error}}}"#),
        }
    }
}

impl From<Unrecorded> for RpcError {
    fn from(Unrecorded: Unrecorded) -> Self {
        Self::new(INTERNAL_ERROR, "the request could not be recorded, so it is not answered")
    }
}
