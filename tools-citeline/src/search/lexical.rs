//! Scores texts by BM25, and measures how much of a question each one holds.

#![expect(clippy::cast_precision_loss, reason = "a weight needs no exact count")]

use std::collections::{BTreeSet, HashMap};

use super::terms;

/// BM25's `k1`.
const SATURATION: f32 = 1.2;
/// BM25's `b`. Lower than is usual, or the shortest items of lists outrank the rules that they serve.
const LENGTH_PENALTY: f32 = 0.5;

pub(super) struct Lexical {
    /// For each term and pair, the positions of the texts that hold it, and how often.
    postings: HashMap<String, Vec<(u32, f32)>>,
    /// Each text's, as a share of the mean.
    lengths: Vec<f32>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Scored {
    pub(super) score: f32,
    /// Of the question's terms, weighted by rarity: from 0 to 1.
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

    /// Whether the texts use each word in `text`, and each beside the next.
    pub(super) fn knows(&self, text: &str) -> bool {
        let terms = terms::of(text);
        pairs(&terms).iter().chain(&terms).all(|term| self.postings.contains_key(term))
    }

    /// The share of the texts that hold a term.
    pub(super) fn spread(&self, term: &str) -> f32 {
        self.find(term).0.len() as f32 / self.lengths.len() as f32
    }

    /// One for each text.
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

    /// A term's holders, and its rarity, which is greatest for one that the texts never use.
    fn find(&self, term: &str) -> (&[(u32, f32)], f32) {
        let postings = self.postings.get(term).map_or(&[][..], Vec::as_slice);
        (postings, ((self.lengths.len() as f32 + 1.0) / (postings.len() as f32 + 0.5)).ln())
    }
}

/// Neighbouring terms count as a pair too, in either order, so that a phrase outranks its scattered words.
fn pairs(terms: &[String]) -> Vec<String> {
    terms
        .array_windows()
        .map(|[one, next]| format!("{} {}", one.min(next), one.max(next)))
        .collect()
}
