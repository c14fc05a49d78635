//! Downloads the default model from Hugging Face. The revision is pinned, since the search's
//! thresholds are tuned for it.

use std::env;
use std::time::Duration;

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};

use super::model::{FILES, Model};
use crate::download;
use crate::store::Cache;

const NAME: &str = "sentence-transformers/all-MiniLM-L6-v2";
const REVISION: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";
/// The expected SHA-256 of each file in [`FILES`].
const SHA256: [&str; 3] = [
    "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
    "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
];

pub(crate) fn model(cache: &Cache) -> Result<Model> {
    let file = |index: usize| {
        let name = FILES[index];
        let is_intact = |bytes: &[u8]| hex::encode(Sha256::digest(bytes)) == SHA256[index];
        cache.get_or_make(&format!("{}-{name}", &REVISION[..12]), is_intact, || {
            let bytes = fetch(name)?;
            ensure!(
                is_intact(&bytes),
                "the download of {NAME}'s {name} is not the file that was expected"
            );
            Ok(bytes)
        })
    };
    Model::new(NAME.into(), SHA256.concat(), [file(0)?, file(1)?, file(2)?])
}

/// Downloads one of the model's files, honouring the environment variables of Hugging Face's own client.
fn fetch(name: &str) -> Result<Vec<u8>> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let is_offline = variable("HF_HUB_OFFLINE")
        .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()));
    ensure!(!is_offline, "{NAME} is not in the cache, and HF_HUB_OFFLINE is set");
    let hub = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
    let timeout = variable("HF_HUB_DOWNLOAD_TIMEOUT")
        .and_then(|seconds| seconds.parse::<u16>().ok())
        .unwrap_or(30);
    tracing::info!("downloading {name} of {NAME}");
    let url = format!("{}/{NAME}/resolve/{REVISION}/{name}", hub.trim_end_matches('/'));
    download::get(&url, "Downloading the model", Duration::from_secs(timeout.into()))
}
