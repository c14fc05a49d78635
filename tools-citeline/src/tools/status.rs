//! `regulations.status`.

use mcp_gateway::{Reply, ToolError, tool};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Citeline;
use crate::section::Section;

const SEARCH: &str = "on exact terms (BM25) and on citations, not on meaning; it abstains when no \
                      passage holds most of a question's terms";

#[derive(Serialize, JsonSchema)]
pub(crate) struct Status {
    /// What is loaded.
    coverage: String,
    /// True for the built-in summaries, and false for the regulation's own text.
    digest: bool,
    edition: String,
    /// Appendices count as sections.
    sections: usize,
    /// The paragraphs and table rows that search can match.
    passages: usize,
    words: usize,
    /// How search is working.
    search: String,
    /// Where the text comes from, and how far to trust it.
    source: String,
}

/// Report which regulation text is loaded, its edition and size, and how search is working.
#[tool(read_only, name = "regulations.status", title = "What is loaded")]
pub(crate) fn report_status(citeline: &Citeline) -> Result<Reply<Status>, ToolError> {
    let corpus = &citeline.corpus;
    let status = Status {
        coverage: corpus.coverage(),
        digest: corpus.is_digest,
        edition: corpus.edition.clone(),
        sections: corpus.sections.len(),
        passages: citeline.passages(),
        words: corpus.sections.iter().map(Section::words).sum(),
        search: SEARCH.into(),
        source: corpus.provenance(),
    };
    let Status { coverage, edition, passages, words, source, .. } = &status;
    let notice = if corpus.is_digest { format!("\n{source}") } else { String::new() };
    let text = format!(
        "Loaded: {coverage}.\nEdition: {edition}.\nSize: {words} words in {passages} passages.\nSearch: {SEARCH}.{notice}"
    );
    Ok(Reply::new(status).text(text))
}
