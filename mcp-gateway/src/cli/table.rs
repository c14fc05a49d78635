//! Tables for a terminal.

use crate::util::text;

/// In quotes where it could pose as no value, or as several columns.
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

/// Each column as wide as its widest cell.
pub(super) fn aligned<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) -> String {
    let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; COLUMNS]| {
        let cells: Vec<_> =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        text::printable_line(cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_cannot_pose_as_none_or_as_two() {
        assert_eq!(
            [None, Some("-"), Some("a  ok"), Some("a\\\" b"), Some("acme")].map(cell),
            ["-", "\"-\"", "\"a  ok\"", r#""a\\\" b""#, "acme"]
        );
    }
}
