//! Cuts a section into passages, each of which can be shown alone.

use std::sync::LazyLock;

use regex::Regex;

use crate::section::{Block, Section, Table, pieces};

/// In bytes. A longer paragraph is cut between sentences.
const MAX_PASSAGE: usize = 900;

static STATES_A_LIMIT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\b(?:[mµn]g/l|pci/l|ntu)\b").expect("the pattern is fixed"));

/// Never none, so that a section with no text can still be cited.
pub(super) fn of(section: &Section) -> Vec<String> {
    let mut passages = Vec::new();
    for block in &section.blocks {
        match block {
            Block::Paragraph(text) => passages.extend(pieces(text, MAX_PASSAGE).map(String::from)),
            Block::Table(table) => {
                passages.extend(rows(table));
                passages.extend(
                    table.notes.iter().flat_map(|note| pieces(note, MAX_PASSAGE)).map(String::from),
                );
            }
            Block::History(_) => {}
        }
    }
    if passages.is_empty() {
        passages.push(section.title.clone());
    }
    passages
}

/// How likely a passage is to be an answer itself, whatever the question.
pub(super) fn weight(passage: &str) -> f32 {
    // A lead-in only announces a table or a list, and a footnote only qualifies one.
    if passage.ends_with(':') || passage.starts_with('^') {
        0.5
    } else if STATES_A_LIMIT.is_match(passage) {
        1.25
    } else {
        1.0
    }
}

/// Each row with its columns' labels, as in `Contaminant: Arsenic; MCL (mg/l): 0.010`.
fn rows(table: &Table) -> impl Iterator<Item = String> {
    let mut subject = "";
    table.rows.iter().map(move |row| {
        // A row that leaves its first cell empty goes on with the row above.
        subject =
            row.first().map(String::as_str).filter(|first| !first.is_empty()).unwrap_or(subject);
        let cells = std::iter::once(subject).chain(row.iter().skip(1).map(String::as_str));
        let labelled = cells.enumerate().filter(|(_, cell)| !cell.is_empty()).map(
            |(column, cell)| match table.header.get(column).filter(|label| !label.is_empty()) {
                Some(label) => format!("{label}: {cell}"),
                None => cell.into(),
            },
        );
        let row = labelled.collect::<Vec<_>>().join("; ");
        if table.caption.is_empty() {
            row
        } else {
            format!("{}. {row}", table.caption.trim_end_matches('.'))
        }
    })
}
