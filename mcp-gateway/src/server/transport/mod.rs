//! The transports, which carry messages to and from the protocol layer.

pub(crate) mod http;
pub(crate) mod stdio;
