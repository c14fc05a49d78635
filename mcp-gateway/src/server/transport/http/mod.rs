//! Streamable HTTP, without sessions: the routes, and the order of their checks.

mod body;
mod connections;
mod cors;
mod detach;
mod gate;
mod headers;
mod hosts;
mod proxies;
mod refusal;
mod response;
mod server;
mod throttle;

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use http::request::Parts;
use http::{Method, Request, StatusCode, Uri};

pub(crate) use body::RequestBody;
use body::UnreadBody;
use connections::Connection;
use detach::RunToEnd;
pub(crate) use gate::Gate;
use refusal::Refusal;
use response::Response;
pub use response::ResponseBody;
pub(crate) use server::serve;

use crate::access::oauth::OAuth;
use crate::access::{Origin, Transport};
use crate::audit::{Outcome, Recorded, Unrecorded, Who};
use crate::server::pipeline::{Cancellation, Sender};
use crate::server::protocol::{self, Endpoint, Envelope};

pub(crate) struct Routes {
    endpoint: Endpoint,
    gate: Gate,
    /// Set within another application, whose router may strip the endpoint's whole path.
    is_mounted: bool,
    is_draining: AtomicBool,
}

/// Where a request came from, as far as the server that took it knows.
pub(crate) struct Client {
    peer: Option<IpAddr>,
    connection: Option<Arc<Connection>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    Mcp,
    Tools,
}

impl Client {
    /// One whose connection is another server's.
    pub(crate) fn at(peer: Option<IpAddr>) -> Self {
        Self { peer, connection: None }
    }
}

impl Routes {
    pub(crate) fn new(endpoint: Endpoint, gate: Gate) -> Self {
        Self { endpoint, gate, is_mounted: false, is_draining: AtomicBool::new(false) }
    }

    pub(crate) fn mounted(self) -> Self {
        Self { is_mounted: true, ..self }
    }

    /// Dropping the future, or the body that it gives, tells the request that its client has left.
    /// It runs on regardless, until it has a record.
    pub(crate) fn respond<B: RequestBody>(
        self: Arc<Self>,
        request: Request<B>,
        client: Client,
    ) -> impl Future<Output = Response> + Send + use<B> {
        let (interest, disconnect) = Cancellation::new();
        RunToEnd::new(self.route(request, client, disconnect))
            .map(|response| response.map(|body| body.holding(interest)))
    }

    async fn route<B: RequestBody>(
        self: Arc<Self>,
        request: Request<B>,
        client: Client,
        disconnect: Cancellation,
    ) -> Response {
        let (mut head, body) = request.into_parts();
        let mut body = UnreadBody::new(body, &head.headers);
        // Both spellings are served, because a redirect makes clients drop their token.
        let route = match head.uri.path() {
            "/mcp" | "/mcp/" => Route::Mcp,
            "/" if self.is_mounted => Route::Mcp,
            "/tools" | "/tools/" => Route::Tools,
            "/healthz" => return self.health(),
            path if let Some(metadata) = self.oauth().and_then(|oauth| oauth.metadata_at(path)) => {
                return cors::published(&head, metadata);
            }
            _ => {
                let routes = "not found; the routes are POST /mcp, GET /tools and GET /healthz";
                return response::plain(StatusCode::NOT_FOUND, routes);
            }
        };

        let origin = Origin {
            transport: Transport::Http,
            peer: self.gate.client_address(client.peer, &head.headers),
            trace: headers::trace(&head.headers),
        };
        if let Err(refusal) = self.gate.check_site(&head) {
            return self.refuse(Who::new(None, origin), refusal, &mut body).await;
        }
        // A browser sends no credentials with this question.
        if let Some(permission) = cors::preflight(&head) {
            return permission;
        }
        let page = cors::page(&head.headers);
        let response = match self.gate.identify(&head, origin.peer).await {
            Err((caller, refusal)) => {
                self.refuse(Who::new(caller.as_ref(), origin), refusal, &mut body).await
            }
            Ok(caller) => {
                let sender = Sender { caller, origin };
                let served = match route {
                    Route::Mcp => self.mcp(&sender, &mut head, &mut body, client, disconnect).await,
                    Route::Tools => self.tools(&sender, &head).await,
                };
                match served {
                    Ok(response) => response,
                    Err(refusal) => self.refuse(sender.who(), refusal, &mut body).await,
                }
            }
        };
        cors::readable(response, page)
    }

    async fn mcp<B: RequestBody>(
        self: &Arc<Self>,
        sender: &Sender,
        Parts { method, uri, headers, .. }: &mut Parts,
        body: &mut UnreadBody<B>,
        client: Client,
        disconnect: Cancellation,
    ) -> Result<Response, Refusal> {
        if *method != Method::POST {
            return Err(Refusal::Method { allowed: "POST" });
        }
        headers::check_content_type(headers)?;
        body.check_declared_length()?;
        headers::check_accept(headers)?;

        let envelope = Envelope::Http { headers, is_public: self.gate.authenticator.is_off() };
        let mut work = self.endpoint.read(sender, envelope, &body.read().await?);
        if let Some(scopes) = work.scopes_to_ask_for(&self.endpoint, &sender.caller) {
            let forbidding = Box::pin(work.forbid(&self.endpoint, sender, Refusal::Scope(scopes)));
            return Ok(self.refused(forbidding.await));
        }
        let serving = client.connection.map(Connection::serve);
        work.cancel_on(disconnect);
        let Some(notifications) = work.notifications_if(|| headers::accepts_events(headers)) else {
            // These hold the buffer that the request was read into, which a call that waits need not keep.
            headers.clear();
            *uri = Uri::default();
            let answer = work.answer(&self.endpoint, sender).await;
            return Ok(response::answer(answer, std::mem::take(headers)));
        };

        work.pack();
        // In a task of its own, so that a client which does not read holds up no tool.
        let (routes, sender) = (Arc::clone(self), sender.clone());
        let answering = tokio::spawn(async move {
            let _serving = serving;
            work.answer(&routes.endpoint, &sender).await
        });
        Ok(response::events(notifications, answering))
    }

    async fn tools(&self, sender: &Sender, head: &Parts) -> Result<Response, Refusal> {
        if !matches!(head.method, Method::GET | Method::HEAD) {
            return Err(Refusal::Method { allowed: "GET, HEAD" });
        }
        Ok(match self.endpoint.all_tools(sender).await {
            Ok(Ok(tools)) => response::json(StatusCode::OK, tools),
            Ok(Err(refusal)) => response::plain(StatusCode::TOO_MANY_REQUESTS, &refusal),
            Err(unrecorded) => response::unavailable(unrecorded),
        })
    }

    /// Exempt from every check, because probes use a pod's address and hold no credentials.
    fn health(&self) -> Response {
        if self.is_draining.load(Ordering::Relaxed) {
            return response::plain(StatusCode::SERVICE_UNAVAILABLE, "the gateway is stopping");
        }
        match self.endpoint.pipeline.trail.ready() {
            Ok(()) => response::json(StatusCode::OK, r#"{"status":"ok"}"#.into()),
            Err(unrecorded) => response::unavailable(unrecorded),
        }
    }

    /// Records a request that was not HTTP, which hyper has answered itself.
    async fn record_unreadable(&self, peer: IpAddr) {
        let origin = Origin { transport: Transport::Http, peer: Some(peer), trace: None };
        // A failure is logged, and there is no reply left to hold back.
        let _ = self
            .endpoint
            .pipeline
            .refuse(Who::new(None, origin), None, Outcome::Malformed, ())
            .await;
    }

    fn oauth(&self) -> Option<&OAuth> {
        self.gate.authenticator.oauth.as_ref()
    }

    fn refused(&self, recorded: Result<Recorded<Refusal>, Unrecorded>) -> Response {
        recorded.map_or_else(response::unavailable, |recorded| {
            Refusal::response(recorded, self.oauth())
        })
    }

    async fn refuse<B: RequestBody>(
        &self,
        who: Who,
        refusal: Refusal,
        body: &mut UnreadBody<B>,
    ) -> Response {
        let recorded = self.endpoint.pipeline.refuse(who, None, refusal.outcome(), refusal).await;
        let response = self.refused(recorded);
        // A notification is never answered in words, so it gets the status alone.
        match body.read_if_small().await {
            Some(bytes) if protocol::is_only_notifications(&bytes) => response::emptied(response),
            _ => response,
        }
    }
}
