//! Reads a body into JSON-RPC messages.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};
use serde_json::Value;

use super::error::RpcError;
use super::revision::{Method, Revision};
use crate::util::json::{self, Lent, Step};

const MAX_BATCH: usize = 100;
pub(super) const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";

pub(super) enum Body<'a> {
    Single(Lent<'a>),
    Batch(Vec<Lent<'a>>),
}

pub(super) enum Message<'a> {
    Request(Request<'a>),
    /// A `tools/call` without an `id`: it is recorded, and not run.
    UnanswerableCall {
        tool: Option<String>,
    },
    /// `notifications/cancelled`, for the request of this `id`.
    Cancel(Id),
    /// Any other notification, or a client's response.
    Unanswered,
    Invalid {
        id: Option<Id>,
        error: RpcError,
    },
}

/// A string or an integer, displayed as JSON.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub(crate) struct Id(Value);

pub(super) struct Request<'a> {
    pub(super) id: Id,
    pub(super) method: Cow<'a, str>,
    /// Absent ones are an empty object.
    pub(super) params: Lent<'a>,
    /// The path to a key that stands twice within `params.arguments`.
    pub(super) repeated_argument: Option<Vec<Step>>,
}

pub(super) fn parse_body(bytes: &[u8]) -> Result<Body<'_>, RpcError> {
    // Checked as a whole, so that the parser need not check each string.
    let text = str::from_utf8(bytes).map_err(|error| {
        RpcError::parse(format!("invalid JSON: byte {} is not UTF-8", error.valid_up_to() + 1))
    })?;
    // RFC 8259 lets a parser pass over the byte order mark of a file saved on Windows.
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let unreadable = |error: serde_json::Error| RpcError::parse(json::explain(&error));
    if !text.trim_ascii_start().starts_with('[') {
        return serde_json::from_str(text).map(Body::Single).map_err(unreadable);
    }
    match serde_json::from_str(text) {
        Ok(Batch(members)) if !members.is_empty() => Ok(Body::Batch(members)),
        Err(error) if !error.is_data() => Err(unreadable(error)),
        _ => Err(RpcError::invalid_request(format!(
            "a batch must hold from 1 to {MAX_BATCH} messages"
        ))),
    }
}

impl<'a> Message<'a> {
    pub(super) fn read(mut message: Lent<'a>) -> Self {
        let invalid = |id, rule| Self::Invalid { id, error: RpcError::invalid_request(rule) };
        if !message.is_object() {
            return invalid(None, "a message must be a JSON object");
        }
        let (repeated, has) = (message.repeated(), |key| message.get(key).is_some());
        let id = match (message.get("id"), repeated.as_deref()) {
            (_, Some([Step::Key(key)])) if key == "id" => {
                return invalid(None, "`id` is given twice");
            }
            (Some(id), _) if let Some(id) = Id::of(id) => Some(id),
            (None, _) => None,
            // A client's error response has a null `id` when it could not read ours.
            (Some(Lent::Null), _) if has("error") => None,
            (Some(_), _) => return invalid(None, "`id` must be a string or an integer"),
        };
        if message.get("jsonrpc").and_then(Lent::as_str) != Some("2.0") {
            return invalid(id, "`jsonrpc` must be \"2.0\"");
        }
        if !has("method") && (has("result") || has("error")) {
            return Self::Unanswered;
        }
        let Some(Lent::Text(method)) = message.take("method") else {
            return invalid(id, "`method` must be a string");
        };
        let params = match message.take("params") {
            None | Some(Lent::Null) => Lent::Object(Vec::new()),
            Some(params) => params,
        };

        let Some(id) = id else { return Self::notification(&method, &params) };
        let repeated_argument = match repeated.as_deref() {
            None => None,
            Some([Step::Key(params), Step::Key(arguments), path @ ..])
                if method == "tools/call"
                    && params == "params"
                    && arguments == "arguments"
                    && !path.is_empty() =>
            {
                Some(path.to_vec())
            }
            Some(_) => return invalid(Some(id), "a key is given twice in one object"),
        };
        Self::Request(Request { id, method, params, repeated_argument })
    }

    fn notification(method: &str, params: &Lent<'_>) -> Self {
        match method {
            "tools/call" => {
                Self::UnanswerableCall { tool: tool_name(method, params).map(String::from) }
            }
            "notifications/cancelled" => {
                params.get("requestId").and_then(Id::of).map_or(Self::Unanswered, Self::Cancel)
            }
            _ => Self::Unanswered,
        }
    }
}

impl<'a> Request<'a> {
    pub(super) fn tool(&self) -> Option<&str> {
        tool_name(&self.method, &self.params)
    }

    pub(super) fn meta(&self, key: &str) -> Option<&Lent<'a>> {
        self.params.get("_meta")?.get(key)
    }

    pub(super) fn known_method(&self) -> Option<Method> {
        Method::named(&self.method)
    }

    /// The revision that this settles, if it is an `initialize`.
    pub(super) fn negotiated(&self) -> &'static Revision {
        Revision::negotiate(self.params.get("protocolVersion").and_then(Lent::as_str))
    }
}

impl Id {
    pub(super) fn as_value(&self) -> &Value {
        &self.0
    }

    /// A progress token has the same form.
    pub(super) fn of(value: &Lent<'_>) -> Option<Self> {
        match value {
            Lent::Text(text) => Some(Self((**text).into())),
            Lent::Number(number) if number.is_i64() || number.is_u64() => {
                Some(Self(number.clone().into()))
            }
            _ => None,
        }
    }

    /// The `id` of a message that is too long, or has a value that cannot be read, such as half of
    /// a surrogate pair. All else is passed over.
    pub(super) fn within(bytes: &[u8]) -> Option<Self> {
        fn id_as<T: de::DeserializeOwned + Into<Value>>(bytes: &[u8]) -> Option<Value> {
            #[derive(serde::Deserialize)]
            struct With<T> {
                id: T,
            }
            serde_json::from_slice(bytes).ok().map(|With::<T> { id }| id.into())
        }
        // Serde would also read the struct from a batch's array.
        bytes.trim_ascii_start().starts_with(b"{").then_some(())?;
        id_as::<u64>(bytes)
            .or_else(|| id_as::<i64>(bytes))
            .or_else(|| id_as::<String>(bytes))
            .map(Self)
    }
}

/// The revision that a message names within itself, however malformed the rest of it is.
pub(super) fn revision_within(message: &Lent<'_>) -> Option<&'static Revision> {
    Revision::named(message.get("params")?.get("_meta")?.get(META_VERSION)?.as_str()?)
}

fn tool_name<'a>(method: &str, params: &'a Lent<'_>) -> Option<&'a str> {
    params.get("name").filter(|_| method == "tools/call")?.as_str()
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Stops reading at the first member too many.
struct Batch<'a>(Vec<Lent<'a>>);

impl<'de> Deserialize<'de> for Batch<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Batch<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a batch")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(member) = members.next_element()? {
            if self.0.len() == MAX_BATCH {
                return Err(de::Error::invalid_length(MAX_BATCH + 1, &self));
            }
            self.0.push(member);
        }
        Ok(self)
    }
}
