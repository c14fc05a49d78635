//! Finds a client's address behind the proxies that the operator trusts.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, Result};
use http::HeaderMap;
use ipnet::IpNet;

pub(super) struct Proxies(Vec<IpNet>);

impl Proxies {
    pub(super) fn new(trusted: &[String]) -> Result<Self> {
        let parse = |text: &String| {
            let network = text
                .parse()
                .ok()
                .or_else(|| Some(text.parse::<IpAddr>().ok()?.to_canonical().into()));
            network.with_context(|| format!("`trusted_proxies`: {text:?} is not an address; write it like \"127.0.0.1\" or \"10.0.0.0/8\""))
        };
        trusted.iter().map(parse).collect::<Result<_>>().map(Self)
    }

    /// Returns the client's address. Each proxy appends its own peer to `X-Forwarded-For`, so the
    /// list is read from the end, and only while the proxy that wrote each entry is trusted.
    pub(super) fn client(&self, mut peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        if self.0.is_empty() {
            return peer;
        }
        let mut entries = headers
            .get_all("x-forwarded-for")
            .iter()
            .rev()
            .flat_map(|value| value.as_bytes().rsplit(|byte| *byte == b','));
        while self.0.iter().any(|trusted| trusted.contains(&peer))
            && let Some(next) = entries.next().and_then(address)
        {
            peer = next;
        }
        peer
    }
}

fn address(entry: &[u8]) -> Option<IpAddr> {
    let entry = str::from_utf8(entry).ok()?.trim();
    let address =
        entry.parse().or_else(|_| entry.parse().map(|with_port: SocketAddr| with_port.ip()));
    address.ok().map(|address| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_trusted_proxy_wrote_counts() {
        let proxies = Proxies::new(&["127.0.0.1".into(), "10.0.0.0/8".into()]).unwrap();
        for (peer, forwarded, client) in [
            ("192.0.2.9", &["192.0.2.1"][..], "192.0.2.9"),
            ("127.0.0.1", &[], "127.0.0.1"),
            ("127.0.0.1", &["192.0.2.66, 192.0.2.1"], "192.0.2.1"),
            ("127.0.0.1", &["192.0.2.66", "192.0.2.1:5000 , 10.1.1.1"], "192.0.2.1"),
            ("127.0.0.1", &["192.0.2.66, unknown, 10.1.1.1"], "10.1.1.1"),
            ("127.0.0.1", &["é, [2001:db8::1]:443"], "2001:db8::1"),
        ] {
            let headers = forwarded
                .iter()
                .map(|value| {
                    (
                        "x-forwarded-for".parse().unwrap(),
                        http::HeaderValue::from_bytes(value.as_bytes()).unwrap(),
                    )
                })
                .collect();
            assert_eq!(proxies.client(peer.parse().unwrap(), &headers).to_string(), client);
        }
        assert!(Proxies::new(&["nginx".into()]).is_err());
    }
}
