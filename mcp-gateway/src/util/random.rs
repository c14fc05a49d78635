//! Randomness for keys and ids.

use anyhow::{Result, anyhow};

pub(crate) fn hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow!("the system gave no random bytes: {error}"))?;
    Ok(::hex::encode(bytes))
}
