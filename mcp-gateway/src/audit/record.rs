//! What a record holds. No field can hold an argument, a result, an error's text or a credential.

use std::borrow::Cow;
use std::net::IpAddr;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::checkpoint::Head;
use super::key::Digest;
use crate::access::keys::Holder;
use crate::access::{Auth, Caller, Origin, ToolPattern, TraceId, Transport};
use crate::sandbox::Sandbox;

/// The most ids that one call may note.
pub(crate) const MAX_TOUCHED: usize = 10_000;

#[derive(Debug, Clone)]
pub(crate) enum Event {
    /// The last three are null in a run that serves no tools.
    Start {
        gateway: String,
        version: String,
        key_id: String,
        manifest: Value,
        reach: Value,
        sandbox: Option<Sandbox>,
    },
    Call(CallRecord),
    List {
        who: Who,
        /// How many tools the caller was shown.
        tools: usize,
    },
    Prune {
        who: Who,
        before: Timestamp,
        records: u64,
        /// The last removed record of each run that goes on past it.
        cuts: Vec<Head>,
    },
    Keys {
        who: Who,
        change: KeyChange,
    },
    Stop,
}

/// A caller's rights after a change.
#[derive(Debug, Clone)]
pub(crate) struct KeyChange {
    pub(super) action: KeyAction,
    pub(crate) name: String,
    pub(super) key_credential_id: String,
    pub(super) key_tools: Vec<ToolPattern>,
    pub(super) key_tenant: Option<String>,
    pub(super) key_delegate: bool,
    pub(crate) key_expires: Option<Timestamp>,
    pub(crate) old_keys_end: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum KeyAction {
    Add,
    Rotate,
    Revoke,
}

impl KeyChange {
    pub(crate) fn of(action: KeyAction, holder: &Holder, old_keys_end: Option<Timestamp>) -> Self {
        Self {
            action,
            name: holder.name.clone(),
            key_credential_id: holder.newest_key().id.clone(),
            key_tools: holder.tools.clone(),
            key_tenant: holder.tenant.clone(),
            key_delegate: holder.delegate,
            key_expires: holder.newest_key().expires,
            old_keys_end,
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct CallRecord {
    pub(super) who: Who,
    pub(super) tool: Option<Cow<'static, str>>,
    pub(super) outcome: Outcome,
    pub(super) duration_us: Option<u64>,
    pub(super) count: u64,
    pub(super) fingerprint: Option<Digest>,
    pub(super) touched: Vec<Digest>,
}

impl CallRecord {
    /// Makes this stand for another refusal too, with null where the two differ.
    pub(super) fn fold_in(&mut self, other: &Self) {
        self.count += other.count;
        keep_if_same(&mut self.tool, other.tool.as_ref());
        keep_if_same(&mut self.duration_us, other.duration_us.as_ref());
        keep_if_same(&mut self.fingerprint, other.fingerprint.as_ref());
        keep_if_same(&mut self.who.transport, other.who.transport.as_ref());
        keep_if_same(&mut self.who.peer, other.who.peer.as_ref());
        keep_if_same(&mut self.who.trace, other.who.trace.as_ref());
        if let (Some(caller), Some(other)) = (&mut self.who.caller, &other.who.caller) {
            caller.keep_what_is_shared_with(other);
        }
    }
}

fn keep_if_same<T: PartialEq>(field: &mut Option<T>, other: Option<&T>) {
    field.take_if(|value| Some(&*value) != other);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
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

impl Outcome {
    /// In the order of their declaration.
    pub(crate) const ALL: [(Self, &str); 14] = [
        (Self::Ok, "ok"),
        (Self::ToolError, "tool_error"),
        (Self::Failed, "failed"),
        (Self::Panicked, "panicked"),
        (Self::TimedOut, "timed_out"),
        (Self::Cancelled, "cancelled"),
        (Self::OutputTooLarge, "output_too_large"),
        (Self::InvalidArguments, "invalid_arguments"),
        (Self::UnknownTool, "unknown_tool"),
        (Self::Forbidden, "forbidden"),
        (Self::Unauthenticated, "unauthenticated"),
        (Self::RateLimited, "rate_limited"),
        (Self::Overloaded, "overloaded"),
        (Self::Malformed, "malformed"),
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, known)| *known == name).map(|(outcome, _)| *outcome)
    }

    /// Whether the tool was kept from running.
    pub(crate) fn is_refusal(self) -> bool {
        self as usize >= Self::InvalidArguments as usize
    }
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// Who sent a request, as far as that is known, and from where.
#[derive(Debug, Clone)]
pub(crate) struct Who {
    pub(super) caller: Option<Caller>,
    pub(super) transport: Option<Transport>,
    pub(super) peer: Option<IpAddr>,
    pub(super) trace: Option<TraceId>,
}

impl Who {
    pub(crate) fn new(caller: Option<&Caller>, Origin { transport, peer, trace }: Origin) -> Self {
        let trace = trace.map(|parent| TraceId(parent.trace));
        Self { caller: caller.cloned(), transport: Some(transport), peer, trace }
    }

    pub(super) fn auth(&self) -> Option<Auth> {
        self.caller.as_ref().map(Caller::auth)
    }

    pub(super) fn name(&self) -> Option<&str> {
        self.caller.as_ref()?.known_name()
    }
}
