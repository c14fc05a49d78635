//! `serve`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::process::ExitCode;

use anyhow::{Context, Result};
use tokio::net::TcpListener;

use super::launch::Launch;
use super::{signals, tell};
use crate::protocol::Endpoint;
use crate::startup::Startup;
use crate::transport::http::{self, Gate, Routes};
use crate::transport::stdio::streams;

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
    launch.run(prepared, async |pipeline| {
        let listener = TcpListener::bind(address).await;
        let listener = listener.with_context(|| {
            format!("cannot listen on {address}; choose another address with `serve --listen`")
        })?;
        let stop = signals::stop_requested()?;
        let routes = Routes { endpoint: Endpoint::new(pipeline), gate, is_mounted: false };
        tell(&format!("listening on http://{}/mcp", listener.local_addr()?));
        http::serve(listener, routes, calls_in_flight, stop).await;
        Ok(ExitCode::SUCCESS)
    })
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
