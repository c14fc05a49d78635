//! HTTP requests to other services.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, ClientBuilder, Response};

/// A client that follows no redirect. With `ca_file` it trusts those authorities alone.
pub(crate) fn builder(ca_file: Option<&Path>) -> Result<ClientBuilder> {
    let builder = Client::builder().redirect(Policy::none()).user_agent("mcp-gateway");
    let Some(file) = ca_file else { return Ok(builder) };
    let read = || {
        let authorities = Certificate::from_pem_bundle(&std::fs::read(file)?)?;
        ensure!(!authorities.is_empty(), "it holds no certificate in PEM");
        Ok(authorities)
    };
    Ok(builder.tls_certs_only(
        read().with_context(|| format!("cannot use the `ca_file` {}", file.display()))?,
    ))
}

/// A response's body, unless it is longer than `limit`.
pub(crate) async fn body_within(
    mut response: Response,
    limit: usize,
) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}
