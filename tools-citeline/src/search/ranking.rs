//! Orders the passages for a question, and says whether any answers it.

use std::sync::LazyLock;

use regex::Regex;

use super::index::Index;
use super::meaning::Reading;
use crate::corpus::Corpus;
use crate::embedding::highest;
use crate::findings::Matched;

/// On terms alone, some passage must hold this share of the question's, weighted by rarity.
const SHARE_TO_ANSWER: f32 = 0.6;
/// With this share a passage matches on exact terms.
const SHARE_TO_MATCH: f32 = 0.45;
/// With this similarity it matches on meaning.
const SIMILARITY_TO_MATCH: f32 = 0.3;

/// Once a passage has this share, those that only resemble it, as the row for another chemical does, are not shown.
const SHARE_TO_SETTLE: f32 = 0.9;

// What each counts for in a passage's merit, beside its similarity.
const SOME_TERMS: f32 = 0.2;
const MOST_TERMS: f32 = 0.3;
const SECTION: f32 = 0.75;
const DEFINITION: f32 = 0.18;

// What each counts for in the gate, beside the question's lead over other subjects.
const SHARE: f32 = 0.25;
const STRANGENESS: f32 = 2.2;
const EVIDENCE_TO_ANSWER: f32 = 0.11;

static ASKS_FOR_A_DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)\bdefin|\bmean(?:s|ing)?\b|\bstands? for|^\s*what(?: is|'s| are) (?:an? |\S+\s*$)",
    )
    .expect("the pattern is fixed")
});

pub(super) struct Ranking {
    /// Every passage.
    pub(super) best_first: Vec<Ranked>,
    pub(super) is_answerable: bool,
}

pub(super) struct Ranked {
    pub(super) passage: usize,
    pub(super) similarity: Option<f32>,
    /// None if it is not worth showing.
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
                    // The section that is named for a subject outranks those that mention it.
                    merit: scored.score
                        * scored.share.powi(2)
                        * passage.weight
                        * (1.0 + titles[passage.section].share),
                }
            });
        Self::new(ranked.collect(), scored.iter().any(|scored| scored.share >= SHARE_TO_ANSWER))
    }

    pub(super) fn fused(corpus: &Corpus, index: &Index, question: &str, reading: &Reading) -> Self {
        let scored = index.lexical.search(question);
        let best_share = highest(scored.iter().map(|scored| scored.share));
        let by_some = scaled(SOME_TERMS, scored.iter().map(|scored| scored.score));
        // This counts for little in a question that is mostly in other words than the text's.
        let weighted = index
            .passages
            .iter()
            .zip(&scored)
            .map(|(passage, scored)| scored.score * scored.share * passage.weight);
        let by_most = scaled(MOST_TERMS * best_share, weighted);

        // A definition resembles every question that uses its term.
        let for_definitions =
            if ASKS_FOR_A_DEFINITION.is_match(question) { DEFINITION } else { -DEFINITION };
        let of_sections: Vec<_> = corpus
            .sections
            .iter()
            .zip(&reading.sections)
            .map(|(section, similarity)| {
                SECTION * similarity + if section.defines_terms() { for_definitions } else { 0.0 }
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
        let evidence = lead + SHARE * best_share - STRANGENESS * reading.strangeness;
        tracing::debug!(lead, best_share, reading.strangeness, evidence, "weighed a question");
        Self::new(ranked.collect(), evidence >= EVIDENCE_TO_ANSWER)
    }

    fn new(mut best_first: Vec<Ranked>, is_answerable: bool) -> Self {
        best_first.sort_by(|one, other| other.merit.total_cmp(&one.merit));
        Self { best_first, is_answerable }
    }
}

/// So that the highest is `top`.
fn scaled(top: f32, scores: impl Iterator<Item = f32> + Clone) -> Vec<f32> {
    let highest = highest(scores.clone()).max(f32::MIN_POSITIVE);
    scores.map(|score| score / highest * top).collect()
}
