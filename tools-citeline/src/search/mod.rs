//! Finds the sections that answer a question, or abstains.
//!
//! A model will build an answer on plausible but irrelevant passages, so each ranking method has a
//! threshold below which the search abstains.

mod index;
mod lexical;
mod meaning;
mod near_miss;
mod passages;
mod question;
mod ranking;
mod scope;
mod terms;
mod wording;

use std::collections::HashSet;

use anyhow::Result;

pub(crate) use index::Index;
pub(crate) use meaning::Meaning;
use question::Question;
use ranking::{Ranked, Ranking};

use crate::corpus::Corpus;
use crate::findings::{Findings, Hit, Matched};

impl Index {
    pub(crate) fn search(
        &self,
        corpus: &Corpus,
        meaning: Option<&Meaning>,
        question: &str,
        limit: usize,
    ) -> Result<Findings> {
        let Question { cited, cites_missing, words } = Question::read(corpus, question);
        let words = self.wording.in_corpus_terms(&words);
        let ranking = match meaning.filter(|_| !terms::of(&words).is_empty()) {
            Some(meaning) => Ranking::fused(corpus, self, &words, &meaning.read(self, &words)?),
            None => Ranking::by_terms(self, &words),
        };

        let section_of = |passage: usize| self.passages[passage].section;
        let by_citation = cited.into_iter().filter_map(|(section, paragraph)| {
            let mut within =
                ranking.best_first.iter().filter(|ranked| section_of(ranked.passage) == section);
            let is_named = |ranked: &&Ranked| {
                paragraph.is_some() && self.passages[ranked.passage].letter == paragraph
            };
            Some((within.clone().find(is_named).or_else(|| within.next())?, Matched::Citation))
        });
        // Other sections cannot answer a question about a section that is not loaded.
        let is_answerable = ranking.is_answerable
            && !cites_missing
            && !near_miss::is_near_miss(corpus, self, &words);
        let matching = ranking.best_first.iter().filter(|_| is_answerable);
        let mut seen = HashSet::new();
        let found =
            by_citation.chain(matching.filter_map(|ranked| Some((ranked, ranked.matched?))));
        let hits = found.filter(|(ranked, _)| seen.insert(section_of(ranked.passage))).map(
            |(ranked, matched)| {
                let section = &corpus.sections[section_of(ranked.passage)];
                Hit {
                    citation: section.citation.clone(),
                    title: section.title.clone(),
                    excerpt: Some(self.passages[ranked.passage].excerpt.clone()),
                    similarity: ranked.similarity,
                    matched,
                }
            },
        );
        Ok(Findings { hits: hits.take(limit).collect(), cites_missing })
    }
}
