//! Escapes untrusted text for the report page.

use maud::{Markup, html};

use crate::util::text;

/// Renders untrusted text, escaping any character that could hide or reorder the text around it.
pub(super) fn plain(text: &str) -> Markup {
    html! { (text::printable_line(text)) }
}

pub(super) fn name(text: &str) -> Markup {
    html! { code { bdi { (plain(text)) } } }
}

pub(super) fn sentence(text: &str) -> Markup {
    let (first, rest) = text.split_at_checked(1).unwrap_or(("", text));
    html! { (first.to_uppercase()) (prose(rest)) "." }
}

/// Renders one of the gateway's messages, with the text between backticks formatted as code.
pub(super) fn prose(text: &str) -> Markup {
    let mut parts = Vec::new();
    let mut rest = text;
    while let Some((before, from_code)) = rest.split_once('`')
        && let Some((code, after)) = from_code.split_once('`')
    {
        parts.push((before, code));
        rest = after;
    }
    html! { @for (before, code) in parts { (plain(before)) (name(code)) } (plain(rest)) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pair_of_backticks_marks_code_and_a_lone_one_stays() {
        let markup = super::prose("`<a>`: now ` b").into_string();
        assert_eq!(markup, "<code><bdi>&lt;a&gt;</bdi></code>: now ` b");
    }
}
