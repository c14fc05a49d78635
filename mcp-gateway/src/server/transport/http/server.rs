//! Accepts connections until told to stop, and then lets the requests in flight end.

use std::convert::Infallible;
use std::net::IpAddr;
use std::num::NonZeroU16;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;

use super::connections::{Connections, Interruption, Place};
use super::{Client, Routes};

/// Longer than the default timeout of a tool, and shorter than an orchestrator's patience.
const DRAIN_WITHIN: Duration = Duration::from_secs(15);
const PATIENCE_WHILE_DRAINING: Duration = Duration::from_secs(2);
/// It also ends a connection that is idle between requests.
const HEADERS_WITHIN: Duration = Duration::from_secs(30);
const WRITE_WITHIN: Duration = Duration::from_secs(30);
const MAX_HEADERS: usize = 64 << 10;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub(crate) async fn serve(
    listener: TcpListener,
    routes: Routes,
    calls_in_flight: NonZeroU16,
    stop: impl Future<Output = ()>,
    drain_delay: Duration,
) {
    let routes = Arc::new(routes);
    // A load balancer needs time to learn that it should send no more.
    let stop = async {
        stop.await;
        routes.is_draining.store(true, Ordering::Relaxed);
        sleep(drain_delay).await;
    };
    let mut connections = Connections::for_calls(calls_in_flight.get().into());
    routes.endpoint.pipeline.lower_calls_in_flight(connections.calls());
    tokio::select! {
        () = stop => {}
        never = accept(listener, Arc::clone(&routes), &mut connections) => match never {},
    }
    tracing::info!("stopping; requests in flight have {DRAIN_WITHIN:?} to end");
    if timeout(DRAIN_WITHIN, connections.drain()).await.is_err() {
        tracing::warn!("cancelling the requests that are still in flight");
    }
}

async fn accept(
    listener: TcpListener,
    routes: Arc<Routes>,
    connections: &mut Connections,
) -> Infallible {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                let place = connections.admit().await;
                tokio::spawn(converse(
                    stream,
                    peer.ip().to_canonical(),
                    Arc::clone(&routes),
                    place,
                ));
            }
            // Out of descriptors, most likely; trying again at once would spin.
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

async fn converse(stream: TcpStream, peer: IpAddr, routes: Arc<Routes>, place: Place) {
    // Without it a reply is only slower.
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(WRITE_WITHIN));
    let stream = pin!(stream);

    let service = service_fn(|request| {
        let client = Client { peer: Some(peer), connection: Some(Arc::clone(&place.connection)) };
        Arc::clone(&routes).respond(request, client).map(Ok::<_, Infallible>)
    });
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(HEADERS_WITHIN)
        .max_buf_size(MAX_HEADERS)
        .max_header_size(MAX_HEADERS);
    // One buffer costs a copy, which is less than a vectored write does for all but the largest replies.
    builder.writev(false);
    let mut http = pin!(builder.serve_connection(TokioIo::new(stream), service));

    // Within a set it is polled only when woken, and not twice for each request.
    let mut interruption = FuturesUnordered::from_iter([place.connection.interruption()]);
    let ended = tokio::select! {
        biased;
        ended = http.as_mut() => ended,
        cause = interruption.next() => {
            if cause != Some(Interruption::ServerStops) {
                return;
            }
            http.as_mut().graceful_shutdown();
            tokio::select! {
                ended = http => ended,
                () = place.connection.stalls(PATIENCE_WHILE_DRAINING) => return,
            }
        }
    };
    if let Err(error) = ended {
        tracing::debug!(%peer, %error, "a connection ended badly");
        if error.is_parse() {
            routes.record_unreadable(peer).await;
        }
    }
}
