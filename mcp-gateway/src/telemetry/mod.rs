//! What a gateway tells its operator while it runs. Metrics and spans hold no argument or result.

pub(crate) mod log;
mod metrics;
mod scrape;
#[cfg_attr(not(feature = "otel"), path = "without_otel.rs")]
mod spans;

pub(crate) use metrics::serve as serve_metrics;
pub(crate) use spans::Spans;

use crate::access::Origin;

/// A request, as its span describes it.
#[cfg_attr(not(feature = "otel"), expect(dead_code, reason = "only a span reads it"))]
pub(crate) struct Request<'a> {
    pub(crate) method: &'static str,
    pub(crate) revision: &'static str,
    pub(crate) id: &'a serde_json::Value,
    /// As it is declared. The name of an unknown one is the caller's text, and is left out.
    pub(crate) tool: Option<&'a str>,
    pub(crate) origin: Origin,
}

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "otel"), expect(dead_code, reason = "only a span reads it"))]
pub(crate) enum Ending {
    Answered,
    /// With a result that has `isError`.
    ToolError,
    /// With this JSON-RPC code.
    Error(i32),
    Cancelled,
}
