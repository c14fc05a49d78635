//! The routes, for `serve` and for an application that mounts a gateway.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::routing::{MethodRouter, any};
use http::request::Parts;

use super::body::UnreadBody;
use super::handlers::{HttpGateway, Route};
use super::response;
use crate::access::oauth::WELL_KNOWN;

/// Builds the router. Every route accepts any method, so that a wrong method on `/mcp` or `/tools` is
/// checked and recorded like other refusals.
pub(crate) fn router(gateway: &Arc<HttpGateway>) -> Router {
    let health = any(async |State(gateway): State<Arc<HttpGateway>>, request: Request| {
        discard_body(request);
        gateway.health()
    });
    // A trailing slash is served directly, because a redirect makes clients drop their token.
    let mut router = Router::new()
        .route("/mcp", guarded(Route::Mcp))
        .route("/mcp/", guarded(Route::Mcp))
        .route("/tools", guarded(Route::Tools))
        .route("/tools/", guarded(Route::Tools))
        .route("/healthz", health);
    if gateway.oauth().is_some() {
        let metadata = any(async |State(gateway): State<Arc<HttpGateway>>, request: Request| {
            gateway.oauth_metadata(&discard_body(request))
        });
        router = router
            .route(WELL_KNOWN, metadata.clone())
            .route(&format!("{WELL_KNOWN}/{{*resource}}"), metadata);
    }
    router.with_state(Arc::clone(gateway))
}

/// Serves MCP at `/`, which is the path that remains when an application nests the service at `/mcp`.
pub(crate) fn mcp_at_root(gateway: &Arc<HttpGateway>) -> Router {
    Router::new().route("/", guarded(Route::Mcp)).with_state(Arc::clone(gateway))
}

/// Adds a fallback that answers unknown paths with 404 and the list of routes.
pub(crate) fn with_not_found(router: Router) -> Router {
    router.fallback(async |request: Request| {
        discard_body(request);
        response::not_found()
    })
}

fn guarded(route: Route) -> MethodRouter<Arc<HttpGateway>> {
    any(move |State(gateway): State<Arc<HttpGateway>>, request: Request| {
        gateway.respond(route, request)
    })
}

/// Drains a body that the route does not use, so that a client that is still sending sees the response.
fn discard_body(request: Request) -> Parts {
    let (head, body) = request.into_parts();
    drop(UnreadBody::new(body, &head.headers));
    head
}
