//! Finds the sections that answer a question, or none.

mod lexical;
mod passages;
mod terms;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use lexical::{Lexical, Scored};

use crate::citation::{Reference, parts_in};
use crate::corpus::Corpus;
use crate::section::Section;

/// Some passage must hold this share of the question's terms, weighted by rarity, or the search
/// abstains. A model that is given plausible but irrelevant passages builds on them.
const SHARE_TO_ANSWER: f32 = 0.6;
/// Once the question is answerable, a passage with this share is worth showing.
const SHARE_TO_SHOW: f32 = 0.45;

pub(crate) struct Index {
    passages: Vec<Passage>,
    lexical: Lexical,
    titles: Lexical,
}

struct Passage {
    /// Its section's position in the corpus.
    section: usize,
    text: String,
    weight: f32,
}

pub(crate) struct Hit<'a> {
    pub(crate) section: &'a Section,
    pub(crate) excerpt: &'a str,
    pub(crate) is_cited: bool,
}

pub(crate) struct Findings<'a> {
    /// One for each section, best first. None means that the search abstains.
    pub(crate) hits: Vec<Hit<'a>>,
    /// Whether the question cites a section that is not loaded.
    pub(crate) cites_missing: bool,
}

impl Index {
    pub(crate) fn of(corpus: &Corpus) -> Self {
        let of_section = |(section, content)| {
            passages::of(content).into_iter().map(move |(text, weight)| Passage {
                section,
                text,
                weight,
            })
        };
        let passages: Vec<_> = corpus.sections.iter().enumerate().flat_map(of_section).collect();
        // A passage seldom repeats what its section is about.
        let with_title = |passage: &Passage| {
            format!("{}. {}", corpus.sections[passage.section].title, passage.text)
        };
        let titles = corpus.sections.iter().map(|section| section.title.clone());
        Self {
            lexical: Lexical::of(&passages.iter().map(with_title).collect::<Vec<_>>()),
            titles: Lexical::of(&titles.collect::<Vec<_>>()),
            passages,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.passages.len()
    }

    pub(crate) fn search<'a>(
        &'a self,
        corpus: &'a Corpus,
        question: &str,
        limit: usize,
    ) -> Findings<'a> {
        let Question { cited, cites_missing, words } = Question::read(corpus, question);
        let mut scored = self.lexical.search(&words);
        let titles: HashMap<_, _> =
            self.titles.search(&words).iter().map(|title| (title.position, title.share)).collect();
        let merit = |scored: &Scored| {
            let passage = &self.passages[scored.position];
            // The section that is named for a subject outranks those that mention it.
            let title_share = titles.get(&passage.section).unwrap_or(&0.0);
            scored.score * scored.share.powi(2) * passage.weight * (1.0 + title_share)
        };
        // The scorer leaves ties in a random order.
        scored.sort_by(|a, b| merit(b).total_cmp(&merit(a)).then(a.position.cmp(&b.position)));
        // Other sections are no answer to a question about one that is missing.
        let holding = |share| scored.iter().filter(move |scored| scored.share >= share);
        let is_answerable = !cites_missing && holding(SHARE_TO_ANSWER).next().is_some();

        let passage = |scored: &Scored| &self.passages[scored.position];
        let by_citation = cited.into_iter().filter_map(|section| {
            let mut best_first = scored.iter().map(passage).chain(&self.passages);
            Some((best_first.find(|passage| passage.section == section)?, true))
        });
        let by_terms = holding(SHARE_TO_SHOW).filter(|_| is_answerable);

        let mut seen = HashSet::new();
        let found = by_citation.chain(by_terms.map(|scored| (passage(scored), false)));
        let hits =
            found.filter(|(passage, _)| seen.insert(passage.section)).map(|(passage, is_cited)| {
                Hit { section: &corpus.sections[passage.section], excerpt: &passage.text, is_cited }
            });
        Findings { hits: hits.take(limit).collect(), cites_missing }
    }
}

struct Question {
    /// The positions of the sections that it cites.
    cited: Vec<usize>,
    cites_missing: bool,
    /// What is left without the citations.
    words: String,
}

impl Question {
    fn read(corpus: &Corpus, text: &str) -> Self {
        let mut question = Self { cited: Vec::new(), cites_missing: false, words: text.into() };
        for reference in Reference::all_in(text) {
            let found = corpus.find(&reference);
            // A bare `1.3` is a figure, unless that part is loaded.
            if reference.is_marked
                || !found.is_empty()
                || reference.part.is_some_and(|part| corpus.has_part(part))
            {
                question.cites_missing |= found.is_empty();
                question.cited.extend(found);
                question.blank(reference.span);
            }
        }
        // Naming the part that is loaded says nothing of what is asked.
        let parts: Vec<_> =
            parts_in(&question.words).filter(|(part, _)| corpus.has_part(*part)).collect();
        for (_, span) in parts {
            question.blank(span);
        }
        question
    }

    fn blank(&mut self, span: Range<usize>) {
        self.words.replace_range(span.clone(), &" ".repeat(span.len()));
    }
}
