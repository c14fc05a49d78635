//! Lets a web page use the gateway. Only a request whose Origin is allowed gets this far, or one for
//! what is published.

use axum::response::Response;
use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, ACCESS_CONTROL_REQUEST_HEADERS,
    ACCESS_CONTROL_REQUEST_METHOD, ORIGIN, VARY,
};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, StatusCode};

use super::response;

/// The answer to a browser that asks what it may send, if this request is that question.
pub(super) fn preflight(Parts { method, headers, .. }: &Parts) -> Option<Response> {
    if method != Method::OPTIONS
        || !headers.contains_key(ORIGIN)
        || !headers.contains_key(ACCESS_CONTROL_REQUEST_METHOD)
    {
        return None;
    }
    let mut response = readable(response::empty(StatusCode::NO_CONTENT), page(headers));
    let granted = response.headers_mut();
    // Older clients try GET and DELETE, and must be able to read their 405.
    granted.insert(ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("POST, GET, DELETE"));
    granted.insert(ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600"));
    // No fixed list would do, as each tool names its own `Mcp-Param-*`.
    for wanted in headers.get_all(ACCESS_CONTROL_REQUEST_HEADERS) {
        granted.append(ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    Some(response)
}

/// The origin of the page that sent a request.
pub(super) fn page(request: &HeaderMap) -> Option<HeaderValue> {
    request.get(ORIGIN).cloned()
}

/// Lets that page read the response, a challenge included.
pub(super) fn readable(mut response: Response, page: Option<HeaderValue>) -> Response {
    if let Some(origin) = page {
        let headers = response.headers_mut();
        headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("www-authenticate"));
        headers.insert(VARY, HeaderValue::from_static("origin"));
    }
    response
}

/// A document that is for anyone, on any page.
pub(super) fn published(head: &Parts, json: &str) -> Response {
    preflight(head).unwrap_or_else(|| {
        let mut response = response::json(StatusCode::OK, json.into());
        response.headers_mut().insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
        response
    })
}
