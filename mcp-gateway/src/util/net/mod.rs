//! What the parts that talk to other hosts have in common.

#[cfg(feature = "_client")]
pub(crate) mod client;
pub(crate) mod listen;

use std::net::{IpAddr, Ipv6Addr};

/// Whether a URL's host is a name for this machine's loopback.
pub(crate) fn is_loopback(host: &str) -> bool {
    match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(within) => within.parse().is_ok_and(|ip: Ipv6Addr| ip.is_loopback()),
        None => {
            host.eq_ignore_ascii_case("localhost")
                || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
    }
}

/// Runs `work` on a thread of its own, so that it shares neither the tools' load nor their sandbox.
pub(crate) fn in_background(
    name: &str,
    work: impl Future<Output = ()> + Send + 'static,
) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    std::thread::Builder::new().name(name.into()).spawn(move || runtime.block_on(work)).map(drop)
}

/// The certificates in a `ca_file`, as `parse` finds them in its PEM.
#[cfg(any(feature = "_client", feature = "postgres"))]
pub(crate) fn authorities<T>(
    file: &std::path::Path,
    parse: impl Fn(&[u8]) -> anyhow::Result<Vec<T>>,
) -> anyhow::Result<Vec<T>> {
    let read = || {
        let found = parse(&std::fs::read(file)?)?;
        anyhow::ensure!(!found.is_empty(), "the file has no PEM certificate");
        Ok(found)
    };
    anyhow::Context::with_context(read(), || format!("cannot use the `ca_file` {}", file.display()))
}
