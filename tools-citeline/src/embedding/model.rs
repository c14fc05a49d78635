//! A BERT whose tokens' mean is a text's embedding, as in sentence-transformers.

use std::fs;
use std::path::Path;

use anyhow::{Context, Error, Result};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config};
use sha2::{Digest, Sha256};
use tokenizers::{Encoding, PaddingParams, Tokenizer, TruncationParams};

use super::Vectors;

pub(super) const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// The most that such models are trained on.
const MAX_TOKENS: usize = 256;

pub(crate) struct Model {
    pub(crate) name: String,
    /// The hashes of its files.
    pub(super) id: String,
    pub(super) dimensions: usize,
    bert: BertModel,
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
        let config: Config =
            serde_json::from_slice(&config).context("config.json is not a BERT's")?;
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
        let bert = VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu)
            .and_then(|weights| BertModel::load(weights, &config));
        let bert = bert.context("model.safetensors is damaged, or does not fit config.json")?;
        Ok(Self { name, id, dimensions: config.hidden_size, bert, tokenizer })
    }

    pub(super) fn tokens(&self, text: &str) -> Result<Encoding> {
        self.tokenizer.encode_fast(text, true).map_err(Error::from_boxed)
    }

    /// Each is padded to the longest, so they should be of a like length.
    pub(crate) fn embed(&self, texts: &[impl AsRef<str>]) -> Result<Vectors> {
        let encodings =
            texts.iter().map(|text| self.tokens(text.as_ref())).collect::<Result<Vec<_>>>()?;
        let Some(longest) = encodings.iter().map(Encoding::len).max() else {
            return Ok(Vectors::new(self.dimensions, Vec::new()));
        };
        let padded = |of: fn(&Encoding) -> &[u32]| {
            let rows = encodings.iter().flat_map(|encoding| {
                of(encoding).iter().copied().chain(std::iter::repeat(0)).take(longest)
            });
            Tensor::from_vec(rows.collect(), (encodings.len(), longest), &Device::Cpu)
        };
        let (ids, mask) = (padded(Encoding::get_ids)?, padded(Encoding::get_attention_mask)?);
        let tokens = self.bert.forward(&ids, &ids.zeros_like()?, Some(&mask))?;
        // The sum will do for the mean, since it is scaled to a length of 1.
        let sums = mask.to_dtype(DType::F32)?.unsqueeze(1)?.matmul(&tokens)?;
        Ok(Vectors::new(self.dimensions, sums.flatten_all()?.to_vec1()?).normalised())
    }
}
