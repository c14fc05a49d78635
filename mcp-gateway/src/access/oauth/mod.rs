//! The OAuth resource server: its published metadata and its `WWW-Authenticate` challenges.

#[cfg(feature = "oauth")]
mod issuer;
#[cfg(feature = "oauth")]
mod jwks;
mod scopes;
mod settings;
#[cfg(feature = "oauth")]
mod token_kind;
#[cfg_attr(not(feature = "oauth"), path = "without_feature.rs")]
mod tokens;
#[cfg(feature = "oauth")]
mod verified;

use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::json;

pub(crate) use scopes::configured_scopes;
pub(crate) use settings::Settings;
use tokens::Tokens;

use super::caller::Caller;
use super::denial::Denial;
use crate::access::OfferedTools;
use crate::config::Config;

pub(crate) const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

pub(crate) struct OAuth {
    tokens: Tokens,
    /// The RFC 9728 metadata document. Its URLs come from the configuration, never from a request.
    metadata: String,
    metadata_url: String,
    resource_path: String,
    all_scopes: String,
}

impl OAuth {
    pub(super) fn of(config: &Config, offer: &OfferedTools<'_>) -> Result<Option<Self>> {
        let settings = Settings::of(config)?;
        settings
            .map(|settings| Self::new(settings, offer).with_context(|| config.place()))
            .transpose()
    }

    fn new(settings: Settings, offer: &OfferedTools<'_>) -> Result<Self> {
        let scopes = Arc::new(configured_scopes(&settings, offer)?);
        let (origin, resource_path) = settings.resource_parts()?;
        let mut metadata = json!({
            "resource": settings.resource(),
            "authorization_servers": [settings.issuer],
            "bearer_methods_supported": ["header"],
            "resource_name": offer.gateway,
        });
        let all_scopes = scopes.all();
        if !all_scopes.is_empty() {
            metadata["scopes_supported"] = json!(all_scopes);
        }
        Ok(Self {
            metadata: metadata.to_string(),
            metadata_url: format!("{origin}{WELL_KNOWN}{resource_path}"),
            resource_path,
            all_scopes: all_scopes.join(" "),
            tokens: Tokens::new(settings, Arc::clone(&scopes))?,
        })
    }

    /// Starts the thread that fetches the issuer's keys.
    pub(super) fn start(&self) -> Result<()> {
        self.tokens.start()
    }

    /// Fetches the issuer's keys and returns how many are usable, for the `check` command.
    pub(crate) fn probe(&self) -> Result<usize> {
        self.tokens.probe()
    }

    pub(super) async fn identify(&self, token: &[u8]) -> Result<Caller, Denial> {
        self.tokens.identify(token).await
    }

    /// Returns the metadata document if it is served at `path`. Several paths match, because a
    /// proxy may or may not strip its prefix from the resource's path.
    pub(crate) fn metadata_at(&self, path: &str) -> Option<&str> {
        let resource = path.strip_prefix(WELL_KNOWN)?;
        ["", "/mcp", &self.resource_path].contains(&resource).then_some(&self.metadata)
    }

    /// Returns the value of the `WWW-Authenticate` header. Without `scopes`, the challenge asks for the
    /// scopes of every tool, because a client is not shown the tools that its token does not cover.
    pub(crate) fn challenge(&self, error: Option<&str>, scopes: Option<&str>) -> String {
        let scopes = Some(scopes.unwrap_or(&self.all_scopes)).filter(|scopes| !scopes.is_empty());
        let parameters =
            [("error", error), ("scope", scopes), ("resource_metadata", Some(&self.metadata_url))];
        let parameters: Vec<_> = parameters
            .iter()
            .filter_map(|(name, value)| Some(format!("{name}=\"{}\"", (*value)?)))
            .collect();
        format!("Bearer {}", parameters.join(", "))
    }
}
