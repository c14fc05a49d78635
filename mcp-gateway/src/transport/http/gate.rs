//! Whom a gateway serves over HTTP.

use std::net::IpAddr;

use anyhow::{Context, Result};
use http::HeaderMap;
use http::request::Parts;

use super::headers;
use super::hosts::Hosts;
use super::refusal::Refusal;
use crate::access::{Authenticator, Caller, Presented};
use crate::config::Config;

pub(crate) struct Gate {
    hosts: Hosts,
    pub(crate) authenticator: Authenticator,
}

impl Gate {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        let hosts = Hosts::new(&config.allowed_hosts()?, &config.allowed_origins()?)
            .with_context(|| config.place())?;
        let authenticator = Authenticator::from_environment(config.anonymous)?;
        if let Some(host) = hosts.first_public() {
            authenticator
                .permit_exposure(&format!("{host} in `allowed_hosts` is beyond loopback"))?;
        }
        Ok(Self { hosts, authenticator })
    }

    pub(crate) fn public_host(&self) -> Option<&str> {
        self.hosts.first_public()
    }

    pub(super) fn check_site(&self, head: &Parts) -> Result<(), Refusal> {
        self.hosts.check(head)
    }

    pub(super) fn identify(
        &self,
        headers: &HeaderMap,
        peer: Option<IpAddr>,
    ) -> Result<Caller, Refusal> {
        let is_from_afar =
            !peer.is_some_and(|peer| peer.is_loopback()) || headers::is_forwarded(headers);
        let presented = Presented { bearer: headers::bearer(headers)?, is_from_afar };
        Ok(self.authenticator.identify(presented)?)
    }
}
