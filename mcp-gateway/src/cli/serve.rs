//! `serve`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::process::ExitCode;

use anyhow::{Context, Result};
use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

use super::launch::Launch;
use super::{signals, tell};
use crate::protocol::Endpoint;
use crate::startup::Startup;
use crate::transport::http::{self, Gate, Routes};
use crate::transport::stdio::streams;

/// The standard library's 128 would drop a burst of connections.
const BACKLOG: i32 = 4096;
const DEFAULT_LISTEN: &str = "127.0.0.1:8812";

#[derive(Default, clap::Args)]
pub(super) struct Options {
    /// The address to listen on; port 0 picks a free one [default: 127.0.0.1:8812]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
}

/// Where a gateway listens, and whom it serves.
pub(super) struct Exposure {
    pub(super) address: SocketAddr,
    pub(super) gate: Gate,
}

pub(super) fn exposure(listen: Option<String>, startup: &Startup) -> Result<Exposure> {
    let listen = match listen {
        Some(flag) => flag,
        None => startup.config.listen()?.unwrap_or_else(|| DEFAULT_LISTEN.into()),
    };
    let address = address(&listen)?;
    let gate = Gate::new(startup)?;
    if !address.ip().is_loopback() {
        gate.authenticator.permit_exposure(&format!("the address {address} is beyond loopback"))?;
    }
    Ok(Exposure { address, gate })
}

pub(super) fn run(options: Options, launch: Launch<'_>) -> Result<ExitCode> {
    let Exposure { address, gate } = exposure(options.listen, &launch.startup)?;
    let calls_in_flight = launch.startup.config.limits.calls_in_flight;
    let stdout = || streams::claim_output().context("cannot take over standard output");
    let prepared = launch.startup.prepare_server(&gate.authenticator, stdout)?;
    // Now, since the sandbox forbids it, and so that a port in use is told before a long set-up.
    let listener = bind(address).with_context(|| {
        format!("cannot listen on {address}; choose another address with `serve --listen`")
    })?;
    launch.run(prepared, async |pipeline| {
        let listener = TcpListener::from_std(listener)?;
        let stop = signals::stop_requested()?;
        let routes = Routes { endpoint: Endpoint::new(pipeline), gate, is_mounted: false };
        tell(&format!("listening on http://{}/mcp", listener.local_addr()?));
        http::serve(listener, routes, calls_in_flight, stop).await;
        Ok(ExitCode::SUCCESS)
    })
}

fn bind(address: SocketAddr) -> std::io::Result<std::net::TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(cfg!(unix))?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    socket.set_nonblocking(true)?;
    Ok(socket.into())
}

/// Of a name's addresses it takes IPv4's, which every client tries.
fn address(listen: &str) -> Result<SocketAddr> {
    let refusal = || {
        format!("cannot listen on {listen:?}; write an address and a port, like {DEFAULT_LISTEN}")
    };
    listen
        .to_socket_addrs()
        .with_context(refusal)?
        .min_by_key(SocketAddr::is_ipv6)
        .with_context(refusal)
}
