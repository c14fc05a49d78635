//! Checks the headers that mirror parts of a request's body. The two must agree, so that a proxy and
//! the gateway never see different calls.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderName};
use serde_json::Number;

use super::error::RpcError;
use super::message::Request;
use super::revision::{Method, Revision};
use crate::tool::Mirror;
use crate::util::json::BorrowedJson;

static METHOD: HeaderName = HeaderName::from_static("mcp-method");
static NAME: HeaderName = HeaderName::from_static("mcp-name");
/// The magnitude (2^53) from which two different integers can convert to the same `f64`.
const MAX_EXACT_FLOAT: f64 = 9_007_199_254_740_992.0;

/// Checks that the mirror headers agree with the body. `arguments` lists the called tool's mirrored
/// arguments, and is empty if the caller may not call that tool.
pub(super) fn check(
    headers: &HeaderMap,
    revision: &Revision,
    request: &Request<'_>,
    arguments: &[Mirror],
) -> Result<(), RpcError> {
    let compare = |header: &HeaderName, is_required: bool, agrees: Option<bool>| match agrees {
        Some(false) => Err(RpcError::header(header.as_str(), "differs from the body")),
        None if is_required && revision.requires_mirror_headers => {
            Err(RpcError::header(header.as_str(), "is missing"))
        }
        _ => Ok(()),
    };

    compare(&METHOD, true, only_value(headers, &METHOD)?.map(|sent| sent == request.method))?;
    if request.known_method() != Some(Method::Call) {
        return only_value(headers, &NAME).map(drop);
    }
    let name = request.tool();
    compare(&NAME, name.is_some(), decoded(headers, &NAME)?.map(|sent| Some(&*sent) == name))?;

    for Mirror { header, path } in arguments {
        let value = request
            .params
            .get("arguments")
            .and_then(|arguments| path.iter().try_fold(arguments, |object, key| object.get(key)))
            .unwrap_or(&BorrowedJson::Null);
        // An array or object cannot be sent in a header, so schema validation is left to reject it.
        let is_required = matches!(
            value,
            BorrowedJson::Text(_) | BorrowedJson::Number(_) | BorrowedJson::Bool(_)
        );
        let agrees = decoded(headers, header)?.map(|sent| header_matches(&sent, value));
        compare(header, is_required, agrees)?;
    }
    Ok(())
}

pub(super) fn only_value<'a>(
    headers: &'a HeaderMap,
    header: &HeaderName,
) -> Result<Option<&'a str>, RpcError> {
    let mut values = headers.get_all(header).iter();
    let Some(value) = values.next() else { return Ok(None) };
    if values.next().is_some() {
        return Err(RpcError::header(header.as_str(), "is given twice"));
    }
    let text =
        value.to_str().map_err(|_| RpcError::header(header.as_str(), "must be printable ASCII"))?;
    Ok(Some(text.trim_ascii()))
}

fn decoded<'a>(
    headers: &'a HeaderMap,
    header: &HeaderName,
) -> Result<Option<Cow<'a, str>>, RpcError> {
    let Some(text) = only_value(headers, header)? else { return Ok(None) };
    let Some(encoded) = text.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?="))
    else {
        return Ok(Some(text.into()));
    };
    let text = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let text =
        text.ok_or_else(|| RpcError::header(header.as_str(), "is not padded Base64 of UTF-8"))?;
    Ok(Some(text.into()))
}

fn header_matches(text: &str, value: &BorrowedJson<'_>) -> bool {
    match value {
        BorrowedJson::Text(string) => text == string,
        BorrowedJson::Bool(boolean) => text.parse() == Ok(*boolean),
        BorrowedJson::Number(number) => text.parse().is_ok_and(|sent| are_equal(&sent, number)),
        _ => false,
    }
}

fn are_equal(a: &Number, b: &Number) -> bool {
    let exact = |number: &Number| number.as_f64().filter(|float| float.abs() < MAX_EXACT_FLOAT);
    a == b || exact(a).is_some() && exact(a) == exact(b)
}
