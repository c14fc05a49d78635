//! Finds the sections that answer a question, or none.
//!
//! A model that is given plausible but irrelevant passages builds on them, so each way of ranking has a gate.

mod lexical;
mod meaning;
mod near_miss;
mod passages;
mod question;
mod ranking;
mod terms;
mod wording;

use std::collections::HashSet;

use anyhow::Result;

use lexical::Lexical;
pub(crate) use meaning::Meaning;
use passages::Passage;
use question::Question;
use ranking::{Ranked, Ranking};
use wording::Wording;

use crate::corpus::Corpus;
use crate::findings::{Findings, Hit, Matched};

pub(crate) struct Index {
    /// In the corpus's order.
    passages: Vec<Passage>,
    lexical: Lexical,
    titles: Lexical,
    wording: Wording,
}

impl Index {
    pub(crate) fn of(corpus: &Corpus) -> Self {
        let sections = corpus.sections.iter().enumerate();
        let passages: Vec<_> =
            sections.flat_map(|(position, section)| passages::of(position, section)).collect();
        let lexical = Lexical::of(passages.iter().map(|passage| &*passage.indexed));
        Self {
            titles: Lexical::of(corpus.sections.iter().map(|section| &*section.title)),
            wording: Wording::of(&passages, &lexical, corpus.has_drinking_water()),
            lexical,
            passages,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.passages.len()
    }

    pub(crate) fn search(
        &self,
        corpus: &Corpus,
        meaning: Option<&Meaning>,
        question: &str,
        limit: usize,
    ) -> Result<Findings> {
        let Question { cited, cites_missing, words } = Question::read(corpus, question);
        let words = self.wording.in_its_terms(&words);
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
        // Other sections are no answer to a question about one that is missing.
        let is_answerable =
            ranking.is_answerable && !cites_missing && !near_miss::is_one(corpus, self, &words);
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

/// The lines of one of the lists in `scope`.
fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}
