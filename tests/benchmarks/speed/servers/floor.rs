//! The floor: bare axum with its defaults, which reads the request and gives fixed bytes.

use axum::body::Bytes;
use axum::serve::ListenerExt;

const REPLY: &str = r#"{"jsonrpc":"2.0","id":1,"result":{"structuredContent":{"customer":"acme","orders":25,"status":"shipped","overdue":false}}}"#;

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let listener =
        tokio::net::TcpListener::bind(std::env::args().next_back().unwrap_or_default()).await?;
    let reply = async |_: Bytes| ([("content-type", "application/json")], REPLY);
    let routes = axum::Router::new().route("/mcp", axum::routing::post(reply));
    axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).await
}
