//! The `[oauth]` table of the configuration.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use http::Uri;
use serde::Deserialize;

use crate::config::{Config, Secrets};
use crate::util::net;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
#[cfg_attr(not(feature = "oauth"), expect(dead_code))]
pub(crate) struct Settings {
    pub(crate) issuer: String,
    pub(super) audience: String,
    /// The gateway's public URL, for an issuer whose audiences are not URLs. The default is `audience`.
    resource: Option<String>,
    pub(super) jwks_url: Option<String>,
    pub(super) ca_file: Option<PathBuf>,
    pub(crate) tenant_claim: Option<String>,
    pub(super) scope_claim: Option<String>,
    /// The required scopes, keyed by tool pattern.
    #[serde(default)]
    pub(super) scopes: BTreeMap<String, ScopeList>,
    /// The implied scopes, keyed by the broader scope that implies them.
    #[serde(default)]
    pub(super) implies: BTreeMap<String, ScopeList>,
    #[serde(skip)]
    pub(crate) secrets: Secrets,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "must be a scope or a list of scopes; put a name with dots in quotes"
)]
pub(super) enum ScopeList {
    Spaced(String),
    Listed(Vec<String>),
}

impl ScopeList {
    pub(super) fn scopes(&self) -> Vec<&str> {
        match self {
            Self::Spaced(text) => text.split_whitespace().collect(),
            Self::Listed(list) => list.iter().map(String::as_str).collect(),
        }
    }
}

impl Settings {
    pub(crate) fn of(config: &Config) -> Result<Option<Self>> {
        let Some(mut settings) = config.oauth::<Self>()? else { return Ok(None) };
        settings.ca_file = settings.ca_file.map(|file| config.path(&file));
        settings.secrets = config.secrets();
        settings.check().with_context(|| config.place())?;
        Ok(Some(settings))
    }

    fn check(&self) -> Result<()> {
        secure_url(&self.issuer).context("`oauth.issuer`")?;
        self.jwks_url.as_deref().map(secure_url).transpose().context("`oauth.jwks_url`")?;
        ensure!(
            !self.audience.is_empty(),
            "`oauth.audience` is empty; give the `aud` of this gateway's tokens"
        );
        Ok(())
    }

    pub(super) fn resource(&self) -> &str {
        self.resource.as_deref().unwrap_or(&self.audience)
    }

    /// Returns the origin and the path of the resource's URL.
    pub(super) fn resource_parts(&self) -> Result<(String, String)> {
        let url = secure_url(self.resource()).with_context(|| match self.resource {
            Some(_) => "`oauth.resource`",
            None => "set `oauth.resource` to this gateway's public URL, since `oauth.audience` is not that URL",
        })?;
        Ok(origin_and_path(&url))
    }
}

/// Splits a URL into its origin and its path, neither with a trailing `/`.
pub(super) fn origin_and_path(url: &Uri) -> (String, String) {
    let scheme = url.scheme_str().unwrap_or("");
    let authority = url.authority().map_or("", |authority| authority.as_str());
    (format!("{scheme}://{authority}"), url.path().trim_end_matches('/').into())
}

/// Parses a URL that uses HTTPS, or HTTP on loopback. Keys fetched over plain HTTP could be forged.
pub(super) fn secure_url(text: &str) -> Result<Uri> {
    let is_secure = |url: &Uri| match url.scheme_str() {
        Some("https") => true,
        Some("http") => url.host().is_some_and(net::is_loopback),
        _ => false,
    };
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\#@".contains(&byte));
    let url = text.parse().ok().filter(|url| is_plain && is_secure(url));
    url.context("the URL must use https, or http on loopback, and have no password")
}
