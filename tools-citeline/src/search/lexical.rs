//! Ranks passages by BM25, and measures how much of a question each one holds.

use std::collections::{HashMap, HashSet};

use bm25::{Embedder, EmbedderBuilder, Scorer, Tokenizer};

use super::terms;

pub(super) struct Lexical {
    embedder: Embedder<u64, WordsAndPairs>,
    scorer: Scorer<usize, u64>,
    /// The positions of the passages that hold each term.
    holders: HashMap<String, HashSet<usize>>,
    passages: usize,
}

pub(super) struct Scored {
    pub(super) position: usize,
    /// Of the question's terms, weighted by rarity: from 0 to 1.
    pub(super) share: f32,
    score: f32,
}

/// Pairs of neighbouring terms count too, so that a phrase outranks its scattered words.
struct WordsAndPairs;

impl Tokenizer for WordsAndPairs {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let words = terms::of(text);
        let pairs: Vec<_> = words.windows(2).map(|pair| pair.join(" ")).collect();
        [words, pairs].concat()
    }
}

impl Lexical {
    pub(super) fn of(passages: &[String]) -> Self {
        let texts: Vec<_> = passages.iter().map(String::as_str).collect();
        let embedder =
            EmbedderBuilder::with_tokenizer_and_fit_to_corpus(WordsAndPairs, &texts).build();
        let (mut scorer, mut holders) = (Scorer::new(), HashMap::<_, HashSet<_>>::new());
        for (position, text) in texts.iter().enumerate() {
            scorer.upsert(&position, embedder.embed(text));
            for term in terms::of(text) {
                holders.entry(term).or_default().insert(position);
            }
        }
        Self { embedder, scorer, holders, passages: texts.len() }
    }

    /// Every passage that shares a term with the question, best first.
    pub(super) fn search(&self, question: &str) -> Vec<Scored> {
        let mut asked = terms::of(question);
        asked.sort();
        asked.dedup();
        let weighted: Vec<_> = asked
            .iter()
            .map(|term| self.holders.get(term))
            .map(|holders| (holders, self.rarity(holders)))
            .collect();
        let total: f32 = weighted.iter().map(|(_, weight)| weight).sum();

        let matches =
            self.scorer.matches(&self.embedder.embed(question)).into_iter().map(|found| {
                let held = weighted.iter().filter(|(holders, _)| {
                    holders.is_some_and(|holders| holders.contains(&found.id))
                });
                let share = held.map(|(_, weight)| weight).sum::<f32>() / total;
                Scored { position: found.id, share, score: found.score * share }
            });
        let mut scored: Vec<_> = matches.collect();
        // The scorer leaves ties in a random order.
        scored.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.position.cmp(&b.position)));
        scored
    }

    /// BM25's own weight, which is greatest for a word that the corpus never uses.
    #[expect(clippy::cast_precision_loss, reason = "a weight needs no exact count")]
    fn rarity(&self, holders: Option<&HashSet<usize>>) -> f32 {
        ((self.passages as f32 + 1.0) / (holders.map_or(0, HashSet::len) as f32 + 0.5)).ln()
    }
}
