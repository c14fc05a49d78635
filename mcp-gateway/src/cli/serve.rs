//! `serve`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::process::ExitCode;

use anyhow::{Context, Result};
use tokio::net::TcpListener;

use super::launch::Launch;
use super::{signals, tell};
use crate::access::Authenticator;
use crate::config::Config;
use crate::transport::http::{self, Hosts, Routes};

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
    hosts: Hosts,
    authenticator: Authenticator,
}

pub(super) fn exposure(listen: Option<String>, config: &Config) -> Result<Exposure> {
    let listen = match listen {
        Some(flag) => flag,
        None => config.listen()?.unwrap_or_else(|| DEFAULT_LISTEN.into()),
    };
    let address = address(&listen)?;
    let hosts = Hosts::new(&config.allowed_hosts()?, &config.allowed_origins()?)
        .with_context(|| config.place())?;
    let authenticator = Authenticator::from_environment(config.anonymous)?;
    if !address.ip().is_loopback() {
        authenticator.permit_exposure(&format!("the address {address}"))?;
    }
    if let Some(host) = hosts.first_public() {
        authenticator.permit_exposure(&format!("{host} in `allowed_hosts`"))?;
    }
    Ok(Exposure { address, hosts, authenticator })
}

pub(super) fn run(options: Options, launch: Launch<'_>) -> Result<ExitCode> {
    let Exposure { address, hosts, authenticator } = exposure(options.listen, &launch.config)?;
    launch.run(async |pipeline| {
        let listener = TcpListener::bind(address).await;
        let listener = listener.with_context(|| {
            format!("cannot listen on {address}; choose another address with `serve --listen`")
        })?;
        let stop = signals::stop_requested()?;
        tell(&format!("listening on http://{}/mcp", listener.local_addr()?));
        http::serve(listener, Routes { pipeline, authenticator, hosts }, stop).await;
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
