//! Formats a section as pages of Markdown.

use crate::outline::Outline;
use crate::section::{Block, Section, Table, pieces};

/// The size of a page in bytes, which is about 2,000 tokens.
const PAGE_BYTES: usize = 8000;

pub(super) struct Pages {
    /// The text of each page. There is always at least one page.
    pub(super) texts: Vec<String>,
    /// The index of the page on which each top-level paragraph, such as (a) or (b), starts.
    lettered: Vec<usize>,
}

impl Pages {
    pub(super) fn of(section: &Section) -> Self {
        let mut pages = Self { texts: vec![String::new()], lettered: Vec::new() };
        let mut outline = Outline::default();
        for (position, block) in section.blocks.iter().enumerate() {
            match block {
                Block::Paragraph(text) | Block::History(text) => {
                    let is_lettered = outline.enter(text, &section.blocks[position + 1..])
                        && outline.is_at_a_letter();
                    for (index, piece) in pieces(text, PAGE_BYTES).enumerate() {
                        pages.push(piece);
                        if index == 0 && is_lettered && pages.is_next_letter(text) {
                            pages.lettered.push(pages.texts.len() - 1);
                        }
                    }
                }
                Block::Table(table) => pages.push_table(table),
            }
        }
        pages
    }

    /// Returns the index of the page on which a paragraph such as (c) starts.
    pub(super) fn start_of(&self, letter: char) -> Option<usize> {
        self.lettered.get(('a'..='z').position(|other| other == letter)?).copied()
    }

    fn is_next_letter(&self, text: &str) -> bool {
        ('a'..='z')
            .nth(self.lettered.len())
            .is_some_and(|letter| text.starts_with(&format!("({letter})")))
    }

    fn has_room(&self, bytes: usize) -> bool {
        self.texts.last().is_some_and(|page| page.is_empty() || page.len() + bytes <= PAGE_BYTES)
    }

    fn push(&mut self, block: &str) {
        if !self.has_room(block.len()) {
            self.texts.push(String::new());
        }
        self.append("\n\n", block);
    }

    fn append(&mut self, separator: &str, text: &str) {
        if let Some(page) = self.texts.last_mut() {
            page.extend([if page.is_empty() { "" } else { separator }, text]);
        }
    }

    /// Appends a table. If it continues on another page, its caption and header are repeated there.
    fn push_table(&mut self, table: &Table) {
        let width = table.rows.iter().map(Vec::len).chain([table.header.len()]).max().unwrap_or(0);
        let caption =
            if table.caption.is_empty() { String::new() } else { format!("{}\n\n", table.caption) };
        let head = format!("{caption}{}\n|{}", line(&table.header, width), "---|".repeat(width));
        for (index, row) in table.rows.iter().map(|row| line(row, width)).enumerate() {
            if index > 0 && self.has_room(row.len()) {
                self.append("\n", &row);
            } else {
                self.push(&format!("{head}\n{row}"));
            }
        }
        if table.rows.is_empty() {
            self.push(&head);
        }
        for note in table.notes.iter().flat_map(|note| pieces(note, PAGE_BYTES)) {
            self.push(note);
        }
    }
}

fn line(cells: &[String], width: usize) -> String {
    let cell =
        |column: usize| cells.get(column).map_or(String::new(), |cell| cell.replace('|', "\\|"));
    format!("| {} |", (0..width).map(cell).collect::<Vec<_>>().join(" | "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::citation::Citation;

    fn pages(blocks: Vec<Block>) -> Pages {
        Pages::of(&Section {
            citation: Citation { title: 7, name: "9.1".into() },
            title: String::new(),
            blocks,
        })
    }

    #[test]
    fn a_long_table_keeps_its_header_on_every_page_and_every_row_once() {
        let rows = (0..900).map(|number| vec![format!("row {number}"), "a|b".into()]).collect();
        let table = Table { header: vec!["Name".into(), "Limit".into()], rows, ..Table::default() };
        let texts = pages(vec![Block::Table(table)]).texts;
        assert_eq!(texts.len(), 3);
        assert!(texts.iter().all(|page| page.starts_with("| Name | Limit |\n|---|---|\n| row ")));
        assert_eq!(texts.concat().matches(" | a\\|b |").count(), 900);
    }

    #[test]
    fn a_lettered_paragraph_is_not_mistaken_for_a_numeral() {
        let starts = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "ii", "i"];
        let pages = pages(
            starts.map(|start| Block::Paragraph(format!("({start}) {}", "x ".repeat(3000)))).into(),
        );
        assert_eq!(
            [pages.start_of('b'), pages.start_of('i'), pages.start_of('j')],
            [Some(1), Some(10), None]
        );
    }
}
