//! Decodes text, and prepares untrusted text for a log, a terminal or a record.

use std::borrow::Cow;
use std::error::Error;
use std::fmt::Write;
use std::io;
use std::path::Path;

use encoding_rs::UTF_8;
use indicatif::HumanCount;

/// Decodes UTF-8, or UTF-16 that has a byte order mark. The mark is removed.
pub(crate) fn decode(bytes: &[u8]) -> io::Result<Cow<'_, str>> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    if is_malformed {
        let message = format!("the text is not valid {}; save it as UTF-8", encoding.name());
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    }
    Ok(text)
}

/// Decodes like [`decode`], for a format that allows only UTF-8.
pub(crate) fn decode_utf8(bytes: &[u8]) -> Option<&str> {
    match decode(bytes) {
        Ok(Cow::Borrowed(text)) => Some(text),
        _ => None,
    }
}

pub(crate) fn read_file(path: &Path) -> io::Result<String> {
    Ok(decode(&std::fs::read(path)?)?.into_owned())
}

/// Wraps a stream of UTF-8, or of UTF-16 that has a byte order mark, in a reader that yields UTF-8.
pub(crate) fn decoding(stream: impl io::Read) -> impl io::Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(stream)
}

/// Formats an error and each of its causes, joined by colons.
pub(crate) fn causes(error: &(dyn Error + 'static)) -> String {
    anyhow::Chain::new(error).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Truncates `text` to `limit` characters, and adds an ellipsis if any were removed.
pub(crate) fn truncated(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((cut, _)) => format!("{}…", &text[..cut]).into(),
        None => text.into(),
    }
}

/// Formats a count with its noun, such as `1 run` or `12,000 runs`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// Joins names with commas. Only the first 40 are shown, followed by a count of the rest.
pub(crate) fn listed(names: &[&str]) -> String {
    match names.split_at_checked(40) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

/// Makes `text` safe to print as one line on a terminal, by escaping every character that could
/// move the cursor or reorder the text.
pub(crate) fn printable_line(text: &str) -> String {
    escaped(text, &[])
}

/// Escapes like [`printable_line`], but keeps line breaks and tabs.
pub(crate) fn printable(text: &str) -> String {
    escaped(&text.replace("\r\n", "\n"), &['\n', '\t'])
}

/// Escapes control and bidirectional characters, except those in `kept`. The escapes are JSON's, so
/// compact JSON keeps its meaning.
fn escaped(text: &str, kept: &[char]) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (c.is_control() || reorders) && !kept.contains(&c) {
            // Writing to a string cannot fail.
            let _ = write!(shown, "\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_falls_between_characters() {
        assert_eq!(truncated("§§§", 2), "§§…");
        assert_eq!(truncated("§§", 2), "§§");
    }

    #[test]
    fn escape_sequences_are_spelled_out() {
        assert_eq!(printable("a\u{1b}[2J\r\n\tµ\u{202e}"), "a\\u001b[2J\n\tµ\\u202e");
        assert_eq!(printable_line("a\nb"), "a\\u000ab");
    }
}
