//! Sentence embeddings, from a model that runs in this process.

mod bert;
mod cached;
pub(crate) mod hub;
mod model;
mod vectors;
mod weights;

pub(crate) use cached::embed_all;
pub(crate) use model::Model;
pub(crate) use vectors::{Vectors, highest};
