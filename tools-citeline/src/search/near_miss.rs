//! Questions that are in the text's own words but for the one that matters, which no score tells apart.

use std::sync::LazyLock;

use regex::Regex;

use super::index::Index;
use super::scope::entries;
use super::terms;
use crate::corpus::Corpus;

const OTHER_SETTINGS: &str = include_str!("../../scope/other-settings.txt");
/// A passage that names the setting must hold this share of the question's terms.
const SHARE_WITH_SETTING: f32 = 0.7;
/// In a question of more terms than this, a setting may be mere background.
const SHORT: usize = 7;
/// A term that this share of the passages hold names no substance.
const COMMON: f32 = 0.1;

static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let any = entries(OTHER_SETTINGS).collect::<Vec<_>>().join("|");
    Regex::new(&format!(r"(?i)\b(?:{any})s?\b")).expect("the list is fixed")
});

pub(super) fn is_near_miss(corpus: &Corpus, index: &Index, question: &str) -> bool {
    let terms = terms::of(question);
    asks_limit_of_unknown_substance(index, &terms)
        || corpus.is_drinking_water_alone()
            && terms.len() <= SHORT
            && is_about_another_setting(index, question)
}

/// As "MCL for perchlorate" does, where the nearest passage is the row of another chemical.
fn asks_limit_of_unknown_substance(index: &Index, terms: &[String]) -> bool {
    let is_a_limit = |term: &&String| ["limit", "mclg", "mrdlg"].contains(&term.as_str());
    let (limits, rest): (Vec<_>, Vec<_>) =
        terms.iter().filter(|term| term.contains(char::is_alphabetic)).partition(is_a_limit);
    let spreads = rest.iter().map(|term| index.lexical.spread(term));
    let mut telling = spreads.filter(|spread| *spread < COMMON).peekable();
    !limits.is_empty() && telling.peek().is_some() && telling.all(|spread| spread == 0.0)
}

/// As "arsenic limit in bottled water" is, though the text mentions both.
fn is_about_another_setting(index: &Index, question: &str) -> bool {
    let Some(setting) = SETTING.find(question) else { return false };
    let whole = index.lexical.search(question);
    let named = index.lexical.search(setting.as_str());
    !whole
        .iter()
        .zip(named)
        .any(|(whole, named)| whole.share >= SHARE_WITH_SETTING && named.share > 0.99)
}
