//! Accepts connections until told to stop, and then lets the requests in flight finish.

use std::convert::Infallible;
use std::num::NonZeroU16;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tower_service::Service;

use super::connections::{ConnectionSlot, Connections, Interruption};
use super::handlers::HttpGateway;
use super::router::{router, with_not_found};
use super::run_to_end::AlwaysStarted;

/// The time that requests get to finish at shutdown. This is longer than a tool's default timeout,
/// and shorter than an orchestrator's grace period.
const DRAIN_WITHIN: Duration = Duration::from_secs(15);
const CLIENT_WAIT_WHILE_DRAINING: Duration = Duration::from_secs(2);
/// The timeout for reading a request's headers, which also closes a connection that is idle between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEADERS: usize = 64 << 10;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub(crate) async fn serve(
    listener: TcpListener,
    gateway: Arc<HttpGateway>,
    calls_in_flight: NonZeroU16,
    stop: impl Future<Output = ()>,
    drain_delay: Duration,
) {
    // Keep accepting for `drain_delay`, because a load balancer needs time to stop sending requests.
    let stop = async {
        stop.await;
        gateway.is_draining.store(true, Ordering::Relaxed);
        sleep(drain_delay).await;
    };
    let mut connections = Connections::for_calls(calls_in_flight.get().into());
    gateway.endpoint.pipeline.lower_calls_in_flight(connections.calls());
    tokio::select! {
        () = stop => {}
        never = accept(listener, Arc::clone(&gateway), &mut connections) => match never {},
    }
    tracing::info!("stopping; requests in flight have {DRAIN_WITHIN:?} to end");
    if timeout(DRAIN_WITHIN, connections.drain()).await.is_err() {
        tracing::warn!("cancelling the requests that are still in flight");
    }
}

async fn accept(
    listener: TcpListener,
    gateway: Arc<HttpGateway>,
    connections: &mut Connections,
) -> Infallible {
    let router = with_not_found(router(&gateway));
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                let slot = connections.admit(peer.ip().to_canonical()).await;
                tokio::spawn(serve_connection(stream, slot, router.clone(), Arc::clone(&gateway)));
            }
            // The likely cause is a lack of file descriptors, so retrying at once would spin.
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

async fn serve_connection(
    stream: TcpStream,
    slot: ConnectionSlot,
    router: Router,
    gateway: Arc<HttpGateway>,
) {
    let peer = slot.connection.peer;
    // A failure to set `TCP_NODELAY` only makes replies slower.
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(WRITE_TIMEOUT));
    let stream = pin!(stream);

    let service = service_fn(|mut request| {
        request.extensions_mut().insert(Arc::clone(&slot.connection));
        AlwaysStarted::new(router.clone().call(request))
    });
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(MAX_HEADERS)
        .max_header_size(MAX_HEADERS);
    let mut http = pin!(builder.serve_connection(TokioIo::new(stream), service));

    let ended = tokio::select! {
        biased;
        ended = http.as_mut() => ended,
        cause = slot.connection.interruption() => {
            if cause != Interruption::ServerStops {
                return;
            }
            http.as_mut().graceful_shutdown();
            tokio::select! {
                ended = http => ended,
                () = slot.connection.stalls(CLIENT_WAIT_WHILE_DRAINING) => return,
            }
        }
    };
    if let Err(error) = ended {
        tracing::debug!(%peer, %error, "an HTTP connection closed with an error");
        if error.is_parse() {
            gateway.record_unreadable(peer).await;
        }
    }
}
