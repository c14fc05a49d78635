//! Cuts a section into passages, each of which can be shown alone.

use std::sync::LazyLock;

use regex::Regex;

use crate::section::{Block, Section, Table, pieces};

/// In bytes. A longer paragraph is cut between sentences.
const MAX_PASSAGE: usize = 900;

static STATES_A_LIMIT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\b(?:[mµn]g/l|pci/l|ntu)\b").expect("the pattern is fixed"));

/// Each passage with its weight: how likely it is to be an answer itself, whatever the question.
/// There is always one, so that a section with no text can still be cited.
pub(super) fn of(section: &Section) -> Vec<(String, f32)> {
    let mut passages = Vec::new();
    for block in &section.blocks {
        match block {
            Block::Paragraph(text) => passages.extend(prose(text)),
            Block::Table(table) => {
                let weighted = |row: String| {
                    let weight = if STATES_A_LIMIT.is_match(&row) { 1.75 } else { 1.0 };
                    (row, weight)
                };
                passages.extend(rows(table).into_iter().map(weighted));
                passages.extend(table.notes.iter().flat_map(|note| prose(note)));
            }
            Block::History(_) => {}
        }
    }
    if passages.is_empty() {
        passages.extend(prose(&section.title));
    }
    passages
}

fn prose(text: &str) -> impl Iterator<Item = (String, f32)> {
    pieces(text, MAX_PASSAGE).map(|piece| {
        // A lead-in only announces a table or a list, and a footnote only qualifies one.
        let is_ancillary = piece.ends_with(':') || piece.starts_with('^');
        let weight = if is_ancillary {
            0.5
        } else if STATES_A_LIMIT.is_match(piece) {
            1.25
        } else {
            1.0
        };
        (piece.into(), weight)
    })
}

/// Each row with its caption, its group and its columns' labels, as in `Contaminant: Arsenic; MCL (mg/l): 0.010`.
fn rows(table: &Table) -> Vec<String> {
    let (mut subject, mut passages) = ("", Vec::new());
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
