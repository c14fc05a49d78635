//! Accepts connections until told to stop, and then lets the requests in flight end.

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::Routes;
use super::detach::RunToEnd;

/// Longer than the default timeout of a tool, and shorter than an orchestrator's patience.
const DRAIN_WITHIN: Duration = Duration::from_secs(15);
const HEADERS_WITHIN: Duration = Duration::from_secs(30);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub(crate) async fn serve(listener: TcpListener, routes: Routes, stop: impl Future<Output = ()>) {
    let routes = Arc::new(routes);
    // Each connection and each request holds a receiver, so the channel closes when all have ended.
    let (stopping, _) = watch::channel(false);
    let mut stop = pin!(stop);
    loop {
        tokio::select! {
            () = &mut stop => break,
            accepted = listener.accept() => match accepted {
                Ok((stream, peer)) => {
                    tokio::spawn(connection(stream, peer.ip().to_canonical(), Arc::clone(&routes), stopping.subscribe()));
                }
                // Out of descriptors, most likely; trying again at once would spin.
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(ACCEPT_RETRY).await;
                }
            },
        }
    }

    drop(listener);
    tracing::info!("stopping; requests in flight have {DRAIN_WITHIN:?} to end");
    stopping.send_replace(true);
    if timeout(DRAIN_WITHIN, stopping.closed()).await.is_err() {
        tracing::warn!("cancelling the requests that are still in flight");
    }
}

async fn connection(
    stream: TcpStream,
    peer: IpAddr,
    routes: Arc<Routes>,
    mut stopping: watch::Receiver<bool>,
) {
    // Without it a reply is only slower.
    let _ = stream.set_nodelay(true);
    let (alive, served) = (stopping.clone(), Arc::clone(&routes));
    let service = service_fn(move |request| {
        let (routes, alive) = (Arc::clone(&served), alive.clone());
        RunToEnd::new(async move {
            let response = routes.respond(request, peer).await;
            drop(alive);
            Ok::<_, Infallible>(response)
        })
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADERS_WITHIN);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));

    let ended = tokio::select! {
        ended = connection.as_mut() => ended,
        () = async { drop(stopping.wait_for(|stopping| *stopping).await) } => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = ended {
        tracing::debug!(%peer, %error, "a connection ended badly");
        if error.is_parse() {
            routes.record_unreadable(peer);
        }
    }
}
