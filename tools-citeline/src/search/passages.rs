//! Cuts a section into passages, each of which can be shown alone.

use std::sync::LazyLock;

use regex::Regex;

use crate::outline::Outline;
use crate::section::{Block, Section, Table, pieces};

/// In bytes. A longer paragraph is cut between sentences.
const MAX_PASSAGE: usize = 600;
/// In bytes: how much of the end of its lead-in a list's item is shown with.
const MAX_LEAD_IN: usize = 300;

static STATES_A_LIMIT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\b(?:[mµn]g/l|pci/l|ntu)\b").expect("the pattern is fixed"));
/// Such as `^4` or `^1, 2`; but after a plain 10 it is an exponent.
static MARKS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"((?:^|[^0-9.])10)?\^ ?(\w{1,2}(?:, ?\w{1,2})*)\b").expect("the pattern is fixed")
});

pub(super) struct Passage {
    /// Its section's position in the corpus.
    pub(super) section: usize,
    /// What is matched. It starts with the headings above it, since it seldom repeats what it is about.
    pub(super) indexed: String,
    /// What is shown: with its lead-in, or its footnotes.
    pub(super) excerpt: String,
    /// How likely it is to be an answer itself, whatever the question.
    pub(super) weight: f32,
    /// Of the section's paragraph (a), (b), .. that it is in.
    pub(super) letter: Option<char>,
}

/// There is always one, so that a section with no text can still be cited.
pub(super) fn of(position: usize, section: &Section) -> Vec<Passage> {
    let passage = |headings: &[&str], text: &str, excerpt: String, weight| {
        let indexed = [&[&*section.title], headings, &[text]].concat().join(". ");
        Passage { section: position, indexed, excerpt, weight, letter: None }
    };
    let mut passages = Vec::new();
    let mut outline = Outline::default();
    for (index, block) in section.blocks.iter().enumerate() {
        let first = passages.len();
        let following = &section.blocks[index + 1..];
        match block {
            Block::Paragraph(text) => {
                let is_marked = outline.enter(text, following);
                let parent =
                    outline.parent().filter(|parent| is_marked && parent.ends_with([':', '—']));
                let lead_in = parent.and_then(|parent| pieces(parent, MAX_LEAD_IN).last());
                for (number, piece) in pieces(text, MAX_PASSAGE).enumerate() {
                    let headings =
                        if is_marked { outline.headings(number > 0) } else { Vec::new() };
                    let excerpt = lead_in
                        .map_or_else(|| piece.into(), |lead_in| format!("{lead_in}\n{piece}"));
                    passages.push(passage(&headings, piece, excerpt, prose_weight(piece)));
                }
            }
            Block::Table(table) => {
                let headings = outline.headings(true);
                for row in rows(table) {
                    let weight = if STATES_A_LIMIT.is_match(&row) { 1.75 } else { 1.0 };
                    let excerpt =
                        [with_notes(&row, &table.notes)].into_iter().chain(key(following));
                    passages.push(passage(
                        &headings,
                        &row,
                        excerpt.collect::<Vec<_>>().join("\n"),
                        weight,
                    ));
                }
                for piece in table.notes.iter().flat_map(|note| pieces(note, MAX_PASSAGE)) {
                    passages.push(passage(&headings, piece, piece.into(), prose_weight(piece)));
                }
            }
            Block::History(_) => {}
        }
        for passage in &mut passages[first..] {
            passage.letter = outline.letter();
        }
    }
    if passages.is_empty() {
        passages.push(passage(&[], "", section.title.clone(), 1.0));
    }
    passages
}

/// What a table's codes stand for, where the paragraph after it says so.
fn key(following: &[Block]) -> Option<String> {
    match following {
        [Block::Paragraph(text), ..] if text.starts_with("Key to ") => {
            pieces(text, MAX_PASSAGE).next().map(String::from)
        }
        _ => None,
    }
}

fn prose_weight(text: &str) -> f32 {
    // A lead-in only announces a table or a list, and a footnote only qualifies one.
    if text.ends_with(':') || text.starts_with('^') {
        0.5
    } else if STATES_A_LIMIT.is_match(text) {
        1.25
    } else {
        1.0
    }
}

/// A row, and below it the footnotes that its cells, its labels or its caption refer to.
fn with_notes(row: &str, notes: &[String]) -> String {
    let marks = |text| {
        let lists = MARKS
            .captures_iter(text)
            .filter(|found| found.get(1).is_none())
            .filter_map(|found| found.get(2));
        lists.flat_map(|list| list.as_str().split(',').map(str::trim))
    };
    let wanted: Vec<_> = marks(row).collect();
    let cited = notes.iter().map(String::as_str).filter(|note| {
        note.starts_with('^') && marks(note).next().is_some_and(|own| wanted.contains(&own))
    });
    std::iter::once(row).chain(cited).collect::<Vec<_>>().join("\n")
}

/// Each row with its caption, its group and its columns' labels, as in `Contaminant: Arsenic; MCL (mg/l): 0.010`.
fn rows(table: &Table) -> Vec<String> {
    let mut subject = "";
    let mut passages = Vec::new();
    for (position, row) in table.rows.iter().enumerate() {
        let [first, rest @ ..] = &row[..] else { continue };
        // A row that leaves its first cell empty goes on with the row above.
        subject = if first.is_empty() { subject } else { first };
        let context = [&table.caption].into_iter().chain(table.groups.get(&position));
        let context = context
            .filter(|text| !text.is_empty())
            .map(|text| text.trim_end_matches(['.', ':']).to_owned());
        let cells: Vec<_> =
            std::iter::once(subject).chain(rest.iter().map(String::as_str)).collect();
        passages
            .push(context.chain([labelled(&table.header, &cells)]).collect::<Vec<_>>().join(". "));
    }
    passages
}

fn labelled(header: &[String], cells: &[&str]) -> String {
    let label = |column: usize| header.get(column).filter(|label| !label.is_empty());
    let filled = || cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
    // Where a figure has no label, the header is out of line with the row, and would mislabel others.
    if filled().any(|(column, _)| column > 0 && label(column).is_none()) {
        return cells.join(" | ");
    }
    let pair = |(column, cell): (usize, &&str)| {
        label(column).map_or_else(|| (*cell).into(), |label| format!("{label}: {cell}"))
    };
    filled().map(pair).collect::<Vec<_>>().join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_shown_with_its_own_footnotes_and_an_exponent_is_no_mark() {
        let notes = ["^1 Dissolved.", "^2 Yearly.", "^3 Unused.", "^12 Unused."].map(String::from);
        assert_eq!(
            with_notes("Tin ^1; Limit: 0.010^2 per 10^3 L", &notes),
            "Tin ^1; Limit: 0.010^2 per 10^3 L\n^1 Dissolved.\n^2 Yearly."
        );
    }

    #[test]
    fn a_row_keeps_its_group_and_no_label_that_may_be_wrong() {
        let strings = |cells: [&str; 3]| cells.map(String::from).to_vec();
        let body = [["Tin", "1", ""], ["", "2", ""], ["Zinc", "3", "4"]];
        let table = Table {
            header: strings(["Name", "Limit", ""]),
            rows: body.map(strings).into(),
            groups: [(0, "Metals:".into())].into(),
            ..Table::default()
        };
        assert_eq!(
            rows(&table),
            ["Metals. Name: Tin; Limit: 1", "Name: Tin; Limit: 2", "Zinc | 3 | 4"]
        );
    }
}
