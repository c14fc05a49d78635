//! Tracks the nesting of a section's paragraphs. The levels are (a), (1), (i), (A), and then (1)
//! and (i) again.

use std::sync::LazyLock;

use regex::Regex;

use crate::section::Block;

static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\(([0-9]{1,3}|[a-z]{1,5}|[A-Z]{1,2})\)").expect("the pattern is fixed")
});
static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:\(\w+\) ?)+([^(].{2,139}?)(?:[.?](?: [A-Z(]|$)|—|:$)")
        .expect("the pattern is fixed")
});

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Letter,
    Number,
    Numeral,
    Capital,
    InnerNumber,
    InnerNumeral,
}

/// The current paragraph and its ancestors, outermost first. Only paragraphs with a marker count.
#[derive(Default)]
pub(crate) struct Outline<'a>(Vec<Open<'a>>);

struct Open<'a> {
    level: Level,
    marker: &'a str,
    text: &'a str,
}

impl<'a> Outline<'a> {
    /// Moves to the next paragraph, and returns whether it has a marker. A paragraph without a
    /// marker leaves the outline unchanged.
    pub(crate) fn enter(&mut self, text: &'a str, following: &[Block]) -> bool {
        let Some(marker) = MARKER.captures(text).and_then(|found| found.get(1)) else {
            return false;
        };
        let level = self.level_of(marker.as_str(), following);
        self.0.retain(|open| open.level < level);
        self.0.push(Open { level, marker: marker.as_str(), text });
        true
    }

    /// Returns whether the current paragraph is a top-level one, such as (a) or (b).
    pub(crate) fn is_at_a_letter(&self) -> bool {
        self.0.last().is_some_and(|open| open.level == Level::Letter)
    }

    /// Returns the letter of the current top-level paragraph, such as `c` anywhere within paragraph (c).
    pub(crate) fn letter(&self) -> Option<char> {
        self.0.first().filter(|open| open.level == Level::Letter)?.marker.parse().ok()
    }

    /// Returns the text of the current paragraph's parent.
    pub(crate) fn parent(&self) -> Option<&'a str> {
        self.0.iter().nth_back(1).map(|open| open.text)
    }

    /// Returns the headings (short first sentences) of the current paragraph's ancestors. If
    /// `with_latest` is true, the current paragraph's heading is included.
    pub(crate) fn headings(&self, with_latest: bool) -> Vec<&'a str> {
        let above = self.0.iter().take(self.0.len().saturating_sub((!with_latest).into()));
        above.filter_map(|open| Some(HEADING.captures(open.text)?.get(1)?.as_str())).collect()
    }

    fn level_of(&self, marker: &str, following: &[Block]) -> Level {
        let at = |level| self.0.iter().find(|open| open.level == level).map(|open| open.marker);
        let deepest = self.0.last().map(|open| open.level);
        if let Ok(number) = marker.parse::<u16>() {
            let goes_on = at(Level::InnerNumber)
                .is_some_and(|last| last.parse() == Ok(number.saturating_sub(1)));
            let is_inner = goes_on || number == 1 && deepest == Some(Level::Capital);
            return if is_inner { Level::InnerNumber } else { Level::Number };
        }
        if marker.starts_with(char::is_uppercase) {
            return Level::Capital;
        }
        // The Roman numeral (i) looks like the letter after (h), but is followed by (ii) or (A).
        let has_more = matches!(following, [Block::Paragraph(next), ..] if next.starts_with("(ii)") || next.starts_with("(A)"));
        let is_next_letter = matches!(
            (at(Level::Letter), marker),
            (Some("h"), "i") | (Some("u"), "v") | (Some("w"), "x")
        );
        match deepest {
            _ if marker.contains(|c| !"ivx".contains(c)) || is_next_letter && !has_more => {
                Level::Letter
            }
            Some(Level::InnerNumber) if marker == "i" => Level::InnerNumeral,
            Some(Level::InnerNumeral) => Level::InnerNumeral,
            _ => Level::Numeral,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_stands_under_the_headings_of_its_own_branch() {
        let mut outline = Outline::default();
        for (text, above) in [
            ("(a) Sampling. Systems must sample.", &[][..]),
            ("(1) For lead:", &["Sampling"]),
            ("(i) At taps.", &["Sampling", "For lead"]),
            ("(A) In kitchens.", &["Sampling", "For lead", "At taps"]),
            ("(1) Cold.", &["Sampling", "For lead", "At taps", "In kitchens"]),
            ("(ii) At wells.", &["Sampling", "For lead"]),
            ("(2) For copper.", &["Sampling"]),
            ("(b) Reports.", &[]),
        ] {
            assert!(outline.enter(text, &[]));
            assert_eq!(outline.headings(false), above, "{text}");
        }
    }
}
