//! Downloads, with their progress shown on a terminal.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::blocking::Client;

const MAX_BYTES: u64 = 256 << 20;

/// `patience` is for each wait on the server, not for the whole. This blocks.
pub(crate) fn get(url: &str, label: &str, patience: Duration) -> Result<Vec<u8>> {
    let bar = progress(label, "{bytes} in {elapsed}");
    let get = || {
        let client =
            Client::builder().user_agent(concat!("citeline-gateway/", env!("CARGO_PKG_VERSION")));
        let response = client
            .connect_timeout(Duration::from_secs(10))
            .timeout(patience)
            .build()?
            .get(url)
            .send();
        let response = response
            .and_then(reqwest::blocking::Response::error_for_status)
            .map_err(reqwest::Error::without_url)?;
        if let Some(length) = response.content_length() {
            bar.set_style(style("{wide_bar} {bytes} of {total_bytes}"));
            bar.set_length(length);
        }
        let mut bytes = Vec::new();
        bar.wrap_read(response)
            .take(MAX_BYTES + 1)
            .read_to_end(&mut bytes)
            .context("it broke off")?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than {} MiB", MAX_BYTES >> 20);
        Ok(bytes)
    };
    get().with_context(|| format!("cannot download {url}"))
}

/// It is drawn on standard error if that is a terminal, and cleared when it is dropped.
pub(crate) fn progress(label: &str, template: &str) -> ProgressBar {
    let bar = ProgressBar::no_length()
        .with_style(style(template))
        .with_message(label.to_owned())
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(&format!("{{msg}} {template}")).expect("the templates are fixed")
}
