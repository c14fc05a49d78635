//! Downloads a file over HTTP, and shows the progress.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::blocking::Client;

use crate::progress::Progress;

const MAX_BYTES: u64 = 256 << 20;

/// Downloads `url`, blocking the thread. `timeout` applies to each wait for the server, not to the total.
pub(crate) fn get(url: &str, label: &str, timeout: Duration) -> Result<Vec<u8>> {
    let progress = Progress::in_bytes(label);
    let get = || {
        let client =
            Client::builder().user_agent(concat!("citeline-gateway/", env!("CARGO_PKG_VERSION")));
        let response = client
            .connect_timeout(Duration::from_secs(10))
            .timeout(timeout)
            .build()?
            .get(url)
            .send();
        let response = response
            .and_then(reqwest::blocking::Response::error_for_status)
            .map_err(reqwest::Error::without_url)?;
        let length = response.content_length();
        let mut bytes = Vec::new();
        progress
            .counting(response, length)
            .take(MAX_BYTES + 1)
            .read_to_end(&mut bytes)
            .context("the download broke off")?;
        ensure!(
            bytes.len() as u64 <= MAX_BYTES,
            "the download is larger than {} MiB",
            MAX_BYTES >> 20
        );
        Ok(bytes)
    };
    get().with_context(|| format!("cannot download {url}"))
}
