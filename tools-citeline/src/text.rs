//! Turns the bytes of a file into text.

use std::borrow::Cow;

use anyhow::{Result, ensure};

/// Decodes UTF-8, or UTF-16 that has a byte order mark. The mark is removed.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_malformed, "the text is not valid {}; save it as UTF-8", encoding.name());
    Ok(text)
}
