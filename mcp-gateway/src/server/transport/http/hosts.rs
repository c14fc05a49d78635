//! The Host and Origin checks, which stop web pages from reaching a gateway through DNS rebinding.

use anyhow::{Context, Result};
use http::header::{HOST, ORIGIN};
use http::request::Parts;
use http::uri::Authority;
use http::{HeaderValue, Uri};

use super::refusal::Refusal;
use super::throttle::Throttle;
use crate::util::net::is_loopback;
use crate::util::text;

pub(super) struct Hosts {
    /// The allowed hosts. A host without a port is allowed on any port.
    names: Vec<Authority>,
    origins: Vec<WebOrigin>,
    warnings: Throttle,
}

#[derive(PartialEq, Eq)]
struct WebOrigin {
    scheme: String,
    host: String,
    port: Option<u16>,
}

impl Hosts {
    pub(super) fn new(hosts: &[String], origins: &[String]) -> Result<Self> {
        let hosts = hosts.iter().map(|host| {
            authority(host).with_context(|| format!("`allowed_hosts`: {host:?} is not a host; write it like \"mcp.example.com\", with no scheme, path or wildcard"))
        });
        let origins = origins.iter().map(|origin| {
            WebOrigin::parse(origin).with_context(|| format!("`allowed_origins`: {origin:?} is not an origin; write it like \"https://app.example.com\", with no path or wildcard"))
        });
        Ok(Self {
            names: hosts.collect::<Result<_>>()?,
            origins: origins.collect::<Result<_>>()?,
            warnings: Throttle::default(),
        })
    }

    /// Returns the first allowed host that is not a loopback name or address.
    pub(super) fn first_public(&self) -> Option<&str> {
        self.names.iter().map(Authority::host).find(|host| !is_loopback(host))
    }

    pub(super) fn check(&self, head: &Parts) -> Result<(), Refusal> {
        if let Some(origin) =
            head.headers.get_all(ORIGIN).iter().find(|origin| !self.allows_origin(origin))
        {
            let advice = if origin == "null" {
                "a page from a file or a sandbox has no Origin that `allowed_origins` could name; serve it over HTTP"
            } else {
                "to allow its Origin, add it to `allowed_origins`"
            };
            if let Some(unlogged) = self.warnings.admit() {
                tracing::warn!(
                    origin = &*shown(origin.as_bytes()),
                    unlogged,
                    "refused a request; {advice}"
                );
            }
            return Err(Refusal::Origin);
        }
        // HTTP/2 and absolute request targets also name a host. An HTTP/1.0 request may name none.
        let in_target = head.uri.authority().map(|host| host.as_str().as_bytes());
        let mut hosts = head
            .headers
            .get_all(HOST)
            .iter()
            .map(HeaderValue::as_bytes)
            .chain(in_target)
            .peekable();
        if hosts.peek().is_none() {
            if let Some(unlogged) = self.warnings.admit() {
                tracing::warn!(
                    unlogged,
                    "refused a request with no Host; it must name loopback, or one of `allowed_hosts`"
                );
            }
            return Err(Refusal::Host);
        }
        if let Some(host) =
            hosts.find(|host| !str::from_utf8(host).is_ok_and(|host| self.allows_host(host)))
        {
            if let Some(unlogged) = self.warnings.admit() {
                tracing::warn!(
                    host = &*shown(host),
                    unlogged,
                    "refused a request; to allow its Host, add it to `allowed_hosts`"
                );
            }
            return Err(Refusal::Host);
        }
        Ok(())
    }

    fn allows_host(&self, host: &str) -> bool {
        let with_port =
            host.rsplit_once(':').and_then(|(name, port)| Some((name, Some(port.parse().ok()?))));
        let (name, port) = with_port.unwrap_or((host, None));
        let matches = |allowed: &Authority| {
            allowed.host().eq_ignore_ascii_case(name)
                && allowed.port_u16().is_none_or(|allowed| port == Some(allowed))
        };
        let is_bare_ipv6 = name.contains(':') && !name.starts_with('[');
        !is_bare_ipv6 && is_loopback(name) || self.names.iter().any(matches)
    }

    fn allows_origin(&self, origin: &HeaderValue) -> bool {
        let origin = origin.to_str().ok().and_then(WebOrigin::parse);
        origin.is_some_and(|origin| is_loopback(&origin.host) || self.origins.contains(&origin))
    }
}

impl WebOrigin {
    fn parse(text: &str) -> Option<Self> {
        let uri: Uri =
            text.parse().ok().filter(|uri: &Uri| uri.path() == "/" && uri.query().is_none())?;
        let scheme = uri.scheme_str()?.to_ascii_lowercase();
        let authority = authority(uri.authority()?.as_str())?;
        // A browser omits the scheme's default port.
        let port = authority
            .port_u16()
            .filter(|port| !matches!((scheme.as_str(), port), ("http", 80) | ("https", 443)));
        Some(Self { scheme, host: authority.host().to_ascii_lowercase(), port })
    }
}

fn authority(text: &str) -> Option<Authority> {
    let authority: Authority = text.parse().ok().filter(|_| !text.contains(['@', '*']))?;
    (authority.port_u16().is_some() || authority.host() == text).then_some(authority)
}

fn shown(value: &[u8]) -> String {
    text::truncated(&String::from_utf8_lossy(value), 256).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts() -> Hosts {
        Hosts::new(
            &["MCP.example.com".into(), "api.example.com:8443".into()],
            &["https://app.example.com:443/".into()],
        )
        .unwrap()
    }

    #[test]
    fn a_host_must_be_loopback_or_listed() {
        for host in [
            "localhost",
            "LOCALHOST:1",
            "127.0.0.1:8812",
            "[::1]:9",
            "mcp.example.com:1",
            "api.example.com:8443",
        ] {
            assert!(hosts().allows_host(host), "{host}");
        }
        for host in [
            "",
            "localhost.example.com",
            "127.0.0.1.example.com",
            "x@localhost",
            "localhost:x",
            "localhost:",
            "localhost:1:2",
            "localhost:65536",
            "[::1]x:9",
            "127.0.0.1]",
            "[[::1]]",
            "::1:80",
            "api.example.com",
        ] {
            assert!(!hosts().allows_host(host), "{host}");
        }
    }

    #[test]
    fn an_origin_must_be_loopback_or_listed_exactly() {
        let allows = |origin| hosts().allows_origin(&HeaderValue::from_static(origin));
        for origin in ["http://localhost:3000", "https://[::1]", "https://app.example.com"] {
            assert!(allows(origin), "{origin}");
        }
        for origin in [
            "null",
            "localhost",
            "http://app.example.com",
            "https://app.example.com:8443",
            "https://mcp.example.com",
        ] {
            assert!(!allows(origin), "{origin}");
        }
    }

    #[test]
    fn a_setting_that_could_never_match_stops_start_up() {
        for host in ["https://mcp.example.com", "*.example.com", "example.com/mcp"] {
            assert!(Hosts::new(&[host.into()], &[]).is_err(), "{host}");
        }
        for origin in ["app.example.com", "*", "https://app.example.com/chat"] {
            assert!(Hosts::new(&[], &[origin.into()]).is_err(), "{origin}");
        }
    }
}
