//! Builds responses: whole ones, and streams of server-sent events.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, StatusCode};
use hyper::body::{Body, Frame, SizeHint};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::audit::Unrecorded;
use crate::server::pipeline::Interest;
use crate::server::protocol::{self, Notifications, Status};

pub(super) const JSON: &str = "application/json";
pub(super) const EVENT_STREAM: &str = "text/event-stream";
/// Well within the minute after which proxies close a silent stream.
const COMMENT_EVERY: Duration = Duration::from_secs(15);
/// The server copies each frame to a buffer that the connection keeps.
const MAX_FRAME: usize = 64 << 10;

pub(super) type Response = http::Response<ResponseBody>;

/// The body of a [`GatewayService`](crate::GatewayService)'s response.
///
/// ```
/// # use mcp_gateway::ResponseBody;
/// fn for_axum(body: ResponseBody) -> axum::body::Body {
///     axum::body::Body::new(body)
/// }
/// ```
pub struct ResponseBody {
    content: Content,
    /// Dropped with the body, which is how a streamed call learns that its client has left.
    interest: Option<Interest>,
}

enum Content {
    Whole(Bytes),
    Events(BoxStream<'static, String>),
}

/// `spare` is an empty map whose room is used again. hyper then fills it with the next request's headers.
pub(super) fn answer(answer: Option<protocol::Response>, spare: HeaderMap) -> Response {
    let Some(answer) = answer else { return empty(StatusCode::ACCEPTED) };
    let status = match answer.status {
        Status::Answered => StatusCode::OK,
        Status::Rejected => StatusCode::BAD_REQUEST,
        Status::NoSuchMethod => StatusCode::NOT_FOUND,
    };
    let mut response = untyped(status, Content::Whole(Bytes::from_owner(answer)));
    *response.headers_mut() = spare;
    response.headers_mut().insert(CONTENT_TYPE, const { HeaderValue::from_static(JSON) });
    response
}

/// An event for each notification, then one for the answer.
pub(super) fn events(
    notifications: Notifications,
    answering: JoinHandle<Option<protocol::Response>>,
) -> Response {
    let event = |json: String| format!("event: message\ndata: {json}\n\n");
    let before = stream::unfold(notifications, move |mut notifications| async move {
        let text = match timeout(COMMENT_EVERY, notifications.next()).await {
            Ok(notification) => event(notification?),
            Err(_) => ":\n\n".into(),
        };
        Some((text, notifications))
    });
    let last = stream::once(answering)
        .filter_map(move |joined| async move { Some(event(joined.ok()??.json)) });

    let mut response =
        typed(StatusCode::OK, EVENT_STREAM, Content::Events(before.chain(last).boxed()));
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    // Otherwise nginx holds the events back until the stream ends.
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

pub(super) fn json(status: StatusCode, json: String) -> Response {
    typed(status, JSON, Content::Whole(json.into()))
}

pub(super) fn plain(status: StatusCode, text: &str) -> Response {
    typed(status, "text/plain; charset=utf-8", Content::Whole(format!("{text}\n").into()))
}

pub(super) fn unavailable(Unrecorded: Unrecorded) -> Response {
    plain(StatusCode::SERVICE_UNAVAILABLE, "the audit trail cannot be written")
}

pub(super) fn empty(status: StatusCode) -> Response {
    untyped(status, Content::Whole(Bytes::new()))
}

pub(super) fn emptied(mut response: Response) -> Response {
    response.headers_mut().remove(CONTENT_TYPE);
    response.body_mut().content = Content::Whole(Bytes::new());
    response
}

fn typed(status: StatusCode, media_type: &'static str, content: Content) -> Response {
    let mut response = untyped(status, content);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

fn untyped(status: StatusCode, content: Content) -> Response {
    let mut response = Response::new(ResponseBody { content, interest: None });
    *response.status_mut() = status;
    response
}

impl ResponseBody {
    pub(super) fn holding(mut self, interest: Interest) -> Self {
        self.interest = Some(interest);
        self
    }
}

impl Body for ResponseBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = match &mut self.content {
            Content::Whole(bytes) => Poll::Ready(match bytes.len() {
                0 => None,
                1..=MAX_FRAME => Some(std::mem::take(bytes)),
                _ => Some(bytes.split_to(MAX_FRAME)),
            }),
            Content::Events(events) => {
                events.poll_next_unpin(context).map(|text| text.map(Bytes::from))
            }
        };
        next.map(|bytes| bytes.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        self.size_hint().exact() == Some(0)
    }

    fn size_hint(&self) -> SizeHint {
        match &self.content {
            Content::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Content::Events(_) => SizeHint::default(),
        }
    }
}

impl fmt::Debug for ResponseBody {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ResponseBody").finish_non_exhaustive()
    }
}
