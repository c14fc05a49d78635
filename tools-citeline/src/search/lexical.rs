//! Scores texts by BM25, and measures how much of a question each text contains.

#![expect(clippy::cast_precision_loss, reason = "a weight needs no exact count")]

use std::collections::{BTreeSet, HashMap};

use super::terms;

/// BM25's `k1`.
const SATURATION: f32 = 1.2;
/// BM25's `b`. It is lower than usual, so that short list items do not outrank the rules that they belong to.
const LENGTH_PENALTY: f32 = 0.5;

pub(super) struct Lexical {
    /// For each term and term pair, the positions of the texts that contain it, and the count in each.
    postings: HashMap<String, Vec<(u32, f32)>>,
    /// The length of each text, divided by the mean length.
    lengths: Vec<f32>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Scored {
    pub(super) score: f32,
    /// The share of the question's terms that the text contains, weighted by rarity, from 0 to 1.
    pub(super) share: f32,
}

impl Lexical {
    pub(super) fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let mut postings = HashMap::<_, Vec<(u32, f32)>>::new();
        let mut lengths = Vec::new();
        for (position, text) in (0..).zip(texts) {
            let terms = terms::of(text);
            lengths.push(terms.len() as f32);
            for term in pairs(&terms).into_iter().chain(terms) {
                let postings = postings.entry(term).or_default();
                match postings.last_mut() {
                    Some((last, count)) if *last == position => *count += 1.0,
                    _ => postings.push((position, 1.0)),
                }
            }
        }
        let mean = (lengths.iter().sum::<f32>() / lengths.len() as f32).max(1.0);
        Self { postings, lengths: lengths.iter().map(|length| length / mean).collect() }
    }

    /// Returns whether every term in `text`, and every pair of adjacent terms, occurs in the index.
    pub(super) fn knows(&self, text: &str) -> bool {
        let terms = terms::of(text);
        pairs(&terms).iter().chain(&terms).all(|term| self.postings.contains_key(term))
    }

    /// Returns the share of the texts that contain a term.
    pub(super) fn document_frequency(&self, term: &str) -> f32 {
        self.find(term).0.len() as f32 / self.lengths.len() as f32
    }

    /// Scores every text against a question, and returns the scores in the texts' order.
    pub(super) fn search(&self, question: &str) -> Vec<Scored> {
        let terms = terms::of(question);
        let mut scored = vec![Scored::default(); self.lengths.len()];
        for term in pairs(&terms).iter().chain(&terms) {
            let (postings, rarity) = self.find(term);
            for &(position, count) in postings {
                let norm = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * self.lengths[position as usize];
                scored[position as usize].score +=
                    rarity * count * (SATURATION + 1.0) / (count + SATURATION * norm);
            }
        }
        let asked: Vec<_> = BTreeSet::from_iter(terms).iter().map(|term| self.find(term)).collect();
        let total: f32 = asked.iter().map(|(_, rarity)| rarity).sum();
        for (postings, rarity) in asked {
            for &(position, _) in postings {
                scored[position as usize].share += rarity / total;
            }
        }
        scored
    }

    /// Returns a term's postings and its rarity (inverse document frequency), which is highest for
    /// an unknown term.
    fn find(&self, term: &str) -> (&[(u32, f32)], f32) {
        let postings = self.postings.get(term).map_or(&[][..], Vec::as_slice);
        (postings, ((self.lengths.len() as f32 + 1.0) / (postings.len() as f32 + 0.5)).ln())
    }
}

/// Returns each pair of adjacent terms, ignoring order. Indexing pairs ranks a phrase above its
/// scattered words.
fn pairs(terms: &[String]) -> Vec<String> {
    terms
        .array_windows()
        .map(|[one, next]| format!("{} {}", one.min(next), one.max(next)))
        .collect()
}
