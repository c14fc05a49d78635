//! What a record holds. No field can hold an argument, a result, an error's text or a credential.

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::Value;

use super::key::Digest;
use crate::access::{Caller, Origin};

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event {
    Start {
        gateway: String,
        version: String,
        key_id: String,
        manifest: Value,
        reach: Value,
    },
    Call(CallRecord),
    List {
        #[serde(flatten)]
        who: Who,
        /// How many tools the caller was shown.
        tools: usize,
    },
    Stop,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct CallRecord {
    #[serde(flatten)]
    pub(super) who: Who,
    pub(super) tool: Option<String>,
    pub(super) outcome: Outcome,
    pub(super) duration_us: u64,
    pub(super) count: u64,
    pub(super) fingerprint: Option<Digest>,
    pub(super) touched: Vec<Digest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Ok,
    ToolError,
    Failed,
    Panicked,
    TimedOut,
    Cancelled,
    OutputTooLarge,
    InvalidArguments,
    UnknownTool,
    Forbidden,
    Unauthenticated,
    RateLimited,
    Overloaded,
    Malformed,
}

/// Who sent a request, as far as that is known, and from where.
#[derive(Debug, Clone)]
pub(crate) struct Who {
    caller: Option<Caller>,
    origin: Origin,
}

impl Who {
    pub(crate) fn new(caller: Option<&Caller>, origin: Origin) -> Self {
        Self { caller: caller.cloned(), origin }
    }
}

impl Serialize for Who {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let caller = self.caller.as_ref();
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry("auth", &caller.map(Caller::auth))?;
        fields.serialize_entry("caller", &caller.and_then(Caller::known_name))?;
        // The format has this, and no credential supplies it.
        fields.serialize_entry("credential_id", &None::<&str>)?;
        fields.serialize_entry("trace_id", &self.origin.trace)?;
        fields.serialize_entry("subject", &caller.and_then(Caller::subject))?;
        fields.serialize_entry("tenant", &caller.and_then(Caller::tenant))?;
        fields.serialize_entry("transport", &self.origin.transport)?;
        fields.serialize_entry("peer", &self.origin.peer)?;
        fields.end()
    }
}
