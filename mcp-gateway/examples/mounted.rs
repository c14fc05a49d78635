//! A gateway within an existing axum application, at `/assistant/mcp`.

use std::net::SocketAddr;

use axum::extract::ConnectInfo;
use axum::{Router, routing::get};
use mcp_gateway::{Gateway, ServiceOptions, ToolError, tool, tools};

/// Give the shop's opening hours.
#[tool(read_only)]
async fn opening_hours() -> Result<String, ToolError> {
    Ok("Monday to Friday, 9 to 5.".into())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The causes of a tool's failures go to the application's own log.
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();

    let options = ServiceOptions::new()
        .peer(|request| Some(request.extensions.get::<ConnectInfo<SocketAddr>>()?.ip()));
    let gateway = Gateway::new("shop", tools![opening_hours]).into_service(options)?;
    let app = Router::new().route("/", get("The shop.")).nest("/assistant", gateway.into_router());

    let address = std::env::args().nth(1).unwrap_or_else(|| "127.0.0.1:3000".into());
    let listener = tokio::net::TcpListener::bind(address).await?;
    eprintln!("listening on http://{}/assistant/mcp", listener.local_addr()?);
    axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>())
        .with_graceful_shutdown(stop_requested())
        .await?;
    Ok(())
}

/// Only a graceful stop ends the audit trail's run cleanly.
async fn stop_requested() {
    #[cfg(unix)]
    if let Ok(mut terminate) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        return tokio::select! { _ = terminate.recv() => {}, _ = tokio::signal::ctrl_c() => {} };
    }
    drop(tokio::signal::ctrl_c().await);
}
