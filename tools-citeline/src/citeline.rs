//! The source that the tools read: a corpus and its index.

use std::fmt;
use std::path::PathBuf;

use mcp_gateway::{Reach, ReadOnly, Setup, SetupError};
use serde::Deserialize;

use crate::corpus::Corpus;
use crate::search::{Findings, Index};

/// Regulation text, held in memory and indexed for search.
pub struct Citeline {
    pub(crate) corpus: Corpus,
    index: Index,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    corpus: Option<PathBuf>,
}

impl Citeline {
    /// Loads the `corpus` that `[sources.citeline]` names or, without one, the built-in digest.
    ///
    /// # Errors
    ///
    /// When the corpus is missing, empty or malformed. The message names the file.
    pub fn open(setup: &Setup) -> Result<Self, SetupError> {
        let corpus = match setup.config::<Settings>("citeline")?.corpus {
            Some(path) if path.as_os_str().is_empty() => {
                return Err(
                    "`sources.citeline.corpus` is empty; name a file or a folder, or remove it"
                        .into(),
                );
            }
            Some(path) => Corpus::load(&setup.path(path))?,
            None => Corpus::digest()?,
        };
        tracing::info!("loaded {}. {}", corpus.coverage(), corpus.provenance());
        Ok(Self { index: Index::of(&corpus), corpus })
    }

    pub(crate) fn search(&self, question: &str, limit: usize) -> Findings<'_> {
        self.index.search(&self.corpus, question, limit)
    }

    pub(crate) fn passages(&self) -> usize {
        self.index.len()
    }
}

impl ReadOnly for Citeline {
    fn reach(&self) -> Reach {
        Reach::none().note(format!("{}, held in memory since start-up", self.corpus.coverage()))
    }
}

impl fmt::Debug for Citeline {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Citeline").field(&self.corpus.coverage()).finish()
    }
}
