//! A BERT model that embeds a text as the mean of its token states, as sentence-transformers does.

use std::fs;
use std::path::Path;

use anyhow::{Context, Error, Result};
use sha2::{Digest, Sha256};
use tokenizers::{Encoding, PaddingParams, Tokenizer, TruncationParams};

use super::bert::{Bert, Config};
use super::vectors::Vectors;
use super::weights::Weights;
use crate::text;

pub(super) const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// The token limit for one text. Sentence embedding models are not trained on longer texts.
const MAX_TOKENS: usize = 256;

pub(crate) struct Model {
    pub(crate) name: String,
    /// The concatenated hashes of the model's files.
    pub(super) id: String,
    pub(super) dimensions: usize,
    bert: Bert,
    tokenizer: Tokenizer,
}

impl Model {
    pub(crate) fn in_folder(folder: &Path) -> Result<Self> {
        let read = |index: usize| {
            fs::read(folder.join(FILES[index]))
                .with_context(|| format!("cannot read {}", FILES[index]))
        };
        let files = [read(0)?, read(1)?, read(2)?];
        let id = files.iter().map(|bytes| hex::encode(Sha256::digest(bytes))).collect();
        Self::new("the operator's model".into(), id, files)
    }

    pub(super) fn new(
        name: String,
        id: String,
        [config, tokenizer, weights]: [Vec<u8>; 3],
    ) -> Result<Self> {
        let config: Config = serde_json::from_str(&text::decode(&config)?)
            .context("config.json does not describe a BERT model")?;
        let mut tokenizer = Tokenizer::from_bytes(tokenizer)
            .map_err(Error::from_boxed)
            .context("tokenizer.json cannot be read")?;
        let truncation = TruncationParams {
            max_length: MAX_TOKENS.min(config.max_position_embeddings),
            ..TruncationParams::default()
        };
        tokenizer
            .with_padding(None::<PaddingParams>)
            .with_truncation(Some(truncation))
            .map_err(Error::from_boxed)?;
        let bert = Weights::read(&weights).and_then(|weights| Bert::load(&weights, &config));
        let bert = bert.context("model.safetensors is damaged, or does not fit config.json")?;
        Ok(Self { name, id, dimensions: config.hidden_size, bert, tokenizer })
    }

    pub(super) fn tokens(&self, text: &str) -> Result<Encoding> {
        self.tokenizer.encode_fast(text, true).map_err(Error::from_boxed)
    }

    pub(crate) fn embed(&self, texts: &[impl AsRef<str>]) -> Result<Vectors> {
        let encodings =
            texts.iter().map(|text| self.tokens(text.as_ref())).collect::<Result<Vec<_>>>()?;
        let ids: Vec<_> = encodings.iter().map(Encoding::get_ids).collect();
        // The sum gives the same result as the mean, since the vector is normalised.
        Ok(Vectors::new(self.dimensions, self.bert.token_sums(&ids)?).normalised())
    }
}
