//! Takes the citations out of a question.

use std::ops::Range;

use crate::citation::{Reference, parts_in};
use crate::corpus::Corpus;

pub(super) struct Question {
    /// The positions of the sections that it cites, each with the paragraph that it names.
    pub(super) cited: Vec<(usize, Option<char>)>,
    pub(super) cites_missing: bool,
    /// What is left without the citations.
    pub(super) words: String,
}

impl Question {
    pub(super) fn read(corpus: &Corpus, text: &str) -> Self {
        let mut question = Self { cited: Vec::new(), cites_missing: false, words: text.into() };
        for reference in Reference::all_in(text) {
            let found = corpus.find(&reference);
            // A bare `1.3` is a figure, unless that part is loaded.
            if reference.is_marked
                || !found.is_empty()
                || reference.part.is_some_and(|part| corpus.has_part(part))
            {
                question.cites_missing |= found.is_empty();
                question
                    .cited
                    .extend(found.into_iter().map(|section| (section, reference.paragraph)));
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
