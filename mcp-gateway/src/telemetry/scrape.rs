//! Serves `GET /metrics` on a separate listener and thread.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{Method, Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::util::net;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const MAX_CONNECTIONS: usize = 16;
/// The time limit for a whole connection, which serves one request.
const DONE_WITHIN: Duration = Duration::from_secs(5);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub(super) fn serve(
    listener: std::net::TcpListener,
    page: impl Fn() -> String + Send + Sync + 'static,
) -> io::Result<()> {
    let page = Arc::new(page);
    net::in_background("metrics", async move {
        let Ok(listener) = TcpListener::from_std(listener) else {
            return tracing::error!("cannot serve the metrics");
        };
        let mut open = JoinSet::new();
        loop {
            if open.len() >= MAX_CONNECTIONS {
                open.join_next().await;
            }
            let Ok((stream, _)) = listener.accept().await else {
                sleep(ACCEPT_RETRY).await;
                continue;
            };
            let page = Arc::clone(&page);
            let service = service_fn(move |request| std::future::ready(respond(&request, &*page)));
            open.spawn(timeout(
                DONE_WITHIN,
                http1::Builder::new()
                    .keep_alive(false)
                    .serve_connection(TokioIo::new(stream), service),
            ));
        }
    })
}

fn respond(
    request: &Request<Incoming>,
    page: impl Fn() -> String,
) -> http::Result<Response<String>> {
    if request.method() == Method::GET && request.uri().path() == "/metrics" {
        Response::builder().header(CONTENT_TYPE, OPEN_METRICS).body(page())
    } else {
        Response::builder()
            .status(StatusCode::NOT_FOUND)
            .body("not found; the route is GET /metrics\n".into())
    }
}
