//! The format of a key: a prefix that secret scanners can look for, a public id, and 256 random bits.

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::util::random;

pub(crate) const PREFIX: &str = "mcpg_";

/// Generates a key, and returns its id and its full text.
pub(super) fn generate() -> Result<(String, String)> {
    let id = random::hex::<6>()?;
    let text = format!("{PREFIX}{id}_{}", random::hex::<32>()?);
    Ok((id, text))
}

pub(super) fn id_of(text: &[u8]) -> Option<&str> {
    Some(str::from_utf8(text).ok()?.strip_prefix(PREFIX)?.split_once('_')?.0)
}

/// Hashes a key with SHA-256. A key is too random to guess, so a slow hash would add no protection.
pub(super) fn hash(text: &[u8]) -> [u8; 32] {
    Sha256::digest(text).into()
}
