//! Streamable HTTP, without sessions: the routes, and the order of their checks.

mod body;
mod detach;
mod headers;
mod hosts;
mod refusal;
mod server;

use std::net::IpAddr;
use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{HeaderValue, Method, Request, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;

use body::UnreadBody;
pub(crate) use hosts::Hosts;
use refusal::Refusal;
pub(crate) use server::serve;

use crate::access::{Authenticator, Caller, Origin, Transport};
use crate::audit::{Outcome, Unrecorded, Who};
use crate::pipeline::{Pipeline, Sender};
use crate::protocol::{self, Exchange};

type Response = http::Response<Full<Bytes>>;

const JSON: &str = "application/json";

pub(crate) struct Routes {
    pub(crate) pipeline: Arc<Pipeline>,
    pub(crate) authenticator: Authenticator,
    pub(crate) hosts: Hosts,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    Mcp,
    Tools,
}

impl Routes {
    async fn respond(&self, request: Request<Incoming>, peer: IpAddr) -> Response {
        let (head, body) = request.into_parts();
        let body = UnreadBody::new(body, &head.headers);
        // Both spellings are served, because a redirect makes clients drop their token.
        let route = match head.uri.path() {
            "/mcp" | "/mcp/" => Route::Mcp,
            "/tools" | "/tools/" => Route::Tools,
            "/healthz" => return self.health(),
            _ => {
                return plain(
                    StatusCode::NOT_FOUND,
                    "not found; the routes are POST /mcp, GET /tools and GET /healthz",
                );
            }
        };

        let origin = origin(peer);
        let sender = match self.identify(&head) {
            Ok(caller) => Sender { caller, origin },
            Err(refusal) => return self.refuse(Who::new(None, origin), refusal),
        };
        let response = match route {
            Route::Mcp => self.mcp(&sender, &head, body).await,
            Route::Tools => self.tools(&sender, &head),
        };
        response.unwrap_or_else(|refusal| self.refuse(sender.who(), refusal))
    }

    fn identify(&self, head: &Parts) -> Result<Caller, Refusal> {
        self.hosts.check(head)?;
        Ok(self.authenticator.identify(headers::presented(&head.headers)?)?)
    }

    async fn mcp(
        &self,
        sender: &Sender,
        head: &Parts,
        body: UnreadBody,
    ) -> Result<Response, Refusal> {
        if head.method != Method::POST {
            return Err(Refusal::Method { allowed: "POST" });
        }
        headers::check_content_type(&head.headers)?;
        body.check_declared_length()?;
        headers::check_accept(&head.headers)?;
        let bytes = body.read().await?;

        let version = headers::protocol_version(&head.headers);
        let exchange = Exchange { pipeline: &self.pipeline, sender, version: version.as_deref() };
        Ok(match exchange.answer(&bytes).await {
            protocol::Response::None => response(StatusCode::ACCEPTED, None, String::new()),
            protocol::Response::Answered(reply) => response(StatusCode::OK, Some(JSON), reply),
            protocol::Response::Rejected(reply) => {
                response(StatusCode::BAD_REQUEST, Some(JSON), reply)
            }
        })
    }

    fn tools(&self, sender: &Sender, head: &Parts) -> Result<Response, Refusal> {
        if !matches!(head.method, Method::GET | Method::HEAD) {
            return Err(Refusal::Method { allowed: "GET, HEAD" });
        }
        Ok(match self.pipeline.list(sender).map(protocol::listed_tools) {
            Ok(Ok(tools)) => response(StatusCode::OK, Some(JSON), protocol::tool_list(&tools)),
            Ok(Err(refusal)) => plain(StatusCode::TOO_MANY_REQUESTS, &refusal),
            Err(unrecorded) => unavailable(unrecorded),
        })
    }

    /// Exempt from every check, because probes use a pod's address and hold no credentials.
    fn health(&self) -> Response {
        match self.pipeline.trail.ready() {
            Ok(()) => response(StatusCode::OK, Some(JSON), r#"{"status":"ok"}"#.into()),
            Err(unrecorded) => unavailable(unrecorded),
        }
    }

    /// Records a request that was not HTTP, which hyper has answered itself.
    fn record_unreadable(&self, peer: IpAddr) {
        // A failure is logged, and there is no reply left to hold back.
        let _ = self.pipeline.refuse(Who::new(None, origin(peer)), None, Outcome::Malformed, ());
    }

    fn refuse(&self, who: Who, refusal: Refusal) -> Response {
        self.pipeline
            .refuse(who, None, refusal.outcome(), refusal)
            .map_or_else(unavailable, Refusal::response)
    }
}

fn origin(peer: IpAddr) -> Origin {
    Origin { transport: Transport::Http, peer: Some(peer) }
}

fn unavailable(Unrecorded: Unrecorded) -> Response {
    plain(StatusCode::SERVICE_UNAVAILABLE, "the audit trail cannot be written")
}

fn plain(status: StatusCode, text: &str) -> Response {
    response(status, Some("text/plain; charset=utf-8"), format!("{text}\n"))
}

fn response(status: StatusCode, media_type: Option<&'static str>, body: String) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response
        .headers_mut()
        .extend(media_type.map(|media_type| (CONTENT_TYPE, HeaderValue::from_static(media_type))));
    response
}
