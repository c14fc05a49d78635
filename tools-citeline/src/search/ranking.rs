//! Ranks the passages for a question, and decides whether any of them answers it.

use std::sync::LazyLock;

use regex::Regex;

use super::index::Index;
use super::meaning::Similarities;
use crate::corpus::Corpus;
use crate::embedding::highest;
use crate::findings::Matched;

/// The share of the question's terms, weighted by rarity, that some passage must contain for a
/// search on terms alone to answer.
const SHARE_TO_ANSWER: f32 = 0.6;
/// The share of the question's terms at which a passage matches on exact terms.
const SHARE_TO_MATCH: f32 = 0.45;
/// The similarity at which a passage matches on meaning.
const SIMILARITY_TO_MATCH: f32 = 0.3;

/// Once any passage has this share of the terms, passages that match only on meaning are hidden.
/// Such a passage may be the row for another chemical.
const SHARE_TO_SETTLE: f32 = 0.9;

// These weights are for the signals that are added to a passage's similarity to give its merit.
const SOME_TERMS_WEIGHT: f32 = 0.2;
const MOST_TERMS_WEIGHT: f32 = 0.3;
const SECTION_WEIGHT: f32 = 0.75;
const DEFINITION_WEIGHT: f32 = 0.18;

// These weights and the threshold decide whether to answer, together with the question's lead over
// other subjects.
const SHARE_WEIGHT: f32 = 0.25;
const STRANGENESS_WEIGHT: f32 = 2.2;
const EVIDENCE_TO_ANSWER: f32 = 0.11;

static ASKS_FOR_A_DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)\bdefin|\bmean(?:s|ing)?\b|\bstands? for|^\s*what(?: is|'s| are) (?:an? |\S+\s*$)",
    )
    .expect("the pattern is fixed")
});

pub(super) struct Ranking {
    /// Every passage, in descending order of merit.
    pub(super) best_first: Vec<Ranked>,
    pub(super) is_answerable: bool,
}

pub(super) struct Ranked {
    pub(super) passage: usize,
    pub(super) similarity: Option<f32>,
    /// How the passage matched, or `None` if it matched too weakly to be shown.
    pub(super) matched: Option<Matched>,
    merit: f32,
}

impl Ranking {
    pub(super) fn by_terms(index: &Index, question: &str) -> Self {
        let scored = index.lexical.search(question);
        let titles = index.titles.search(question);
        let ranked =
            index.passages.iter().zip(&scored).enumerate().map(|(position, (passage, scored))| {
                Ranked {
                    passage: position,
                    similarity: None,
                    matched: (scored.share >= SHARE_TO_MATCH).then_some(Matched::Terms),
                    // A section with the subject in its title outranks sections that only mention it.
                    merit: scored.score
                        * scored.share.powi(2)
                        * passage.weight
                        * (1.0 + titles[passage.section].share),
                }
            });
        Self::new(ranked.collect(), scored.iter().any(|scored| scored.share >= SHARE_TO_ANSWER))
    }

    pub(super) fn fused(
        corpus: &Corpus,
        index: &Index,
        question: &str,
        reading: &Similarities,
    ) -> Self {
        let scored = index.lexical.search(question);
        let best_share = highest(scored.iter().map(|scored| scored.share));
        let by_some = scaled(SOME_TERMS_WEIGHT, scored.iter().map(|scored| scored.score));
        // Scaling by `best_share` weakens this signal when few of the question's words are in the text.
        let weighted = index
            .passages
            .iter()
            .zip(&scored)
            .map(|(passage, scored)| scored.score * scored.share * passage.weight);
        let by_most = scaled(MOST_TERMS_WEIGHT * best_share, weighted);

        // A definition resembles every question that uses its term, so penalise it unless one is asked for.
        let for_definitions = if ASKS_FOR_A_DEFINITION.is_match(question) {
            DEFINITION_WEIGHT
        } else {
            -DEFINITION_WEIGHT
        };
        let of_sections: Vec<_> = corpus
            .sections
            .iter()
            .zip(&reading.sections)
            .map(|(section, similarity)| {
                SECTION_WEIGHT * similarity
                    + if section.defines_terms() { for_definitions } else { 0.0 }
            })
            .collect();

        let ranked = reading.passages.iter().enumerate().map(|(passage, &similarity)| Ranked {
            passage,
            similarity: Some(similarity),
            matched: match (
                similarity >= SIMILARITY_TO_MATCH,
                scored[passage].share >= SHARE_TO_MATCH,
            ) {
                (true, true) => Some(Matched::Both),
                (true, false) => (best_share < SHARE_TO_SETTLE).then_some(Matched::Meaning),
                (false, true) => Some(Matched::Terms),
                (false, false) => None,
            },
            merit: similarity
                + by_some[passage]
                + by_most[passage]
                + of_sections[index.passages[passage].section],
        });
        let lead = highest(reading.passages.iter().copied()) - reading.other_subject;
        let evidence = lead + SHARE_WEIGHT * best_share - STRANGENESS_WEIGHT * reading.strangeness;
        tracing::debug!(lead, best_share, reading.strangeness, evidence, "weighed a question");
        Self::new(ranked.collect(), evidence >= EVIDENCE_TO_ANSWER)
    }

    fn new(mut best_first: Vec<Ranked>, is_answerable: bool) -> Self {
        best_first.sort_by(|one, other| other.merit.total_cmp(&one.merit));
        Self { best_first, is_answerable }
    }
}

/// Scales the scores so that the highest equals `top`.
fn scaled(top: f32, scores: impl Iterator<Item = f32> + Clone) -> Vec<f32> {
    let highest = highest(scores.clone()).max(f32::MIN_POSITIVE);
    scores.map(|score| score / highest * top).collect()
}
