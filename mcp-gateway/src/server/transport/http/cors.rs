//! CORS headers, which let a web page use the gateway. A request reaches this module only if its
//! Origin is allowed or it asks for a public document.

use axum::response::Response;
use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, ACCESS_CONTROL_REQUEST_HEADERS,
    ACCESS_CONTROL_REQUEST_METHOD, ORIGIN, VARY,
};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, StatusCode};

use super::response;

/// Returns the response to a CORS preflight request, or `None` for any other request.
pub(super) fn preflight(Parts { method, headers, .. }: &Parts) -> Option<Response> {
    if method != Method::OPTIONS
        || !headers.contains_key(ORIGIN)
        || !headers.contains_key(ACCESS_CONTROL_REQUEST_METHOD)
    {
        return None;
    }
    let mut response =
        allow_origin(response::empty(StatusCode::NO_CONTENT), request_origin(headers));
    let granted = response.headers_mut();
    // Older clients try GET and DELETE, and must be able to read the 405 response.
    granted.insert(ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("POST, GET, DELETE"));
    granted.insert(ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600"));
    // Echo the requested headers, because each tool defines its own `Mcp-Param-*` headers.
    for wanted in headers.get_all(ACCESS_CONTROL_REQUEST_HEADERS) {
        granted.append(ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    Some(response)
}

/// Returns the origin of the web page that sent a request.
pub(super) fn request_origin(request: &HeaderMap) -> Option<HeaderValue> {
    request.get(ORIGIN).cloned()
}

/// Lets the web page at origin `page` read the response, including any authentication challenge.
pub(super) fn allow_origin(mut response: Response, page: Option<HeaderValue>) -> Response {
    if let Some(origin) = page {
        let headers = response.headers_mut();
        headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("www-authenticate"));
        headers.insert(VARY, HeaderValue::from_static("origin"));
    }
    response
}

/// Serves a public JSON document that a page of any origin may read.
pub(super) fn public_json(head: &Parts, json: &str) -> Response {
    preflight(head).unwrap_or_else(|| {
        let mut response = response::json(StatusCode::OK, json.into());
        response.headers_mut().insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
        response
    })
}
