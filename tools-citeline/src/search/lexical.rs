//! Scores passages by BM25, and measures how much of a question each one holds.

use std::collections::{BTreeSet, HashMap, HashSet};

use bm25::{Embedder, EmbedderBuilder, Scorer, Tokenizer};

use super::terms;

/// BM25's `b`. Lower than is usual, or the shortest items of lists outrank the rules that they serve.
const LENGTH_PENALTY: f32 = 0.5;

pub(super) struct Lexical {
    embedder: Embedder<u64, WordsAndPairs>,
    scorer: Scorer<usize, u64>,
    /// The positions of the passages that hold each term.
    holders: HashMap<String, HashSet<usize>>,
    passages: usize,
}

pub(super) struct Scored {
    pub(super) position: usize,
    pub(super) score: f32,
    /// Of the question's terms, weighted by rarity: from 0 to 1.
    pub(super) share: f32,
}

/// Neighbouring terms count as a pair too, in either order, so that a phrase outranks its scattered words.
struct WordsAndPairs;

impl Tokenizer for WordsAndPairs {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let words = terms::of(text);
        let pairs = words
            .iter()
            .zip(words.iter().skip(1))
            .map(|(a, b)| format!("{} {}", a.min(b), a.max(b)));
        pairs.chain(words.iter().cloned()).collect()
    }
}

impl Lexical {
    pub(super) fn of(passages: &[String]) -> Self {
        let texts: Vec<_> = passages.iter().map(String::as_str).collect();
        let embedder = EmbedderBuilder::with_tokenizer_and_fit_to_corpus(WordsAndPairs, &texts)
            .b(LENGTH_PENALTY)
            .build();
        let (mut scorer, mut holders) = (Scorer::new(), HashMap::<_, HashSet<_>>::new());
        for (position, text) in texts.iter().enumerate() {
            scorer.upsert(&position, embedder.embed(text));
            for term in terms::of(text) {
                holders.entry(term).or_default().insert(position);
            }
        }
        Self { embedder, scorer, holders, passages: texts.len() }
    }

    /// Every passage that shares a term with the question.
    pub(super) fn search(&self, question: &str) -> Vec<Scored> {
        let asked: BTreeSet<_> = terms::of(question).into_iter().collect();
        let holders = asked.iter().map(|term| self.holders.get(term));
        let weighted: Vec<_> = holders.map(|holders| (holders, self.rarity(holders))).collect();
        let total: f32 = weighted.iter().map(|(_, weight)| weight).sum();

        let scored = self.scorer.matches(&self.embedder.embed(question)).into_iter().map(|found| {
            let held = weighted
                .iter()
                .filter(|(holders, _)| holders.is_some_and(|holders| holders.contains(&found.id)));
            let share = held.map(|(_, weight)| weight).sum::<f32>() / total;
            Scored { position: found.id, score: found.score, share }
        });
        scored.collect()
    }

    /// BM25's own weight, which is greatest for a word that the corpus never uses.
    #[expect(clippy::cast_precision_loss, reason = "a weight needs no exact count")]
    fn rarity(&self, holders: Option<&HashSet<usize>>) -> f32 {
        ((self.passages as f32 + 1.0) / (holders.map_or(0, HashSet::len) as f32 + 0.5)).ln()
    }
}
