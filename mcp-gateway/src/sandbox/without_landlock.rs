//! Replaces `kernel` on systems without Landlock.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Enforced;

#[expect(clippy::unnecessary_wraps, reason = "as on Linux")]
pub(super) fn confine(_: &BTreeSet<PathBuf>, _: &BTreeSet<u16>) -> anyhow::Result<Enforced> {
    Ok(Enforced::default())
}
