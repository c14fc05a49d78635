//! The benchmark's tools on the official SDK: stateless, with JSON replies, and its router built once.

mod work;

use std::sync::LazyLock;

use axum::serve::ListenerExt;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use work::{Export, Lookup, Summary};

static ROUTER: LazyLock<ToolRouter<Orders>> = LazyLock::new(Orders::tool_router);

#[derive(Clone)]
struct Orders;

#[tool_router]
impl Orders {
    /// Sum up a customer's orders.
    #[tool]
    async fn summary(&self, Parameters(args): Parameters<Lookup>) -> Json<Summary> {
        Json(args.summary())
    }

    /// List a customer's orders.
    #[tool]
    async fn export(&self, Parameters(args): Parameters<Lookup>) -> Json<Export> {
        Json(args.export())
    }
}

#[tool_handler(router = ROUTER)]
impl ServerHandler for Orders {}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let service =
        StreamableHttpService::new(|| Ok(Orders), NeverSessionManager::default().into(), config);
    let listener =
        tokio::net::TcpListener::bind(std::env::args().next_back().unwrap_or_default()).await?;
    let routes = axum::Router::new().route_service("/mcp", service);
    axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).await
}
