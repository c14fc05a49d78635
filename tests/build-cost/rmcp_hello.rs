//! `examples/hello.rs`, written with the official SDK: one tool, served over HTTP.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Greeting {
    /// Who to greet.
    #[schemars(length(min = 1, max = 40))]
    name: String,
}

#[derive(Clone)]
struct Hello;

#[tool_router]
impl Hello {
    /// Greet someone by name.
    #[tool]
    async fn greet(&self, Parameters(args): Parameters<Greeting>) -> String {
        format!("Hello, {}!", args.name)
    }
}

#[tool_handler]
impl ServerHandler for Hello {}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let sessions = LocalSessionManager::default().into();
    let config = StreamableHttpServerConfig::default();
    let service = StreamableHttpService::new(|| Ok(Hello), sessions, config);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:8812").await?;
    axum::serve(listener, axum::Router::new().nest_service("/mcp", service)).await
}
