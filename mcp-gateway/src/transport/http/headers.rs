//! Reads the headers that bear on a request's fate.

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderName};

use super::refusal::Refusal;
use super::response::{EVENT_STREAM, JSON};
use crate::access::{MAX_NAME, TraceId};

static ON_BEHALF_OF: HeaderName = HeaderName::from_static("x-on-behalf-of");

/// None if there is no `Authorization`, or one of another scheme, which may be a proxy's.
pub(super) fn bearer(headers: &HeaderMap) -> Result<Option<&[u8]>, Refusal> {
    let Some(value) = only(headers, &AUTHORIZATION) else { return Ok(None) };
    let mut words = value.ok_or(Refusal::Authorization)?.splitn(2, |byte| *byte == b' ');
    if !words.next().is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"Bearer")) {
        return Ok(None);
    }
    words
        .next()
        .map(<[u8]>::trim_ascii)
        .filter(|token| !token.is_empty())
        .map(Some)
        .ok_or(Refusal::Authorization)
}

pub(super) fn on_behalf_of(headers: &HeaderMap) -> Option<Result<&str, Refusal>> {
    let subject = only(headers, &ON_BEHALF_OF)?.and_then(|value| str::from_utf8(value).ok());
    let is_plain = |subject: &&str| {
        (1..=MAX_NAME).contains(&subject.len()) && !subject.contains(char::is_control)
    };
    Some(subject.filter(is_plain).ok_or(Refusal::Subject))
}

/// A header's value, or none within if there are two: a proxy and this server could each believe
/// a different one.
#[expect(clippy::option_option, reason = "absent, repeated, or there once")]
fn only<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<Option<&'a [u8]>> {
    let mut values = headers.get_all(name).iter();
    let first = values.next()?;
    Some(values.next().is_none().then_some(first.as_bytes()))
}

pub(super) fn is_forwarded(headers: &HeaderMap) -> bool {
    headers.keys().map(HeaderName::as_str).any(|name| {
        name.starts_with("x-forwarded-") || matches!(name, "forwarded" | "via" | "x-real-ip")
    })
}

pub(super) fn trace(headers: &HeaderMap) -> Option<TraceId> {
    TraceId::of_parent(headers.get("traceparent")?.to_str().ok()?)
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
    let usable = [JSON, EVENT_STREAM, "application/*", "text/*", "*/*"];
    let mut ranges = accept_ranges(headers).peekable();
    (ranges.peek().is_none() || ranges.any(|range| admits(range, &usable)))
        .then_some(())
        .ok_or(Refusal::NotAcceptable)
}

/// A wildcard does not count, so curl gets plain JSON.
pub(super) fn accepts_events(headers: &HeaderMap) -> bool {
    accept_ranges(headers).any(|range| admits(range, &[EVENT_STREAM]))
}

fn accept_ranges(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let values = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).filter(|range| !range.trim().is_empty())
}

fn admits(range: &str, media_types: &[&str]) -> bool {
    let mut parts = range.split(';').map(str::trim);
    let named = parts.next().unwrap_or("");
    let is_ruled_out =
        parts.any(|part| part.strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0)));
    !is_ruled_out && media_types.iter().any(|media_type| media_type.eq_ignore_ascii_case(named))
}
