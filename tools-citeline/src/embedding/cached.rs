//! A corpus's embeddings, which are made once for each text and model.
//!
//! Their file holds them as little-endian `f32`, and then the SHA-256 of those bytes.

use anyhow::Result;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::{Model, Vectors};
use crate::download;
use crate::store::Cache;

/// Raised whenever the same model would embed the same text otherwise.
const VERSION: u8 = 1;
const CHECKSUM: usize = 32;
const TOKENS_IN_A_BATCH: usize = 256;

pub(crate) fn embed_all(model: &Model, texts: &[&str], cache: &Cache) -> Result<Vectors> {
    let start = Sha256::new().chain_update([VERSION]).chain_update(&model.id);
    let key = texts.iter().fold(start, |key, text| key.chain_update(text).chain_update([0xff]));
    let length = texts.len() * model.dimensions * size_of::<f32>();
    let is_whole = |bytes: &[u8]| {
        bytes.len() == length + CHECKSUM && Sha256::digest(&bytes[..length])[..] == bytes[length..]
    };
    let bytes = cache.get_or_make(
        &format!("{}.embeddings", hex::encode(&key.finalize()[..12])),
        is_whole,
        || {
            let mut bytes = embed(model, texts)?;
            bytes.extend(Sha256::digest(&bytes));
            Ok(bytes)
        },
    )?;
    Ok(Vectors::new(
        model.dimensions,
        bytes[..length].as_chunks().0.iter().copied().map(f32::from_le_bytes).collect(),
    ))
}

fn embed(model: &Model, texts: &[&str]) -> Result<Vec<u8>> {
    tracing::info!("indexing the text by its meaning, which is done once");
    let measure = |(position, text): (usize, &&str)| Ok((model.tokens(text)?.len(), position));
    let mut by_length = texts.par_iter().enumerate().map(measure).collect::<Result<Vec<_>>>()?;
    by_length.sort_unstable();
    let bar = download::progress("Indexing", "{wide_bar} {percent}%, {eta} left");
    bar.set_length(by_length.iter().map(|(tokens, _)| *tokens as u64).sum());

    // Texts of one length need no padding.
    let alike = by_length.chunk_by(|one, next| one.0 == next.0);
    let batches: Vec<_> = alike
        .flat_map(|alike| alike.chunks((TOKENS_IN_A_BATCH / alike[0].0.max(1)).max(1)))
        .collect();
    let embed = |batch: &&[(usize, usize)]| {
        let vectors =
            model.embed(&batch.iter().map(|(_, position)| texts[*position]).collect::<Vec<_>>());
        bar.inc((batch.len() * batch[0].0) as u64);
        vectors
    };
    let embedded = batches.par_iter().map(embed).collect::<Result<Vec<_>>>()?;

    let positions = by_length.iter().map(|(_, position)| position);
    let mut rows: Vec<_> = positions.zip(embedded.iter().flat_map(Vectors::rows)).collect();
    rows.sort_unstable_by_key(|(position, _)| *position);
    Ok(rows.into_iter().flat_map(|(_, row)| row).flat_map(|value| value.to_le_bytes()).collect())
}
