//! `serve`.

use std::net::SocketAddr;
use std::process::ExitCode;

use anyhow::{Context, Result};
use tokio::net::TcpListener;

use super::launch::Launch;
use super::{signals, tell};
use crate::server::protocol::Endpoint;
use crate::server::startup::Startup;
use crate::server::transport::http::{self, Gate, Routes};
use crate::server::transport::stdio::streams;
use crate::util::net::listen::{address, bind};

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
    let address = address(&listen, DEFAULT_LISTEN)?;
    let gate = Gate::new(startup)?;
    if !address.ip().is_loopback() {
        gate.authenticator.permit_exposure(&format!("the address {address} is beyond loopback"))?;
    }
    Ok(Exposure { address, gate })
}

pub(super) fn run(options: Options, launch: Launch<'_>) -> Result<ExitCode> {
    let Exposure { address, gate } = exposure(options.listen, &launch.startup)?;
    let calls_in_flight = launch.startup.config.limits.calls_in_flight;
    let drain_delay = launch.startup.config.drain_delay.0;
    let stdout = || streams::claim_output().context("cannot take over standard output");
    let prepared = launch.startup.prepare_server(&gate.authenticator, stdout)?;
    // Now, since the sandbox forbids it, and so that a port in use is told before a long set-up.
    let listener = bind(address).with_context(|| {
        format!("cannot listen on {address}; choose another address with `serve --listen`")
    })?;
    launch.run(prepared, async |pipeline| {
        let listener = TcpListener::from_std(listener)?;
        let stop = signals::stop_requested()?;
        let routes = Routes::new(Endpoint::new(pipeline), gate);
        tell(&format!("listening on http://{}/mcp", listener.local_addr()?));
        http::serve(listener, routes, calls_in_flight, stop, drain_delay).await;
        Ok(ExitCode::SUCCESS)
    })
}
