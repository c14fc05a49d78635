//! Carries messages to and from the protocol.

pub(crate) mod http;
pub(crate) mod stdio;
