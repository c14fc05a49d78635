//! Checks each figure of the digest against the same section of the real text.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

const DIGEST: &str = include_str!("../../digest/40-cfr-141.md");
const MONTHS: &str =
    "january|february|march|april|may|june|july|august|september|october|november|december";
const UNITS: &str = "mg/l|µg/l|ng/l|pci/l|ntu|percent|mrem|millirem|log|ml|liter|minute|hour|day|week|month|quarter|year";
const NUMBER_WORDS: [(&str, &str); 15] = [
    ("twenty-five", "25"),
    ("fifteen", "15"),
    ("twelve", "12"),
    ("ten", "10"),
    ("nine", "9"),
    ("eight", "8"),
    ("seven", "7"),
    ("six", "6"),
    ("five", "5"),
    ("four", "4"),
    ("three", "3"),
    ("two", "2"),
    ("one", "1"),
    ("sixty", "60"),
    ("thirty", "30"),
];
/// The digest's spelling, and the misprint in the real text.
const MISPRINTS: [(&str, &str); 1] = [("hexachlorobenzene", "hexacholorbenzene")];

static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    let number = r"\.?[0-9]+(?:[.,][0-9]+)*";
    let date = format!(r"(?:{MONTHS}) [0-9]{{1,2}}\b(?:, [0-9]{{4}})?");
    Regex::new(&format!(
        r"{date}|(?<number>{number})(?:[ -]?(?:consecutive |calendar )*(?<unit>{UNITS})s?\b)?"
    ))
    .unwrap()
});

/// Each date and number, and each number with its unit.
fn figures(text: &str) -> BTreeSet<String> {
    let mut figures = BTreeSet::new();
    for found in FIGURE.captures_iter(&text.to_lowercase().replace('%', " percent")) {
        let figure = found.name("number").unwrap_or(found.get_match()).as_str();
        figures.extend(found.name("unit").map(|unit| format!("{figure} {}", unit.as_str())));
        figures.insert(figure.into());
    }
    figures
}

fn in_digits(text: &str) -> String {
    let replace = |text: String, (word, digits): &(&str, &str)| {
        Regex::new(&format!(r"(?i)\b{word}\b")).unwrap().replace_all(&text, *digits).into()
    };
    NUMBER_WORDS.iter().fold(text.into(), replace)
}

fn rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let lines: Vec<_> = text.lines().collect();
    let is_rule = |line: Option<&&str>| line.is_some_and(|line| line.starts_with("|-"));
    let is_row = |index: &usize| lines[*index].starts_with("| ") && !is_rule(lines.get(index + 1));
    let rows: Vec<_> = (0..lines.len())
        .filter(is_row)
        .map(|index| lines[index].trim_matches('|').split('|').map(str::trim).collect())
        .collect();
    rows.into_iter()
}

/// A cell without its numbering, footnote marks, punctuation and case.
fn name(cell: &str) -> String {
    static NOISE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\([0-9ivx]+\) |^[0-9]+\. |\^\w+|[^\pL0-9]").unwrap());
    let name = NOISE.replace_all(&cell.to_lowercase(), "").into_owned();
    MISPRINTS.iter().fold(name, |name, (right, printed)| name.replace(printed, right))
}

/// What a summary says that its real section does not.
fn unsupported(summary: &str, real: &str) -> Vec<String> {
    let prose: Vec<_> = summary.lines().filter(|line| !line.starts_with('|')).collect();
    let mut unsupported: Vec<_> =
        (&figures(&prose.join("\n")) - &figures(&in_digits(real))).into_iter().collect();
    for row in rows(summary) {
        let agrees = |ours: &&str, theirs: &&str| {
            name(ours) == name(theirs) && figures(ours).is_subset(&figures(theirs))
        };
        let holds =
            |real: Vec<&str>| row.iter().all(|ours| real.iter().any(|theirs| agrees(ours, theirs)));
        if !rows(real).any(holds) {
            unsupported.push(row.join(" | "));
        }
    }
    unsupported
}

#[test]
fn the_check_catches_a_wrong_figure_unit_date_or_row() {
    let real = "Report 0.010 mg/L within three days, from May 1, 2020.\n| Name | MCL |\n|---|---|\n| (1) Tin ^2 | 0.2 |\n| (2) Zinc | 5 |";
    assert!(
        unsupported("0.010 mg/L, in 3 days after May 1, 2020.\n| Tin | 0.2 |", real).is_empty()
    );
    for wrong in
        ["0.015 mg/L", "3 months", "May 3, 2020", "| Tin | 5 |", "| Tin | 2 |", "| Tin | 0.02 |"]
    {
        assert!(!unsupported(wrong, real).is_empty(), "{wrong}");
    }
}

mod with_shared {
    use super::*;
    use crate::{pages, section, serve_shared};

    #[test]
    #[ignore = "needs the regulation text in ../shared"]
    fn every_figure_of_the_digest_stands_in_the_real_section() {
        let real = serve_shared("40-cfr-141");
        let mut mistakes = Vec::new();
        let summaries: Vec<_> = DIGEST.split("## § ").skip(1).collect();
        assert!(summaries.len() >= 30);
        for summary in summaries {
            let (heading, summary) = summary.split_once('\n').unwrap();
            let (citation, title) = heading.trim().split_once(' ').unwrap();
            assert_eq!(section(&real, citation)["structuredContent"]["title"], title);
            let text = format!("{heading}\n{}", pages(&real, citation).join("\n\n"));
            mistakes.extend(
                unsupported(summary, &text).iter().map(|figure| format!("{citation}: {figure}")),
            );
        }
        assert!(mistakes.is_empty(), "{mistakes:#?}");
    }
}
