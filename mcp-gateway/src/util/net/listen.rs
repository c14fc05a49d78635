//! Resolves and binds listening addresses.

use std::net::{SocketAddr, ToSocketAddrs};

use anyhow::{Context, Result};
use socket2::{Domain, Socket, Type};

/// The listen backlog. The standard library's 128 would drop connections during a burst.
const BACKLOG: i32 = 4096;

pub(crate) fn bind(address: SocketAddr) -> std::io::Result<std::net::TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(cfg!(unix))?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    socket.set_nonblocking(true)?;
    Ok(socket.into())
}

/// Resolves a listening address. If a name has several addresses, IPv4 is preferred, since every
/// client tries it.
pub(crate) fn address(listen: &str, example: &str) -> Result<SocketAddr> {
    let refusal =
        || format!("cannot listen on {listen:?}; write an address and a port, like {example}");
    listen
        .to_socket_addrs()
        .with_context(refusal)?
        .min_by_key(SocketAddr::is_ipv6)
        .with_context(refusal)
}
