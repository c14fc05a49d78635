//! A service's URL, headers and trust, as `Http` and `Upstream` both take them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url};

use crate::net::{self, client};
use crate::sources::Reach;

pub(super) struct Endpoint {
    pub(super) url: Url,
    pub(super) client: Client,
    pub(super) reach: Reach,
}

impl Endpoint {
    /// `key` is the setting that holds `url`. No error quotes a value, which may be a secret.
    pub(super) fn new(
        key: &str,
        url: &str,
        headers: &BTreeMap<String, String>,
        ca_file: Option<&Path>,
    ) -> Result<Self> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.with_context(|| {
            format!("`{key}` must be a URL that starts with https:// or http://")
        })?;
        ensure!(
            url.username().is_empty()
                && url.password().is_none()
                && url.query().is_none()
                && url.fragment().is_none(),
            "`{key}` must have no password, query or fragment; credentials go in `headers`"
        );
        let mut fixed = HeaderMap::new();
        for (name, value) in headers {
            let name = HeaderName::try_from(name)
                .with_context(|| format!("`headers`: {name:?} is not a header's name"))?;
            let value = secret_header(value).with_context(|| format!("`headers.{name}`"))?;
            fixed.insert(name, value);
        }

        let (host, port) = (url.host_str().unwrap_or(""), url.port_or_known_default().unwrap_or(0));
        let mut reach = Reach::none().connect(host, port);
        if url.scheme() == "http" && !fixed.is_empty() && !net::is_loopback(host) {
            reach = reach.warn("its headers are sent in the clear; use https");
        }
        Ok(Self {
            client: client::builder(ca_file)?.no_proxy().default_headers(fixed).build()?,
            url,
            reach,
        })
    }
}

pub(super) fn secret_header(text: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::from_str(text)
        .context("it holds a line break, or another character that a header cannot")?;
    value.set_sensitive(true);
    Ok(value)
}
