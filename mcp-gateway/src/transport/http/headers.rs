//! Reads the headers that bear on a request's fate.

use std::borrow::Cow;

use http::HeaderMap;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};

use super::JSON;
use super::refusal::Refusal;
use crate::access::Presented;

pub(super) fn presented(headers: &HeaderMap) -> Result<Presented<'_>, Refusal> {
    let mut authorizations = headers.get_all(AUTHORIZATION).iter();
    let bearer = authorizations.next().and_then(|value| {
        let (scheme, token) = value.as_bytes().split_at_checked("Bearer ".len())?;
        scheme.eq_ignore_ascii_case(b"Bearer ").then(|| token.trim_ascii())
    });
    // With two, a proxy and this server could each believe a different one.
    if authorizations.next().is_some() {
        return Err(Refusal::Credentials);
    }
    Ok(Presented { bearer, is_forwarded: headers.keys().any(|name| is_a_proxys(name.as_str())) })
}

fn is_a_proxys(header: &str) -> bool {
    header.starts_with("x-forwarded-") || matches!(header, "forwarded" | "via" | "x-real-ip")
}

pub(super) fn protocol_version(headers: &HeaderMap) -> Option<Cow<'_, str>> {
    headers.get("mcp-protocol-version").map(|value| String::from_utf8_lossy(value.as_bytes()))
}

/// A web page can send a form or plain text to any site without asking, but not JSON.
pub(super) fn check_content_type(headers: &HeaderMap) -> Result<(), Refusal> {
    let declared =
        headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    declared
        .is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case(JSON))
        .then_some(())
        .ok_or(Refusal::MediaType)
}

/// Refuses only a client that rules out both of MCP's media types.
pub(super) fn check_accept(headers: &HeaderMap) -> Result<(), Refusal> {
    let values = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
    let mut ranges = values
        .flat_map(|value| value.split(','))
        .filter(|range| !range.trim().is_empty())
        .peekable();
    (ranges.peek().is_none() || ranges.any(admits_a_reply))
        .then_some(())
        .ok_or(Refusal::NotAcceptable)
}

fn admits_a_reply(range: &str) -> bool {
    let mut parts = range.split(';').map(str::trim);
    let media_type = parts.next().unwrap_or("");
    let is_ruled_out =
        parts.any(|part| part.strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0)));
    let usable = [JSON, "text/event-stream", "application/*", "text/*", "*/*"];
    !is_ruled_out && usable.iter().any(|usable| usable.eq_ignore_ascii_case(media_type))
}
