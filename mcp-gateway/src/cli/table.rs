//! Formats tables for a terminal.

use std::io::{BufRead, BufReader, BufWriter, Seek, Write};

use anyhow::{Context, Result};
use tempfile::SpooledTempFile;
use unicode_width::UnicodeWidthStr;

use crate::util::text;

const MAX_IN_MEMORY: usize = 4 << 20;

/// Formats a cell, with `-` for no value. Text is quoted if it could be mistaken for no value or for
/// several columns.
pub(super) fn cell(text: Option<&str>) -> String {
    match text {
        None => "-".into(),
        Some(text)
            if matches!(text, "" | "-")
                || text.contains(|c: char| c.is_whitespace() || c == '"') =>
        {
            format!(
                "\"{}\"",
                text::printable_line(&text.replace('\\', "\\\\").replace('"', "\\\""))
            )
        }
        Some(text) => text::printable_line(text),
    }
}

/// A table whose columns are as wide as their widest cell. A large table is buffered in a temporary file.
pub(super) struct Table<const COLUMNS: usize> {
    /// The rows, one per line, with tabs between cells. Tabs within a cell have been escaped.
    rows: BufWriter<SpooledTempFile>,
    widths: [usize; COLUMNS],
    right_aligned: Option<usize>,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub(super) fn new(right_aligned: Option<usize>) -> Self {
        Self {
            rows: BufWriter::new(SpooledTempFile::new(MAX_IN_MEMORY)),
            widths: [0; COLUMNS],
            right_aligned,
        }
    }

    pub(super) fn add(&mut self, row: [impl AsRef<str>; COLUMNS]) -> Result<()> {
        let cells = row.map(|cell| text::printable_line(cell.as_ref()));
        for (width, cell) in self.widths.iter_mut().zip(&cells) {
            *width = cell.width().max(*width);
        }
        writeln!(self.rows, "{}", cells.join("\t")).context(
            "cannot keep the table's rows in a temporary file; set TMPDIR to a folder with room",
        )
    }

    pub(super) fn print(self, out: impl Write) -> Result<()> {
        let mut rows = self.rows.into_inner()?;
        rows.rewind()?;
        let mut out = BufWriter::new(out);
        for row in BufReader::new(rows).lines() {
            let mut line = String::new();
            for (column, cell) in row?.split('\t').enumerate() {
                let padding = " ".repeat(self.widths[column] - cell.width());
                let is_right_aligned = self.right_aligned == Some(column);
                line.extend(if is_right_aligned {
                    [&padding, cell, "  "]
                } else {
                    [cell, &padding, "  "]
                });
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(out.flush()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_after_a_long_or_a_wide_cell() {
        let mut table = Table::new(Some(1));
        for row in [["a", "1", "x"], ["a-long-subject", "100", "y"], ["水", "1", "z"]] {
            table.add(row).unwrap();
        }
        let mut printed = Vec::new();
        table.print(&mut printed).unwrap();
        let lines = "a                 1  x\na-long-subject  100  y\n水                1  z\n";
        assert_eq!(String::from_utf8(printed).unwrap(), lines);
    }

    #[test]
    fn a_cell_cannot_pose_as_none_or_as_two() {
        assert_eq!(
            [None, Some("-"), Some("a  ok"), Some("a\\\" b"), Some("acme")].map(cell),
            ["-", "\"-\"", "\"a  ok\"", r#""a\\\" b""#, "acme"]
        );
    }
}
