//! The origin of a request: its transport, peer address and trace.

use std::net::IpAddr;

use serde::Serialize;

use super::trace::TraceParent;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Transport {
    Http,
    Stdio,
    Cli,
    Test,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) transport: Transport,
    pub(crate) peer: Option<IpAddr>,
    pub(crate) trace: Option<TraceParent>,
}

impl Origin {
    /// Returns the origin of a request that did not come over a socket.
    pub(crate) fn local(transport: Transport) -> Self {
        Self { transport, peer: None, trace: None }
    }
}
