//! Pagination cursors. A cursor names the first tool of its page, so it stays valid across restarts
//! and replicas.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

/// The number of tools per page. This is more than a model can be given at once, so a client that
/// never paginates still sees as many tools as it can use.
pub(super) const PAGE_SIZE: usize = 500;
const PREFIX: &str = "from:";

pub(super) fn encode(tool: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(format!("{PREFIX}{tool}"))
}

pub(super) fn decode(cursor: &str) -> Option<String> {
    let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
    text.strip_prefix(PREFIX).map(String::from)
}
